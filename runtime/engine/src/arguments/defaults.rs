//! Which required inputs get their spec's default when they are left out.
//!
//! Generators often put an example there. In a read that costs nothing, but a write would void
//! invoice 1001 or pay 100 to whoever was named. So a write gets only what cannot be such a choice.

use tenon_bundle::{
    Effect, Location, Plan, Target,
    text::{folded, is_among, picks_a_record},
};

use super::updates::is_update;

/// Whether the spec's defaults in `argument` are never filled in, so that the model must give them.
pub(crate) fn withholds_defaults(tool: &str, plan: &Plan, argument: &str) -> bool {
    let is_in_body = target_of(plan, argument).is_some_and(Target::is_in_body);
    !may_fill(plan, argument) || (is_in_body && is_update(tool, plan))
}

pub(super) fn writes(plan: &Plan) -> bool {
    plan.steps().any(|step| step.effect != Effect::Read)
}

/// An argument with one possible value needs no word here: the compiler has made that its own default.
pub(super) fn may_fill(plan: &Plan, argument: &str) -> bool {
    if !writes(plan) {
        return true;
    }
    match target_of(plan, argument) {
        Some(Target::Parameter(Location::Header, name)) => !picks_a_record(name),
        // Further on, as in `/documents/{id}/{version}`, a version picks a record.
        Some(Target::Parameter(Location::Path, name)) => {
            is_a_version(name)
                && plan
                    .steps()
                    .all(|step| leads(&step.request.as_http().path, name))
        }
        Some(target) => is_a_version(target.leaf()),
        None => false,
    }
}

pub(super) fn is_a_version(name: &str) -> bool {
    let name = folded(name);
    name.ends_with("apiversion") || is_among("v ver version schemaversion", &name)
}

/// Whether `variable` is the first one in `path`, and something follows it.
fn leads(path: &str, variable: &str) -> bool {
    let first = path
        .split_once('{')
        .and_then(|(_, rest)| rest.split_once('}'));
    first.is_some_and(|(name, after)| name == variable && after.len() > 1)
}

fn target_of<'p>(plan: &'p Plan, argument: &str) -> Option<&'p Target> {
    let found = plan.arguments.iter().find(|known| known.name == argument);
    found?.to.as_ref()
}
