//! Files as a model passes them: base64, a `data:` URL, or a path inside a `--files` folder.

use std::path::Path;

use serde_json::Value;

use super::Uploads;
use crate::Failure;

pub struct File {
    pub name: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

pub fn read(value: &Value, argument: &str, uploads: &Uploads) -> Result<File, Failure> {
    let path = value["path"].as_str();
    let (bytes, stated) = match (path, value.as_str().or(value["base64"].as_str())) {
        (Some(path), _) => (uploads.read(path)?.to_vec(), None),
        (None, text) => text.and_then(decoded).ok_or_else(|| {
            Failure::invalid(format!("`{argument}` is not a file"))
                .hint("Pass base64, a data: URL, or {\"path\": …}.")
        })?,
    };
    let sniffed = infer::get(&bytes);
    let name = value["name"]
        .as_str()
        .or_else(|| Path::new(path?).file_name()?.to_str());
    let known = stated.or_else(|| Some(mime_guess::from_path(name?).first_raw()?.to_owned()));
    let media_type = known.unwrap_or_else(|| {
        sniffed
            .map_or("application/octet-stream", |kind| kind.mime_type())
            .to_owned()
    });
    // Servers judge an upload by its extension.
    let extension = sniffed
        .map(|kind| kind.extension())
        .or((media_type == "text/plain").then_some("txt"))
        .or_else(|| {
            mime_guess::get_mime_extensions_str(&media_type)
                .filter(|_| !media_type.ends_with("octet-stream"))?
                .first()
                .copied()
        });
    let name = name.map_or_else(
        || format!("{argument}.{}", extension.unwrap_or("bin")),
        str::to_owned,
    );
    Ok(File {
        name,
        media_type,
        bytes,
    })
}

fn decoded(text: &str) -> Option<(Vec<u8>, Option<String>)> {
    match data_url::DataUrl::process(text) {
        Ok(url) => Some((
            url.decode_to_vec().ok()?.0,
            Some(format!(
                "{}/{}",
                url.mime_type().type_,
                url.mime_type().subtype
            )),
        )),
        Err(_) => Some((
            data_url::forgiving_base64::decode_to_vec(text.as_bytes()).ok()?,
            None,
        )),
    }
}
