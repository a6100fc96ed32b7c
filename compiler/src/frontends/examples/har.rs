//! A browser's recording (HAR 1.2). Pages, scripts and images are left out.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use tenon_bundle::text::decode;

use super::example::{Collection, Example, Pair, SavedReply, SentBody, SentContent};
use crate::{
    diagnostics::{Code, Diagnostic},
    frontends::media::essence,
    source::json::{items, text},
};

pub fn recognises(root: &Value) -> bool {
    root["log"].get("entries").is_some()
}

pub fn read(root: &Value) -> Result<Collection<'_>, Diagnostic> {
    let mut collection = Collection::default();
    for entry in items(&root["log"]["entries"]) {
        let request = &entry["request"];
        let Some(url) = request["url"].as_str() else {
            let fault = Code::InvalidValue.at(entry, "this entry has no `request.url`");
            return Err(fault.hint("remove it, or save the recording again"));
        };
        let mut example = Example::new(&text(&request["method"]), url, entry.into());
        if !url.starts_with("http") || !is_a_call(&example.method, entry) {
            continue;
        }
        example.is_recorded = true;
        example.headers = pairs(&request["headers"]);
        if example.header("cookie").is_none() {
            for cookie in pairs(&request["cookies"]) {
                let whole = format!("{}={}", cookie.name, cookie.value);
                example.headers.push(Pair::new("Cookie", &whole));
            }
        }
        example.body = body(&request["postData"], example.header("content-type"));
        example.reply = reply(&entry["response"]);
        collection.examples.push(example);
    }
    Ok(collection)
}

fn is_a_call(method: &str, entry: &Value) -> bool {
    match method {
        // The browser's own, before a request to another origin or through a proxy.
        "OPTIONS" | "CONNECT" => false,
        "GET" => {
            let media_type = essence(&text(&entry["response"]["content"]["mimeType"]));
            let is_data = media_type.ends_with("json") || media_type.ends_with("xml");
            let is_asset = ["svg", "xhtml", "manifest"]
                .iter()
                .any(|word| media_type.contains(word));
            let url = text(&entry["request"]["url"]);
            // Old PHP and Java applications label their JSON as a page.
            let start = content_of(&entry["response"]["content"]);
            let is_unlabelled = matches!(media_type.as_str(), "text/html" | "text/plain")
                && (start.starts_with("{\"") || start.starts_with("[{"));
            (is_data || is_unlabelled) && !is_asset && !url.ends_with(".map")
        }
        _ => true,
    }
}

fn pairs(list: &Value) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for item in items(list) {
        pairs.push(Pair {
            is_file: item.get("fileName").is_some() || item["value"] == "(binary)",
            media_type: text(&item["contentType"]).into_owned(),
            ..Pair::new(&text(&item["name"]), &text(&item["value"]))
        });
    }
    pairs
}

fn body<'d>(posted: &'d Value, header: Option<&str>) -> Option<SentBody<'d>> {
    let sent = content_of(posted);
    let fields = pairs(&posted["params"]);
    // A multipart body names its fields in text, whatever they hold.
    let is_binary = posted["encoding"] == "base64" && sent.contains(char::REPLACEMENT_CHARACTER);
    let payload = match (sent.is_empty(), fields.is_empty()) {
        (false, _) if is_binary && !sent.starts_with("--") => SentContent::File,
        (false, _) => SentContent::Text(sent),
        (true, false) => SentContent::Fields(fields),
        (true, true) => return None,
    };
    Some(SentBody {
        media_type: header
            .map_or(text(&posted["mimeType"]), Cow::from)
            .into_owned(),
        payload,
    })
}

/// The text of a request's or a reply's body, which the recorder may have saved as base64.
fn content_of(body: &Value) -> Cow<'_, str> {
    let saved = text(&body["text"]);
    if body["encoding"] != "base64" {
        return saved;
    }
    let digits = saved.replace(char::is_whitespace, "");
    let bytes = BASE64_STANDARD.decode(digits).unwrap_or_default();
    decode(&bytes, None).text.into_owned().into()
}

fn reply(response: &Value) -> Option<SavedReply<'_>> {
    let content = &response["content"];
    Some(SavedReply {
        status: text(&response["status"]).parse().ok()?,
        media_type: text(&content["mimeType"]).into_owned(),
        text: content_of(content),
    })
}
