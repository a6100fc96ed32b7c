//! A browser's recording (HAR 1.2). Pages, scripts and images are left out.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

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
            let start = text(&entry["response"]["content"]["text"]);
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
            ..Pair::new(&text(&item["name"]), &text(&item["value"]))
        });
    }
    pairs
}

fn body<'d>(posted: &'d Value, header: Option<&str>) -> Option<SentBody<'d>> {
    let sent = text(&posted["text"]);
    let fields = pairs(&posted["params"]);
    let payload = match (sent.is_empty(), fields.is_empty()) {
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

fn reply(response: &Value) -> Option<SavedReply<'_>> {
    let content = &response["content"];
    let mut body = text(&content["text"]);
    if content["encoding"] == "base64" {
        let bytes = BASE64_STANDARD.decode(body.as_bytes()).unwrap_or_default();
        body = String::from_utf8(bytes).unwrap_or_default().into();
    }
    Some(SavedReply {
        status: text(&response["status"]).parse().ok()?,
        media_type: text(&content["mimeType"]).into_owned(),
        text: body,
    })
}
