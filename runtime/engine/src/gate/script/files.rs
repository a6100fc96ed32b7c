//! A script's `files`. The sandbox has no file access, so the host reads and writes for it, within
//! the caller's folders. Each use is a call on record.

use std::{fs::File, io::Read, path::Path};

use serde_json::{Map, Value, json};
use tenon_bundle::ErrorCode;
use tenon_sandbox::{FileAction, FileCall, ScriptLimits};
use tenon_sheets::{MAX_FILE_BYTES, ReadError, Reading};

use super::ledger::Returned;
use crate::{
    Failure,
    files::{Contents, shown_path},
    gate::{Call, Gate},
};

/// A script's memory would not hold a longer text beside its JSON.
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// The name by which a script knows the action, and the audit log too.
pub(super) fn name_of(action: FileAction) -> &'static str {
    match action {
        FileAction::List => "files.list",
        FileAction::Text => "files.text",
        FileAction::Rows => "files.rows",
        FileAction::Save => "files.save",
    }
}

/// `gate` names the script as its parent.
pub(super) async fn answer(gate: Gate<'_>, wanted: FileCall) -> Result<Returned, Failure> {
    let call = Call::new(
        gate,
        None,
        name_of(wanted.action),
        ScriptLimits::default().time,
    );
    let work = async {
        match wanted.action {
            FileAction::List => list(gate, wanted.name).await,
            FileAction::Text | FileAction::Rows => read(&call, wanted).await,
            FileAction::Save => save(&call, wanted).await,
        }
    };
    let outcome = call.within_bounds(work).await;
    call.end(outcome).await
}

async fn list(gate: Gate<'_>, name: String) -> Result<Returned, Failure> {
    let folders = gate.folders(None);
    let listing = tokio::task::spawn_blocking(move || folders.list(&name));
    Ok(plain(listing.await.map_err(Failure::internal)??.into()))
}

async fn save(call: &Call<'_>, wanted: FileCall) -> Result<Returned, Failure> {
    let destination = call.gate.destination(&wanted.name, None)?;
    if call.gate.context.dry_run {
        return Ok(plain(json!({"dry_run": true, "name": wanted.name})));
    }
    let file = Contents::of_json(wanted.json).save(&destination).await?;
    call.record
        .lock()
        .requests
        .push(format!("SAVE {}", shown_path(&file.path)));
    Ok(plain(file.to_json()))
}

async fn read(call: &Call<'_>, wanted: FileCall) -> Result<Returned, Failure> {
    let FileCall { action, name, json } = wanted;
    let reading: Reading = serde_json::from_str(&json).map_err(|cause| {
        Failure::invalid(format!("the options of {}: {cause}", name_of(action)))
    })?;
    let path = call.gate.folders(None).locate(&name)?;
    call.record
        .lock()
        .requests
        .push(format!("READ {}", shown_path(&path)));
    let work = tokio::task::spawn_blocking(move || match action {
        FileAction::Rows => rows(&path, &reading),
        _ => text(&path, &reading),
    });
    // The library panics on some damaged workbooks.
    let outcome = work.await.unwrap_or_else(|_| {
        Err(unreadable(ReadError::Damaged(
            "it cannot be decoded".to_owned(),
        )))
    });
    outcome.map_err(|mut failure| {
        failure.message = format!("{name}: {failure}");
        failure.hint("Do as the message says. Where a file can be read in two ways, ask the user, and do not guess.")
    })
}

fn rows(path: &Path, reading: &Reading) -> Result<Returned, Failure> {
    let bytes = contents(path, MAX_FILE_BYTES)?;
    let rows = tenon_sheets::read_rows(path, &bytes, reading).map_err(unreadable)?;
    let mut notes = Map::new();
    if !rows.left_out.is_empty() {
        notes.insert(shown_path(path), rows.left_out.join(" ").into());
    }
    Ok(Returned {
        json: rows.json,
        notes,
    })
}

fn text(path: &Path, reading: &Reading) -> Result<Returned, Failure> {
    let bytes = contents(path, MAX_TEXT_BYTES)?;
    let text = tenon_sheets::read_text(&bytes, reading.encoding).map_err(unreadable)?;
    Ok(plain(text.into()))
}

fn contents(path: &Path, most: u64) -> Result<Vec<u8>, Failure> {
    let failed = |cause| Failure::invalid(format!("it cannot be read: {cause}"));
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    if size > most {
        let message = format!(
            "it holds more than {} MiB. Ask the user to split it",
            most >> 20
        );
        return Err(Failure::new(ErrorCode::ResponseTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(most).read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

fn unreadable(error: ReadError) -> Failure {
    let code = match error {
        ReadError::TooBig | ReadError::TooManyRows | ReadError::TooManyCells => {
            ErrorCode::ResponseTooLarge
        }
        _ => ErrorCode::ValidationError,
    };
    Failure::new(code, error.to_string())
}

fn plain(value: Value) -> Returned {
    Returned {
        json: value.to_string(),
        notes: Map::new(),
    }
}
