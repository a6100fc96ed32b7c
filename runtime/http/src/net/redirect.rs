//! The one loop that follows redirects, for calls, logins and downloads alike.
//!
//! reqwest's own loop is no use here: it forwards `X-API-Key` to other origins, and cannot sign or
//! refuse a hop.

use async_trait::async_trait;
use http::{Method, StatusCode, header};
use tenon_engine::Failure;
use url::Url;

use super::{Outgoing, Reply};

const MAX_REDIRECTS: usize = 5;

/// One redirect, before it is followed.
pub(crate) struct Redirect<'a> {
    pub status: StatusCode,
    /// The request that was answered.
    pub from: &'a Outgoing,
    /// The request that would follow.
    pub to: &'a Outgoing,
}

impl Redirect<'_> {
    /// Whether the server asks for the very same request elsewhere, having done nothing.
    pub fn repeats_the_request(&self) -> bool {
        repeats_the_request(self.status)
    }
}

/// How one kind of request is sent, and which redirects it takes.
#[async_trait]
pub(crate) trait Hops: Send {
    /// A reply, or at least its head.
    type Arrival: AsRef<Reply> + Send;

    /// Sends one hop. Credentials are added here, so that each origin gets only its own.
    async fn send(&mut self, request: &Outgoing) -> Result<Self::Arrival, Failure>;

    /// Whether to go on. If not, the redirect itself is the answer.
    fn follows(&mut self, redirect: &Redirect<'_>) -> Result<bool, Failure>;
}

/// The last answer, and the URL that gave it.
pub(crate) async fn follow<R: Hops>(
    route: &mut R,
    mut request: Outgoing,
) -> Result<(R::Arrival, Url), Failure> {
    for _ in 0..=MAX_REDIRECTS {
        let answer = route.send(&request).await?;
        let status = answer.as_ref().status;
        let Some(location) = answer.as_ref().location(&request.url) else {
            return Ok((answer, request.url));
        };
        let next = redirected(request.clone(), status, location);
        let redirect = Redirect {
            status,
            from: &request,
            to: &next,
        };
        if !route.follows(&redirect)? {
            return Ok((answer, request.url));
        }
        request = next;
    }
    Err(Failure::upstream(format!(
        "the server redirects more than {MAX_REDIRECTS} times"
    )))
}

fn repeats_the_request(status: StatusCode) -> bool {
    status == StatusCode::TEMPORARY_REDIRECT || status == StatusCode::PERMANENT_REDIRECT
}

fn redirected(request: Outgoing, status: StatusCode, location: Url) -> Outgoing {
    let mut next = request.moved_to(location);
    let only_fetches = next.method == Method::GET || next.method == Method::HEAD;
    if !only_fetches && !repeats_the_request(status) {
        next.method = Method::GET;
        next.body = None;
        next.headers.remove(header::CONTENT_TYPE);
    }
    next
}
