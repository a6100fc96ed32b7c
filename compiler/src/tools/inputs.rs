//! An operation's inputs, seen as targets: which exist, and what is left once some are taken.

use std::collections::HashSet;

use tenon_bundle::{
    Extra, Location, Request, Segment, Shape, ShapeId, Shapes, Target, Type, text::suggest,
};

use crate::ir::{AddShape, Input, Operation};

/// Unions within unions are followed this far.
const MAX_UNION_DEPTH: usize = 4;

/// The whole body, if the operation has one.
pub fn body_of(operation: &Operation) -> Option<&Input> {
    operation
        .inputs
        .iter()
        .find(|input| input.target.is_in_body())
}

fn is_plain_object(shape: &Shape) -> bool {
    !shape.fields.is_empty() && shape.variants.is_empty() && may_be(shape, Type::Object)
}

fn may_be(shape: &Shape, kind: Type) -> bool {
    shape.types.is_empty() || shape.is(kind)
}

/// The top-level fields of a flattened body that the spec says only replies hold.
pub fn read_only_fields(operation: &Operation, shapes: &Vec<Shape>) -> Vec<Input> {
    let mut fields = Vec::new();
    let Some(body) = body_of(operation) else {
        return fields;
    };
    let body = shapes.shape(body.shape);
    for field in &body.fields {
        if is_plain_object(&body) && shapes.shape(field.shape).read_only {
            fields.push(Input {
                target: Target::field([field.name.clone()]),
                shape: field.shape,
                required: false,
            });
        }
    }
    fields
}

/// Whether the body is flattened, and takes fields beyond those that it names.
pub fn has_open_body(operation: &Operation, shapes: &Vec<Shape>) -> bool {
    let Some(body) = body_of(operation) else {
        return false;
    };
    let body = shapes.shape(body.shape);
    is_plain_object(&body) && matches!(body.extra, Extra::Allowed(_))
}

/// The parameters, and the body's top-level fields or else the body. A required field of an
/// optional body is required only if the body is `in_use`.
pub fn flattened(operation: &Operation, shapes: &Vec<Shape>, in_use: bool) -> Vec<Input> {
    let mut inputs = Vec::new();
    for input in &operation.inputs {
        if !input.target.is_in_body() || !is_plain_object(&shapes.shape(input.shape)) {
            inputs.push(input.clone());
            continue;
        }
        for mut field in fields_of(input, shapes) {
            field.required &= input.required || in_use;
            inputs.push(field);
        }
    }
    inputs
}

/// The fields that a request may set inside a body input.
pub fn fields_of(input: &Input, shapes: &Vec<Shape>) -> Vec<Input> {
    let Some(keys) = input.target.body_keys() else {
        return Vec::new();
    };
    let mut fields = Vec::new();
    for field in &shapes.shape(input.shape).fields {
        if shapes.shape(field.shape).read_only {
            continue;
        }
        let mut path = keys.clone();
        path.push(field.name.clone());
        fields.push(Input {
            target: Target::field(path),
            shape: field.shape,
            required: field.required,
        });
    }
    fields
}

/// The places in the body that hold `target`, the whole body first.
pub fn ancestors(target: &Target) -> Vec<Target> {
    let path = target.body_path().unwrap_or_default();
    let mut ancestors = Vec::new();
    for length in 0..path.len() {
        ancestors.push(Target::Body(path[..length].to_vec()));
    }
    ancestors
}

/// What an object, or a union of objects, says of one key.
pub enum KeyLookup {
    /// Its shape, and whether it is required.
    Found(ShapeId, bool),
    /// The shape does not say which keys there are.
    Unknown,
    /// It has other keys: these.
    Missing(Vec<String>),
}

