//! Waiting for a long call at a terminal.

use std::{pin::pin, time::Duration};

use indicatif::ProgressBar;
use tenon_engine::{CallContext, Failure};
use tenon_server::mcp::stop_signal;

const PROGRESS_EVERY: Duration = Duration::from_millis(250);

/// Shows how far `call` has got. Ctrl-C cancels it and lets it end, so that it is on record and
/// loses no login.
pub async fn with_progress<T>(
    context: &CallContext,
    call: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let mut told_to_stop = pin!(stop_signal()?);
    let mut call = pin!(call);
    // It draws nothing unless standard error is a terminal, and clears itself when dropped.
    let spinner = ProgressBar::new_spinner();
    let mut ticks = tokio::time::interval(PROGRESS_EVERY);
    ticks.reset();
    loop {
        tokio::select! {
            outcome = &mut call => return outcome,
            () = &mut told_to_stop => {
                context.cancel.cancel();
                return call.await;
            }
            _ = ticks.tick() => {
                if let Some(words) = context.progress.describe() {
                    spinner.set_message(words);
                }
            }
        }
    }
}
