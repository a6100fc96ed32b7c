//! The bodies that one route was sent, and the replies that it gave.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;
use serde_json::{Value, json};
use tenon_bundle::text::SecretKind;

use super::{
    example::{Pair, SavedReply, SentBody, SentContent, is_known},
    outline::{ValueOutline, parse_json},
    samples::Sampler,
    secrets::{Secrets, is_secret_name, names_a},
};
use crate::{
    frontends::media::{BYTES, FORM, JSON, MULTIPART, essence},
    prose::fixed_regex,
};

/// A route's schema is inferred from this many replies.
const MAX_REPLIES_READ: usize = 8;
const MAX_SKELETONS: usize = 3;
const MAX_SKELETON: usize = 1500;

static XML_TAG: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>|<(/?[A-Za-z_][\w:.-]*)([^<>]*?)(/?)>")
});
static XML_ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#"([\w:.-]+)\s*=\s*("[^"]*"|'[^']*')"#));
static PART_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r#"(?im)^content-disposition: *form-data; *name="([^"]*)"(; *filename)?.*(?:\ncontent-type: *([^\r\n]+))?"#,
    )
});

/// A body, once its text has been understood.
pub enum ParsedBody {
    Json(Value),
    Fields(Vec<Pair>),
    /// XML without its values.
    Skeleton(String),
    Text,
    File,
}

/// Reads the body by what it holds, and corrects a media type that is missing.
pub fn parse(body: &mut SentBody<'_>) -> ParsedBody {
    if !is_known(&body.media_type) {
        body.media_type.clear();
    }
    let stated = essence(&body.media_type);
    let parsed = match &body.payload {
        SentContent::Fields(fields) => ParsedBody::Fields(fields.clone()),
        SentContent::File => ParsedBody::File,
        SentContent::Text(text) => parse_text(text, &stated),
    };
    let media_type = match &parsed {
        // Whoever forgets the header gets curl's default for forms, and means JSON all the same.
        ParsedBody::Json(_) if stated.is_empty() || stated == FORM => JSON,
        ParsedBody::Fields(_) if stated == MULTIPART => MULTIPART,
        ParsedBody::Fields(_) => FORM,
        ParsedBody::Skeleton(_) if stated.is_empty() || stated == FORM => "application/xml",
        ParsedBody::Text if stated.is_empty() => "text/plain",
        ParsedBody::File if stated.is_empty() || stated == FORM => BYTES,
        _ => return parsed,
    };
    media_type.clone_into(&mut body.media_type);
    parsed
}

fn parse_text(text: &str, media_type: &str) -> ParsedBody {
    if media_type == MULTIPART {
        let parts = PART_HEADER.captures_iter(text).map(|header| Pair {
            is_file: header.get(2).is_some(),
            media_type: header.get(3).map_or("", |it| it.as_str()).to_owned(),
            ..Pair::new(&header[1], "")
        });
        return ParsedBody::Fields(parts.collect());
    }
    if let Some(value) = parse_json(text) {
        return ParsedBody::Json(value);
    }
    if text.trim_start().starts_with('<') {
        return ParsedBody::Skeleton(skeleton(text));
    }
    if media_type == FORM && text.contains('=') {
        return ParsedBody::Fields(Pair::decode(text));
    }
    if media_type.contains("json") {
        return ParsedBody::Json(Value::Null);
    }
    ParsedBody::Text
}

/// The tags of an XML body, with `?` for each value but the namespaces.
fn skeleton(xml: &str) -> String {
    let mut skeleton = String::new();
    let mut after_start_tag = false;
    for tag in XML_TAG.captures_iter(xml) {
        let Some(name) = tag.get(1).map(|name| name.as_str()) else {
            continue;
        };
        if skeleton.len() > MAX_SKELETON {
            return skeleton + "…";
        }
        let is_end_tag = name.starts_with('/');
        if is_end_tag && after_start_tag {
            skeleton.push('?');
        }
        skeleton.extend(["<", name]);
        for attribute in XML_ATTRIBUTE.captures_iter(&tag[2]) {
            let is_namespace = attribute[1].starts_with("xmlns");
            let value = if is_namespace { &attribute[2] } else { "\"?\"" };
            skeleton.extend([" ", &attribute[1], "=", value]);
        }
        skeleton.extend([&tag[3], ">"]);
        after_start_tag = !is_end_tag && tag[3].is_empty();
    }
    skeleton
}

