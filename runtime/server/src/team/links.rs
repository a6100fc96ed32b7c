//! Login links: how a person gives the server their own login to an API.
//!
//! A link proves nothing, since it can be forwarded. Whoever opens it first signs in at the identity
//! provider, and must turn out to be its owner. A cookie then keeps every later step in that browser,
//! so that the API's consent page cannot be forwarded either.

use std::{any::Any, collections::HashMap, sync::Arc};

use axum::{
    extract::{Path, RawQuery, State},
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use http::{HeaderMap, StatusCode, header};
use serde::{Deserialize, Serialize};
use tenon_bundle::{AuthMethod, ErrorCode, Flow, text::sha256_hex};
use tenon_engine::{
    Backend, Connector, Failure, secret_variable,
    store::{Keep, login_record},
};
use tenon_http::{HttpBackend, Provider};
use tenon_profiles::{Login, audit::Event, random_id};

use super::{Callers, People, Team, form, site::text_of};
use tenon_http::oauth::browser::{code_in, outcome_page, query_fields};

pub const START: &str = "/connect";
pub const CALLBACK: &str = "/callback";
/// One browser's way through a link, kept under the `state` that it will come back with.
#[derive(Serialize, Deserialize)]
struct Visit {
    link: String,
    subject: String,
    connector: String,
    /// The digest of the browser's cookie.
    browser: String,
    awaits: Awaited,
}

/// What the browser is to come back with.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Awaited {
    /// The identity provider's word on who this is.
    Identity { verifier: String },
    /// Consent at the API's own provider. The login has no secret in it yet.
    Consent { verifier: String, begun: Box<Login> },
    /// What a method without a browser flow asks for.
    Answers,
}

/// Refuses a connector with which people could not each have their own login.
pub fn check_fit(connector: &Connector) -> Result<(), Failure> {
    let name = connector.name();
    let unfit = |fault: &str, hint: &str| {
        let message = format!("`{name}` cannot have personal logins: it {fault}");
        Err(Failure::invalid(message).hint(hint))
    };
    let method = connector.choose_method(None)?;
    if !connector.mount.installed {
        let add = connector.command("connector add");
        let hint = format!("Add it with `{add} --from SOURCE`.");
        return unfit("is not in the profile", &hint);
    }
    if let Some(shared) = connector.unattended_method()
        && !shared.ask.is_empty()
    {
        let hint = "Unset TENON_TOKEN and its TENON_SECRET_ variables, or use --logins shared.";
        return unfit("has one login for everyone in the environment", hint);
    }
    if method.is_browser() {
        return Err(tenon_http::browser::not_for_a_team(connector));
    }
    let flow = method.oauth().map(|oauth| oauth.flow);
    if flow == Some(Flow::Device) {
        let hint = "Name another method in its `auth_profile`.";
        return unfit("logs in with the device flow", hint);
    }
    if flow == Some(Flow::Browser) {
        for ask in form::questions(connector, &method) {
            if !method.optional.contains(ask) {
                let hint = format!("Set {}.", secret_variable(name, ask));
                return unfit("lacks its OAuth client's details", &hint);
            }
        }
    }
    Ok(())
}

pub async fn open(
    State(team): State<Arc<Team>>,
    Path(link): Path<String>,
    headers: HeaderMap,
) -> Response {
    let outcome = team.begin_visit(link, &headers).await;
    outcome.unwrap_or_else(failed)
}

pub async fn come_back(
    state: State<Arc<Team>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    submit(state, headers, query.unwrap_or_default()).await
}

pub async fn submit(State(team): State<Arc<Team>>, headers: HeaderMap, form: String) -> Response {
    let outcome = team.continue_visit(query_fields(&form), &headers).await;
    outcome.unwrap_or_else(failed)
}

fn failed(failure: Failure) -> Response {
    tracing::info!(code = %failure.code, "a login link failed");
    let status = match failure.code {
        ErrorCode::PermissionDenied => StatusCode::FORBIDDEN,
        ErrorCode::ServiceUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::BAD_REQUEST,
    };
    (status, outcome_page("", Some(&failure))).into_response()
}

fn expired() -> Failure {
    Failure::new(
        ErrorCode::ResourceNotFound,
        "This link has expired or was already used",
    )
    .hint("Ask your assistant for a new one.")
}

