//! The requests that a login makes, and what it keeps of their replies.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Expr, JsonTemplate, Template, is_default};

/// A request made to log in or to renew a login.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoginRequest {
    /// The HTTP method, in upper case.
    pub method: String,
    /// A path under the base URL, or a whole URL.
    pub url: Template,
    /// Headers, by name.
    pub headers: IndexMap<String, Template>,
    /// Query parameters, by name.
    pub query: IndexMap<String, Template>,
    /// The body.
    pub payload: Option<Payload>,
    /// What to keep from this request's reply alone.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub capture: IndexMap<String, Capture>,
    /// The login goes on if it fails, without what it would have captured.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

impl LoginRequest {
    /// Every template in the request.
    pub fn templates(&self) -> Vec<&Template> {
        let mut templates = vec![&self.url];
        templates.extend(self.headers.values());
        templates.extend(self.query.values());
        match &self.payload {
            Some(Payload::Json(json)) => templates.extend(json.templates()),
            Some(Payload::Form(fields)) => templates.extend(fields.values()),
            Some(Payload::Xml(document)) => templates.push(document),
            None => {}
        }
        templates
    }
}

/// The body of a login request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    /// JSON whose strings are templates.
    Json(JsonTemplate),
    /// A URL-encoded form.
    Form(IndexMap<String, Template>),
    /// An XML document. What the template writes into it is escaped.
    Xml(Template),
}

/// A value kept from a login reply as `session.NAME`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    /// Finds the value.
    pub expr: Expr,
    /// The expression gives a list, and the person picks one if there are several.
    pub choose: bool,
}

impl Capture {
    /// Which of `secret`, `session` and `vars` the expression reads a name from.
    pub fn roots(&self) -> Vec<&'static str> {
        let source = self.expr.to_string();
        let mut roots = vec!["secret", "session", "vars"];
        roots.retain(|root| source.contains(&format!("{root}.")));
        roots
    }
}
