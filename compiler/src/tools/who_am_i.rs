//! Finds the read that says who is logged in, which can try a login where a connector has no `check`.

use tenon_bundle::{
    Effect,
    text::{folded, is_among},
};

use super::BuiltTool;

/// As the last part of a path, these mean the caller wherever they are.
const THE_CALLER: &str = "me myself whoami userinfo currentuser getcurrentuser";
const USERS: &str = "user users account accounts";

pub(super) fn is_asked_by(tool: &BuiltTool<'_>) -> bool {
    let needs_arguments = tool.definition.input_schema.get("required");
    let needs_arguments = needs_arguments.is_some_and(|names| names.get(0).is_some());
    let Some(path) = tool.entry.operation.path_for("GET") else {
        return false;
    };
    if tool.entry.effect != Effect::Read || !tool.entry.steps.is_empty() || needs_arguments {
        return false;
    }
    let parts = path
        .trim_end_matches(".json")
        .split('/')
        .skip(1)
        .map(folded);
    let parts: Vec<String> = parts.filter(|part| !is_a_prefix(part)).collect();
    match parts.as_slice() {
        [.., last] if is_among(THE_CALLER, last) => true,
        [.., users, last] => is_among(USERS, users) && is_among("current self", last),
        [only] => only == "user",
        [] => false,
    }
}

/// Whether a part of a path only says where the API is, as in `/rest/api/v2`.
fn is_a_prefix(part: &str) -> bool {
    let number = part.strip_prefix('v').unwrap_or(part);
    is_among("api rest", part) || number.bytes().all(|byte| byte.is_ascii_digit())
}
