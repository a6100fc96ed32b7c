//! A login in use: how it gets onto a request.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_bundle::{AuthKind, AuthMethod, Location, Target};
use tenon_profiles::{Login, Refusal, StoredCookie};
use url::Url;

use super::cookies;
use crate::{
    Connector, Failure, Outgoing, Reply,
    mask::{MASK, Masker, is_secret},
    net::{Incoming, origin_of},
    protocol::Inputs,
};

pub struct Session {
    pub login: Login,
    pub method: AuthMethod,
    pub masker: Masker,
    /// It came from the environment, and is never stored.
    pub is_unattended: bool,
    /// The last refusal to renew it that this process has met.
    pub refusal: Mutex<Option<Refusal>>,
    /// What the method's kind puts on each request.
    credential: Option<(Target, String)>,
    /// `vars`, `secret` and `session`, as templates see them.
    scope: Value,
    jar: Mutex<Vec<StoredCookie>>,
}

impl Session {
    /// The environment's answers fill what the stored login lacks.
    pub fn new(
        connector: &Connector,
        method: AuthMethod,
        login: Login,
        is_unattended: bool,
    ) -> Self {
        let mut scope = connector.scope.clone();
        scope["secret"] = json!(connector.mount.secrets);
        login
            .secrets
            .iter()
            .for_each(|(name, value)| scope["secret"][name] = value.as_str().into());
        scope["session"] = login.session.clone().into();

        let mut masker = Masker::default();
        let chosen = |name: &str| {
            method
                .capture
                .get(name)
                .is_some_and(|capture| capture.choose)
        };
        for (root, was_asked) in [("secret", true), ("session", false)] {
            let named = scope[root]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(name, value)| Some((name, value.as_str()?)));
            for (name, value) in
                named.filter(|(name, value)| is_secret(name, value, was_asked) && !chosen(name))
            {
                if name.contains("pass") {
                    masker.add_password(value)
                } else {
                    masker.add(value)
                }
            }
        }
        login
            .cookies
            .iter()
            .filter(|cookie| cookie.value.len() >= 8)
            .for_each(|cookie| masker.add(&cookie.value));

