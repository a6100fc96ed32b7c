//! Requests and replies as plain data.

use std::borrow::Cow;

use bytes::Bytes;
use encoding_rs::Encoding;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};
use tenon_bundle::{Location, ReplyHead, Target};
use tenon_engine::{Failure, answer::Head};
use url::{Host, Position, Url};

/// RFC 3986, section 2.3.
const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A request that is ready to send.
#[derive(Clone)]
pub struct Outgoing {
    /// The HTTP method.
    pub method: Method,
    /// Where it goes.
    pub url: Url,
    /// Its headers, but for those that frame the message.
    pub headers: HeaderMap,
    /// Its exact bytes.
    pub body: Option<Bytes>,
}

impl Outgoing {
    /// A request with no headers and no body.
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            body: None,
        }
    }

    pub(crate) fn set_header(&mut self, name: &str, value: &str) -> Result<(), Failure> {
        let unfit = || {
            Failure::invalid(format!(
                "the header `{name}` cannot hold a line break or a control character"
            ))
        };
        let value = value.trim_matches([' ', '\t']);
        let value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| unfit())?;
        let name = HeaderName::try_from(name).map_err(|_| unfit())?;
        self.headers.try_insert(name, value).map_err(|_| unfit())?;
        Ok(())
    }

    pub(crate) fn add_cookie(&mut self, pair: &str) -> Result<(), Failure> {
        let cookies = match self.headers.get(header::COOKIE) {
            Some(before) => format!("{}; {pair}", String::from_utf8_lossy(before.as_bytes())),
            None => pair.to_owned(),
        };
        self.set_header("cookie", &cookies)
    }

    /// Sets a header, a cookie or a query parameter on a request that is already built.
    pub(crate) fn put(&mut self, target: &Target, text: &str) -> Result<(), Failure> {
        match target {
            Target::Parameter(Location::Header, name) => self.set_header(name, text),
            Target::Parameter(Location::Cookie, name) => {
                self.add_cookie(&format!("{name}={}", text.replace(';', "%3B")))
            }
            Target::Parameter(Location::Query, name) => {
                self.set_query_parameter(name, text);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn set_query_parameter(&mut self, name: &str, text: &str) {
        let key = format!("{}=", escaped(name));
        let mut query = String::new();
        for pair in self.url.query().unwrap_or_default().split('&') {
            if !pair.is_empty() && !pair.starts_with(&key) {
                query += pair;
                query.push('&');
            }
        }
        query += &key;
        query += &escaped(text);
        self.url.set_query(Some(&query));
    }

    /// The same request at another URL. Its headers stay behind if that is on another origin.
    #[must_use]
    pub(crate) fn moved_to(mut self, url: Url) -> Self {
        if url.origin() != self.url.origin() {
            let mut kept = HeaderMap::new();
            for name in [header::ACCEPT, header::CONTENT_TYPE] {
                if let Some(value) = self.headers.remove(&name) {
                    kept.insert(name, value);
                }
            }
            self.headers = kept;
        }
        self.url = url;
        self
    }

    /// The request as JSON, for a person or a test to read.
    pub fn describe(&self) -> Value {
        let mut headers = Map::new();
        for (name, value) in &self.headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            headers.insert(name.to_string(), value.into());
        }
        let mut shown =
            json!({"method": self.method.as_str(), "url": self.url.as_str(), "headers": headers});
        if let Some(body) = &self.body {
            shown["body"] = match std::str::from_utf8(body) {
                Ok(text) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
                Err(_) => format!("({} bytes)", body.len()).into(),
            };
        }
        shown
    }
}

/// A reply that has been read.
#[derive(Clone, Default)]
pub struct Reply {
    /// The HTTP status.
    pub status: StatusCode,
    /// Its headers, and any trailers.
    pub headers: HeaderMap,
    /// Its body, decompressed.
    pub body: Bytes,
}

impl Reply {
    /// The declared `Content-Type`.
    pub fn media_type(&self) -> Option<mime::Mime> {
        let declared = self.headers.get(header::CONTENT_TYPE)?;
        declared.to_str().ok()?.parse().ok()
    }

    /// The charset that `Content-Type` names.
    pub(crate) fn charset(&self) -> Option<&'static Encoding> {
        let media = self.media_type()?;
        Encoding::for_label(media.get_param(mime::CHARSET)?.as_str().as_bytes())
    }

    /// The body in its declared charset.
    pub fn text(&self) -> Cow<'_, str> {
        let charset = self.charset().unwrap_or(encoding_rs::UTF_8);
        charset.decode(&self.body).0
    }

    /// Where a redirect leads.
    pub(crate) fn location(&self, from: &Url) -> Option<Url> {
        if !self.status.is_redirection() {
            return None;
        }
        from.join(&self.header("location")?).ok()
    }

    /// All but its body, as the engine reads it.
    pub(crate) fn head(&self, url: Url) -> Head {
        let header = |name: &HeaderName| Some((name.to_string(), self.header(name.as_str())?));
        Head {
            status: self.status(),
            headers: self.headers.keys().filter_map(header).collect(),
            url: Some(url),
        }
    }
}

impl AsRef<Reply> for Reply {
    fn as_ref(&self) -> &Reply {
        self
    }
}

impl ReplyHead for Reply {
    fn status(&self) -> Option<u16> {
        Some(self.status.as_u16())
    }

    fn header(&self, name: &str) -> Option<String> {
        let mut values = Vec::new();
        for value in self.headers.get_all(name) {
            values.push(String::from_utf8_lossy(value.as_bytes()));
        }
        if values.is_empty() {
            return None;
        }
        Some(values.join(", "))
    }
}

/// Stands in for the network, or watches it: how `tenon test` replays and records.
pub trait Exchange: Send + Sync {
    /// Whether it gives every reply itself, so that no login is needed.
    fn replaces_the_network(&self) -> bool {
        false
    }

    /// A reply to use without sending anything.
    fn replay(&self, request: &Outgoing) -> Option<Result<Reply, Failure>>;

    /// A request and its reply, both with secrets masked.
    fn observe(&self, _request: &Outgoing, _reply: &Reply) {}
}

/// Whether the URL names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// `scheme://host:port`, as stored logins spell it.
pub fn origin_of(url: &Url) -> String {
    let host = &url[Position::BeforeHost..Position::AfterPort];
    format!("{}://{host}", url.scheme())
}

/// A URL for a message. Its query may hold a signature.
pub(crate) fn without_query(url: &Url) -> String {
    if url.has_host() {
        format!("{}{}", origin_of(url), url.path())
    } else {
        url[..Position::AfterPath].to_owned()
    }
}

/// Text that can stand anywhere in a URL.
pub(crate) fn escaped(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).into()
}
