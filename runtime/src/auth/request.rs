//! A method's own `request` or `refresh`: building it, sending it, and judging its reply.

use async_trait::async_trait;
use http::Method;
use indexmap::IndexMap;
use serde_json::Value;
use tenon_bundle::{
    AuthKind, AuthMethod, ErrorCode, LoginRequest, Payload, Target, is_truthy, text::plain,
};
use tenon_profiles::Login;
use url::Url;

use super::Session;
use crate::{
    Connector, Failure, Outgoing, Reply,
    net::{self, Redirect, Route, escaped, origin_of},
    protocol::{Inputs, form_encoded},
    reply::{self, Reading, login_page},
};

impl Connector {
    /// A path under the base URL, or a whole URL.
    pub(super) fn login_url(&self, text: &str) -> Result<Url, Failure> {
        let whole = if text.starts_with('/') {
            format!("{}{text}", self.base_url()?.as_str().trim_end_matches('/'))
        } else {
            text.to_owned()
        };
        crate::parse_base_url(&whole)
            .map_err(|_| Failure::mapping("the login request's `url` is not an http(s) URL"))
    }

    pub(super) async fn request_login(
        &self,
        method: &AuthMethod,
        login: &mut Login,
        plan: &LoginRequest,
    ) -> Result<(Reply, Value), Failure> {
        let session = Session::new(self, method.clone(), login.clone(), false);
        let request = self.build_login_request(plan, session.scope())?;
        let mut route = LoginRoute {
            connector: self,
            session: &session,
        };
        let (reply, url) = net::follow(&mut route, request).await?;
        login.cookies = session.cookies();
        // A form login answers with its cookie and a redirect to the home page.
        if reply.location(&url).is_some() && method.cookies && !login.cookies.is_empty() {
            return Ok((reply, Value::Null));
        }
        self.read_login_reply(&session, reply)
    }

    fn read_login_reply(&self, session: &Session, reply: Reply) -> Result<(Reply, Value), Failure> {
        // A token's endpoint often lacks the envelope that the API's own replies have.
        let rules =
            self.bundle
                .manifest
                .response
                .clone()
                .map(|rules| tenon_bundle::ResponseRules {
                    data: None,
                    ..rules
                });
        if login_page::has_password_field(&reply) {
            return Err(refused("the API answered with a login page"));
        }
        let body = reply::body_as_json(&reply);
        let captured = |capture: &tenon_bundle::Capture| {
            capture
                .expr
                .eval(&body, &reply)
                .is_ok_and(|value| is_truthy(&value))
        };
        let has_all =
            !session.method.capture.is_empty() && session.method.capture.values().all(captured);
        let reading = Reading {
            rules: rules.as_ref().filter(|_| !has_all),
            ..Reading::masked(&session.masker)
        };
        match reply::interpret(&reply, &reading) {
            Ok(_)
                if session.method.send.is_empty()
                    && matches!(session.method.kind, AuthKind::Custom)
                    && session.cookies().is_empty() =>
            {
                Err(refused("the server set no cookie"))
            }
            Ok(_) => Ok((reply, body)),
            Err(failure) if failure.is_transient || reply.status.is_server_error() => Err(failure),
            Err(failure) => Err(refused(&failure.message)),
        }
    }

    fn build_login_request(&self, plan: &LoginRequest, scope: &Value) -> Result<Outgoing, Failure> {
        let mut for_url = scope.clone();
        for root in ["secret", "session"] {
            let values = for_url[root]
                .as_object_mut()
                .into_iter()
                .flat_map(|values| values.values_mut());
            values.for_each(|value| *value = escaped(&plain(value)).into());
        }
        let method = Method::from_bytes(plan.method.as_bytes())
            .map_err(|_| Failure::mapping("the login request's `method` is not an HTTP method"))?;
        let mut request =
            Outgoing::new(method, self.login_url(&self.render(&plan.url, &for_url)?)?);
        request.set_header("accept", "application/json, */*;q=0.1")?;
        let rendered =
            |templates: &IndexMap<String, tenon_bundle::Template>| -> Result<Vec<(String, String)>, Failure> {
                templates
                    .iter()
                    .map(|(name, template)| Ok((name.clone(), self.render(template, scope)?)))
                    .collect()
            };
        let body = match &plan.payload {
            Some(Payload::Json(template)) => Some(
                template
                    .render(scope)
                    .map_err(|cause| self.unrendered(&cause))?,
            ),
            Some(Payload::Form(fields)) => Some(rendered(fields)?.into_iter().collect()),
            None => None,
        };
        let mut inputs = Inputs {
            body,
            ..Inputs::default()
        };
        if self.servers()?.has_origin_of(&request.url) {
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
                if is_form {
                    "application/x-www-form-urlencoded"
                } else {
                    "application/json"
                },
            )?;
            request.body = Some(
                if is_form {
                    form_encoded(body)
                } else {
                    body.to_string()
                }
                .into(),
            );
        }
        for (location, templates) in [
            (tenon_bundle::Location::Header, &plan.headers),
            (tenon_bundle::Location::Query, &plan.query),
        ] {
            rendered(templates)?
                .into_iter()
                .try_for_each(|(name, text)| {
                    request.put(&Target::Parameter(location, name), &text)
                })?;
        }
        Ok(request)
    }
}

/// A login request goes only to the origins that the login was made for.
struct LoginRoute<'a> {
    connector: &'a Connector,
    session: &'a Session,
}

#[async_trait]
impl Route for LoginRoute<'_> {
    type Answer = Reply;

    async fn send(&mut self, request: &Outgoing) -> Result<Reply, Failure> {
        if !self.session.may_go_to(&request.url) {
            let origin = origin_of(&request.url);
            let message = format!("the login was not made for {origin}, so nothing was sent there");
            return Err(Failure::new(ErrorCode::AuthRequired, message));
        }
        let mut identified = request.clone();
        self.session.identify(&mut identified)?;
        // The request's own headers beat the kind's.
        for (name, value) in &request.headers {
            if name != "cookie" {
                identified.headers.insert(name, value.clone());
            }
        }
        let reply = self.connector.http.fetch(identified).await?;
        self.session.absorb_cookies(&request.url, &reply);
        Ok(reply)
    }

    fn follows(&mut self, redirect: &Redirect<'_>) -> Result<bool, Failure> {
        if redirect.repeats_the_request() {
            return Ok(true);
        }
        let next = &redirect.to.url;
        if login_page::is_login_address(next, &redirect.from.url)
            || next.path() == redirect.from.url.path()
            || next.as_str().contains("error")
        {
            return Err(refused("the server redirects back to its login page"));
        }
        Ok(false)
    }
}

fn refused(reason: &str) -> Failure {
    Failure::new(
        ErrorCode::AuthRequired,
        format!("the login was refused: {reason}"),
    )
    .hint("Check what you entered, and log in again.")
}
