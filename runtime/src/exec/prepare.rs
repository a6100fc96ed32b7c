//! From a tool's arguments to a step's request. What is previewed and what is sent both come from
//! [`prepare`].

use std::{collections::HashSet, sync::Arc};

use serde_json::{Map, Value, json};
use tenon_bundle::{
    Assignment, ErrorCode, Location, NoReply, Step, Supply, Target, route,
    text::{clip, plain},
};
use url::Url;

use super::{Arguments, Execution, Prepared, paging};
use crate::{
    Failure, Outgoing,
    auth::{Session, Signer},
    mask::MASK,
    net::{copy_missing_parameters, without_query},
    protocol::{self, Inputs},
};

/// A longer value of a form is a file's contents, which nobody reads.
const MAX_SHOWN_FIELD_CHARACTERS: usize = 2000;

/// One request of a call, before it is encoded.
pub(super) struct Draft<'a> {
    pub step: &'a Step,
    pub inputs: Inputs,
    /// Replaces the URL, for a next page.
    pub link: Option<Url>,
    /// Nothing will compute on the reply, so it may be a file or a link.
    pub reply_is_the_result: bool,
}

impl<'a> Draft<'a> {
    /// The arguments at their targets, then what the connector supplies. `done` holds the replies
    /// of earlier steps.
    pub fn new(
        execution: &Execution<'_>,
        step: &'a Step,
        arguments: &Arguments,
        done: &Map<String, Value>,
    ) -> Result<Self, Failure> {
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
                    inputs.set(&Target::Body(vec![name.clone()]), value.clone());
                }
            }
        }
        let has_expressions = step
            .assignments
            .iter()
            .any(|it| matches!(it.value, Supply::With(_)));
        let mut scope = Value::Null;
        if has_expressions {
            let vars = &execution.connector.scope["vars"];
            scope = json!({"args": arguments, "vars": vars, "steps": done});
        }
        for assignment in &step.assignments {
            if let Some(value) = supplied(execution, assignment, &scope)? {
                inputs.set(&assignment.to, value);
            }
        }
        Ok(Self {
            step,
            inputs,
            link: None,
            reply_is_the_result: false,
        })
    }

    /// The request of a tool's only step, or of its first.
    pub fn first(execution: &Execution<'a>, arguments: &Arguments) -> Result<Self, Failure> {
        match execution.tool.plan.steps.first() {
            Some(step) => Self::new(execution, step, arguments, &Map::new()),
            None => Err(Failure::internal("the tool has no request")),
        }
    }
}

/// Nothing, if an expression gives no value for an optional target.
fn supplied(
    execution: &Execution<'_>,
    assignment: &Assignment,
    scope: &Value,
) -> Result<Option<Value>, Failure> {
    let connector = execution.connector;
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

/// What stands where a login has parts in the path or the body.
#[derive(Clone, Copy)]
pub(super) enum LoginParts<'a> {
    None,
    Real(&'a Signer<'a>),
    Masked(&'a Session),
}

impl<'a> LoginParts<'a> {
    fn session(self) -> Option<&'a Session> {
        match self {
            Self::None => None,
            Self::Real(signer) => Some(signer.session),
            Self::Masked(session) => Some(session),
        }
    }
}

/// Encodes a draft, and refuses it if it may not be sent.
pub(super) fn prepare<'a>(
    execution: &Execution<'_>,
    draft: &Draft<'a>,
    login: LoginParts<'_>,
) -> Result<Prepared<'a>, Failure> {
    let step = draft.step;
    let context = execution.protocol_context(step)?;
    let protocol = protocol::of(&step.request);
    let encode = |inputs: &Inputs| {
        let mut request = protocol.encode(&context, inputs)?;
        if let Some(session) = login.session() {
            session.rebase(context.server, &mut request.url);
        }
        Ok(request)
    };
    let mut request = match login {
        LoginParts::None => encode(&draft.inputs)?,
        LoginParts::Real(signer) => signer.encode(&draft.inputs, encode)?,
        LoginParts::Masked(session) => {
            let mut inputs = draft.inputs.clone();
            session.fill_for_show(&mut inputs);
            encode(&inputs)?
        }
    };
    let mut lead = "the request is for";
    if let Some(link) = &draft.link {
        let mut link = link.clone();
        let is_standing = |name: &str| is_on_every_request(execution, step, name);
        copy_missing_parameters(&request.url, &mut link, is_standing);
        request = request.moved_to(link);
        lead = "the next page is at";
    }
    execution.check_endpoint(&request, lead)?;
    let prepared = Prepared {
        step,
        request,
        rpc_method: rpc_method(draft),
    };
    match draft.link {
        Some(_) => execution.guard.check_detour(step, &prepared.request)?,
        None => execution.guard.check(&prepared)?,
    }
    Ok(prepared)
}

/// Whether a query parameter belongs to the connection, as a tenant or SAP's client does.
fn is_on_every_request(execution: &Execution<'_>, step: &Step, name: &str) -> bool {
    let target = Target::Parameter(Location::Query, name.to_owned());
    let fixed = &execution.connector.bundle.manifest.fixed;
    let plan = step.request.as_http();
    let mut parameters = plan.parameters.iter();
    fixed.iter().any(|(known, _)| *known == target)
        || parameters.any(|it| it.name == name && it.default.is_some())
}

