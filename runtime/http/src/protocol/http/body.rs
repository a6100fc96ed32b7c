//! Request bodies in each media type.

use indexmap::IndexMap;
use serde_json::{Map, Value};
use tenon_bundle::{Body, BodyFormat, FormField, Location, Parameter, Style, text::plain};
use tenon_engine::Failure;

use super::{Uploads, charset::BodyCharset, files, multipart, style, xml};

pub(super) type BodyFields = IndexMap<String, FormField>;

pub(super) struct Encoded {
    pub media_type: String,
    pub bytes: Vec<u8>,
}

/// Nothing, if there is no body to send.
pub(super) fn encode(
    plan: &Body,
    value: Option<&Value>,
    charset: BodyCharset,
    uploads: &Uploads,
) -> Result<Option<Encoded>, Failure> {
    let empty = Value::Object(Map::new());
    let value = match (value, &plan.format) {
        (Some(value), _) => value,
        (None, BodyFormat::Text | BodyFormat::Bytes | BodyFormat::JsonLines) => return Ok(None),
        (None, _) if plan.required => &empty,
        (None, _) => return Ok(None),
    };
    let bytes = match &plan.format {
        BodyFormat::Json => charset.encode_json(value.to_string())?,
        BodyFormat::JsonLines => charset.encode_json(json_lines(value))?,
        BodyFormat::Form(fields) => charset.encode_form(form(fields, value))?,
        BodyFormat::Xml(layout) => charset.encode(xml::document(layout, value)?)?,
        BodyFormat::Text => charset.encode(plain(value).into_owned())?,
        BodyFormat::Bytes => files::read_in(charset, value, "body", uploads)?.bytes,
        BodyFormat::Multipart(fields) => {
            let encoded = multipart::encode(&plan.media_type, fields, value, charset, uploads)?;
            return Ok(Some(encoded));
        }
    };
    let media_type = plan.media_type.clone();
    Ok(Some(Encoded { media_type, bytes }))
}

fn json_lines(value: &Value) -> String {
    match value {
        Value::Array(lines) => lines.iter().map(|line| format!("{line}\n")).collect(),
        written => plain(written).into_owned(),
    }
}

/// An object as a URL-encoded form, with every field in the default style.
pub(crate) fn form_encoded(value: &Value) -> String {
    form(&BodyFields::new(), value)
}

fn form(fields: &BodyFields, value: &Value) -> String {
    let Value::Object(object) = value else {
        return plain(value).into_owned();
    };
    let usual = FormField::default();
    let mut pairs = Vec::new();
    for (name, value) in object {
        let field = fields.get(name).unwrap_or(&usual);
        let mut parameter = Parameter::new(Location::Query, name);
        parameter.allow_reserved = field.allow_reserved;
        if let Some((style, explode)) = field.style {
            parameter.style = style;
            parameter.explode = explode;
        } else if holds_structure(value) || (is_json(field) && !value.is_string()) {
            parameter.style = Style::Json;
        }
        style::query(&parameter, value, &mut pairs);
    }
    pairs.join("&")
}

pub(super) fn is_json(field: &FormField) -> bool {
    let media_type = field.content_type.as_deref().unwrap_or_default();
    media_type.contains("json")
}

fn holds_structure(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| item.is_object() || item.is_array()),
        other => other.is_object(),
    }
}
