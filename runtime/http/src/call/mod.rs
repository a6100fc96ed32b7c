//! One step of a call over HTTP: its request, its way through redirects, and what its reply comes to.

mod answer;
mod hop;
mod preview;
mod recording;
mod request;
mod routes;

use std::sync::Arc;

use async_trait::async_trait;
use tenon_bundle::{Effect, ErrorCode};
use tenon_engine::{
    Answer, Cause, Connector, Failure, Written,
    backend::{CallScope, Draft, Intent, Prepared},
};
use url::Url;

use self::{hop::CallHops, request::LoginParts};
use crate::{
    Exchange, HttpApi, Outgoing,
    auth::{Logins, Session, Signer},
    net,
    protocol::{self, ProtocolCache},
};

/// What every stage of one request works from.
#[derive(Clone, Copy)]
pub(crate) struct HttpCall<'a> {
    pub logins: &'a Arc<Logins>,
    pub loaded: &'a ProtocolCache,
    pub exchange: Option<&'a dyn Exchange>,
    pub draft: &'a Draft<'a>,
    pub scope: &'a CallScope<'a>,
}

/// A request that has only to be signed and sent.
pub(crate) struct ReadyRequest<'a> {
    call: HttpCall<'a>,
    signer: Option<Signer<'a>>,
    request: Outgoing,
    intent: Intent,
}

impl<'a> HttpCall<'a> {
    pub async fn prepare(self) -> Result<ReadyRequest<'a>, Failure> {
        let mut session = None;
        if !self.exchange.is_some_and(Exchange::replaces_the_network) {
            session = self.logins.session(self.scope.account()).await?;
        }
        require_own_login(&self.api().connector, self.scope, session.as_deref())?;
        let signer = session.map(|session| Signer::new(self.logins, session, self.scope.caller));
        let mut login = LoginParts::None;
        if let Some(signer) = &signer {
            self.scope.journal.add_secrets(&signer.session.masker());
            if signer.session.may_go_to(self.server()?) {
                login = LoginParts::Real(signer);
            }
        }
        let request = request::build(self, login)?;
        let intent = request::intent(self, &request, self.draft.link.is_some())?;
        Ok(ReadyRequest {
            call: self,
            signer,
            request,
            intent,
        })
    }

    fn api(self) -> &'a HttpApi {
        &self.logins.api
    }

    fn server(self) -> Result<&'a Url, Failure> {
        Ok(self
            .api()
            .servers()?
            .of(self.draft.step.request.as_http().server))
    }

    fn context(self) -> Result<protocol::ProtocolContext<'a>, Failure> {
        let connector = &self.api().connector;
        Ok(protocol::ProtocolContext {
            server: self.server()?,
            bundle: &connector.bundle,
            loaded: self.loaded,
            uploads: self.scope.uploads,
            deadline: self.scope.deadline.end(),
            encoding: connector.encoding(),
            max_stream_bytes: self.scope.max_stream_bytes,
        })
    }

    fn is_permitted(self, request: &Outgoing) -> Result<bool, Failure> {
        Ok(self.api().servers()?.permit(&request.method, &request.url))
    }

    /// `lead` starts the message, and says how the call came to this URL.
    fn check_endpoint(self, request: &Outgoing, lead: &str) -> Result<(), Failure> {
        if self.is_permitted(request)? {
            return Ok(());
        }
        let message = format!(
            "{lead} {} {}, which is not one of the connector's permitted endpoints",
            request.method,
            net::without_query(&request.url)
        );
        Err(Failure::new(ErrorCode::PermissionDenied, message).because(Cause::OutsideEndpoints).hint(
            "Do not retry. If the address is right, the user can add it to `endpoints` in connector.yaml.",
        ))
    }
}

/// Many APIs answer a stranger with 404 or an empty list, which would never lead to a login.
pub(crate) fn require_own_login(
    connector: &Connector,
    scope: &CallScope<'_>,
    session: Option<&Session>,
) -> Result<(), Failure> {
    if scope.person.is_some() && !connector.bundle.manifest.auth.is_empty() && session.is_none() {
        let message = format!("you have not logged in to {}", connector.name());
        return Err(Failure::new(ErrorCode::AuthRequired, message));
    }
    Ok(())
}

#[async_trait]
impl Prepared for ReadyRequest<'_> {
    fn intent(&self) -> &Intent {
        &self.intent
    }

    async fn send(&mut self) -> Result<Answer, Failure> {
        let journal = self.call.scope.journal;
        let mut hops = CallHops::new(self.call, self.signer.as_ref());
        let (arrival, url) = net::follow(&mut hops, self.request.clone()).await?;
        journal.set_status(arrival.reply.status.as_u16());
        let answer = answer::read(self.call, &hops, arrival, url);
        if self.intent.effect != Effect::Read {
            let failure = answer.as_ref().err();
            let written =
                how_far_the_write_got(failure, hops.carries_the_write, journal.current_write());
            journal.set_current_write(written);
        }
        if let (Ok(_), Some(signer)) = (&answer, &self.signer) {
            self.call.logins.note_success(&signer.session);
        }
        match answer {
            Err(failure)
                if hops.forbidden_to_a_stranger && failure.code == ErrorCode::PermissionDenied =>
            {
                Err(failure.recoded(ErrorCode::AuthRequired))
            }
            other => other,
        }
    }

    async fn renew_login(&mut self, mut refusal: Failure) -> Result<(), Failure> {
        let session = self.signer.as_ref().map(|signer| &signer.session);
        let Some(refused) = session.filter(|session| !session.is_on_trial()) else {
            return Err(refusal);
        };
        if !self
            .call
            .api()
            .servers()?
            .all()
            .any(|server| refused.may_go_to(server))
        {
            refusal.message += "; the stored login is for another address, and was not sent";
            return Err(refusal);
        }
        match self.call.logins.renew(refused).await {
            Err(cause) if cause.code == ErrorCode::AuthRequired => {
                refusal.message += &format!("; {cause}");
                Err(refusal)
            }
            renewed => renewed.map(drop),
        }
    }
}

/// `answers_the_write` is false when the reply is from a page that the write redirected to. Then
/// `before` is what that redirect said.
fn how_far_the_write_got(
    failure: Option<&Failure>,
    answers_the_write: bool,
    before: Written,
) -> Written {
    let Some(failure) = failure else {
        return Written::Done;
    };
    match failure.cause {
        Cause::LoginSuspected => Written::Maybe,
        _ if !answers_the_write => before,
        Cause::ReplyUnclear => Written::Maybe,
        // A crash or a gateway's error does not say whether the work was done, unless one of the
        // connector's rules knows it for a refusal of the arguments.
        Cause::ApiRefused
            if failure.code != ErrorCode::ValidationError
                && matches!(failure.status, Some(500 | 502 | 504 | 520..=528 | 598..)) =>
        {
            Written::Maybe
        }
        Cause::ApiRefused | Cause::LoginRefused => Written::Nothing,
        // The API accepted it, and then its reply did not fit.
        _ => Written::Done,
    }
}
