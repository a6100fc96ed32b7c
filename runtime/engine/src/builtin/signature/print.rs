//! From types to text.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::{Function, Member, Object, TsType};

pub(super) fn typescript(functions: &[Function], objects: &[Object]) -> String {
    let printer = Printer {
        objects,
        names: names(objects),
    };
    let mut parts = Vec::new();
    for function in functions {
        parts.push(format!(
            "/** {} */\n{}(args: {}): {}",
            one_line(&function.comment).replace("*/", "* /"),
            key(&function.name),
            printer.print(&function.input, 0),
            printer.print(&function.result, 0),
        ));
    }
    for (position, object) in objects.iter().enumerate() {
        if let Some(name) = printer.names.get(&position) {
            parts.push(format!("type {name} = {}", printer.body(object, 0)));
        }
    }
    parts.join("\n\n")
}

/// A distinct name for each object that is shown and used more than once.
fn names(objects: &[Object]) -> HashMap<usize, String> {
    let mut names = HashMap::new();
    let mut taken = HashSet::from(["Record".to_owned()]);
    for (position, object) in objects.iter().enumerate() {
        if object.uses < 2 || object.members.is_none() {
            continue;
        }
        let stem = pascal_case(&object.name);
        let mut name = stem.clone();
        let mut number = 1;
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}{number}");
        }
        names.insert(position, name);
    }
    names
}

struct Printer<'a> {
    objects: &'a [Object],
    names: HashMap<usize, String>,
}

impl Printer<'_> {
    fn print(&self, value: &TsType, indent: usize) -> String {
        match value {
            TsType::Plain(text) => text.clone(),
            TsType::List(item) => format!("{}[]", self.operand(std::slice::from_ref(item), indent)),
            TsType::Record(value) => format!("Record<string, {}>", self.print(value, indent)),
            TsType::Union(options) => Vec::from_iter(self.options(options, indent)).join(" | "),
            TsType::Both(own, variants) => {
                format!(
                    "({} & {})",
                    self.print(own, indent),
                    self.operand(variants, indent)
                )
            }
            TsType::Object(position) => match self.names.get(position) {
                Some(name) => name.clone(),
                None => self.body(&self.objects[*position], indent),
            },
        }
    }

    /// The distinct options of a union, and of the unions inside it.
    fn options(&self, options: &[TsType], indent: usize) -> IndexSet<String> {
        let mut printed = IndexSet::new();
        for option in options {
            match option {
                TsType::Union(inner) => printed.extend(self.options(inner, indent)),
                _ => _ = printed.insert(self.print(option, indent)),
            }
        }
        if printed.is_empty() {
            printed.insert("any".to_owned());
        }
        printed
    }

    /// A union, in brackets if it has several options.
    fn operand(&self, options: &[TsType], indent: usize) -> String {
        match Vec::from_iter(self.options(options, indent)).as_slice() {
            [only] => only.clone(),
            several => format!("({})", several.join(" | ")),
        }
    }

    /// One line, unless its members have comments.
    fn body(&self, object: &Object, indent: usize) -> String {
        let Some(members) = &object.members else {
            return "object".to_owned();
        };
        let is_one_line = members.iter().all(|member| member.comment.is_empty());
        let inner_indent = if is_one_line { indent } else { indent + 2 };
        let mut lines = Vec::new();
        for member in members {
            lines.push(self.member(member, inner_indent));
        }
        if object.left_out > 0 {
            lines.push(format!("/* {} more fields */", object.left_out));
        }
        if is_one_line {
            return format!("{{{}}}", lines.join(", "));
        }
        let line_break = format!("\n{:inner_indent$}", "");
        format!(
            "{{{line_break}{}\n{:indent$}}}",
            lines.join(&line_break),
            ""
        )
    }

    fn member(&self, member: &Member, indent: usize) -> String {
        let mark = if member.is_optional { "?" } else { "" };
        let value = self.print(&member.value, indent);
        let mut line = format!("{}{mark}: {value}", key(&member.name));
        if !member.comment.is_empty() {
            line.extend([" // ", &one_line(&member.comment)]);
        }
        line
    }
}

/// A name as JavaScript takes it for a key: bare if it can be, and else quoted.
fn key(name: &str) -> String {
    let is_bare = name.starts_with(|first: char| !first.is_numeric())
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || c == '_' || c == '$');
    if is_bare {
        name.to_owned()
    } else {
        serde_json::Value::from(name).to_string()
    }
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn pascal_case(label: &str) -> String {
    let mut name = String::new();
    for word in label.split(|c: char| !c.is_alphanumeric()) {
        let mut characters = word.chars();
        if let Some(first) = characters.next() {
            name.extend(first.to_uppercase());
            name.extend(characters);
        }
    }
    if !name.starts_with(char::is_alphabetic) {
        name.insert(0, 'T');
    }
    name
}
