//! Turns values at targets into the exact bytes of a request.

mod body;
mod files;
mod style;
mod uploads;
mod xml;

pub(crate) use body::form_encoded;
use http::Method;
use serde_json::Value;
use tenon_bundle::{Body, BodyFormat, HttpRequest, Location, Parameter, Style, Target};
pub(crate) use uploads::Uploads;
use url::Url;

use super::{Context, Inputs, Protocol};
use crate::{Failure, Outgoing};

impl Protocol for HttpRequest {
    fn encode(&self, context: &Context<'_>, inputs: &Inputs) -> Result<Outgoing, Failure> {
        build(self, context.server, inputs, context.uploads)
    }
}

/// A POST of JSON to `path`, which is how most other protocols start.
pub(super) fn post_json(
    path: String,
    context: &Context<'_>,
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

fn build(
    plan: &HttpRequest,
    server: &Url,
    inputs: &Inputs,
    uploads: &Uploads,
) -> Result<Outgoing, Failure> {
    let declared = |location, name: &str| {
        plan.parameters
            .iter()
            .find(|known| known.location == location && known.name == name)
    };
    let mut parameters: Vec<(Parameter, &Value)> = Vec::with_capacity(inputs.parameters.len());
    for (target, value) in &inputs.parameters {
        if let Target::Parameter(location, name) = target {
            parameters.push((
                declared(*location, name)
                    .cloned()
                    .unwrap_or_else(|| Parameter::new(*location, name)),
                value,
            ));
        }
    }
    // An OData function's path names its aliases, and servers want each defined, if only as null.
    for alias in plan
        .parameters
        .iter()
        .filter(|known| known.name.starts_with('@') && plan.path.contains(&known.name))
    {
        if parameters.iter().all(|(given, _)| given != alias) {
            parameters.push((
                Parameter {
                    style: Style::Json,
                    literal: None,
                    ..alias.clone()
                },
                &Value::Null,
            ));
        }
    }
    let method = Method::from_bytes(plan.method.as_bytes()).map_err(Failure::internal)?;
    let mut request = Outgoing::new(method, url(&plan.path, server, &parameters)?);
    request.set_header(
        "accept",
        plan.accept
            .as_deref()
            .unwrap_or("application/json, */*;q=0.1"),
    )?;
    if let Some((media_type, bytes)) =
        body::encode(plan.body.as_ref(), inputs.body.as_ref(), uploads)?
    {
        request.set_header("content-type", &media_type)?;
        request.body = Some(bytes.into());
    }
    for (parameter, value) in &parameters {
        match parameter.location {
            Location::Header => {
                request.set_header(&parameter.name, &style::header(parameter, value))?
            }
            Location::Cookie => style::cookies(parameter, value)
                .iter()
                .try_for_each(|cookie| request.add_cookie(cookie))?,
            Location::Path | Location::Query => {}
        }
    }
    Ok(request)
}

fn url(template: &str, server: &Url, parameters: &[(Parameter, &Value)]) -> Result<Url, Failure> {
    let (path, literal_query) = template.split_once('?').unwrap_or((template, ""));
    let find = |name: &str| {
        let found = parameters
            .iter()
            .find(|(parameter, _)| parameter.location == Location::Path && parameter.name == name);
        found.ok_or_else(|| Failure::invalid(format!("the path needs a value for `{name}`")))
    };
    let path = expand(path, |name, quoted| {
        find(name).and_then(|(parameter, value)| style::path(parameter, value, quoted))
    })?;
    if path.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err(Failure::invalid("a path value cannot be `.` or `..`"));
    }
    let mut query: Vec<String> = server.query().into_iter().map(str::to_owned).collect();
    if !literal_query.is_empty() {
        query.push(expand(literal_query, |name, quoted| {
            Ok::<_, Failure>(style::scalar(find(name)?.1, quoted))
        })?);
    }
    for (parameter, value) in parameters
        .iter()
        .filter(|(parameter, _)| parameter.location == Location::Query)
    {
        style::query(parameter, value, &mut query);
    }
    let mut url = server.clone();
    // With no path the server's URL is the endpoint, and its last slash matters.
    if !path.is_empty() {
        url.set_path(&format!("{}{path}", server.path().trim_end_matches('/')));
    }
    url.set_query((!query.is_empty()).then(|| query.join("&")).as_deref());
    Ok(url)
}

/// Fills each `{name}`; `fill` is told whether it stands between single quotes.
fn expand<E>(
    mut template: &str,
    mut fill: impl FnMut(&str, bool) -> Result<String, E>,
) -> Result<String, E> {
    let mut text = String::with_capacity(template.len() + 32);
    while let Some((before, (name, after))) = template
        .split_once('{')
        .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        text += before;
        text += &fill(name, before.ends_with('\'') && after.starts_with('\''))?;
        template = after;
    }
    Ok(text + template)
}
