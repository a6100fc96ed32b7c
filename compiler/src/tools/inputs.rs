//! An operation's inputs, seen as targets: which exist, and what is left once some are taken.

use tenon_bundle::{Extra, Location, Request, Shape, ShapeId, Shapes, Target, Type, text::suggest};

use crate::ir::{AddShape, Input, Operation};

/// Unions within unions are followed this far.
const MAX_UNION_DEPTH: usize = 4;

pub fn body_of(operation: &Operation) -> Option<&Input> {
    operation
        .inputs
        .iter()
        .find(|input| matches!(input.target, Target::Body(_)))
}

fn is_plain_object(shape: &Shape) -> bool {
    !shape.fields.is_empty()
        && shape.variants.is_empty()
        && (shape.types.is_empty() || shape.is(Type::Object))
}

/// Whether the body is flattened, and takes fields beyond those that it names.
pub fn has_open_body(operation: &Operation, shapes: &Vec<Shape>) -> bool {
    let body = body_of(operation).map(|body| shapes.shape(body.shape));
    body.is_some_and(|body| is_plain_object(&body) && matches!(body.extra, Extra::Allowed(_)))
}

/// The parameters, and the body's top-level fields or else the body. A required field of an
/// optional body is required only if the body is `in_use`.
pub fn flattened(operation: &Operation, shapes: &Vec<Shape>, in_use: bool) -> Vec<Input> {
    let mut inputs = Vec::new();
    for input in &operation.inputs {
        match &input.target {
            Target::Body(_) if is_plain_object(&shapes.shape(input.shape)) => {
                let fields = fields_of(input, shapes).into_iter();
                inputs.extend(fields.map(|field| Input {
                    required: field.required && (input.required || in_use),
                    ..field
                }));
            }
            _ => inputs.push(input.clone()),
        }
    }
    inputs
}

/// The fields that a request may set inside a body input.
pub fn fields_of(input: &Input, shapes: &Vec<Shape>) -> Vec<Input> {
    let Target::Body(keys) = &input.target else {
        return Vec::new();
    };
    let shape = shapes.shape(input.shape);
    let writable = shape
        .fields
        .iter()
        .filter(|field| !shapes.shape(field.shape).read_only);
    let target = |name: &String| Target::Body(keys.iter().chain([name]).cloned().collect());
    writable
        .map(|field| Input {
            target: target(&field.name),
            shape: field.shape,
            required: field.required,
        })
        .collect()
}

/// What an object, or a union of objects, says of one key.
pub enum Lookup {
    Found(ShapeId, bool),
    /// The shape does not say which keys there are.
    Unknown,
    /// It has other keys: these.
    Missing(Vec<String>),
}

pub fn look_up(shapes: &Vec<Shape>, object: ShapeId, key: &str) -> Lookup {
    let (mut level, mut names, mut unknown) = (vec![object], Vec::new(), false);
    for depth in 0..MAX_UNION_DEPTH {
        for shape in std::mem::take(&mut level)
            .into_iter()
            .map(|id| shapes.shape(id))
        {
            if let Some(field) = shape.field(key) {
                return Lookup::Found(field.shape, field.required && depth == 0);
            }
            let may_be_object = shape.types.is_empty() || shape.is(Type::Object);
            let is_free = shape.fields.is_empty()
                && shape.variants.is_empty()
                && shape.extra != Extra::Refused;
            unknown |= may_be_object && (is_free || matches!(shape.extra, Extra::Allowed(_)));
            names.extend(shape.fields.iter().map(|field| field.name.clone()));
            level.extend(&shape.variants);
        }
        level.sort_by_key(|id| id.0);
        level.dedup();
    }
    if unknown || !level.is_empty() {
        Lookup::Unknown
    } else {
        Lookup::Missing(names)
    }
}

/// The input at `target`, or a hint about what was meant.
pub fn resolve(
    operation: &Operation,
    target: &Target,
    shapes: &Vec<Shape>,
) -> Result<Input, String> {
    let hint = |shapes: &Vec<Shape>| {
        let inputs = flattened(operation, shapes, false);
        match inputs
            .iter()
            .find(|input| input.target.leaf() == target.leaf())
        {
            Some(elsewhere) => format!("did you mean `{}`?", elsewhere.target),
            None => {
                let targets: Vec<_> = inputs
                    .iter()
                    .map(|input| input.target.to_string())
                    .collect();
                suggest(&target.to_string(), targets.iter().map(String::as_str))
            }
        }
    };
    // OpenAPI forbids describing `Accept` as a parameter, so no spec can declare it.
    let accept = Target::Parameter(Location::Header, "Accept".to_owned());
    let accept = Input {
        target: accept,
        shape: ShapeId::ANYTHING,
        required: false,
    };
    let mut input = operation
        .inputs
        .iter()
        .chain(matches!(operation.request, Request::Http(_)).then_some(&accept))
        .find(|input| input.target.contains(target))
        .cloned()
        .ok_or_else(|| hint(shapes))?;
    if let Target::Body(keys) = target {
        // Whoever maps a field of an optional body means to send that body.
        input.required |= !keys.is_empty();
        for (depth, key) in keys.iter().enumerate() {
            (input.shape, input.required) = match look_up(shapes, input.shape, key) {
                Lookup::Found(shape, required) => (shape, required && input.required),
                Lookup::Unknown => (ShapeId::ANYTHING, false),
                Lookup::Missing(_) if depth == 0 => return Err(hint(shapes)),
                Lookup::Missing(names) => {
                    return Err(suggest(key, names.iter().map(String::as_str)));
                }
            };
        }
        input.target = target.clone();
    }
    Ok(input)
}

/// What remains of `input` for the model once the `taken` targets are gone.
pub fn remainder(mut input: Input, taken: &[Target], shapes: &mut Vec<Shape>) -> Option<Input> {
    for target in taken {
        match (&input.target, target) {
            _ if target.contains(&input.target) => return None,
            (Target::Body(outer), Target::Body(inner)) if inner.starts_with(outer) => {
                input.shape = without(shapes, input.shape, &inner[outer.len()..], MAX_UNION_DEPTH)?;
                input.required &= shapes
                    .shape(input.shape)
                    .fields
                    .iter()
                    .any(|field| field.required);
            }
            _ => {}
        }
    }
    Some(input)
}

/// The shape less the field at `keys`; nothing if that was its last.
fn without(
    shapes: &mut Vec<Shape>,
    id: ShapeId,
    keys: &[String],
    unions: usize,
) -> Option<ShapeId> {
    let (key, deeper) = keys.split_first()?;
    let mut shape = shapes.shape(id).into_owned();
    if let Some(unions) = unions.checked_sub(1) {
        shape.variants = shape
            .variants
            .iter()
            .filter_map(|variant| without(shapes, *variant, keys, unions))
            .collect();
    }
    if let Some(index) = shape.fields.iter().position(|field| field.name == *key) {
        match without(shapes, shape.fields[index].shape, deeper, unions) {
            Some(rest) => {
                shape.fields[index].shape = rest;
                shape.fields[index].required &=
                    shapes.shape(rest).fields.iter().any(|field| field.required);
            }
            None if shape.fields.len() == 1 && !matches!(shape.extra, Extra::Allowed(_)) => {
                return None;
            }
            None => drop(shape.fields.remove(index)),
        }
    }
    Some(shapes.add(shape))
}
