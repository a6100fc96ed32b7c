//! Tells an update from other calls, since what it leaves out must stay as it is.

use tenon_bundle::{Effect, Plan};

/// Whether the tool changes a record that exists, so that null may mean "clear this field", and a
/// default would overwrite what is there.
pub(super) fn is_update(name: &str, plan: &Plan) -> bool {
    const VERBS: [&str; 5] = ["update", "edit", "modify", "patch", "save"];
    for step in plan.steps() {
        if step.effect == Effect::Read {
            continue;
        }
        let request = step.request.as_http();
        let route = request.path.split('?').next().unwrap_or_default();
        let names = format!("{name}/{route}").to_lowercase();
        let names_a_change = names
            .split(['/', '.', '_', '-', ':'])
            .any(|word| VERBS.iter().any(|verb| word.starts_with(verb)));
        let is_on_a_record = route.trim_end_matches('/').ends_with('}');
        let is_a_patch = request
            .body
            .as_ref()
            .is_some_and(|body| body.media_type.contains("patch"));
        if request.method != "POST" || is_a_patch || names_a_change || is_on_a_record {
            return true;
        }
    }
    false
}
