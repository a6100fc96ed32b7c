//! From shapes to types. Objects are opened shallowest first, so that a cut loses only details.

use std::collections::{HashMap, VecDeque};

use super::{Function, Member, Object, Signature, TsType};
use tenon_bundle::{Direction, Extra, Field, Shape, ShapeId, Shapes, Type, text::clip};

const ARGUMENT_LEVELS: usize = 4;
const RESULT_LEVELS: usize = 2;
/// An object with no more fields than this may be an envelope, which does not count as a level.
const ENVELOPE_FIELDS: usize = 5;
const MAX_ENVELOPES: usize = 3;
/// How many types are read for one tool's arguments, and again for its result.
const MAX_TYPES: usize = 500;
/// Lists, maps and unions within one another, with no object between them.
const MAX_WRAPPERS: usize = 5;
const MAX_CHOICES: usize = 30;
const MAX_VARIANTS: usize = 20;
/// The length of a comment on an argument, and on a field inside one.
const COMMENT_CHARACTERS: [usize; 2] = [200, 80];

/// Where a shape was met.
#[derive(Clone, Copy)]
struct Position {
    direction: Direction,
    /// Enclosing objects, other than envelopes.
    level: usize,
    envelopes: usize,
    wrappers: usize,
}

/// An object that has been met and not yet opened.
struct Unopened {
    object: usize,
    fields: Vec<Field>,
    position: Position,
}

/// A shape is copied when a field describes it anew, so objects are told apart by their fields.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    is_result: bool,
    fields: Vec<(String, ShapeId, bool)>,
}

pub(super) struct Reader<'a> {
    shapes: &'a dyn Shapes,
    objects: &'a mut Vec<Object>,
    known: HashMap<Identity, usize>,
    unopened: VecDeque<Unopened>,
    types_read: usize,
}

impl<'a> Reader<'a> {
    pub fn new(shapes: &'a dyn Shapes, objects: &'a mut Vec<Object>) -> Self {
        Self {
            shapes,
            objects,
            known: HashMap::new(),
            unopened: VecDeque::new(),
            types_read: 0,
        }
    }

    pub fn function(&mut self, tool: Signature) -> Function {
        let input = if self.shapes.shape(tool.input).fields.is_empty() {
            TsType::Plain("{}".to_owned())
        } else {
            self.whole(tool.input, "arguments", Direction::Request)
        };
        let result = tool.result.unwrap_or(ShapeId::ANYTHING);
        Function {
            result: self.whole(result, "result", Direction::Reply),
            input,
            name: tool.name,
            comment: tool.comment,
        }
    }

    fn whole(&mut self, root: ShapeId, label: &str, direction: Direction) -> TsType {
        self.types_read = 0;
        let position = Position {
            direction,
            level: 0,
            envelopes: 0,
            wrappers: 0,
        };
        let root = self.read(&self.shapes.shape(root), label, position);
        while let Some(next) = self.unopened.pop_front() {
            self.open(next);
        }
        root
    }

    /// `label` names an object that has no name of its own.
    fn read(&mut self, shape: &Shape, label: &str, position: Position) -> TsType {
        self.types_read += 1;
        if !shape.choices.is_empty() {
            return choices(shape);
        }
        let mut options = Vec::new();
        for variant in shape.variants.iter().take(MAX_VARIANTS) {
            options.push(self.wrapped(*variant, label, position));
        }
        if shape.variants.len() > MAX_VARIANTS {
            let more = shape.variants.len() - MAX_VARIANTS;
            options.push(TsType::Plain(format!("object /* {more} more kinds */")));
        }
        if !shape.fields.is_empty() {
            let common = self.object(shape, label, position);
            options = match options.is_empty() {
                true => vec![common],
                false => vec![TsType::Both(Box::new(common), options)],
            };
        }
        let is_described = !options.is_empty();
        for kind in &shape.types {
            if *kind == Type::Null || !is_described {
                options.push(self.of_kind(*kind, shape, label, position));
            }
        }
        TsType::Union(options)
    }

    fn of_kind(&mut self, kind: Type, shape: &Shape, label: &str, position: Position) -> TsType {
        match (kind, shape.extra) {
            (Type::Array, _) => {
                let items = shape.items.unwrap_or(ShapeId::ANYTHING);
                TsType::List(Box::new(self.wrapped(items, label, position)))
            }
            (Type::Object, Extra::Allowed(values)) => {
                TsType::Record(Box::new(self.wrapped(values, label, position)))
            }
            (Type::Integer, _) => TsType::Plain("number".to_owned()),
            _ => TsType::Plain(kind.as_str().to_owned()),
        }
    }

