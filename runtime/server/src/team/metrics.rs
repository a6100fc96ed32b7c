//! Counts for Prometheus. No label names a person or a tool, so they can be read without a token.

use std::{collections::BTreeMap, fmt, time::Duration};

use http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::watch;

const BUCKET_SECONDS: [f64; 10] = [0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0];

#[derive(Default)]
pub struct Metrics {
    counts: Mutex<CallCounts>,
    in_flight: watch::Sender<usize>,
}

#[derive(Clone, Default)]
struct CallCounts {
    responses: BTreeMap<u16, u64>,
    outcomes: BTreeMap<String, u64>,
    /// The calls that took no longer than each of `BUCKET_SECONDS`.
    within: [u64; BUCKET_SECONDS.len()],
    seconds: f64,
}

/// Counts as a call in flight until it is dropped.
pub struct InFlight<'a>(&'a watch::Sender<usize>);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|calls| *calls -= 1);
    }
}

impl Metrics {
    /// Nothing, if `limit` calls are in flight already.
    pub fn begin_call(&self, limit: usize) -> Option<InFlight<'_>> {
        let has_room = self.in_flight.send_if_modified(|calls| {
            if *calls >= limit {
                return false;
            }
            *calls += 1;
            true
        });
        if !has_room {
            return None;
        }
        Some(InFlight(&self.in_flight))
    }

    pub async fn no_call_in_flight(&self) {
        self.in_flight
            .subscribe()
            .wait_for(|calls| *calls == 0)
            .await
            .ok();
    }

    pub fn count_response(&self, status: StatusCode) {
        let mut counts = self.counts.lock();
        *counts.responses.entry(status.as_u16()).or_default() += 1;
    }

    pub fn count_call(&self, outcome: String, took: Duration) {
        let seconds = took.as_secs_f64();
        let mut counts = self.counts.lock();
        *counts.outcomes.entry(outcome).or_default() += 1;
        counts.seconds += seconds;
        for (count, bound) in counts.within.iter_mut().zip(BUCKET_SECONDS) {
            *count += u64::from(seconds <= bound);
        }
    }
}

/// Prometheus's text format.
impl fmt::Display for Metrics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.counts.lock().clone();

        let name = "tenon_http_responses_total";
        describe(
            out,
            name,
            "counter",
            "Responses to MCP clients and browsers.",
        )?;
        for (status, count) in &counts.responses {
            writeln!(out, "{name}{{status=\"{status}\"}} {count}")?;
        }

        let name = "tenon_calls_total";
        describe(out, name, "counter", "Tool calls that have ended.")?;
        for (outcome, count) in &counts.outcomes {
            writeln!(out, "{name}{{outcome=\"{outcome}\"}} {count}")?;
        }

        let name = "tenon_call_duration_seconds";
        let help = "How long tool calls took, the API's time included.";
        describe(out, name, "histogram", help)?;
        for (bound, count) in BUCKET_SECONDS.iter().zip(counts.within) {
            writeln!(out, "{name}_bucket{{le=\"{bound}\"}} {count}")?;
        }
        let calls: u64 = counts.outcomes.values().sum();
        writeln!(out, "{name}_bucket{{le=\"+Inf\"}} {calls}")?;
        writeln!(out, "{name}_sum {}", counts.seconds)?;
        writeln!(out, "{name}_count {calls}")?;

        let name = "tenon_calls_in_flight";
        describe(out, name, "gauge", "Tool calls under way.")?;
        writeln!(out, "{name} {}", *self.in_flight.borrow())
    }
}

fn describe(out: &mut fmt::Formatter<'_>, name: &str, kind: &str, help: &str) -> fmt::Result {
    writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}")
}
