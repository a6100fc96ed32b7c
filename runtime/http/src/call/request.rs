//! Encodes a draft. What is previewed and what is sent both come from [`build`].

use tenon_bundle::{
    Effect, Location, Target, route,
    text::{MASK, SecretName, plain},
};
use tenon_engine::{
    Failure,
    backend::{
        Inputs, Intent,
        urls::{copy_missing_parameters, same_resource},
    },
};
use url::Url;

use super::{HttpCall, routes};
use crate::{
    Outgoing,
    auth::{Session, Signer},
    net::origin_of,
    protocol,
};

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
            Self::Real(signer) => Some(&signer.session),
            Self::Masked(session) => Some(session),
        }
    }
}

/// The request, unless it would leave the connector's endpoints.
pub(super) fn build(call: HttpCall<'_>, login: LoginParts<'_>) -> Result<Outgoing, Failure> {
    let draft = call.draft;
    let context = call.context()?;
    let protocol = protocol::of(&draft.step.request);
    let encode = |inputs: &Inputs| {
        let mut request = protocol.encode(&context, inputs)?;
        if let Some(session) = login.session() {
            session.rebase(context.server, &mut request.url);
        }
        Ok(request)
    };
    let request = match login {
        LoginParts::None => encode(&draft.inputs)?,
        LoginParts::Real(signer) => signer.encode(&draft.inputs, encode)?,
        LoginParts::Masked(session) => {
            let mut inputs = draft.inputs.clone();
            session.fill_for_show(&mut inputs);
            encode(&inputs)?
        }
    };
    let Some(mut link) = draft.link.clone() else {
        call.check_endpoint(&request, "the request is for")?;
        return Ok(request);
    };
    if !call.api().servers()?.permit(&request.method, &link) {
        link = at_the_address_of(&request.url, &link);
    }
    copy_missing_parameters(&request.url, &mut link, |name| {
        is_on_every_request(call, name)
    });
    let request = request.moved_to(link);
    call.check_endpoint(&request, "the next page is at")?;
    Ok(request)
}

/// Servers behind a proxy write links from their own idea of their host, and of their path's start.
fn at_the_address_of(page: &Url, link: &Url) -> Url {
    let mut url = page.clone();
    if !same_resource(page, link) {
        url.set_path(link.path());
    }
    url.set_query(link.query());
    url
}

/// Whether a query parameter belongs to the connection, as a tenant or SAP's client does.
fn is_on_every_request(call: HttpCall<'_>, name: &str) -> bool {
    let target = Target::Parameter(Location::Query, name.to_owned());
    let fixed = &call.api().connector.bundle.manifest.fixed;
    let plan = call.draft.step.request.as_http();
    let mut parameters = plan.parameters.iter();
    fixed.iter().any(|(known, _)| *known == target)
        || parameters.any(|it| it.name == name && it.default.is_some())
}

/// What the gate is told of a request. It `is_detour` if the API gave its URL.
pub(super) fn intent(
    call: HttpCall<'_>,
    request: &Outgoing,
    is_detour: bool,
) -> Result<Intent, Failure> {
    let Outgoing { method, url, .. } = request;
    let template = &call.draft.step.request.as_http().path;
    let mut base_path = call.server()?.path();
    if !template.is_empty() {
        base_path = base_path.trim_end_matches('/');
    }
    let remote_method = call.draft.remote_method();
    let redactions = call.scope.redactions;
    let is_redacted = |name| redactions.iter().any(|glob| glob.matches(name));
    let path =
        if call.draft.step.effect == Effect::Read || route::variables(template).any(is_redacted) {
            format!("{base_path}{template}")
        } else if route::variables(template).any(is_a_secret) {
            format!(
                "{base_path}{}",
                without_secrets(template, &call.draft.inputs)
            )
        } else {
            // A route may have a query of its own, which says what it does.
            let own_query = template.find('?').and_then(|at| template.get(at..));
            format!("{}{}", url.path(), own_query.unwrap_or_default())
        };
    Ok(Intent {
        effect: call.draft.step.effect,
        lookalikes: match is_detour {
            true => routes::of_a_detour(call, request)?,
            false => routes::of_a_request(call, request, remote_method.as_deref())?,
        },
        remote_method,
        is_detour,
        outline: format!("{method} {}{path}", origin_of(url)),
        summary: format!("{method} {url}"),
    })
}

fn is_a_secret(variable: &str) -> bool {
    SecretName::certain(variable).is_some()
}

/// `/users/7/reset/***`: the path with its ids, but not its token.
fn without_secrets(template: &str, inputs: &Inputs) -> String {
    let filled = route::fill(template, |name| {
        if is_a_secret(name) {
            return Some(MASK.to_owned());
        }
        let value = inputs.get(&Target::Parameter(Location::Path, name.to_owned()))?;
        Some(plain(value).into_owned())
    });
    filled.unwrap_or_else(|_| template.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inner_address_is_replaced_by_the_one_that_works() {
        let page = Url::parse("https://erp.test/gateway/api/orders?page=1").unwrap();
        let link = Url::parse("http://app:8000/api/orders?page=2").unwrap();
        let expected = "https://erp.test/gateway/api/orders?page=2";
        assert_eq!(at_the_address_of(&page, &link).as_str(), expected);
    }
}
