//! Login methods from a spec's security schemes.

mod dialects;
mod oauth;
mod undeclared;

use indexmap::{IndexMap, IndexSet};
use openapiv3::{APIKeyLocation, SecurityScheme};
use serde::Deserialize;
use serde_json::Value;
use tenon_bundle::{AuthKind, AuthMethod, Location, Oauth1Algorithm, Target, Template};
pub use undeclared::undeclared_token;

use super::{entries, items, text};
use crate::{
    diagnostics::{Code, Diagnostic},
    names::snake_case,
    source::References,
};

/// A spec's schemes, and how its operations use them.
pub struct Security<'d> {
    references: &'d References<'d>,
    schemes: IndexMap<&'d str, &'d Value>,
    /// The scopes that operations ask of each scheme that they use.
    scopes: IndexMap<&'d str, IndexSet<String>>,
    /// Sets of schemes that must be sent together.
    together: IndexSet<Vec<&'d str>>,
}

impl<'d> Security<'d> {
    pub fn new(references: &'d References<'d>) -> Self {
        let root = &references.spec.root;
        let mut schemes = IndexMap::new();
        for list in [
            &root["securityDefinitions"],
            &root["components"]["securitySchemes"],
        ] {
            let Some(list) = references.resolve(list) else {
                continue;
            };
            for (name, node) in entries(list) {
                if let Some(scheme) = references.resolve(node) {
                    schemes.insert(name.as_str(), scheme);
                }
            }
        }
        let mut security = Self {
            references,
            schemes,
            scopes: IndexMap::new(),
            together: IndexSet::new(),
        };
        security.note_use(root);
        security
    }

    /// Records the `security` of an operation or of the whole spec.
    pub fn note_use(&mut self, owner: &'d Value) {
        for requirement in items(&owner["security"]) {
            let mut names = Vec::new();
            for (name, scopes) in entries(requirement) {
                names.push(name.as_str());
                if !self.schemes.contains_key(name.as_str()) {
                    let message = format!("the security scheme `{name}` is not defined");
                    self.report(Code::UndefinedSecurityScheme.at(scopes, message));
                    continue;
                }
                let used = self.scopes.entry(name).or_default();
                for scope in items(scopes) {
                    used.insert(text(scope).into_owned());
                }
            }
            if names.len() > 1 {
                self.together.insert(names);
            }
        }
    }

    /// The methods, those that a person most likely means first.
    pub fn methods(self) -> Vec<AuthMethod> {
        let mut single = Vec::new();
        for (name, node) in &self.schemes {
            let found = self.methods_of(name, node);
            if found.is_empty() {
                let message = format!("no login can be derived from the scheme `{name}`");
                self.report(Code::UnsupportedSecurityScheme.at(*node, message));
            }
            single.extend(found);
        }
        single.sort_by_key(|method| (!self.is_used(method), rank(method)));
        let mut methods = Vec::new();
        for names in &self.together {
            methods.extend(combine(names, &single));
        }
        methods.extend(single);
        methods
    }

    fn is_used(&self, method: &AuthMethod) -> bool {
        self.scopes.keys().any(|used| method.name.starts_with(used))
    }

    fn report(&self, fault: Diagnostic) {
        let hint = "describe the login under `auth` in connector.yaml";
        self.references.diagnostics.push(fault.hint(hint));
    }

    fn methods_of(&self, name: &str, node: &Value) -> Vec<AuthMethod> {
        let Ok(scheme) = serde_json::from_value(dialects::as_openapi_3(node)) else {
            return Vec::new();
        };
        match scheme {
            SecurityScheme::HTTP { scheme, .. } => Vec::from_iter(http_method(name, &scheme, node)),
            SecurityScheme::APIKey {
                location,
                name: key,
                ..
            } => Vec::from_iter(key_method(name, &location, key, node)),
            SecurityScheme::OpenIDConnect {
                open_id_connect_url,
                ..
            } => vec![self.openid_method(name, &open_id_connect_url)],
            SecurityScheme::OAuth2 { flows, .. } => {
                self.oauth_methods(name, flows, &node["flows"]["deviceAuthorization"])
            }
        }
    }
}

