//! `tenon serve --http`: its flags, and the combinations that would not be safe.

use std::{
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    num::NonZeroU32,
    sync::Arc,
};

use anyhow::Result;
use tenon_runtime::{
    Caller, Engine, Http, is_loopback,
    team::{Callers, Issuer, People, Registration, TeamOptions, serve_http},
};
use url::Url;

use crate::{context::Context, ui::problem};

const TOKEN: &str = "TENON_HTTP_TOKEN";
const CLIENT_SECRET: &str = "TENON_HTTP_CLIENT_SECRET";
const REQUESTS_PER_PERSON_MINUTE: u32 = 6000;

#[derive(clap::Args)]
#[command(next_help_heading = "Serving a team")]
pub struct HttpFlags {
    /// Serve /mcp at HOST:PORT, to callers with TENON_HTTP_TOKEN or a JWT from --issuer
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub http: Option<SocketAddr>,
    /// Ask callers for no token; on loopback only
    #[arg(long, requires = "http", conflicts_with_all = ["issuer", "public_url", "allow_host"])]
    no_auth: bool,
    /// The identity provider whose JWTs callers bring
    #[arg(long, value_name = "URL", requires_all = ["http", "audience"], conflicts_with = "role")]
    issuer: Option<String>,
    /// The `aud` that those JWTs must have
    #[arg(long, requires = "issuer")]
    audience: Option<String>,
    /// The claim that tells people apart
    #[arg(long, value_name = "CLAIM", requires = "issuer", default_value = "sub")]
    subject_claim: String,
    /// The claim that names a role of policy.yaml
    #[arg(long, value_name = "CLAIM", requires = "issuer", default_values = ["role", "roles"])]
    role_claim: Vec<String>,
    /// Whose login goes to the API
    #[arg(
        long,
        value_name = "WHOSE",
        value_enum,
        default_value_t,
        requires_if("personal", "client_id")
    )]
    logins: Logins,
    /// Tenon's client at the issuer, for login links; its secret, if any, is TENON_HTTP_CLIENT_SECRET
    #[arg(long, value_name = "ID", requires = "issuer")]
    client_id: Option<String>,
    /// Where people reach the server, such as https://mcp.example.com
    #[arg(long, value_name = "URL", requires = "http", value_parser = origin)]
    public_url: Option<Url>,
    /// Another name that requests may have as their Host
    #[arg(long, value_name = "NAME", requires = "http", value_parser = host)]
    allow_host: Vec<String>,
    /// A web origin whose pages may call the server
    #[arg(long, value_name = "ORIGIN", requires = "http", value_parser = origin)]
    allow_origin: Vec<Url>,
    /// Requests a minute for each caller, or 0 for any number [default: 6000 with --issuer, else 0]
    #[arg(long, value_name = "N", requires = "http")]
    rate_limit: Option<u32>,
    /// Refuse a request whose body is bigger
    #[arg(long, value_name = "N", requires = "http", default_value_t = 4 << 20)]
    max_body_bytes: usize,
    /// Serve the older HTTP+SSE transport too, at /sse; for a single node
    #[arg(long, requires = "http")]
    legacy_sse: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Logins {
    /// The profile's own, as a service account
    #[default]
    Shared,
    /// Each person's, made through a link
    Personal,
}

/// A port alone is on loopback.
fn address(text: &str) -> Result<SocketAddr, String> {
    let port = text
        .trim_start_matches(':')
        .parse()
        .ok()
        .map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    port.or_else(|| text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6))
        .ok_or_else(|| {
            "write it as 127.0.0.1:8080, or as 0.0.0.0:8080 for every interface".to_owned()
        })
}

fn origin(text: &str) -> Result<Url, String> {
    let is_origin =
        |url: &Url| matches!(url.scheme(), "http" | "https") && matches!(url.path(), "/" | "/mcp");
    Url::parse(text)
        .ok()
        .filter(is_origin)
        .ok_or_else(|| "write it as https://HOST, with no path".to_owned())
}

