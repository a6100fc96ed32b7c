//! Streams a reply that is a file to disk, in little memory and without overwriting anything.

use std::{
    io,
    path::{Path, PathBuf},
};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tenon_bundle::{ErrorCode, ReplyHead};
use tokio::io::AsyncWriteExt;

use super::data::{is_an_answer_in_place_of_a_file, is_textual, true_media_type};
use crate::{
    Failure, Reply,
    mask::Masker,
    net::{Incoming, MAX_REPLY_BYTES},
};

const MAX_FILE_BYTES: u64 = 4 << 30;
/// Enough to tell a file's format, and to hold an error that came in its place.
const PEEK_BYTES: usize = 2000;
/// Bytes are written in batches of about this size.
const BATCH_BYTES: usize = 1 << 20;
/// The end of a batch waits for the next, in case a secret lies across the two.
const OVERLAP_BYTES: usize = 16 << 10;
const MAX_NAME_BYTES: usize = 120;
const MAX_NUMBERED_COPIES: u32 = 10_000;

/// Where a file goes.
#[derive(Clone)]
pub(crate) enum Destination {
    /// Into this folder, under the name that the API gives it.
    Folder(PathBuf),
    /// To exactly this path.
    File(PathBuf),
}

pub(crate) struct SavedFile {
    pub path: PathBuf,
    pub bytes: u64,
    pub media_type: String,
}

impl SavedFile {
    pub fn to_json(&self) -> Value {
        let path = self.path.to_string_lossy();
        // Windows resolves paths to a form that few programs take.
        let path = match path.strip_prefix(r"\\?\") {
            Some(usual) if !usual.starts_with("UNC") => usual,
            _ => &path,
        };
        json!({"path": path, "bytes": self.bytes, "media_type": self.media_type})
    }
}

/// Whether a reply is something to keep, rather than an answer to read.
pub(crate) async fn is_a_file(incoming: &mut Incoming) -> Result<bool, Failure> {
    let head = &incoming.head;
    let Some(media_type) = head.media_type() else {
        return Ok(head.status.is_success() && is_attachment(head));
    };
    let essence = media_type.essence_str();
    if !head.status.is_success() || essence.starts_with("application/grpc") {
        return Ok(false);
    }
    if is_textual(essence) {
        // Some APIs mark all their JSON as an attachment, with no name, to keep browsers off it.
        let is_data = essence.ends_with("json") && stated_name(head).is_none();
        if is_attachment(head) && !is_data {
            return Ok(true);
        }
        let may_be_endless = essence.contains("stream") || essence.contains("ndjson");
        return Ok(!may_be_endless && is_too_long_to_read(incoming).await?);
    }
    let may_be_a_page = essence.ends_with("octet-stream")
        || stated_name(head).is_some_and(|name| name.contains(".htm"));
    let start = incoming.peek(PEEK_BYTES).await?;
    let is_an_answer =
        is_an_answer_in_place_of_a_file(start) && !(may_be_a_page && infer::text::is_html(start));
    Ok(!start.is_empty() && !is_an_answer)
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
    on_progress: impl Fn(u64),
) -> Result<SavedFile, Failure> {
    check_size(incoming.length.unwrap_or(0))?;
    let declared = incoming.head.media_type();
    let declared = declared.unwrap_or(mime::APPLICATION_OCTET_STREAM);
    let start = incoming.peek(PEEK_BYTES).await?;
    let media_type = true_media_type(declared.essence_str(), start).to_owned();
    let name = file_name(incoming, &media_type, masker);

    // Until it is whole it has a temporary name, and a failure removes it.
    let partial = destination.start().map_err(unwritable)?;
    let mut file = tokio::fs::File::from_std(partial.reopen().map_err(unwritable)?);
    let mut batch = Vec::new();
    let mut bytes = 0;
    while let Some(chunk) = incoming.chunk().await? {
        bytes += chunk.len() as u64;
        check_size(bytes)?;
        on_progress(bytes);
        batch.extend_from_slice(&chunk);
        if batch.len() >= BATCH_BYTES {
            masker.bytes(&mut batch);
            let ready = batch.len() - OVERLAP_BYTES;
            file.write_all(&batch[..ready]).await.map_err(unwritable)?;
            batch.drain(..ready);
        }
    }
    masker.bytes(&mut batch);
    file.write_all(&batch).await.map_err(unwritable)?;
    file.flush().await.map_err(unwritable)?;
    drop(file);
    Ok(SavedFile {
        path: destination.finish(partial, &name).map_err(unwritable)?,
        bytes,
        media_type,
    })
}

