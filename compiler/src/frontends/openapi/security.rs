//! Login methods from a spec's security schemes.

use indexmap::{IndexMap, IndexSet};
use openapiv3::{APIKeyLocation, OAuth2Flows, SecurityScheme};
use serde_json::{Map, Value, json};
use tenon_bundle::{AuthKind, AuthMethod, Flow, Location, OAuth, Target, Template};

use super::{entries, items, text};
use crate::{diagnostics::Code, ir::Operation, names::snake_case, source::References};

pub struct Security<'d> {
    references: &'d References<'d>,
    schemes: IndexMap<&'d str, &'d Value>,
    /// The scopes that operations ask of each scheme.
    scopes: IndexMap<&'d str, IndexSet<String>>,
    /// Sets of schemes that must be sent together.
    together: IndexSet<Vec<&'d str>>,
}

impl<'d> Security<'d> {
    pub fn new(references: &'d References<'d>) -> Self {
        let root = &references.spec.root;
        let lists = [
            &root["securityDefinitions"],
            &root["components"]["securitySchemes"],
        ];
        let schemes = lists
            .into_iter()
            .filter_map(|list| references.resolve(list))
            .flat_map(entries);
        let schemes = schemes
            .filter_map(|(name, node)| Some((name.as_str(), references.resolve(node)?)))
            .collect();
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
            for (name, scopes) in entries(requirement) {
                if self.schemes.contains_key(name.as_str()) {
                    self.scopes
                        .entry(name)
                        .or_default()
                        .extend(items(scopes).iter().map(|scope| text(scope).into_owned()));
                } else {
                    let fault = Code::UndefinedSecurityScheme.at(
                        scopes,
                        format!("the security scheme `{name}` is not defined"),
                    );
                    self.references
                        .diagnostics
                        .push(fault.hint("describe the login under `auth` in connector.yaml"));
                }
            }
            if entries(requirement).count() > 1 {
                self.together.insert(
                    entries(requirement)
                        .map(|(name, _)| name.as_str())
                        .collect(),
                );
            }
        }
    }

    /// The methods, those that a person most likely means first.
    pub fn methods(self) -> Vec<AuthMethod> {
        let mut methods: Vec<AuthMethod> = Vec::new();
        for (name, node) in &self.schemes {
            let typed = serde_json::from_value(normalised(node)).ok();
            let found = typed
                .map(|scheme| self.methods_of(name, scheme, node))
                .unwrap_or_default();
            if found.is_empty() {
                let fault = Code::UnsupportedSecurityScheme.at(
                    *node,
                    format!("no login can be derived from the scheme `{name}`"),
                );
                self.references
                    .diagnostics
                    .push(fault.hint("describe the login under `auth` in connector.yaml"));
            }
            methods.extend(found);
        }
        methods.sort_by_key(|method| {
            (
                !self.scopes.keys().any(|used| method.name.starts_with(used)),
                rank(method),
            )
        });
        let combined: Vec<_> = self
            .together
            .iter()
            .filter_map(|names| combine(names, &methods))
            .collect();
        combined.into_iter().chain(methods).collect()
    }

    fn methods_of(&self, name: &str, scheme: SecurityScheme, node: &Value) -> Vec<AuthMethod> {
        let authorization = || Target::Parameter(Location::Header, "Authorization".to_owned());
        match scheme {
            SecurityScheme::HTTP { scheme, .. } => match scheme.to_lowercase().as_str() {
                "basic" => vec![AuthMethod::basic(name)],
                "bearer" | "jwt" | "" => vec![AuthMethod::bearer(name)],
                "digest" | "negotiate" | "ntlm" | "oauth" => Vec::new(),
                _ => vec![AuthMethod::token(
                    name,
                    authorization(),
                    &format!("{scheme} "),
                )],
            },
            SecurityScheme::APIKey {
                location: APIKeyLocation::Header,
                name: key,
                ..
            } if key.is_empty() || key.contains([' ', ':']) => Vec::new(),
            SecurityScheme::APIKey {
                location,
                name: key,
                description,
                ..
            } => {
                let location = match location {
                    APIKeyLocation::Query => Location::Query,
                    APIKeyLocation::Header => Location::Header,
                    APIKeyLocation::Cookie => Location::Cookie,
                };
                let target = Target::Parameter(location, key);
                let prefix = (target == authorization())
                    .then(|| stated_prefix(name, &description.unwrap_or_default()));
                vec![AuthMethod::token(
                    name,
                    target,
                    prefix.flatten().unwrap_or_default(),
                )]
            }
            SecurityScheme::OpenIDConnect {
                open_id_connect_url: url,
                ..
            } => {
                let issuer = Some(Template::literal(
                    url.split("/.well-known/").next().unwrap_or_default(),
                ));
                let mut scopes = self.scopes_of(name, IndexMap::new());
                if !scopes.iter().any(|scope| scope == "openid") {
                    scopes.insert(0, "openid".to_owned());
                }
                vec![oauth_method(
                    name.to_owned(),
                    OAuth {
                        issuer,
                        scopes,
                        ..OAuth::default()
                    },
                )]
            }
            SecurityScheme::OAuth2 { flows, .. } => {
                self.oauth_methods(name, flows, &node["flows"]["deviceAuthorization"])
            }
        }
    }

    fn oauth_methods(&self, name: &str, flows: OAuth2Flows, device: &Value) -> Vec<AuthMethod> {
        let url = |url: &str| (!url.is_empty()).then(|| Template::literal(url));
        let client = |flow, token: &str, refresh: Option<String>, scopes| OAuth {
            flow,
            token_url: url(token),
            refresh_url: refresh.as_deref().and_then(url),
            scopes: self.scopes_of(name, scopes),
            ..OAuth::default()
        };
        let clients = [
            flows.authorization_code.map(|code| {
                let authorize_url = url(&code.authorization_url);
                (
                    "browser",
                    OAuth {
                        authorize_url,
                        ..client(
                            Flow::Browser,
                            &code.token_url,
                            code.refresh_url,
                            code.scopes,
                        )
                    },
                )
            }),
            url(&text(&device["deviceAuthorizationUrl"])).map(|device_url| {
                (
                    "device",
                    OAuth {
                        device_url: Some(device_url),
                        ..client(
                            Flow::Device,
                            &text(&device["tokenUrl"]),
                            None,
                            IndexMap::new(),
                        )
                    },
                )
            }),
            flows.client_credentials.map(|own| {
                (
                    "client",
                    client(
                        Flow::ClientCredentials,
                        &own.token_url,
                        own.refresh_url,
                        own.scopes,
                    ),
                )
            }),
            flows.password.map(|own| {
                (
                    "password",
                    client(Flow::Password, &own.token_url, own.refresh_url, own.scopes),
                )
            }),
        ];
        let usable = clients
            .into_iter()
            .flatten()
            .filter(|(_, client)| client.token_url.is_some());
        let named = usable.enumerate().map(|(index, (flow, client))| {
            oauth_method(
                if index == 0 {
                    name.to_owned()
                } else {
                    format!("{name}_{flow}")
                },
                client,
            )
        });
        let methods: Vec<_> = named.collect();
        // The implicit flow is retired, but its tokens are plain bearer tokens.
        if methods.is_empty() {
            vec![AuthMethod::bearer(name)]
        } else {
            methods
        }
    }

    /// The scopes that operations ask for; failing that, all that the scheme offers.
    fn scopes_of(&self, name: &str, offered: IndexMap<String, String>) -> Vec<String> {
        match self.scopes.get(name).filter(|used| !used.is_empty()) {
            Some(used) => used
                .iter()
                .filter(|scope| offered.is_empty() || offered.contains_key(*scope))
                .cloned()
                .collect(),
            None => offered.into_keys().collect(),
        }
    }
}

