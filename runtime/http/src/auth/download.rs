//! Fetches a document that is behind a connector's login, such as its own spec.

use std::sync::Arc;

use async_trait::async_trait;
use tenon_bundle::text::plain;
use tenon_engine::Failure;
use url::Url;

use super::{Logins, Session, Signer};
use crate::{
    Download, Outgoing,
    net::{Incoming, Sender},
};

struct WithLogin<'a> {
    logins: &'a Arc<Logins>,
    session: &'a Arc<Session>,
}

#[async_trait]
impl Sender for WithLogin<'_> {
    async fn start(&self, mut request: Outgoing) -> Result<Incoming, Failure> {
        let api = &self.logins.api;
        let signer = Signer::new(self.logins, self.session.clone(), "local");
        if !signer.may_sign(&request.url)? {
            return api.http.start(request).await;
        }
        for (target, value) in api.connector.fixed()? {
            request.put(target, &plain(&value))?;
        }
        signer.send(request).await
    }
}

impl Logins {
    /// Nothing, if this machine's user has no login that may go to `url`.
    pub async fn download(self: &Arc<Self>, url: &Url) -> Result<Option<Download>, Failure> {
        let Some(session) = self.session("local").await? else {
            return Ok(None);
        };
        if !Signer::new(self, session.clone(), "local").may_sign(url)? {
            return Ok(None);
        }
        let mut outcome = self.download_with(&session, url).await;
        if may_be_a_refusal(&outcome)
            && let Ok(renewed) = self.renew(&session).await
        {
            outcome = self.download_with(&renewed, url).await;
        }
        outcome.map(Some)
    }

    async fn download_with(
        self: &Arc<Self>,
        session: &Arc<Session>,
        url: &Url,
    ) -> Result<Download, Failure> {
        let sender = WithLogin {
            logins: self,
            session,
        };
        Download::start(&sender, url).await
    }
}

/// An expired login is also answered with a login page, or with a line of JSON and status 200.
fn may_be_a_refusal(outcome: &Result<Download, Failure>) -> bool {
    const SHORTEST_SPEC_BYTES: u64 = 200;
    match outcome {
        Err(failure) => matches!(failure.status, Some(401 | 403)),
        Ok(download) => {
            let is_a_page = download
                .media_type()
                .is_some_and(|it| it.subtype() == mime::HTML);
            is_a_page
                || download
                    .length()
                    .is_some_and(|bytes| bytes < SHORTEST_SPEC_BYTES)
        }
    }
}
