//! A login request's way through redirects. Any hop may set the cookie that matters.

use std::borrow::Cow;

use async_trait::async_trait;
use http::header::COOKIE;
use serde_json::Value;
use tenon_bundle::{ErrorCode, ReplyHead};
use tenon_engine::{Cause, Failure};
use url::Url;

use crate::{
    HttpApi, Outgoing, Reply,
    auth::{Session, scheme::Wire},
    net::{self, Hops, Redirect, SIDE_REQUEST_TIMEOUT, no_answer, origin_of},
    reply,
};

/// What a login request led to.
pub(super) struct Replies<'a> {
    session: &'a Session,
    /// The redirect by which the server answered the request itself, if it did.
    pub answer: Option<Reply>,
    pub asked: Url,
    /// Where the redirects end, or lead out of the login's origins.
    pub landed: Url,
    pub last: Reply,
}

pub(super) async fn send<'a>(
    api: &HttpApi,
    session: &'a Session,
    request: Outgoing,
) -> Result<Replies<'a>, Failure> {
    let asked = request.url.clone();
    let mut route = LoginHops {
        api,
        session,
        latest: None,
        answer: None,
    };
    let following = tokio::time::timeout(SIDE_REQUEST_TIMEOUT, net::follow(&mut route, request));
    let (last, url) = following.await.map_err(|_| no_answer(&asked))??;
    Ok(Replies {
        session,
        answer: route.answer,
        asked,
        landed: last.location(&url).unwrap_or(url),
        last,
    })
}

impl Replies<'_> {
    /// The last reply's data.
    pub fn body(&self) -> Value {
        reply::body_as_json(&self.last)
    }
}

impl ReplyHead for Replies<'_> {
    fn status(&self) -> Option<u16> {
        self.answer.as_ref().unwrap_or(&self.last).status()
    }

    fn header(&self, name: &str) -> Option<String> {
        let mut replies = self.answer.iter().chain([&self.last]);
        replies.find_map(|reply| reply.header(name))
    }

    fn cookie(&self, name: &str) -> Option<String> {
        self.session.cookie(name)
    }

    fn page(&self) -> Option<Cow<'_, str>> {
        Some(self.last.text())
    }
}

/// A login request goes only to the origins that the login was made for.
struct LoginHops<'a> {
    api: &'a HttpApi,
    session: &'a Session,
    latest: Option<Reply>,
    answer: Option<Reply>,
}

#[async_trait]
impl Hops for LoginHops<'_> {
    type Arrival = Reply;

    async fn send(&mut self, request: &Outgoing) -> Result<Reply, Failure> {
        if !self.session.may_go_to(&request.url) {
            let origin = origin_of(&request.url);
            let message = format!("the login was not made for {origin}, so nothing was sent there");
            return Err(Failure::new(ErrorCode::AuthRequired, message));
        }
        let scheme = self.session.scheme()?;
        let mut identified = request.clone();
        scheme.identify(&mut identified)?;
        // The request's own headers beat the scheme's.
        for (name, value) in &request.headers {
            if name != COOKIE {
                identified.headers.insert(name, value.clone());
            }
        }
        let wire = Wire {
            http: &self.api.http,
            jar: Some(&self.session.jar),
            caller: "local",
        };
        let reply = match scheme.send(identified, wire).await {
            Ok(incoming) => incoming.read().await?,
            Err(failure) if failure.cause == Cause::ApiRefused => {
                return Err(failure.because(Cause::LoginRefused));
            }
            Err(failure) => return Err(failure),
        };
        self.latest = Some(reply.clone());
        Ok(reply)
    }

    fn follows(&mut self, redirect: &Redirect<'_>) -> Result<bool, Failure> {
        if self.answer.is_none() {
            if redirect.repeats_the_request() {
                return Ok(true);
            }
            self.answer = self.latest.take();
        }
        Ok(self.session.may_go_to(&redirect.to.url))
    }
}