impl Destination {
    /// Saves what is already in memory.
    pub fn write(&self, contents: &[u8], media_type: &str) -> Result<SavedFile, Failure> {
        let mut partial = self.start().map_err(unwritable)?;
        io::Write::write_all(&mut partial, contents).map_err(unwritable)?;
        let name = with_extension("download", media_type);
        Ok(SavedFile {
            path: self.finish(partial, &name).map_err(unwritable)?,
            bytes: contents.len() as u64,
            media_type: media_type.to_owned(),
        })
    }

    fn start(&self) -> io::Result<NamedTempFile> {
        let folder = match self {
            Self::Folder(folder) => {
                std::fs::create_dir_all(folder)?;
                folder
            }
            Self::File(path) => path.parent().unwrap_or(Path::new("")),
        };
        tempfile::Builder::new()
            .prefix(".tenon-partial-")
            .tempfile_in(Path::new(".").join(folder))
    }

    fn finish(&self, mut partial: NamedTempFile, name: &str) -> io::Result<PathBuf> {
        let folder = match self {
            Self::Folder(folder) => folder,
            Self::File(path) => {
                partial.persist_noclobber(path)?;
                return Ok(path.clone());
            }
        };
        for copy in 1..MAX_NUMBERED_COPIES {
            let path = folder.join(numbered(name, copy));
            match partial.persist_noclobber(&path) {
                Ok(_) => return Ok(path),
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                    partial = taken.file;
                }
                Err(other) => return Err(other.error),
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

fn check_size(bytes: u64) -> Result<(), Failure> {
    if bytes > MAX_FILE_BYTES {
        let message = format!("the file is over {} GiB", MAX_FILE_BYTES >> 30);
        return Err(Failure::new(ErrorCode::ResponseTooLarge, message));
    }
    Ok(())
}

fn unwritable(cause: io::Error) -> Failure {
    Failure::internal(format!("the file could not be saved: {cause}"))
        .hint("Tell the user: the folder for downloads may be full or read-only.")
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

fn file_name(incoming: &Incoming, media_type: &str, masker: &Masker) -> String {
    let from_url = percent_decode_str(incoming.url.path()).decode_utf8_lossy();
    let wanted = stated_name(&incoming.head).unwrap_or_else(|| from_url.into_owned());
    with_extension(&safe_name(&masker.text(&wanted)), media_type)
}

/// One plain, visible file name that every system takes.
fn safe_name(wanted: &str) -> String {
    let last_part = wanted.rsplit(['/', '\\']).find(|part| !part.is_empty());
    let is_unsafe = |c: char| c.is_control() || "<>:\"|?*".contains(c);
    let name = last_part.unwrap_or_default().replace(is_unsafe, "_");
    // The end is kept, since it holds the extension.
    let start = name.ceil_char_boundary(name.len().saturating_sub(MAX_NAME_BYTES));
    let name = name[start..].trim_matches(['.', ' ', '-']);
    let stem = name.split('.').next().unwrap_or_default();
    let device = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_a_windows_device = ["con", "prn", "aux", "nul", "com", "lpt"]
        .iter()
        .any(|reserved| device.eq_ignore_ascii_case(reserved));
    if name.is_empty() {
        "download".to_owned()
    } else if is_a_windows_device {
        format!("_{name}")
    } else {
        name.to_owned()
    }
}

fn with_extension(name: &str, media_type: &str) -> String {
    if name.contains('.') || media_type.ends_with("octet-stream") {
        return name.to_owned();
    }
    let known = mime_guess::get_mime_extensions_str(media_type).unwrap_or_default();
    let usual = known
        .iter()
        .find(|it| media_type.ends_with(**it) || **it == "txt");
    match usual.or(known.first()) {
        Some(extension) => format!("{name}.{extension}"),
        None => name.to_owned(),
    }
}

fn numbered(name: &str, copy: u32) -> String {
    match name.split_once('.') {
        _ if copy == 1 => name.to_owned(),
        Some((stem, extension)) => format!("{stem}-{copy}.{extension}"),
        None => format!("{name}-{copy}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_the_folder_hides_or_names_a_device() {
        let cases = [
            ("../../report.pdf", "report.pdf"),
            (r"C:\temp\a:b.pdf", "a_b.pdf"),
            ("..", "download"),
            (".bashrc", "bashrc"),
            ("COM1.txt", "_COM1.txt"),
            ("发票\n.pdf", "发票_.pdf"),
        ];
        for (wanted, safe) in cases {
            assert_eq!(safe_name(wanted), safe);
        }
    }
}
