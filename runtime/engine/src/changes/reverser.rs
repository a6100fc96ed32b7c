//! The call that reverses a write by another tool, as a delete does a create.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use tenon_bundle::{Expr, NoReply, Plan, ShapeId, Shapes, Type, Undo};

use super::{
    routes,
    values::{self, ApiRecord},
};
use crate::{Connector, Failure, connector::Tool, exec::Arguments, gate::SentWrite};

pub(super) enum Reverser {
    Stated(Undo),
    /// The DELETE under the list that the write posts to.
    Remover(Arc<Tool>),
}

impl Reverser {
    pub fn of(connector: &Connector, write: &Plan) -> Result<Option<Self>, Failure> {
        if let Some(undo) = &write.undo {
            return Ok(Some(Self::Stated(Undo::clone(undo))));
        }
        let Some(request) = routes::request_of(write) else {
            return Ok(None);
        };
        for (index, entry) in connector.entries()?.iter().enumerate() {
            if routes::removes(entry, request) {
                let tool = connector.tool(index)?;
                if routes::can_follow(&tool.plan, write) {
                    return Ok(Some(Self::Remover(tool)));
                }
            }
        }
        Ok(None)
    }

    /// Its tool's name, unless neither what is `sent` nor the result will say what `write` made.
    pub fn tool_for(&self, connector: &Connector, write: &Plan, sent: &ApiRecord) -> Option<&str> {
        let remover = match self {
            Self::Stated(undo) => return Some(&undo.tool),
            Self::Remover(remover) => remover,
        };
        let described = result_fields(connector, write);
        let is_given = |variable: &&str| {
            routes::key_field(variable, described.iter()).is_some() || sent.contains_key(*variable)
        };
        let variables = routes::key_variables(
            routes::request_of(&remover.plan)?,
            routes::request_of(write)?,
        );
        variables
            .iter()
            .all(is_given)
            .then_some(&remover.entry.name)
    }

    /// The tool and the arguments that reverse what `write` has just `sent`.
    pub fn call_for(&self, write: &Plan, sent: &SentWrite) -> Option<(String, Arguments)> {
        let SentWrite {
            arguments,
            inputs,
            result,
            head,
            ..
        } = sent;
        let remover = match self {
            Self::Stated(undo) => {
                let scope = json!({"args": arguments, "result": result});
                return Some((undo.tool.clone(), evaluated(&undo.with, &scope).ok()?));
            }
            Self::Remover(remover) => remover,
        };
        let own = routes::request_of(write)?;
        let variables = routes::key_variables(routes::request_of(&remover.plan)?, own);
        let mut path = routes::path_values(own, inputs);
        for variable in &variables {
            let located = || routes::key_in_location(head, own).filter(|_| variables.len() == 1);
            let given = || inputs.body.as_ref()?.get(variable).cloned();
            path.push(
                routes::key_value(variable, result)
                    .or_else(located)
                    .or_else(given)?,
            );
        }
        let arguments = routes::arguments_of(&remover.plan, &path, inputs);
        Some((remover.entry.name.clone(), arguments))
    }
}

/// The fields that the spec promises in a tool's result, inside any envelope.
pub(super) fn result_fields(connector: &Connector, plan: &Plan) -> Vec<String> {
    let shapes = connector.bundle.shapes();
    let mut shape = shapes.shape(plan.result.unwrap_or(ShapeId::ANYTHING));
    let names = Map::from_iter(shape.fields.iter().map(|it| (it.name.clone(), json!({}))));
    let envelope = values::envelope(&names).and_then(|key| shape.field(key));
    let inner = envelope.map(|field| shapes.shape(field.shape));
    if let Some(inner) = inner.filter(|it| names.len() > 1 || it.is(Type::Object)) {
        shape = inner;
    }
    match shape.fields.as_slice() {
        // An API that describes no result nearly always gives an id.
        [] if !shape.is(Type::Array) && !shape.is(Type::Boolean) => vec!["id".to_owned()],
        fields => fields.iter().map(|field| field.name.clone()).collect(),
    }
}

/// The arguments that expressions give. One that gives null is left out.
pub(super) fn evaluated(
    with: &IndexMap<String, Expr>,
    scope: &Value,
) -> Result<Arguments, Failure> {
    let mut arguments = Arguments::new();
    for (name, expr) in with {
        match expr.eval(scope, &NoReply) {
            Ok(Value::Null) => {}
            Ok(value) => drop(arguments.insert(name.clone(), value)),
            Err(cause) => return Err(Failure::mapping(format!("`with` for `{name}`: {cause}"))),
        }
    }
    Ok(arguments)
}
