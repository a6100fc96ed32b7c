//! Tells when an API has answered with its login page, or a redirect to one, in place of a 401.

use url::Url;

const PAGE_WORDS: [&str; 7] = [
    "login",
    "log in",
    "logon",
    "signin",
    "sign in",
    "登录",
    "ログイン",
];
const PLACE_NAMES: [&str; 9] = [
    "login",
    "logon",
    "signin",
    "sign_in",
    "sign-in",
    "sso",
    "saml",
    "saml2",
    "authorize",
];

pub fn is_login_page(text: &str, expects_json: bool) -> bool {
    let page = text[..text.floor_char_boundary(100_000)]
        .trim_start()
        .to_lowercase()
        .replace(['"', '\''], "");
    let is_page = page.starts_with('<')
        && ["<html", "<!doctype html", "<form"]
            .iter()
            .any(|tag| page.contains(tag));
    let mut words = page.split(|c: char| !c.is_ascii_alphanumeric());
    let mentions_login = words.any(|word| PAGE_WORDS.contains(&word))
        || PAGE_WORDS
            .iter()
            .any(|word| !word.bytes().all(|byte| byte.is_ascii_lowercase()) && page.contains(word));
    is_page && (page.contains("type=password") || (expects_json && mentions_login))
}

/// Whether a whole segment of the path names a login, or the host does and is not `from`'s.
pub fn is_login_address(url: &Url, from: &Url) -> bool {
    let host = url.host_str().filter(|_| url.origin() != from.origin());
    let mut places = url
        .path()
        .split('/')
        .chain(host)
        .filter_map(|place| place.split(['.', ';']).next());
    places.any(|place| {
        PLACE_NAMES
            .iter()
            .any(|name| place.eq_ignore_ascii_case(name))
    })
}
