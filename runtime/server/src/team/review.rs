//! The review page of a team server, where each person signs in and sees what is theirs.

use std::sync::Arc;

use axum::{
    Router,
    extract::{RawQuery, Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use http::{HeaderMap, Method, header};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_bundle::{ErrorCode, text::sha256_hex};
use tenon_engine::{Caller, Failure, store::Keep};
use tenon_http::oauth::browser::{code_in, query_fields};
use tenon_profiles::random_id;

use super::{Callers, People, Team, links, site::text_of};
use crate::review::{self, Reviewer, guarded, refusal};

const BASE: &str = "/review";

/// A browser that is away at the identity provider.
#[derive(Serialize, Deserialize)]
struct ReviewVisit {
    /// The digest of its cookie.
    browser: String,
    verifier: String,
    /// The path that it asked for.
    page: String,
}

pub fn router(team: &Arc<Team>) -> Router<Arc<Team>> {
    review::router(BASE).route_layer(middleware::from_fn_with_state(team.clone(), admit))
}

async fn admit(State(team): State<Arc<Team>>, mut request: Request, next: Next) -> Response {
    let (method, headers) = (request.method().clone(), request.headers().clone());
    let path = request.uri().path().to_owned();
    guarded(match team.reviewer(&method, &headers).await {
        Ok(Some(reviewer)) => {
            request.extensions_mut().insert(reviewer);
            next.run(request).await
        }
        Ok(None) if method == Method::GET => {
            let sign_in = team.send_to_sign_in(path, &headers).await;
            sign_in.unwrap_or_else(|failure| refusal(&failure))
        }
        Ok(None) => refusal(&not_let_in("Your sign-in has ended, so nothing was done")),
        Err(failure) => refusal(&failure),
    })
}

/// The identity provider has one address to come back to, which login links share.
pub async fn come_back(
    State(team): State<Arc<Team>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    match team
        .finish_sign_in(query.as_deref().unwrap_or_default(), &headers)
        .await
    {
        Ok(Some(response)) => guarded(response),
        Ok(None) => links::come_back(State(team), RawQuery(query), headers).await,
        Err(failure) => guarded(refusal(&failure)),
    }
}

impl Team {
    /// Those who can sign in, if anyone can.
    pub(super) fn reviewers(&self) -> Option<&People> {
        match &self.callers {
            Callers::People(people) if people.issuer.registration.is_some() => Some(people),
            _ => None,
        }
    }

    /// The address of a plan's page. It is no secret, since it opens only for the plan's owner.
    pub(super) fn page_of_plan(&self, plan: &str) -> Option<String> {
        let path = format!("{BASE}/plans/{plan}");
        self.reviewers().map(|_| self.site.url(&path))
    }

    /// Nothing, if the browser has not signed in.
    async fn reviewer(
        &self,
        method: &Method,
        headers: &HeaderMap,
    ) -> Result<Option<Reviewer>, Failure> {
        // The pages that may call MCP must not press these buttons.
        if method != Method::GET && text_of(headers, header::ORIGIN) != Some(&self.site.url("")) {
            return Err(not_let_in("This form came from another site"));
        }
        let engine = self.engine();
        let (Some(people), Some(secret)) = (self.reviewers(), self.review_cookie_in(headers))
        else {
            return Ok(None);
        };
        let Some(session) = engine.store.kept(Keep::ReviewSession, &secret).await? else {
            return Ok(None);
        };
        let claims: Value = serde_json::from_str(&session.text).map_err(Failure::internal)?;
        let caller = Caller {
            subject: session.owner,
            role: people.role(&claims, &engine.policy)?,
            ticket: people.ticket.clone(),
        };
        Ok(Some(Reviewer {
            engine,
            caller,
            base: BASE.to_owned(),
            is_remote: true,
            applying: self.applying.clone(),
        }))
    }

    async fn send_to_sign_in(
        &self,
        page: String,
        headers: &HeaderMap,
    ) -> Result<Response, Failure> {
        let people = self
            .reviewers()
            .ok_or_else(|| not_let_in("This server has no sign-in"))?;
        let sign_in = people
            .issuer
            .begin_sign_in(&self.site.url(links::CALLBACK))
            .await?;
        let secret = self.review_cookie_in(headers).map_or_else(random_id, Ok)?;
        let visit = ReviewVisit {
            browser: sha256_hex(&secret),
            verifier: sign_in.verifier,
            page,
        };
        let text = serde_json::to_string(&visit).map_err(Failure::internal)?;
        let (engine, item) = (self.engine(), Keep::ReviewVisit.item("", text));
        engine
            .store
            .keep(Keep::ReviewVisit, &sign_in.state, item)
            .await?;
        Ok(self.redirect_with_cookie(sign_in.url.as_str(), secret))
    }

    /// Nothing, if the browser is not on its way to the review page.
    async fn finish_sign_in(
        &self,
        query: &str,
        headers: &HeaderMap,
    ) -> Result<Option<Response>, Failure> {
        let (engine, fields) = (self.engine(), query_fields(query));
        let state = fields.get("state").map_or("", String::as_str);
        let kept = engine.store.take(Keep::ReviewVisit, state).await?;
        let (Some(kept), Some(people)) = (kept, self.reviewers()) else {
            return Ok(None);
        };
        let visit: ReviewVisit = serde_json::from_str(&kept.text).map_err(Failure::internal)?;
        if self.review_cookie_in(headers).map(sha256_hex) != Some(visit.browser) {
            return Err(not_let_in("This sign-in was started in another browser"));
        }
        let callback = self.site.url(links::CALLBACK);
        let claims = people
            .issuer
            .finish_sign_in(code_in(&fields)?, &visit.verifier, &callback)
            .await?;
        // A new secret, since someone else may have chosen the one that the browser came with.
        let secret = random_id()?;
        let session = Keep::ReviewSession.item(&people.subject(&claims)?, claims.to_string());
        engine
            .store
            .keep(Keep::ReviewSession, &secret, session)
            .await?;
        Ok(Some(
            self.redirect_with_cookie(&self.site.url(&visit.page), secret),
        ))
    }

    fn redirect_with_cookie(&self, to: &str, secret: String) -> Response {
        let cookie = Cookie::build((self.review_cookie_name(), secret))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.site.has_tls());
        ([(header::SET_COOKIE, cookie.to_string())], Redirect::to(to)).into_response()
    }

    /// With the prefix, a browser lets no other host set it.
    fn review_cookie_name(&self) -> &'static str {
        match self.site.has_tls() {
            true => "__Host-tenon_review",
            false => "tenon_review",
        }
    }

    fn review_cookie_in(&self, headers: &HeaderMap) -> Option<String> {
        let mut cookies = Cookie::split_parse(text_of(headers, header::COOKIE)?).flatten();
        let own =
            cookies.find(|it| it.name() == self.review_cookie_name() && !it.value().is_empty());
        Some(own?.value().to_owned())
    }
}

fn not_let_in(message: &str) -> Failure {
    Failure::new(ErrorCode::PermissionDenied, message).hint("Open the review page again.")
}
