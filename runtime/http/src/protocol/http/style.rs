//! OpenAPI's parameter styles. Values are escaped before separators are added, so that a comma
//! in a value is never read as one between values.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;
use tenon_bundle::{Location, Parameter, Style, text::plain};
use tenon_engine::Failure;

use crate::net::escaped;

/// `allowReserved` still escapes what would end the value or change its meaning: `&`, `#`, `+`.
const ALL_BUT_RESERVED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'&')
    .add(b'+')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
const NOT_IN_A_COOKIE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b',')
    .add(b';')
    .add(b'\\')
    .add(b'%');

/// How text is made safe for the place where it goes.
type Escaping = fn(&str) -> String;

fn escape_all(text: &str) -> String {
    escaped(text).into_owned()
}

/// Between single quotes, OData doubles a quote.
fn escape_quoted(text: &str) -> String {
    escape_all(&text.replace('\'', "''"))
}

fn escape_segments(text: &str) -> String {
    let segments: Vec<_> = text
        .trim_start_matches('/')
        .split('/')
        .map(escaped)
        .collect();
    segments.join("/")
}

/// RFC 6570's reserved expansion, in which an escape that is already there passes through.
fn escape_unreserved(text: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for (index, piece) in text.split('%').enumerate() {
        if index > 0 {
            let is_escape = matches!(piece.as_bytes(), [a, b, ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit());
            encoded += if is_escape { "%" } else { "%25" };
        }
        encoded.extend(utf8_percent_encode(piece, ALL_BUT_RESERVED));
    }
    encoded
}

fn escape_cookie(text: &str) -> String {
    utf8_percent_encode(text, NOT_IN_A_COOKIE).to_string()
}

/// OData servers take `$filter` and `@alias` only as they are written.
fn escape_key(name: &str) -> String {
    escaped(name).replace("%24", "$").replace("%40", "@")
}

/// A value inside a literal, which may stand between single quotes.
pub fn scalar(value: &Value, is_quoted: bool) -> String {
    match is_quoted {
        true => escape_quoted(&plain(value)),
        false => escape_all(&plain(value)),
    }
}

/// The pieces of a value: its items, or its keys and values, paired by `=` if it explodes.
fn pieces(value: &Value, explode: bool, escape: Escaping) -> Vec<String> {
    let fields = match value {
        Value::Object(fields) => fields,
        Value::Array(items) => return items.iter().map(|item| escape(&plain(item))).collect(),
        scalar => return vec![escape(&plain(scalar))],
    };
    let mut pieces = Vec::new();
    for (key, value) in fields {
        if value.is_null() {
            continue;
        }
        let pair = [escape(key), escape(&plain(value))];
        if explode {
            pieces.push(pair.join("="));
        } else {
            pieces.extend(pair);
        }
    }
    pieces
}

/// What stands for the parameter's `{variable}`.
pub fn path(parameter: &Parameter, value: &Value, is_quoted: bool) -> Result<String, Failure> {
    let escape: Escaping = match (parameter.allow_reserved, is_quoted) {
        (true, _) => escape_segments,
        (false, true) => escape_quoted,
        (false, false) => escape_all,
    };
    let explode = parameter.explode;
    let pieces = pieces(value, explode, escape);
    let name = escaped(&parameter.name);
    let text = match parameter.style {
        Style::Json => escape(&value.to_string()),
        Style::Label if explode => format!(".{}", pieces.join(".")),
        Style::Label => format!(".{}", pieces.join(",")),
        Style::Matrix if explode && value.is_object() => format!(";{}", pieces.join(";")),
        Style::Matrix if pieces.concat().is_empty() => format!(";{name}"),
        Style::Matrix if explode => format!(";{name}={}", pieces.join(&format!(";{name}="))),
        Style::Matrix => format!(";{name}={}", pieces.join(",")),
        other => pieces.join(separator(other)),
    };
    // An empty segment would reach another route: `/orders/` lists what `/orders/1` deletes.
    if (text.is_empty() && !is_quoted) || text.contains("//") {
        let message = format!("the path value `{}` cannot be empty", parameter.name);
        return Err(Failure::invalid(message));
    }
    Ok(text)
}

fn separator(style: Style) -> &'static str {
    match style {
        Style::SpaceDelimited => "%20",
        Style::PipeDelimited => "%7C",
        Style::TabDelimited => "%09",
        _ => ",",
    }
}

