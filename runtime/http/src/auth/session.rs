//! A login in use.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tenon_bundle::{AuthMethod, ReplyHead, text::plain};
use tenon_engine::{
    Connector, Failure,
    mask::{Masker, is_secret_cookie},
};
use tenon_profiles::{Login, Refusal, StoredCookie};
use url::Url;

use super::{
    browser,
    cookies::{self, Jar},
    scheme::{self, Scheme},
    scope::Scope,
    secrets,
};
use crate::net::origin_of;

/// Where a session's login is kept.
#[derive(Clone, PartialEq)]
pub(super) enum LoginPlace {
    /// In the store, as this subject's.
    Store(String),
    /// Nowhere: the environment's answers made it.
    Environment,
    /// Nowhere yet: it is being made, or tried out.
    Unsaved,
}

pub(crate) struct Session {
    pub(super) login: Login,
    pub(super) method: AuthMethod,
    pub(super) home: LoginPlace,
    pub(super) scope: Scope,
    /// Its cookies as they are now; `login` has them as they were.
    pub(super) jar: Mutex<Jar>,
    /// The last refusal to renew it that this process has met.
    pub(super) refusal: Mutex<Option<Refusal>>,
    /// A task is about to save it.
    pub(super) save_is_due: AtomicBool,
    /// A browser renewed it with no person, and no call has worked with it yet.
    pub(super) is_unproven: AtomicBool,
    scheme: Result<Box<dyn Scheme>, Failure>,
    saved_cookies: Mutex<SavedCookies>,
    /// Every secret but the cookies.
    masker: Arc<Masker>,
}

/// The cookies as the store has them.
struct SavedCookies {
    cookies: Vec<StoredCookie>,
    revision: u64,
}

impl Session {
    pub(super) fn new(
        connector: &Connector,
        method: AuthMethod,
        login: Login,
        home: LoginPlace,
    ) -> Self {
        let scope = Scope::new(connector, &method, &login);
        let scheme = scheme::of(connector, &method.kind, &login, &scope);
        let mut masker = secrets::of_login(&method, &scope);
        if let Ok(scheme) = &scheme {
            scheme.add_secrets(&mut masker);
        }
        let jar = Jar::from_stored(&login.cookies);
        let saved_cookies = SavedCookies {
            cookies: jar.to_stored(),
            revision: login.cookie_revision,
        };
        Self {
            is_unproven: AtomicBool::new(is_unproven(&login)),
            login,
            method,
            home,
            scope,
            jar: Mutex::new(jar),
            refusal: Mutex::default(),
            save_is_due: AtomicBool::new(false),
            scheme,
            saved_cookies: Mutex::new(saved_cookies),
            masker: Arc::new(masker),
        }
    }

    /// Fails if an answer that the scheme needs is gone.
    pub(super) fn scheme(&self) -> Result<&dyn Scheme, Failure> {
        self.scheme.as_deref().map_err(Failure::clone)
    }

    /// Its secrets as they are now. Any reply can change them, by setting a cookie.
    pub fn masker(&self) -> Arc<Masker> {
        let mut masker = self.masker.clone();
        for cookie in self.jar.lock().to_stored() {
            if is_secret_cookie(&cookie.name, &cookie.value, cookie.http_only) {
                Arc::make_mut(&mut masker).add(cookie.value.trim_matches('"'));
            }
        }
        masker
    }

    /// What its method has captured, without any value that holds a secret.
    pub fn public_captures(&self) -> Map<String, Value> {
        let mut values = Map::new();
        for name in self.method.captures() {
            if let Some(value) = self.login.session.get(name)
                && !self.masker.finds(plain(value).as_bytes())
            {
                values.insert(name.clone(), value.clone());
            }
        }
        values
    }

    /// Whether it is from before the connector began to capture something, and can be made again.
    pub(super) fn is_outdated(&self) -> bool {
        let method = &self.method;
        let mut names = method.certain_captures();
        method.request.is_some()
            && !method.needs_a_person()
            && names.any(|name| !self.login.session.contains_key(name))
    }

    /// Whether it came from the environment.
    pub fn is_unattended(&self) -> bool {
        self.home == LoginPlace::Environment
    }

    /// Whether it has only just been made, so that there is no newer one to get.
    pub fn is_on_trial(&self) -> bool {
        self.home == LoginPlace::Unsaved
    }

    /// Whether the login was made for this URL's origin.
    pub fn may_go_to(&self, url: &Url) -> bool {
        self.login.origins.contains(&origin_of(url))
    }

    /// Whether a redirect to `url` leads to where this login's person signed in.
    pub fn signed_in_at(&self, url: &Url) -> bool {
        browser::is_a_detour(&self.login, url)
    }

    /// Whether it ends within a minute, or within a tenth of its life if that is shorter.
    pub(super) fn is_expiring(&self) -> bool {
        let Some(end) = self.login.expires_at else {
            return false;
        };
        let life = end.duration_since(self.login.obtained_at);
        let margin = (life / 10).min(SignedDuration::from_mins(1));
        end.duration_since(Timestamp::now()) <= margin
    }

    pub(super) fn has_expired(&self) -> bool {
        self.login
            .expires_at
            .is_some_and(|end| end <= Timestamp::now())
    }

    /// The login with the cookies as they are now.
    pub(super) fn current_login(&self) -> Login {
        let mut login = self.login.clone();
        login.cookies = self.jar.lock().to_stored();
        if let Some(browser) = &mut login.browser {
            browser.is_unproven = self.is_unproven.load(Ordering::SeqCst);
        }
        login
    }

    pub(super) fn has_unsaved_cookies(&self) -> bool {
        let current = self.jar.lock().to_stored();
        cookies::differ_notably(&self.saved_cookies.lock().cookies, &current)
    }

    /// Notes that `login`'s cookies are going into the store.
    pub(super) fn note_saved(&self, login: &Login) {
        *self.saved_cookies.lock() = SavedCookies {
            cookies: login.cookies.clone(),
            revision: login.cookie_revision,
        };
    }

    /// Takes the `stored` cookies, if another process has saved newer ones.
    pub(super) fn adopt_cookies(&self, stored: &Login) {
        let is_newer = stored.cookie_revision > self.saved_cookies.lock().revision;
        if is_newer {
            *self.jar.lock() = Jar::from_stored(&stored.cookies);
            self.is_unproven
                .fetch_and(is_unproven(stored), Ordering::SeqCst);
            self.note_saved(stored);
        }
    }
}

fn is_unproven(login: &Login) -> bool {
    login.browser.as_ref().is_some_and(|it| it.is_unproven)
}

/// What `cookie` reads in a template.
impl ReplyHead for Session {
    fn status(&self) -> Option<u16> {
        None
    }

    fn header(&self, _: &str) -> Option<String> {
        None
    }

    fn cookie(&self, name: &str) -> Option<String> {
        self.jar.lock().value(name)
    }
}
