//! One step's exchange with the API: its login, its redirects and its retries.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use http::{HeaderMap, Method, header};
use tenon_bundle::{Effect, ErrorCode, Request, Step};
use tenon_profiles::Decision;
use tokio::time::Instant;
use url::Url;

use super::{Call, Data, is_login_address, judge};
use crate::{
    Failure, Outgoing, Reply,
    auth::Session,
    http::{MAX_REDIRECTS, StreamBounds, origin_of, stream_end},
    request::{self, Inputs},
};

const MAX_ATTEMPTS: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);

impl Call<'_> {
    pub(super) fn build(&self, protocol: &Request, inputs: &Inputs) -> Result<Outgoing, Failure> {
        let plan = protocol.as_http();
        let server = self.connector.servers()?.of(plan.server);
        let mut request = request::build(&plan, server, inputs, &self.engine.options.files)?;
        match protocol {
            Request::Http(_) | Request::JsonRpc(_) => {}
            Request::Graphql(graphql) => request.body = Some(super::graphql::body(graphql, inputs)),
            // What cannot be encoded is refused now, before a write is on record.
            Request::Grpc(grpc) => self
                .connector
                .grpc_method(grpc)?
                .encode(&mut request.clone(), self.deadline)?,
        }
        Ok(request)
    }

    /// Many APIs answer a stranger with 404 or an empty list, which would never lead to a login.
    pub(super) fn require_own_login(&self, session: Option<&Arc<Session>>) -> Result<(), Failure> {
        let is_needed =
            self.engine.options.personal_logins && !self.connector.bundle.manifest.auth.is_empty();
        if is_needed && session.is_none() {
            let message = format!("you have not logged in to {}", self.connector.name());
            return Err(Failure::new(ErrorCode::AuthRequired, message));
        }
        Ok(())
    }

    /// The step's data and its reply. `link` replaces the URL, for a next page.
    pub(super) async fn exchange(
        &mut self,
        step: &Step,
        inputs: Inputs,
        link: Option<&Url>,
    ) -> Result<(Data, Reply), Failure> {
        let (connector, store, subject) = (
            self.connector,
            &self.engine.store,
            self.engine.account(self.caller),
        );
        let mut session = if self.engine.options.skip_logins {
            None
        } else {
            connector.session(store, subject).await?
        };
        self.require_own_login(session.as_ref())?;
        let (mut attempts, mut may_renew, writes_before) = (0, true, self.writes_done);
        loop {
            attempts += 1;
            let mut failure = match self.attempt(step, &inputs, link, session.as_ref()).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            // What refused may be the page that a finished write redirected to.
            if failure.code == ErrorCode::AuthRequired && self.writes_done == writes_before {
                let Some(refused) = session.filter(|_| std::mem::take(&mut may_renew)) else {
                    return Err(failure);
                };
                if !connector
                    .servers()?
                    .all()
                    .any(|server| refused.may_go_to(server))
                {
                    failure.message +=
                        "; the stored login is for another address, and was not sent";
                    return Err(failure);
                }
                match connector.renew(store, subject, &refused).await {
                    Ok(renewed) => session = Some(renewed),
                    Err(cause) if cause.code == ErrorCode::AuthRequired => {
                        failure.message += &format!("; {cause}");
                        return Err(failure);
                    }
                    Err(cause) => return Err(cause),
                }
            } else if step.effect != Effect::Read {
                return Err(for_a_write(failure));
            } else {
                let backoff = FIRST_BACKOFF.mul_f64(
                    f64::from(1 << attempts.min(MAX_ATTEMPTS)) * (0.25 + fastrand::f64() / 2.0),
                );
                let wait = failure
                    .retry_after
                    .map_or(backoff, |seconds| backoff.max(Duration::from_secs(seconds)));
                if !failure.is_transient
                    || attempts >= MAX_ATTEMPTS
                    || wait + FIRST_BACKOFF >= self.deadline - Instant::now()
                {
                    return Err(for_a_read(failure));
                }
                tokio::time::sleep(wait).await;
            }
        }
    }

    async fn attempt(
        &mut self,
        step: &Step,
        inputs: &Inputs,
        link: Option<&Url>,
        session: Option<&Arc<Session>>,
    ) -> Result<(Data, Reply), Failure> {
        let plan = &step.request.as_http();
        let (connector, writes) = (self.connector, step.effect != Effect::Read);
        let server = connector.servers()?.of(plan.server);
        session
            .iter()
            .for_each(|session| self.masker.extend(&session.masker));
        let mut request =
            match session.filter(|session| session.fills_anything() && session.may_go_to(server)) {
                Some(session) => {
                    let mut inputs = inputs.clone();
                    session.fill(connector, &mut inputs)?;
                    self.build(&step.request, &inputs)?
                }
                None => self.build(&step.request, inputs)?,
            };
        if let Some(link) = link {
            request = moved(request, link.clone());
        }
        self.check_endpoint(
            &request,
            if link.is_some() {
                "the next page is at"
            } else {
                "the request is for"
            },
        )?;
        let _turn = connector.throttle.enter(self.deadline).await?;
        self.note_request(plan, &request)?;
        if writes {
            self.audit_write().await?;
        }
        self.awaits_write = writes;
        let reply = self.follow(&step.request, request, session).await;
        self.awaits_write = false;
        let reply = reply?;
        self.record.status = Some(reply.status.as_u16());
        self.stage("answered");
        let expects_json = plan
            .accept
            .as_ref()
            .is_none_or(|accept| accept.contains("json"));
        let mut judged = judge(
            &reply,
            step.response.as_ref(),
            expects_json,
            &self.masker,
            &self.redactions,
        );
        if let Request::Graphql(_) = step.request {
            judged = self.weigh_errors(&reply, judged);
        }
        // A reply can be withheld, or not fit, though the API did the work.
        let was_accepted = judged.as_ref().err().is_none_or(|failure| {
            failure.status.is_none() && failure.code != ErrorCode::AuthRequired
        });
        self.writes_done += usize::from(writes && was_accepted);
        Ok((judged?, reply))
    }

    async fn follow(
        &mut self,
        protocol: &Request,
        mut request: Outgoing,
        session: Option<&Arc<Session>>,
    ) -> Result<Reply, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.send(protocol, &request, session).await?;
            let url = &request.url;
            let Some(next) = reply.location(url) else {
                self.last_url = Some(request.url);
                return Ok(reply);
            };
            // 303 says that the write was done, wherever it leads.
            let is_done = self.awaits_write && reply.status == http::StatusCode::SEE_OTHER;
            if !is_done && is_login_address(&next, url) && !is_login_address(url, url) {
                return Err(Failure::new(
                    ErrorCode::AuthRequired,
                    "the API redirects to a login page",
                ));
            }
            let holds_login =
                request.body.is_some() && session.is_some_and(|session| session.fills_anything());
            if holds_login
                && next.origin() != url.origin()
                && matches!(reply.status.as_u16(), 307 | 308)
            {
                return Err(Failure::upstream(format!(
                    "the API redirects to {}, and the body holds the login",
                    shown(&next)
                )));
            }
            request = moved(request, next);
            match (reply.status.as_u16(), &request.method) {
                (307 | 308, _) | (_, &Method::GET | &Method::HEAD) => {}
                // Following this as a GET would look like success, with nothing written.
                (301, _) => {
                    return Err(Failure::upstream(format!(
                        "the API has moved to {}",
                        shown(&request.url)
                    ))
                    .hint("Ask the user to correct the base URL."));
                }
                _ => {
                    (request.method, request.body) = (Method::GET, None);
                    request.headers.remove(header::CONTENT_TYPE);
                    self.writes_done += usize::from(self.awaits_write);
                }
            }
            self.check_endpoint(&request, "the API redirects to")?;
        }
        Err(Failure::upstream(format!(
            "the API redirects more than {MAX_REDIRECTS} times"
        )))
    }

    async fn send(
        &self,
        protocol: &Request,
        unsigned: &Outgoing,
        session: Option<&Arc<Session>>,
    ) -> Result<Reply, Failure> {
        let (connector, stand_in) = (self.connector, self.engine.options.exchange.as_ref());
        if let Some(reply) = stand_in.and_then(|exchange| exchange.replay(unsigned)) {
            return reply;
        }
        let (url, mut request) = (&unsigned.url, unsigned.clone());
        let is_the_api = connector.servers()?.has_origin_of(url);
        let session = session.filter(|session| is_the_api && session.may_go_to(url));
        let grpc = if let Request::Grpc(grpc) = protocol {
            Some(connector.grpc_method(grpc)?)
        } else {
            None
        };
        if let Some(method) = &grpc {
            method.encode(&mut request, self.deadline)?;
        }
        if let Some(session) = session {
            session.sign(connector, &mut request)?;
        }
        let bounds = StreamBounds {
            until: stream_end(self.deadline),
            bytes: self.engine.options.max_result_bytes,
        };
        let reply = match grpc {
            Some(method) => {
                method
                    .call(&connector.http, request, self.deadline)
                    .boxed()
                    .await?
            }
            None => connector.http.send(request, bounds).await?,
        };
        session
            .iter()
            .for_each(|session| session.absorb_cookies(url, &reply));
        if let Some(exchange) = stand_in {
            exchange.observe(
                &self.masker.request(unsigned.clone()),
                &self.masker.reply(&reply),
            );
        }
        Ok(reply)
    }

    fn check_endpoint(&mut self, request: &Outgoing, lead: &str) -> Result<(), Failure> {
        if self
            .connector
            .servers()?
            .permit(&request.method, &request.url)
        {
            return Ok(());
        }
        (self.record.decision, self.record.rule) =
            (Decision::Deny, Some("not a permitted endpoint".to_owned()));
        let message = format!(
            "{lead} {} {}, which is not one of the connector's permitted endpoints",
            request.method,
            shown(&request.url)
        );
        Err(Failure::new(ErrorCode::PermissionDenied, message).hint(
            "Do not retry. If the address is right, the user can add it to `endpoints` in connector.yaml.",
        ))
    }
}

