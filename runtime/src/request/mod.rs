//! Turns values at targets into the exact bytes of a request.

mod body;
mod files;
mod style;
mod xml;

use std::path::PathBuf;

pub(crate) use body::form_encoded;
use http::{HeaderName, HeaderValue, Method, header};
use serde_json::{Map, Value};
pub(crate) use style::escaped;
use tenon_bundle::{HttpRequest, Location, Parameter, Style, Target};
use url::Url;

use crate::{Failure, Outgoing};

/// The values of one request, before they are encoded.
#[derive(Clone, Default)]
pub(crate) struct Inputs {
    parameters: Vec<(Target, Value)>,
    pub body: Option<Value>,
}

impl Inputs {
    /// Sets a target, replacing what was there. A null parameter is an absent one.
    pub fn set(&mut self, target: &Target, value: Value) {
        match target {
            Target::Parameter(..) => {
                self.parameters.retain(|(other, _)| other != target);
                self.parameters
                    .extend((!value.is_null()).then(|| (target.clone(), value)));
            }
            Target::Body(_) | Target::Indexed(_) => {
                target.set_in_body(self.body.get_or_insert(Value::Null), value);
            }
        }
    }
}

pub(crate) fn build(
    plan: &HttpRequest,
    server: &Url,
    inputs: &Inputs,
    folders: &[PathBuf],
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
        body::encode(plan.body.as_ref(), inputs.body.as_ref(), folders)?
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

impl Outgoing {
    pub(crate) fn set_header(&mut self, name: &str, value: &str) -> Result<(), Failure> {
        let unfit = || {
            Failure::invalid(format!(
                "the header `{name}` cannot hold a line break or a control character"
            ))
        };
        let value = HeaderValue::from_bytes(value.trim_matches([' ', '\t']).as_bytes())
            .map_err(|_| unfit())?;
        self.headers
            .try_insert(HeaderName::try_from(name).map_err(|_| unfit())?, value)
            .map_err(|_| unfit())?;
        Ok(())
    }

    pub(crate) fn add_cookie(&mut self, pair: &str) -> Result<(), Failure> {
        let before = self
            .headers
            .get(header::COOKIE)
            .map(|cookies| String::from_utf8_lossy(cookies.as_bytes()) + "; ");
        self.set_header("cookie", &format!("{}{pair}", before.unwrap_or_default()))
    }

    /// Sets a header, a cookie or a query parameter on a request that is already built.
    pub(crate) fn put(&mut self, target: &Target, text: &str) -> Result<(), Failure> {
        match target {
            Target::Parameter(Location::Header, name) => self.set_header(name, text),
            Target::Parameter(Location::Cookie, name) => {
                self.add_cookie(&format!("{name}={}", text.replace(';', "%3B")))
            }
            Target::Parameter(Location::Query, name) => {
                let key = format!("{}=", escaped(name));
                let others = self
                    .url
                    .query()
                    .unwrap_or_default()
                    .split('&')
                    .filter(|pair| !pair.is_empty() && !pair.starts_with(&key));
                let own = format!("{key}{}", escaped(text));
                let query = others.chain([own.as_str()]).collect::<Vec<_>>().join("&");
                self.url.set_query(Some(&query));
                Ok(())
            }
            Target::Parameter(Location::Path, _) | Target::Body(_) | Target::Indexed(_) => Ok(()),
        }
    }

    /// The request as JSON, for a person or a test to read.
    pub fn describe(&self) -> Value {
        let headers = self.headers.iter().map(|(name, value)| {
            (
                name.to_string(),
                String::from_utf8_lossy(value.as_bytes()).into(),
            )
        });
        let mut shown = serde_json::json!({"method": self.method.as_str(), "url": self.url.as_str(), "headers": headers.collect::<Map<_, _>>()});
        if let Some(body) = &self.body {
            shown["body"] = match std::str::from_utf8(body) {
                Ok(text) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
                Err(_) => format!("({} bytes)", body.len()).into(),
            };
        }
        shown
    }
}
