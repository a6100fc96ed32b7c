//! Turns what JavaScript threw into a [`ScriptError`].

use rquickjs::{Ctx, Object, Value};

use super::{FILE_NAME, ThreadWork, driver::Driver};
use crate::{ScriptError, ScriptFault};

/// The failure of compiling `code`, or of running what stands outside its function.
pub(super) fn of_compiling(thrown: &Value<'_>, code: &str) -> ScriptError {
    let Some(exception) = thrown.as_exception() else {
        return ScriptError::new(ScriptFault::Thrown, "the script threw before it started");
    };
    let message = exception.message().unwrap_or_default();
    ScriptError {
        line: line_of(thrown, code),
        ..ScriptError::new(
            ScriptFault::Syntax,
            format!("the script is not valid JavaScript: {message}"),
        )
    }
}

/// The failure of a running script.
pub(super) fn of_running<'js>(
    ctx: &Ctx<'js>,
    driver: &Driver<'js>,
    thrown: Value<'js>,
    job: &ThreadWork,
) -> ScriptError {
    let line = line_of(&thrown, &job.code);
    // With no room even for an error object, the engine throws null.
    let is_memory =
        thrown.is_null() || text_property(&thrown, "name").as_deref() == Some("InternalError");
    let explained = explain(driver, thrown);
    // Explaining runs the script's own `toString`, which can throw in turn.
    ctx.catch();
    let error = match explained {
        _ if is_memory => {
            let mebibytes = job.limits.memory_bytes >> 20;
            ScriptError::new(
                ScriptFault::Limit,
                format!("the script ran out of its {mebibytes} MiB of memory"),
            )
        }
        Ok(error) => error,
        Err(_) => ScriptError::new(
            ScriptFault::Thrown,
            "the script threw a value that cannot be shown",
        ),
    };
    ScriptError { line, ..error }
}

fn explain<'js>(driver: &Driver<'js>, thrown: Value<'js>) -> rquickjs::Result<ScriptError> {
    let explained: Object<'js> = driver.call("explain", (thrown,))?;
    let mut error = ScriptError::new(ScriptFault::Thrown, explained.get::<_, String>("message")?);
    if let Some(cause) = explained.get::<_, Option<String>>("cause")? {
        error.cause = serde_json::from_str(&cause).ok();
    }
    Ok(error)
}

fn text_property(thrown: &Value<'_>, name: &str) -> Option<String> {
    thrown.as_object()?.get(name).ok()
}

/// The innermost line of `code` in a stack whose frames end in `script:LINE:COLUMN`.
fn line_of(thrown: &Value<'_>, code: &str) -> Option<usize> {
    let stack = text_property(thrown, "stack")?;
    let place = stack
        .split([' ', '(', '\n'])
        .find_map(|word| word.strip_prefix(FILE_NAME)?.strip_prefix(':'))?;
    let line: usize = place.split([':', ')']).next()?.parse().ok()?;
    // A bracket that is never closed is noticed after the last line.
    Some(line.clamp(1, code.lines().count().max(1)))
}