fn oauth_method(name: String, client: OAuth) -> AuthMethod {
    let mut method = AuthMethod {
        name,
        kind: AuthKind::Oauth2(Box::new(client)),
        ..AuthMethod::default()
    };
    crate::config::ask_for_what_the_kind_needs(&mut method, true);
    method
}

/// A scheme of any dialect as OpenAPI 3.0 writes it.
fn normalised(node: &Value) -> Value {
    let flow = |node: &Value| {
        let scopes: Map<_, _> = entries(&node["scopes"])
            .map(|(scope, _)| (scope.clone(), "".into()))
            .collect();
        let [authorize, token, refresh] =
            ["authorizationUrl", "tokenUrl", "refreshUrl"].map(|key| text(&node[key]));
        json!({"authorizationUrl": authorize, "tokenUrl": token, "refreshUrl": refresh, "scopes": scopes})
    };
    match text(&node["type"]).to_lowercase().as_str() {
        "basic" => json!({"type": "http", "scheme": "basic"}),
        "http" => json!({"type": "http", "scheme": text(&node["scheme"])}),
        "apikey" => {
            let location = text(&node["in"]).to_lowercase();
            json!({"type": "apiKey", "in": location, "name": node["name"], "description": text(&node["description"])})
        }
        "openidconnect" => {
            json!({"type": "openIdConnect", "openIdConnectUrl": node["openIdConnectUrl"]})
        }
        "oauth2" => {
            let swagger_flow = match text(&node["flow"]).as_ref() {
                "accessCode" => Some("authorizationCode"),
                "application" => Some("clientCredentials"),
                "password" => Some("password"),
                _ => None,
            };
            let flows = entries(&node["flows"])
                .map(|(name, node)| (name.as_str(), node))
                .chain(swagger_flow.map(|name| (name, node)));
            json!({"type": "oauth2", "flows": flows.map(|(name, node)| (name.to_owned(), flow(node))).collect::<Map<_, _>>()})
        }
        _ => Value::Null,
    }
}

