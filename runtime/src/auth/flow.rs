//! Logging in: the kind's own exchange, then the method's request, then what it captures.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tenon_bundle::{
    AuthMethod, ErrorCode, Flow, LoginRequest, NoReply, ReplyHead, parse_instant, text::plain,
};
use tenon_profiles::Login;
use url::Url;

use super::{Person, Session, browser, oauth::Provider};
use crate::{
    Cause, Connector, Failure,
    net::{is_loopback, origin_of},
};

impl Connector {
    /// The start of a login: where its parts will go. Nothing secret has been sent yet.
    pub async fn begin_login(&self, method: &AuthMethod) -> Result<Login, Failure> {
        let mut login = Login {
            method: method.name.clone(),
            ..Login::default()
        };
        let mut urls: Vec<Url> = self.servers()?.all().cloned().collect();
        if let Some(oauth) = method.oauth() {
            login.provider = super::discovery::endpoints(self, oauth).await?;
            urls.extend(login.provider.values().filter_map(|url| url.parse().ok()));
        }
        for request in method.request.iter().chain(&method.refresh) {
            // Only variables can shape an origin: it is fixed before any reply is seen.
            let start = request
                .url
                .as_str()
                .split("{{secret")
                .next()
                .and_then(|start| start.split("{{session").next());
            urls.push(
                self.login_url(
                    &self.render(
                        &start
                            .unwrap_or_default()
                            .parse()
                            .map_err(Failure::mapping)?,
                        &self.scope,
                    )?,
                )?,
            );
        }
        if let Some(exposed) = urls
            .iter()
            .find(|url| url.scheme() == "http" && !is_loopback(url))
            .filter(|_| !self.mount.settings.allow_http)
        {
            let message = format!(
                "{} is plain HTTP, so anyone on the network could read the login",
                origin_of(exposed)
            );
            let hint = format!(
                "Use https, or accept that once with `{} --allow-http`.",
                self.command(if self.mount.installed {
                    "login"
                } else {
                    "serve"
                })
            );
            return Err(Failure::new(ErrorCode::AuthRequired, message)
                .because(Cause::PlainHttp)
                .hint(hint));
        }
        login.origins = urls
            .iter()
            .map(origin_of)
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect();
        Ok(login)
    }

    /// Completes a login that has its `secrets`. Without a person, only flows that need none run.
    pub async fn finish_login(
        &self,
        method: &AuthMethod,
        mut login: Login,
        person: Option<(&dyn Person, Duration)>,
    ) -> Result<Login, Failure> {
        let mut tokens = None;
        if let Some(oauth) = method.oauth() {
            let provider = Provider::new(self, method, &login)?;
            let patience = person.map_or(Duration::ZERO, |(_, patience)| patience);
            let granted = match (oauth.flow, person) {
                (Flow::ClientCredentials | Flow::Password, _) => provider.grant_alone().await?,
                (Flow::Browser, Some((person, _))) => {
                    browser::authorize(&provider, person, patience).await?
                }
                (Flow::Device, Some((person, _))) => {
                    provider.grant_to_device(person, patience).await?
                }
                (_, None) => {
                    return Err(Failure::new(
                        ErrorCode::AuthRequired,
                        "the login has ended, and only a person can renew it",
                    ));
                }
            };
            tokens = Some(granted);
        }
        self.settle(
            method,
            &mut login,
            tokens,
            method.request.as_ref(),
            person.map(|(person, _)| person),
        )
        .await?;
        Ok(login)
    }

    /// A newer login: by refreshing if the method can, else by logging in again if that needs nobody.
    pub(super) async fn renewed(&self, session: &Session) -> Result<Login, Failure> {
        let (method, mut login) = (&session.method, session.login.clone());
        login.cookies = session.cookies();
        let refreshed = if method.oauth().is_some() && login.session.contains_key("refresh_token") {
            let tokens = Provider::new(self, method, &login)?.refresh().await;
            match tokens {
                // What `request` captured stays: a rotated token must be saved whatever else fails.
                Ok(tokens) => {
                    self.settle(method, &mut login, Some(tokens), None, None)
                        .await
                }
                Err(failure) => Err(failure),
            }
        } else if method.refresh.is_some() {
            self.settle(method, &mut login, None, method.refresh.as_ref(), None)
                .await
        } else {
            Err(Failure::new(
                ErrorCode::AuthRequired,
                "the login cannot be refreshed",
            ))
        };
        let can_repeat =
            !method.needs_a_person() && (method.oauth().is_some() || method.request.is_some());
        match refreshed {
            Ok(()) => Ok(login),
            Err(failure) if failure.code == ErrorCode::AuthRequired && can_repeat => {
                self.finish_login(
                    method,
                    Login {
                        cookies: Vec::new(),
                        expires_at: None,
                        ..login
                    },
                    None,
                )
                .await
            }
            Err(failure) => Err(failure),
        }
    }

