//! What a browser's tabs are doing, as far as its events tell.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use tenon_profiles::PageHeader;
use url::Url;

use super::{SignInSite, devtools::DevToolsMessage, fingerprint};
use crate::net::origin_of;

/// What the name of a header that guards against forged requests holds.
const CSRF_WORDS: [&str; 3] = ["csrf", "xsrf", "verificationtoken"];

#[derive(Default)]
pub(super) struct Tab {
    /// Also the id of its main frame.
    target: String,
    /// The last page that it asked for.
    pub address: Option<Url>,
    /// The request for that page, until it ends.
    pub loading: Option<String>,
    /// Why the request got no answer.
    pub fault: Option<String>,
    has_answer: bool,
    /// What the API has refused this page with a 401, and not given it since.
    pub refused: HashSet<String>,
}

/// A request to the API that has no answer yet.
struct OpenRequest {
    path: String,
    headers: Vec<PageHeader>,
}

#[derive(Default)]
pub(super) struct BrowserPages {
    /// By DevTools session. The one that last went somewhere comes last.
    pub tabs: IndexMap<String, Tab>,
    /// How many pages have been asked for.
    pub visits: u64,
    /// The newest of each header that the API has accepted.
    pub headers: Vec<PageHeader>,
    /// A fingerprint of each other origin that a tab went to.
    pub detours: IndexSet<String>,
    unanswered: HashMap<String, OpenRequest>,
}

impl BrowserPages {
    /// Starts to follow the tab that has just been attached as `session`.
    pub fn add_tab(&mut self, session: &str, target: &Value) {
        let tab = Tab {
            target: text(&target["targetId"]).to_owned(),
            ..Tab::default()
        };
        self.tabs.shift_insert(0, session.to_owned(), tab);
    }

    pub fn note(&mut self, site: &SignInSite, event: &DevToolsMessage) {
        let (session, params) = (event.session_id.as_str(), &event.params);
        match event.method.as_str() {
            "Target.detachedFromTarget" => {
                self.tabs.shift_remove(text(&params["sessionId"]));
            }
            "Network.requestWillBeSent" => self.note_request(site, session, params),
            "Network.responseReceived" => self.note_answer(session, params),
            "Network.loadingFinished" | "Network.loadingFailed" => self.note_end(session, params),
            _ => {}
        }
    }

    /// Each hop of a redirect comes here, under the same id.
    fn note_request(&mut self, site: &SignInSite, session: &str, params: &Value) {
        let (id, request) = (text(&params["requestId"]), &params["request"]);
        self.unanswered.remove(id);
        let Ok(url) = Url::parse(text(&request["url"])) else {
            return;
        };
        if !matches!(url.scheme(), "http" | "https") {
            return;
        }
        let is_for_data = matches!(text(&params["type"]), "Document" | "XHR" | "Fetch");
        // What a redirect leads to may be a login page, which accepts any header.
        if is_for_data && site.serves(&url) && params["redirectResponse"].is_null() {
            let unanswered = OpenRequest {
                path: url.path().to_owned(),
                headers: credentials_in(&request["headers"], &url),
            };
            self.unanswered.insert(id.to_owned(), unanswered);
        }
        let tab = self.tabs.get(session);
        let target = text(&params["frameId"]);
        if params["type"] != "Document" || tab.is_none_or(|tab| tab.target != target) {
            return;
        }
        if !site.is_home(&url) {
            self.detours.insert(fingerprint(&url));
        }
        self.visits += 1;
        self.tabs.shift_remove(session);
        let tab = Tab {
            target: target.to_owned(),
            address: Some(url),
            loading: Some(id.to_owned()),
            ..Tab::default()
        };
        self.tabs.insert(session.to_owned(), tab);
    }

    fn note_answer(&mut self, session: &str, params: &Value) {
        let id = text(&params["requestId"]);
        let Some(tab) = self.tabs.get_mut(session) else {
            return;
        };
        tab.has_answer |= tab.loading.as_deref() == Some(id);
        let Some(request) = self.unanswered.remove(id) else {
            return;
        };
        match params["response"]["status"].as_u64() {
            Some(401) => {
                tab.refused.insert(request.path);
            }
            Some(200..=399) => {
                tab.refused.remove(&request.path);
                for header in request.headers {
                    self.keep(header);
                }
            }
            _ => {}
        }
    }

    fn keep(&mut self, header: PageHeader) {
        let mut known = self.headers.iter_mut();
        match known.find(|known| known.origin == header.origin && known.name == header.name) {
            Some(known) => *known = header,
            None => self.headers.push(header),
        }
    }

    fn note_end(&mut self, session: &str, params: &Value) {
        let id = text(&params["requestId"]);
        self.unanswered.remove(id);
        if let Some(tab) = self.tabs.get_mut(session)
            && tab.loading.take_if(|loading| loading == id).is_some()
            && !tab.has_answer
            && params["canceled"] != true
        {
            tab.fault = params["errorText"].as_str().map(str::to_owned);
        }
    }
}

/// These events show only what the page itself set, so a Kerberos ticket is never among them.
fn credentials_in(headers: &Value, url: &Url) -> Vec<PageHeader> {
    let mut credentials = Vec::new();
    for (name, value) in headers.as_object().into_iter().flatten() {
        let (name, value) = (name.to_ascii_lowercase(), text(value));
        let is_wanted = name == "authorization" || CSRF_WORDS.iter().any(|it| name.contains(it));
        // `Fetch` is how SAP's pages ask for a token.
        if is_wanted && !value.is_empty() && !value.eq_ignore_ascii_case("fetch") {
            credentials.push(PageHeader {
                origin: origin_of(url),
                name,
                value: value.to_owned(),
            });
        }
    }
    credentials
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
