//! The signals that ask a process to stop.

use crate::Failure;

/// Ends at SIGTERM or Ctrl-C. From this call on, neither ends the process by itself.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>, Failure> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate()).map_err(Failure::internal)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Failure::internal)?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Ends at Ctrl-C or Ctrl-Break, or when the console closes. From this call on, none of them ends
/// the process at once.
#[cfg(windows)]
pub fn stop_signal() -> Result<impl Future<Output = ()>, Failure> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
    let mut interrupt = ctrl_c().map_err(Failure::internal)?;
    let mut broken = ctrl_break().map_err(Failure::internal)?;
    let mut closed = ctrl_close().map_err(Failure::internal)?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = broken.recv() => {}
            _ = closed.recv() => {}
        }
    })
}
