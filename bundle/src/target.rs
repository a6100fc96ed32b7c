//! Where a value goes in a request: `path.id`, `query.$filter`, `body.a.b`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The part of an HTTP request that holds a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

impl Location {
    pub const ALL: [Self; 4] = [Self::Path, Self::Query, Self::Header, Self::Cookie];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

/// One input of an operation.
#[derive(Clone, Debug)]
pub enum Target {
    Parameter(Location, String),
    /// The keys that lead to a body field; none for the whole body.
    Body(Vec<String>),
}

impl Target {
    /// Headers that frame the message or pick its route, which only the HTTP client sets.
    pub fn is_framing_header(&self) -> bool {
        const FRAMING: [&str; 10] = [
            "host",
            "content-length",
            "transfer-encoding",
            "connection",
            "keep-alive",
            "upgrade",
            "te",
            "trailer",
            "expect",
            "proxy-authorization",
        ];
        matches!(self, Self::Parameter(Location::Header, name)
            if FRAMING.iter().any(|framing| name.eq_ignore_ascii_case(framing)))
    }

    /// Whether this is `other`, or a body field that holds it.
    pub fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Body(outer), Self::Body(inner)) => inner.starts_with(outer),
            _ => self == other,
        }
    }

    /// The parameter's name, or the body field's last key.
    pub fn leaf(&self) -> &str {
        match self {
            Self::Parameter(_, name) => name,
            Self::Body(keys) => keys.last().map_or("body", String::as_str),
        }
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Parameter(Location::Header, a), Self::Parameter(Location::Header, b)) => {
                a.eq_ignore_ascii_case(b)
            }
            (Self::Parameter(here, a), Self::Parameter(there, b)) => here == there && a == b,
            (Self::Body(a), Self::Body(b)) => a == b,
            _ => false,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Parameter(location, name) => write!(out, "{}.{name}", location.as_str()),
            Self::Body(keys) => {
                out.write_str("body")?;
                let mut escaped = keys
                    .iter()
                    .map(|key| key.replace('\\', r"\\").replace('.', r"\."));
                escaped.try_for_each(|key| write!(out, ".{key}"))
            }
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (root, name) = text.split_once('.').unwrap_or((text, ""));
        if root.eq_ignore_ascii_case("body") {
            return Ok(Self::Body(if root == text {
                Vec::new()
            } else {
                split_keys(name)
            }));
        }
        Location::ALL
            .into_iter()
            .find(|location| root.eq_ignore_ascii_case(location.as_str()) && !name.is_empty())
            .map(|location| Self::Parameter(location, name.to_owned()))
            .ok_or_else(|| {
                format!(
                    "`{text}` is not `path.`, `query.`, `header.`, `cookie.` or `body.` and a name"
                )
            })
    }
}

crate::stored_as_text!(Target);

/// Splits at dots; a backslash keeps the next character in the key.
fn split_keys(path: &str) -> Vec<String> {
    let (mut keys, mut key) = (Vec::new(), String::new());
    let mut characters = path.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => key.extend(characters.next()),
            '.' => keys.push(std::mem::take(&mut key)),
            other => key.push(other),
        }
    }
    keys.push(key);
    keys
}
