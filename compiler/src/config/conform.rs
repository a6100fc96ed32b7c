//! Holds a hand-written file to its JSON Schema: every fault at once, each with its place.
//!
//! It also mends what people really type: another letter case, an unquoted number, a quoted
//! boolean, one value where a list belongs.

use serde_json::{Map, Value};
use tenon_bundle::{
    Type,
    text::{folded, suggest},
};

use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics},
    source::json,
};

/// Each JSON type, and what a message calls it.
const WORDS: [(&str, &str); 5] = [
    ("string", "text"),
    ("integer", "a whole number"),
    ("boolean", "true or false"),
    ("array", "a list"),
    ("object", "keys and values"),
];

/// Between braces, YAML takes what follows a comma for a key with no value.
pub const COMMA_HINT: &str = "if a comma has cut the text before it, put that text in quotes";

/// A copy of `node` that fits `schema`, without the parts that cannot.
pub fn conform(node: &Value, schema: &Value, diagnostics: &Diagnostics) -> Option<Value> {
    let choices = Choices::of(schema);
    if choices.takes_anything() {
        return Some(node.clone());
    }
    if node.is_object() || node.is_null() {
        if let Some(schema) = choices.accepting("object") {
            return fields(node, schema, diagnostics);
        }
    } else if !node.is_array()
        && let Some(scalar) = choices.scalar(node)
    {
        return diagnostics.ok(scalar);
    }
    if !node.is_null()
        && let Some(schema) = choices.accepting("array")
    {
        let mut list = Vec::new();
        for item in json::items(node) {
            list.extend(conform(item, &schema["items"], diagnostics));
        }
        return Some(list.into());
    }
    diagnostics.push(choices.wrong_type(node));
    None
}

/// The schemas that a value may fit, with every union spelled out.
struct Choices<'s>(Vec<&'s Value>);

impl<'s> Choices<'s> {
    fn of(schema: &'s Value) -> Self {
        let Some(Value::Array(union)) = schema.get("anyOf").or(schema.get("oneOf")) else {
            return Self(vec![schema]);
        };
        let mut choices = Vec::new();
        for choice in union {
            choices.extend(Self::of(choice).0);
        }
        Self(choices)
    }

    fn takes_anything(&self) -> bool {
        self.0.iter().any(|choice| choice.get("type").is_none())
    }

    fn accepting(&self, kind: &str) -> Option<&'s Value> {
        self.0.iter().copied().find(|choice| accepts(choice, kind))
    }

    /// The mended value or its fault; nothing if no choice takes such a scalar.
    fn scalar(&self, node: &Value) -> Option<Result<Value, Diagnostic>> {
        let text = json::text(node);
        let mut words = Vec::new();
        for choice in &self.0 {
            words.extend(
                json::items(&choice["enum"])
                    .iter()
                    .filter_map(Value::as_str),
            );
            words.extend(choice["const"].as_str());
        }
        if !words.is_empty() {
            return Some(one_of(node, words));
        }
        for choice in &self.0 {
            if accepts(choice, "string") {
                return Some(Ok(text.into()));
            }
            if accepts(choice, "boolean")
                && let Some(flag) = json::flag(node)
            {
                return Some(Ok(flag.into()));
            }
            if accepts(choice, "integer")
                && let Ok(number) = text.trim_end_matches(".0").parse()
            {
                return Some(in_range(node, number, choice));
            }
        }
        None
    }

    fn wrong_type(&self, node: &Value) -> Diagnostic {
        let mut wanted = Vec::new();
        for (kind, words) in WORDS {
            if self.accepting(kind).is_some() {
                wanted.push(words);
            }
        }
        let found = Type::of(node).as_str();
        let message = format!("expected {}, found {found}", wanted.join(" or "));
        let fault = Code::InvalidValue.at(node, message);
        if node.is_object() && self.accepting("string").is_some() {
            return fault.hint("put quotes around text that starts with `{` or holds `: `");
        }
        fault
    }
}

fn accepts(schema: &Value, kind: &str) -> bool {
    json::items(&schema["type"]).iter().any(|one| one == kind)
}

fn one_of(node: &Value, words: Vec<&str>) -> Result<Value, Diagnostic> {
    let text = json::text(node);
    for word in &words {
        if folded(word) == folded(&text) {
            return Ok(Value::from(*word));
        }
    }
    let fault = Code::InvalidValue.at(node, format!("`{text}` is not allowed here"));
    Err(fault.hint(suggest(&text, words)))
}

fn in_range(node: &Value, number: u64, schema: &Value) -> Result<Value, Diagnostic> {
    let low = schema["minimum"].as_u64().unwrap_or(0);
    let high = schema["maximum"].as_u64().unwrap_or(u32::MAX.into());
    if (low..=high).contains(&number) {
        return Ok(number.into());
    }
    let fault = Code::InvalidValue.at(node, format!("{number} is out of range"));
    Err(fault.hint(format!("use {low} to {high}")))
}

/// The object with each known key spelled as the schema does; nothing if a required one is lost.
fn fields(node: &Value, schema: &Value, diagnostics: &Diagnostics) -> Option<Value> {
    let properties = &schema["properties"];
    let known: Vec<&str> = json::entries(properties).map(|(name, _)| &**name).collect();
    let others = &schema["additionalProperties"];
    let mut clean = Map::new();
    let mut given = Vec::new();
    for (key, value) in json::entries(node) {
        match known
            .iter()
            .copied()
            .find(|name| folded(name) == folded(key))
        {
            // A key with nothing after it is as good as absent.
            Some(_) if value.is_null() => {}
            Some(name) if given.contains(&name) => {
                let fault = Code::UnknownKey.at(value, format!("`{name}` is given twice"));
                diagnostics.push(fault.hint("remove one"));
            }
            Some(name) => {
                given.push(name);
                if let Some(value) = conform(value, &properties[name], diagnostics) {
                    clean.insert(name.to_owned(), value);
                }
            }
            None if *others == false => {
                let fault = Code::UnknownKey.at(value, format!("unknown key `{key}`"));
                let hint = match value {
                    Value::Null if key.contains(' ') => COMMA_HINT.to_owned(),
                    _ => suggest(key, known.clone()),
                };
                diagnostics.push(fault.hint(hint));
            }
            None => {
                if let Some(value) = conform(value, others, diagnostics) {
                    clean.insert(key.clone(), value);
                }
            }
        }
    }
    let mut is_whole = true;
    for name in json::items(&schema["required"])
        .iter()
        .filter_map(Value::as_str)
    {
        is_whole &= clean.contains_key(name);
        if !given.contains(&name) {
            let fault = Code::InvalidValue.at(node, format!("`{name}` is missing"));
            diagnostics.push(fault.hint(format!("add `{name}:` here")));
        }
    }
    is_whole.then_some(clean.into())
}
