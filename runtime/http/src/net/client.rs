//! The one HTTP client. It follows no redirect, and repeats only what HTTP/2 has turned away unread.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use http::{HeaderMap, HeaderValue, Method, header};
use parking_lot::Mutex;
use reqwest::{Client, Proxy};
use tenon_bundle::ErrorCode;
use tenon_engine::Failure;
use tenon_profiles::{Network, ProxyChoice};
use tower::util::MapFutureLayer;
use url::Origin;

use super::{
    Incoming, Outgoing, Reply, SetupError, fault, http2::TurnedAway, is_loopback, no_answer, tls,
};

pub(crate) const GRPC_MEDIA_TYPE: &str = "application/grpc";
pub(crate) const SIDE_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TURNED_AWAY: u32 = 3;
const PAUSE_WHEN_TURNED_AWAY: Duration = Duration::from_millis(50);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// What a request needs of its client.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ClientKind {
    tls: bool,
    loopback: bool,
    grpc: bool,
    only_http1: bool,
}

impl ClientKind {
    fn of(request: &Outgoing) -> Self {
        let media_type = request.headers.get(header::CONTENT_TYPE);
        Self {
            tls: request.url.scheme() == "https",
            loopback: is_loopback(&request.url),
            grpc: media_type.is_some_and(|media| media == GRPC_MEDIA_TYPE),
            only_http1: false,
        }
    }
}

/// Sends requests with one connector's certificates and proxy.
#[derive(Clone)]
pub struct Http {
    network: Network,
    /// Header names go out as `Content-Type`, for servers that know no other case.
    title_case_headers: bool,
    /// It opens one connection, and no other.
    is_pinned: bool,
    /// The origins that have asked for HTTP/1.1.
    without_http2: Arc<Mutex<HashSet<Origin>>>,
    /// Reading the trust store takes milliseconds, so a client is built only when needed.
    clients: Arc<Mutex<HashMap<ClientKind, Client>>>,
}

/// The connections that several connectors share. An idle one for each of hundreds would use up the
/// file descriptors.
#[derive(Default)]
pub struct Connections(Mutex<Vec<Http>>);

impl Http {
    /// A client that has opened nothing yet.
    pub fn new(network: Network) -> Self {
        Self {
            network,
            title_case_headers: false,
            is_pinned: false,
            without_http2: Arc::default(),
            clients: Arc::default(),
        }
    }

    /// A client that uses the same connections as others with the same settings.
    pub(crate) fn sharing(
        connections: &Connections,
        network: Network,
        title_case_headers: bool,
    ) -> Self {
        let mut known = connections.0.lock();
        let is_alike =
            |it: &&Self| it.network == network && it.title_case_headers == title_case_headers;
        if let Some(alike) = known.iter().find(is_alike) {
            return alike.clone();
        }
        let new = Self {
            title_case_headers,
            ..Self::new(network)
        };
        known.push(new.clone());
        new
    }

    /// A client whose requests all go over one HTTP/1.1 connection of its own, for a login that
    /// authenticates the connection.
    pub(crate) fn pinned(&self) -> Self {
        Self {
            is_pinned: true,
            clients: Arc::default(),
            ..self.clone()
        }
    }

    /// Checks that the certificates and the proxy can be used.
    pub fn check(&self) -> Result<(), SetupError> {
        let kind = ClientKind {
            tls: false,
            loopback: true,
            grpc: false,
            only_http1: false,
        };
        self.build(kind)?;
        Ok(())
    }

    /// Sends a request of Tenon's own, such as a login's, with a deadline of its own.
    pub async fn fetch(&self, request: Outgoing) -> Result<Reply, Failure> {
        let url = request.url.clone();
        let whole = async { self.start(request).await?.read().await };
        match tokio::time::timeout(SIDE_REQUEST_TIMEOUT, whole).await {
            Ok(reply) => reply,
            Err(_) => Err(no_answer(&url)),
        }
    }