    /// A type inside a list, a map or a union.
    fn wrapped(&mut self, id: ShapeId, label: &str, mut position: Position) -> TsType {
        position.wrappers += 1;
        if position.wrappers > MAX_WRAPPERS || self.types_read > 2 * MAX_TYPES {
            return TsType::Union(Vec::new());
        }
        self.read(&self.shapes.shape(id), label, position)
    }

    fn object(&mut self, shape: &Shape, label: &str, position: Position) -> TsType {
        let mut identity = Identity {
            is_result: position.direction == Direction::Reply,
            fields: Vec::new(),
        };
        for field in &shape.fields {
            identity
                .fields
                .push((field.name.clone(), field.shape, field.required));
        }
        let object = *self.known.entry(identity).or_insert(self.objects.len());
        if object == self.objects.len() {
            self.objects.push(Object {
                name: if shape.name.is_empty() {
                    label.to_owned()
                } else {
                    shape.name.clone()
                },
                uses: 0,
                members: None,
                left_out: 0,
            });
        }
        self.objects[object].uses += 1;
        if self.objects[object].members.is_none() {
            self.unopened.push_back(Unopened {
                object,
                fields: shape.fields.clone(),
                position,
            });
        }
        TsType::Object(object)
    }

    fn open(&mut self, unopened: Unopened) {
        let Unopened {
            object,
            fields,
            position,
        } = unopened;
        let is_result = position.direction == Direction::Reply;
        let levels = if is_result {
            RESULT_LEVELS
        } else {
            ARGUMENT_LEVELS
        };
        let is_too_big = position.level > 0 && self.types_read + fields.len() > MAX_TYPES;
        if self.objects[object].members.is_some() || position.level >= levels || is_too_big {
            return;
        }
        let mut inner = Position {
            wrappers: 0,
            ..position
        };
        let is_envelope = is_result && position.level == 0 && fields.len() <= ENVELOPE_FIELDS;
        if is_envelope && position.envelopes < MAX_ENVELOPES {
            inner.envelopes += 1;
        } else {
            inner.level += 1;
        }
        let mut members = Vec::new();
        for field in fields {
            // What must be given is always shown.
            let is_needed = field.required && !is_result;
            if self.types_read > MAX_TYPES && !is_needed {
                self.objects[object].left_out += 1;
                continue;
            }
            let shape = self.shapes.shape(field.shape);
            let is_hidden = if is_result {
                shape.write_only
            } else {
                shape.read_only
            };
            if is_hidden {
                continue;
            }
            members.push(Member {
                value: self.read(&shape, &field.name, inner),
                // Few specs say which fields a reply always has, so results are not marked.
                is_optional: !is_result && !field.required,
                comment: if is_result {
                    String::new()
                } else {
                    comment(&shape, position.level)
                },
                name: field.name,
            });
        }
        self.objects[object].members = Some(members);
    }
}

fn choices(shape: &Shape) -> TsType {
    let mut options = Vec::new();
    for choice in shape.choices.iter().take(MAX_CHOICES) {
        options.push(TsType::Plain(clip(&choice.to_string(), 100).into_owned()));
    }
    if shape.choices.len() > MAX_CHOICES {
        let more = shape.choices.len() - MAX_CHOICES;
        options.push(TsType::Plain(format!("string /* {more} more */")));
    }
    TsType::Union(options)
}

/// An argument's description, with what its type does not say.
fn comment(shape: &Shape, level: usize) -> String {
    let characters = COMMENT_CHARACTERS[level.min(1)];
    let mut notes = Vec::new();
    if !shape.description.is_empty() {
        notes.push(clip(shape.description.trim_end_matches('.'), characters).into_owned());
    }
    if shape.is(Type::String)
        && let Some(serde_json::Value::String(format)) = shape.keywords.get("format")
    {
        notes.push(clip(format, 40).into_owned());
    }
    for keyword in ["default", "maximum"] {
        if let Some(value) = shape.keywords.get(keyword) {
            notes.push(format!("{keyword} {}", clip(&value.to_string(), 40)));
        }
    }
    notes.join("; ")
}
