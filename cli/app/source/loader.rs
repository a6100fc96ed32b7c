//! Fetches remote specs for the compiler, through the profile's network settings.

use std::{
    cell::{OnceCell, RefCell},
    sync::OnceLock,
    time::Duration,
};

use http::{HeaderMap, HeaderValue, Method, header};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::Value;
use tenon_bundle::Bundle;
use tenon_compiler::{LoadError, Loaded, Loader, MAX_DOCUMENT_BYTES, Origin, Reflection};
use tenon_engine::{Backend, Cause, Failure, answer::outcome};
use tenon_http::{Download, Http, HttpBackend, Outgoing};
use tokio::runtime::Runtime;
use url::Url;

use super::Wall;
use crate::catalogue;

/// A download shorter than this needs no progress bar.
const QUIET_FOR: Duration = Duration::from_millis(500);

pub struct Downloads<'a> {
    http: Http,
    /// From the user, for the first origin that is asked.
    headers: HeaderMap,
    /// An installed connector, whose login is tried when a server turns a stranger away.
    login: Option<&'a HttpBackend>,
    /// Where a stranger was first turned away.
    wall: &'a OnceLock<Wall>,
    first_origin: OnceCell<url::Origin>,
    /// The compiler does not await, so its thread has a runtime of its own.
    runtime: OnceCell<std::io::Result<Runtime>>,
    /// The source itself, which was fetched to see whether it is a bundle.
    source: RefCell<Option<(Url, Fetched)>>,
}

/// A document, or why there is none.
type Fetched = Result<Loaded, LoadError>;

impl<'a> Downloads<'a> {
    pub fn new(
        http: Http,
        headers: HeaderMap,
        login: Option<&'a HttpBackend>,
        wall: &'a OnceLock<Wall>,
    ) -> Self {
        Self {
            http,
            headers,
            login,
            wall,
            first_origin: OnceCell::new(),
            runtime: OnceCell::new(),
            source: RefCell::default(),
        }
    }

    /// The bundle that is at `origin`, if that is what it is. Anything else is kept for the compiler.
    pub fn bundle_at(&self, origin: &Origin) -> Option<Vec<u8>> {
        let url = origin.document_url()?;
        match self.fetch(url) {
            Ok(Loaded { bytes, .. })
                if Bundle::has_signature(&bytes) && bytes.len() <= MAX_DOCUMENT_BYTES =>
            {
                return Some(bytes);
            }
            other => self.source.replace(Some((url.clone(), other))),
        };
        None
    }

    fn wait_for<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, LoadError> {
        let runtime = match self.runtime.get_or_init(own_runtime) {
            Ok(runtime) => runtime,
            Err(error) => return Err(LoadError::Failed(error.to_string().into())),
        };
        runtime
            .block_on(work)
            .map_err(|failure| match failure.cause {
                Cause::Tls => LoadError::Tls(failure.into()),
                _ => LoadError::Failed(failure.into()),
            })
    }

    /// A GET of `url`, with the user's headers if they may go there.
    fn request(&self, url: &Url) -> Outgoing {
        let mut request = Outgoing::new(Method::GET, url.clone());
        if *self.first_origin.get_or_init(|| url.origin()) == url.origin() {
            request.headers = self.headers.clone();
        }
        request
    }

    /// Only at the first origin, which alone would get a browser's session.
    fn note_wall(&self, url: &Url, is_a_page: bool) {
        if self.first_origin.get() == Some(&url.origin()) {
            let spec = url.clone();
            self.wall.get_or_init(|| Wall { spec, is_a_page });
        }
    }