/// The method that a tool's first request would call, if that is a remote procedure.
pub(crate) fn first_rpc_method(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Option<String>, Failure> {
    match execution.tool.plan.steps.first() {
        Some(step) if step.rpc_method().is_some() => {
            Ok(rpc_method(&Draft::first(execution, arguments)?))
        }
        _ => Ok(None),
    }
}

fn rpc_method(draft: &Draft<'_>) -> Option<String> {
    let template = draft.step.rpc_method()?;
    let filled = route::fill(template, |name| {
        let target = Target::Parameter(Location::Path, name.to_owned());
        Some(plain(draft.inputs.get(&target)?).into_owned())
    });
    Some(filled.unwrap_or_else(|_| template.to_owned()))
}

impl<'a> Execution<'a> {
    pub(super) fn protocol_context(&self, step: &Step) -> Result<protocol::Context<'_>, Failure> {
        Ok(protocol::Context {
            server: self.server(step)?,
            bundle: &self.connector.bundle,
            loaded: &self.connector.loaded,
            uploads: self.uploads,
            deadline: self.deadline.end(),
            encoding: self.connector.encoding(),
            max_stream_bytes: self.options.max_result_bytes,
        })
    }

    pub(super) fn server(&self, step: &Step) -> Result<&'a Url, Failure> {
        Ok(self.connector.servers()?.of(step.request.as_http().server))
    }

    pub(super) fn is_permitted(&self, request: &Outgoing) -> Result<bool, Failure> {
        let servers = self.connector.servers()?;
        Ok(servers.permit(&request.method, &request.url))
    }

    /// `lead` starts the message, and says how the call came to this URL.
    pub(super) fn check_endpoint(&self, request: &Outgoing, lead: &str) -> Result<(), Failure> {
        if self.is_permitted(request)? {
            return Ok(());
        }
        self.journal.set_left_the_endpoints();
        let message = format!(
            "{lead} {} {}, which is not one of the connector's permitted endpoints",
            request.method,
            without_query(&request.url)
        );
        Err(Failure::new(ErrorCode::PermissionDenied, message).hint(
            "Do not retry. If the address is right, the user can add it to `endpoints` in connector.yaml.",
        ))
    }

    /// Many APIs answer a stranger with 404 or an empty list, which would never lead to a login.
    pub(super) fn require_own_login(&self, session: Option<&Arc<Session>>) -> Result<(), Failure> {
        let takes_a_login = !self.connector.bundle.manifest.auth.is_empty();
        if self.options.personal_logins && takes_a_login && session.is_none() {
            let message = format!("you have not logged in to {}", self.connector.name());
            return Err(Failure::new(ErrorCode::AuthRequired, message));
        }
        Ok(())
    }
}

/// A call's first request as it would be sent, with secrets masked: `method`, `url`, `headers` and
/// `body`; `fields` for a body that is not plain text; `rpc` for a remote procedure's method; and
/// `then` for the steps after it.
pub(crate) async fn preview(
    execution: &Execution<'_>,
    arguments: &Arguments,
) -> Result<Value, Failure> {
    let session = execution.logins.peek_session(execution.account()).await?;
    execution.require_own_login(session.as_ref())?;
    let draft = match &execution.tool.plan.paging {
        Some(paging) => paging::first_draft(execution, paging, arguments).await?,
        None => Draft::first(execution, arguments)?,
    };
    let server = execution.server(draft.step)?;
    let session = session.filter(|session| session.is_unattended() || session.may_go_to(server));
    let login = match &session {
        Some(session) => LoginParts::Masked(session),
        None => LoginParts::None,
    };
    let mut prepared = prepare(execution, &draft, login)?;
    if let Some(session) = &session {
        session.sign_for_show(&mut prepared.request)?;
        execution.journal.add_secrets(&session.masker());
    }
    // A key that was written into `fixed` is no less a secret.
    if prepared.request.headers.contains_key("authorization") {
        prepared.request.set_header("authorization", MASK)?;
    }
    let mut request = prepared.request.describe();
    if let Some(mut fields) = draft.inputs.body
        && !has_readable_body(&prepared.request)
    {
        clip_long_texts(&mut fields);
        request["fields"] = fields;
    }
    if let Some(method) = prepared.rpc_method {
        request["rpc"] = method.into();
    }
    if execution.tool.plan.steps.len() > 1
        && let Some((_, later)) = execution.tool.entry.operation.split_once(", ")
    {
        request["then"] = later.into();
    }
    execution.journal.masker().value(&mut request);
    Ok(request)
}

fn has_readable_body(request: &Outgoing) -> bool {
    let body = request.body.as_deref().unwrap_or_default();
    let media_type = request.headers.get(http::header::CONTENT_TYPE);
    let is_multipart = media_type.is_some_and(|it| it.as_bytes().starts_with(b"multipart/"));
    !is_multipart && std::str::from_utf8(body).is_ok()
}

fn clip_long_texts(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > MAX_SHOWN_FIELD_CHARACTERS => {
            *text = format!("{} ({} characters)", clip(text, 80), text.chars().count());
        }
        Value::Array(items) => items.iter_mut().for_each(clip_long_texts),
        Value::Object(fields) => fields.values_mut().for_each(clip_long_texts),
        _ => {}
    }
}
