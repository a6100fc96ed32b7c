//! How each kind of login gets onto a request's real bytes.

mod channel_binding;
mod digest;
mod lockout;
mod ntlm;
mod oauth1;
mod page;
mod token;
mod wsse;

use async_trait::async_trait;
use http::{StatusCode, header::WWW_AUTHENTICATE};
use parking_lot::Mutex;
use tenon_bundle::{AuthKind, Target};
use tenon_engine::{
    Connector, Failure,
    mask::{MASK, Masker},
};
use tenon_profiles::Login;

use super::{cookies::Jar, scope::Scope};
use crate::{Http, Outgoing, Reply, net::Incoming};

/// The table of schemes.
pub(super) fn of(
    connector: &Connector,
    kind: &AuthKind,
    login: &Login,
    scope: &Scope,
) -> Result<Box<dyn Scheme>, Failure> {
    Ok(match kind {
        AuthKind::Token { target, prefix } => Box::new(token::Token::given(target, prefix, scope)?),
        AuthKind::Basic => Box::new(token::Token::basic(scope)?),
        AuthKind::Oauth2(_) => Box::new(token::Token::bearer(scope)),
        AuthKind::Digest => Box::new(digest::Digest::new(scope)?),
        AuthKind::Ntlm => Box::new(ntlm::Ntlm::new(scope)?),
        AuthKind::Oauth1 { algorithm, realm } => {
            let realm = realm.as_ref().map(|realm| scope.render(connector, realm));
            Box::new(oauth1::Oauth1::new(*algorithm, realm.transpose()?, scope)?)
        }
        AuthKind::Wsse { digest, timestamp } => {
            Box::new(wsse::Wsse::new(*digest, *timestamp, scope)?)
        }
        AuthKind::Browser { .. } => Box::new(page::LikeThePage::new(connector, login)?),
        AuthKind::Custom => Box::new(NoScheme),
    })
}

/// One kind of login, with its secrets. It is shared by all the calls of a session.
#[async_trait]
pub(super) trait Scheme: Send + Sync {
    /// What it puts on every request alike, if anything.
    fn credential(&self) -> Option<&Credential> {
        None
    }

    /// Adds what does not depend on the request's other parts. The method's `send` lines come after.
    fn identify(&self, request: &mut Outgoing) -> Result<(), Failure> {
        match self.credential() {
            Some(credential) => request.put(&credential.target, &credential.value),
            None => Ok(()),
        }
    }

    /// Signs the finished request and sends it.
    ///
    /// It may send it again only after a 401 with a challenge, which says that nothing was done.
    async fn send(&self, request: Outgoing, wire: Wire<'_>) -> Result<Incoming, Failure> {
        wire.start(request).await
    }

    /// Whether the server challenges, so that any request shows whether the password is right.
    fn answers_challenges(&self) -> bool {
        false
    }

    /// Shows a preview where the credential would go.
    fn mark(&self, request: &mut Outgoing) -> Result<(), Failure> {
        request.set_header("authorization", MASK)
    }

    /// Adds what it makes of the login's answers, which an API could echo.
    fn add_secrets(&self, _masker: &mut Masker) {}
}

/// A value, and its place in a request.
pub(super) struct Credential {
    pub target: Target,
    pub value: String,
}

/// For a method whose `send` and `cookies` do all the work.
struct NoScheme;

impl Scheme for NoScheme {
    fn mark(&self, _: &mut Outgoing) -> Result<(), Failure> {
        Ok(())
    }
}

/// The network as a scheme sees it: each request takes the login's cookies, and each reply can set
/// them.
#[derive(Clone, Copy)]
pub(super) struct Wire<'a> {
    pub http: &'a Http,
    pub jar: Option<&'a Mutex<Jar>>,
    /// Who the request is for. Many may share one login.
    pub caller: &'a str,
}

impl Wire<'_> {
    pub async fn start(&self, mut request: Outgoing) -> Result<Incoming, Failure> {
        if let Some(jar) = self.jar {
            jar.lock().attach(&mut request)?;
        }
        let incoming = self.http.start(request).await?;
        if let Some(jar) = self.jar {
            jar.lock().absorb(&incoming.url, &incoming.head);
        }
        Ok(incoming)
    }
}

/// The `WWW-Authenticate` headers of a 401; none for any other reply.
fn challenges(reply: &Reply) -> Vec<String> {
    let mut challenges = Vec::new();
    if reply.status == StatusCode::UNAUTHORIZED {
        for header in reply.headers.get_all(WWW_AUTHENTICATE) {
            challenges.push(String::from_utf8_lossy(header.as_bytes()).into_owned());
        }
    }
    challenges
}
