//! A login's cookies.
//!
//! `cookie_store` parses them, matches paths and keeps expiry. Two rules differ from a browser's.
//! A cookie goes back only to the origin that set it, whatever its `Domain` and `Secure` say, since
//! a server behind a proxy often gets those wrong. And one with no `Path` goes to every path, since
//! a login's own folder is seldom the API's.

use std::cmp::Reverse;

use cookie::time::OffsetDateTime;
use cookie_store::{Cookie, CookieExpiration, CookieStore, RawCookie};
use http::header::SET_COOKIE;
use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};
use tenon_engine::Failure;
use tenon_profiles::StoredCookie;
use url::Url;

use crate::{Outgoing, Reply, net::origin_of};

/// For each origin.
const MAX_COOKIES: usize = 100;
/// Many servers push a cookie's end back with every reply. So small a change is not worth saving.
const NOTABLE_EXTENSION: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Default)]
pub(super) struct Jar {
    by_origin: IndexMap<String, CookieStore>,
}

impl Jar {
    pub fn from_stored(cookies: &[StoredCookie]) -> Self {
        let mut jar = Self::default();
        for stored in cookies {
            let mut cookie = RawCookie::new(stored.name.clone(), stored.value.clone());
            cookie.set_path(stored.path.clone());
            cookie.set_http_only(stored.http_only);
            if let Some(end) = stored.expires_at {
                cookie.set_expires(OffsetDateTime::from_unix_timestamp(end.as_second()).ok());
            }
            if let Ok(origin) = stored.origin.parse() {
                jar.insert(cookie, &origin);
            }
        }
        jar
    }

    /// The cookies that have not ended, in a steady order.
    pub fn to_stored(&self) -> Vec<StoredCookie> {
        let mut stored = Vec::new();
        for (origin, cookies) in &self.by_origin {
            for cookie in in_order(cookies.iter_unexpired().collect()) {
                let expires_at = match cookie.expires {
                    CookieExpiration::AtUtc(end) => {
                        Timestamp::from_second(end.unix_timestamp()).ok()
                    }
                    CookieExpiration::SessionEnd => None,
                };
                stored.push(StoredCookie {
                    origin: origin.clone(),
                    path: String::from(&cookie.path),
                    name: cookie.name().to_owned(),
                    value: cookie.value().to_owned(),
                    expires_at,
                    http_only: cookie.http_only() == Some(true),
                });
            }
        }
        stored
    }

    /// Takes in the cookies that `url` set with its `reply`.
    pub fn absorb(&mut self, url: &Url, reply: &Reply) {
        for header in reply.headers.get_all(SET_COOKIE) {
            let text = String::from_utf8_lossy(header.as_bytes()).into_owned();
            if let Ok(cookie) = RawCookie::parse(text) {
                self.insert(cookie, url);
            }
        }
    }

    fn insert(&mut self, mut cookie: RawCookie<'static>, url: &Url) {
        cookie.unset_domain();
        cookie.set_secure(false);
        if !cookie.path().is_some_and(|path| path.starts_with('/')) {
            cookie.set_path("/");
        }
        let cookies = self.by_origin.entry(origin_of(url)).or_default();
        let is_known = cookies
            .iter_any()
            .any(|known| known.name() == cookie.name());
        if is_known || cookies.iter_unexpired().count() < MAX_COOKIES {
            // It fails only for a cookie that has ended already.
            cookies.insert_raw(&cookie, url).ok();
        }
    }

    pub fn attach(&self, request: &mut Outgoing) -> Result<(), Failure> {
        let Some(cookies) = self.by_origin.get(&origin_of(&request.url)) else {
            return Ok(());
        };
        for cookie in in_order(cookies.matches(&request.url)) {
            request.add_cookie(&format!("{}={}", cookie.name(), cookie.value()))?;
        }
        Ok(())
    }

    /// A cookie's value as a page's script would pass it on: Laravel's `XSRF-TOKEN` is escaped.
    pub fn value(&self, name: &str) -> Option<String> {
        let mut all = self
            .by_origin
            .values()
            .flat_map(CookieStore::iter_unexpired);
        all.find(|cookie| cookie.name() == name).map(unescaped)
    }

