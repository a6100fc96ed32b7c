//! How a tool runs. Every choice in a plan was made and checked at compile time.

mod error_code;
mod inferred_paging;
mod page_names;
mod paging;
mod related;
mod request;
mod script;

use std::{num::NonZeroU32, time::Duration};

pub use error_code::ErrorCode;
use indexmap::IndexMap;
pub use inferred_paging::InferredPaging;
pub use page_names::{PageArgument, PageField};
pub use paging::{PageStyle, Pagination, Paging};
pub use related::{Before, StatedReader, Undo};
pub use request::{GraphqlRequest, GrpcRequest, JsonRpcRequest, Request};
pub use script::{Script, Used, UsedOperation};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Effect, Expr, JsonTemplate, OperationLabel, ShapeId, Target, Template, is_default};

/// All that the runtime needs to run one tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// What the model may pass, and where each goes.
    pub arguments: Vec<Argument>,
    /// The body takes any field, so arguments beyond `arguments` go there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub open_body: bool,
    /// Arguments that an optional body requires, once any part of it is given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needed_with_body: Vec<String>,
    /// Fixed, hidden and credential targets, which no argument may reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reserved: Vec<Target>,
    /// What it does.
    pub work: Work,
    /// A read that comes first, and fails the call if it finds nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub must_find: Option<Box<Lookup>>,
    /// An expression or its script reads what the login captured.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reads_session: bool,
    /// How a change set reads the record that the tool changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Before>,
    /// How a change set reverses the tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<Box<Undo>>,
    /// The connector's `output_mapping`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mapping: Option<Mapping>,
    /// The connector's `output_template`, which makes the result text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<Template>,
    /// Advice that travels with each result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guidance: String,
    /// The arguments as one object, uncut.
    pub input: ShapeId,
    /// The result, where the spec describes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: Option<ShapeId>,
    /// Seconds that one call of this tool may take, in place of the usual deadline.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timeout: Option<NonZeroU32>,
    /// Operations that the connector withholds, and that a filled path of this tool could reach:
    /// `GET /users/export` for a tool that calls `GET /users/{id}`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excluded_routes: Vec<OperationLabel>,
    /// The spec is narrower than its API, so arguments are not held to their schemas.
    #[serde(default, skip_serializing_if = "is_default")]
    pub loose_validation: bool,
}

impl Plan {
    /// A plan that does `work`, and has nothing else: no arguments or mapping.
    pub fn new(work: Work) -> Self {
        Self {
            arguments: Vec::new(),
            open_body: false,
            needed_with_body: Vec::new(),
            reserved: Vec::new(),
            work,
            must_find: None,
            reads_session: false,
            before: None,
            undo: None,
            mapping: None,
            template: None,
            guidance: String::new(),
            input: ShapeId::ANYTHING,
            result: None,
            timeout: None,
            excluded_routes: Vec::new(),
            loose_validation: false,
        }
    }

    /// The calls that it makes itself, in order.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        let (one, several) = match &self.work {
            Work::Call { step, .. } => (Some(&**step), None),
            Work::Steps(steps) => (None, Some(steps.values())),
            Work::Script(_) => (None, None),
        };
        one.into_iter().chain(several.into_iter().flatten())
    }

    /// Its script, if it is one.
    pub fn script(&self) -> Option<&Script> {
        match &self.work {
            Work::Script(script) => Some(script),
            _ => None,
        }
    }

    /// Its `paginate`.
    pub fn paging(&self) -> Option<&Paging> {
        match &self.work {
            Work::Call {
                pages: Some(Pagination::Stated(paging)),
                ..
            } => Some(paging),
            _ => None,
        }
    }

    /// What its arguments say of pages, if it has no `paginate`.
    pub fn inferred_paging(&self) -> Option<&InferredPaging> {
        match &self.work {
            Work::Call {
                pages: Some(Pagination::Inferred(paging)),
                ..
            } => Some(paging),
            _ => None,
        }
    }

    /// Whether it has a way to ask for a next page.
    pub fn has_pages(&self) -> bool {
        self.paging().is_some() || self.inferred_paging().is_some_and(|it| it.style.is_some())
    }

    /// Whether its result can be more than a model should read, so that a script is worth offering.
    pub fn may_give_many_rows(&self) -> bool {
        self.has_pages()
            || self
                .steps()
                .any(|step| matches!(step.request, Request::Sql(_)))
    }

    /// The tool's own `timeout`, if it has one.
    pub fn time_limit(&self) -> Option<Duration> {
        Some(Duration::from_secs(self.timeout?.get().into()))
    }
}

/// What a tool does when it is called.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// One call, or one for each page.
    Call {
        /// The call.
        step: Box<Step>,
        /// How its list goes on.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pages: Option<Pagination>,
    },
    /// Several calls in order, by the names under which later ones read their data.
    Steps(IndexMap<String, Step>),
    /// JavaScript, which makes its calls through the gate.
    Script(Script),
}

/// The read that a tool's `must_find` makes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lookup {
    /// What it looks for, such as `record`.
    pub name: String,
    /// It takes no argument but through its own assignments.
    pub step: Step,
}

/// One argument of a tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    /// The name that the model knows.
    pub name: String,
    /// Absent for an argument that only expressions read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Target>,
    /// Sent when the model gives no value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub default: Option<Value>,
}

/// One call to the API.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// What this call does, which may be less than its tool does.
    pub effect: Effect,
    /// The request before any value is in it.
    pub request: Request,
    /// Applied in order after the arguments, so that the last one wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assignments: Vec<Assignment>,
    /// How to read the reply, where its status does not say all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<ResponseRules>,
    /// The real method, where the request names it among its values. Each `{variable}` takes the
    /// value of the `path.` target of that name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub identity: Option<String>,
}

impl Step {
    /// A step that sends `request` with the tool's arguments alone.
    pub fn new(effect: Effect, request: Request) -> Self {
        Self {
            effect,
            request,
            assignments: Vec::new(),
            response: None,
            identity: None,
        }
    }

    /// The template of the method that policy and audit go by, where the URL does not tell calls apart.
    pub fn rpc_method(&self) -> Option<&str> {
        match (&self.identity, &self.request) {
            (Some(identity), _) => Some(identity),
            (None, Request::JsonRpc(request)) => Some(&request.method),
            (None, _) => None,
        }
    }
}

/// A value that the connector, not the model, puts into a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// Where the value goes.
    pub to: Target,
    /// Where it comes from.
    pub value: Supply,
    /// An expression that gives null fails the call, where otherwise it sets nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
}

/// The source of an assigned value.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Supply {
    /// A value from `fixed`, whose texts are templates over `vars`.
    Fixed(JsonTemplate),
    /// A fixed text that the spec wants as a number or a boolean.
    Scalar(Template),
    /// An expression from `with`, over `args`, `vars`, `session` and `steps`.
    With(Expr),
}

/// How to read an API that reports failure inside HTTP 200.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ResponseRules {
    /// True when the call succeeded.
    pub ok: Option<Expr>,
    /// For each error code, when it applies.
    pub errors: IndexMap<ErrorCode, Expr>,
    /// The API's reason for a failure.
    pub message: Option<Expr>,
    /// The part of the reply that matters.
    pub data: Option<Expr>,
    /// An XML reply becomes JSON before any rule or mapping sees it.
    #[serde(skip_serializing_if = "is_default")]
    pub xml: bool,
}

/// What the model sees of a reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Mapping {
    /// The value of one expression.
    Whole(Expr),
    /// An object, with a mapping for each key.
    Fields(IndexMap<String, Mapping>),
}
