//! Signing in on the company's own page, in a real browser, and keeping the session.
//!
//! Tenon knows nothing of SAML, second factors or Kerberos. It only watches what the browser would
//! send to the API once the person is done.
//!
//! - `program` finds a browser, `pipe` starts it, and `devtools` exchanges messages with it.
//! - `pages` follows what its tabs do, and `cookies` picks the API's from all that it holds.
//! - A [`SignInWindow`] joins these into a [`Sight`], which fills a login.
//! - `unseen` renews a login with no window and no person.

mod cookies;
mod devtools;
mod pages;
mod pipe;
mod program;
mod sight;
mod unseen;
mod window;

pub use program::can_show_a_browser;
pub use sight::{Sight, Stage};
use tenon_bundle::{AuthKind, AuthMethod, ErrorCode, text::sha256_hex};
use tenon_engine::{Connector, Failure};
use tenon_profiles::{BrowserFolder, Login, Network};
pub(super) use unseen::sign_in_again;
use url::Url;
pub use window::SignInWindow;

use crate::{HttpApi, net::origin_of};

/// Where a person signs in, and what for.
pub struct SignInSite {
    /// The page that the browser opens.
    pub page: Url,
    /// Only what the browser sends to these is kept.
    pub servers: Vec<Url>,
    /// The browser's own folder.
    pub folder: BrowserFolder,
    /// How to get through the company's network.
    pub network: Network,
}

impl SignInSite {
    /// The site of a connector's browser `method`.
    pub fn of(api: &HttpApi, method: &AuthMethod) -> Result<Self, Failure> {
        let connector = &api.connector;
        let address = match &method.kind {
            AuthKind::Browser { url: Some(url) } => connector.render_url(url)?,
            _ => "/".to_owned(),
        };
        let page = api.base_url()?.join(&address).ok();
        let page = page.filter(|page| matches!(page.scheme(), "http" | "https"));
        Ok(Self {
            page: page
                .ok_or_else(|| Failure::mapping("the login's `url` is not an http(s) URL"))?,
            servers: api.servers()?.all().cloned().collect(),
            folder: folder_of(connector)?.clone(),
            network: connector.mount.settings.network.clone(),
        })
    }

    fn serves(&self, url: &Url) -> bool {
        let mut origins = self.servers.iter().map(Url::origin);
        origins.any(|origin| origin == url.origin())
    }

    /// Whether `url` is the system's own, and so not its identity provider's.
    fn is_home(&self, url: &Url) -> bool {
        self.serves(url) || url.origin() == self.page.origin()
    }
}

/// Fails on a team server, which has no browser folder.
pub(super) fn folder_of(connector: &Connector) -> Result<&BrowserFolder, Failure> {
    let folder = connector.mount.browser_folder.as_ref();
    folder.ok_or_else(|| not_for_a_team(connector))
}

/// Why a team server refuses the method.
pub fn not_for_a_team(connector: &Connector) -> Failure {
    let message = format!(
        "a team server cannot use the `browser` login of `{}`: that is one person's session on one machine",
        connector.name()
    );
    Failure::new(ErrorCode::PermissionDenied, message).hint(format!(
        "Use a token or OAuth, with `{} --method METHOD` or the connector's `auth_profile`.",
        connector.command("login")
    ))
}

/// Whether the sign-in of `login` went by way of `url`'s origin. A redirect there asks for another.
pub(super) fn is_a_detour(login: &Login, url: &Url) -> bool {
    let browser = login.browser.as_ref();
    browser.is_some_and(|browser| browser.detours.contains(&fingerprint(url)))
}

fn fingerprint(url: &Url) -> String {
    sha256_hex(origin_of(url))
}
