//! Login links: how a person gives the server their own login to an API.
//!
//! A link proves nothing, since it can be forwarded. Whoever opens it first signs in at the identity
//! provider, and must turn out to be its owner. A cookie then keeps every later step in that browser,
//! so that the API's consent page cannot be forwarded either.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    extract::{Path, RawQuery, State},
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use http::{HeaderMap, StatusCode, header};
use quick_xml::escape::escape;
use serde::{Deserialize, Serialize};
use tenon_bundle::{AuthMethod, ErrorCode, Flow, text::sha256_hex};
use tenon_profiles::{Login, random_id};

use super::{Callers, People, Team, site::text_of};
use crate::{
    Caller, Connector, Failure,
    auth::{
        browser::{code_in, outcome_page, page_with, query_fields},
        oauth::Provider,
    },
    secret_variable,
    store::Keep,
};

pub const START: &str = "/connect";
pub const CALLBACK: &str = "/callback";
const POLL_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct Link {
    pub id: String,
    pub url: String,
}

/// One browser's way through a link, kept under the `state` that it will come back with.
#[derive(Serialize, Deserialize)]
struct Visit {
    link: String,
    subject: String,
    connector: String,
    /// The digest of the browser's cookie.
    browser: String,
    awaits: Step,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    /// The identity provider's word on who this is.
    Identity { verifier: String },
    /// Consent at the API's own provider. The login has no secret in it yet.
    Consent { verifier: String, begun: Box<Login> },
    /// What a method without a browser flow asks for.
    Answers,
}

/// Refuses a connector with which people could not each have their own login.
pub fn check_fit(connector: &Connector) -> Result<(), Failure> {
    let (name, method) = (connector.name(), connector.choose_method(None)?);
    let lacking = questions(connector, &method).find(|ask| !method.optional.contains(ask));
    let (fault, hint) = match (method.oauth().map(|oauth| oauth.flow), lacking) {
        _ if !connector.mount.installed => (
            "is not in the profile",
            format!(
                "Add it with `{} --from SOURCE`.",
                connector.command("connector add")
            ),
        ),
        _ if connector
            .unattended_method()
            .is_some_and(|method| !method.ask.is_empty()) =>
        {
            (
                "has one login for everyone in the environment",
                "Unset TENON_TOKEN and its TENON_SECRET_ variables, or use --logins shared."
                    .to_owned(),
            )
        }
        (Some(Flow::Device), _) => (
            "logs in with the device flow",
            "Name another method in its `auth_profile`.".to_owned(),
        ),
        (Some(Flow::Browser), Some(ask)) => (
            "lacks its OAuth client's details",
            format!("Set {}.", secret_variable(name, ask)),
        ),
        _ => return Ok(()),
    };
    Err(Failure::invalid(format!("`{name}` cannot have personal logins: it {fault}")).hint(hint))
}

/// What the method asks and the environment does not answer.
fn questions<'a>(
    connector: &'a Connector,
    method: &'a AuthMethod,
) -> impl Iterator<Item = &'a String> {
    method
        .ask
        .iter()
        .filter(|name| !connector.mount.secrets.contains_key(*name))
}

pub async fn open(
    State(team): State<Arc<Team>>,
    Path(link): Path<String>,
    headers: HeaderMap,
) -> Response {
    team.begin_visit(link, &headers)
        .await
        .unwrap_or_else(failed)
}

pub async fn come_back(
    State(team): State<Arc<Team>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    team.continue_visit(query_fields(&query.unwrap_or_default()), &headers)
        .await
        .unwrap_or_else(failed)
}

