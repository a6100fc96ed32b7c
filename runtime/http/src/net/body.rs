//! A reply whose body is still on its way, and the reading of it within bounds.

use std::time::Duration;

use bytes::Bytes;
use http::header;
use http_body_util::BodyExt;
use reqwest::tls::TlsInfo;
use tenon_engine::Failure;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{Reply, fault, too_large};

/// After decompression.
pub(crate) const MAX_REPLY_BYTES: usize = 64 << 20;
/// An endless stream is not read for longer, though the deadline may be later.
const MAX_STREAM_TIME: Duration = Duration::from_secs(10);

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

/// A reply that has been read as far as it will be.
pub(crate) struct Received {
    pub reply: Reply,
    /// It is a stream that had not ended when Tenon left it.
    pub left_open: bool,
}

impl From<Reply> for Received {
    fn from(reply: Reply) -> Self {
        Self {
            reply,
            left_open: false,
        }
    }
}

/// The head of a reply, and its body as a stream.
pub(crate) struct Incoming {
    /// The status and headers. Trailers join the headers as the body ends.
    pub head: Reply,
    /// The URL that answered.
    pub url: Url,
    /// The size that the server announced.
    pub length: Option<u64>,
    /// The server's certificate, on a pinned client's TLS connection.
    pub certificate: Option<Vec<u8>>,
    /// What `peek` has read, which `chunk` gives first.
    peeked: Vec<u8>,
    body: Option<reqwest::Body>,
}

impl Incoming {
    pub(super) fn new(response: reqwest::Response, has_body: bool) -> Self {
        let url = response.url().clone();
        let length = if has_body {
            response.content_length()
        } else {
            None
        };
        let (parts, body) = http::Response::from(response).into_parts();
        let tls = parts.extensions.get::<TlsInfo>();
        let certificate = tls.and_then(TlsInfo::peer_certificate).map(<[u8]>::to_vec);
        let head = Reply {
            status: parts.status,
            headers: parts.headers,
            body: Bytes::new(),
        };
        Self {
            head,
            url,
            length,
            certificate,
            peeked: Vec::new(),
            body: Some(body),
        }
    }

    /// The next part of the body, or nothing at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        if !self.peeked.is_empty() {
            return Ok(Some(std::mem::take(&mut self.peeked).into()));
        }
        self.next_from_the_wire().await
    }

    /// At least the first `bytes` of the body, or all of it if it is shorter. They are read again.
    pub async fn peek(&mut self, bytes: usize) -> Result<&[u8], Failure> {
        while self.peeked.len() < bytes {
            match self.next_from_the_wire().await? {
                Some(chunk) => self.peeked.extend_from_slice(&chunk),
                None => break,
            }
        }
        Ok(&self.peeked)
    }

    async fn next_from_the_wire(&mut self) -> Result<Option<Bytes>, Failure> {
        while let Some(body) = &mut self.body {
            let Some(frame) = body.frame().await else {
                self.body = None;
                break;
            };
            let frame = frame.map_err(|error| fault::broken(&error, &self.url))?;
            match frame.into_data() {
                Ok(chunk) => return Ok(Some(chunk)),
                Err(frame) => {
                    let trailers = frame.into_trailers().unwrap_or_default();
                    self.head.headers.extend(trailers);
                }
            }
        }
        Ok(None)
    }

    /// Reads the whole body. Of an event stream, it reads nothing more than has come.
    pub async fn read(self) -> Result<Reply, Failure> {
        let bounds = StreamBounds {
            until: Instant::now() + MAX_STREAM_TIME,
            bytes: 0,
        };
        Ok(self.read_within(bounds).await?.reply)
    }

    /// Reads the whole body, or an event stream as far as `bounds` allow.
    pub async fn read_within(mut self, bounds: StreamBounds) -> Result<Received, Failure> {
        let expected = self.length.unwrap_or(0);
        if expected > MAX_REPLY_BYTES as u64 {
            return Err(too_large());
        }
        let is_stream = self.is_event_stream();
        let mut body = Vec::with_capacity(expected as usize);
        let left_open = loop {
            let next = if !is_stream {
                self.chunk().await
            } else if body.len() > bounds.bytes {
                break true;
            } else {
                match timeout_at(bounds.until, self.chunk()).await {
                    Ok(next) => next,
                    Err(_) => break true,
                }
            };
            let Some(chunk) = next? else { break false };
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(too_large());
            }
            body.extend_from_slice(&chunk);
        };
        let mut reply = self.head;
        reply.body = body.into();
        fault::check_client_certificate(&reply, &self.url)?;
        Ok(Received { reply, left_open })
    }

    fn is_event_stream(&self) -> bool {
        let declared = self.head.headers.get(header::CONTENT_TYPE);
        declared.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
    }
}

impl AsRef<Reply> for Incoming {
    fn as_ref(&self) -> &Reply {
        &self.head
    }
}
