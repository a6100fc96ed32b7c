//! What a shared server adds to each tool call.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tenon_bundle::{ErrorCode, text::clip};
use tenon_engine::{Caller, Failure, Output, store::Keep};
use tenon_profiles::random_id;

use super::{Team, links::START};
use crate::mcp::{LoginLink, Server, SharedServer};

const MAX_CALLS_IN_FLIGHT: usize = 4096;
const POLL_EVERY: Duration = Duration::from_millis(500);

#[async_trait]
impl SharedServer for Team {
    async fn run_call(
        &self,
        server: &Server,
        tool: &str,
        call: BoxFuture<'_, Result<Output, Failure>>,
    ) -> Result<Output, Failure> {
        let started = Instant::now();
        let in_flight = self.metrics.begin_call(MAX_CALLS_IN_FLIGHT);
        let result = if in_flight.is_none() {
            let message = "the server is full";
            Err(Failure::new(ErrorCode::ServiceUnavailable, message))
        } else if let Err(failure) = server.engine.store.check().await {
            // Not even a read goes out when it could not be put on record.
            Err(failure)
        } else {
            call.await
        };

        let took = started.elapsed();
        let ms = took.as_millis() as u64;
        let subject = &server.caller.subject;
        let tool = &*clip(tool, 80);
        let outcome = match &result {
            Ok(_) => "ok".to_owned(),
            Err(failure) => failure.code.to_string(),
        };
        if result.is_ok() {
            tracing::debug!(subject, tool, outcome, ms, "call");
        } else {
            tracing::info!(subject, tool, outcome, ms, "call");
        }
        self.metrics.count_call(outcome, took);
        result
    }

    async fn link_for(
        &self,
        caller: &Caller,
        failure: &Failure,
    ) -> Result<Option<LoginLink>, Failure> {
        let engine = self.engine();
        let Some(connector) = failure.login_for() else {
            return Ok(None);
        };
        if !engine.options.personal_logins {
            return Ok(None);
        }
        let id = random_id()?;
        let item = Keep::LoginLink.item(&caller.subject, connector);
        engine.store.keep(Keep::LoginLink, &id, item).await?;
        let url = self.site.url(&format!("{START}/{id}"));
        Ok(Some(LoginLink { id, url }))
    }

    async fn wait_for_link(&self, id: &str) {
        let engine = self.engine();
        let used = async {
            while let Ok(Some(_)) = engine.store.kept(Keep::LoginLink, id).await {
                tokio::time::sleep(POLL_EVERY).await;
            }
        };
        let patience = engine.options.timeout;
        tokio::time::timeout(patience, used).await.ok();
    }

    fn review_link(&self, plan: &str) -> Option<String> {
        self.page_of_plan(plan)
    }
}