    /// Asks as a stranger first, so that a login goes only where it is needed.
    async fn download(&self, url: &Url) -> Result<Loaded, Failure> {
        let headers = self.request(url).headers;
        let outcome = async { self.read(self.http.download(url, &headers).await?).await }.await;
        match &outcome {
            Ok(loaded) if is_a_refusal(&loaded.bytes) => {
                self.note_wall(url, loaded.bytes.trim_ascii_start().starts_with(b"<"));
            }
            Err(failure) if matches!(failure.status, Some(401 | 403)) => self.note_wall(url, false),
            _ => {}
        }
        let Some(login) = self
            .login
            .filter(|_| outcome.as_ref().map_or(true, |it| is_a_refusal(&it.bytes)))
        else {
            return outcome;
        };
        let with_login = login.download(url).await;
        // A login that was renewed on the way must be saved while the runtime lives.
        login.finish().await;
        match with_login? {
            Some(download) => self.read(download).await,
            None => outcome,
        }
    }

    async fn read(&self, mut download: Download) -> Result<Loaded, Failure> {
        let bar = progress_bar(download.length());
        let mut bytes = Vec::new();
        while bytes.len() <= MAX_DOCUMENT_BYTES
            && let Some(chunk) = download.chunk().await?
        {
            bytes.extend_from_slice(&chunk);
            if bar.is_hidden() && bar.elapsed() > QUIET_FOR {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.set_position(bytes.len() as u64);
        }
        bar.finish_and_clear();
        Ok(Loaded {
            bytes,
            charset: download.charset(),
            landed_at: Some(download.url().clone()),
        })
    }
}

/// A server may refuse with a login page, or with a few words of its own and status 200.
fn is_a_refusal(bytes: &[u8]) -> bool {
    const SHORTEST_SPEC_BYTES: usize = 100;
    const LONGEST_REFUSAL: usize = 4096;
    const PAGE_TAGS: [&str; 4] = ["<html", "<!doctype html", "<form", "<script"];
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_REFUSAL)]).to_lowercase();
    let is_a_page = PAGE_TAGS.iter().any(|tag| start.contains(tag));
    let is_a_complaint = serde_json::from_str(&start).is_ok_and(|body| outcome::is_doubtful(&body));
    is_a_page || bytes.len() < SHORTEST_SPEC_BYTES || is_a_complaint
}

/// A runtime for a thread that has none.
fn own_runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

fn progress_bar(length: Option<u64>) -> ProgressBar {
    let bar = ProgressBar::hidden();
    let template = "Downloading {bytes} {wide_bar} {bytes_per_sec}";
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style);
    }
    bar.set_length(length.unwrap_or(0));
    bar
}

impl Loader for Downloads<'_> {
    fn fetch(&self, url: &Url) -> Fetched {
        let known = self
            .source
            .borrow_mut()
            .take_if(|(source, _)| source == url);
        match known {
            Some((_, fetched)) => fetched,
            None => self.wait_for(self.download(url)),
        }
    }

    fn built_in(&self, path: &str) -> Option<Vec<u8>> {
        catalogue::file(path).map(<[u8]>::to_vec)
    }

    fn post(&self, url: &Url, json: &Value) -> Result<Vec<u8>, LoadError> {
        let mut request = self.request(url);
        request.method = Method::POST;
        request.body = Some(json.to_string().into());
        for name in [header::CONTENT_TYPE, header::ACCEPT] {
            let json = HeaderValue::from_static("application/json");
            request.headers.entry(name).or_insert(json);
        }
        let reply = self.wait_for(self.http.fetch(request))?;
        if matches!(reply.status.as_u16(), 401 | 403) {
            self.note_wall(url, false);
        }
        // A server that has introspection off says so in the body of a 400.
        if reply.status.is_success() || (reply.status == 400 && reply.body.starts_with(b"{")) {
            Ok(reply.body.into())
        } else {
            Err(LoadError::Status(reply.status.as_u16()))
        }
    }

    fn reflect(&self, server: &Url) -> Result<Reflection, LoadError> {
        let headers = self.request(server).headers;
        let (services, files) = self.wait_for(self.http.reflect(server, &headers))?;
        Ok(Reflection { services, files })
    }
}
