//! The service as a whole: its name, where it is, and how to log in to it.

use indexmap::IndexMap;
use tenon_bundle::{AuthMethod, Capture, Location, LoginRequest, Parameter, Target, Template};
use url::Url;

use super::model::{Model, children, namespace_of, schemas};
use crate::{
    ir::Api,
    prose::plain_text,
    source::{Document, without_credentials},
};

const CSRF_HEADER: &str = "x-csrf-token";

pub fn describe(model: &Model<'_>, spec: &Document) -> Api {
    let mut api = Api::default();
    if let Some(container) = model.containers().next() {
        api.title = plain_text(container.parent_element().map_or("", namespace_of), 120);
        api.description = model.annotations(container).description(400);
    }
    let fetched_from = spec.origin.url().map(without_credentials);
    let addresses = [fetched_from.as_deref(), own_link(model)];
    if let Some(root) = addresses.into_iter().flatten().find_map(service_root) {
        if Url::parse(root).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            api.base_url = Some(root.to_owned());
        } else if let Some(path) = root.splitn(4, '/').nth(3) {
            // SAP's published files say `https://host:port/...`, of which only the path holds.
            api.base_path = format!("/{path}");
        }
    }
    if model.is_sap {
        api.auth.extend(with_csrf_token(&session_parameters(spec)));
    }
    api.auth.push(AuthMethod::bearer("token"));
    api.auth.push(AuthMethod::basic("basic"));
    api
}

/// SAP's client and language, if the metadata's URL names them. Without `sap-client`, a request
/// reaches the system's default client, which is another company's books.
pub fn session_parameters(spec: &Document) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    for (name, value) in spec.origin.url().into_iter().flat_map(Url::query_pairs) {
        if matches!(name.as_ref(), "sap-client" | "sap-language") {
            parameters.push(Parameter {
                default: Some(value.into_owned()),
                ..Parameter::new(Location::Query, &name)
            });
        }
    }
    parameters
}

/// Where the metadata says that it is served.
fn own_link<'x>(model: &Model<'x>) -> Option<&'x str> {
    for schema in schemas(model.root) {
        for link in children(schema, "link") {
            if link.attribute("rel") == Some("self") {
                return link.attribute("href");
            }
        }
    }
    None
}

fn service_root(metadata_url: &str) -> Option<&str> {
    let escaped = metadata_url.split_once("/%24metadata");
    let (root, _) = metadata_url.split_once("/$metadata").or(escaped)?;
    Some(root)
}

/// SAP refuses a write that lacks the token and the cookies of an earlier read.
fn with_csrf_token(session_parameters: &[Parameter]) -> Option<AuthMethod> {
    let mut query = IndexMap::new();
    for parameter in session_parameters {
        let value = Template::literal(parameter.default.as_deref()?);
        query.insert(parameter.name.clone(), value);
    }
    let header = Target::Parameter(Location::Header, CSRF_HEADER.to_owned());
    let fetch = LoginRequest {
        method: "GET".to_owned(),
        url: Template::literal("/"),
        headers: IndexMap::from([(CSRF_HEADER.to_owned(), Template::literal("Fetch"))]),
        query,
        payload: None,
        capture: IndexMap::new(),
        optional: false,
    };
    // A server with the check turned off sends no token.
    let token = Capture {
        expr: format!("header('{CSRF_HEADER}') || 'no-csrf-token-issued'")
            .parse()
            .ok()?,
        choose: false,
    };
    Some(AuthMethod {
        request: Some(fetch),
        capture: IndexMap::from([("csrf".to_owned(), token)]),
        cookies: true,
        send: vec![(header.clone(), "{{session.csrf}}".parse().ok()?)],
        covers: vec![header],
        ..AuthMethod::basic("sap")
    })
}
