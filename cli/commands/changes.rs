//! `tenon changes`.

use anyhow::Result;
use serde_json::json;
use tenon_bundle::text::{clip, counted};
use tenon_engine::{
    CallContext, Caller, Engine, Failure,
    changes::{ChangeKind, ChangePlan, Changes, Omission, PlanSummary, PlannedWrite},
};

use crate::{
    app::{run_flags::RunFlags, store::StoreFlag},
    context::Context,
    ui::{self, BOLD, GOOD},
    waiting::with_progress,
};

const MAX_CELL_CHARACTERS: usize = 200;

#[derive(clap::Subcommand)]
pub enum ChangesCommand {
    /// List the plans, newest first
    #[command(after_help = "Example:\n  tenon changes list")]
    List(Owner),
    /// Show every write of a plan, with old and new values
    #[command(after_help = "Example:\n  tenon changes show 4f9a1c77e02b")]
    Show(OnePlan),
    /// Send a plan's writes, unless its records have changed
    #[command(after_help = "Example:\n  tenon changes apply 4f9a1c77e02b")]
    Apply(Box<Apply>),
    /// Make the plan that reverses an applied one
    #[command(after_help = "Example:\n  tenon changes undo 4f9a1c77e02b")]
    Undo(Box<PlanInUse>),
    /// Remove a plan; one that was applied can then no longer be undone
    #[command(after_help = "Example:\n  tenon changes discard 4f9a1c77e02b")]
    Discard(OnePlan),
}

#[derive(clap::Args)]
pub struct Owner {
    /// Act in a role from the profile's policy.yaml; a plan belongs to the role that made it
    #[arg(long, value_name = "ROLE")]
    role: Option<String>,
    #[command(flatten)]
    store: StoreFlag,
}

#[derive(clap::Args)]
pub struct OnePlan {
    /// The plan's id
    plan: String,
    #[command(flatten)]
    owner: Owner,
}

#[derive(clap::Args)]
pub struct PlanInUse {
    /// The plan's id
    plan: String,
    /// The sources that the plan was made with [default: its connectors in the profile]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(clap::Args)]
pub struct Apply {
    /// Go on past writes that fail, or whose outcome is unknown
    #[arg(long)]
    skip_failed: bool,
    #[command(flatten)]
    plan: PlanInUse,
}

impl ChangesCommand {
    pub async fn run(self, context: &Context) -> Result<()> {
        let call = &CallContext::default();
        match self {
            Self::List(owner) => {
                let (engine, caller) = owner.engine(context)?;
                list(context, &Changes::new(&engine, &caller, call).list().await?);
            }
            Self::Show(OnePlan { plan, owner }) => {
                let (engine, caller) = owner.engine(context)?;
                let plan = Changes::new(&engine, &caller, call).open(&plan).await?;
                match context.json {
                    true => ui::json(&plan.to_json()),
                    false => show(&plan),
                }
            }
            Self::Discard(OnePlan { plan, owner }) => {
                let (engine, caller) = owner.engine(context)?;
                Changes::new(&engine, &caller, call).discard(&plan).await?;
                match context.json {
                    true => ui::json(&json!({"discarded": plan})),
                    false => ui::say(format_args!("Discarded the plan {plan}.")),
                }
            }
            Self::Apply(apply) => apply.run(context, call).await?,
            Self::Undo(plan) => plan.undo(context, call).await?,
        }
        Ok(())
    }
}

impl Owner {
    fn engine(&self, context: &Context) -> Result<(Engine, Caller)> {
        let flags = RunFlags {
            role: self.role.clone(),
            store: self.store.clone(),
            ..RunFlags::default()
        };
        flags.engine_without_connectors(context)
    }
}

impl PlanInUse {
    async fn engine(&self, context: &Context, call: &CallContext) -> Result<(Engine, Caller)> {
        if !self.targets.is_empty() {
            return self.flags.engine(context, &self.targets);
        }
        let (engine, caller) = self.flags.engine_without_connectors(context)?;
        let summary = Changes::new(&engine, &caller, call)
            .summary(&self.plan)
            .await?;
        self.flags.engine(context, &summary.connectors())
    }

    async fn undo(&self, context: &Context, call: &CallContext) -> Result<()> {
        let (engine, caller) = self.engine(context, call).await?;
        let changes = Changes::new(&engine, &caller, call);
        let planned = with_progress(call, changes.plan_undo(&self.plan, None)).await;
        engine.finish().await;
        let planned = planned?;
        if context.json {
            ui::json(&planned.to_json());
        } else if planned.is_kept {
            show(&planned.plan);
            let apply = context.command(&format!("changes apply {}", planned.plan.summary.id));
            ui::tell(format_args!(
                "Nothing was sent. To undo the plan, run `{apply}`."
            ));
        } else {
            tell_of("Stays as it is", &planned.plan.summary.omissions);
            ui::say("There is nothing to put back.");
        }
        Ok(())
    }
}

impl Apply {
    async fn run(&self, context: &Context, call: &CallContext) -> Result<()> {
        let (engine, caller) = self.plan.engine(context, call).await?;
        let outcome = self.apply(&engine, &caller, call).await;
        engine.finish().await;
        let plan = match outcome {
            Ok(plan) => plan,
            Err(error) => return Err(self.reported(context, error)),
        };
        if context.json {
            ui::json(&plan.outcome_json());
            return Ok(());
        }
        for (index, write) in plan.writes.iter().enumerate() {
            if let Some(reason) = write.state.reason() {
                let (number, state) = (index + 1, write.state.words());
                ui::warn(ui::harmless(&format!("write {number}: {state}: {reason}")));
            }
        }
        let (made, writes) = (plan.summary.tally.done, counted(plan.writes.len(), "write"));
        if made == 0 || plan.summary.tally.not_taken > 0 {
            let show = context.command(&format!("changes show {}", plan.summary.id));
            return Err(ui::problem(
                format!("made {made} of {writes}"),
                format!("run `{show}`"),
            ));
        }
        let mut said = format!("{GOOD}Made {made} of {writes}.{GOOD:#}");
        if plan.summary.counts.irreversible < plan.writes.len() {
            let undo = context.command(&format!("changes undo {}", plan.summary.id));
            said += &format!(" `{undo}` plans the way back.");
        }
        ui::say(said);
        Ok(())
    }