    /// Like [`Self::value`], among the cookies that go to `url`.
    pub fn value_for(&self, url: &Url, name: &str) -> Option<String> {
        let cookies = self.by_origin.get(&origin_of(url))?;
        let mut sent = in_order(cookies.matches(url)).into_iter();
        sent.find(|cookie| cookie.name() == name).map(unescaped)
    }
}

fn unescaped(cookie: &Cookie<'static>) -> String {
    percent_encoding::percent_decode_str(cookie.value_trimmed())
        .decode_utf8_lossy()
        .into_owned()
}

/// Longer paths first (RFC 6265, section 5.4).
fn in_order<'c>(mut cookies: Vec<&'c Cookie<'static>>) -> Vec<&'c Cookie<'static>> {
    cookies.sort_by_key(|cookie| (Reverse(cookie.path.len()), cookie.name()));
    cookies
}

/// Whether a process that has `saved` would fare worse than one that has `current`.
pub(super) fn differ_notably(saved: &[StoredCookie], current: &[StoredCookie]) -> bool {
    if saved.len() != current.len() {
        return true;
    }
    for (saved, current) in saved.iter().zip(current) {
        let ends_differ = match (saved.expires_at, current.expires_at) {
            (Some(before), Some(now)) => now.duration_since(before).abs() > NOTABLE_EXTENSION,
            (before, now) => before != now,
        };
        if ends_differ || saved.name != current.name || saved.value != current.value {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;

    fn absorb(jar: &mut Jar, cookies: &[&str]) {
        let mut reply = Reply::default();
        for cookie in cookies {
            reply.headers.append(SET_COOKIE, cookie.parse().unwrap());
        }
        jar.absorb(&"http://erp.test/auth/login".parse().unwrap(), &reply);
    }

    fn sent_to(jar: &Jar, url: &str) -> String {
        let mut request = Outgoing::new(Method::GET, url.parse().unwrap());
        jar.attach(&mut request).unwrap();
        request.describe()["headers"]["cookie"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    #[test]
    fn a_cookie_goes_to_its_own_origin_and_path() {
        let mut jar = Jar::default();
        absorb(
            &mut jar,
            &["a=1; Domain=inner.test; Secure", "b=2; Path=/api"],
        );
        assert_eq!(sent_to(&jar, "http://erp.test/api/orders"), "b=2; a=1");
        assert_eq!(sent_to(&jar, "http://erp.test/apis"), "a=1");
        assert_eq!(sent_to(&jar, "http://erp.test:8080/api"), "");
        assert_eq!(sent_to(&jar, "http://inner.test/"), "");
    }

    #[test]
    fn a_cookie_ends_when_it_says_even_after_it_was_stored() {
        let mut jar = Jar::default();
        absorb(
            &mut jar,
            &["a=1; Max-Age=600", "b=2", "c=3; Max-Age=99999999999999999"],
        );
        absorb(&mut jar, &["b=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"]);
        let mut stored = jar.to_stored();
        assert_eq!(
            sent_to(&Jar::from_stored(&stored), "http://erp.test/"),
            "a=1; c=3"
        );
        stored[0].expires_at = Some(Timestamp::now() - SignedDuration::from_secs(5));
        assert_eq!(
            sent_to(&Jar::from_stored(&stored), "http://erp.test/"),
            "c=3"
        );
    }

    #[test]
    fn a_new_value_is_worth_saving_and_a_few_more_seconds_are_not() {
        let mut jar = Jar::default();
        absorb(&mut jar, &["a=1; Max-Age=600"]);
        let saved = jar.to_stored();
        absorb(&mut jar, &["a=1; Max-Age=610"]);
        assert!(!differ_notably(&saved, &jar.to_stored()));
        absorb(&mut jar, &["a=2; Max-Age=600"]);
        assert!(differ_notably(&saved, &jar.to_stored()));
    }
}