    /// Takes in the provider's `tokens`, makes `request`, and captures from whichever answered.
    pub(crate) async fn settle(
        &self,
        method: &AuthMethod,
        login: &mut Login,
        tokens: Option<Value>,
        request: Option<&LoginRequest>,
        person: Option<&dyn Person>,
    ) -> Result<(), Failure> {
        if let Some(tokens) = &tokens {
            super::oauth::keep_tokens(login, method, tokens);
        }
        match (request, tokens) {
            (Some(request), _) => {
                let (reply, body) = self.request_login(method, login, request).await?;
                capture(method, login, &body, &reply, person)?;
            }
            (None, Some(tokens)) if method.request.is_none() => {
                capture(method, login, &tokens, &NoReply, person)?
            }
            (None, _) => {}
        }
        (login.revision, login.obtained_at) = (tenon_profiles::random_id()?, Timestamp::now());
        Ok(())
    }
}

fn capture(
    method: &AuthMethod,
    login: &mut Login,
    body: &Value,
    reply: &dyn ReplyHead,
    person: Option<&dyn Person>,
) -> Result<(), Failure> {
    for (name, capture) in &method.capture {
        let found = capture
            .expr
            .eval(body, reply)
            .map_err(|cause| Failure::mapping(format!("capture `{name}`: {cause}")))?;
        let value = match (found, login.session.get(name)) {
            (Value::Array(options), earlier) if capture.choose => {
                choose(name, options, earlier, person)?
            }
            // A refresh often leaves out what has not changed.
            (Value::Null, Some(_)) => continue,
            (other, _) => other,
        };
        if value.is_null() || value == "" {
            let message = format!(
                "the login's reply has nothing at `{}`, to capture as `{name}`",
                capture.expr
            );
            return Err(Failure::new(ErrorCode::AuthRequired, message)
                .hint("Check what you entered, and the method's `capture`."));
        }
        login.session.insert(name.clone(), value);
    }
    let read = |expr: &Option<tenon_bundle::Expr>| expr.as_ref()?.eval(body, reply).ok();
    let stated = read(&method.expires_at)
        .and_then(|end| parse_instant(&end))
        .or_else(|| after_seconds(&read(&method.expires_in)?));
    if stated.is_some() || method.oauth().is_none() {
        login.expires_at = stated;
    }
    Ok(())
}

pub(super) fn after_seconds(seconds: &Value) -> Option<Timestamp> {
    let life = Duration::try_from_secs_f64(
        plain(seconds)
            .parse()
            .ok()
            .filter(|seconds| *seconds > 0.0)?,
    )
    .ok()?;
    Timestamp::now().checked_add(life).ok()
}

fn choose(
    name: &str,
    mut options: Vec<Value>,
    earlier: Option<&Value>,
    person: Option<&dyn Person>,
) -> Result<Value, Failure> {
    let index = match (
        options.iter().position(|option| Some(option) == earlier),
        person,
    ) {
        (Some(same), _) => same,
        _ if options.len() <= 1 => return Ok(options.pop().unwrap_or_default()),
        (None, Some(person)) => person.choose(
            name,
            &options
                .iter()
                .map(|option| plain(option).into_owned())
                .collect::<Vec<_>>(),
        )?,
        (None, None) => {
            return Err(Failure::new(
                ErrorCode::AuthRequired,
                format!("there are several to pick from as `{name}`, and nobody to ask"),
            ));
        }
    };
    Ok(options.into_iter().nth(index).unwrap_or_default())
}
