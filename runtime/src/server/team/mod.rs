//! One engine for a whole team, over HTTP.
//!
//! A replica remembers nothing that another would need: each request proves who its caller is, and
//! all that outlives it is in the store.

mod callers;
mod calls;
mod issuer;
mod links;
mod metrics;
mod rate;
mod routes;
mod site;

use std::{net::SocketAddr, num::NonZeroU32, sync::Arc, time::Duration};

use axum::serve::ListenerExt;
pub use callers::{Callers, People};
pub use issuer::{Issuer, Registration};
use tenon_bundle::ErrorCode;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::{Engine, Failure, server::mcp::SseSessions};

/// The usual 128 would make a crowd that connects at once wait for a second try.
const BACKLOG: u32 = 4096;
/// What a call may need after its deadline, to reach the audit log and its client.
const DRAIN_MARGIN: Duration = Duration::from_secs(10);

pub struct TeamOptions {
    pub address: SocketAddr,
    pub callers: Callers,
    /// Where people reach the server, if not at `address`.
    pub public_url: Option<Url>,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<Url>,
    pub max_body_bytes: usize,
    /// For each caller, on each replica.
    pub requests_per_minute: Option<NonZeroU32>,
    pub legacy_sse: bool,
}

pub struct Team {
    engine: Arc<Engine>,
    callers: Callers,
    site: site::Site,
    max_body_bytes: usize,
    rate: Option<rate::RateLimit>,
    metrics: metrics::Metrics,
    sse: Option<Arc<SseSessions>>,
}

/// Serves until SIGTERM or Ctrl-C, and then until the calls under way have ended.
pub async fn serve_http(engine: Engine, options: TeamOptions) -> Result<(), Failure> {
    if engine.options.personal_logins {
        engine
            .connectors
            .iter()
            .try_for_each(|connector| links::check_fit(connector))?;
    }
    engine.store.check().await?;
    let (listener, address) = listen(options.address).map_err(|cause| {
        Failure::new(
            ErrorCode::Conflict,
            format!("cannot listen on {}: {cause}", options.address),
        )
        .hint("Close the program that uses the port, or give --http another address.")
    })?;
    let team = Arc::new(Team {
        engine: Arc::new(engine),
        site: site::Site::new(address, &options),
        callers: options.callers,
        max_body_bytes: options.max_body_bytes,
        rate: options.requests_per_minute.map(rate::RateLimit::new),
        metrics: metrics::Metrics::default(),
        sse: options.legacy_sse.then(Arc::default),
    });
    if let Callers::People(people) = &team.callers {
        tokio::spawn(people.issuer.clone().follow_keys());
    }

    let (told_to_stop, stopping) = (
        stop_signal().map_err(Failure::internal)?,
        CancellationToken::new(),
    );
    // Without it, a reply in two parts waits 40 ms for the client's delayed ACK.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let server = axum::serve(listener, routes::router(team.clone()))
        .with_graceful_shutdown(stopping.clone().cancelled_owned());
    let connections = tokio::spawn(server.into_future());
    let logins = if team.engine.options.personal_logins {
        "personal"
    } else {
        "shared"
    };
    tracing::info!(%address, url = team.site.url("/mcp"), logins, "listening");

    told_to_stop.await;
    stopping.cancel();
    tracing::info!("draining");
    let drain = async {
        team.metrics.no_call_in_flight().await;
        team.sse.iter().for_each(|sessions| sessions.close_all());
        connections.await.ok();
        // A call whose client has gone is still on its way to the audit log.
        team.metrics.no_call_in_flight().await;
    };
    if tokio::time::timeout(team.engine.options.timeout + DRAIN_MARGIN, drain)
        .await
        .is_err()
    {
        tracing::warn!("some connections did not end in time");
    }
    team.engine.finish().await;
    tracing::info!("stopped");
    Ok(())
}

fn listen(address: SocketAddr) -> std::io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    // On Windows it would let two servers share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let bound = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, bound))
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
