//! Makes a plan by running a script whose reads are real, and whose writes are only kept.

use async_trait::async_trait;
use serde_json::{Value, json};
use tenon_bundle::{Effect, ErrorCode, json_len, text::sha256_hex};
use tenon_sandbox::{CallForm, LaterValue, ScriptCall};
use tokio::sync::Mutex;

use super::{
    Changes,
    draft::{self, WriteDraft},
    plan::{ChangePlan, PlanSummary, System},
    references,
    survey::Survey,
    tracker::Trackers,
    write::PlannedWrite,
};
use crate::{
    CallContext, Connector, Engine, Failure,
    answer::Notes,
    arguments::filters,
    connector::Tool,
    gate::{Gate, WriteKeeper},
};

const MAX_WRITES: usize = 10_000;
const MAX_ARGUMENT_BYTES: usize = 32 << 20;
/// Room for a read before each write, and for what any script may do besides.
const MAX_CALLS: usize = 2 * MAX_WRITES + 2000;
const ID_CHARACTERS: usize = 12;

/// A plan that has just been made.
pub struct Planned {
    /// The plan itself.
    pub plan: ChangePlan,
    /// False for a dry run, and for a plan with no writes.
    pub is_kept: bool,
    /// Applying it will need a person.
    pub needs_approval: bool,
    pub(super) result: Value,
    pub(crate) notes: Notes,
}

/// The writes of a script so far.
#[derive(Default)]
struct GatheredWrites {
    drafts: Vec<WriteDraft>,
    bytes: usize,
    /// The script may catch the refusal, and a part of its writes must not pass for all of them.
    is_too_big: bool,
}

struct Keeper<'a> {
    gate: Gate<'a>,
    trackers: Trackers<'a>,
    token: String,
    is_dry_run: bool,
    /// A fair lock, so that writes keep the order in which the script asked for them.
    gathered: Mutex<GatheredWrites>,
}

#[async_trait]
impl WriteKeeper for Keeper<'_> {
    async fn intercept(
        &self,
        connector: &Connector,
        tool: &Tool,
        wanted: &ScriptCall,
    ) -> Option<Result<String, Failure>> {
        if tool.entry.effect != Effect::Read {
            return Some(self.keep(connector, tool, wanted).await);
        }
        let references = references::extract(&mut wanted.arguments.clone(), &self.token);
        let message = format!(
            "a read cannot take {}, which is known only when the plan is applied",
            references.first()?.words()
        );
        Some(Err(Failure::invalid(message)))
    }

    fn is_dry_run(&self) -> bool {
        self.is_dry_run
    }
}

impl Keeper<'_> {
    async fn keep(
        &self,
        connector: &Connector,
        tool: &Tool,
        wanted: &ScriptCall,
    ) -> Result<String, Failure> {
        let mut gathered = self.gathered.lock().await;
        let index = gathered.drafts.len();
        if wanted.form != CallForm::Result {
            return Err(Failure::invalid(
                "a planned write has no `.all` and no `.raw`",
            ));
        }
        let mut arguments = wanted.arguments.clone();
        let references = references::extract(&mut arguments, &self.token);
        filters::refuse_undefined(&tool.plan, &wanted.undefined)?;
        let tracker = self.trackers.of(connector.name(), &tool.entry.name)?;
        let rehearsal = draft::rehearse(self.gate, &tracker, arguments, &references, false).await?;
        gathered.bytes += json_len(&rehearsal.arguments);
        if index >= MAX_WRITES || gathered.bytes > MAX_ARGUMENT_BYTES {
            gathered.is_too_big = true;
            return Err(too_big());
        }
        let draft = WriteDraft::new(tracker, rehearsal, references);
        gathered.drafts.push(draft);
        let progress = &self.gate.context.progress;
        progress.set_stage("Planned writes", index + 1, None);
        Ok(LaterValue::answer(&self.token, index))
    }
}

fn too_big() -> Failure {
    let message = format!(
        "a plan may have 10,000 writes, with {} MiB of arguments",
        MAX_ARGUMENT_BYTES >> 20
    );
    Failure::invalid(message).hint("Split the edit into several plans.")
}

