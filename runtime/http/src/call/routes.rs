//! Finds the other operations that a value, a redirect or a link may have turned a request into.
//!
//! `get_user {id: "deleteAll"}` sends `GET /users/deleteAll`, and the server runs whichever route
//! is more literal. Routes are compared as loosely as any common server does: in any letter case,
//! with `%2F` decoded and `..` resolved or not, and without a last slash, `;parameters` or a `.format`.

use percent_encoding::percent_decode_str;
use tenon_bundle::{
    Location, OperationLabel, RPC, Step, Supply, Target,
    route::{self, is_more_literal, literal_length, segments, without_query},
};
use tenon_engine::{Failure, backend::Lookalike};
use url::{Url, form_urlencoded};

use super::HttpCall;
use crate::Outgoing;

/// For a request that the tool's arguments have filled in.
pub(super) fn of_a_request(
    call: HttpCall<'_>,
    request: &Outgoing,
    remote_method: Option<&str>,
) -> Result<Vec<Lookalike>, Failure> {
    let step = call.draft.step;
    let plan = step.request.as_http();
    let template = step.rpc_method().unwrap_or(&plan.path);
    // Then no caller has a say in where the request goes.
    if route::variables(template).all(|name| is_fixed(step, name)) && request.url.query().is_none()
    {
        return Ok(Vec::new());
    }
    let sent = match remote_method {
        Some(method) => Sent::rpc(template, method),
        None => Sent::http(&plan.method, template, call.server()?, &request.url),
    };
    lookalikes(call, &sent)
}

/// For a request whose URL the API gave.
pub(super) fn of_a_detour(
    call: HttpCall<'_>,
    request: &Outgoing,
) -> Result<Vec<Lookalike>, Failure> {
    let plan = call.draft.step.request.as_http();
    let server = call.server()?;
    if request.url.origin() != server.origin() {
        return Ok(Vec::new());
    }
    let mut sent = Sent::http(request.method.as_str(), &plan.path, server, &request.url);
    if request.method != plan.method.as_str() || !sent.fits(&plan.path) {
        // It is not this tool's route at all, so whichever route fits it best takes it.
        sent.own_route = None;
        let operations = call
            .api()
            .connector
            .entries()?
            .iter()
            .map(|entry| &entry.operation);
        let fitting = operations.filter(|operation| sent.is_taken_by(operation));
        sent.least_literal_length = fitting
            .map(|it| literal_length(it.as_str()))
            .max()
            .unwrap_or(0);
    }
    lookalikes(call, &sent)
}

fn lookalikes(call: HttpCall<'_>, sent: &Sent) -> Result<Vec<Lookalike>, Failure> {
    let mut found = Vec::new();
    for withheld in &call.draft.plan.excluded_routes {
        if sent.is_taken_by(withheld) {
            found.push(Lookalike::Withheld(withheld.to_string()));
        }
    }
    for (index, served) in call.api().connector.entries()?.iter().enumerate() {
        if sent.is_taken_by(&served.operation) {
            found.push(Lookalike::Served(index));
        }
    }
    Ok(found)
}

/// What a request names.
#[derive(Default)]
struct Sent {
    /// An HTTP method, or `RPC`.
    method: String,
    /// The template that it was filled from. Only a more literal route can take it from that one.
    own_route: Option<String>,
    /// With no route of its own, the same is said of operations that spell out less than this.
    least_literal_length: usize,
    /// Each way that a server might split the path into segments. An RPC's method is one segment.
    readings: Vec<Vec<String>>,
    /// The query's pairs, in lower case.
    query: Vec<(String, String)>,
}

impl Sent {
    fn rpc(template: &str, method: &str) -> Self {
        Self {
            method: RPC.to_owned(),
            own_route: Some(template.to_owned()),
            readings: vec![vec![method.to_owned()]],
            ..Self::default()
        }
    }

