//! From arguments to each step's inputs, and from replies to what the model sees.

use serde_json::{Map, Value, json};
use tenon_bundle::{Mapping, NoReply, ReplyHead, Step, Supply, Target};

use super::{Call, Data, data::redact};
use crate::{Failure, Reply, request::Inputs};

impl<'a> Call<'a> {
    /// The arguments at their targets, then what the connector supplies.
    pub(super) fn inputs(
        &self,
        step: &Step,
        arguments: &Map<String, Value>,
        done: &Map<String, Value>,
    ) -> Result<Inputs, Failure> {
        let (plan, connector) = (&self.tool.plan, self.connector);
        let mut inputs = Inputs::default();
        for argument in &plan.arguments {
            if let Some((target, value)) = argument.to.as_ref().zip(arguments.get(&argument.name)) {
                inputs.set(target, value.clone());
            }
        }
        for (name, value) in arguments.iter().filter(|(name, _)| {
            plan.open_body && !plan.arguments.iter().any(|known| known.name == **name)
        }) {
            inputs.set(&Target::Body(vec![name.clone()]), value.clone());
        }
        let mut scope = None;
        for assignment in &step.assignments {
            let value = match &assignment.value {
                Supply::Fixed(template) => template
                    .render(&connector.scope)
                    .map_err(|cause| connector.unrendered(&cause))?,
                Supply::Scalar(template) => {
                    let text = connector.render(template, &connector.scope)?;
                    serde_json::from_str(&text)
                        .ok()
                        .filter(|value: &Value| value.is_number() || value.is_boolean())
                        .unwrap_or(text.into())
                }
                Supply::With(expr) => {
                    let scope = scope.get_or_insert_with(
                        || json!({"args": arguments, "vars": connector.scope["vars"], "steps": done}),
                    );
                    match expr.eval(scope, &NoReply).map_err(|cause| {
                        Failure::mapping(format!("`with` for `{}`: {cause}", assignment.to))
                    })? {
                        Value::Null if assignment.required => {
                            let failure = Failure::mapping(format!(
                                "`{}` is required, and `{expr}` gave no value",
                                assignment.to
                            ));
                            return Err(failure.hint(
                                "The data that this tool depends on may not exist yet. Tell the user.",
                            ));
                        }
                        Value::Null => continue,
                        value => value,
                    }
                }
            };
            inputs.set(&assignment.to, value);
        }
        Ok(inputs)
    }

