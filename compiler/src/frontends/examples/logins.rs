//! Takes the credentials out of an example, and says what login they are.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;
use tenon_bundle::text::{Certainty, SecretKind, folded, is_among};

use super::{
    example::{Example, Pair, SeenLogin, is_known},
    secrets::{Secrets, is_jumble, is_secret_name, names_a, secret_name},
};
use crate::{names::snake_case, prose::fixed_regex};

/// Query parameters that are credentials. Many others with secret names, like `pageToken`, are not.
static QUERY_CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"^(?:x_)?(?:(?:api|app|access|auth|private|subscription|secret|ws|user)_?(?:key|token)|token|auth|jwt|sid|j?session(?:_?id)?|dolapikey|hapikey)$",
    )
});
/// A word and a separator, and what follows them.
static PREFIXED: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"^([A-Za-z][A-Za-z_-]{0,30}(?: [a-z_]+=|[ =:]))(\S+)$"));
/// Any other first word could be part of the secret, unless the rest is plainly the whole of it.
const KEY_PREFIXES: &str = "bearer token apikey key jwt basic ssws tokentoken";

/// Schemes of the `Authorization` header that OpenAPI calls by the same word.
const HTTP_SCHEMES: [&str; 4] = ["basic", "bearer", "digest", "ntlm"];

impl SeenLogin {
    /// A scheme of the `Authorization` header.
    pub fn http(scheme: &str) -> Self {
        Self {
            name: snake_case(scheme),
            scheme: json!({"type": "http", "scheme": scheme}),
        }
    }

    /// A key that is sent as it is.
    pub fn key(location: &str, name: &str) -> Self {
        Self {
            name: snake_case(name),
            scheme: json!({"type": "apiKey", "in": location, "name": name}),
        }
    }

    /// The same key, after the words that `written` has before its secret: `Token {{key}}`.
    pub fn prefixed_as(mut self, written: &str) -> Self {
        if let Some(found) = PREFIXED.captures(written.trim_start())
            && let (_, [prefix, rest]) = found.extract()
            && (rest.starts_with("{{")
                || is_among(KEY_PREFIXES, &folded(prefix))
                || (prefix.ends_with(' ') && is_jumble(rest, 12)))
        {
            self.scheme["x-prefix"] = prefix.into();
        }
        self
    }

    /// OAuth 1.0a. Either setting may be empty.
    pub fn oauth1(signature_method: &str, realm: &str) -> Self {
        let mut login = Self::http("oauth");
        for (key, value) in [("x-signature-method", signature_method), ("x-realm", realm)] {
            if !value.is_empty() && is_known(value) {
                login.scheme[key] = value.into();
            }
        }
        login
    }
}

/// Removes the example's credentials, notes their values, and gives the logins that it sent.
pub fn take(example: &mut Example<'_>, secrets: &mut Secrets) -> Vec<SeenLogin> {
    let mut logins: Vec<SeenLogin> = example.login.take().into_iter().collect();
    if let Some(user) = example.address.user.take() {
        secrets.add(user.split_once(':').map_or(&user, |(_, password)| password));
        logins.push(SeenLogin::http("basic"));
    }
    let mut cookies = Vec::new();
    for header in example
        .headers
        .extract_if(.., |header| is_credential_header(header))
    {
        if header.name.eq_ignore_ascii_case("cookie") {
            cookies.extend(split_cookies(&header.value));
            continue;
        }
        secrets.add(&header.value);
        if !header.is_disabled && !names_a(SecretKind::Csrf, &header.name) {
            logins.push(header_login(&header));
        }
    }
    for pair in example
        .address
        .query
        .extract_if(.., |pair| is_credential_parameter(pair))
    {
        secrets.add(&pair.value);
        if !pair.is_disabled {
            logins.push(SeenLogin::key("query", &pair.name));
        }
    }
    for cookie in cookies.iter().filter(|cookie| is_secret_name(&cookie.name)) {
        secrets.add(&cookie.value);
    }
    // A browser sends its cookies even where a token is what logs in.
    if logins.is_empty() {
        logins.extend(cookie_login(&cookies));
    }
    logins.sort_by(|one, other| one.name.cmp(&other.name));
    logins.dedup();
    logins
}

fn is_credential_header(header: &Pair) -> bool {
    let name = snake_case(&header.name);
    let has_scheme = header.value.starts_with("Bearer ");
    // The browser and the proxy add these, and the API never asks for them.
    let is_for_others = name.starts_with("sec_") || name.starts_with("proxy_");
    let is_named_so = secret_name(&name).is_some_and(|it| it.certainty > Certainty::Unlikely);
    has_scheme || is_named_so && !is_for_others
}

fn is_credential_parameter(pair: &Pair) -> bool {
    let name = snake_case(&pair.name);
    if name == "key" {
        return is_jumble(&pair.value, 12) || pair.value.to_lowercase().contains("api");
    }
    QUERY_CREDENTIAL.is_match(&name)
}

fn header_login(header: &Pair) -> SeenLogin {
    if !header.name.eq_ignore_ascii_case("authorization") {
        return SeenLogin::key("header", &header.name).prefixed_as(&header.value);
    }
    let first_word = header.value.trim().split_once(' ').map(|(word, _)| word);
    let is_scheme =
        |word: &&str| is_known(word) && word.chars().all(|c| c.is_alphabetic() || c == '-');
    let setting = |name: &str| {
        let rest = header
            .value
            .split_once(&format!("{name}=\""))
            .unwrap_or_default()
            .1;
        rest.split('"').next().unwrap_or_default()
    };
    match first_word.filter(is_scheme) {
        Some(word) if word.eq_ignore_ascii_case("oauth") => {
            SeenLogin::oauth1(setting("oauth_signature_method"), setting("realm"))
        }
        Some(word) if HTTP_SCHEMES.contains(&word.to_lowercase().as_str()) => {
            SeenLogin::http(&word.to_lowercase())
        }
        Some(word) => SeenLogin::http(word),
        None => SeenLogin::key("header", "Authorization").prefixed_as(&header.value),
    }
}

fn split_cookies(header: &str) -> Vec<Pair> {
    let mut cookies = Vec::new();
    for cookie in header.split(';').filter(|cookie| !cookie.trim().is_empty()) {
        let (name, value) = cookie.split_once('=').unwrap_or(("", cookie));
        cookies.push(Pair::new(name, value));
    }
    cookies
}

/// The one cookie that is a session's. Where that is not clear, the login is the whole header.
fn cookie_login(cookies: &[Pair]) -> Option<SeenLogin> {
    let is_session =
        |cookie: &&Pair| is_secret_name(&cookie.name) && !names_a(SecretKind::Csrf, &cookie.name);
    let sessions: Vec<_> = cookies.iter().filter(is_session).collect();
    let only = match (cookies, sessions.as_slice()) {
        ([], _) => return None,
        ([only], _) | (_, &[only]) => Some(only),
        _ => None,
    };
    // Some frameworks put an id of the user or the site into the cookie's name.
    match only.filter(|only| !only.name.is_empty() && !is_jumble(&only.name, 16)) {
        Some(only) => Some(SeenLogin::key("cookie", &only.name)),
        None => Some(SeenLogin::key("header", "Cookie")),
    }
}