    fn http(method: &str, template: &str, server: &Url, url: &Url) -> Self {
        let base_path = server.path().trim_end_matches('/');
        let path = url.path().strip_prefix(base_path).unwrap_or(url.path());
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut readings = vec![segments(path).map(decoded).collect()];
        if path.contains('%') {
            readings.push(resolved_segments(&decoded(path)));
        }
        Self {
            method: method.to_owned(),
            own_route: Some(template.to_owned()),
            least_literal_length: 0,
            readings,
            query: lower_case_pairs(url.query().unwrap_or_default()),
        }
    }

    /// Whether a server would give the request to `operation`, such as `GET /users/deleteAll`.
    fn is_taken_by(&self, operation: &OperationLabel) -> bool {
        let (Some(method), route) = (operation.method(), operation.route()) else {
            return false;
        };
        // Most frameworks answer a HEAD by running the GET.
        let has_method = method == self.method || (method == "GET" && self.method == "HEAD");
        if !has_method || !self.fits(route) {
            return false;
        }
        match &self.own_route {
            Some(own) => {
                let selects_more = selectors(route)
                    .iter()
                    .any(|it| !selectors(own).contains(it));
                selects_more || is_more_literal(without_query(route), without_query(own))
            }
            None => literal_length(operation.as_str()) >= self.least_literal_length,
        }
    }

    fn fits(&self, route: &str) -> bool {
        let path = without_query(route);
        self.readings
            .iter()
            .any(|reading| route::fits(path, reading))
            && selectors(route)
                .iter()
                .all(|pair| self.query.contains(pair))
    }
}

/// The fixed pairs in a route's own query, such as the one of `/api?action=delete`.
fn selectors(route: &str) -> Vec<(String, String)> {
    let (_, query) = route.split_once('?').unwrap_or_default();
    let mut pairs = lower_case_pairs(query);
    pairs.retain(|(_, value)| !value.contains('{'));
    pairs
}

fn lower_case_pairs(query: &str) -> Vec<(String, String)> {
    let pairs = form_urlencoded::parse(query.as_bytes());
    pairs
        .map(|(name, value)| (name.to_lowercase(), value.to_lowercase()))
        .collect()
}

fn resolved_segments(path: &str) -> Vec<String> {
    let mut resolved = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." => drop(resolved.pop()),
            name => resolved.push(name.to_owned()),
        }
    }
    resolved
}

fn is_fixed(step: &Step, variable: &str) -> bool {
    let target = Target::Parameter(Location::Path, variable.to_owned());
    let mut assignments = step.assignments.iter();
    assignments.any(|it| it.to == target && !matches!(it.value, Supply::With(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(id: &str, operation: &str) -> bool {
        let server = Url::parse("https://erp.test/api").unwrap();
        let url = server.join(&format!("/api/users/{id}")).unwrap();
        Sent::http("GET", "/users/{id}", &server, &url).is_taken_by(&operation.into())
    }

    #[test]
    fn a_value_reaches_a_literal_route_however_it_is_spelled() {
        for id in [
            "deleteAll",
            "DELETEALL",
            "deleteAll.json",
            "deleteAll;x=1",
            "deleteAll%2F",
            "x%2F..%2FdeleteAll",
        ] {
            assert!(reaches(id, "GET /users/deleteAll"), "{id}");
        }
        assert!(reaches("7%2Fsalary", "GET /users/{user}/salary"));
        assert!(reaches("7?action=Delete", "GET /users/{id}?action=delete"));
        assert!(!reaches("7?action=show", "GET /users/{id}?action=delete"));
        assert!(reaches("7:reset", "GET /users/{id}:reset"));
    }

    #[test]
    fn other_values_methods_and_looser_routes_are_left_alone() {
        assert!(!reaches("7", "GET /users/deleteAll"));
        assert!(!reaches("deleteAll", "POST /users/deleteAll"));
        assert!(!reaches("7", "GET /users/{name}"));
        assert!(!reaches("7", "GET /{kind}/{id}"));
    }

    #[test]
    fn a_method_name_reaches_the_procedure_that_spells_it_out() {
        let sent = Sent::rpc("{model}.{method}", "res.partner.unlink");
        assert!(sent.is_taken_by(&"RPC {model}.unlink".into()));
        assert!(!sent.is_taken_by(&"RPC {model}.write".into()));
    }
}
