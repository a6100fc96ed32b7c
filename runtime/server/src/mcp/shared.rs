//! What MCP asks of a server that several people share.

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tenon_engine::{Caller, Failure, Output};

/// A page at which a person gives the server their own login.
pub(crate) struct LoginLink {
    pub id: String,
    pub url: String,
}

#[async_trait]
pub(crate) trait SharedServer: Send + Sync {
    /// Makes the call if there is room and the store answers, and counts it either way.
    async fn run_call(
        &self,
        server: &super::Server,
        tool: &str,
        call: BoxFuture<'_, Result<Output, Failure>>,
    ) -> Result<Output, Failure>;

    /// A link by which the caller can mend this failure, if a login of their own would.
    async fn link_for(
        &self,
        caller: &Caller,
        failure: &Failure,
    ) -> Result<Option<LoginLink>, Failure>;

    /// Gives a person who has just opened a link as long as a call may take to finish with it.
    async fn wait_for_link(&self, id: &str);

    /// The address of a plan's page, if people can review here.
    fn review_link(&self, plan: &str) -> Option<String>;
}