/// Looks for `key` in `object`, and then in its variants.
pub fn look_up(shapes: &Vec<Shape>, object: ShapeId, key: &str) -> KeyLookup {
    let mut level = vec![object];
    let mut names = Vec::new();
    let mut takes_any_key = false;
    for depth in 0..MAX_UNION_DEPTH {
        for id in std::mem::take(&mut level) {
            let shape = shapes.shape(id);
            if let Some(field) = shape.field(key) {
                return KeyLookup::Found(field.shape, field.required && depth == 0);
            }
            let is_free = shape.fields.is_empty()
                && shape.variants.is_empty()
                && shape.extra != Extra::Refused;
            let is_open = is_free || matches!(shape.extra, Extra::Allowed(_));
            takes_any_key |= is_open && may_be(&shape, Type::Object);
            names.extend(shape.fields.iter().map(|field| field.name.clone()));
            level.extend(&shape.variants);
        }
        level.sort_by_key(|id| id.0);
        level.dedup();
    }
    if takes_any_key || !level.is_empty() {
        KeyLookup::Unknown
    } else {
        KeyLookup::Missing(names)
    }
}

/// An operation has no input at a target.
pub struct NoSuchInput {
    /// What may have been meant.
    pub hint: String,
}

/// The input at `target`.
pub fn resolve(
    operation: &Operation,
    target: &Target,
    shapes: &Vec<Shape>,
) -> Result<Input, NoSuchInput> {
    if let Some(field) = field_with_brackets(operation, target, shapes) {
        return Ok(field);
    }
    // OpenAPI forbids describing `Accept` as a parameter, so a tool may set it to anything.
    let accept = Input {
        target: Target::Parameter(Location::Header, "Accept".to_owned()),
        shape: ShapeId::ANYTHING,
        required: false,
    };
    let implied = matches!(operation.request, Request::Http(_)).then_some(&accept);
    let mut known = implied.into_iter().chain(&operation.inputs);
    let Some(mut input) = known.find(|input| input.target.contains(target)).cloned() else {
        let hint = nearest_input(operation, target, shapes);
        return Err(NoSuchInput { hint });
    };
    let header_keys = input.target.way_in_header(target);
    let header_path = header_keys.map(|keys| keys.into_iter().map(Segment::Key).collect());
    let Some(mut path) = target.body_path().map(<[_]>::to_vec).or(header_path) else {
        return Ok(input);
    };
    // Whoever maps a field of an optional body means to send that body.
    input.required |= !path.is_empty();
    for (depth, segment) in path.iter_mut().enumerate() {
        match look_inside(shapes, input.shape, segment) {
            KeyLookup::Found(shape, required) => {
                input.shape = shape;
                input.required &= required;
            }
            KeyLookup::Unknown => {
                input.shape = ShapeId::ANYTHING;
                input.required = false;
            }
            KeyLookup::Missing(names) => {
                let hint = match segment {
                    Segment::Index(_) => "it has no list there to index".to_owned(),
                    Segment::Key(_) if depth == 0 && target.is_in_body() => {
                        nearest_input(operation, target, shapes)
                    }
                    Segment::Key(key) => suggest(key, names.iter().map(String::as_str)),
                };
                return Err(NoSuchInput { hint });
            }
        }
    }
    input.target = if target.is_in_body() {
        Target::Body(path)
    } else {
        target.clone()
    };
    Ok(input)
}

/// What `parent` holds at `segment`. Where it is a list, a key that is a number becomes an index.
fn look_inside(shapes: &Vec<Shape>, parent: ShapeId, segment: &mut Segment) -> KeyLookup {
    let shape = shapes.shape(parent);
    if let Segment::Key(key) = segment {
        match key.parse::<u8>() {
            Ok(index) if shape.is(Type::Array) => *segment = Segment::Index(index.into()),
            _ => return look_up(shapes, parent, key),
        }
    }
    match shape.items {
        Some(item) => KeyLookup::Found(item, false),
        None if may_be(&shape, Type::Array) && shape.fields.is_empty() => KeyLookup::Unknown,
        None => KeyLookup::Missing(Vec::new()),
    }
}

