//! HTTP Digest (RFC 7616), through `http-auth`.

use async_trait::async_trait;
use http_auth::{
    ChallengeParser, DigestClient, PasswordParams,
    digest::{Algorithm, Qop},
};
use parking_lot::Mutex;
use tenon_engine::Failure;
use url::{Origin, Position};

use super::{
    Scheme, Wire, challenges,
    lockout::{ChallengeOutcome, Lockout},
};
use crate::{Outgoing, Reply, auth::scope::Scope, net::Incoming};

/// Without a nonce or with an old one, with a new one, and once more if that has gone stale too.
const MAX_SENDS: usize = 3;

pub(super) struct Digest {
    username: String,
    password: String,
    /// Nonces that no request is using. One serves one request at a time, since servers that guard
    /// against replay want its count to arrive in order.
    idle: Mutex<Vec<(Origin, DigestClient)>>,
    lockout: Lockout,
}

impl Digest {
    pub fn new(scope: &Scope) -> Result<Self, Failure> {
        Ok(Self {
            username: scope.secret("username")?.to_owned(),
            password: scope.secret("password")?.to_owned(),
            idle: Mutex::default(),
            lockout: Lockout::default(),
        })
    }

    async fn handshake(
        &self,
        request: &Outgoing,
        wire: Wire<'_>,
    ) -> Result<ChallengeOutcome, Failure> {
        let origin = request.url.origin();
        let mut client = self.take_idle(&origin);
        for earlier_sends in 0..MAX_SENDS {
            let mut answered = request.clone();
            if let Some(client) = &mut client {
                answered.set_header("authorization", &self.answer(client, request)?)?;
            }
            let incoming = wire.start(answered).await?;
            let Some(challenge) = strongest_challenge(&incoming.head) else {
                if let Some(client) = client {
                    self.idle.lock().push((origin, client));
                }
                return Ok(incoming.into());
            };
            // An old nonce is often refused without a word of `stale`; a new one is not.
            if earlier_sends > 0 && !challenge.stale() {
                return Ok(ChallengeOutcome::Refused);
            }
            // Read, so that the connection can be used again. Nothing depends on it.
            incoming.read().await.ok();
            client = Some(challenge);
        }
        Err(Failure::upstream(
            "the server calls each of its Digest nonces stale",
        ))
    }

    fn take_idle(&self, origin: &Origin) -> Option<DigestClient> {
        let mut idle = self.idle.lock();
        let index = idle.iter().rposition(|(own, _)| own == origin)?;
        Some(idle.remove(index).1)
    }

    fn answer(&self, client: &mut DigestClient, request: &Outgoing) -> Result<String, Failure> {
        // Given a body, the library picks `auth-int`, which some servers offer and do not implement.
        let mut body = None;
        if !(client.qop() & Qop::Auth) {
            body = Some(request.body.as_deref().unwrap_or_default());
        }
        let params = PasswordParams {
            username: &self.username,
            password: &self.password,
            uri: &request.url[Position::BeforePath..Position::AfterQuery],
            method: request.method.as_str(),
            body,
        };
        // The library's message could hold the URL, and a key in its query.
        client
            .respond(&params)
            .map_err(|_| Failure::upstream("the server's Digest challenge cannot be answered"))
    }
}

#[async_trait]
impl Scheme for Digest {
    async fn send(&self, request: Outgoing, wire: Wire<'_>) -> Result<Incoming, Failure> {
        let handshake = self.handshake(&request, wire);
        self.lockout
            .guard(wire.caller, request.url.path(), handshake)
            .await
    }

    fn answers_challenges(&self) -> bool {
        true
    }
}

/// The first that is not MD5, or else the first.
fn strongest_challenge(reply: &Reply) -> Option<DigestClient> {
    let mut offered = Vec::new();
    for header in challenges(reply) {
        for challenge in ChallengeParser::new(&header).flatten() {
            offered.extend(DigestClient::try_from(&challenge));
        }
    }
    offered
        .into_iter()
        .min_by_key(|client| client.algorithm() == Algorithm::Md5)
}

#[cfg(test)]
mod tests {
    use http::{StatusCode, header::WWW_AUTHENTICATE};

    use super::*;

    #[test]
    fn sha_256_is_preferred_and_only_a_401_challenges() {
        let mut reply = Reply::default();
        for header in [
            "Negotiate",
            r#"Basic realm="erp", Digest realm="erp", nonce="a", qop="auth""#,
            r#"Digest realm="erp", nonce="b", qop="auth", algorithm=SHA-256"#,
        ] {
            reply
                .headers
                .append(WWW_AUTHENTICATE, header.parse().unwrap());
        }
        assert!(strongest_challenge(&reply).is_none());
        reply.status = StatusCode::UNAUTHORIZED;
        assert_eq!(strongest_challenge(&reply).unwrap().nonce(), "b");
    }
}