    /// Sends a request, and waits for the head of its reply.
    pub(crate) async fn start(&self, mut outgoing: Outgoing) -> Result<Incoming, Failure> {
        let may_have_body = [Method::POST, Method::PUT, Method::PATCH].contains(&outgoing.method);
        if may_have_body && outgoing.body.is_none() {
            // IIS and others answer 411 without it.
            outgoing.headers.insert(header::CONTENT_LENGTH, 0.into());
        }
        let mut kind = ClientKind::of(&outgoing);
        let origin = outgoing.url.origin();
        for attempt in 0..MAX_TURNED_AWAY {
            kind.only_http1 = !kind.grpc && self.without_http2.lock().contains(&origin);
            let mut request = reqwest::Request::new(outgoing.method.clone(), outgoing.url.clone());
            *request.headers_mut() = outgoing.headers.clone();
            *request.body_mut() = outgoing.body.clone().map(Into::into);
            let error = match self.client(kind)?.execute(request).await {
                Ok(response) => {
                    return Ok(Incoming::new(response, outgoing.method != Method::HEAD));
                }
                Err(error) => error,
            };
            match TurnedAway::by(&error) {
                Some(TurnedAway::ForNow) => {
                    tokio::time::sleep(PAUSE_WHEN_TURNED_AWAY * attempt).await
                }
                Some(TurnedAway::NeedsHttp1) => {
                    self.without_http2.lock().insert(origin.clone());
                }
                None => {
                    let mut failure = fault::broken(&error, &outgoing.url);
                    // A server that speaks something else, or wants TLS, just hangs up.
                    if kind.grpc && failure.code == ErrorCode::OutcomeUnknown {
                        failure.message +=
                            "; check that this is a gRPC port, and whether it needs TLS";
                    }
                    return Err(failure);
                }
            }
        }
        Err(fault::turned_away(&outgoing.url))
    }

    fn client(&self, kind: ClientKind) -> Result<Client, Failure> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&kind) {
            return Ok(client.clone());
        }
        let client = self.build(kind).map_err(|cause| {
            Failure::new(ErrorCode::ServiceUnavailable, cause.to_string()).hint(
                "Tell the user: `tenon connector set` changes the certificates and the proxy.",
            )
        })?;
        clients.insert(kind, client.clone());
        Ok(client)
    }

    fn build(&self, kind: ClientKind) -> Result<Client, SetupError> {
        // Fails only if a provider is already installed.
        #[expect(
            deprecated,
            reason = "ring builds everywhere with no C toolchain beyond a compiler"
        )]
        rustls::crypto::ring::default_provider()
            .install_default()
            .ok();
        let mut builder = Client::builder()
            .user_agent(concat!("tenon/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            // Old servers send these, and browsers and curl take them.
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            // Servers disagree on whether deflate has a zlib wrapper, so it is read but not offered.
            .default_headers(HeaderMap::from_iter([(
                header::ACCEPT_ENCODING,
                HeaderValue::from_static("gzip,br"),
            )]));
        if self.title_case_headers {
            builder = builder.http1_title_case_headers();
        }
        if kind.grpc {
            builder = builder.http2_prior_knowledge();
        }
        if self.is_pinned {
            let has_connected = Arc::new(AtomicBool::new(false));
            let layer = MapFutureLayer::new(move |connecting| {
                connect_if(!has_connected.swap(true, Ordering::SeqCst), connecting)
            });
            builder = builder.connector_layer(layer).tls_info(true);
        }
        let only_http1 = self.is_pinned || kind.only_http1;
        if only_http1 {
            builder = builder.http1_only();
        }
        if self.network.ca_file.is_some() || self.network.client_cert.is_some() {
            let protocols: &[&str] = if kind.grpc {
                &["h2"]
            } else if only_http1 {
                &["http/1.1"]
            } else {
                &["h2", "http/1.1"]
            };
            builder = builder.tls_backend_preconfigured(tls::config(&self.network, protocols)?);
        } else if !kind.tls {
            builder = builder.tls_certs_only([]);
        }
        builder = match self.network.proxy_choice() {
            ProxyChoice::Through(url) => {
                let proxy = Proxy::all(url).map_err(|_| SetupError::BadProxy)?;
                builder.proxy(proxy)
            }
            ProxyChoice::Direct => builder.no_proxy(),
            // A proxy from the environment would capture loopback too.
            ProxyChoice::System if kind.loopback => builder.no_proxy(),
            ProxyChoice::System => builder,
        };
        builder
            .build()
            .map_err(|error| SetupError::Tls(fault::innermost_causes(&error)))
    }
}

/// A request races a new connection against the pool, which gets the old one back a moment after
/// its reply ends. Holding the new one back lets the old one win; if that one has closed, the
/// connect timeout ends the wait.
async fn connect_if<Connecting: Future>(
    may_connect: bool,
    connecting: Connecting,
) -> Connecting::Output {
    if !may_connect {
        std::future::pending::<()>().await;
    }
    connecting.await
}