    pub(super) fn first_step(&self) -> Result<&'a Step, Failure> {
        self.tool
            .plan
            .steps
            .first()
            .ok_or_else(|| Failure::internal("the tool has no request"))
    }

    pub(super) async fn run_steps(
        &mut self,
        arguments: &Map<String, Value>,
    ) -> Result<Data, Failure> {
        let plan = &self.tool.plan;
        let (mut done, mut last) = (Map::new(), (Data::Empty(0), Reply::default()));
        for step in &plan.steps {
            let inputs = self.inputs(step, arguments, &done)?;
            last = self
                .exchange(step, inputs, None)
                .await
                .map_err(|mut failure| {
                    failure.message.insert_str(
                        0,
                        &step
                            .id
                            .as_ref()
                            .map(|id| format!("step `{id}`: "))
                            .unwrap_or_default(),
                    );
                    failure
                })?;
            let is_the_result = done.len() + 1 == plan.steps.len()
                && plan.mapping.is_none()
                && plan.template.is_none();
            if is_the_result && matches!(last.0, Data::Bytes { .. }) {
                return Ok(last.0);
            }
            if let Some(id) = &step.id {
                done.insert(
                    id.clone(),
                    std::mem::replace(&mut last.0, Data::Empty(0)).into_value()?,
                );
                self.completed_steps.push(id.clone());
            }
        }
        let (data, reply) = last;
        if done.is_empty() {
            return match data {
                Data::Text(_) if plan.mapping.is_some() => Err(Failure::mapping(
                    "the reply is text, and `output_mapping` needs JSON",
                )),
                _ if !data.is_json() || (plan.mapping.is_none() && plan.template.is_none()) => {
                    Ok(data)
                }
                _ => self.rendered(self.mapped(data.into_value()?, &reply)?, &reply),
            };
        }
        if plan.mapping.is_none() && plan.template.is_none() {
            return Ok(Data::Json(done.into()));
        }
        let mut scope = json!({"args": arguments, "steps": done});
        let mapped = self.mapped(scope.clone(), &reply)?;
        match (&plan.template, mapped) {
            (Some(_), Value::Object(keys)) => {
                keys.into_iter().for_each(|(key, value)| scope[key] = value);
                self.rendered(scope, &reply)
            }
            (_, mapped) => self.rendered(mapped, &reply),
        }
    }

    pub(super) fn mapped(&self, data: Value, reply: &Reply) -> Result<Value, Failure> {
        let Some(mapping) = &self.tool.plan.mapping else {
            return Ok(data);
        };
        let mut mapped = apply(mapping, &data, reply).map_err(|cause| {
            Failure::mapping(format!("the reply does not fit `output_mapping`: {cause}"))
        })?;
        // A mapping can read a header, and can give a field a name that the role must not see.
        self.masker.value(&mut mapped);
        redact(&mut mapped, &self.redactions);
        Ok(mapped)
    }

    pub(super) fn rendered(&self, data: Value, reply: &Reply) -> Result<Data, Failure> {
        let Some(template) = &self.tool.plan.template else {
            return Ok(Data::Json(data));
        };
        let text = template.render_reply(&data, reply).map_err(|cause| {
            Failure::mapping(format!("the reply does not fit `output_template`: {cause}"))
        })?;
        Ok(Data::Text(self.masker.text(&text).into_owned()))
    }

    /// The first request as it would be sent, with secrets masked, and the names of later ones.
    pub(super) async fn preview(
        &mut self,
        arguments: &Map<String, Value>,
    ) -> Result<Value, Failure> {
        let session = self
            .connector
            .peek_session(self.engine.store.as_ref(), self.engine.account(self.caller))
            .await?;
        self.require_own_login(session.as_ref())?;
        let step = self.first_step()?;
        let mut inputs = self.inputs(step, arguments, &Map::new())?;
        if let Some(paging) = &self.tool.plan.paging {
            super::paging::Position::from(paging, arguments)?.apply(paging, &mut inputs);
        }
        for target in session
            .iter()
            .flat_map(|session| &session.method.covers)
            .filter(|target| target.to_string().starts_with("path."))
        {
            inputs.set(target, "***".into());
        }
        let mut request = self.build(&step.request, &inputs)?;
        if let Some(session) =
            session.filter(|session| session.is_unattended || session.may_go_to(&request.url))
        {
            session.sign_for_show(&mut request)?;
            self.masker.extend(&session.masker);
        }
        // A key that was written into `fixed` is no less a secret.
        if request.headers.contains_key("authorization") {
            request.set_header("authorization", "***")?;
        }
        let mut shown = request.describe();
        self.masker.value(&mut shown);
        if let Some((_, later)) = self
            .tool
            .entry
            .operation
            .split_once(", ")
            .filter(|_| self.tool.plan.steps.len() > 1)
        {
            shown["then"] = later.into();
        }
        Ok(shown)
    }
}

fn apply(mapping: &Mapping, data: &Value, reply: &dyn ReplyHead) -> Result<Value, String> {
    match mapping {
        Mapping::Whole(expr) => expr.eval(data, reply),
        Mapping::Fields(fields) => {
            let field = |(name, mapping): (&String, _)| {
                Ok((
                    name.clone(),
                    apply(mapping, data, reply).map_err(|cause| format!("`{name}`: {cause}"))?,
                ))
            };
            fields.iter().map(field).collect()
        }
    }
}