    /// No flag stands in for the person whom the policy wants: an agent with a shell could pass it.
    async fn apply(
        &self,
        engine: &Engine,
        caller: &Caller,
        call: &CallContext,
    ) -> Result<ChangePlan> {
        let changes = Changes::new(engine, caller, call);
        let attempt = || with_progress(call, changes.apply(&self.plan.plan, self.skip_failed));
        let failure = match attempt().await {
            Ok(plan) => return Ok(plan),
            Err(failure) => failure,
        };
        let Some(approval) = failure.approval().filter(|_| ui::has_terminal()) else {
            return Err(failure.into());
        };
        ui::tell(ui::harmless(&format!("{}\n", approval.question)));
        let granted = ui::agrees("Apply it?")?;
        engine
            .answer(approval.clone(), granted, "at a terminal")
            .await?;
        if !granted {
            return Err(ui::problem("declined; nothing was sent", ""));
        }
        Ok(attempt().await?)
    }

    /// As JSON, a failure keeps its code and its lists of writes.
    fn reported(&self, context: &Context, error: anyhow::Error) -> anyhow::Error {
        let Some(failure) = error.downcast_ref::<Failure>() else {
            return error;
        };
        if context.json {
            ui::json(&failure.to_json());
            return ui::reported();
        }
        let mut message = format!("{}: {failure}", failure.code);
        if let (Some(made), Some(writes)) = (failure.more.get("made"), failure.more.get("writes")) {
            message += &format!("\n{made} of the plan's {writes} writes are made.");
        }
        ui::problem(ui::harmless(&message), failure.recovery_hint())
    }
}

fn list(context: &Context, plans: &[PlanSummary]) {
    if context.json {
        ui::json(&json!({"plans": Vec::from_iter(plans.iter().map(PlanSummary::to_json))}));
        return;
    }
    if plans.is_empty() {
        ui::tell("There are no plans. An agent makes one with plan_changes.");
        return;
    }
    let row = |plan: &PlanSummary| {
        [
            plan.id.clone(),
            plan.time.strftime("%F %T").to_string(),
            plan.state().words().to_owned(),
            plan.counts.writes().to_string(),
            plan.title.clone(),
        ]
    };
    ui::table(
        ["PLAN", "TIME (UTC)", "STATE", "WRITES", "TITLE"],
        plans.iter().map(row),
    );
}

fn show(plan: &ChangePlan) {
    let summary = &plan.summary;
    ui::say(format_args!(
        "{BOLD}{}{BOLD:#}",
        ui::harmless(&summary.title)
    ));
    ui::say(format_args!(
        "Plan {}, {}: {} in {}.\n",
        summary.id,
        summary.state().words(),
        summary.counts.words(),
        summary.connectors().join(" and ")
    ));
    let rows = plan
        .writes
        .iter()
        .enumerate()
        .flat_map(|(index, write)| rows(index, write));
    ui::table(
        ["#", "TOOL", "RECORD", "FIELD", "OLD", "NEW", "STATE"],
        rows,
    );
    tell_of("Cannot be undone", &plan.cannot_undo());
    tell_of("Stays as it is", &summary.omissions);
    if let Some(problem) = &summary.problem {
        ui::say(ui::harmless(&format!(
            "The last attempt stopped: {problem}"
        )));
    }
}

fn rows(index: usize, write: &PlannedWrite) -> Vec<[String; 7]> {
    let mut state = write.state.words().to_owned();
    if let Some(remark) = write.state.reason().or(write.warning.as_deref()) {
        state += &format!(": {remark}");
    }
    let row = |field: &str, old: &str, new: &str| {
        let number = (index + 1).to_string();
        let cells: [&str; 7] = [
            &number,
            &write.tool,
            &write.record(),
            field,
            old,
            new,
            &state,
        ];
        cells.map(|cell| clip(cell, MAX_CELL_CHARACTERS).into_owned())
    };
    let gone = match write.kind {
        ChangeKind::Delete => "(deleted)",
        _ => "(left out)",
    };
    let mut rows = Vec::new();
    if let Some(request) = write.request.first().filter(|_| !write.has_old_values()) {
        rows.push(row("(request)", "", request));
    }
    for field in write.fields() {
        let (old, new) = (field.old_text(), field.new_text());
        let old = old.as_deref().unwrap_or_default();
        rows.push(row(&field.label(), old, new.as_deref().unwrap_or(gone)));
    }
    if rows.is_empty() {
        let is_deleted = write.kind == ChangeKind::Delete;
        rows.push(row("", "", if is_deleted { gone } else { "(no change)" }));
    }
    rows
}

fn tell_of(lead: &str, omissions: &[Omission]) {
    for omission in omissions {
        ui::say(ui::harmless(&format!("{lead}: {}", omission.words())));
    }
}
