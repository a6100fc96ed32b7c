//! The one HTTP client. It follows no redirect and retries nothing: its callers decide both.

use std::{error::Error as _, sync::OnceLock, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, header};
use reqwest::{Client, Proxy};
use tenon_bundle::{ErrorCode, ReplyHead};
use tenon_profiles::Network;
use tokio::time::{Instant, timeout_at};
use url::{Host, Position, Url};

use crate::Failure;

/// After decompression.
pub(crate) const MAX_REPLY_BYTES: usize = 64 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const SIDE_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// An endless stream is not read for longer, though the deadline may be later.
const MAX_STREAM_TIME: Duration = Duration::from_secs(10);
pub(crate) const MAX_REDIRECTS: usize = 5;

#[derive(Clone)]
pub struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

impl Outgoing {
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            body: None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    pub fn media_type(&self) -> Option<mime::Mime> {
        self.headers
            .get(header::CONTENT_TYPE)?
            .to_str()
            .ok()?
            .parse()
            .ok()
    }

    /// The body in its declared charset.
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        let declared = self.media_type().and_then(|media| {
            encoding_rs::Encoding::for_label(media.get_param(mime::CHARSET)?.as_str().as_bytes())
        });
        declared.unwrap_or(encoding_rs::UTF_8).decode(&self.body).0
    }

    /// nginx and IIS finish the handshake without a good client certificate, then refuse with a page.
    fn refuses_certificate(&self) -> bool {
        let is_page = || {
            self.media_type()
                .is_some_and(|media| media.subtype() == mime::HTML)
        };
        matches!(self.status.as_u16(), 400 | 403 | 495 | 496) && is_page() && {
            let page = self.text().to_lowercase();
            page.contains("ssl certificate") || page.contains("client certificate")
        }
    }

    /// Where a redirect leads.
    pub(crate) fn location(&self, from: &Url) -> Option<Url> {
        if self.status.is_redirection() {
            from.join(&self.header("location")?).ok()
        } else {
            None
        }
    }
}

impl ReplyHead for Reply {
    fn status(&self) -> Option<u16> {
        Some(self.status.as_u16())
    }

    fn header(&self, name: &str) -> Option<String> {
        let values: Vec<_> = self
            .headers
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        (!values.is_empty()).then(|| values.join(", "))
    }
}

/// Stands in for the network, or watches it: how `tenon test` replays and records.
pub trait Exchange: Send + Sync {
    /// A reply to use without sending anything.
    fn replay(&self, request: &Outgoing) -> Option<Result<Reply, Failure>>;

    /// A request and its reply, both with secrets masked.
    fn observe(&self, _request: &Outgoing, _reply: &Reply) {}
}

/// When to stop gathering an event stream, which may never end by itself.
#[derive(Clone, Copy)]
pub(crate) struct StreamBounds {
    pub until: Instant,
    pub bytes: usize,
}

/// When to leave a stream that starts now, in time to answer by `deadline`.
pub(crate) fn stream_end(deadline: Instant) -> Instant {
    let now = Instant::now();
    now + (deadline - now).mul_f32(0.9).min(MAX_STREAM_TIME)
}

/// A large body on its way in.
pub struct Download(reqwest::Response);

