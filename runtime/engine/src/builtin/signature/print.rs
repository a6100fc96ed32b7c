//! From JSON Schemas to TypeScript. An object that is used twice is declared once, by name.

use std::{cell::Cell, collections::HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use tenon_bundle::text::clip;

use super::{MORE_FIELDS, Signature, inner_schemas, notes, one_or_many};

const MAX_CHOICES: usize = 30;
const HOW_TO_OPEN: &str = "// To open a cut or `…more`, call describe_tool {name, part: \"arguments.a\" or \"result.a\"}.";

/// The signatures, then the types that they share.
pub(crate) fn typescript(signatures: &[Signature]) -> String {
    let printer = TypePrinter::new(signatures);
    let mut parts = Vec::new();
    for signature in signatures {
        let arguments = match ObjectBody::of(&signature.arguments) {
            Some(_) => printer.print(&signature.arguments, 0),
            None => "{}".to_owned(),
        };
        parts.push(format!(
            "/** {} */\n{}(args: {arguments}): {}",
            in_a_block(&signature.comment),
            key(&signature.name),
            printer.print(&signature.result, 0),
        ));
    }
    for (body, name) in &printer.names {
        parts.push(format!("type {name} = {}", printer.body(body, 0)));
    }
    if printer.has_cut.get() {
        parts.push(HOW_TO_OPEN.to_owned());
    }
    parts.join("\n\n")
}

/// All that is printed between an object's braces.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ObjectBody<'s> {
    fields: &'s Value,
    required: &'s Value,
    other_fields: &'s Value,
    left_out: u64,
}

impl<'s> ObjectBody<'s> {
    /// Nothing for a schema that names no field.
    fn of(schema: &'s Value) -> Option<Self> {
        let body = Self {
            fields: &schema["properties"],
            required: &schema["required"],
            other_fields: &schema["additionalProperties"],
            left_out: schema[MORE_FIELDS].as_u64().unwrap_or(0),
        };
        (body.fields().next().is_some() || body.left_out > 0).then_some(body)
    }

    fn fields(self) -> impl Iterator<Item = (&'s String, &'s Value)> {
        self.fields.as_object().into_iter().flatten()
    }
}

struct TypePrinter<'s> {
    names: IndexMap<ObjectBody<'s>, String>,
    has_cut: Cell<bool>,
}

impl<'s> TypePrinter<'s> {
    /// Names each object that is met twice, after its title or the field that first had it.
    fn new(signatures: &'s [Signature]) -> Self {
        let mut met: IndexMap<ObjectBody<'s>, (&str, usize)> = IndexMap::new();
        let mut pending = Vec::new();
        for signature in signatures.iter().rev() {
            pending.extend([
                ("result", &signature.result),
                ("arguments", &signature.arguments),
            ]);
        }
        while let Some((label, schema)) = pending.pop() {
            if let Some(body) = ObjectBody::of(schema) {
                let title = schema["title"].as_str().filter(|title| !title.is_empty());
                let (_, uses) = met.entry(body).or_insert((title.unwrap_or(label), 0));
                *uses += 1;
                if *uses == 1 {
                    let fields = body.fields().map(|(name, field)| (name.as_str(), field));
                    pending.extend(Vec::from_iter(fields).into_iter().rev());
                }
            }
            pending.extend(inner_schemas(schema).map(|inner| (label, inner)));
        }
        met.retain(|body, (_, uses)| *uses > 1 && body.fields().next().is_some());
        let mut taken = HashSet::from(["Record".to_owned()]);
        let mut names = IndexMap::new();
        for (body, (label, _)) in met {
            let stem = pascal_case(label);
            let numbered = (2_usize..).map(|number| format!("{stem}{number}"));
            let mut candidates = [stem.clone()].into_iter().chain(numbered);
            let name = candidates.find(|name| taken.insert(name.clone()));
            names.insert(body, name.unwrap_or_default());
        }
        Self {
            names,
            has_cut: Cell::new(false),
        }
    }

    fn print(&self, schema: &'s Value, indent: usize) -> String {
        Vec::from_iter(self.options(schema, indent)).join(" | ")
    }

