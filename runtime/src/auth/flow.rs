//! Logging in: the kind's own exchange, then the method's request, then what it captures.

use std::time::Duration;

use http::Method;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::Value;
use tenon_bundle::{
    AuthMethod, ErrorCode, Flow, LoginRequest, NoReply, Payload, ReplyHead, Target, parse_instant,
    text::plain,
};
use tenon_profiles::Login;
use url::Url;

use super::{Person, Session, browser, oauth::Provider};
use crate::{
    Connector, Failure, Outgoing, Reply,
    call::{Data, judge},
    http::{MAX_REDIRECTS, is_loopback, origin_of},
    request::{Inputs, escaped, form_encoded},
};

impl Connector {
    /// The start of a login: where its parts will go. Nothing secret has been sent yet.
    pub async fn begin_login(&self, method: &AuthMethod) -> Result<Login, Failure> {
        let mut login = Login { method: method.name.clone(), ..Login::default() };
        let mut urls: Vec<Url> = self.servers()?.all().cloned().collect();
        if let Some(oauth) = method.oauth() {
            login.provider = super::oauth::endpoints(self, oauth).await?;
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
            urls.push(self.login_url(
                &self.render(&start.unwrap_or_default().parse().map_err(Failure::mapping)?, &self.scope)?,
            )?);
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
                self.command(if self.mount.installed { "login" } else { "serve" })
            );
            return Err(Failure::new(ErrorCode::AuthRequired, message).hint(hint));
        }
        login.origins = urls.iter().map(origin_of).collect::<indexmap::IndexSet<_>>().into_iter().collect();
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
                (Flow::Browser, Some((person, _))) => browser::authorize(&provider, person, patience).await?,
                (Flow::Device, Some((person, _))) => provider.grant_to_device(person, patience).await?,
                (_, None) => {
                    return Err(Failure::new(
                        ErrorCode::AuthRequired,
                        "the login has ended, and only a person can renew it",
                    ));
                }
            };
            tokens = Some(granted);
        }
        self.settle(method, &mut login, tokens, method.request.as_ref(), person.map(|(person, _)| person))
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
                Ok(tokens) => self.settle(method, &mut login, Some(tokens), None, None).await,
                Err(failure) => Err(failure),
            }
        } else if method.refresh.is_some() {
            self.settle(method, &mut login, None, method.refresh.as_ref(), None).await
        } else {
            Err(Failure::new(ErrorCode::AuthRequired, "the login cannot be refreshed"))
        };
        let can_repeat = !method.needs_a_person() && (method.oauth().is_some() || method.request.is_some());
        match refreshed {
            Ok(()) => Ok(login),
            Err(failure) if failure.code == ErrorCode::AuthRequired && can_repeat => {
                self.finish_login(method, Login { cookies: Vec::new(), expires_at: None, ..login }, None)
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

    /// A path under the base URL, or a whole URL.
    fn login_url(&self, text: &str) -> Result<Url, Failure> {
        let whole = if text.starts_with('/') {
            format!("{}{text}", self.base_url()?.as_str().trim_end_matches('/'))
        } else {
            text.to_owned()
        };
        crate::parse_base_url(&whole)
            .map_err(|_| Failure::mapping("the login request's `url` is not an http(s) URL"))
    }

    async fn request_login(
        &self,
        method: &AuthMethod,
        login: &mut Login,
        plan: &LoginRequest,
    ) -> Result<(Reply, Value), Failure> {
        let session = Session::new(self, method.clone(), login.clone(), false);
        let mut request = self.build_login_request(plan, session.scope())?;
        for _ in 0..=MAX_REDIRECTS {
            if !session.may_go_to(&request.url) {
                let message = format!(
                    "the login was not made for {}, so nothing was sent there",
                    origin_of(&request.url)
                );
                return Err(Failure::new(ErrorCode::AuthRequired, message));
            }
            let mut identified = request.clone();
            session.identify(&mut identified)?;
            // The request's own headers beat the kind's.
            identified.headers.extend(
                request
                    .headers
                    .iter()
                    .filter(|(name, _)| *name != "cookie")
                    .map(|(name, value)| (name.clone(), value.clone())),
            );
            let reply = self.http.fetch(identified).await?;
            session.absorb_cookies(&request.url, &reply);
            login.cookies = session.cookies();
            match reply.location(&request.url) {
                Some(next) if matches!(reply.status.as_u16(), 307 | 308) => request.url = next,
                // A form login answers with its cookie and a redirect to the home page.
                Some(next)
                    if method.cookies
                        && !login.cookies.is_empty()
                        && !next.as_str().to_lowercase().contains("error") =>
                {
                    return Ok((reply, Value::Null));
                }
                _ => return self.judge_login(&session, reply),
            }
        }
        Err(Failure::upstream("the login request redirects without end"))
    }

    fn judge_login(&self, session: &Session, reply: Reply) -> Result<(Reply, Value), Failure> {
        // A token's endpoint often lacks the envelope that the API's own replies have.
        let rules = self
            .bundle
            .manifest
            .response
            .clone()
            .map(|rules| tenon_bundle::ResponseRules { data: None, ..rules });
        let body = Data::read(&reply, &Default::default()).and_then(Data::into_value).unwrap_or_default();
        let captured = |capture: &tenon_bundle::Capture| {
            capture.expr.eval(&body, &reply).is_ok_and(|value| !value.is_null())
        };
        let has_all = !session.method.capture.is_empty() && session.method.capture.values().all(captured);
        match judge(&reply, rules.as_ref().filter(|_| !has_all), false, &session.masker, &[]) {
            Ok(_) => Ok((reply, body)),
            Err(failure) if failure.is_transient || reply.status.is_server_error() => Err(failure),
            Err(mut failure) => {
                (failure.code, failure.message) =
                    (ErrorCode::AuthRequired, format!("the login was refused: {}", failure.message));
                Err(failure.hint("Check what you entered, and log in again."))
            }
        }
    }

    fn build_login_request(&self, plan: &LoginRequest, scope: &Value) -> Result<Outgoing, Failure> {
        let mut for_url = scope.clone();
        for root in ["secret", "session"] {
            let values = for_url[root].as_object_mut().into_iter().flat_map(|values| values.values_mut());
            values.for_each(|value| *value = escaped(&plain(value)).into());
        }
        let method = Method::from_bytes(plan.method.as_bytes())
            .map_err(|_| Failure::mapping("the login request's `method` is not an HTTP method"))?;
        let mut request = Outgoing::new(method, self.login_url(&self.render(&plan.url, &for_url)?)?);
        request.set_header("accept", "application/json, */*;q=0.1")?;
        let rendered =
            |templates: &IndexMap<String, tenon_bundle::Template>| -> Result<Vec<(String, String)>, Failure> {
                templates
                    .iter()
                    .map(|(name, template)| Ok((name.clone(), self.render(template, scope)?)))
                    .collect()
            };
        let mut inputs = Inputs::default();
        inputs.body = match &plan.payload {
            Some(Payload::Json(template)) => {
                Some(template.render(scope).map_err(|cause| self.unrendered(&cause))?)
            }
            Some(Payload::Form(fields)) => Some(rendered(fields)?.into_iter().collect()),
            None => None,
        };
        if self.servers()?.all().any(|server| server.origin() == request.url.origin()) {
            for (target, value) in self.fixed()? {
                match target {
                    Target::Body(_) if inputs.body.is_some() => inputs.set(target, value),
                    _ => request.put(target, &plain(&value))?,
                }
            }
        }
        if let Some(body) = &inputs.body {
            let is_form = matches!(plan.payload, Some(Payload::Form(_)));
            request.set_header(
                "content-type",
                if is_form { "application/x-www-form-urlencoded" } else { "application/json" },
            )?;
            request.body = Some(if is_form { form_encoded(body) } else { body.to_string() }.into());
        }
        for (location, templates) in
            [(tenon_bundle::Location::Header, &plan.headers), (tenon_bundle::Location::Query, &plan.query)]
        {
            rendered(templates)?
                .into_iter()
                .try_for_each(|(name, text)| request.put(&Target::Parameter(location, name), &text))?;
        }
        Ok(request)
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
            (Value::Array(options), earlier) if capture.choose => choose(name, options, earlier, person)?,
            // A refresh often leaves out what has not changed.
            (Value::Null, Some(_)) => continue,
            (other, _) => other,
        };
        if value.is_null() {
            let message =
                format!("the login's reply has nothing at `{}`, to capture as `{name}`", capture.expr);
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
    let life =
        Duration::try_from_secs_f64(plain(seconds).parse().ok().filter(|seconds| *seconds > 0.0)?).ok()?;
    Timestamp::now().checked_add(life).ok()
}

fn choose(
    name: &str,
    mut options: Vec<Value>,
    earlier: Option<&Value>,
    person: Option<&dyn Person>,
) -> Result<Value, Failure> {
    let index = match (options.iter().position(|option| Some(option) == earlier), person) {
        (Some(same), _) => same,
        _ if options.len() <= 1 => return Ok(options.pop().unwrap_or_default()),
        (None, Some(person)) => person
            .choose(name, &options.iter().map(|option| plain(option).into_owned()).collect::<Vec<_>>())?,
        (None, None) => {
            return Err(Failure::new(
                ErrorCode::AuthRequired,
                format!("there are several to pick from as `{name}`, and nobody to ask"),
            ));
        }
    };
    Ok(options.into_iter().nth(index).unwrap_or_default())
}
