//! Files as a model passes them: as text, base64, a `data:` URL, or a path in a permitted folder.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use data_url::{DataUrl, forgiving_base64};
use serde_json::{Map, Value};
use tenon_engine::Failure;

use super::{Uploads, charset::BodyCharset};

const CONTENT_KEYS: [&str; 3] = ["path", "text", "base64"];
/// No prose has a word this long, so such a run is base64 even if it is not quite right.
const LONGEST_WORD: usize = 128;
/// Fewer bytes than this are readable by chance too often.
const SHORTEST_PROSE: usize = 6;
/// The widths at which PEM and MIME wrap base64.
const LINE_WIDTHS: [usize; 2] = [64, 76];
const UNKNOWN_TYPE: &str = "application/octet-stream";

pub(crate) struct File {
    pub name: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

enum FileContent {
    Text(String),
    Bytes(Vec<u8>),
    /// A `data:` URL's media type, and its bytes.
    Typed(String, Vec<u8>),
}

/// The file that the value of `argument` stands for.
pub(crate) fn read(value: &Value, argument: &str, uploads: &Uploads) -> Result<File, Failure> {
    read_in(BodyCharset::UTF_8, value, argument, uploads)
}

/// As [`read`], with text written in `charset`.
pub(super) fn read_in(
    charset: BodyCharset,
    value: &Value,
    argument: &str,
    uploads: &Uploads,
) -> Result<File, Failure> {
    let spelled = value.as_str().and_then(object_in);
    let value = spelled.as_ref().unwrap_or(value);
    let path = value["path"].as_str();
    let content = match path {
        Some(path) => FileContent::Bytes(uploads.read(path)?.to_vec()),
        None => content_of(value).map_err(|fault| {
            Failure::invalid(format!("`{argument}` {fault}")).hint(uploads.how_to_pass_a_file())
        })?,
    };
    let last_in_path = path.and_then(|path| Path::new(path).file_name()?.to_str());
    let name = value["name"].as_str().or(last_in_path);
    let by_name = name.and_then(|name| mime_guess::from_path(name).first_raw());
    let (media_type, bytes) = match content {
        FileContent::Typed(stated, bytes) => (stated, bytes),
        FileContent::Text(text) => (
            by_name.unwrap_or("text/plain").to_owned(),
            charset.encode(text)?,
        ),
        FileContent::Bytes(bytes) => {
            let sniffed = infer::get(&bytes).map(|kind| kind.mime_type());
            (
                by_name.or(sniffed).unwrap_or(UNKNOWN_TYPE).to_owned(),
                bytes,
            )
        }
    };
    let name = match name {
        Some(name) => name.to_owned(),
        // Servers judge an upload by its extension.
        None => format!("{argument}.{}", extension(&media_type, &bytes)),
    };
    Ok(File {
        name,
        media_type,
        bytes,
    })
}

/// For a field that takes a file or an ordinary value: whether this is meant as the file.
pub(super) fn is_a_file(value: &Value) -> bool {
    match value {
        Value::Object(keys) => is_file_object(keys),
        Value::String(text) => {
            DataUrl::process(text).is_ok()
                || strict_base64(text).is_some()
                || object_in(text).is_some()
        }
        _ => false,
    }
}

fn is_file_object(keys: &Map<String, Value>) -> bool {
    let is_content = |key: &String| CONTENT_KEYS.contains(&key.as_str());
    keys.keys().any(is_content) && keys.keys().all(|key| is_content(key) || key == "name")
}

/// Some clients pass an object as its JSON text.
fn object_in(text: &str) -> Option<Value> {
    let keys: Map<String, Value> = serde_json::from_str(text).ok()?;
    is_file_object(&keys).then_some(Value::Object(keys))
}

/// The error finishes a sentence about the argument.
fn content_of(value: &Value) -> Result<FileContent, &'static str> {
    if let Some(text) = value["text"].as_str() {
        return Ok(FileContent::Text(text.to_owned()));
    }
    if let Some(encoded) = value["base64"].as_str() {
        return decoded(encoded);
    }
    let Value::String(text) = value else {
        return Err("is not a file");
    };
    if let Some(bytes) = strict_base64(text) {
        if !is_surely_base64(text, &bytes) {
            return Err("could be text or base64; pass it as {\"text\": …} or {\"base64\": …}");
        }
        return Ok(FileContent::Bytes(bytes));
    }
    let is_base64_character = |c: char| c.is_ascii_alphanumeric() || "+/=-_".contains(c);
    let is_long_run = text.len() > LONGEST_WORD && text.chars().all(is_base64_character);
    if is_long_run || DataUrl::process(text).is_ok() {
        return decoded(text);
    }
    if !text.contains(char::is_whitespace) && mime_guess::from_path(text).first_raw().is_some() {
        return Err("looks like a file's name or address, and not like its content");
    }
    Ok(FileContent::Text(text.clone()))
}

/// An order number or a word of 4, 8 or 12 letters is valid base64 too, and decodes to nothing
/// that makes sense.
fn is_surely_base64(text: &str, bytes: &[u8]) -> bool {
    // Three bytes can be printable by chance, but no word or code mixes its cases as an encoder does.
    let mixes_cases =
        text.contains(char::is_lowercase) && text.chars().skip(1).any(char::is_uppercase);
    let is_prose = |decoded: &str| {
        (decoded.len() >= SHORTEST_PROSE || mixes_cases)
            && decoded
                .chars()
                .all(|it| it.is_whitespace() || !it.is_control())
    };
    text.len() > LONGEST_WORD
        || text.contains('=')
        || text.lines().nth(1).is_some()
        || infer::get(bytes).is_some()
        || str::from_utf8(bytes).is_ok_and(is_prose)
}

/// The bytes, if the text is exactly what an encoder writes. Prose can pass for sloppier base64.
fn strict_base64(text: &str) -> Option<Vec<u8>> {
    let lines: Vec<&str> = text.lines().collect();
    let (_, full_lines) = lines.split_last()?;
    if !full_lines
        .iter()
        .all(|line| LINE_WIDTHS.contains(&line.len()))
    {
        return None;
    }
    // One short word and a line break is a text file.
    if text.ends_with('\n') && text.len() < 16 && !text.contains('=') {
        return None;
    }
    BASE64_STANDARD.decode(lines.concat()).ok()
}

/// The content of a `data:` URL, or of what is surely meant as base64.
fn decoded(text: &str) -> Result<FileContent, &'static str> {
    const DAMAGED: &str = "is not valid base64";
    let Ok(url) = DataUrl::process(text) else {
        let standard = text.replace('-', "+").replace('_', "/");
        let bytes = forgiving_base64::decode_to_vec(standard.as_bytes());
        return bytes.map(FileContent::Bytes).or(Err(DAMAGED));
    };
    let (bytes, _) = url.decode_to_vec().or(Err(DAMAGED))?;
    let stated = url.mime_type();
    let media_type = format!("{}/{}", stated.type_, stated.subtype);
    Ok(FileContent::Typed(media_type, bytes))
}

fn extension(media_type: &str, bytes: &[u8]) -> &'static str {
    if let Some(sniffed) = infer::get(bytes) {
        return sniffed.extension();
    }
    match (media_type, mime_guess::get_mime_extensions_str(media_type)) {
        ("text/plain", _) => "txt",
        (UNKNOWN_TYPE, _) => "bin",
        (_, Some([usual, ..])) => usual,
        _ => "bin",
    }
}