/// Adds the parameter's `name=value` pairs, escaped.
pub fn query(parameter: &Parameter, value: &Value, pairs: &mut Vec<String>) {
    let escape: Escaping = match parameter.allow_reserved {
        true => escape_unreserved,
        false => escape_all,
    };
    let name = escape_key(&parameter.name);
    if let Some(literal) = &parameter.literal
        && let Some((before, after)) = literal.split_once("{}")
    {
        let text = scalar(value, after == "'");
        return pairs.push(format!("{name}={}{text}{}", escape(before), escape(after)));
    }
    match (parameter.style, value) {
        (Style::Json, _) => pairs.push(format!("{name}={}", escape(&value.to_string()))),
        (Style::WholeQuery, Value::String(whole)) => {
            pairs.push(whole.trim_start_matches('?').to_owned());
        }
        (Style::DeepObject, _) => {
            for (key, text) in bracketed(&parameter.name, value) {
                pairs.push(format!("{}={}", escape_key(&key), escape(&text)));
            }
        }
        (style, Value::Object(fields)) if parameter.explode || style == Style::WholeQuery => {
            for (key, value) in fields {
                exploded_field(parameter, key, value, pairs);
            }
        }
        (_, Value::Array(_)) if parameter.explode => {
            for item in pieces(value, true, escape) {
                pairs.push(format!("{name}={item}"));
            }
        }
        (_, Value::Array(items)) if items.is_empty() => {}
        (style, _) => {
            let joined = pieces(value, false, escape).join(separator(style));
            pairs.push(format!("{name}={joined}"));
        }
    }
}

/// One field of an exploded object, which is a parameter of its own.
fn exploded_field(outer: &Parameter, key: &str, value: &Value, pairs: &mut Vec<String>) {
    if value.is_null() {
        return;
    }
    let mut inner = Parameter::new(Location::Query, key);
    inner.allow_reserved = outer.allow_reserved;
    if value.is_object() {
        inner.style = Style::DeepObject;
    }
    query(&inner, value, pairs);
}

/// `a[b][0]` and its text, for each scalar inside `value`.
pub fn bracketed(name: &str, value: &Value) -> Vec<(String, String)> {
    let mut leaves = Vec::new();
    match value {
        Value::Object(fields) => {
            for (key, inner) in fields {
                leaves.extend(bracketed(&format!("{name}[{key}]"), inner));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                leaves.extend(bracketed(&format!("{name}[{index}]"), item));
            }
        }
        scalar => leaves.push((name.to_owned(), plain(scalar).into_owned())),
    }
    leaves
}

/// The header's value.
pub fn header(parameter: &Parameter, value: &Value) -> String {
    let joint = match parameter.style {
        Style::Json => return value.to_string(),
        Style::SpaceDelimited => " ",
        Style::PipeDelimited => "|",
        Style::TabDelimited => "\t",
        _ => ",",
    };
    pieces(value, parameter.explode, str::to_owned).join(joint)
}

/// The parameter's `name=value` pairs for the `Cookie` header.
pub fn cookies(parameter: &Parameter, value: &Value) -> Vec<String> {
    let mut cookies = Vec::new();
    let texts = match value {
        _ if parameter.style == Style::Json => vec![escape_cookie(&value.to_string())],
        Value::Object(fields) if parameter.explode => {
            for (key, value) in fields {
                cookies.push(format!("{}={}", escaped(key), escape_cookie(&plain(value))));
            }
            return cookies;
        }
        _ if parameter.explode => pieces(value, true, escape_cookie),
        _ => vec![pieces(value, false, escape_cookie).join(",")],
    };
    for text in texts {
        cookies.push(format!("{}={text}", escape_cookie(&parameter.name)));
    }
    cookies
}
