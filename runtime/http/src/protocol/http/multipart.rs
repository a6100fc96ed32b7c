//! Multipart bodies. They are written here, and not streamed by the client, since a signature needs
//! the bytes.

use serde_json::Value;
use tenon_bundle::{FormField, Location, Parameter, Style, text::plain};
use tenon_engine::Failure;

use super::{
    Uploads,
    body::{BodyFields, Encoded, is_json},
    charset::BodyCharset,
    files, style,
};

struct Parts<'a> {
    boundary: String,
    bytes: Vec<u8>,
    charset: BodyCharset,
    uploads: &'a Uploads,
}

pub(super) fn encode(
    media_type: &str,
    fields: &BodyFields,
    value: &Value,
    charset: BodyCharset,
    uploads: &Uploads,
) -> Result<Encoded, Failure> {
    let Value::Object(object) = value else {
        let message = "the body must be an object, with a key for each part";
        return Err(Failure::invalid(message));
    };
    let mut parts = Parts {
        boundary: format!("tenon-{}", tenon_profiles::random_id()?),
        bytes: Vec::new(),
        charset,
        uploads,
    };
    let usual = FormField::default();
    for (name, value) in object {
        if !value.is_null() {
            parts.add_field(name, fields.get(name).unwrap_or(&usual), value)?;
        }
    }
    let Parts {
        boundary,
        mut bytes,
        ..
    } = parts;
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    let essence = media_type.split(';').next().unwrap_or(media_type);
    let mut media_type = format!("{essence}; boundary={boundary}");
    if !charset.is_utf8() {
        media_type += &format!("; charset={}", charset.name());
    }
    Ok(Encoded { media_type, bytes })
}

impl Parts<'_> {
    fn add_field(&mut self, name: &str, field: &FormField, value: &Value) -> Result<(), Failure> {
        let stated = field.content_type.as_deref();
        let each = match value {
            Value::Array(items) => items.as_slice(),
            one => std::slice::from_ref(one),
        };
        if field.file && (!field.or_plain || each.iter().any(files::is_a_file)) {
            for item in each {
                let file = files::read(item, name, self.uploads)?;
                let head = format!("; filename=\"{}\"", quoted(&file.name));
                self.add(name, &head, stated.or(Some(&file.media_type)), &file.bytes)?;
            }
            return Ok(());
        }
        match field.style {
            Some((Style::DeepObject, _)) => {
                for (key, text) in style::bracketed(name, value) {
                    self.add_text(&key, None, text)?;
                }
            }
            Some((style, false)) => {
                let mut parameter = Parameter::new(Location::Header, name);
                parameter.style = style;
                self.add_text(name, stated, style::header(&parameter, value))?;
            }
            None if is_json(field) => self.add_text(name, stated, plain(value).into_owned())?,
            _ => {
                for item in each {
                    let implied =
                        (item.is_object() || item.is_array()).then_some("application/json");
                    self.add_text(name, stated.or(implied), plain(item).into_owned())?;
                }
            }
        }
        Ok(())
    }

    fn add_text(
        &mut self,
        name: &str,
        media_type: Option<&str>,
        text: String,
    ) -> Result<(), Failure> {
        let charset = match media_type {
            Some(own) if own.to_ascii_lowercase().contains("charset=") => BodyCharset::of(own),
            _ => self.charset,
        };
        self.add(name, "", media_type, &charset.encode(text)?)
    }

    /// `more` follows the name in the part's `Content-Disposition`.
    fn add(
        &mut self,
        name: &str,
        more: &str,
        media_type: Option<&str>,
        content: &[u8],
    ) -> Result<(), Failure> {
        let mut head = format!("--{}\r\n", self.boundary);
        head += &format!(
            "Content-Disposition: form-data; name=\"{}\"{more}\r\n",
            quoted(name)
        );
        if let Some(media_type) = media_type {
            head += &format!(
                "Content-Type: {}\r\n",
                media_type.replace(char::is_control, "")
            );
        }
        head += "\r\n";
        self.bytes.extend(self.charset.encode(head)?);
        self.bytes.extend_from_slice(content);
        self.bytes.extend_from_slice(b"\r\n");
        Ok(())
    }
}

/// As browsers do, so that a name cannot end its header.
fn quoted(name: &str) -> String {
    name.replace('"', "%22")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
        .replace('\\', "%5C")
}
