//! NTLMv2 (MS-NLMP), bare or inside Negotiate (MS-NTHT, RFC 4559), through `ntlmclient`.
//!
//! NTLM authenticates a connection, not a request. So each request gets a connection of its own,
//! which no other call can take in the middle of the handshake or inherit after it.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use http::StatusCode;
use jiff::Timestamp;
use ntlmclient::{
    ChallengeMessage, Credentials, Flags, Message, NegotiateMessage, TargetInfoEntry,
    TargetInfoType,
};
use tenon_bundle::ReplyHead;
use tenon_engine::Failure;

use super::{
    Scheme, Wire, challenges, channel_binding,
    lockout::{ChallengeOutcome, Lockout},
};
use crate::{Outgoing, Reply, auth::scope::Scope, net::Incoming};

const BARE: &str = "NTLM";
const NEGOTIATE: &str = "Negotiate";

/// What Windows asks for over HTTP, which neither signs nor seals.
const FLAGS: Flags = Flags::NEGOTIATE_UNICODE
    .union(Flags::REQUEST_TARGET)
    .union(Flags::NEGOTIATE_NTLM)
    .union(Flags::NEGOTIATE_ALWAYS_SIGN)
    .union(Flags::NEGOTIATE_NTLM2_KEY)
    .union(Flags::NEGOTIATE_128BIT)
    .union(Flags::NEGOTIATE_56BIT);

pub(super) struct Ntlm {
    credentials: Credentials,
    /// The server has said that it takes Negotiate, and not bare NTLM.
    needs_negotiate: AtomicBool,
    lockout: Lockout,
}

impl Ntlm {
    pub fn new(scope: &Scope) -> Result<Self, Failure> {
        // `name@corp.example` goes whole, with no domain, as Windows sends it.
        let name = scope.secret("username")?;
        let (domain, username) = name.split_once('\\').unwrap_or(("", name));
        Ok(Self {
            credentials: Credentials {
                username: username.to_owned(),
                password: scope.secret("password")?.to_owned(),
                domain: domain.to_owned(),
            },
            needs_negotiate: AtomicBool::new(false),
            lockout: Lockout::default(),
        })
    }

    async fn handshake(
        &self,
        request: &Outgoing,
        wire: Wire<'_>,
    ) -> Result<ChallengeOutcome, Failure> {
        if !self.needs_negotiate.load(Ordering::Relaxed) {
            match self.handshake_as(BARE, request, wire).await? {
                ChallengeOutcome::Answered(incoming) if offers_only_negotiate(&incoming.head) => {
                    self.needs_negotiate.store(true, Ordering::Relaxed);
                }
                outcome => return Ok(outcome),
            }
        }
        self.handshake_as(NEGOTIATE, request, wire).await
    }

    /// Both messages go with the whole request: a server that wants no login carries out the first.
    async fn handshake_as(
        &self,
        scheme: &str,
        request: &Outgoing,
        wire: Wire<'_>,
    ) -> Result<ChallengeOutcome, Failure> {
        let connection = wire.http.pinned();
        let wire = Wire {
            http: &connection,
            ..wire
        };
        let opening = Message::Negotiate(NegotiateMessage {
            flags: FLAGS,
            supplied_domain: String::new(),
            supplied_workstation: String::new(),
            os_version: Default::default(),
        });
        let incoming = wire.start(with_message(request, scheme, &opening)?).await?;
        let Some(challenge) = challenge_in(&incoming.head, scheme) else {
            return Ok(incoming.into());
        };
        let channel = incoming.certificate.as_deref().map(channel_binding::of);
        let refusal = incoming.read().await?;
        if refusal
            .header("connection")
            .is_some_and(|it| it.eq_ignore_ascii_case("close"))
        {
            let message = "the server closes the connection in the middle of NTLM's handshake";
            return Err(Failure::upstream(message)
                .hint("Tell the user: NTLM needs keep-alive, on the server and on any proxy."));
        }
        let answer = self.answer(&challenge, channel);
        let incoming = wire.start(with_message(request, scheme, &answer)?).await?;
        if incoming.head.status == StatusCode::UNAUTHORIZED {
            return Ok(ChallengeOutcome::Refused);
        }
        Ok(incoming.into())
    }

