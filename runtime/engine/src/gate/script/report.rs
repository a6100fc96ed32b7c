//! A failed script as the model is told of it: where, why, and what it had already changed.

use serde_json::json;
use tenon_bundle::{ErrorCode, json_len, text::clip};
use tenon_sandbox::{ScriptError, ScriptFault};

use super::ledger::Ledger;
use crate::{Failure, gate::Gate};

const SOURCE_CHARACTERS: usize = 160;

pub(super) fn failure(error: ScriptError, code: &str, ledger: &Ledger) -> Failure {
    let hint = match &error.cause {
        Some(cause) => &cause.hint,
        None => advice(error.fault),
    };
    let mut failure = Failure::new(ErrorCode::ScriptError, &error.message)
        .hint(hint)
        .after(ledger.written());
    if let Some(line) = error.line {
        failure.more.insert("line".into(), line.into());
        if let Some(source) = code.lines().nth(line.saturating_sub(1)) {
            failure.more.insert(
                "source".into(),
                clip(source.trim(), SOURCE_CHARACTERS).into(),
            );
        }
    }
    if let Some(cause) = error.cause {
        failure.status = cause.status;
        failure.details = cause.details;
        let cause =
            json!({"code": cause.code, "message": cause.message, "recovery_hint": cause.hint});
        failure.more.insert("cause".into(), cause);
    }
    failure
}

/// The model cannot mend a connector's script, so only its own arguments are its concern.
pub(super) fn for_a_connectors_script(mut failure: Failure) -> Failure {
    failure.more.shift_remove("source");
    if failure.more.contains_key("cause") {
        return failure;
    }
    failure.hint(
        "Read the message. Correct the arguments if it is about them, and else tell the user.",
    )
}

/// Lists the writes. Of a very long list the start is shown, and the whole is behind a handle.
pub(super) async fn add_writes(failure: &mut Failure, ledger: Ledger, gate: Gate<'_>) {
    let mut completed = ledger.completed;
    let bytes = json_len(&completed);
    let budget = gate.engine.options.max_result_bytes / 2;
    if bytes > budget
        && let Ok(handle) = gate.presenter().keep(json!(completed).to_string()).await
    {
        let all = json!({"total": completed.len(), "handle": handle});
        failure.more.insert("all_completed_writes".into(), all);
        completed.truncate(completed.len() * budget / bytes);
    }
    failure
        .more
        .insert("completed_writes".into(), completed.into());
    if !ledger.uncertain.is_empty() {
        failure
            .more
            .insert("uncertain_writes".into(), ledger.uncertain.into());
    }
}

fn advice(fault: ScriptFault) -> &'static str {
    match fault {
        ScriptFault::Syntax => {
            "None of it ran. Write the body of an async function in plain JavaScript: \
             no TypeScript (types, `as`, `interface`) and no `import`."
        }
        ScriptFault::Thrown => {
            "Read the message, mend the script or its arguments, and run it again."
        }
        ScriptFault::Limit => {
            "Look for an endless loop. Otherwise do less in one script: filter at the API, or work in batches."
        }
        ScriptFault::Stuck => "Await only calls of `api` and `sleep`.",
        ScriptFault::Result => "Return only the answer, as plain data.",
        ScriptFault::Cancelled => "Run it again only if the user asks.",
        ScriptFault::Internal => "Tell the user. Make the calls one by one instead.",
    }
}
