//! The settings that belong to one `type` of login.

use tenon_bundle::{
    AuthKind, AuthMethod, Flow, Jwt, JwtAlgorithm, Location, OAuth, Oauth1Algorithm, Target,
    Template, text::suggest,
};

use super::{
    keys::{Algorithm, AuthConfig, Kind, PasswordType},
    report,
};
use crate::{config::Syntax, diagnostics::Trail};

/// The fields of token requests and replies, which `field_names` can rename.
const OAUTH_FIELDS: [&str; 15] = [
    "grant_type",
    "client_id",
    "client_secret",
    "code",
    "code_verifier",
    "redirect_uri",
    "device_code",
    "username",
    "password",
    "assertion",
    "scope",
    "access_token",
    "refresh_token",
    "id_token",
    "expires_in",
];

impl AuthConfig {
    pub(super) fn kind(
        &self,
        derived: &[AuthMethod],
        syntax: &Syntax<'_>,
        at: Trail<'_>,
    ) -> AuthKind {
        let from_spec = self.spec_method(derived, syntax, at);
        match self.kind {
            Kind::Token => self.token(from_spec),
            Kind::Basic => AuthKind::Basic,
            Kind::Browser => AuthKind::Browser {
                url: template(self.url.as_deref(), syntax, at.key("url")),
            },
            Kind::Custom => AuthKind::Custom,
            Kind::Digest => AuthKind::Digest,
            Kind::Ntlm => AuthKind::Ntlm,
            Kind::Oauth1 => self.oauth1(syntax, at),
            Kind::Oauth2 => {
                let from_spec = from_spec.and_then(AuthMethod::oauth);
                let oauth = self.oauth2(from_spec.cloned().unwrap_or_default(), syntax, at);
                AuthKind::Oauth2(Box::new(oauth))
            }
            Kind::Wsse => AuthKind::Wsse {
                digest: self.password_type == Some(PasswordType::Digest),
                timestamp: self.timestamp,
            },
        }
    }

