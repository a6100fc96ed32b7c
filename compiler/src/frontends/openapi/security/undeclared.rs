//! A login for a spec that has no security scheme, and lists its key as an ordinary input.

use tenon_bundle::{
    AuthMethod, Location, Shape, Shapes, Target, Type,
    text::{SecretKind, SecretName},
};

use crate::{
    ir::{AddShape, Operation},
    names::snake_case,
    prose::sentences,
};

const KEY_NAMES: [&str; 6] = [
    "token",
    "api_key",
    "apikey",
    "access_token",
    "auth_token",
    "access_key",
];

/// Plain `key` is also what a store calls an entry's name, so it takes this many operations to say
/// that it is a login.
const FEWEST_WITH_PLAIN_KEY: usize = 10;

/// A parameter or a body field that is named like a key, and that most operations take.
pub fn undeclared_token(
    operations: &mut [Operation],
    shapes: &mut Vec<Shape>,
) -> Option<AuthMethod> {
    if operations.len() < 2 {
        return None;
    }
    if let Some(target) = common_parameter(operations) {
        return Some(AuthMethod::token("token", target, ""));
    }
    let field = common_field(operations, shapes)?;
    for operation in operations {
        make_optional(operation, &field, shapes);
    }
    let mut method = AuthMethod::token("token", Target::field([field]), "");
    // The field stays an argument, since programs have been passing it.
    method.covers.clear();
    method.yields_to_argument = true;
    Some(method)
}

fn is_named_like_a_key(name: &str) -> bool {
    KEY_NAMES.contains(&snake_case(name).trim_start_matches("x_"))
}

/// One that more than half of the operations take.
fn common_parameter(operations: &[Operation]) -> Option<Target> {
    let uses: Vec<&Target> = operations.iter().filter_map(key_parameter).collect();
    let first = *uses.first()?;
    let count = uses.iter().filter(|target| **target == first).count();
    if count * 2 <= operations.len() {
        return None;
    }
    Some(first.clone())
}

fn key_parameter(operation: &Operation) -> Option<&Target> {
    for input in &operation.inputs {
        if let Target::Parameter(Location::Header | Location::Query, name) = &input.target
            && is_named_like_a_key(name)
        {
            return Some(&input.target);
        }
    }
    // With no key, a session's cookie that is required is the only way in.
    let mut sessions = operation
        .inputs
        .iter()
        .filter(|it| it.required && it.is_of_a_session());
    let is_csrf = |name| SecretName::of(name).is_some_and(|it| it.kind == SecretKind::Csrf);
    sessions
        .find(|it| !is_csrf(it.target.leaf()))
        .map(|it| &it.target)
}

/// One that nine in ten of the operations take. The bar is higher than for a parameter, since the
/// login adds the field to the bodies of the rest too.
fn common_field(operations: &[Operation], shapes: &Vec<Shape>) -> Option<String> {
    let takes_plain_key = operations.len() >= FEWEST_WITH_PLAIN_KEY;
    let mut uses = Vec::new();
    for input in operations.iter().flat_map(|operation| &operation.inputs) {
        if input.target != Target::Body(Vec::new()) {
            continue;
        }
        for field in &shapes.shape(input.shape).fields {
            let is_key =
                is_named_like_a_key(&field.name) || (takes_plain_key && field.name == "key");
            if is_key && shapes.shape(field.shape).is(Type::String) {
                uses.push(field.name.clone());
                break;
            }
        }
    }
    let first = uses.first()?;
    let count = uses.iter().filter(|name| *name == first).count();
    if count * 10 < operations.len() * 9 {
        return None;
    }
    Some(first.clone())
}

fn make_optional(operation: &mut Operation, name: &str, shapes: &mut Vec<Shape>) {
    for input in &mut operation.inputs {
        if input.target != Target::Body(Vec::new()) {
            continue;
        }
        let mut body = shapes.shape(input.shape).into_owned();
        let Some(field) = body.fields.iter_mut().find(|field| field.name == name) else {
            continue;
        };
        field.required = false;
        field.shape = shapes.derive(field.shape, |key| {
            key.description = sentences([&key.description, "Leave it out: the login supplies it."]);
        });
        input.shape = shapes.add(body);
    }
}
