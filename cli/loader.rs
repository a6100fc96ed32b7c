//! Fetches remote specs for the compiler, through the profile's network settings.

use std::cell::OnceCell;

use http::{HeaderMap, HeaderValue, Method, header};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use tenon_compiler::{Loader, MAX_DOCUMENT_BYTES, Reflection};
use tenon_runtime::{Failure, Http, Outgoing};
use url::Url;

use crate::catalogue;

/// A download shorter than this needs no progress bar.
const QUIET_FOR: std::time::Duration = std::time::Duration::from_millis(500);

pub struct Downloads {
    pub http: Http,
    pub headers: HeaderMap,
    /// The origin that `headers` are for: the first that is asked.
    pub trusted: OnceCell<url::Origin>,
    pub runtime: OnceCell<std::io::Result<tokio::runtime::Runtime>>,
}

impl Downloads {
    /// The compiler does not await, so its thread has a runtime of its own.
    fn wait_for<T>(&self, work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
        let runtime = self.runtime.get_or_init(|| {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
        });
        runtime
            .as_ref()
            .map_err(ToString::to_string)?
            .block_on(work)
    }

    fn headers_for(&self, url: &Url) -> HeaderMap {
        if *self.trusted.get_or_init(|| url.origin()) == url.origin() {
            self.headers.clone()
        } else {
            HeaderMap::new()
        }
    }

    async fn download(&self, url: &Url) -> Result<Vec<u8>, String> {
        let mut download = self
            .http
            .download(url, &self.headers_for(url))
            .await
            .map_err(explained)?;
        let (mut bytes, bar) = (Vec::new(), ProgressBar::hidden());
        bar.set_style(
            ProgressStyle::with_template("Downloading {bytes} {wide_bar} {bytes_per_sec}")
                .map_err(|error| error.to_string())?,
        );
        bar.set_length(download.length().unwrap_or(0));
        while let Some(chunk) = download
            .chunk()
            .await
            .map_err(explained)?
            .filter(|_| bytes.len() <= MAX_DOCUMENT_BYTES)
        {
            bytes.extend_from_slice(&chunk);
            if bar.is_hidden() && bar.elapsed() > QUIET_FOR {
                bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
            }
            bar.set_position(bytes.len() as u64);
        }
        bar.finish_and_clear();
        Ok(bytes)
    }
}

fn explained(failure: Failure) -> String {
    match failure.message.contains("TLS") {
        true => {
            format!("{failure}; a private CA needs --ca-file, and some servers need --client-cert")
        }
        false => failure.to_string(),
    }
}

impl Loader for Downloads {
    fn fetch(&self, url: &Url) -> Result<Vec<u8>, String> {
        self.wait_for(self.download(url))
    }

    fn built_in(&self, path: &str) -> Option<Vec<u8>> {
        catalogue::file(path).map(<[u8]>::to_vec)
    }

    fn post(&self, url: &Url, json: &Value) -> Result<Vec<u8>, String> {
        let mut headers = self.headers_for(url);
        for name in [header::CONTENT_TYPE, header::ACCEPT] {
            headers
                .entry(name)
                .or_insert(HeaderValue::from_static("application/json"));
        }
        let request = Outgoing {
            method: Method::POST,
            url: url.clone(),
            headers,
            body: Some(json.to_string().into()),
        };
        let reply = self.wait_for(async { self.http.fetch(request).await.map_err(explained) })?;
        // A server that has introspection off says so in the body of a 400.
        match reply.status.is_success() || (reply.status == 400 && reply.body.starts_with(b"{")) {
            true => Ok(reply.body.into()),
            false => Err(format!("the server answered {}", reply.status)),
        }
    }

    fn reflect(&self, server: &Url) -> Result<Reflection, String> {
        let asked = async {
            self.http
                .reflect(server, &self.headers_for(server))
                .await
                .map_err(explained)
        };
        self.wait_for(asked)
            .map(|(services, files)| Reflection { services, files })
    }
}