impl Download {
    pub fn length(&self) -> Option<u64> {
        self.0.content_length()
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let chunk = tokio::time::timeout(SIDE_REQUEST_TIMEOUT, self.0.chunk()).await;
        chunk
            .map_err(|_| silence(self.0.url()))?
            .map_err(|error| broken(&error, self.0.url()))
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// A parsed URL already spells its origin the one way; `Url::origin` would print it afresh.
pub(crate) fn origin_of(url: &Url) -> String {
    [
        url.scheme(),
        "://",
        &url[Position::BeforeHost..Position::AfterPort],
    ]
    .concat()
}

pub struct Http {
    network: Network,
    /// By whether the call is gRPC, has TLS, and is on loopback. Reading the trust store takes
    /// milliseconds, so a client is built only when needed.
    clients: [OnceLock<Result<Client, String>>; 8],
}

impl Http {
    pub fn new(network: Network) -> Self {
        Self {
            network,
            clients: Default::default(),
        }
    }

    /// Checks that the certificates and the proxy can be used.
    pub fn check(&self) -> Result<(), String> {
        self.build(false, true, false).map(drop)
    }

    /// Sends a request of Tenon's own, such as a login's, with a deadline of its own.
    pub async fn fetch(&self, request: Outgoing) -> Result<Reply, Failure> {
        let (url, until) = (request.url.clone(), Instant::now() + SIDE_REQUEST_TIMEOUT);
        timeout_at(until, self.send(request, StreamBounds { until, bytes: 0 }))
            .await
            .map_err(|_| silence(&url))?
    }

    /// Starts a GET that follows redirects. `headers` go to the first origin alone.
    pub async fn download(&self, url: &Url, headers: &HeaderMap) -> Result<Download, Failure> {
        let mut at = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let headers = if at.origin() == url.origin() {
                headers.clone()
            } else {
                HeaderMap::new()
            };
            let started = self.start(Outgoing {
                headers,
                ..Outgoing::new(Method::GET, at.clone())
            });
            let response = tokio::time::timeout(4 * SIDE_REQUEST_TIMEOUT, started)
                .await
                .map_err(|_| silence(&at))??;
            let mut head = Reply {
                status: response.status(),
                headers: response.headers().clone(),
                body: Bytes::new(),
            };
            match head.location(&at) {
                Some(next) => at = next,
                None if head.status.is_success() => return Ok(Download(response)),
                None => {
                    head.body = Download(response)
                        .chunk()
                        .await
                        .unwrap_or_default()
                        .unwrap_or_default();
                    return Err(match head.refuses_certificate() {
                        true => certificate_refused(&at),
                        false => Failure::upstream(format!("the server answered {}", head.status)),
                    });
                }
            }
        }
        Err(Failure::upstream("the server redirects without end"))
    }

    pub(crate) async fn send(
        &self,
        request: Outgoing,
        stream: StreamBounds,
    ) -> Result<Reply, Failure> {
        let is_head = request.method == Method::HEAD;
        let mut response = self.start(request).await?;
        let mut reply = Reply {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body: Bytes::new(),
        };
        let expected = response.content_length().filter(|_| !is_head).unwrap_or(0);
        if expected > MAX_REPLY_BYTES as u64 {
            return Err(too_large());
        }
        let is_stream = reply
            .headers
            .get(header::CONTENT_TYPE)
            .is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"));
        let mut body = Vec::with_capacity(expected as usize);
        while !is_stream || body.len() <= stream.bytes {
            let chunk = if is_stream {
                timeout_at(stream.until, response.chunk())
                    .await
                    .unwrap_or(Ok(None))
            } else {
                response.chunk().await
            };
            match chunk.map_err(|error| broken(&error, response.url()))? {
                Some(chunk) if body.len() + chunk.len() > MAX_REPLY_BYTES => {
                    return Err(too_large());
                }
                Some(chunk) => body.extend_from_slice(&chunk),
                None => break,
            }
        }
        reply.body = body.into();
        if reply.refuses_certificate() {
            Err(certificate_refused(response.url()))
        } else {
            Ok(reply)
        }
    }

    pub(crate) async fn start(
        &self,
        Outgoing {
            method,
            url,
            mut headers,
            body,
        }: Outgoing,
    ) -> Result<reqwest::Response, Failure> {
        let (tls, loopback) = (url.scheme() == "https", is_loopback(&url));
        let grpc = headers
            .get(header::CONTENT_TYPE)
            .is_some_and(|media| media == crate::grpc::MEDIA_TYPE);
        let client = self.clients
            [usize::from(grpc) * 4 + usize::from(tls) * 2 + usize::from(loopback)]
        .get_or_init(|| self.build(tls, loopback, grpc));
        let client = client.as_ref().map_err(|cause| {
            Failure::new(ErrorCode::ServiceUnavailable, cause).hint(
                "Tell the user: `tenon connector set` changes the certificates and the proxy.",
            )
        })?;
        if body.is_none() && [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
            // IIS and others answer 411 without it.
            headers.insert(header::CONTENT_LENGTH, 0.into());
        }
        let mut request = reqwest::Request::new(method, url.clone());
        (*request.headers_mut(), *request.body_mut()) = (headers, body.map(Into::into));
        client
            .execute(request)
            .await
            .map_err(|error| broken(&error, &url))
    }

    fn build(&self, tls: bool, loopback: bool, grpc: bool) -> Result<Client, String> {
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
            .connect_timeout(CONNECT_TIMEOUT);
        if grpc {
            builder = builder.http2_prior_knowledge();
        }
        if self.network.ca_file.is_some() || self.network.client_cert.is_some() {
            let protocols: &[&str] = if grpc { &["h2"] } else { &["h2", "http/1.1"] };
            builder =
                builder.tls_backend_preconfigured(crate::tls::config(&self.network, protocols)?);
        } else if !tls {
            builder = builder.tls_certs_only([]);
        }
        builder = match &self.network.proxy {
            Some(proxy) => builder.proxy(
                Proxy::all(proxy).map_err(|_| "the proxy is not an http(s) URL".to_owned())?,
            ),
            // A proxy from the environment would capture loopback too.
            None if loopback => builder.no_proxy(),
            None => builder,
        };
        builder
            .build()
            .map_err(|error| format!("cannot set up TLS: {}", causes(&error)))
    }
}

pub(crate) fn too_large() -> Failure {
    Failure::new(
        ErrorCode::ResponseTooLarge,
        format!("the reply is over {} MiB", MAX_REPLY_BYTES >> 20),
    )
}

pub(crate) fn silence(url: &Url) -> Failure {
    Failure::new(
        ErrorCode::Timeout,
        format!("{} did not answer in time", origin_of(url)),
    )
}

fn certificate_refused(url: &Url) -> Failure {
    let message = format!(
        "TLS with {} failed: it got no client certificate that it accepts",
        origin_of(url)
    );
    Failure::new(ErrorCode::ServiceUnavailable, message)
        .hint("Tell the user: --client-cert and --client-key give the connector one.")
}

/// `OUTCOME_UNKNOWN` if the request may have left; a reader turns that into a retry.
pub(crate) fn broken(error: &reqwest::Error, url: &Url) -> Failure {
    let (origin, cause) = (origin_of(url), causes(error));
    if cause.contains("ertificate") {
        let hint = "Tell the user: a private CA needs --ca-file, and a server that asks for a client certificate needs --client-cert and --client-key.";
        Failure::new(
            ErrorCode::ServiceUnavailable,
            format!("TLS with {origin} failed: {cause}"),
        )
        .hint(hint)
    } else if error.is_connect() || error.is_builder() {
        let hint = "Try again later. If it persists, ask the user to check the base URL, the network and the proxy.";
        Failure::new(
            ErrorCode::ServiceUnavailable,
            format!("cannot reach {origin}: {cause}"),
        )
        .hint(hint)
        .transient()
    } else {
        Failure::new(
            ErrorCode::OutcomeUnknown,
            format!("the connection to {origin} broke: {cause}"),
        )
        .transient()
    }
}

/// The innermost causes. The error's own text holds the URL, whose query may hold a key.
fn causes(error: &reqwest::Error) -> String {
    let chain: Vec<_> = std::iter::successors(error.source(), |cause| (*cause).source())
        .map(ToString::to_string)
        .collect();
    chain[chain.len().saturating_sub(2)..].join(": ")
}
