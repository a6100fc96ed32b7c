//! `tenon serve --http`: its flags, and the combinations that would not be safe.

use std::{
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    num::NonZeroU32,
    sync::Arc,
};

use anyhow::{Result, bail};
use tenon_engine::Caller;
use tenon_http::{Http, is_loopback};
use tenon_profiles::Policy;
use tenon_server::team::{Callers, Issuer, People, Registration, TeamOptions};
use url::Url;

use crate::{app::targets, context::Context, ui::problem};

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
    /// A scope that clients must ask the issuer for, such as api://tenon/mcp; Entra ID needs one
    #[arg(long, value_name = "SCOPE", requires = "issuer", value_delimiter = ' ', value_parser = scope)]
    scope: Vec<String>,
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
    logins: LoginMode,
    /// Tenon's client at the issuer, for login links and the review page; its secret, if any, is TENON_HTTP_CLIENT_SECRET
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
enum LoginMode {
    /// The profile's own, as a service account
    #[default]
    Shared,
    /// Each person's, made through a link
    Personal,
}

/// A port alone is on loopback.
fn address(text: &str) -> Result<SocketAddr> {
    if let Ok(port) = text.trim_start_matches(':').parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    if let Ok(found) = text.to_socket_addrs()
        && let Some(address) = found.min_by_key(SocketAddr::is_ipv6)
    {
        return Ok(address);
    }
    bail!("write it as 127.0.0.1:8080, or as 0.0.0.0:8080 for every interface")
}

fn origin(text: &str) -> Result<Url> {
    if let Ok(url) = Url::parse(text)
        && matches!(url.scheme(), "http" | "https")
        && matches!(url.path(), "/" | "/mcp")
    {
        return Ok(url);
    }
    bail!("write it as https://HOST, with no path")
}

fn host(text: &str) -> Result<String> {
    match url::Host::parse(text) {
        Ok(host) => Ok(host.to_string()),
        Err(_) => bail!("give a name, with no scheme or port"),
    }
}

/// RFC 6749, section 3.3. It goes into a header, between quotes.
fn scope(text: &str) -> Result<String> {
    let is_allowed = |c: char| c.is_ascii_graphic() && c != '"' && c != '\\';
    if text.is_empty() || !text.chars().all(is_allowed) {
        bail!("a scope is ASCII, with no quote or backslash");
    }
    Ok(text.to_owned())
}

fn variable(name: &str) -> Option<String> {
    Some(targets::variable(name)?.trim().to_owned())
}

impl HttpFlags {
    pub fn has_personal_logins(&self) -> bool {
        self.logins == LoginMode::Personal
    }

    pub fn takes_roles_from_tokens(&self) -> bool {
        self.issuer.is_some()
    }

    /// Nothing without `--http`. `own` is the caller that the other flags describe.
    pub fn options(
        &self,
        context: &Context,
        policy: &Policy,
        own: &Caller,
    ) -> Result<Option<TeamOptions>> {
        let Some(address) = self.http else {
            return Ok(None);
        };
        let callers = if let Some(issuer) = &self.issuer
            && let Some(audience) = &self.audience
        {
            Callers::People(People {
                issuer: Arc::new(self.identity_provider(issuer, address, context)?),
                audience: audience.clone(),
                scopes: self.scope.clone(),
                subject_claim: self.subject_claim.clone(),
                role_claims: self.role_claim.clone(),
                ticket: own.ticket.clone(),
            })
        } else {
            self.callers_as_one(address, policy, own.clone())?
        };
        if variable(TOKEN).is_some() && !matches!(callers, Callers::TokenHolders { .. }) {
            tracing::warn!("{TOKEN} is ignored with --issuer or --no-auth");
        }
        let usual_limit = match callers {
            Callers::People(_) => REQUESTS_PER_PERSON_MINUTE,
            // A shared token is a whole team, of a size that only its operator knows.
            _ => 0,
        };
        Ok(Some(TeamOptions {
            address,
            callers,
            public_url: self.public_url.clone(),
            allowed_hosts: self.allow_host.clone(),
            allowed_origins: self.allow_origin.clone(),
            max_body_bytes: self.max_body_bytes,
            requests_per_minute: NonZeroU32::new(self.rate_limit.unwrap_or(usual_limit)),
            legacy_sse: self.legacy_sse,
        }))
    }

    fn identity_provider(
        &self,
        issuer: &str,
        address: SocketAddr,
        context: &Context,
    ) -> Result<Issuer> {
        let is_private = match &self.public_url {
            Some(url) => url.scheme() == "https" || is_loopback(url),
            None => address.ip().is_loopback(),
        };
        if !is_private {
            return Err(problem(
                "with --issuer, people must reach the server over https",
                "put a proxy with TLS before it, and give its address as --public-url",
            ));
        }
        let registration = self.client_id.clone().map(|client_id| Registration {
            client_id,
            client_secret: variable(CLIENT_SECRET),
        });
        let settings = context.profile.settings()?;
        let network = context
            .profile
            .unsealed(&settings, settings.network.clone())?;
        Ok(Issuer::new(issuer, Http::new(network), registration)?)
    }

    /// Callers who cannot be told apart all act as `own`.
    fn callers_as_one(&self, address: SocketAddr, policy: &Policy, own: Caller) -> Result<Callers> {
        if self.logins == LoginMode::Personal {
            return Err(problem(
                "personal logins need callers who can be told apart",
                "give --issuer and --audience",
            ));
        }
        let is_a_role = |(name, _): &(String, _)| policy.roles.contains_key(name);
        if !policy.roles.is_empty() && !own.role.as_ref().is_some_and(is_a_role) {
            return Err(problem(
                "the policy has roles, and callers would have none",
                "name theirs with --role, or with `default_role` in policy.yaml",
            ));
        }
        if self.no_auth {
            let ip = address.ip();
            if !ip.is_loopback() {
                return Err(problem(
                    format!("--no-auth works on loopback only, and {ip} is not"),
                    format!("listen on 127.0.0.1, or set {TOKEN}"),
                ));
            }
            return Ok(Callers::Anyone(Arc::new(own)));
        }
        let Some(token) = variable(TOKEN) else {
            return Err(problem(
                "--http needs a way to know its callers",
                format!("set {TOKEN}, or give --issuer and --audience, or --no-auth on loopback"),
            ));
        };
        if !token.is_ascii() {
            let hint = "make one with `openssl rand -hex 32`";
            return Err(problem(format!("{TOKEN} is not ASCII"), hint));
        }
        Ok(Callers::sharing(&token, own))
    }
}
