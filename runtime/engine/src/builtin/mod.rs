//! Tenon's own tools: a way into a big API, to the rest of a long result, to scripts and to plans.

mod arguments;
mod changes;
mod definitions;
mod describe;
mod listing;
mod resource;
mod search;
mod signature;
mod widen;

use std::sync::Arc;

use arguments::Given;
pub use listing::Listed;
use serde_json::{Map, Value};

use crate::{
    CallContext, Cause, Connector, Failure, Output,
    gate::{Gate, ToolRequest},
    present::{ReadRequest, Wishes},
};

/// One of Tenon's own tools.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Builtin {
    SearchTools,
    DescribeTool,
    CallRead,
    CallWrite,
    RunRead,
    RunWrite,
    PlanChanges,
    ApplyChanges,
    ListChanges,
    ReadResult,
}

impl Builtin {
    const ALL: [Self; 10] = [
        Self::SearchTools,
        Self::DescribeTool,
        Self::CallRead,
        Self::CallWrite,
        Self::RunRead,
        Self::RunWrite,
        Self::PlanChanges,
        Self::ApplyChanges,
        Self::ListChanges,
        Self::ReadResult,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::SearchTools => "search_tools",
            Self::DescribeTool => "describe_tool",
            Self::CallRead => "call_read",
            Self::CallWrite => "call_write",
            Self::RunRead => "run_read",
            Self::RunWrite => "run_write",
            Self::PlanChanges => "plan_changes",
            Self::ApplyChanges => "apply_changes",
            Self::ListChanges => "list_changes",
            Self::ReadResult => "read_result",
        }
    }

    /// Whether it comes and goes with scripts.
    fn is_script(self) -> bool {
        matches!(self, Self::RunRead | Self::RunWrite) || self.is_for_plans()
    }

    fn is_for_plans(self) -> bool {
        matches!(
            self,
            Self::PlanChanges | Self::ApplyChanges | Self::ListChanges
        )
    }

    fn writes(self) -> bool {
        matches!(self, Self::CallWrite | Self::RunWrite | Self::ApplyChanges)
    }

    /// The built-in tool that a call is for, if it is for one.
    pub fn called(gate: Gate<'_>, name: &str, arguments: &Map<String, Value>) -> Option<Self> {
        let builtin = Self::ALL
            .into_iter()
            .find(|builtin| builtin.name() == name)?;
        if !builtin.is_script() {
            return Some(builtin);
        }
        if !gate.runs_scripts() {
            return None;
        }
        // The script tools came later, so a connector's tool may have their name, and keeps it. If
        // search mode leaves that tool out of the list, the name is listed for scripts.
        let Some((connector, index)) = gate.engine.lookup(name) else {
            return Some(builtin);
        };
        let is_unlisted =
            index >= connector.bundle.manifest.pinned && gate.engine.uses_search(gate.caller);
        let properties = builtin.properties();
        let fits = arguments.keys().all(|key| properties.get(key).is_some())
            && builtin
                .required()
                .is_none_or(|key| arguments.contains_key(key));
        (is_unlisted && fits).then_some(builtin)
    }

    pub async fn call(
        self,
        gate: Gate<'_>,
        arguments: Map<String, Value>,
    ) -> Result<Output, Failure> {
        let outcome = match (self, Given::check(self, arguments)) {
            // These only lead to another tool, whose call is the one on record.
            (Self::CallRead | Self::CallWrite, Ok(given)) => {
                self.call_named_tool(gate, given).await
            }
            (Self::RunWrite, Ok(given)) if gate.context.dry_run => {
                Box::pin(changes::plan(self, gate, &given)).await
            }
            (Self::PlanChanges, Ok(given)) => Box::pin(changes::plan(self, gate, &given)).await,
            (Self::ApplyChanges, Ok(given)) => Box::pin(changes::apply(gate, &given)).await,
            (Self::RunRead | Self::RunWrite, Ok(given)) => {
                Box::pin(gate.run_script(self.name(), given.text("code"), !self.writes())).await
            }
            (Self::ReadResult, Ok(given)) => {
                let context = saving(gate, &given, None)?;
                let gate = Gate {
                    context: &context,
                    ..gate
                };
                gate.call_builtin(self.name(), gate.engine.options.timeout, |_| {
                    read_result(gate, &given)
                })
                .await
            }
            (_, given) => {
                let work = |_| async { self.answer(gate, &given?).await };
                gate.call_builtin(self.name(), gate.engine.options.timeout, work)
                    .await
            }
        };
        // A wrong name inside an argument is the model's to mend, not a fault of the protocol.
        outcome.map_err(|mut failure| {
            if failure.cause == Cause::UnknownTool {
                failure.cause = Cause::Unspecified;
            }
            failure
        })
    }

    async fn call_named_tool(self, gate: Gate<'_>, mut given: Given) -> Result<Output, Failure> {
        let request = ToolRequest {
            arguments: given.take_object("arguments"),
            select: given.select.take(),
            all_pages: given.is_set("all_pages"),
            only_reads: (!self.writes()).then_some(self.name()),
        };
        let connector = gate.engine.lookup(given.text("name"));
        let context = saving(
            gate,
            &given,
            connector.map(|(connector, _)| connector.as_ref()),
        )?;
        let gate = Gate {
            context: &context,
            ..gate
        };
        let mut output = gate.call_tool(given.text("name"), request).await?;
        // Only the tool itself declares an output schema.
        output.structured = None;
        Ok(output)
    }

    async fn answer(self, gate: Gate<'_>, given: &Given) -> Result<Output, Failure> {
        let data = match self {
            Self::SearchTools => search::answer(gate, given)?,
            Self::DescribeTool => describe::answer(gate, given)?,
            Self::ListChanges => return Box::pin(changes::list(gate, given)).await,
            _ => return read_result(gate, given).await,
        };
        gate.presenter()
            .present(data.into(), Wishes::default())
            .await
    }
}

/// The call's context, with the file that `save_as` names. A person's `-o` comes first.
fn saving(
    gate: Gate<'_>,
    given: &Given,
    connector: Option<&Connector>,
) -> Result<CallContext, Failure> {
    let mut context = gate.context.clone();
    let name = given.text("save_as").trim();
    if !name.is_empty() && context.save_to.is_none() {
        context.save_to = Some(Arc::new(gate.destination(name, connector)?.into()));
    }
    Ok(context)
}

async fn read_result(gate: Gate<'_>, given: &Given) -> Result<Output, Failure> {
    let grep = given.text("grep");
    let request = ReadRequest {
        handle: given.text("handle"),
        select: given.select.as_ref(),
        grep: (!grep.is_empty()).then_some(grep),
        offset: given.number("offset").unwrap_or(0),
        limit: given.number("limit"),
    };
    gate.presenter().read_result(request).await
}
