//! Reads what formats 1 and 2 stored another way.

use serde_json::{Map, Value, json};

use crate::Plan;

/// What a bundle of format 2 may name in `requires`. Format 3 takes them all for granted.
pub(super) const FORMAT_2_FEATURES: &str = "json-rpc soap identity list-targets tool-timeout \
    xml-replies excluded-routes loose-validation parameter-defaults sent-as extended-logins \
    title-case-headers";

pub(super) fn plan(mut stored: Map<String, Value>) -> serde_json::Result<Plan> {
    gather_work(&mut stored);
    serde_json::from_value(stored.into())
}

/// A plan had a key for each kind of work, and a step's name was in the step.
fn gather_work(plan: &mut Map<String, Value>) {
    let steps = plan.remove("steps").unwrap_or_default();
    let stated = plan
        .remove("paging")
        .map(|paging| json!({"stated": paging}));
    let inferred = plan
        .remove("inferred_paging")
        .map(|paging| json!({"inferred": paging}));
    let work = if let Some(mut script) = plan.remove("script") {
        let uses = script.get_mut("uses").and_then(Value::as_object_mut);
        for used in uses.into_iter().flat_map(Map::values_mut) {
            if let Some(Value::Object(plan)) = used.pointer_mut("/operation/plan") {
                gather_work(plan);
            }
        }
        json!({"script": script})
    } else if steps[0]["id"].is_string() {
        let named = |step: &Value| Some((step["id"].as_str()?.to_owned(), step.clone()));
        json!({"steps": Map::from_iter(steps.as_array().into_iter().flatten().filter_map(named))})
    } else {
        json!({"call": {"step": steps[0], "pages": stated.or(inferred)}})
    };
    plan.insert("work".to_owned(), work);
}
