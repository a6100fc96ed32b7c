//! What a shared server adds to each tool call.

use std::time::Instant;

use tenon_bundle::{ErrorCode, text::clip};
use tenon_engine::{Failure, Output};

use super::Team;
use crate::mcp::Server;

const MAX_CALLS_IN_FLIGHT: usize = 4096;

impl Team {
    /// Makes the call if there is room and the store answers, and counts it either way.
    pub(crate) async fn run_call(
        &self,
        server: &Server,
        tool: &str,
        call: impl Future<Output = Result<Output, Failure>>,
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
}
