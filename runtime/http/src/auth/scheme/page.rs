//! A browser login: beside its cookies, a request carries what the site's own page would add.

use async_trait::async_trait;
use tenon_engine::{
    Connector, Failure,
    mask::{MASK, Masker},
};
use tenon_profiles::{Login, PageHeader};

use super::{Scheme, Wire};
use crate::{
    Outgoing,
    auth::browser,
    net::{Incoming, origin_of},
};

/// Cookies that pages copy into a header: Django's, and that of Laravel, Spring and Angular. A
/// page does so only when it writes, which a sign-in never shows.
const CSRF_COOKIES: [(&str, &str); 2] =
    [("csrftoken", "x-csrftoken"), ("XSRF-TOKEN", "x-xsrf-token")];

pub(super) struct LikeThePage {
    headers: Vec<PageHeader>,
}

impl LikeThePage {
    pub fn new(connector: &Connector, login: &Login) -> Result<Self, Failure> {
        browser::folder_of(connector)?;
        let headers = login.browser.clone().unwrap_or_default().headers;
        Ok(Self { headers })
    }

    fn headers_for(&self, request: &Outgoing) -> Vec<(&str, String)> {
        let origin = origin_of(&request.url);
        let own = self.headers.iter().filter(|it| it.origin == origin);
        own.map(|it| (it.name.as_str(), it.value.clone())).collect()
    }
}

#[async_trait]
impl Scheme for LikeThePage {
    async fn send(&self, mut request: Outgoing, wire: Wire<'_>) -> Result<Incoming, Failure> {
        // The first of a name counts: the connector's own, then a cookie's, which may be newer
        // than what the page sent.
        let mut headers = Vec::new();
        for (cookie, header) in CSRF_COOKIES {
            let jar = wire.jar;
            let value = jar.and_then(|jar| jar.lock().value_for(&request.url, cookie));
            headers.extend(value.map(|value| (header, value)));
        }
        headers.extend(self.headers_for(&request));
        // Over HTTPS, Django refuses a write that does not say where it comes from.
        if !request.method.is_safe() {
            headers.push(("origin", origin_of(&request.url)));
        }
        for (name, value) in headers {
            if !request.headers.contains_key(name) {
                request.set_header(name, &value)?;
            }
        }
        wire.start(request).await
    }

    fn mark(&self, request: &mut Outgoing) -> Result<(), Failure> {
        for (name, _) in self.headers_for(request) {
            request.set_header(name, MASK)?;
        }
        Ok(())
    }

    fn add_secrets(&self, masker: &mut Masker) {
        for header in &self.headers {
            masker.add_credential(&header.value);
        }
    }
}
