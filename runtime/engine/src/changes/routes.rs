//! What a write's route says of its kin: the GET that reads its record, and the DELETE that
//! removes what it makes.
//!
//! This is found when a plan is made, among the tools that are served. So it costs a build nothing,
//! and holds for bundles of any age.

use serde_json::Value;
use tenon_bundle::{
    Effect, Entry, HttpRequest, Location, Plan, ReplyHead, Request, Target, Work, route,
    text::{folded, is_among},
};

use super::{values, write::ChangeKind};
use crate::{backend::Inputs, exec::Arguments};

/// Parameters that say how to write or what to give back, and not which record is meant.
const NOT_FOR_READERS: &str = "ifmatch ifnonematch ifunmodifiedsince prefer contenttype \
    idempotencykey fields select expand include";

/// The request of a tool that is one plain call.
pub(super) fn request_of(plan: &Plan) -> Option<&HttpRequest> {
    match &plan.work {
        Work::Call { step, .. } if step.identity.is_none() => match &step.request {
            Request::Http(request) => Some(request),
            _ => None,
        },
        _ => None,
    }
}

/// The path without its query, and without an ending that only picks a format.
fn bare(path: &str) -> &str {
    let path = path.split('?').next().unwrap_or_default();
    path.trim_end_matches('/').trim_end_matches(".json")
}

/// What a request does, as far as its method and its path tell.
pub(super) fn kind_of(request: &HttpRequest) -> ChangeKind {
    let is_on_a_record = bare(&request.path).ends_with(['}', ')']);
    match request.method.as_str() {
        "DELETE" => ChangeKind::Delete,
        _ if request.body.is_none() => ChangeKind::Action,
        "PUT" => ChangeKind::Replace,
        "PATCH" | "MERGE" => ChangeKind::Update,
        "POST" if is_on_a_record => ChangeKind::Update,
        _ => ChangeKind::Action,
    }
}

fn path_of<'e>(entry: &'e Entry, method: &str) -> Option<&'e str> {
    let (own, path) = (entry.operation.method()?, entry.operation.route());
    (own == method && entry.steps.is_empty()).then_some(path)
}

/// Whether the tool of this `entry` reads what `write` changes.
pub(super) fn reads(entry: &Entry, write: &HttpRequest) -> bool {
    let is_the_same = |path| route::skeleton(path) == route::skeleton(&write.path);
    entry.effect == Effect::Read && path_of(entry, "GET").is_some_and(is_the_same)
}

/// Whether the tool of this `entry` deletes one member of the list that `write` posts to.
pub(super) fn removes(entry: &Entry, write: &HttpRequest) -> bool {
    let Some(path) = path_of(entry, "DELETE").filter(|_| write.method == "POST") else {
        return false;
    };
    let (member, list) = (bare(path), bare(&write.path));
    match route::skeleton(member).strip_prefix(&route::skeleton(list)) {
        Some(key) => key == "/{}" || (key.starts_with('(') && !key.contains('/')),
        None => false,
    }
}

fn in_path(variable: &str) -> Target {
    Target::Parameter(Location::Path, variable.to_owned())
}

fn argument_for<'p>(plan: &'p Plan, target: &Target) -> Option<&'p String> {
    let mut all = plan.arguments.iter();
    Some(&all.find(|it| it.to.as_ref() == Some(target))?.name)
}

pub(super) fn is_in_path(plan: &Plan, argument: &str) -> bool {
    let mut all = plan.arguments.iter();
    all.any(|it| it.name == argument && matches!(it.to, Some(Target::Parameter(Location::Path, _))))
}

/// Whether `kin` can be sent to any path that `write` can. A variable that only `kin` sets by
/// itself would lead to some other record.
pub(super) fn can_follow(kin: &Plan, write: &Plan) -> bool {
    let Some(request) = request_of(kin) else {
        return false;
    };
    let supply = |plan: &Plan, target: &Target| {
        let mut assignments = plan.steps().flat_map(|step| &step.assignments);
        let found = assignments.find(|it| it.to == *target)?;
        serde_json::to_string(&found.value).ok()
    };
    route::variables(&request.path).map(in_path).all(|target| {
        let own = supply(kin, &target);
        argument_for(kin, &target).is_some() || (own.is_some() && own == supply(write, &target))
    })
}

