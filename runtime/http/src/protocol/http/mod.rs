//! Turns values at targets into the exact bytes of a request.

mod body;
mod charset;
pub(super) mod files;
mod multipart;
mod style;
#[cfg(test)]
mod tests;
mod xml;

use std::{borrow::Cow, collections::HashMap};

pub(crate) use body::form_encoded;
use http::Method;
use serde_json::Value;
use tenon_bundle::{Body, BodyFormat, HttpRequest, Location, Parameter, Style, Target};
use tenon_engine::{Failure, files::Uploads};
use url::Url;

use super::{Inputs, Protocol, ProtocolContext};
use crate::Outgoing;

const USUAL_ACCEPT: &str = "application/json, */*;q=0.1";

impl Protocol for HttpRequest {
    fn encode(&self, context: &ProtocolContext<'_>, inputs: &Inputs) -> Result<Outgoing, Failure> {
        build(self, context.server, inputs, context.uploads)
    }
}

/// A POST of JSON to `path`, which is how most other protocols start.
pub(super) fn post_json(
    path: String,
    context: &ProtocolContext<'_>,
    inputs: &Inputs,
) -> Result<Outgoing, Failure> {
    let body = Body {
        media_type: "application/json".to_owned(),
        format: BodyFormat::Json,
        required: true,
    };
    let plan = HttpRequest {
        method: "POST".to_owned(),
        path,
        body: Some(body),
        ..HttpRequest::default()
    };
    plan.encode(context, inputs)
}

/// A parameter, and the value that it has in this request.
struct Given<'a> {
    parameter: Cow<'a, Parameter>,
    value: Cow<'a, Value>,
}

fn build(
    plan: &HttpRequest,
    server: &Url,
    inputs: &Inputs,
    uploads: &Uploads,
) -> Result<Outgoing, Failure> {
    let parameters = given_parameters(plan, server, inputs);
    let method = Method::from_bytes(plan.method.as_bytes()).map_err(Failure::internal)?;
    let mut request = Outgoing::new(method, url(&plan.path, server, &parameters)?);
    request.set_header("accept", plan.accept.as_deref().unwrap_or(USUAL_ACCEPT))?;
    if let Some(body) = &plan.body {
        // A connector may name another charset than the spec does.
        let content_type = Target::Parameter(Location::Header, "content-type".to_owned());
        let stated = inputs.get(&content_type).and_then(Value::as_str);
        let charset = charset::BodyCharset::of(stated.unwrap_or(&body.media_type));
        if let Some(encoded) = body::encode(body, inputs.body.as_ref(), charset, uploads)? {
            request.set_header("content-type", &encoded.media_type)?;
            request.body = Some(encoded.bytes.into());
        }
    }
    let mut cookies = Vec::new();
    for Given { parameter, value } in &parameters {
        if parameter.location == Location::Header {
            request.set_header(&parameter.name, &style::header(parameter, value))?;
        } else if parameter.location == Location::Cookie {
            cookies.extend(style::cookies(parameter, value));
        }
    }
    if !cookies.is_empty() {
        request.add_cookie(&cookies.join("; "))?;
    }
    Ok(request)
}

/// The parameters that have a value, and then those that must be sent without one.
fn given_parameters<'a>(plan: &'a HttpRequest, server: &Url, inputs: &'a Inputs) -> Vec<Given<'a>> {
    let target =
        |parameter: &Parameter| Target::Parameter(parameter.location, parameter.name.clone());
    let mut unused: HashMap<Target, &Parameter> = HashMap::new();
    for parameter in &plan.parameters {
        unused.entry(target(parameter)).or_insert(parameter);
    }
    let mut given = Vec::new();
    for (target, value) in &inputs.parameters {
        let Target::Parameter(location, name) = target else {
            continue;
        };
        let parameter = match unused.remove(target) {
            Some(declared) => Cow::Borrowed(declared),
            None => Cow::Owned(Parameter::new(*location, name)),
        };
        let value = Cow::Borrowed(value);
        given.push(Given { parameter, value });
    }
    for parameter in &plan.parameters {
        if let Some(fallback) = fallback(parameter, plan, server)
            && unused.contains_key(&target(parameter))
        {
            given.push(fallback);
        }
    }
    given
}

/// What is sent for a parameter that nobody gave a value.
fn fallback<'a>(parameter: &'a Parameter, plan: &HttpRequest, server: &Url) -> Option<Given<'a>> {
    // An OData function's path names its aliases, and servers want each defined, if only as null.
    if parameter.name.starts_with('@') && plan.path.contains(&parameter.name) {
        let as_json = Parameter {
            style: Style::Json,
            literal: None,
            ..parameter.clone()
        };
        return Some(Given {
            parameter: Cow::Owned(as_json),
            value: Cow::Owned(Value::Null),
        });
    }
    let default = parameter.default.as_deref()?;
    if server.query_pairs().any(|(name, _)| name == parameter.name) {
        return None;
    }
    Some(Given {
        parameter: Cow::Borrowed(parameter),
        value: Cow::Owned(default.into()),
    })
}

fn url(template: &str, server: &Url, parameters: &[Given<'_>]) -> Result<Url, Failure> {
    let (path, literal_query) = template.split_once('?').unwrap_or((template, ""));
    let path = expand(path, parameters, style::path)?;
    if path.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err(Failure::invalid("a path value cannot be `.` or `..`"));
    }
    let mut query = Vec::new();
    query.extend(server.query().map(str::to_owned));
    if !literal_query.is_empty() {
        let fill: Fill = |_, value, quoted| Ok(style::scalar(value, quoted));
        query.push(expand(literal_query, parameters, fill)?);
    }
    for Given { parameter, value } in parameters {
        if parameter.location == Location::Query {
            style::query(parameter, value, &mut query);
        }
    }
    let mut url = server.clone();
    // With no path the server's URL is the endpoint, and its last slash matters.
    if !path.is_empty() {
        url.set_path(&format!("{}{path}", server.path().trim_end_matches('/')));
    }
    if !query.is_empty() {
        url.set_query(Some(&query.join("&")));
    }
    Ok(url)
}

/// Writes a variable's value. It is told whether the variable stands between single quotes.
type Fill = fn(&Parameter, &Value, bool) -> Result<String, Failure>;

/// Fills each `{name}` from the path parameter of that name.
fn expand(mut template: &str, parameters: &[Given<'_>], fill: Fill) -> Result<String, Failure> {
    let mut text = String::with_capacity(template.len() + 32);
    while let Some((before, rest)) = template.split_once('{')
        && let Some((name, after)) = rest.split_once('}')
    {
        let is_it = |given: &&Given<'_>| {
            given.parameter.location == Location::Path && given.parameter.name == name
        };
        let Some(given) = parameters.iter().find(is_it) else {
            let message = format!("the path needs a value for `{name}`");
            return Err(Failure::invalid(message));
        };
        let is_quoted = before.ends_with('\'') && after.starts_with('\'');
        text += before;
        text += &fill(&given.parameter, &given.value, is_quoted)?;
        template = after;
    }
    Ok(text + template)
}
