//! Refuses a request that a path value has turned into another operation.
//!
//! `get_user {id: "deleteAll"}` sends `GET /users/deleteAll`, and the server runs whichever route
//! is more literal. Routes are compared as loosely as any common server does: in any letter case,
//! with `%2F` decoded or not, and without a last slash, `;parameters` or a `.format`.

use percent_encoding::percent_decode_str;
use tenon_bundle::{ErrorCode, Location, Step, Supply, Target, route, text::glob_matches};
use tenon_profiles::Decision;

use super::ToolCall;
use crate::{Failure, exec::Prepared};

pub(super) fn check(call: &ToolCall<'_>, prepared: &Prepared<'_>) -> Result<(), Failure> {
    let Some(sent) = Sent::of(call, prepared)? else {
        return Ok(());
    };
    let Some((operation, why)) = forbidden_operation(call, prepared.step, &sent)? else {
        return Ok(());
    };
    call.call
        .deny(format!("the request is for {operation}, which {why}"));
    let message = format!("with these arguments the request would be `{operation}`, which {why}");
    Err(Failure::new(ErrorCode::PermissionDenied, message)
        .hint("Do not retry with this value. If that operation is wanted, call its own tool."))
}

/// The operation that the request really is, with the reason why it may not be sent this way.
fn forbidden_operation<'c>(
    call: &'c ToolCall<'_>,
    step: &Step,
    sent: &Sent,
) -> Result<Option<(&'c str, &'static str)>, Failure> {
    for excluded in &call.tool.plan.excluded_routes {
        if sent.is_taken_by(excluded) {
            return Ok(Some((excluded, "the connector leaves out")));
        }
    }
    let gate = call.call.gate;
    for other in call.connector.entries()? {
        if !sent.is_taken_by(&other.operation) {
            continue;
        }
        let why = match gate
            .engine
            .judge(gate.caller, call.connector, other)
            .decision
        {
            Decision::Deny => "is denied",
            Decision::Approve => "needs approval",
            Decision::Allow if other.effect > step.effect => "changes more than this tool does",
            Decision::Allow => continue,
        };
        return Ok(Some((&other.operation, why)));
    }
    Ok(None)
}

/// What a request names, beside the template that it was filled from.
struct Sent {
    /// An HTTP method, or `RPC`.
    method: String,
    template: String,
    /// Each way that a server might split the path into segments. An RPC's method is one segment.
    readings: Vec<Vec<String>>,
}

impl Sent {
    /// Nothing, if no caller has a say in where the request goes.
    fn of(call: &ToolCall<'_>, prepared: &Prepared<'_>) -> Result<Option<Self>, Failure> {
        let step = prepared.step;
        let plan = step.request.as_http();
        let template = step.rpc_method().unwrap_or(without_query(&plan.path));
        if route::variables(template).all(|name| is_fixed(step, name)) {
            return Ok(None);
        }
        if let Some(method) = &prepared.rpc_method {
            return Ok(Some(Self {
                method: "RPC".to_owned(),
                template: template.to_owned(),
                readings: vec![vec![method.clone()]],
            }));
        }
        let server = call.connector.servers()?.of(plan.server);
        let path = prepared.request.url.path();
        let path = path
            .strip_prefix(server.path().trim_end_matches('/'))
            .unwrap_or(path);
        Ok(Some(Self::http(&plan.method, template, path)))
    }

    fn http(method: &str, template: &str, path: &str) -> Self {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut readings = vec![segments(path).map(decoded).collect()];
        if path.contains('%') {
            readings.push(segments(&decoded(path)).map(str::to_owned).collect());
        }
        Self {
            method: method.to_owned(),
            template: template.to_owned(),
            readings,
        }
    }

    /// Whether a server would give the request to `operation`, such as `GET /users/deleteAll`.
    fn is_taken_by(&self, operation: &str) -> bool {
        let Some((method, route)) = operation.split_once(' ') else {
            return false;
        };
        let route = without_query(route);
        method == self.method
            && self.readings.iter().any(|reading| fits(route, reading))
            && is_more_literal(route, &self.template)
    }
}

fn is_fixed(step: &Step, variable: &str) -> bool {
    let target = Target::Parameter(Location::Path, variable.to_owned());
    let mut assignments = step.assignments.iter();
    assignments.any(|it| it.to == target && !matches!(it.value, Supply::With(_)))
}

fn without_query(path: &str) -> &str {
    path.split(['?', '#']).next().unwrap_or(path)
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

fn fits(route: &str, sent: &[String]) -> bool {
    let mut patterns = segments(route);
    for (index, segment) in sent.iter().enumerate() {
        let Some(pattern) = patterns.next() else {
            return false;
        };
        let bare = segment.split(';').next().unwrap_or_default().trim();
        let is_last = index + 1 == sent.len();
        let without_format = match bare.rsplit_once('.') {
            Some((stem, _)) if is_last && route.starts_with('/') => stem,
            _ => bare,
        };
        if !segment_fits(pattern, bare) && !segment_fits(pattern, without_format) {
            return false;
        }
    }
    patterns.next().is_none()
}

fn segment_fits(pattern: &str, segment: &str) -> bool {
    if !pattern.contains('{') {
        return pattern.eq_ignore_ascii_case(segment);
    }
    if literal_length(pattern) == 0 {
        return true;
    }
    let glob = route::fill(pattern, |_| Some("*".to_owned())).unwrap_or_default();
    glob_matches(&glob.to_lowercase(), &segment.to_lowercase())
}

/// Whether `route` spells out something that `template` leaves to a variable.
fn is_more_literal(route: &str, template: &str) -> bool {
    let mut pairs = segments(route).zip(segments(template));
    literal_length(route.trim_end_matches('/')) > literal_length(template)
        || pairs.any(|(theirs, ours)| {
            ours.contains('{') && literal_length(theirs) > literal_length(ours)
        })
}

fn literal_length(template: &str) -> usize {
    template.split(['{', '}']).step_by(2).map(str::len).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(id: &str, operation: &str) -> bool {
        Sent::http("GET", "/users/{id}", &format!("/users/{id}")).is_taken_by(operation)
    }

    #[test]
    fn a_value_reaches_a_literal_route_however_it_is_spelled() {
        for id in [
            "deleteAll",
            "DELETEALL",
            "deleteAll.json",
            "deleteAll;x=1",
            "deleteAll%2F",
        ] {
            assert!(reaches(id, "GET /users/deleteAll"), "{id}");
        }
        assert!(reaches("7%2Fsalary", "GET /users/{user}/salary"));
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
        let sent = Sent {
            method: "RPC".to_owned(),
            template: "{model}.{method}".to_owned(),
            readings: vec![vec!["res.partner.unlink".to_owned()]],
        };
        assert!(sent.is_taken_by("RPC {model}.unlink"));
        assert!(!sent.is_taken_by("RPC {model}.write"));
    }
}