/// The values in a request's path, in order.
pub(super) fn path_values(request: &HttpRequest, inputs: &Inputs) -> Vec<Value> {
    let value = |name| inputs.get(&in_path(name)).cloned().unwrap_or_default();
    route::variables(&request.path).map(value).collect()
}

/// The arguments of `kin` for a `path`, with the parameters that it shares with a write.
pub(super) fn arguments_of(kin: &Plan, path: &[Value], write: &Inputs) -> Arguments {
    let mut arguments = Arguments::new();
    let template = request_of(kin).map_or("", |request| &request.path);
    for (variable, value) in route::variables(template).zip(path) {
        if let Some(name) = argument_for(kin, &in_path(variable)) {
            arguments.insert(name.clone(), value.clone());
        }
    }
    for (target, value) in &write.parameters {
        let is_shared = !matches!(target, Target::Parameter(Location::Path, _))
            && !is_among(NOT_FOR_READERS, &folded(target.leaf()));
        if is_shared && let Some(name) = argument_for(kin, target) {
            arguments.insert(name.clone(), value.clone());
        }
    }
    arguments
}

/// The variables that the path of `remover` has beyond that of the `create`.
pub(super) fn key_variables<'r>(remover: &'r HttpRequest, create: &HttpRequest) -> Vec<&'r str> {
    let known = route::variables(&create.path).count();
    route::variables(&remover.path).skip(known).collect()
}

/// Among a record's fields, the one that a path's `variable` names: `id` for `partId`, and never
/// for `index` or `issue_iid`, which would be another record's.
pub(super) fn key_field<'f>(
    variable: &str,
    fields: impl Iterator<Item = &'f String>,
) -> Option<&'f String> {
    let starts_a_word = |(at, c): &(usize, char)| {
        let before = variable.get(..*at).and_then(|it| it.chars().next_back());
        before.is_none_or(|it| !it.is_alphanumeric() || (it.is_lowercase() && c.is_uppercase()))
    };
    let words = variable.char_indices().filter(starts_a_word);
    let endings = Vec::from_iter(words.filter_map(|(at, _)| variable.get(at..).map(folded)));
    let ranked = fields.filter_map(|field| {
        let name = folded(field);
        Some((endings.iter().position(|ending| *ending == name)?, field))
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, field)| field)
}

/// The value of a new record's key, from the `result` that made it.
pub(super) fn key_value(variable: &str, result: &Value) -> Option<Value> {
    let record = values::unwrapped(result);
    let value = match record.as_object() {
        Some(fields) => fields.get(key_field(variable, fields.keys())?)?,
        // Many APIs answer with the id alone, and others with a count or a word.
        None if record.as_u64().is_some_and(|id| id > 1) => record,
        None => return None,
    };
    (value.is_number() || (value.is_string() && !values::is_hidden(value))).then(|| value.clone())
}

/// The key at the end of the address that an answer to `create` gives for its new record.
pub(super) fn key_in_location(head: &dyn ReplyHead, create: &HttpRequest) -> Option<Value> {
    let address = head.header("location")?;
    let mut segments = bare(&address).rsplit('/');
    let key = percent_encoding::percent_decode_str(segments.next()?).decode_utf8();
    let is_in_the_list = segments.next() == bare(&create.path).rsplit('/').next();
    key.ok().filter(|_| is_in_the_list).map(Value::from)
}

#[cfg(test)]
mod tests {
    use super::key_field;

    #[test]
    fn a_key_is_the_field_that_its_variable_names() {
        let fields = ["id", "iid", "number", "part_id"].map(String::from);
        let key = |variable| key_field(variable, fields.iter()).map(String::as_str);
        assert_eq!(key("orderId"), Some("id"));
        assert_eq!(key("partId"), Some("part_id"));
        assert_eq!(key("issue_iid"), Some("iid"));
        assert_eq!(key("issue_number"), Some("number"));
        assert_eq!(key("index"), None);
        assert_eq!(key("uuid"), None);
    }
}