/// A query may hold a signature.
fn shown(url: &Url) -> String {
    format!("{}{}", origin_of(url), url.path())
}

/// The same request at another URL. Headers stay behind if it is on another origin.
fn moved(mut request: Outgoing, url: Url) -> Outgoing {
    if url.origin() != request.url.origin() {
        let kept = [header::ACCEPT, header::CONTENT_TYPE]
            .into_iter()
            .filter_map(|name| Some((name.clone(), request.headers.remove(name)?)));
        request.headers = kept.collect::<HeaderMap>();
    }
    Outgoing { url, ..request }
}

/// A read that broke off changed nothing, so its outcome is no mystery.
fn for_a_read(mut failure: Failure) -> Failure {
    if failure.code == ErrorCode::OutcomeUnknown {
        failure = Failure::new(
            ErrorCode::ServiceUnavailable,
            std::mem::take(&mut failure.message),
        );
    }
    failure
}

/// A gateway's error does not say whether the server behind it did the work.
fn for_a_write(mut failure: Failure) -> Failure {
    if failure.status == Some(504) {
        failure.code = ErrorCode::OutcomeUnknown;
    }
    let is_in_doubt = failure.code == ErrorCode::ResponseTooLarge
        || matches!(failure.status, Some(500 | 502 | 504));
    if is_in_doubt {
        failure.hint(
            Failure::new(ErrorCode::OutcomeUnknown, "")
                .recovery_hint
                .clone(),
        )
    } else {
        failure
    }
}
