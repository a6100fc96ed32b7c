//! Streams a reply that is a file to disk, in little memory and without overwriting anything.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use tenon_bundle::{Effect, ErrorCode, ReplyHead};
use tenon_engine::{
    Failure,
    answer::{Note, Notes, outcome},
    files::{Destination, SavedFile, unwritable},
    mask::Masker,
};
use tokio::io::AsyncWriteExt;

use super::{
    data::is_an_answer_in_place_of_a_file,
    label::{ANY_BYTES, SAMPLE_BYTES, is_text, is_textual, true_media_type},
};
use crate::{
    Reply,
    net::{Incoming, MAX_REPLY_BYTES},
};

pub(crate) const EMPTY_FILE: &str = "The API sent a file with nothing in it.";
const MAX_FILE_BYTES: u64 = 4 << 30;
/// Enough to tell a file's format, and to hold an error that came in its place.
const PEEK_BYTES: usize = 64 << 10;
/// Bytes are written in batches of about this size.
const BATCH_BYTES: usize = 1 << 20;
/// The end of a batch waits for the next, in case a secret lies across the two.
const OVERLAP_BYTES: usize = 16 << 10;

/// Whether a reply is something to keep, rather than an answer to read.
pub(crate) async fn is_a_file(incoming: &mut Incoming) -> Result<bool, Failure> {
    let head = &incoming.head;
    let Some(media_type) = head.media_type() else {
        let is_meant_as_one = head.status.is_success() && is_attachment(head);
        return Ok(is_meant_as_one && !is_an_error_in_its_place(incoming).await?);
    };
    let essence = media_type.essence_str();
    if !head.status.is_success() || essence.starts_with("application/grpc") {
        return Ok(false);
    }
    let may_be_endless =
        essence != ANY_BYTES && essence.contains("stream") || essence.contains("ndjson");
    if may_be_endless && !is_attachment(head) {
        return Ok(false);
    }
    let head = head.clone();
    let start = incoming.peek(SAMPLE_BYTES).await?;
    // This label is how a server says "a file" when it knows no more.
    if essence == ANY_BYTES || !is_text(&head, start, encoding_rs::UTF_8) {
        let start = incoming.peek(PEEK_BYTES).await?;
        let is_an_answer = is_an_answer_in_place_of_a_file(start) && !infer::text::is_html(start);
        return Ok(!start.is_empty() && !is_an_answer);
    }
    let name = stated_name(&head);
    let is_meant_as_a_page =
        is_textual(essence) || name.as_ref().is_some_and(|it| it.contains(".htm"));
    let is_an_error_page = infer::text::is_html(start) && !is_meant_as_a_page;
    // Some APIs mark all their JSON as an attachment, with no name, to keep browsers off it.
    let is_data = essence.ends_with("json") && name.is_none();
    if is_attachment(&head) && !is_data {
        return Ok(!is_an_error_page && !is_an_error_in_its_place(incoming).await?);
    }
    is_too_long_to_read(incoming).await
}

/// A failed export often keeps the file's name. JSON is the file only if it is named so, and does
/// not report a failure.
async fn is_an_error_in_its_place(incoming: &mut Incoming) -> Result<bool, Failure> {
    let name = stated_name(&incoming.head)
        .unwrap_or_default()
        .to_lowercase();
    let Ok(body @ Value::Object(_)) = serde_json::from_slice(incoming.peek(PEEK_BYTES).await?)
    else {
        return Ok(false);
    };
    Ok(!name.contains("json") || outcome::complaint_in(&body, Effect::Read).is_some())
}

/// An export of text can be past what a call reads, and is then of use only as a file.
async fn is_too_long_to_read(incoming: &mut Incoming) -> Result<bool, Failure> {
    match incoming.length {
        Some(length) => Ok(length > MAX_REPLY_BYTES as u64),
        None => Ok(incoming.peek(MAX_REPLY_BYTES).await?.len() >= MAX_REPLY_BYTES),
    }
}

/// Saves the body. `on_progress` is told how many bytes have come so far.
pub(crate) async fn save(
    incoming: &mut Incoming,
    destination: &Destination,
    masker: &Masker,
    notes: &mut Notes,
    on_progress: impl Fn(u64),
) -> Result<SavedFile, Failure> {
    check_size(incoming.length.unwrap_or(0))?;
    let declared = incoming.head.media_type();
    let declared = declared.unwrap_or(mime::APPLICATION_OCTET_STREAM);
    let head = incoming.head.clone();
    let start = incoming.peek(PEEK_BYTES).await?;
    let media_type = true_media_type(&head, declared.essence_str(), start).to_owned();
    let name = masker.text(&wanted_name(incoming)).into_owned();

    // Until it is whole it has a temporary name, and a failure removes it.
    let partial = destination.start().map_err(unwritable)?;
    let mut file = tokio::fs::File::from_std(partial.reopen().map_err(unwritable)?);
    let mut batch = Vec::new();
    let mut bytes = 0;
    let mut masked = 0;
    while let Some(chunk) = incoming.chunk().await? {
        bytes += chunk.len() as u64;
        check_size(bytes)?;
        on_progress(bytes);
        batch.extend_from_slice(&chunk);
        if batch.len() >= BATCH_BYTES {
            masked += masker.bytes(&mut batch);
            let ready = batch.len() - OVERLAP_BYTES;
            file.write_all(&batch[..ready]).await.map_err(unwritable)?;
            batch.drain(..ready);
        }
    }
    masked += masker.bytes(&mut batch);
    file.write_all(&batch).await.map_err(unwritable)?;
    file.flush().await.map_err(unwritable)?;
    drop(file);
    notes.add_masked(masked);
    if bytes == 0 {
        notes.add(Note::Warning(EMPTY_FILE.to_owned()));
    }
    destination
        .finish(partial, &name, &media_type)
        .map_err(unwritable)
}

fn check_size(bytes: u64) -> Result<(), Failure> {
    if bytes > MAX_FILE_BYTES {
        let message = format!("the file is over {} GiB", MAX_FILE_BYTES >> 30);
        return Err(Failure::new(ErrorCode::ResponseTooLarge, message));
    }
    Ok(())
}

fn is_attachment(head: &Reply) -> bool {
    let disposition = head.header("content-disposition").unwrap_or_default();
    disposition.to_ascii_lowercase().starts_with("attachment")
}

/// RFC 6266. `filename*` wins, and many servers percent-encode plain `filename` too.
pub(crate) fn stated_name(head: &Reply) -> Option<String> {
    let disposition = head.header("content-disposition")?;
    let mut name = None;
    for parameter in disposition.split(';') {
        let Some((key, value)) = parameter.split_once('=') else {
            continue;
        };
        let value = value.trim().trim_matches('"');
        match key.trim().to_ascii_lowercase().as_str() {
            "filename*" => name = value.rsplit('\'').next(),
            "filename" if name.is_none() => name = Some(value),
            _ => {}
        }
    }
    Some(percent_decode_str(name?).decode_utf8_lossy().into_owned())
}

fn wanted_name(incoming: &Incoming) -> String {
    let from_url = percent_decode_str(incoming.url.path()).decode_utf8_lossy();
    stated_name(&incoming.head).unwrap_or_else(|| from_url.into_owned())
}
