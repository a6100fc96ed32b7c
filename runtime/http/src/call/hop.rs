//! A call's way through redirects: what each hop carries, and what a redirect says about a write.

use async_trait::async_trait;
use http::{Method, StatusCode, header::AUTHORIZATION};
use tenon_bundle::{Effect, ErrorCode};
use tenon_engine::{
    Answer, Cause, Failure, Written,
    answer::{Data, Notes},
};
use url::Url;

use super::{
    HttpCall,
    recording::{masked_reply, masked_request},
    request::{self, LoginParts},
};
use crate::{
    Outgoing, Reply,
    auth::Signer,
    net::{Hops, Incoming, Redirect, without_query},
    protocol,
    reply::{self, login_page::is_login_address},
};

/// One hop's reply.
pub(super) struct Arrival {
    pub reply: Reply,
    /// It is a stream that had not ended when Tenon left it.
    pub left_open: bool,
    /// Its body went to disk.
    pub saved: Option<Answer>,
}

impl AsRef<Reply> for Arrival {
    fn as_ref(&self) -> &Reply {
        &self.reply
    }
}

pub(super) struct CallHops<'a> {
    call: HttpCall<'a>,
    signer: Option<&'a Signer<'a>>,
    /// The next hop carries the step's write. After a 302 or a 303, hops only fetch its result.
    pub carries_the_write: bool,
    /// Where a write's redirect said that its result is.
    pub result_location: Option<Url>,
    /// A redirect that leads outside the endpoints, and was not followed.
    pub unfollowed: Option<Url>,
    /// The last hop carried no login and got a 403, as Django REST Framework answers a stranger.
    pub forbidden_to_a_stranger: bool,
}

impl<'a> CallHops<'a> {
    pub fn new(call: HttpCall<'a>, signer: Option<&'a Signer<'a>>) -> Self {
        Self {
            call,
            signer,
            carries_the_write: call.draft.step.effect != Effect::Read,
            result_location: None,
            unfollowed: None,
            forbidden_to_a_stranger: false,
        }
    }

    fn set_write(&self, written: Written) {
        if self.carries_the_write {
            self.call.scope.journal.set_current_write(written);
        }
    }

    async fn save_if_a_file(&self, incoming: &mut Incoming) -> Result<Option<Answer>, Failure> {
        let call = self.call;
        let Some(destination) = &call.scope.downloads else {
            return Ok(None);
        };
        // A multipart SOAP reply is an envelope to open, however much it looks like a file.
        let is_soap = matches!(self.call.draft.step.request, tenon_bundle::Request::Soap(_));
        if is_soap || !self.call.draft.reply_is_the_result || !reply::is_a_file(incoming).await? {
            return Ok(None);
        }
        let expected = incoming.length;
        // A big file takes as long as it takes, so long as bytes keep coming.
        let on_progress = |bytes| {
            call.scope.deadline.renew();
            call.scope.progress.set_downloaded(bytes, expected);
        };
        let masker = call.scope.journal.masker();
        let mut notes = Notes::default();
        let file = reply::save(incoming, destination, &masker, &mut notes, on_progress).await?;
        Ok(Some(Answer {
            notes,
            ..Data::Saved(file).into()
        }))
    }

    /// A 301, 302 or 303 to a request that is not a GET. The next hop would be a GET with no body.
    fn check_change_to_get(&self, redirect: &Redirect<'_>) -> Result<(), Failure> {
        let method = &redirect.from.method;
        let target = without_query(&redirect.to.url);
        match redirect.status {
            StatusCode::SEE_OTHER => Ok(()),
            // RFC 9110, section 15.4.3: only a POST may turn into a GET.
            StatusCode::FOUND if method == Method::POST => Ok(()),
            StatusCode::FOUND => Err(Failure::new(
                ErrorCode::OutcomeUnknown,
                format!(
                    "the API answered {method} with a redirect to {target}, which does not say whether it was carried out"
                ),
            )),
            _ => {
                self.set_write(Written::Nothing);
                Err(Failure::upstream(format!("the API has moved to {target}"))
                    .hint("Ask the user to correct the base URL."))
            }
        }
    }
}

