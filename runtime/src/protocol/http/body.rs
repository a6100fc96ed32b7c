//! Request bodies in each media type.

use indexmap::IndexMap;
use serde_json::{Map, Value};
use tenon_bundle::{Body, BodyFormat, FormField, Location, Parameter, Style, text::plain};

use super::{Uploads, files, style, xml};
use crate::Failure;

type Fields = IndexMap<String, FormField>;

/// The media type and the bytes, if there is a body to send.
pub fn encode(
    plan: Option<&Body>,
    value: Option<&Value>,
    uploads: &Uploads,
) -> Result<Option<(String, Vec<u8>)>, Failure> {
    let Some(plan) = plan else { return Ok(None) };
    let empty = Value::Object(Map::new());
    let value = match (value, &plan.format) {
        (Some(value), _) => value,
        (None, BodyFormat::Text | BodyFormat::Bytes | BodyFormat::JsonLines) => return Ok(None),
        (None, _) if plan.required => &empty,
        (None, _) => return Ok(None),
    };
    let bytes = match &plan.format {
        BodyFormat::Json => value.to_string().into_bytes(),
        BodyFormat::JsonLines => match value {
            Value::Array(lines) => lines
                .iter()
                .flat_map(|line| format!("{line}\n").into_bytes())
                .collect(),
            other => plain(other).into_owned().into_bytes(),
        },
        BodyFormat::Form(fields) => form(fields, value).into_bytes(),
        BodyFormat::Multipart(fields) => {
            return multipart(&plan.media_type, fields, value, uploads).map(Some);
        }
        BodyFormat::Xml(layout) => xml::document(layout, value)?,
        BodyFormat::Text => plain(value).into_owned().into_bytes(),
        BodyFormat::Bytes => files::read(value, "body", uploads)?.bytes,
    };
    Ok(Some((
        plan.media_type.clone(),
        in_declared_charset(&plan.media_type, &plan.format, bytes),
    )))
}

fn in_declared_charset(media_type: &str, format: &BodyFormat, utf8: Vec<u8>) -> Vec<u8> {
    let declared = || {
        encoding_rs::Encoding::for_label(
            media_type
                .parse::<mime::Mime>()
                .ok()?
                .get_param(mime::CHARSET)?
                .as_str()
                .as_bytes(),
        )
    };
    match (media_type.contains(';') && *format != BodyFormat::Bytes)
        .then(declared)
        .flatten()
    {
        Some(encoding) => encoding
            .encode(&String::from_utf8_lossy(&utf8))
            .0
            .into_owned(),
        None => utf8,
    }
}

pub fn form_encoded(value: &Value) -> String {
    form(&Fields::new(), value)
}

fn holds_structure(value: &Value) -> bool {
    value.is_object()
        || value
            .as_array()
            .is_some_and(|items| items.iter().any(|item| item.is_object() || item.is_array()))
}

fn form(fields: &Fields, value: &Value) -> String {
    let Value::Object(object) = value else {
        return plain(value).into_owned();
    };
    let mut pairs = Vec::new();
    for (name, value) in object {
        let field = fields.get(name);
        let as_json = holds_structure(value)
            || field.is_some_and(|field| {
                field
                    .content_type
                    .as_ref()
                    .is_some_and(|media| media.contains("json"))
                    && !value.is_string()
            });
        let (style, explode) = field
            .and_then(|field| field.style)
            .unwrap_or((if as_json { Style::Json } else { Style::Form }, true));
        style::query(
            &Parameter {
                style,
                explode,
                ..Parameter::new(Location::Query, name)
            },
            value,
            &mut pairs,
        );
    }
    pairs.join("&")
}

struct Parts {
    boundary: String,
    bytes: Vec<u8>,
}

impl Parts {
    fn add(
        &mut self,
        name: &str,
        file_name: Option<&str>,
        media_type: Option<&str>,
        content: &[u8],
    ) {
        // As browsers do, so that a name cannot end its header.
        let quoted = |text: &str| {
            text.replace('"', "%22")
                .replace('\r', "%0D")
                .replace('\n', "%0A")
                .replace('\\', "%5C")
        };
        let file_name = file_name
            .map(|name| format!("; filename=\"{}\"", quoted(name)))
            .unwrap_or_default();
        let media_type = media_type
            .map(|media| format!("\r\nContent-Type: {}", media.replace(char::is_control, "")))
            .unwrap_or_default();
        let head = format!(
            "--{}\r\nContent-Disposition: form-data; name=\"{}\"{file_name}{media_type}\r\n\r\n",
            self.boundary,
            quoted(name)
        );
        self.bytes
            .extend([head.as_bytes(), content, b"\r\n"].concat());
    }
}

/// Written here rather than streamed by the client, since a signature needs the bytes.
fn multipart(
    media_type: &str,
    fields: &Fields,
    value: &Value,
    uploads: &Uploads,
) -> Result<(String, Vec<u8>), Failure> {
    let mut parts = Parts {
        boundary: format!("tenon-{}", tenon_profiles::random_id()?),
        bytes: Vec::new(),
    };
    let object = value
        .as_object()
        .ok_or_else(|| Failure::invalid("the body must be an object, with a key for each part"))?;
    let usual = FormField::default();
    for (name, value) in object.iter().filter(|(_, value)| !value.is_null()) {
        let field = fields.get(name).unwrap_or(&usual);
        let stated = field.content_type.as_deref();
        let each = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        match field.style {
            _ if field.file => {
                for item in each {
                    let file = files::read(item, name, uploads)?;
                    parts.add(
                        name,
                        Some(&file.name),
                        Some(stated.unwrap_or(&file.media_type)),
                        &file.bytes,
                    );
                }
            }
            Some((Style::DeepObject, _)) => style::bracketed(name, value, &mut |name, text| {
                parts.add(name, None, None, text.as_bytes())
            }),
            Some((style, false)) => {
                let joined = style::header(
                    &Parameter {
                        style,
                        ..Parameter::new(Location::Header, name)
                    },
                    value,
                );
                parts.add(name, None, stated, joined.as_bytes());
            }
            None if stated.is_some_and(|media| media.contains("json")) => {
                parts.add(name, None, stated, plain(value).as_bytes())
            }
            _ => {
                for item in each {
                    let media_type = stated
                        .or((item.is_object() || item.is_array()).then_some("application/json"));
                    parts.add(name, None, media_type, plain(item).as_bytes());
                }
            }
        }
    }
    parts
        .bytes
        .extend(format!("--{}--\r\n", parts.boundary).bytes());
    let essence = media_type.split(';').next().unwrap_or(media_type);
    Ok((
        format!("{essence}; boundary={}", parts.boundary),
        parts.bytes,
    ))
}
