//! What a shared server adds to each tool call.

use std::time::Instant;

use tenon_bundle::{ErrorCode, text::clip};

use super::Team;
use crate::{Caller, Connector, Failure, Output};

const MAX_CALLS_IN_FLIGHT: usize = 4096;

impl Team {
    /// Makes the call if there is room and the store answers, and counts it either way.
    pub(crate) async fn attend(
        &self,
        caller: &Caller,
        tool: &str,
        call: impl Future<Output = Result<Output, Failure>>,
    ) -> Result<Output, Failure> {
        let (started, in_flight) = (Instant::now(), self.metrics.begin_call(MAX_CALLS_IN_FLIGHT));
        let result = async {
            in_flight
                .as_ref()
                .ok_or_else(|| Failure::new(ErrorCode::ServiceUnavailable, "the server is full"))?;
            // Not even a read goes out when it could not be put on record.
            self.engine.store.check().await?;
            call.await
        }
        .await;
        let outcome = result
            .as_ref()
            .map_or_else(|failure| failure.code.to_string(), |_| "ok".to_owned());
        let (subject, tool, took) = (&caller.subject, &*clip(tool, 80), started.elapsed());
        match result {
            Ok(_) => tracing::debug!(subject, tool, outcome, ms = took.as_millis() as u64, "call"),
            Err(_) => tracing::info!(subject, tool, outcome, ms = took.as_millis() as u64, "call"),
        }
        self.metrics.count_call(outcome, took);
        result
    }

    pub(super) fn connector(&self, name: &str) -> Option<&Connector> {
        self.engine
            .connectors
            .iter()
            .find(|connector| connector.name() == name)
            .map(|found| &**found)
    }
}