impl Team {
    async fn begin_visit(&self, link: String, headers: &HeaderMap) -> Result<Response, Failure> {
        let kept = self.engine().store.kept(Keep::LoginLink, &link).await?;
        let kept = kept.ok_or_else(expired)?;
        let secret = match self.cookie_in(headers) {
            Some(secret) => secret,
            None => random_id()?,
        };
        let issuer = &self.people()?.issuer;
        let sign_in = issuer.begin_sign_in(&self.site.url(CALLBACK)).await?;
        let visit = Visit {
            link,
            subject: kept.owner,
            connector: kept.text.to_string(),
            browser: sha256_hex(&secret),
            awaits: Awaited::Identity {
                verifier: sign_in.verifier,
            },
        };
        self.keep_visit(&sign_in.state, &visit).await?;
        let cookie = Cookie::build((self.cookie_name(), secret))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.site.has_tls());
        let set_cookie = [(header::SET_COOKIE, cookie.to_string())];
        Ok((set_cookie, redirect(&sign_in.url)).into_response())
    }

    async fn continue_visit(
        &self,
        fields: HashMap<String, String>,
        headers: &HeaderMap,
    ) -> Result<Response, Failure> {
        let state = fields.get("state").map_or("", String::as_str);
        let visit = self.take_visit(state, headers).await?;
        let engine = self.engine();
        let mut connectors = engine.connectors.iter();
        let connector = connectors.find(|connector| connector.name() == visit.connector);
        let connector = connector.ok_or_else(expired)?;
        let backend = engine.backend(connector)?;
        let method = connector.choose_method(None)?;
        let callback = self.site.url(CALLBACK);
        let login = match visit.awaits.clone() {
            Awaited::Identity { verifier } => {
                let people = self.people()?;
                let code = code_in(&fields)?;
                let signed_in = people.issuer.finish_sign_in(code, &verifier, &callback);
                if people.subject(&signed_in.await?)? != visit.subject {
                    return Err(not_yours("This link was made for someone else"));
                }
                return self.ask_for_login(visit, backend, &method).await;
            }
            Awaited::Consent { verifier, begun } => {
                let login = *begun;
                let backend = over_http(backend)?;
                let provider = Provider::new(backend.api(), &method, &login)?;
                let tokens = provider
                    .redeem(code_in(&fields)?, &verifier, &callback)
                    .await?;
                backend.finish_login_with(&method, login, tokens).await?
            }
            Awaited::Answers => {
                let secrets = form::answers(connector, &method, &fields)?;
                let mut login = backend.begin_login(&method).await?;
                login.secrets = secrets;
                backend.finish_login(&method, login, None).await?
            }
        };
        self.end_visit(&visit, connector, login).await?;
        Ok(outcome_page(connector.name(), None))
    }

    /// For a browser that has proved to be the owner's.
    async fn ask_for_login(
        &self,
        mut visit: Visit,
        backend: &dyn Backend,
        method: &AuthMethod,
    ) -> Result<Response, Failure> {
        let begun = backend.begin_login(method).await?;
        if !method.needs_a_person() {
            let state = random_id()?;
            visit.awaits = Awaited::Answers;
            self.keep_visit(&state, &visit).await?;
            return Ok(form::page(
                backend.connector(),
                method,
                &begun,
                CALLBACK,
                &state,
            ));
        }
        let provider = Provider::new(over_http(backend)?.api(), method, &begun)?;
        let consent = provider.ask_consent(&self.site.url(CALLBACK))?;
        visit.awaits = Awaited::Consent {
            verifier: consent.verifier,
            begun: Box::new(begun),
        };
        self.keep_visit(&consent.state, &visit).await?;
        Ok(redirect(&consent.url))
    }

    /// Saves the login, uses the link up, and puts both on record.
    async fn end_visit(
        &self,
        visit: &Visit,
        connector: &Connector,
        login: Login,
    ) -> Result<(), Failure> {
        let engine = self.engine();
        let name = connector.name();
        let subject = &visit.subject;
        let locked = engine.store.lock_login(name, subject).await?;
        locked.save(Arc::new(login)).await?;
        engine.store.take(Keep::LoginLink, &visit.link).await?;
        tracing::info!(subject, connector = name, "logged in");
        let mut record = login_record(Event::Login, &connector.mount.profile, name, subject);
        if engine.policy.audit.enabled
            && let Err(failure) = engine.store.record(&mut record, true).await
        {
            tracing::warn!("a login is not in the audit log: {failure}");
        }
        Ok(())
    }

    async fn keep_visit(&self, state: &str, visit: &Visit) -> Result<(), Failure> {
        let text = serde_json::to_string(visit).map_err(Failure::internal)?;
        let item = Keep::LoginVisit.item(&visit.subject, text);
        let engine = self.engine();
        engine.store.keep(Keep::LoginVisit, state, item).await
    }

    /// Another browser uses the visit up too: the code that it brought must serve nobody.
    async fn take_visit(&self, state: &str, headers: &HeaderMap) -> Result<Visit, Failure> {
        let kept = self.engine().store.take(Keep::LoginVisit, state).await?;
        let kept = kept.ok_or_else(expired)?;
        let Ok(visit) = serde_json::from_str::<Visit>(&kept.text) else {
            return Err(expired());
        };
        match self.cookie_in(headers) {
            Some(secret) if sha256_hex(&secret) == visit.browser => Ok(visit),
            _ => Err(not_yours("This login was started in another browser")),
        }
    }

    /// With the prefix, a browser lets no other host set it.
    fn cookie_name(&self) -> &'static str {
        if self.site.has_tls() {
            "__Host-tenon_login"
        } else {
            "tenon_login"
        }
    }

    fn cookie_in(&self, headers: &HeaderMap) -> Option<String> {
        for cookie in Cookie::split_parse(text_of(headers, header::COOKIE)?).flatten() {
            if cookie.name() == self.cookie_name() && !cookie.value().is_empty() {
                return Some(cookie.value().to_owned());
            }
        }
        None
    }

    fn people(&self) -> Result<&People, Failure> {
        if let Callers::People(people) = &self.callers {
            Ok(people)
        } else {
            Err(expired())
        }
    }
}

/// Only HTTP has logins that go through a browser.
fn over_http(backend: &dyn Backend) -> Result<&HttpBackend, Failure> {
    let backend: &dyn Any = backend;
    backend.downcast_ref().ok_or_else(expired)
}

fn not_yours(message: &str) -> Failure {
    Failure::new(ErrorCode::PermissionDenied, message)
        .hint("Nothing was connected. Ask your own assistant for a link.")
}

fn redirect(to: &url::Url) -> Response {
    (
        [
            (header::CACHE_CONTROL, "no-store"),
            (header::REFERRER_POLICY, "no-referrer"),
        ],
        Redirect::to(to.as_str()),
    )
        .into_response()
}
