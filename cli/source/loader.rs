//! Fetches remote specs for the compiler, through the profile's network settings.

use std::{
    cell::{OnceCell, RefCell},
    time::Duration,
};

use http::{HeaderMap, HeaderValue, Method, header};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::Value;
use tenon_bundle::Bundle;
use tenon_compiler::{Loader, MAX_DOCUMENT_BYTES, Reflection};
use tenon_runtime::{Cause, Download, Engine, Failure, Http, Outgoing};
use tokio::runtime::Runtime;
use url::Url;

use crate::catalogue;

/// A download shorter than this needs no progress bar.
const QUIET_FOR: Duration = Duration::from_millis(500);

/// What a download may show to be let in.
pub enum Credentials {
    /// Headers from the user, for the first origin that is asked.
    Headers(HeaderMap),
    /// The stored login of the engine's connector, for the origins that it was made for.
    Login(Box<Engine>),
}

/// What was learnt on the way, besides the documents.
#[derive(Default)]
pub struct Seen {
    /// Whether anything was downloaded, or tried to be.
    pub used_the_network: bool,
    /// The first download, if it turned out to be a bundle.
    pub bundle: Option<Vec<u8>>,
}

pub struct Downloads {
    http: Http,
    credentials: Credentials,
    first_origin: OnceCell<url::Origin>,
    /// The compiler does not await, so its thread has a runtime of its own.
    runtime: OnceCell<std::io::Result<Runtime>>,
    seen: RefCell<Seen>,
    /// Where the latest download ended.
    landed_at: RefCell<Option<Url>>,
}

impl Downloads {
    pub fn new(http: Http, credentials: Credentials) -> Self {
        Self {
            http,
            credentials,
            first_origin: OnceCell::new(),
            runtime: OnceCell::new(),
            seen: RefCell::default(),
            landed_at: RefCell::default(),
        }
    }

    pub fn into_seen(self) -> Seen {
        // A login that was renewed on the way must be saved while the runtime lives.
        if let Credentials::Login(engine) = &self.credentials
            && let Some(Ok(runtime)) = self.runtime.get()
        {
            runtime.block_on(engine.finish());
        }
        self.seen.into_inner()
    }

    fn wait_for<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, String> {
        let runtime = match self.runtime.get_or_init(own_runtime) {
            Ok(runtime) => runtime,
            Err(error) => return Err(error.to_string()),
        };
        runtime.block_on(work).map_err(explained)
    }

    /// A GET of `url`, with the user's headers if they may go there.
    fn request(&self, url: &Url) -> Outgoing {
        self.seen.borrow_mut().used_the_network = true;
        let first_origin = self.first_origin.get_or_init(|| url.origin());
        let mut request = Outgoing::new(Method::GET, url.clone());
        if let Credentials::Headers(headers) = &self.credentials
            && *first_origin == url.origin()
        {
            request.headers = headers.clone();
        }
        request
    }

    async fn start(&self, request: &Outgoing) -> Result<Download, Failure> {
        if let Credentials::Login(engine) = &self.credentials
            && let Some(download) = engine.download(&request.url).await?
        {
            return Ok(download);
        }
        self.http.download(&request.url, &request.headers).await
    }

    async fn download(&self, request: Outgoing) -> Result<Vec<u8>, Failure> {
        let mut download = self.start(&request).await?;
        self.landed_at.replace(Some(download.url().clone()));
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
        Ok(as_utf8(bytes, &download))
    }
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

/// Decodes by the charset that the server names. Bytes that are UTF-8 already stay as they are,
/// since servlet containers label those ISO-8859-1 unless they are told otherwise.
fn as_utf8(bytes: Vec<u8>, download: &Download) -> Vec<u8> {
    if let Some(media_type) = download.media_type()
        && let Some(charset) = media_type.get_param("charset")
        && let Some(encoding) = encoding_rs::Encoding::for_label(charset.as_str().as_bytes())
        && encoding != encoding_rs::UTF_8
        && str::from_utf8(&bytes).is_err()
        && !Bundle::has_signature(&bytes)
    {
        return encoding.decode(&bytes).0.into_owned().into_bytes();
    }
    bytes
}

fn explained(failure: Failure) -> String {
    match failure.cause {
        Cause::Tls => {
            format!("{failure}; a private CA needs --ca-file, and some servers need --client-cert")
        }
        _ => failure.to_string(),
    }
}

impl Loader for Downloads {
    fn fetch(&self, url: &Url) -> Result<Vec<u8>, String> {
        let is_the_first = self.first_origin.get().is_none();
        let bytes = self.wait_for(self.download(self.request(url)))?;
        if is_the_first && Bundle::has_signature(&bytes) && bytes.len() <= MAX_DOCUMENT_BYTES {
            self.seen.borrow_mut().bundle = Some(bytes);
            return Err("it is a bundle or another archive, not a spec".to_owned());
        }
        Ok(bytes)
    }

    fn redirected_to(&self) -> Option<Url> {
        self.landed_at.borrow().clone()
    }

    fn built_in(&self, path: &str) -> Option<Vec<u8>> {
        catalogue::file(path).map(<[u8]>::to_vec)
    }

    fn post(&self, url: &Url, json: &Value) -> Result<Vec<u8>, String> {
        let mut request = self.request(url);
        request.method = Method::POST;
        request.body = Some(json.to_string().into());
        for name in [header::CONTENT_TYPE, header::ACCEPT] {
            let json = HeaderValue::from_static("application/json");
            request.headers.entry(name).or_insert(json);
        }
        let reply = self.wait_for(self.http.fetch(request))?;
        // A server that has introspection off says so in the body of a 400.
        if reply.status.is_success() || (reply.status == 400 && reply.body.starts_with(b"{")) {
            Ok(reply.body.into())
        } else {
            Err(format!("the server answered {}", reply.status))
        }
    }

    fn reflect(&self, server: &Url) -> Result<Reflection, String> {
        let headers = self.request(server).headers;
        let (services, files) = self.wait_for(self.http.reflect(server, &headers))?;
        Ok(Reflection { services, files })
    }
}