fn host(text: &str) -> Result<String, String> {
    url::Host::parse(text)
        .map(|host| host.to_string())
        .map_err(|_| "give a name, with no scheme or port".to_owned())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

impl HttpFlags {
    pub async fn serve(
        self,
        address: SocketAddr,
        context: &Context,
        mut engine: Engine,
        own: Caller,
    ) -> Result<()> {
        engine.options.personal_logins = self.logins == Logins::Personal;
        let callers = match self.issuer.as_deref().zip(self.audience.clone()) {
            Some((issuer, audience)) => Callers::People(People {
                issuer: Arc::new(self.identity_provider(issuer, address, context)?),
                audience,
                subject_claim: self.subject_claim,
                role_claims: self.role_claim,
                ticket: own.ticket,
            }),
            None => self.callers_as_one(address, &engine, own)?,
        };
        if variable(TOKEN).is_some() && !matches!(callers, Callers::TokenHolders { .. }) {
            tracing::warn!("{TOKEN} is ignored with --issuer or --no-auth");
        }
        // A shared token is a whole team, of a size that only its operator knows.
        let usual_limit = self.issuer.map(|_| REQUESTS_PER_PERSON_MINUTE);
        let options = TeamOptions {
            address,
            callers,
            public_url: self.public_url,
            allowed_hosts: self.allow_host,
            allowed_origins: self.allow_origin,
            max_body_bytes: self.max_body_bytes,
            requests_per_minute: self.rate_limit.or(usual_limit).and_then(NonZeroU32::new),
            legacy_sse: self.legacy_sse,
        };
        Ok(serve_http(engine, options).await?)
    }

    fn identity_provider(
        &self,
        issuer: &str,
        address: SocketAddr,
        context: &Context,
    ) -> Result<Issuer> {
        let is_private = |url: &Url| url.scheme() == "https" || is_loopback(url);
        if !self
            .public_url
            .as_ref()
            .map_or(address.ip().is_loopback(), is_private)
        {
            return Err(problem(
                "with --issuer, people must reach the server over https",
                "put a proxy with TLS before it, and give its address as --public-url",
            ));
        }
        if self.client_id.is_some() && self.logins == Logins::Shared {
            return Err(problem(
                "--client-id is for login links",
                "add --logins personal, or leave it out",
            ));
        }
        let registration = self.client_id.clone().map(|client_id| Registration {
            client_id,
            client_secret: variable(CLIENT_SECRET),
        });
        Ok(Issuer::new(
            issuer,
            Http::new(context.profile.settings()?.network),
            registration,
        )?)
    }

    /// Callers who cannot be told apart all act as `own`.
    fn callers_as_one(&self, address: SocketAddr, engine: &Engine, own: Caller) -> Result<Callers> {
        if self.logins == Logins::Personal {
            return Err(problem(
                "personal logins need callers who can be told apart",
                "give --issuer and --audience",
            ));
        }
        if own.role.is_none() && !engine.policy.roles.is_empty() {
            return Err(problem(
                "the policy has roles, and callers would have none",
                "name theirs with --role, or with `default_role` in policy.yaml",
            ));
        }
        match (self.no_auth, variable(TOKEN)) {
            (true, _) if address.ip().is_loopback() => Ok(Callers::Anyone(Arc::new(own))),
            (true, _) => Err(problem(
                format!(
                    "--no-auth works on loopback only, and {} is not",
                    address.ip()
                ),
                format!("listen on 127.0.0.1, or set {TOKEN}"),
            )),
            (false, Some(token)) if token.is_ascii() => Ok(Callers::sharing(&token, own)),
            (false, Some(_)) => Err(problem(
                format!("{TOKEN} is not ASCII"),
                "make one with `openssl rand -hex 32`",
            )),
            (false, None) => Err(problem(
                "--http needs a way to know its callers",
                format!("set {TOKEN}, or give --issuer and --audience, or --no-auth on loopback"),
            )),
        }
    }
}
