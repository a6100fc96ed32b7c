//! `describe_tool`: several tools as TypeScript signatures, or one as JSON Schema.

use std::{collections::VecDeque, sync::Arc};

use indexmap::IndexSet;
use serde_json::{Value, json};
use tenon_bundle::{
    Definition, Direction, ErrorCode, Extra, Shape, ShapeId, Shapes, json_schema,
    text::{clip, suggest},
};
use tenon_profiles::Decision;

use super::{
    Given,
    listing::offers_paths,
    resource,
    signature::{Signature, result_outline, typescript},
    widen::{make_defaults_optional, widen_for_model},
};
use crate::{
    Connector, Failure, answer::Data, arguments::withholds_defaults, connector::Tool, gate::Gate,
};

const COMMENT_CHARACTERS: usize = 400;
const NEEDED_WITH_BODY: &str = "Needed once any field of the body is given.";
/// How many shapes are looked through for one key of a `part`.
const MAX_SHAPES_VISITED: usize = 1024;

/// A tool that the caller may use.
struct FoundTool<'a> {
    name: &'a str,
    connector: &'a Arc<Connector>,
    index: usize,
    tool: Arc<Tool>,
    offers_paths: bool,
}

pub(super) fn answer(gate: Gate<'_>, given: &Given) -> Result<Data, Failure> {
    let names = given.texts("names", "name");
    let part = given.text("part");
    match names.as_slice() {
        [] => Err(Failure::invalid("give `names`: the tools to describe")),
        [name] if !part.is_empty() => Ok(Data::Json(describe_part(&find(gate, name)?, part)?)),
        _ if !part.is_empty() => Err(Failure::invalid("`part` goes with one tool's `name`")),
        [name] if !given.has("names") => Ok(Data::Json(describe_whole(&find(gate, name)?)?)),
        _ => Ok(Data::Text(signatures(gate, &names)?)),
    }
}

fn find<'a>(gate: Gate<'a>, name: &'a str) -> Result<FoundTool<'a>, Failure> {
    let (connector, index) = gate.engine.find(gate.caller, name)?;
    let tool = connector.tool(index)?;
    let verdict = gate.engine.judge(gate.caller, connector, &tool.entry);
    if verdict.decision == Decision::Deny {
        let message = format!("`{name}` is denied ({})", verdict.rule.unwrap_or_default());
        return Err(Failure::new(ErrorCode::PermissionDenied, message));
    }
    Ok(FoundTool {
        name,
        connector,
        index,
        tool,
        offers_paths: offers_paths(&gate.engine.options, connector),
    })
}

/// One wrong name costs only its own signature, unless there is no other.
fn signatures(gate: Gate<'_>, names: &[&str]) -> Result<String, Failure> {
    let mut signatures = Vec::new();
    let mut failures = Vec::new();
    for name in IndexSet::<&&str>::from_iter(names) {
        match find(gate, name) {
            Ok(found) => signatures.push(signature(&found)?),
            Err(failure) => failures.push(failure),
        }
    }
    if signatures.is_empty() && !failures.is_empty() {
        return Err(failures.remove(0));
    }
    let mut text = String::new();
    for failure in failures {
        text += &format!("// {}. {}\n\n", failure.message, failure.recovery_hint());
    }
    Ok(text + &typescript(&signatures))
}

/// The tool as a listing shows it.
fn shown_definition(found: &FoundTool<'_>) -> Result<Definition, Failure> {
    let Tool { entry, plan, .. } = found.tool.as_ref();
    let mut definition = found.connector.bundle.definition(found.index)?;
    widen_for_model(&mut definition.input_schema, found.offers_paths);
    let is_withheld = |argument: &str| withholds_defaults(&entry.name, plan, argument);
    make_defaults_optional(&mut definition.input_schema, &is_withheld);
    Ok(definition)
}

