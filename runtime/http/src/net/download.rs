//! Fetching a spec or a bundle, which may be large.

use async_trait::async_trait;
use bytes::Bytes;
use http::{HeaderMap, Method};
use tenon_engine::Failure;
use tokio::time::timeout;
use url::Url;

use super::{
    Hops, Http, Incoming, Outgoing, Redirect, Reply, SIDE_REQUEST_TIMEOUT, fault, follow, no_answer,
};

/// A large body on its way in.
pub struct Download(Incoming);

impl Download {
    /// The size that the server announced.
    pub fn length(&self) -> Option<u64> {
        self.0.length
    }

    /// The declared `Content-Type`.
    pub fn media_type(&self) -> Option<mime::Mime> {
        self.0.head.media_type()
    }

    /// The charset that the server names.
    pub fn charset(&self) -> Option<&'static encoding_rs::Encoding> {
        self.0.head.charset()
    }

    /// The URL that answered, after any redirects.
    pub fn url(&self) -> &Url {
        &self.0.url
    }

    /// The next part of the body, or nothing at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        match timeout(SIDE_REQUEST_TIMEOUT, self.0.chunk()).await {
            Ok(chunk) => chunk,
            Err(_) => Err(no_answer(&self.0.url)),
        }
    }
}

/// Sends one hop of a download, with whatever credentials may go to its origin.
#[async_trait]
pub(crate) trait Sender: Sync {
    async fn start(&self, request: Outgoing) -> Result<Incoming, Failure>;
}

/// Gives `headers` to one origin alone.
struct WithHeaders<'a> {
    http: &'a Http,
    url: &'a Url,
    headers: &'a HeaderMap,
}

#[async_trait]
impl Sender for WithHeaders<'_> {
    async fn start(&self, mut request: Outgoing) -> Result<Incoming, Failure> {
        if request.url.origin() == self.url.origin() {
            request.headers = self.headers.clone();
        }
        self.http.start(request).await
    }
}

struct DownloadHops<'a>(&'a dyn Sender);

#[async_trait]
impl Hops for DownloadHops<'_> {
    type Arrival = Incoming;

    async fn send(&mut self, request: &Outgoing) -> Result<Incoming, Failure> {
        // A server may generate a big spec before it says anything.
        match timeout(4 * SIDE_REQUEST_TIMEOUT, self.0.start(request.clone())).await {
            Ok(incoming) => incoming,
            Err(_) => Err(no_answer(&request.url)),
        }
    }

    fn follows(&mut self, _: &Redirect<'_>) -> Result<bool, Failure> {
        Ok(true)
    }
}

impl Http {
    /// Starts a GET that follows redirects. `headers` go to the first origin alone.
    pub async fn download(&self, url: &Url, headers: &HeaderMap) -> Result<Download, Failure> {
        let sender = WithHeaders {
            http: self,
            url,
            headers,
        };
        Download::start(&sender, url).await
    }
}

impl Download {
    /// Fails unless the last reply is a success.
    pub(crate) async fn start(sender: &dyn Sender, url: &Url) -> Result<Self, Failure> {
        let request = Outgoing::new(Method::GET, url.clone());
        let (incoming, last_url) = follow(&mut DownloadHops(sender), request).await?;
        let mut download = Download(incoming);
        if download.0.head.status.is_success() {
            return Ok(download);
        }
        let mut refusal = download.0.head.clone();
        if let Ok(Some(start)) = download.chunk().await {
            refusal.body = start;
        }
        fault::check_client_certificate(&refusal, &last_url)?;
        let mut failure = Failure::upstream(format!("the server answered {}", refusal.status));
        failure.status = Some(refusal.status.as_u16());
        if misses_a_query(&refusal) {
            failure.message +=
                ", as a GraphQL endpoint does; if it is one, start its URL with `graphql+`";
        }
        Err(failure)
    }
}

/// How GraphQL servers answer a GET with no query. A POST would tell for sure, but the URL may be
/// one that acts on it.
fn misses_a_query(refusal: &Reply) -> bool {
    let text = refusal.text().to_ascii_lowercase();
    let signs = ["\"errors\"", "query", "graphql"];
    matches!(refusal.status.as_u16(), 400 | 405 | 406 | 415 | 422)
        && signs.iter().any(|sign| text.contains(sign))
}