pub async fn submit(State(team): State<Arc<Team>>, headers: HeaderMap, form: String) -> Response {
    team.continue_visit(query_fields(&form), &headers)
        .await
        .unwrap_or_else(failed)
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
    /// A link by which the caller can mend this failure, if a login of their own would.
    pub(crate) async fn link_for(
        &self,
        caller: &Caller,
        failure: &Failure,
    ) -> Result<Option<Link>, Failure> {
        let Some(connector) = failure
            .login_for
            .as_deref()
            .filter(|_| self.engine.options.personal_logins)
        else {
            return Ok(None);
        };
        let id = random_id()?;
        self.engine
            .store
            .keep(
                Keep::LoginLink,
                &id,
                Keep::LoginLink.item(&caller.subject, connector),
            )
            .await?;
        Ok(Some(Link {
            url: self.site.url(&format!("{START}/{id}")),
            id,
        }))
    }

    /// Gives a person who has just opened a link as long as a call may take to finish with it.
    pub(crate) async fn wait_for_link(&self, id: &str) {
        let used = async {
            while let Ok(Some(_)) = self.engine.store.kept(Keep::LoginLink, id).await {
                tokio::time::sleep(POLL_EVERY).await;
            }
        };
        tokio::time::timeout(self.engine.options.timeout, used)
            .await
            .ok();
    }

    async fn begin_visit(&self, link: String, headers: &HeaderMap) -> Result<Response, Failure> {
        let kept = self
            .engine
            .store
            .kept(Keep::LoginLink, &link)
            .await?
            .ok_or_else(expired)?;
        let secret = self.cookie_in(headers).map_or_else(random_id, Ok)?;
        let sign_in = self
            .people()?
            .issuer
            .ask_who(&self.site.url(CALLBACK))
            .await?;
        let (browser, awaits) = (
            sha256_hex(&secret),
            Step::Identity {
                verifier: sign_in.verifier,
            },
        );
        let visit = Visit {
            link,
            subject: kept.owner,
            connector: kept.text.to_string(),
            browser,
            awaits,
        };
        self.keep_visit(&sign_in.state, &visit).await?;
        let cookie = Cookie::build((self.cookie_name(), secret))
            .path("/")
            .http_only(true);
        let cookie = cookie.same_site(SameSite::Lax).secure(self.site.has_tls());
        Ok((
            [(header::SET_COOKIE, cookie.to_string())],
            redirect(&sign_in.url),
        )
            .into_response())
    }

    async fn continue_visit(
        &self,
        fields: HashMap<String, String>,
        headers: &HeaderMap,
    ) -> Result<Response, Failure> {
        let visit = self
            .take_visit(fields.get("state").map_or("", String::as_str), headers)
            .await?;
        let connector = self.connector(&visit.connector).ok_or_else(expired)?;
        let (method, callback) = (connector.choose_method(None)?, self.site.url(CALLBACK));
        let login = match visit.awaits.clone() {
            Step::Identity { verifier } => {
                let people = self.people()?;
                let claims = people
                    .issuer
                    .redeem(code_in(&fields)?, &verifier, &callback)
                    .await?;
                if people.subject(&claims)? != visit.subject {
                    return Err(not_yours("This link was made for someone else"));
                }
                return self.ask_for_login(visit, connector, &method).await;
            }
            Step::Consent {
                verifier,
                begun: mut login,
            } => {
                let provider = Provider::new(connector, &method, &login)?;
                let tokens = provider
                    .redeem(code_in(&fields)?, &verifier, &callback)
                    .await?;
                connector
                    .settle(
                        &method,
                        &mut login,
                        Some(tokens),
                        method.request.as_ref(),
                        None,
                    )
                    .await?;
                *login
            }
            Step::Answers => {
                let secrets = answers(connector, &method, &fields)?;
                let login = Login {
                    secrets,
                    ..connector.begin_login(&method).await?
                };
                connector.finish_login(&method, login, None).await?
            }
        };
        let store = &self.engine.store;
        store
            .lock_login(connector.name(), &visit.subject)
            .await?
            .save(Arc::new(login))
            .await?;
        store.take(Keep::LoginLink, &visit.link).await?;
        tracing::info!(
            subject = visit.subject,
            connector = visit.connector,
            "logged in"
        );
        Ok(outcome_page(connector.name(), None))
    }

    /// For a browser that has proved to be the owner's.
    async fn ask_for_login(
        &self,
        visit: Visit,
        connector: &Connector,
        method: &AuthMethod,
    ) -> Result<Response, Failure> {
        let begun = connector.begin_login(method).await?;
        if !method.needs_a_person() {
            let state = random_id()?;
            self.keep_visit(
                &state,
                &Visit {
                    awaits: Step::Answers,
                    ..visit
                },
            )
            .await?;
            return Ok(form(connector, method, &begun, &state));
        }
        let consent =
            Provider::new(connector, method, &begun)?.ask_consent(&self.site.url(CALLBACK))?;
        let awaits = Step::Consent {
            verifier: consent.verifier,
            begun: Box::new(begun),
        };
        self.keep_visit(&consent.state, &Visit { awaits, ..visit })
            .await?;
        Ok(redirect(&consent.url))
    }

    async fn keep_visit(&self, state: &str, visit: &Visit) -> Result<(), Failure> {
        let text = serde_json::to_string(visit).map_err(Failure::internal)?;
        self.engine
            .store
            .keep(
                Keep::LoginVisit,
                state,
                Keep::LoginVisit.item(&visit.subject, text),
            )
            .await
    }

    /// Another browser uses the visit up too: the code that it brought must serve nobody.
    async fn take_visit(&self, state: &str, headers: &HeaderMap) -> Result<Visit, Failure> {
        let kept = self.engine.store.take(Keep::LoginVisit, state).await?;
        let visit: Visit = kept
            .and_then(|kept| serde_json::from_str(&kept.text).ok())
            .ok_or_else(expired)?;
        if self
            .cookie_in(headers)
            .is_none_or(|secret| sha256_hex(secret) != visit.browser)
        {
            return Err(not_yours("This login was started in another browser"));
        }
        Ok(visit)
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
        let mut cookies = Cookie::split_parse(text_of(headers, header::COOKIE)?).flatten();
        let own = cookies
            .find(|cookie| cookie.name() == self.cookie_name() && !cookie.value().is_empty());
        own.map(|cookie| cookie.value().to_owned())
    }

    fn people(&self) -> Result<&People, Failure> {
        if let Callers::People(people) = &self.callers {
            Ok(people)
        } else {
            Err(expired())
        }
    }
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

fn form(connector: &Connector, method: &AuthMethod, begun: &Login, state: &str) -> Response {
    let field = |name: &String| {
        let kind = if matches!(name.as_str(), "username" | "user" | "email") {
            "text"
        } else {
            "password"
        };
        let (required, name) = (
            if method.optional.contains(name) {
                ""
            } else {
                " required"
            },
            escape(name),
        );
        format!(
            "<p><label>{name}<br><input name=\"ask.{name}\" type=\"{kind}\"{required}></label></p>"
        )
    };
    let fields: String = questions(connector, method).map(field).collect();
    let form = format!(
        "<form method=\"post\" action=\"{CALLBACK}\"><input type=\"hidden\" name=\"state\" value=\"{state}\">\
         {fields}<button>Log in</button></form>"
    );
    let text = format!(
        "What you enter goes only to {}. Your assistant never sees it.",
        begun.origins.join(", ")
    );
    page_with(
        StatusCode::OK,
        &format!("Log in to {}", connector.name()),
        &text,
        &form,
    )
}

fn answers(
    connector: &Connector,
    method: &AuthMethod,
    fields: &HashMap<String, String>,
) -> Result<indexmap::IndexMap<String, String>, Failure> {
    let answer =
        |name: &String| {
            let given = fields
                .get(&format!("ask.{name}"))
                .map(|text| if name == "token" { text.trim() } else { text });
            match given.filter(|text| !text.is_empty()) {
                Some(text) => Some(Ok((name.clone(), text.to_owned()))),
                None if method.optional.contains(name) => None,
                None => Some(Err(Failure::invalid(format!("The login needs `{name}`"))
                    .hint("Open the link again."))),
            }
        };
    questions(connector, method).filter_map(answer).collect()
}