#[async_trait]
impl Hops for CallHops<'_> {
    type Arrival = Arrival;

    async fn send(&mut self, readable: &Outgoing) -> Result<Arrival, Failure> {
        let call = self.call;
        let stand_in = call.exchange;
        if let Some(replayed) = stand_in.and_then(|exchange| exchange.replay(readable)) {
            return Ok(Arrival {
                reply: replayed?,
                left_open: false,
                saved: None,
            });
        }
        let protocol = protocol::of(&self.call.draft.step.request);
        let context = call.context()?;
        let mut request = readable.clone();
        protocol.frame(&context, &mut request)?;

        let signer = match self.signer {
            Some(signer) if signer.may_sign(&request.url)? => Some(signer),
            _ => None,
        };
        let is_a_stranger = signer.is_none() && !request.headers.contains_key(AUTHORIZATION);

        self.set_write(Written::Maybe);
        let started = match signer {
            Some(signer) => signer.send(request).await,
            None => call.api().http.start(request).await,
        };
        let mut incoming = match started {
            Ok(incoming) => incoming,
            Err(failure) => {
                // Every other failure comes before the request leaves.
                if failure.code != ErrorCode::OutcomeUnknown {
                    self.set_write(Written::Nothing);
                }
                return Err(failure);
            }
        };
        call.scope.journal.set_status(incoming.head.status.as_u16());
        self.forbidden_to_a_stranger =
            is_a_stranger && incoming.head.status == StatusCode::FORBIDDEN;
        if let Some(signer) = signer {
            call.scope.journal.add_secrets(&signer.session.masker());
        }
        if let Some(saved) = self.save_if_a_file(&mut incoming).await? {
            return Ok(Arrival {
                reply: incoming.head,
                left_open: false,
                saved: Some(saved),
            });
        }
        let received = protocol.receive(&context, incoming).await?;
        if let Some(exchange) = stand_in {
            let masker = call.scope.journal.masker();
            let mut request = readable.clone();
            // A recorded call is replayed with no login, so its body must be the one without it.
            if request.body.is_some() && signer.is_some_and(|it| it.session.fills_anything()) {
                request.body = request::build(call, LoginParts::None)?.body;
            }
            let request = masked_request(request, &masker);
            exchange.observe(&request, &masked_reply(&received.reply, &masker));
        }
        Ok(Arrival {
            reply: received.reply,
            left_open: received.left_open,
            saved: None,
        })
    }

    fn follows(&mut self, redirect: &Redirect<'_>) -> Result<bool, Failure> {
        let from = &redirect.from.url;
        let to = &redirect.to.url;
        // A GET that acts has moved if it gets a 301, like one that reads.
        let was_not_carried_out = redirect.repeats_the_request()
            || (redirect.status == StatusCode::MOVED_PERMANENTLY
                && redirect.from.method == redirect.to.method);
        if was_not_carried_out {
            self.set_write(Written::Nothing);
        }
        let says_done = self.carries_the_write && redirect.status == StatusCode::SEE_OTHER;
        let is_the_provider = self.signer.is_some_and(|it| it.session.signed_in_at(to));
        if is_the_provider || (is_login_address(to, from) && !is_login_address(from, from)) {
            // Some login filters answer 303 too, so only the page that it leads to can tell.
            if !says_done || !self.call.is_permitted(redirect.to)? {
                let message = format!("the API redirects to a login page, {}", without_query(to));
                let failure = Failure::new(ErrorCode::AuthRequired, message);
                return Err(failure.because(Cause::LoginSuspected));
            }
        } else if says_done {
            self.set_write(Written::Done);
        }
        if redirect.from.method != redirect.to.method {
            self.check_change_to_get(redirect)?;
        }
        let body_holds_the_login =
            redirect.to.body.is_some() && self.signer.is_some_and(|it| it.session.fills_anything());
        if body_holds_the_login && to.origin() != from.origin() {
            let target = without_query(to);
            let message = format!("the API redirects to {target}, and the body holds the login");
            return Err(Failure::upstream(message));
        }
        if self.carries_the_write && !was_not_carried_out {
            self.carries_the_write = false;
            self.result_location = Some(to.clone());
        }
        let call = self.call;
        let link_is_the_answer = self.call.draft.reply_is_the_result
            && redirect.to.method == Method::GET
            && call.scope.redactions.is_empty()
            && !self.carries_the_write
            && call.scope.journal.current_write() != Written::Maybe;
        if link_is_the_answer && !call.is_permitted(redirect.to)? {
            self.unfollowed = Some(to.clone());
            return Ok(false);
        }
        call.check_endpoint(redirect.to, "the API redirects to")?;
        call.scope
            .guard
            .check(&request::intent(call, redirect.to, true)?)?;
        Ok(true)
    }
}