impl ParsedBody {
    /// Notes the values of fields with secret names. Gives whether one is a password.
    pub fn find_secrets(&self, secrets: &mut Secrets) -> bool {
        let mut has_password = false;
        let mut note = |name: &str, value: &str| {
            if is_secret_name(name) {
                secrets.add(value);
                has_password |= names_a(SecretKind::Password, name);
            }
        };
        let mut pending = Vec::new();
        match self {
            Self::Json(value) => pending.push(value),
            Self::Fields(fields) => fields.iter().for_each(|each| note(&each.name, &each.value)),
            _ => {}
        }
        while let Some(value) = pending.pop() {
            pending.extend(value.as_array().into_iter().flatten());
            for (name, field) in value.as_object().into_iter().flatten() {
                match field {
                    Value::String(text) => note(name, text),
                    other => pending.push(other),
                }
            }
        }
        has_password
    }
}

/// What one route was sent, in the media type of its first body.
#[derive(Default)]
pub struct SeenBodies {
    media_type: String,
    outline: ValueOutline,
    skeletons: IndexSet<String>,
    /// The schema of a body that has no fields.
    whole: Option<Value>,
    count: usize,
}

impl SeenBodies {
    pub fn add(&mut self, media_type: &str, parsed: &ParsedBody, sampler: Sampler<'_>) {
        if self.count == 0 {
            media_type.clone_into(&mut self.media_type);
        } else if essence(media_type) != essence(&self.media_type) {
            return;
        }
        self.count += 1;
        match parsed {
            ParsedBody::Json(value) => self.outline.add(value, sampler),
            ParsedBody::Fields(fields) => self.outline.add_pairs(fields, sampler),
            ParsedBody::File if media_type.contains("json") => {}
            ParsedBody::File => self.whole = Some(json!({"type": "string", "format": "binary"})),
            ParsedBody::Text => self.whole = Some(json!({"type": "string"})),
            ParsedBody::Skeleton(skeleton) => {
                self.whole = Some(json!({"type": "string"}));
                if self.skeletons.len() < MAX_SKELETONS {
                    self.skeletons.insert(skeleton.clone());
                }
            }
        }
    }

    /// OpenAPI's `requestBody`, for a route with this many examples.
    pub fn describe(&self, examples: usize) -> Option<Value> {
        if self.count == 0 {
            return None;
        }
        let mut schema = match &self.whole {
            Some(whole) if self.outline.is_empty() => whole.clone(),
            _ => self.outline.schema(!self.outline.has_numbered_lines()),
        };
        if !self.skeletons.is_empty() {
            let forms: Vec<_> = self.skeletons.iter().map(String::as_str).collect();
            // A description is Markdown, in which tags would be markup.
            let forms = forms.join(" or ").replace('<', "&lt;");
            schema["description"] = format!("XML such as {forms}").into();
        }
        // The values of an open object may be anything, so an empty one is still worth sending.
        let is_open_object = schema["type"] == "object";
        let required =
            self.count == examples && (!is_open_object || schema.get("properties").is_some());
        let mut content = json!({"schema": schema});
        for (name, field) in self.outline.fields() {
            if let Some(encoding) = field.encoding() {
                content["encoding"][name] = encoding;
            }
        }
        Some(json!({"required": required, "content": {&self.media_type: content}}))
    }
}

/// What one route answered when it succeeded.
#[derive(Default)]
pub struct SeenReplies {
    status: Option<u16>,
    media_type: String,
    outline: ValueOutline,
    count: usize,
}

impl SeenReplies {
    pub fn add(&mut self, reply: &SavedReply<'_>, secrets: &Secrets) {
        if !reply.is_success() || self.count >= MAX_REPLIES_READ {
            return;
        }
        self.count += 1;
        self.status.get_or_insert(reply.status);
        if let Ok(value) = serde_json::from_str::<Value>(&reply.text) {
            JSON.clone_into(&mut self.media_type);
            // Even an author's saved reply came from a real server.
            let is_private = true;
            self.outline.add(
                &value,
                Sampler {
                    secrets,
                    is_private,
                },
            );
        } else if self.media_type.is_empty() && !reply.media_type.contains("html") {
            self.media_type = essence(&reply.media_type);
        }
    }

    /// OpenAPI's `responses`.
    pub fn describe(&self) -> Value {
        let mut response = json!({"description": "Success"});
        if !self.media_type.is_empty() {
            response["content"] = json!({&self.media_type: {"schema": self.outline.schema(false)}});
        }
        json!({self.status.unwrap_or(200).to_string(): response})
    }
}
