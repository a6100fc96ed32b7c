//! The service as a whole: its name, where it is, and how to log in to it.

use indexmap::IndexMap;
use tenon_bundle::{AuthMethod, Capture, Location, LoginRequest, Target, Template};
use url::Url;

use super::model::{Model, children, namespace_of, schemas};
use crate::{
    ir::Api,
    prose::plain_text,
    source::{Document, without_credentials},
};

const CSRF_HEADER: &str = "x-csrf-token";

pub fn describe(model: &Model<'_>, spec: &Document) -> Api {
    let container = model.containers().next();
    let own_link = schemas(model.root)
        .flat_map(|schema| children(schema, "link"))
        .find(|link| link.attribute("rel") == Some("self"))
        .and_then(|link| link.attribute("href"));
    let fetched_from = spec.origin.url().map(without_credentials);
    let root = [fetched_from.as_deref(), own_link]
        .into_iter()
        .flatten()
        .find_map(service_root);
    // SAP's published files say `https://host:port/...`, of which only the path holds.
    let path = root
        .and_then(|root| root.splitn(4, '/').nth(3))
        .map(|path| format!("/{path}"));
    let base_url = root
        .filter(|root| Url::parse(root).is_ok_and(|url| matches!(url.scheme(), "http" | "https")));
    let sap_login = model.is_sap.then(with_csrf_token).flatten();
    Api {
        title: plain_text(
            container
                .and_then(|node| node.parent_element())
                .map_or("", namespace_of),
            120,
        ),
        description: container
            .map(|node| model.annotations(node).description(400))
            .unwrap_or_default(),
        base_path: path.filter(|_| base_url.is_none()).unwrap_or_default(),
        base_url: base_url.map(str::to_owned),
        auth: sap_login
            .into_iter()
            .chain([AuthMethod::bearer("token"), AuthMethod::basic("basic")])
            .collect(),
        ..Api::default()
    }
}

fn service_root(metadata_url: &str) -> Option<&str> {
    ["/$metadata", "/%24metadata"]
        .iter()
        .find_map(|end| Some(metadata_url.split_once(end)?.0))
}

/// SAP refuses a write that lacks the token and the cookies of an earlier read.
fn with_csrf_token() -> Option<AuthMethod> {
    let header = Target::Parameter(Location::Header, CSRF_HEADER.to_owned());
    let fetch = LoginRequest {
        method: "GET".to_owned(),
        url: Template::literal("/"),
        headers: IndexMap::from([(CSRF_HEADER.to_owned(), Template::literal("Fetch"))]),
        query: IndexMap::new(),
        payload: None,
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