    fn answer(&self, challenge: &ChallengeMessage, channel: Option<Vec<u8>>) -> Message {
        let mut target_info = Vec::new();
        let mut server_time = None;
        let binding = channel.map(|data| TargetInfoEntry {
            entry_type: TargetInfoType::ChannelBindings,
            data,
        });
        // First, since the server's list ends with a terminator. A relay must not supply its own.
        let mut entries = Vec::from_iter(&challenge.target_information);
        entries.retain(|entry| entry.entry_type != TargetInfoType::ChannelBindings);
        for entry in binding.iter().chain(entries) {
            target_info.extend(entry.to_bytes());
            if entry.entry_type == TargetInfoType::Timestamp {
                server_time = entry
                    .data
                    .as_slice()
                    .try_into()
                    .ok()
                    .map(i64::from_le_bytes);
            }
        }
        let time = server_time.unwrap_or_else(windows_time);
        let credentials = &self.credentials;
        let mut response = ntlmclient::respond_challenge_ntlm_v2(
            challenge.challenge,
            &target_info,
            time,
            credentials,
        );
        // MS-NLMP 3.1.5.1.2: with the server's time, the weaker LM response is left blank.
        if server_time.is_some() {
            response.lm_response.fill(0);
        }
        // The library would send the session key in the clear; no key exchange was asked for.
        response.session_key.clear();
        response.to_message(credentials, "", FLAGS)
    }
}

#[async_trait]
impl Scheme for Ntlm {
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

/// Tenths of a microsecond since 1601.
fn windows_time() -> i64 {
    const SECONDS_BEFORE_1970: i64 = 11_644_473_600;
    (Timestamp::now().as_second() + SECONDS_BEFORE_1970) * 10_000_000
}

fn with_message(request: &Outgoing, scheme: &str, message: &Message) -> Result<Outgoing, Failure> {
    let token = BASE64_STANDARD.encode(message.to_bytes().map_err(Failure::internal)?);
    let mut request = request.clone();
    request.set_header("authorization", &format!("{scheme} {token}"))?;
    Ok(request)
}

/// What follows `scheme` in a 401's challenges, which is empty where it is only offered.
fn token_of(reply: &Reply, scheme: &str) -> Option<String> {
    for header in challenges(reply) {
        for challenge in header.split(',') {
            let mut words = challenge.split_whitespace();
            if words
                .next()
                .is_some_and(|name| name.eq_ignore_ascii_case(scheme))
            {
                return Some(words.next().unwrap_or_default().to_owned());
            }
        }
    }
    None
}

fn offers_only_negotiate(reply: &Reply) -> bool {
    token_of(reply, NEGOTIATE).is_some() && token_of(reply, BARE).is_none()
}

fn challenge_in(reply: &Reply, scheme: &str) -> Option<ChallengeMessage> {
    const HEADER: &[u8] = b"NTLMSSP\0\x02\0\0\0";
    let token = BASE64_STANDARD.decode(token_of(reply, scheme)?).ok()?;
    ChallengeMessage::try_from(token.strip_prefix(HEADER)?).ok()
}

#[cfg(test)]
mod tests {
    use http::header::WWW_AUTHENTICATE;

    use super::*;

    #[test]
    fn no_challenge_however_broken_causes_a_panic() {
        let mut random = fastrand::Rng::with_seed(7);
        let scope = Scope::of_secrets(serde_json::json!({"username": "a\\b", "password": "c"}));
        let scheme = Ntlm::new(&scope).unwrap();
        let mut answered = 0;
        for _ in 0..2000 {
            let mut token = b"NTLMSSP\0\x02\0\0\0".to_vec();
            for _ in 0..random.usize(30..90) {
                token.push(if random.u8(..16) == 0 {
                    random.u8(..)
                } else {
                    0
                });
            }
            let mut reply = Reply {
                status: StatusCode::UNAUTHORIZED,
                ..Reply::default()
            };
            let header = format!("Negotiate, NTLM {}", BASE64_STANDARD.encode(token));
            reply
                .headers
                .append(WWW_AUTHENTICATE, header.parse().unwrap());
            if let Some(challenge) = challenge_in(&reply, BARE) {
                assert!(scheme.answer(&challenge, None).to_bytes().is_ok());
                answered += 1;
            }
        }
        assert!(answered > 20 && answered < 2000, "{answered}");
    }
}
