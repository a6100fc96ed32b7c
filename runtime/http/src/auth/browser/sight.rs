//! One look at a browser: how far the sign-in has got, and what it would send to the API.

use std::{path::PathBuf, time::Duration};

use http::{HeaderMap, Method};
use serde_json::Value;
use tenon_engine::Failure;
use tenon_profiles::{BrowserSession, Login, PageHeader, StoredCookie};
use url::Url;

use super::{SignInSite, cookies};
use crate::{Outgoing, auth::cookies::Jar, net::origin_of};

/// How far a sign-in has got.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Stage {
    /// A page is on its way.
    #[default]
    Loading,
    /// The page got no answer, for this reason.
    Unreachable(String),
    /// The page shows a field for a password.
    AsksForPassword,
    /// The page is another site's, such as the identity provider's.
    Elsewhere,
    /// The page is the system's own, but the API has answered it with a 401.
    Refused,
    /// The page is the system's own.
    Home,
}

/// What a browser held at one moment.
#[derive(Clone, Default)]
pub struct Sight {
    /// How far the sign-in has got.
    pub stage: Stage,
    /// For how long it has been at this stage of this page.
    pub still_for: Duration,
    /// Rises with each change of page, stage, cookie or header.
    pub changes: u64,
    pub(super) program: PathBuf,
    /// Every site's cookies, as DevTools gave them.
    pub(super) all_cookies: Vec<Value>,
    /// Those of the site that the browser was opened for.
    pub(super) cookies: Vec<StoredCookie>,
    pub(super) headers: Vec<PageHeader>,
    pub(super) detours: Vec<String>,
}

impl Sight {
    /// Whether the browser has anything at all that could be a session.
    pub fn holds_anything(&self) -> bool {
        !self.cookies.is_empty() || !self.headers.is_empty()
    }

    pub(super) fn holds_the_same(&self, cookies: &[StoredCookie], headers: &[PageHeader]) -> bool {
        cookies::are_alike(&self.cookies, cookies) && self.headers == headers
    }

    /// `login`, with what the browser would send to `site`'s servers in place of what it had.
    pub fn fill(&self, site: &SignInSite, mut login: Login) -> Login {
        login.cookies = cookies::going_to(&site.servers, &self.all_cookies);
        login
            .cookies
            .retain(|cookie| login.origins.contains(&cookie.origin));
        let mut headers = self.headers.clone();
        headers.retain(|header| login.origins.contains(&header.origin));
        // A browser that is still signed in does not pass the identity provider again.
        let mut detours = login.browser.take().unwrap_or_default().detours;
        detours.extend(self.detours.iter().cloned());
        detours.sort();
        detours.dedup();
        login.browser = Some(BrowserSession {
            program: self.program.clone(),
            headers,
            detours,
            is_unproven: false,
        });
        login
    }

    /// The credentials that the browser would send with a GET of `url`.
    pub fn headers_for(&self, url: &Url) -> Result<HeaderMap, Failure> {
        let mut request = Outgoing::new(Method::GET, url.clone());
        Jar::from_stored(&self.cookies).attach(&mut request)?;
        for header in &self.headers {
            if header.origin == origin_of(url) {
                request.set_header(&header.name, &header.value)?;
            }
        }
        Ok(request.headers)
    }
}