/// Swagger 2.0 cannot say "bearer", so specs say it in the scheme's name or description.
fn stated_prefix(name: &str, description: &str) -> Option<&'static str> {
    let quoted = |word: &str| {
        ['"', '\'', '`']
            .iter()
            .any(|quote| description.contains(&format!("{quote}{word}")))
    };
    if format!("{name} {description}")
        .to_lowercase()
        .contains("bearer")
    {
        Some("Bearer ")
    } else {
        ["Token ", "token "]
            .into_iter()
            .find(|prefix| quoted(prefix.trim_end()))
    }
}

fn rank(method: &AuthMethod) -> u8 {
    match &method.kind {
        AuthKind::Token {
            target: Target::Parameter(Location::Header, name),
            ..
        } => u8::from(!name.eq_ignore_ascii_case("authorization")),
        AuthKind::Oauth2(_) => 2,
        AuthKind::Basic => 3,
        _ => 4,
    }
}

/// One method that sends everything in `names`: the first as itself, the other keys by `send`.
fn combine(names: &[&str], methods: &[AuthMethod]) -> Option<AuthMethod> {
    let mut parts: Vec<_> = names
        .iter()
        .map(|name| methods.iter().find(|method| method.name == *name))
        .collect::<Option<_>>()?;
    parts.sort_by_key(|part| part.is_token());
    let (first, others) = parts.split_first()?;
    let mut method = AuthMethod {
        name: names.join("+"),
        ..(*first).clone()
    };
    for other in others {
        let AuthKind::Token { target, prefix } = &other.kind else {
            return None;
        };
        if method.covers.contains(target) {
            return None;
        }
        let secret = snake_case(&other.name);
        method.send.push((
            target.clone(),
            format!("{}{{{{secret.[{secret}]}}}}", Template::literal(prefix))
                .parse()
                .ok()?,
        ));
        method.covers.push(target.clone());
        method.ask.push(secret);
    }
    Some(method)
}

/// For a spec with no schemes: a parameter that is named like a key, and that most operations take.
pub fn undeclared_token(operations: &[Operation]) -> Option<AuthMethod> {
    const NAMES: [&str; 6] = [
        "token",
        "api_key",
        "apikey",
        "access_token",
        "auth_token",
        "access_key",
    ];
    let is_key = |target: &&Target| {
        let name = snake_case(target.leaf());
        matches!(
            target,
            Target::Parameter(Location::Header | Location::Query, _)
        ) && NAMES.contains(&name.trim_start_matches("x_"))
    };
    let uses: Vec<_> = operations
        .iter()
        .filter_map(|operation| {
            operation
                .inputs
                .iter()
                .map(|input| &input.target)
                .find(is_key)
        })
        .collect();
    let first = *uses.first()?;
    let is_common = operations.len() > 1
        && uses.iter().filter(|target| **target == first).count() * 2 > operations.len();
    is_common.then(|| AuthMethod::token("token", first.clone(), ""))
}
