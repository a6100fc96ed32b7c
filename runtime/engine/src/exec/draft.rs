//! From a tool's arguments to the values of a step's request.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use tenon_bundle::{Assignment, NoReply, Step, Supply, Target};

use super::{Arguments, Execution};
use crate::{
    Failure,
    arguments::filters,
    backend::{Draft, Inputs},
};

/// The request of a tool's only step, or of its first.
pub(super) fn first<'a>(
    execution: &Execution<'a>,
    arguments: &Arguments,
) -> Result<Draft<'a>, Failure> {
    match execution.tool.plan.steps().next() {
        Some(step) => of_step(execution, step, arguments, &Map::new()),
        None => Err(Failure::internal("the tool has no request")),
    }
}

/// The arguments at their targets, then what the connector supplies. `done` holds the replies of
/// earlier steps.
pub(super) fn of_step<'a>(
    execution: &Execution<'a>,
    step: &'a Step,
    arguments: &Arguments,
    done: &Map<String, Value>,
) -> Result<Draft<'a>, Failure> {
    let plan = &execution.tool.plan;
    let mut inputs = Inputs::default();
    for argument in &plan.arguments {
        if let Some(target) = &argument.to
            && let Some(value) = arguments.get(&argument.name)
        {
            inputs.set(target, value.clone());
        }
    }
    if plan.open_body {
        let known: HashSet<&String> = plan.arguments.iter().map(|it| &it.name).collect();
        for (name, value) in arguments {
            if !known.contains(name) {
                inputs.set(&Target::field([name.clone()]), value.clone());
            }
        }
    }

    with_supplies(execution, step, inputs, arguments, done)
}

/// The request that has these `inputs`, and then what the connector supplies.
pub(super) fn with_supplies<'a>(
    execution: &Execution<'a>,
    step: &'a Step,
    mut inputs: Inputs,
    arguments: &Arguments,
    done: &Map<String, Value>,
) -> Result<Draft<'a>, Failure> {
    let mut assignments = step.assignments.iter();
    let mut scope = Value::Null;
    if assignments.any(|it| matches!(it.value, Supply::With(_))) {
        let vars = &execution.connector().scope["vars"];
        let session = execution.session.get();
        scope = json!({"args": arguments, "vars": vars, "session": session, "steps": done});
    }
    for assignment in &step.assignments {
        let value = supplied(execution, assignment, &scope)?;
        if let Supply::With(expr) = &assignment.value {
            filters::refuse_unfound(
                step,
                assignment,
                expr,
                value.as_ref().unwrap_or(&Value::Null),
            )?;
        }
        if let Some(value) = value {
            inputs.set(&assignment.to, value);
        }
    }
    Ok(Draft {
        plan: &execution.tool.plan,
        step,
        inputs,
        link: None,
        reply_is_the_result: false,
    })
}

/// Nothing, if an expression gives no value for an optional target.
fn supplied(
    execution: &Execution<'_>,
    assignment: &Assignment,
    scope: &Value,
) -> Result<Option<Value>, Failure> {
    let connector = execution.connector();
    let target = &assignment.to;
    match &assignment.value {
        Supply::Fixed(template) => Ok(Some(connector.render_json(template)?)),
        Supply::Scalar(template) => {
            let text = connector.render(template, &connector.scope)?;
            match serde_json::from_str(&text) {
                Ok(scalar @ (Value::Number(_) | Value::Bool(_))) => Ok(Some(scalar)),
                _ => Ok(Some(text.into())),
            }
        }
        Supply::With(expr) => match expr.eval(scope, &NoReply) {
            Ok(Value::Null) if assignment.required => {
                let message = format!("`{target}` is required, and `{expr}` gave no value");
                Err(Failure::mapping(message)
                    .hint("The data that this tool depends on may not exist yet. Tell the user."))
            }
            Ok(Value::Null) => Ok(None),
            Ok(value) => Ok(Some(value)),
            Err(cause) => Err(Failure::mapping(format!("`with` for `{target}`: {cause}"))),
        },
    }
}