    /// The spec's method that `scheme` names; or, for OAuth without URLs, the one that fits.
    fn spec_method<'m>(
        &self,
        derived: &'m [AuthMethod],
        syntax: &Syntax<'_>,
        at: Trail<'_>,
    ) -> Option<&'m AuthMethod> {
        let mut first = None;
        for method in derived {
            if !self.could_mean(method) {
                continue;
            }
            if self.flow.is_none() || method.oauth().map(|oauth| oauth.flow) == self.flow {
                return Some(method);
            }
            first.get_or_insert(method);
        }
        if let Some(scheme) = &self.scheme
            && first.is_none()
        {
            let message = format!("the spec has no usable scheme `{scheme}`");
            let hint = suggest(scheme, derived.iter().map(|method| method.name.as_str()));
            report(syntax, at.key("scheme"), &message, &hint);
        }
        first
    }

    fn could_mean(&self, derived: &AuthMethod) -> bool {
        if let Some(scheme) = &self.scheme {
            // A scheme with several flows gives methods such as `sso` and `sso_client`.
            return derived.name == *scheme || derived.name.starts_with(&format!("{scheme}_"));
        }
        let names_no_provider = self.issuer.is_none() && self.token_url.is_none();
        self.kind == Kind::Oauth2 && names_no_provider && derived.oauth().is_some()
    }

    fn token(&self, from_spec: Option<&AuthMethod>) -> AuthKind {
        let name = self.name.as_deref().unwrap_or("Authorization");
        let location = self.location.unwrap_or(Location::Header);
        let mut target = Target::Parameter(location, name.to_owned());
        let mut prefix = String::new();
        if target == Target::Parameter(Location::Header, "Authorization".to_owned()) {
            prefix.push_str("Bearer ");
        }
        if self.name.is_none()
            && let Some(method) = from_spec
            && let AuthKind::Token {
                target: spec_target,
                prefix: spec_prefix,
            } = &method.kind
        {
            target.clone_from(spec_target);
            prefix.clone_from(spec_prefix);
        }
        if let Some(own) = &self.prefix {
            prefix.clone_from(own);
        }
        // YAML drops the space after an unquoted `Bearer `, and no scheme runs into its token.
        if target.leaf().eq_ignore_ascii_case("authorization")
            && prefix.ends_with(|last: char| last.is_ascii_alphabetic())
        {
            prefix.push(' ');
        }
        AuthKind::Token { target, prefix }
    }

    fn oauth1(&self, syntax: &Syntax<'_>, at: Trail<'_>) -> AuthKind {
        let algorithm = match self.algorithm {
            None | Some(Algorithm::HmacSha256) => Oauth1Algorithm::HmacSha256,
            Some(Algorithm::HmacSha1) => Oauth1Algorithm::HmacSha1,
            Some(_) => {
                let message = "`oauth1` does not sign this way";
                let hint = "choose HMAC-SHA256 or HMAC-SHA1";
                report(syntax, at.key("algorithm"), message, hint);
                Oauth1Algorithm::default()
            }
        };
        let realm = template(self.realm.as_deref(), syntax, at.key("realm"));
        AuthKind::Oauth1 { algorithm, realm }
    }

    fn oauth2(&self, spec: OAuth, syntax: &Syntax<'_>, at: Trail<'_>) -> OAuth {
        let own = |text: &Option<String>, key| template(text.as_deref(), syntax, at.key(key));
        let mut oauth = OAuth {
            flow: self.flow.unwrap_or(spec.flow),
            issuer: own(&self.issuer, "issuer").or(spec.issuer),
            authorize_url: own(&self.authorize_url, "authorize_url").or(spec.authorize_url),
            token_url: own(&self.token_url, "token_url").or(spec.token_url),
            refresh_url: own(&self.refresh_url, "refresh_url").or(spec.refresh_url),
            device_url: own(&self.device_url, "device_url").or(spec.device_url),
            revoke_url: own(&self.revoke_url, "revoke_url"),
            server_ends_in_slash: spec.server_ends_in_slash,
            client_id: own(&self.client_id, "client_id"),
            client_auth: self.client_auth.unwrap_or_default(),
            client_auth_is_stated: self.client_auth.is_some(),
            redirect_uri: own(&self.redirect_uri, "redirect_uri"),
            scopes: self.scopes.clone().unwrap_or(spec.scopes),
            wants_offline_access: self.scopes.is_none() && spec.wants_offline_access,
            scope_separator: self.scope_separator.clone(),
            params: syntax.templates(&self.params, at.key("params")),
            json_body: self.json_body,
            token_path: None,
            field_names: self.field_names.clone(),
            jwt: None,
        };
        if let Some(text) = &self.token_path {
            oauth.token_path = syntax.expr(text, at.key("token_path"));
        }
        for field in self.field_names.keys() {
            if !OAUTH_FIELDS.contains(&field.as_str()) {
                let message = format!("OAuth has no field `{field}`; its own name comes first");
                let hint = suggest(field, OAUTH_FIELDS);
                report(syntax, at.key("field_names").key(field), &message, &hint);
            }
        }
        if oauth.issuer.is_none() {
            check_urls(&oauth, syntax, at);
        }
        oauth
    }

    /// Apart from the rest, since claims may read what the method asks for.
    pub(super) fn add_jwt(&self, method: &mut AuthMethod, syntax: &Syntax<'_>, at: Trail<'_>) {
        if let AuthKind::Oauth2(oauth) = &mut method.kind
            && oauth.signs_jwt()
        {
            oauth.jwt = Some(Jwt {
                algorithm: self.jwt_algorithm(syntax, at),
                key_id: template(self.key_id.as_deref(), syntax, at.key("key_id")),
                claims: syntax.templates(&self.claims, at.key("claims")),
            });
        } else if !self.claims.is_empty() || self.key_id.is_some() {
            let hint = "add `flow: jwt_bearer` or `client_auth: private_key_jwt`";
            report(syntax, at, "this login signs no JWT", hint);
        }
    }

    fn jwt_algorithm(&self, syntax: &Syntax<'_>, at: Trail<'_>) -> Option<JwtAlgorithm> {
        match self.algorithm? {
            Algorithm::Rs256 => Some(JwtAlgorithm::Rs256),
            Algorithm::Ps256 => Some(JwtAlgorithm::Ps256),
            Algorithm::Es256 => Some(JwtAlgorithm::Es256),
            Algorithm::HmacSha256 | Algorithm::HmacSha1 => {
                let message = "a private key does not sign this way";
                let hint = "choose RS256, PS256 or ES256";
                report(syntax, at.key("algorithm"), message, hint);
                None
            }
        }
    }
}

fn template(text: Option<&str>, syntax: &Syntax<'_>, at: Trail<'_>) -> Option<Template> {
    syntax.template(text?, at)
}

/// With no issuer to publish them, the flow's URLs must be written out.
fn check_urls(oauth: &OAuth, syntax: &Syntax<'_>, at: Trail<'_>) {
    let mut missing = Vec::new();
    if oauth.token_url.is_none() {
        missing.push("token_url");
    }
    if oauth.flow == Flow::Browser && oauth.authorize_url.is_none() {
        missing.push("authorize_url");
    }
    if oauth.flow == Flow::Device && oauth.device_url.is_none() {
        missing.push("device_url");
    }
    for key in missing {
        let hint = format!("add `{key}`, or `issuer`");
        report(syntax, at, &format!("this flow needs `{key}`"), &hint);
    }
}