fn signature(found: &FoundTool<'_>) -> Result<Signature, Failure> {
    let Tool { entry, plan, .. } = found.tool.as_ref();
    let Definition {
        description,
        input_schema,
        ..
    } = shown_definition(found)?;
    let mut comment = format!("{} ({}", entry.operation, entry.effect.as_str());
    if plan.has_pages() {
        comment += ", paged";
    }
    comment += ")";
    if description != entry.operation.as_str() {
        comment.extend([" ", &clip(&description, COMMENT_CHARACTERS)]);
    }
    if !plan.guidance.is_empty() {
        comment.extend([" ", &clip(&plan.guidance, COMMENT_CHARACTERS)]);
    }
    let result = plan.result.unwrap_or(ShapeId::ANYTHING);
    Ok(Signature {
        name: found.name.to_owned(),
        comment,
        arguments: with_needs_marked(input_schema.into(), &plan.needed_with_body),
        result: result_outline(&found.connector.bundle.shapes(), result),
    })
}

/// A description ends by saying what an optional body needs, and a signature shows only its start.
fn with_needs_marked(mut schema: Value, needed: &[String]) -> Value {
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    for name in needed {
        let field = schema.get_mut("properties").and_then(|it| it.get_mut(name));
        if let Some(Value::Object(field)) = field
            && !required.iter().any(|it| it == name)
        {
            let words = field.get("description").and_then(Value::as_str);
            let words = format!("{NEEDED_WITH_BODY} {}", words.unwrap_or_default());
            field.insert("description".into(), words.into());
        }
    }
    schema
}

fn describe_whole(found: &FoundTool<'_>) -> Result<Value, Failure> {
    let Tool { entry, plan, .. } = found.tool.as_ref();
    let definition = shown_definition(found)?;
    let mut described = json!({
        "name": found.name,
        "description": resource::description(found.name, entry, definition.description),
        "operation": entry.operation,
        "effect": entry.effect,
        "inputSchema": definition.input_schema,
    });
    if let Some(result) = plan.result {
        let shapes = found.connector.bundle.shapes();
        described["result"] = json_schema(&shapes, result, Direction::Reply).into();
    }
    if !plan.guidance.is_empty() {
        described["guidance"] = plan.guidance.as_str().into();
    }
    Ok(described)
}

/// `part` is a path such as `arguments.address` or `result.lines[].product`.
fn describe_part(found: &FoundTool<'_>, part: &str) -> Result<Value, Failure> {
    let plan = &found.tool.plan;
    let shapes = found.connector.bundle.shapes();
    let mut keys = part
        .split(['.', '[', ']'])
        .filter(|key| !key.is_empty())
        .peekable();
    let mut shape = plan.input;
    let mut direction = Direction::Request;
    if keys.next_if(|root| matches!(*root, "arguments" | "result")) == Some("result") {
        shape = plan.result.unwrap_or(ShapeId::ANYTHING);
        direction = Direction::Reply;
    }
    for key in keys {
        shape = open(&shapes, shape, key)?;
    }
    let mut schema = json_schema(&shapes, shape, direction);
    if direction == Direction::Request {
        widen_for_model(&mut schema, found.offers_paths);
    }
    Ok(json!({"name": found.name, "part": part, "schema": schema}))
}

/// The field `key`, looking through lists, maps and unions; or else the variant that `key` tags.
fn open(shapes: &dyn Shapes, outer: ShapeId, key: &str) -> Result<ShapeId, Failure> {
    let mut pending = VecDeque::from([outer]);
    let mut visited = Vec::new();
    while visited.len() < MAX_SHAPES_VISITED
        && let Some(id) = pending.pop_front()
    {
        let shape = shapes.shape(id);
        if let Some(field) = shape.field(key) {
            return Ok(field.shape);
        }
        pending.extend(shape.items);
        if let Extra::Allowed(values) = shape.extra {
            pending.push_back(values);
        }
        pending.extend(&shape.variants);
        visited.push((id, shape));
    }
    let mut known = IndexSet::new();
    for (id, shape) in &visited {
        if is_tagged(shapes, shape, key) {
            return Ok(*id);
        }
        known.extend(shape.fields.iter().map(|field| field.name.as_str()));
    }
    let hint = suggest(key, known);
    Err(Failure::invalid(format!(
        "there is no part `{key}`; {hint}"
    )))
}

/// Whether one of the object's fields can only be `tag`.
fn is_tagged(shapes: &dyn Shapes, object: &Shape, tag: &str) -> bool {
    object
        .fields
        .iter()
        .any(|field| shapes.shape(field.shape).choices == [tag])
}