fn authorization() -> Target {
    Target::Parameter(Location::Header, "Authorization".to_owned())
}

/// By the scheme's name in IANA's registry.
fn http_method(name: &str, scheme: &str, node: &Value) -> Option<AuthMethod> {
    let kind = match scheme.to_lowercase().as_str() {
        "basic" => AuthKind::Basic,
        "digest" => AuthKind::Digest,
        "negotiate" | "ntlm" => AuthKind::Ntlm,
        "oauth" => AuthKind::Oauth1 {
            algorithm: match node.get("x-signature-method") {
                Some(method) => Oauth1Algorithm::deserialize(method).ok()?,
                None => Oauth1Algorithm::default(),
            },
            realm: node["x-realm"].as_str().map(Template::literal),
        },
        "bearer" | "jwt" | "" => return Some(AuthMethod::bearer(name)),
        _ => {
            return Some(AuthMethod::token(
                name,
                authorization(),
                &format!("{scheme} "),
            ));
        }
    };
    Some(AuthMethod::of_kind(name, kind))
}

fn key_method(
    name: &str,
    location: &APIKeyLocation,
    key: String,
    node: &Value,
) -> Option<AuthMethod> {
    let location = match location {
        APIKeyLocation::Header if key.is_empty() || key.contains([' ', ':']) => return None,
        APIKeyLocation::Header => Location::Header,
        APIKeyLocation::Query => Location::Query,
        APIKeyLocation::Cookie => Location::Cookie,
    };
    let target = Target::Parameter(location, key);
    let prefix = match node["x-prefix"].as_str() {
        Some(prefix) => prefix,
        None if target == authorization() => stated_prefix(name, &text(&node["description"])),
        None => "",
    };
    Some(AuthMethod::token(name, target, prefix))
}

/// Swagger 2.0 cannot say "bearer", so specs say it in the scheme's name or description.
fn stated_prefix(name: &str, description: &str) -> &'static str {
    if format!("{name} {description}")
        .to_lowercase()
        .contains("bearer")
    {
        return "Bearer ";
    }
    for prefix in ["Token ", "token "] {
        for quote in ['"', '\'', '`'] {
            if description.contains(&format!("{quote}{}", prefix.trim_end())) {
                return prefix;
            }
        }
    }
    ""
}

/// Lower for the kinds that people more often mean.
fn rank(method: &AuthMethod) -> u8 {
    match &method.kind {
        AuthKind::Token { target, .. } if *target == authorization() => 0,
        AuthKind::Token {
            target: Target::Parameter(Location::Header, _),
            ..
        } => 1,
        AuthKind::Oauth2(_) => 2,
        AuthKind::Basic => 3,
        AuthKind::Token { .. } => 4,
        _ => 5,
    }
}

/// One method that sends everything in `names`: the first as itself, the other keys by `send`.
fn combine(names: &[&str], methods: &[AuthMethod]) -> Option<AuthMethod> {
    let mut parts = Vec::new();
    for name in names {
        parts.push(methods.iter().find(|method| method.name == *name)?);
    }
    parts.sort_by_key(|part| part.is_token());
    let (first, others) = parts.split_first()?;
    let mut method = (*first).clone();
    method.name = names.join("+");
    for other in others {
        let AuthKind::Token { target, prefix } = &other.kind else {
            return None;
        };
        if method.covers.contains(target) {
            return None;
        }
        let secret = snake_case(&other.name);
        let value = format!("{}{{{{secret.[{secret}]}}}}", Template::literal(prefix));
        method.send.push((target.clone(), value.parse().ok()?));
        method.covers.push(target.clone());
        method.ask.push(secret);
    }
    Some(method)
}
