//! Which of a browser's cookies are the API's.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use tenon_profiles::StoredCookie;
use url::Url;

use crate::net::{is_loopback, origin_of};

/// The identity provider ends its session when it likes. This only bounds a forgotten folder.
const KEPT_IN_THE_FOLDER: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A cookie as DevTools describes it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BrowserCookie {
    name: String,
    value: String,
    /// With a dot before it, if it goes to the hosts below it too.
    domain: String,
    path: String,
    /// In Unix seconds; negative if it ends with the browser.
    expires: f64,
    http_only: bool,
    secure: bool,
    /// The port that set it; negative if that is not known.
    source_port: Option<i32>,
}

impl BrowserCookie {
    /// A browser sends a cookie to every port of its host. One that another port has set is
    /// another program's, such as the identity provider's.
    fn belongs_to(&self, server: &Url) -> bool {
        let host = server.host_str().unwrap_or_default();
        if self.secure && server.scheme() != "https" && !is_loopback(server) {
            return false;
        }
        if let Some(parent) = self.domain.strip_prefix('.') {
            return host == parent || host.ends_with(&self.domain);
        }
        let port = self.source_port.and_then(|port| u16::try_from(port).ok());
        // A site on the usual ports often starts on one and moves to the other.
        let is_usual = matches!(port, Some(80 | 443)) && server.port().is_none();
        host == self.domain
            && (port.is_none() || port == server.port_or_known_default() || is_usual)
    }

    /// An identity provider may share the API's origin, under a path of its own.
    fn reaches_under(&self, server: &Url) -> bool {
        let as_folder = |path: &str| format!("{}/", path.trim_end_matches('/'));
        let (own, base) = (as_folder(&self.path), as_folder(server.path()));
        own.starts_with(&base) || base.starts_with(&own)
    }

    fn stored_for(&self, server: &Url) -> StoredCookie {
        let end = Timestamp::from_second(self.expires as i64).ok();
        StoredCookie {
            origin: origin_of(server),
            path: self.path.clone(),
            name: self.name.clone(),
            value: self.value.clone(),
            expires_at: end.filter(|_| self.expires > 0.0),
            http_only: self.http_only,
        }
    }
}

/// Those of `all` that go to `servers`, in a steady order.
pub(super) fn going_to(servers: &[Url], all: &[Value]) -> Vec<StoredCookie> {
    let mut kept = Vec::new();
    for cookie in all.iter().flat_map(BrowserCookie::deserialize) {
        for server in servers {
            if cookie.belongs_to(server) && cookie.reaches_under(server) {
                kept.push(cookie.stored_for(server));
            }
        }
    }
    kept.sort_by(|one, other| identity(one).cmp(&identity(other)));
    kept.dedup_by(|one, other| identity(one) == identity(other));
    kept
}

fn identity(cookie: &StoredCookie) -> [&str; 3] {
    [&cookie.origin, &cookie.name, &cookie.path]
}

/// Whether two lists say the same, whenever their cookies end.
pub(super) fn are_alike(these: &[StoredCookie], those: &[StoredCookie]) -> bool {
    let is_among_those = |cookie: &StoredCookie| {
        let mut those = those.iter();
        those.any(|other| identity(other) == identity(cookie) && other.value == cookie.value)
    };
    these.len() == those.len() && these.iter().all(is_among_those)
}

/// The same cookie with an end, if it would otherwise go when the browser quits. Most identity
/// providers keep their session in such a one, and the next sign-in needs it.
pub(super) fn outlasting_the_browser(cookie: &Value) -> Option<Value> {
    let mut fields = cookie
        .as_object()
        .filter(|_| cookie["session"] == true)?
        .clone();
    let end = Timestamp::now().checked_add(KEPT_IN_THE_FOLDER).ok()?;
    fields.insert("expires".to_owned(), end.as_second().into());
    Some(fields.into())
}
