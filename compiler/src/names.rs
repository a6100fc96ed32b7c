//! Names that every client accepts, for tools and for their arguments.

use std::collections::{HashMap, HashSet};

use heck::ToSnakeCase;
use tenon_bundle::text::with_digest;

use crate::ir::Operation;

/// Leaves room for the prefix that a client adds with the server's name.
pub const MAX_TOOL_NAME: usize = 40;
const MAX_KEY: usize = 64;

/// Tools that the runtime adds itself.
pub const RESERVED: [&str; 5] = [
    "search_tools",
    "describe_tool",
    "call_read",
    "call_write",
    "read_result",
];

/// Words in any script or case, as ASCII joined by `_`.
pub fn snake_case(text: &str) -> String {
    if text.is_ascii() {
        text.to_snake_case()
    } else {
        any_ascii::any_ascii(text).to_snake_case()
    }
}

/// The tool name of each operation. All that collide get a digest, so order never matters.
pub fn tool_names(operations: &[Operation]) -> Vec<String> {
    let mut uses: HashMap<&str, usize> = RESERVED.into_iter().map(|name| (name, 1)).collect();
    for operation in operations {
        *uses.entry(&operation.name).or_default() += 1;
    }
    let mut names = Vec::new();
    for Operation { name, label, .. } in operations {
        let is_unique = uses.get(name.as_str()) == Some(&1);
        if is_unique && (1..=MAX_TOOL_NAME).contains(&name.len()) {
            names.push(name.clone());
        } else {
            names.push(with_digest(&without_middle(name), label, MAX_TOOL_NAME));
        }
    }
    names
}

/// Long names repeat themselves, start with the verb or the area, and end with what tells them apart.
fn without_middle(name: &str) -> String {
    let mut words: Vec<&str> = name.split('_').take(64).collect();
    let is_long = |words: &[&str]| words.join("_").len() > MAX_TOOL_NAME - 7;
    if is_long(&words) {
        let mut seen = HashSet::new();
        words.retain(|word| seen.insert(*word));
    }
    while words.len() > 3 && is_long(&words) {
        words.remove(1);
    }
    words.join("_")
}

fn is_key_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '-')
}

/// Whether every client accepts this as an argument's name.
pub fn is_safe_key(name: &str) -> bool {
    (1..=MAX_KEY).contains(&name.len()) && name.chars().all(is_key_character)
}

/// `$filter` → `filter`, `page[size]` → `page_size`, `订单号` → `ding_dan_hao`.
pub fn safe_key(name: &str) -> String {
    if is_safe_key(name) {
        return name.to_owned();
    }
    let ascii = if name.is_ascii() {
        name.to_owned()
    } else {
        snake_case(name)
    };
    let words: Vec<_> = ascii
        .split(|c| !is_key_character(c))
        .filter(|word| !word.is_empty())
        .collect();
    match words.join("_").replace("_.", ".") {
        key if key.is_empty() => "value".to_owned(),
        key if key.len() > MAX_KEY => with_digest(&key, name, MAX_KEY),
        key => key,
    }
}

/// Keys to try in turn when [`safe_key`] is taken. The last is unique to `identity`.
pub fn fallback_keys(name: &str, location: &str, identity: &str) -> [String; 3] {
    let spelled = safe_key(
        &name
            .replace('<', " lt ")
            .replace('>', " gt ")
            .replace('!', " not "),
    );
    let located = safe_key(&format!("{location}_{spelled}"));
    let digested = with_digest(&located, identity, MAX_KEY);
    [spelled, located, digested]
}