        let secret = |name: &str| scope["secret"][name].as_str();
        let authorization = |value| {
            (
                Target::Parameter(Location::Header, "Authorization".to_owned()),
                value,
            )
        };
        let credential = match &method.kind {
            AuthKind::Token { target, prefix } => secret("token").map(|token| {
                // People paste the scheme along with the token.
                let has_scheme =
                    target.leaf().eq_ignore_ascii_case("authorization") && token.contains(' ');
                masker.add(token.rsplit(' ').next().unwrap_or(token));
                (
                    target.clone(),
                    if has_scheme || token.starts_with(prefix) {
                        token.to_owned()
                    } else {
                        format!("{prefix}{token}")
                    },
                )
            }),
            AuthKind::Basic => secret("username").map(|name| {
                let password = secret("password").unwrap_or_default();
                // Many APIs take their key as the user name, with no password.
                if password.is_empty() {
                    masker.add(name);
                }
                let pair = BASE64_STANDARD.encode(format!("{name}:{password}"));
                masker.add(pair.trim_end_matches('='));
                authorization(format!("Basic {pair}"))
            }),
            AuthKind::Oauth2(_) => scope["session"]["access_token"]
                .as_str()
                .map(|token| authorization(format!("Bearer {token}"))),
            AuthKind::Custom => None,
        };
        let jar = Mutex::new(login.cookies.clone());
        Self {
            login,
            method,
            masker,
            is_unattended,
            refusal: Mutex::default(),
            credential,
            scope,
            jar,
        }
    }

    pub fn scope(&self) -> &Value {
        &self.scope
    }

    pub fn may_go_to(&self, url: &Url) -> bool {
        self.login.origins.contains(&origin_of(url))
    }

    /// Whether it ends within a minute, or within a tenth of its life if that is shorter.
    pub fn is_expiring(&self) -> bool {
        self.login.expires_at.is_some_and(|end| {
            let margin =
                (end.duration_since(self.login.obtained_at) / 10).min(SignedDuration::from_mins(1));
            end.duration_since(Timestamp::now()) <= margin
        })
    }

    pub fn has_expired(&self) -> bool {
        self.login
            .expires_at
            .is_some_and(|end| end <= Timestamp::now())
    }

    /// Sets what belongs in the path or the body, before the request is built.
    pub fn fill(&self, connector: &Connector, inputs: &mut Inputs) -> Result<(), Failure> {
        for (target, template) in self
            .method
            .send
            .iter()
            .filter(|(target, _)| is_built_in(target))
        {
            inputs.set(
                target,
                connector
                    .render(template, &with_request(&self.scope, None)?)?
                    .into(),
            );
        }
        if let Some((target, value)) = self
            .credential
            .as_ref()
            .filter(|(target, _)| is_built_in(target))
        {
            inputs.set(target, value.as_str().into());
        }
        Ok(())
    }

    /// Marks where [`Self::fill`] would put something.
    pub fn fill_for_show(&self, inputs: &mut Inputs) {
        for target in &self.method.covers {
            if is_built_in(target) {
                inputs.set(target, MASK.into());
            }
        }
    }

    /// Sends one hop with this login: signs its real bytes, and takes in the reply's cookies.
    pub async fn send(
        &self,
        connector: &Connector,
        mut request: Outgoing,
    ) -> Result<Incoming, Failure> {
        self.sign(connector, &mut request)?;
        let incoming = connector.http.start(request).await?;
        self.absorb_cookies(&incoming.url, &incoming.head);
        Ok(incoming)
    }

    pub fn fills_anything(&self) -> bool {
        self.method.covers.iter().any(is_built_in)
    }

    /// Sets the kind's own credential and the cookies.
    pub fn identify(&self, request: &mut Outgoing) -> Result<(), Failure> {
        if let Some((target, value)) = &self.credential {
            request.put(target, value)?;
        }
        if self.method.cookies {
            cookies::attach(&self.jar.lock(), request)
        } else {
            Ok(())
        }
    }

    /// Sets everything. `send` comes last, so that a signature covers the bytes that are sent.
    fn sign(&self, connector: &Connector, request: &mut Outgoing) -> Result<(), Failure> {
        self.identify(request)?;
        if self.method.send.is_empty() {
            return Ok(());
        }
        let reads_request = self
            .method
            .send
            .iter()
            .flat_map(|(_, template)| template.paths())
            .any(|path| path.starts_with("request"));
        let mut scope = if reads_request {
            with_request(&self.scope, Some(request))?
        } else {
            self.scope.clone()
        };
        for (target, template) in self
            .method
            .send
            .iter()
            .filter(|(target, _)| !is_built_in(target))
        {
            request.put(target, &connector.render(template, &scope)?)?;
            scope["request"]["query"] = request.url.query().unwrap_or_default().into();
        }
        Ok(())
    }

    /// Marks where [`Self::sign`] would put something.
    pub fn sign_for_show(&self, request: &mut Outgoing) -> Result<(), Failure> {
        let targets = self
            .credential
            .iter()
            .map(|(target, _)| target)
            .chain(self.method.send.iter().map(|(target, _)| target));
        targets
            .into_iter()
            .try_for_each(|target| request.put(target, MASK))
    }

    pub fn absorb_cookies(&self, url: &Url, reply: &Reply) {
        if self.method.cookies {
            cookies::absorb(&mut self.jar.lock(), url, reply);
        }
    }

    pub fn cookies(&self) -> Vec<StoredCookie> {
        self.jar.lock().clone()
    }
}

fn is_built_in(target: &Target) -> bool {
    matches!(
        target,
        Target::Body(_) | Target::Parameter(Location::Path, _)
    )
}

fn with_request(scope: &Value, request: Option<&Outgoing>) -> Result<Value, Failure> {
    let (mut scope, now) = (scope.clone(), Timestamp::now());
    scope["request"] = json!({"time": now.as_second(), "time_ms": now.as_millisecond(), "nonce": tenon_profiles::random_id()?});
    if let Some(Outgoing {
        method, url, body, ..
    }) = request
    {
        let body = String::from_utf8_lossy(body.as_deref().unwrap_or_default());
        for (key, text) in [
            ("method", method.as_str()),
            ("path", url.path()),
            ("query", url.query().unwrap_or_default()),
            ("body", &body),
        ] {
            scope["request"][key] = text.into();
        }
    }
    Ok(scope)
}
