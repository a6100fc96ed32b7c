//! One engine for a whole team, over HTTP.
//!
//! A replica remembers nothing that another would need: each request proves who its caller is, and
//! all that outlives it is in the store.

mod callers;
mod calls;
mod form;
mod issuer;
mod links;
mod metrics;
mod rate;
mod review;
mod routes;
mod sign_in;
mod signatures;
mod site;

use std::{net::SocketAddr, num::NonZeroU32, sync::Arc, time::Duration};

use axum::serve::ListenerExt;
pub use callers::{Callers, People};
pub use issuer::{Issuer, Registration};
use tenon_bundle::ErrorCode;
use tenon_engine::{Engine, Failure};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::watch,
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::{
    mcp::{Server, SseSessions, stop_signal},
    review::Applying,
};

/// The usual 128 would make a crowd that connects at once wait for a second try.
const BACKLOG: u32 = 4096;
/// What a call may need after its deadline, to reach the audit log and its client.
const DRAIN_MARGIN: Duration = Duration::from_secs(10);

/// Where a team's server listens, and whom it lets in.
pub struct TeamOptions {
    /// What to listen on.
    pub address: SocketAddr,
    /// Who may call.
    pub callers: Callers,
    /// Where people reach the server, if not at `address`.
    pub public_url: Option<Url>,
    /// Other names that requests may have as their `Host`.
    pub allowed_hosts: Vec<String>,
    /// The web origins whose pages may call the server.
    pub allowed_origins: Vec<Url>,
    /// A request with a bigger body is refused.
    pub max_body_bytes: usize,
    /// For each caller, on each replica.
    pub requests_per_minute: Option<NonZeroU32>,
    /// Serve the older HTTP+SSE transport too.
    pub legacy_sse: bool,
}

/// A running team server.
pub struct Team {
    /// The engine in force, and the caller whose role goes to callers who cannot be told apart.
    servers: watch::Receiver<Server>,
    callers: Callers,
    site: site::Site,
    max_body_bytes: usize,
    rate: Option<rate::RateLimit>,
    metrics: metrics::Metrics,
    sse: Option<Arc<SseSessions>>,
    applying: Applying,
}

impl Team {
    fn engine(&self) -> Arc<Engine> {
        self.servers.borrow().engine.clone()
    }

    /// Waits for the calls under way, for as long as the slowest of them may take.
    async fn drain(&self, connections: JoinHandle<std::io::Result<()>>) {
        let engine = self.engine();
        let mut longest = engine.options.timeout;
        for connector in &engine.connectors {
            longest = longest.max(connector.mount.settings.time_limit().unwrap_or_default());
        }
        let ended = async {
            self.applying.finish().await;
            self.metrics.no_call_in_flight().await;
            if let Some(sessions) = &self.sse {
                sessions.close_all();
            }
            connections.await.ok();
            // A call whose client has gone is still on its way to the audit log.
            self.metrics.no_call_in_flight().await;
        };
        let patience = longest + DRAIN_MARGIN;
        if tokio::time::timeout(patience, ended).await.is_err() {
            tracing::warn!("some connections did not end in time");
        }
        engine.finish().await;
    }
}

/// Refuses an engine that is to have personal logins, if one of its connectors cannot.
pub fn check_logins(engine: &Engine) -> Result<(), Failure> {
    if engine.options.personal_logins {
        for connector in &engine.connectors {
            links::check_fit(connector)?;
        }
    }
    Ok(())
}

/// Refuses a browser's session as the login that everyone shares. One that is made later fails
/// each call instead.
async fn check_shared_logins(engine: &Engine) -> Result<(), Failure> {
    for connector in &engine.connectors {
        if !connector.mount.installed || connector.unattended_method().is_some() {
            continue;
        }
        let stored = engine.store.login_summary(connector.name(), "local").await;
        let stored = stored.ok().flatten().map(|login| login.method);
        let method = connector.choose_method(stored.as_deref());
        if method.is_ok_and(|method| method.is_browser()) {
            return Err(tenon_http::browser::not_for_a_team(connector));
        }
    }
    Ok(())
}

/// Answers each request with the newest of `servers`: until SIGTERM or Ctrl-C, and then until the
/// calls under way have ended.
pub async fn serve(servers: watch::Receiver<Server>, options: TeamOptions) -> Result<(), Failure> {
    let first = servers.borrow().engine.clone();
    check_logins(&first)?;
    first.store.check().await?;
    let logins = if first.options.personal_logins {
        "personal"
    } else {
        check_shared_logins(&first).await?;
        "shared"
    };
    drop(first);
    let (listener, address) = listen(options.address).map_err(|cause| {
        let message = format!("cannot listen on {}: {cause}", options.address);
        Failure::new(ErrorCode::Conflict, message)
            .hint("Close the program that uses the port, or give --http another address.")
    })?;
    let team = Arc::new(Team {
        servers,
        site: site::Site::new(address, &options),
        callers: options.callers,
        max_body_bytes: options.max_body_bytes,
        rate: options.requests_per_minute.map(rate::RateLimit::new),
        metrics: metrics::Metrics::default(),
        sse: options.legacy_sse.then(Arc::default),
        applying: Applying::default(),
    });
    if let Callers::People(people) = &team.callers {
        tokio::spawn(people.issuer.clone().follow_keys());
    }

    let told_to_stop = stop_signal()?;
    let stopping = CancellationToken::new();
    // Without it, a reply in two parts waits 40 ms for the client's delayed ACK.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let server = axum::serve(listener, routes::router(team.clone()))
        .with_graceful_shutdown(stopping.clone().cancelled_owned());
    let connections = tokio::spawn(server.into_future());
    tracing::info!(%address, url = team.site.url("/mcp"), logins, "listening");

    told_to_stop.await;
    stopping.cancel();
    tracing::info!("draining");
    team.drain(connections).await;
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