impl Changes<'_> {
    /// Plans what `code` would write, for the built-in tool `name`.
    pub(crate) async fn plan(
        self,
        name: &str,
        title: &str,
        code: &str,
    ) -> Result<Planned, Failure> {
        let id = &new_id()?;
        // A dry run keeps no plan, but its reads are as real as any.
        let context = &self.reading_context();
        let outer = Gate {
            context,
            ..self.gate
        };
        let work = |call_id: String| async move {
            let gate = Gate {
                parent: Some(&call_id),
                ..outer
            };
            let keeper = Keeper {
                gate,
                trackers: Trackers::new(gate.engine),
                token: tenon_profiles::random_id()?,
                is_dry_run: self.gate.context.dry_run,
                gathered: Mutex::default(),
            };
            let answer = outer
                .run_planning_script(code, &call_id, &keeper, MAX_CALLS)
                .await?;
            let gathered = keeper.gathered.into_inner();
            if gathered.is_too_big {
                return Err(too_big());
            }
            let rule = gathered
                .drafts
                .iter()
                .find_map(|it| it.approval_rule.clone());
            let writes = with_old_values(gate, gathered.drafts).await?;
            let summary = self.new_summary(id, title);
            let mut planned = self.finish(summary, writes, rule).await?;
            planned.result = answer.data.into_value()?;
            planned.notes = answer.notes;
            planned.notes.forget_lack_of_result();
            Ok(planned)
        };
        outer.call_on_plan(name, id, work).await
    }

    /// The context for the calls inside a plan, whose results go to no file.
    pub(super) fn reading_context(self) -> CallContext {
        CallContext {
            dry_run: false,
            save_to: None,
            ..self.gate.context.clone()
        }
    }

    /// Counts a new plan's writes, and keeps it. `rule` is one by which some write needs approval.
    pub(super) async fn finish(
        self,
        mut summary: PlanSummary,
        writes: Vec<PlannedWrite>,
        rule: Option<String>,
    ) -> Result<Planned, Failure> {
        let engine = self.gate.engine;
        if self.gate.context.cancel.is_cancelled() {
            return Err(Failure::new(ErrorCode::Timeout, "the call was cancelled"));
        }
        for connector in &engine.connectors {
            if writes.iter().any(|it| it.connector == connector.name()) {
                summary.systems.push(system(engine, connector)?);
            }
        }
        let mut plan = ChangePlan { summary, writes };
        plan.recount();
        let is_kept = !self.gate.context.dry_run && !plan.writes.is_empty();
        if is_kept {
            self.shelf().add(&plan).await?;
        }
        Ok(Planned {
            needs_approval: rule.is_some()
                || bulk_rule(&Trackers::new(engine), &plan, engine)?.is_some(),
            plan,
            is_kept,
            result: Value::Null,
            notes: Notes::default(),
        })
    }
}

async fn with_old_values(
    gate: Gate<'_>,
    drafts: Vec<WriteDraft>,
) -> Result<Vec<PlannedWrite>, Failure> {
    let (mut writes, probes): (Vec<_>, Vec<_>) =
        drafts.into_iter().map(|it| (it.write, it.probe)).unzip();
    let mut survey = Survey::new(gate, &probes, "Read old values");
    for write in &mut writes {
        if let Some((probe, found)) = survey.next().await {
            draft::describe(gate, write, probe, found)?;
            survey.note(probe);
        }
    }
    Ok(writes)
}

pub(super) fn new_id() -> Result<String, Failure> {
    let mut id = tenon_profiles::random_id()?;
    id.truncate(ID_CHARACTERS);
    Ok(id)
}

/// The connector as it is now.
pub(super) fn system(engine: &Engine, connector: &Connector) -> Result<System, Failure> {
    let address = engine.backend(connector)?.address()?.as_str();
    let mut place = json!([address, connector.scope]);
    place.sort_all_objects();
    Ok(System {
        connector: connector.name().to_owned(),
        bundle: connector.bundle.digest.clone(),
        place: sha256_hex(place.to_string()),
    })
}

/// The policy's `bulk_limit`, if the plan has more destructive writes than that.
pub(super) fn bulk_rule(
    trackers: &Trackers<'_>,
    plan: &ChangePlan,
    engine: &Engine,
) -> Result<Option<String>, Failure> {
    let mut destructive = 0;
    for write in &plan.writes {
        let tracker = trackers.of(&write.connector, &write.tool)?;
        destructive += usize::from(tracker.tool.entry.effect == Effect::Destructive);
    }
    let limit = engine.policy.bulk_limit();
    Ok((destructive > limit).then(|| format!("bulk_limit: {limit}")))
}
