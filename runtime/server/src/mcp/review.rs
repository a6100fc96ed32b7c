//! Asks about a plan on the review page, where the client could not.

use std::sync::Arc;

use tenon_engine::{Caller, Failure};
use tokio::sync::watch;

use super::server::{McpContext, Server};
use crate::review::{LocalReview, Opener};

/// A review page that acts as the newest of `servers`.
pub fn review_page(servers: watch::Receiver<Server>, opener: Opener) -> LocalReview {
    let current = move || {
        let server = servers.borrow();
        (server.engine.clone(), Caller::clone(&server.caller))
    };
    LocalReview::new(Arc::new(current), opener)
}

impl Server {
    /// Ends well once the person has answered, whatever they said. Otherwise it gives back the
    /// `unapproved` call's failure, which never holds the link.
    pub(super) async fn ask_on_the_page(
        &self,
        unapproved: Failure,
        context: &McpContext,
    ) -> Result<(), Failure> {
        let Some(approval) = unapproved.approval().cloned() else {
            return Err(unapproved);
        };
        let Some(plan) = approval.plan() else {
            return Err(unapproved);
        };
        if let Some(link) = self.team.as_ref().and_then(|team| team.review_link(plan)) {
            return Err(unapproved.reviewed_at(link));
        }
        let Some(page) = &self.review else {
            return Err(unapproved);
        };
        let has_answered = tokio::select! {
            has_answered = page.ask(&approval) => has_answered?,
            () = context.ct.cancelled() => false,
            () = self.client_gone.cancelled() => false,
        };
        if has_answered {
            Ok(())
        } else {
            Err(unapproved)
        }
    }
}
