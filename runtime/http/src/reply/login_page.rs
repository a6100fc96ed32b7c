//! Guesses whether an API has answered with its login page, or a redirect to one, in place of a 401.
//!
//! A guess may lead to a login or add a note. It never repeats a write.

use tenon_bundle::text::folded;
use url::Url;

use super::html::HtmlPage;
use crate::Reply;

const LOGIN_WORDS: [&str; 6] = ["login", "logon", "signin", "sso", "saml", "saml2"];
const LOGIN_PHRASES: [&str; 6] = ["log in", "log on", "sign in", "登录", "登入", "ログイン"];
/// What a page with no form says when it wants a login.
const DEMANDS: [&str; 8] = [
    "please log",
    "please sign in",
    "not logged in",
    "login required",
    "请登录",
    "请先登录",
    "重新登录",
    "ログインして",
];
/// A demand in a longer page is more likely to be help text.
const SHORT_PAGE_BYTES: usize = 300;

/// How much a page looks like a login page.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Resemblance {
    None,
    /// It speaks of logging in somewhere.
    Mention,
    /// Its title, its form or its only sentence is about logging in.
    Demand,
    PasswordField,
}

/// Only a successful reply that is labelled as a page, or not at all, can be one.
pub(crate) fn resemblance(reply: &Reply) -> Resemblance {
    let may_be_a_page = match reply.media_type() {
        Some(media) => media.essence_str().contains("html"),
        None => true,
    };
    if !reply.status.is_success() || !may_be_a_page {
        return Resemblance::None;
    }
    let Some(page) = HtmlPage::parse(&reply.text()) else {
        return Resemblance::None;
    };
    let text = page.text.to_lowercase();
    let demands = text.len() < SHORT_PAGE_BYTES && DEMANDS.iter().any(|it| text.contains(it));
    if page.has_password_field {
        Resemblance::PasswordField
    } else if demands || mentions_login(&page.headings) || mentions_login(&page.destinations) {
        Resemblance::Demand
    } else if mentions_login(&text) {
        Resemblance::Mention
    } else {
        Resemblance::None
    }
}

fn mentions_login(text: &str) -> bool {
    let text = text.to_lowercase();
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.any(|word| LOGIN_WORDS.contains(&word))
        || LOGIN_PHRASES.iter().any(|phrase| text.contains(phrase))
}

/// Whether a whole segment of the path names a login, or the host does and is not `from`'s.
pub(crate) fn is_login_address(url: &Url, from: &Url) -> bool {
    let is_elsewhere = url.origin() != from.origin();
    // A payment is authorized too, but only OAuth's page is told a client.
    let names_a_client = url.query_pairs().any(|(name, _)| name == "client_id");
    let host = url.host_str().filter(|_| is_elsewhere);
    for place in url.path().split('/').chain(host) {
        let stem = place.split(['.', ';']).next().unwrap_or_default();
        let name = folded(stem);
        let is_oauth = match name.as_str() {
            "authorize" => is_elsewhere || names_a_client || url.path().contains("oauth"),
            "auth" => names_a_client,
            _ => false,
        };
        if is_oauth || LOGIN_WORDS.contains(&name.as_str()) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(html: &'static str) -> Resemblance {
        resemblance(&Reply {
            body: html.into(),
            ..Reply::default()
        })
    }

    #[test]
    fn a_word_in_passing_is_not_a_login_page() {
        let saved = "<html><body>Order 17 saved. <p>Last login: today</p></body></html>";
        assert_eq!(page(saved), Resemblance::Mention);
        assert_eq!(page("<html><title>Sign in</title>"), Resemblance::Demand);
        let form = "<form><INPUT TYPE='Password'></form>";
        assert_eq!(page(form), Resemblance::PasswordField);
        assert_eq!(page("<login>ann</login>"), Resemblance::None);
    }

    #[test]
    fn authorizing_a_payment_is_not_a_login() {
        let from = Url::parse("https://erp.test/payments").unwrap();
        let leads_to_a_login = |path| is_login_address(&from.join(path).unwrap(), &from);
        assert!(!leads_to_a_login("/payments/17/authorize"));
        assert!(leads_to_a_login("/connect/authorize?client_id=erp"));
        assert!(leads_to_a_login("/users/sign_in"));
        assert!(leads_to_a_login("https://sso.corp.test/"));
    }
}
