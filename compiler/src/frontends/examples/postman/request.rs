//! One request of a collection.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::super::{
    example::{Example, ExampleUrl, Pair, SavedReply, SentBody, SentContent},
    outline::parse_json,
    path::is_clear_id,
    samples::is_protocol_name,
    variables::Variables,
};
use crate::{
    frontends::media::{FORM, JSON, MULTIPART},
    names::snake_case,
    source::json::{flag, items, text},
};

pub fn example<'d>(item: &'d Value, variables: &Variables) -> Example<'d> {
    let request = &item["request"];
    // A request may be only its URL.
    let url = request.get("url").unwrap_or(request);
    let mut example = Example::new(&text(&request["method"]), "", item.into());
    example.address = address(url, variables);
    example.path_variables = pairs(&url["variable"], variables);
    example.address.path = with_versions(&example.address.path, &example.path_variables);
    example.name = text(&item["name"]).trim().to_owned();
    example.description = description(request.get("description").unwrap_or(&item["description"]));
    example.headers = match request["header"].as_str() {
        Some(lines) => {
            let headers = lines.lines().filter_map(|line| line.split_once(':'));
            headers
                .map(|(name, value)| Pair::new(name, &variables.expand(value.trim())))
                .collect()
        }
        None => pairs(&request["header"], variables),
    };
    // Postman keeps the body of a request that was once a POST, and does not send it.
    let sends_body = !matches!(example.method.as_str(), "GET" | "HEAD")
        || flag(&item["protocolProfileBehavior"]["disableBodyPruning"]) == Some(true);
    if sends_body {
        example.body = body(&request["body"], example.header("content-type"), variables);
    }
    example.reply = items(&item["response"])
        .iter()
        .map(reply)
        .find(SavedReply::is_success);
    example
}

/// A description is text, or an object that holds it.
pub fn description(node: &Value) -> String {
    text(node.get("content").unwrap_or(node)).trim().to_owned()
}

fn address(url: &Value, variables: &Variables) -> ExampleUrl {
    let written = ExampleUrl::parse(&written_url(url));
    // The variable at the start may hold a whole base URL, and a variable after it the scheme.
    let start = match written.origin.strip_prefix("http://") {
        Some(host) if !written_url(url).contains("://") => host,
        _ => &written.origin,
    };
    let mut address = ExampleUrl::parse(&variables.expand(start));
    address.user = address.user.or(written.user);
    address.base_path = address.path.trim_end_matches('/').to_owned();
    let path = variables.expand_if(&written.path, |name, value| !is_an_id(name, value));
    let (path, query) = path.split_once('?').unwrap_or((&path, ""));
    if path != "/" || address.base_path.is_empty() {
        address.path = format!("{}/{}", address.base_path, path.trim_start_matches('/'));
    }
    address.query.extend(Pair::decode(query));
    if url["query"].is_array() {
        for mut pair in pairs(&url["query"], variables) {
            pair.name = decoded(&pair.name);
            pair.value = decoded(&pair.value);
            address.query.push(pair);
        }
    } else {
        for mut pair in written.query {
            pair.value = variables.expand(&pair.value);
            address.query.push(pair);
        }
    }
    address
}

/// A `:version` or a `:format` is the protocol's, and so is no choice for a caller.
fn with_versions(path: &str, variables: &[Pair]) -> String {
    let segments = path.split('/').map(|segment| {
        let name = segment.strip_prefix(':');
        let stated = variables
            .iter()
            .find(|pair| Some(pair.name.as_str()) == name);
        match stated.filter(|pair| is_protocol_name(&pair.name) && !pair.value.is_empty()) {
            Some(pair) => pair.value.as_str(),
            None => segment,
        }
    });
    segments.collect::<Vec<_>>().join("/")
}

/// Postman sends the URL's parts where it has them, and `raw` may be stale.
fn written_url(url: &Value) -> String {
    if url.get("host").is_none() {
        return text(url.get("raw").unwrap_or(url)).into_owned();
    }
    let joined = |parts: &Value, separator: &str| {
        let parts = items(parts)
            .iter()
            .map(|part| text(part.get("value").unwrap_or(part)));
        parts.collect::<Vec<_>>().join(separator)
    };
    let mut written = joined(&url["host"], ".");
    if let Some(protocol) = url["protocol"].as_str() {
        written = format!("{protocol}://{written}");
    }
    if !url["port"].is_null() {
        written = format!("{written}:{}", text(&url["port"]));
    }
    format!(
        "{written}/{}",
        joined(&url["path"], "/").trim_start_matches('/')
    )
}

/// A variable that holds one record's id is a parameter, whatever it was last set to.
fn is_an_id(name: &str, value: &str) -> bool {
    let name = snake_case(name);
    let last_word = name.rsplit('_').next().unwrap_or_default();
    let is_named_so = ["id", "no", "number", "code", "name", "uuid", "slug"].contains(&last_word);
    !name.contains("version") && (is_named_so || is_clear_id(value))
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

fn pairs(list: &Value, variables: &Variables) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for item in items(list) {
        let name = variables.expand(&text(item.get("key").unwrap_or(&item["id"])));
        pairs.push(Pair {
            description: description(&item["description"]),
            is_disabled: flag(&item["disabled"]) == Some(true),
            is_file: item["type"] == "file",
            media_type: text(&item["contentType"]).into_owned(),
            ..Pair::new(&name, &variables.expand(&text(&item["value"])))
        });
    }
    pairs
}

fn body(body: &Value, header: Option<&str>, variables: &Variables) -> Option<SentBody<'static>> {
    if flag(&body["disabled"]) == Some(true) {
        return None;
    }
    let mode = body["mode"].as_str()?;
    let content = &body[mode];
    let (media_type, payload) = match mode {
        "raw" if !text(content).trim().is_empty() => {
            let by_language = match body["options"]["raw"]["language"].as_str() {
                Some("json") => JSON,
                Some("xml") => "application/xml",
                _ => "",
            };
            let raw = variables.expand(&text(content));
            (header.unwrap_or(by_language), SentContent::Text(raw.into()))
        }
        "urlencoded" if !items(content).is_empty() => {
            (FORM, SentContent::Fields(pairs(content, variables)))
        }
        "formdata" if !items(content).is_empty() => {
            (MULTIPART, SentContent::Fields(pairs(content, variables)))
        }
        "file" => (header.unwrap_or_default(), SentContent::File),
        "graphql" => {
            let values = parse_json(&variables.expand(&text(&content["variables"])));
            let query = variables.expand(&text(&content["query"]));
            let sent = json!({"query": query, "variables": values.unwrap_or(json!({}))});
            (JSON, SentContent::Text(sent.to_string().into()))
        }
        _ => return None,
    };
    Some(SentBody {
        media_type: media_type.to_owned(),
        payload,
    })
}

fn reply(saved: &Value) -> SavedReply<'_> {
    let mut headers = items(&saved["header"]).iter();
    let stated = headers.find(|header| text(&header["key"]).eq_ignore_ascii_case("content-type"));
    SavedReply {
        status: text(&saved["code"]).parse().unwrap_or(200),
        media_type: stated
            .map_or(Cow::from(""), |header| text(&header["value"]))
            .into_owned(),
        text: text(&saved["body"]),
    }
}
