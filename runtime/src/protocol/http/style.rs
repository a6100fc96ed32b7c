//! OpenAPI's parameter styles. Values are escaped before separators are added, so that a comma
//! in a value is never read as one between values.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;
use tenon_bundle::{Parameter, Style, text::plain};

use crate::{
    Failure,
    net::{ALL_BUT_UNRESERVED, escaped},
};

/// `allowReserved` still escapes what would end the value or change its meaning: `&`, `#`, `+`.
const ALL_BUT_RESERVED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'&')
    .add(b'+')
    .add(b'%')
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

/// A value inside a literal. Between single quotes, OData doubles a quote.
pub fn scalar(value: &Value, quoted: bool) -> String {
    let text = plain(value);
    escaped(&if quoted {
        text.replace('\'', "''").into()
    } else {
        text
    })
    .into_owned()
}

/// The pieces of a value: its items, or its keys and values, paired by `=` if it explodes.
fn pieces(value: &Value, explode: bool, escape: impl Fn(&str) -> String) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().map(|item| escape(&plain(item))).collect(),
        Value::Object(fields) => {
            let pairs = fields
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| [escape(key), escape(&plain(value))]);
            if explode {
                pairs.map(|pair| pair.join("=")).collect()
            } else {
                pairs.flatten().collect()
            }
        }
        other => vec![escape(&plain(other))],
    }
}

pub fn path(parameter: &Parameter, value: &Value, quoted: bool) -> Result<String, Failure> {
    let Parameter { name, explode, .. } = parameter;
    let escape = |text: &str| match parameter.allow_reserved {
        true => text
            .trim_start_matches('/')
            .split('/')
            .map(escaped)
            .collect::<Vec<_>>()
            .join("/"),
        false => scalar(&text.into(), quoted),
    };
    let pieces = if parameter.style == Style::Json {
        vec![escape(&value.to_string())]
    } else {
        pieces(value, *explode, escape)
    };
    let text = match parameter.style {
        Style::Label => format!(".{}", pieces.join(if *explode { "." } else { "," })),
        Style::Matrix if *explode && value.is_object() => format!(";{}", pieces.join(";")),
        Style::Matrix if pieces.concat().is_empty() => format!(";{}", escaped(name)),
        Style::Matrix if *explode => pieces
            .iter()
            .flat_map(|piece| [";", name, "=", piece])
            .collect(),
        Style::Matrix => format!(";{}={}", escaped(name), pieces.join(",")),
        other => pieces.join(separator(other)),
    };
    // An empty segment would reach another route: `/orders/` lists what `/orders/1` deletes.
    if (text.is_empty() && !quoted) || text.contains("//") {
        return Err(Failure::invalid(format!(
            "the path value `{name}` cannot be empty"
        )));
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
    let set = if parameter.allow_reserved {
        ALL_BUT_RESERVED
    } else {
        ALL_BUT_UNRESERVED
    };
    let escape = |text: &str| utf8_percent_encode(text, set).to_string();
    // OData servers take `$filter` and `@alias` only as they are written.
    let key = |name: &str| escaped(name).replace("%24", "$").replace("%40", "@");
    let name = key(&parameter.name);
    if let Some((before, after)) = parameter
        .literal
        .as_ref()
        .and_then(|literal| literal.split_once("{}"))
    {
        return pairs.push(format!(
            "{name}={}{}{}",
            escape(before),
            scalar(value, after == "'"),
            escape(after)
        ));
    }
    match (parameter.style, value) {
        (Style::Json, _) => pairs.push(format!("{name}={}", escape(&value.to_string()))),
        (Style::WholeQuery, Value::String(whole)) => {
            pairs.push(whole.trim_start_matches('?').to_owned())
        }
        (Style::DeepObject, _) => bracketed(&parameter.name, value, &mut |name, text| {
            pairs.push(format!("{}={}", key(name), escape(text)))
        }),
        (_, Value::Object(fields)) if parameter.explode || parameter.style == Style::WholeQuery => {
            for (field, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                let inner = Parameter {
                    name: field.clone(),
                    style: if value.is_object() {
                        Style::DeepObject
                    } else {
                        Style::Form
                    },
                    explode: true,
                    ..parameter.clone()
                };
                query(&inner, value, pairs);
            }
        }
        (_, Value::Array(_)) if parameter.explode => pairs.extend(
            pieces(value, true, escape)
                .iter()
                .map(|item| format!("{name}={item}")),
        ),
        (_, Value::Array(items)) if items.is_empty() => {}
        (style, _) => pairs.push(format!(
            "{name}={}",
            pieces(value, false, escape).join(separator(style))
        )),
    }
}

/// `a[b][0]` and its text, for each scalar inside `value`.
pub fn bracketed(name: &str, value: &Value, emit: &mut dyn FnMut(&str, &str)) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, value)| bracketed(&format!("{name}[{key}]"), value, emit)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| bracketed(&format!("{name}[{index}]"), item, emit)),
        scalar => emit(name, &plain(scalar)),
    }
}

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

pub fn cookies(parameter: &Parameter, value: &Value) -> Vec<String> {
    let escape = |text: &str| utf8_percent_encode(text, NOT_IN_A_COOKIE).to_string();
    let named = |text: &String| format!("{}={text}", escape(&parameter.name));
    match value {
        _ if parameter.style == Style::Json => vec![named(&escape(&value.to_string()))],
        Value::Object(fields) if parameter.explode => fields
            .iter()
            .map(|(key, value)| format!("{}={}", escaped(key), escape(&plain(value))))
            .collect(),
        _ if parameter.explode => pieces(value, true, escape).iter().map(named).collect(),
        _ => vec![named(&pieces(value, false, escape).join(","))],
    }
}
