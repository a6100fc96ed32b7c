//! A company: its identity provider, its people's browsers, and a server that trusts the provider.

use std::sync::{
    Arc,
    atomic::{AtomicU8, Ordering},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::signature::{Ed25519KeyPair, KeyPair};
use url::Url;

use super::server::{Answer, Served, send};
use crate::support::*;

pub const AUDIENCE: &str = "https://mcp.example.test";
pub const CLIENT_ID: &str = "tenon";

pub struct Provider {
    pub api: Api,
    /// Which key is published.
    key: Arc<AtomicU8>,
}

impl Provider {
    /// It takes a person's name as their authorization code.
    pub fn start() -> Self {
        let key = Arc::new(AtomicU8::new(1));
        let current = key.clone();
        let api = Api::start(move |request| {
            let url = format!("http://{}", request.header("host"));
            let key = current.load(Ordering::SeqCst);
            Reply::json(match request.path() {
                "/keys" => {
                    let x = BASE64.encode(private_key(key).public_key());
                    let public =
                        json!({"kty": "OKP", "crv": "Ed25519", "x": x, "kid": key.to_string()});
                    json!({"keys": [{"kty": "from the future"}, public]})
                }
                "/token" => {
                    json!({"id_token": sign(&url, key, json!({"sub": request.form()["code"], "aud": CLIENT_ID}))})
                }
                _ => json!({
                    "issuer": url, "jwks_uri": format!("{url}/keys"),
                    "authorization_endpoint": format!("{url}/authorize"), "token_endpoint": format!("{url}/token"),
                }),
            })
        });
        Self { api, key }
    }

    /// A token with `claims` over the usual ones. A null leaves a claim out.
    pub fn token(&self, claims: Value) -> String {
        sign(&self.api.url, self.key.load(Ordering::SeqCst), claims)
    }

    pub fn token_of(&self, name: &str) -> String {
        self.token(json!({"sub": name}))
    }

    pub fn rotate_key(&self) {
        self.key.fetch_add(1, Ordering::SeqCst);
    }

    pub fn serve(&self, machine: &Machine, words: &[&str]) -> Served {
        Served::start(
            machine,
            &[
                &["api", "--issuer", &self.api.url, "--audience", AUDIENCE],
                words,
            ]
            .concat(),
        )
    }

    pub fn serve_with_personal_logins(&self, machine: &Machine) -> Served {
        self.serve(machine, &["--logins", "personal", "--client-id", CLIENT_ID])
    }
}

fn private_key(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

fn sign(issuer: &str, key: u8, claims: Value) -> String {
    let usual = json!({"iss": issuer, "aud": AUDIENCE, "sub": "ann", "exp": jiff::Timestamp::now().as_second() + 3600});
    let mut all = usual.as_object().unwrap().clone();
    all.extend(claims.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    let header = json!({"alg": "EdDSA", "typ": "JWT", "kid": key.to_string()});
    let message = [header, all.into()]
        .map(|part| BASE64.encode(part.to_string()))
        .join(".");
    let signature = private_key(key).sign(message.as_bytes());
    format!("{message}.{}", BASE64.encode(signature))
}

/// The browser of a person who is signed in everywhere, and agrees to everything.
pub struct Browser {
    name: &'static str,
    cookie: String,
}

impl Browser {
    pub fn of(name: &'static str) -> Self {
        Self {
            name,
            cookie: String::new(),
        }
    }

    pub fn open(&mut self, url: &str) -> Answer {
        let answer = send("GET", url, &[("Cookie", &self.cookie)], "");
        if let Some(cookie) = answer.headers.get("set-cookie") {
            self.cookie = cookie.split(';').next().unwrap().to_owned();
        }
        answer
    }

    /// Follows a redirect to a provider, which sends the browser back with a code.
    #[track_caller]
    pub fn agree(&mut self, redirect: &Answer) -> Answer {
        assert_eq!(redirect.status, 303, "{redirect:?}");
        let asked: Value = Url::parse(&redirect.headers["location"])
            .unwrap()
            .query_pairs()
            .collect();
        let back = [
            ("code", self.name),
            ("state", asked["state"].as_str().unwrap()),
        ];
        self.open(
            Url::parse_with_params(asked["redirect_uri"].as_str().unwrap(), back)
                .unwrap()
                .as_str(),
        )
    }

    /// What comes after opening a link and signing in at the identity provider.
    #[track_caller]
    pub fn sign_in(&mut self, link: &str) -> Answer {
        let redirect = self.open(link);
        self.agree(&redirect)
    }

    /// Presses a button of the review page at `url`, in a form that came from `origin`.
    pub fn press(&self, url: &str, origin: &str, action: &str) -> Answer {
        let headers = [("Cookie", self.cookie.as_str()), ("Origin", origin)];
        send("POST", url, &headers, &format!("action={action}"))
    }

    pub fn submit(&self, server: &Served, page: &Answer, fields: &str) -> Answer {
        let state = page
            .body
            .split("value=\"")
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap();
        let url = format!("{}/callback", server.url);
        send(
            "POST",
            &url,
            &[("Cookie", &self.cookie)],
            &format!("state={state}&{fields}"),
        )
    }
}