/// A form may have a field whose very name is `items[0]`.
fn field_with_brackets(
    operation: &Operation,
    target: &Target,
    shapes: &Vec<Shape>,
) -> Option<Input> {
    if !target.indexes_a_list() {
        return None;
    }
    let literal = Target::parse_literally(&target.to_string()).ok()?;
    let mut shape = body_of(operation)?.shape;
    for key in &literal.body_keys()? {
        let KeyLookup::Found(inner, _) = look_up(shapes, shape, key) else {
            return None;
        };
        shape = inner;
    }
    resolve(operation, &literal, shapes).ok()
}

fn nearest_input(operation: &Operation, target: &Target, shapes: &Vec<Shape>) -> String {
    let mut known = Vec::new();
    for input in flattened(operation, shapes, false) {
        if input.target.leaf() == target.leaf() {
            return format!("did you mean `{}`?", input.target);
        }
        known.push(input.target.to_string());
    }
    suggest(&target.to_string(), known.iter().map(String::as_str))
}

/// The target that the model loses once `target` is taken. A list goes whole with any of its
/// items, since a schema cannot leave out one position.
pub fn taken_with(target: &Target) -> Target {
    let Target::Body(path) = target else {
        return target.clone();
    };
    Target::field(path.iter().map_while(Segment::as_key).map(str::to_owned))
}

/// What remains of `inputs` for the model once the `taken` targets are gone.
pub fn remainder(inputs: Vec<Input>, taken: &[Target], shapes: &mut Vec<Shape>) -> Vec<Input> {
    let is_taken: HashSet<&Target> = taken.iter().collect();
    let mut taken_in_part = HashSet::new();
    for target in taken {
        taken_in_part.extend(ancestors(target));
    }
    let body_is_taken = is_taken.contains(&Target::Body(Vec::new()));
    let mut rest = Vec::new();
    for input in inputs {
        if is_taken.contains(&input.target) || (body_is_taken && input.target.is_in_body()) {
            continue;
        }
        let is_a_header = matches!(input.target, Target::Parameter(Location::Soap, _));
        if is_a_header || taken_in_part.contains(&input.target) {
            rest.extend(without_taken_fields(input, taken, shapes));
        } else {
            rest.push(input);
        }
    }
    rest
}

fn without_taken_fields(
    mut input: Input,
    taken: &[Target],
    shapes: &mut Vec<Shape>,
) -> Option<Input> {
    for target in taken {
        let way = match (input.target.body_keys(), target.body_keys()) {
            (Some(outer), Some(inner)) => inner.strip_prefix(outer.as_slice()).map(<[_]>::to_vec),
            _ => input.target.way_in_header(target),
        };
        if let Some(keys) = way {
            input.shape = without(shapes, input.shape, &keys, MAX_UNION_DEPTH)?;
            input.required &= requires_a_field(&shapes.shape(input.shape));
        }
    }
    Some(input)
}

fn requires_a_field(shape: &Shape) -> bool {
    shape.fields.iter().any(|field| field.required)
}

/// The shape less the field at `keys`; nothing if that was its last.
fn without(
    shapes: &mut Vec<Shape>,
    id: ShapeId,
    keys: &[String],
    unions_left: usize,
) -> Option<ShapeId> {
    let (key, deeper) = keys.split_first()?;
    let mut shape = shapes.shape(id).into_owned();
    if unions_left > 0 {
        for variant in std::mem::take(&mut shape.variants) {
            shape
                .variants
                .extend(without(shapes, variant, keys, unions_left - 1));
        }
    }
    if let Some(index) = shape.fields.iter().position(|field| field.name == *key) {
        let is_the_last = shape.fields.len() == 1 && !matches!(shape.extra, Extra::Allowed(_));
        match without(shapes, shape.fields[index].shape, deeper, unions_left) {
            Some(rest) => {
                shape.fields[index].shape = rest;
                shape.fields[index].required &= requires_a_field(&shapes.shape(rest));
            }
            None if is_the_last => return None,
            None => _ = shape.fields.remove(index),
        }
    }
    Some(shapes.add(shape))
}
