//! The signals that ask a process to stop.

use tenon_engine::Failure;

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

/// Ends when the terminal or the SSH session that the process runs in goes away. Only a server on
/// standard input wants that: any other may be running under `nohup`.
#[cfg(unix)]
pub(super) fn hang_up() -> Result<impl Future<Output = ()>, Failure> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut hang_up = signal(SignalKind::hangup()).map_err(Failure::internal)?;
    Ok(async move {
        hang_up.recv().await;
    })
}

/// Windows tells of a closed console through [`stop_signal`].
#[cfg(windows)]
pub(super) fn hang_up() -> Result<impl Future<Output = ()>, Failure> {
    Ok(std::future::pending())
}