    /// The distinct types that a value may have. There is at least one.
    fn options(&self, schema: &'s Value, indent: usize) -> IndexSet<String> {
        let mut options = match schema["enum"].as_array() {
            Some(choices) => self.choices(choices),
            None => self.kinds(schema, indent),
        };
        if options.is_empty() {
            options.insert("any".to_owned());
        }
        if let Some(cut) = notes::cut(schema)
            && let Some(last) = options.pop()
        {
            self.has_cut.set(true);
            options.insert(format!("{last} /* cut: {} */", in_a_block(cut)));
        }
        options
    }

    fn choices(&self, choices: &[Value]) -> IndexSet<String> {
        let shown = choices.iter().take(MAX_CHOICES).map(Value::to_string);
        let mut options: IndexSet<_> = shown.map(|it| clip(&it, 100).into_owned()).collect();
        if let more @ 1.. = choices.len().saturating_sub(MAX_CHOICES) {
            self.has_cut.set(true);
            options.insert(format!("…{more} more"));
        }
        options
    }

    fn kinds(&self, schema: &'s Value, indent: usize) -> IndexSet<String> {
        let mut variants = IndexSet::new();
        for variant in one_or_many(&schema["anyOf"]) {
            variants.extend(self.options(variant, indent));
        }
        let has_variants = !variants.is_empty();
        let object = ObjectBody::of(schema).map(|body| match self.names.get(&body) {
            Some(name) => name.clone(),
            None => self.body(&body, indent),
        });
        let mut options = match &object {
            Some(own) if has_variants => {
                IndexSet::from([format!("({own} & {})", operand(variants))])
            }
            Some(own) => IndexSet::from([own.clone()]),
            None => variants,
        };
        for kind in one_or_many(&schema["type"])
            .iter()
            .filter_map(Value::as_str)
        {
            let others = &schema["additionalProperties"];
            options.insert(match kind {
                "null" => kind.to_owned(),
                // The variants say the same in more detail.
                _ if has_variants => continue,
                "object" if object.is_some() => continue,
                "object" if others.is_object() => {
                    format!("Record<string, {}>", self.print(others, indent))
                }
                "array" => format!("{}[]", operand(self.options(&schema["items"], indent))),
                "integer" => "number".to_owned(),
                _ => kind.to_owned(),
            });
        }
        options
    }

    /// One line, unless its fields have comments.
    fn body(&self, body: &ObjectBody<'s>, indent: usize) -> String {
        let comments: Vec<_> = body.fields().map(|(_, it)| notes::comment(it)).collect();
        let is_one_line = comments.iter().all(String::is_empty);
        let inner = if is_one_line { indent } else { indent + 2 };
        let required: HashSet<_> = one_or_many(body.required)
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let mut lines = Vec::new();
        for ((name, field), comment) in body.fields().zip(comments) {
            let mark = if required.contains(name.as_str()) {
                ""
            } else {
                "?"
            };
            let mut line = format!("{}{mark}: {}", key(name), self.print(field, inner));
            if !comment.is_empty() {
                line.extend([" // ", &comment.replace(['\n', '\r'], " ")]);
            }
            lines.push(line);
        }
        if body.other_fields.is_object() {
            lines.push(format!(
                "[key: string]: {}",
                self.print(body.other_fields, inner)
            ));
        }
        if body.left_out > 0 {
            self.has_cut.set(true);
            lines.push(format!("…{} more", body.left_out));
        }
        if is_one_line {
            return format!("{{{}}}", lines.join(", "));
        }
        let line_break = format!("\n{:inner$}", "");
        format!(
            "{{{line_break}{}\n{:indent$}}}",
            lines.join(&line_break),
            ""
        )
    }
}

/// A union, in brackets if it has several options.
fn operand(options: IndexSet<String>) -> String {
    match Vec::from_iter(options).as_slice() {
        [only] => only.clone(),
        several => format!("({})", several.join(" | ")),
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
        Value::from(name).to_string()
    }
}

/// Text on one line that cannot end the comment that it is in.
fn in_a_block(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    line.replace("*/", "* /")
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
