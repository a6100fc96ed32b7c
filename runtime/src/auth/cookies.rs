//! A login's cookies. Each goes back only to the origin that set it, whatever its `Domain` says.

use cookie::{Cookie, time::OffsetDateTime};
use tenon_profiles::StoredCookie;
use url::Url;

use crate::{Failure, Outgoing, Reply, net::origin_of};

const MAX_COOKIES: usize = 100;

pub fn absorb(jar: &mut Vec<StoredCookie>, url: &Url, reply: &Reply) {
    let headers = reply.headers.get_all(http::header::SET_COOKIE).iter();
    for cookie in headers.filter_map(|header| Cookie::parse(header.to_str().ok()?).ok()) {
        let (origin, path) = (origin_of(url), cookie.path().unwrap_or("/").to_owned());
        jar.retain(|kept| {
            !(kept.name == cookie.name() && kept.origin == origin && kept.path == path)
        });
        let has_ended = match cookie.max_age() {
            Some(age) => !age.is_positive(),
            None => cookie
                .expires_datetime()
                .is_some_and(|end| end <= OffsetDateTime::now_utc()),
        };
        if !has_ended && jar.len() < MAX_COOKIES {
            jar.push(StoredCookie {
                origin,
                path,
                name: cookie.name().to_owned(),
                value: cookie.value().to_owned(),
            });
        }
    }
}

pub fn attach(jar: &[StoredCookie], request: &mut Outgoing) -> Result<(), Failure> {
    let (origin, path) = (origin_of(&request.url), format!("{}/", request.url.path()));
    let due = jar.iter().filter(|cookie| {
        cookie.origin == origin
            && path.starts_with(&format!("{}/", cookie.path.trim_end_matches('/')))
    });
    due.into_iter()
        .try_for_each(|cookie| request.add_cookie(&format!("{}={}", cookie.name, cookie.value)))
}
