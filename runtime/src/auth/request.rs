//! A method's own `request` or `refresh`: building it, sending it, and judging its reply.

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
    call::{Data, is_login_address, judge},
    http::{MAX_REDIRECTS, origin_of},
    request::{Inputs, escaped, form_encoded},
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
                Some(next)
                    if is_login_address(&next, &request.url)
                        || next.path() == request.url.path()
                        || next.as_str().contains("error") =>
                {
                    return Err(refused("the server redirects back to its login page"));
                }
                // A form login answers with its cookie and a redirect to the home page.
                Some(_) if method.cookies && !login.cookies.is_empty() => {
                    return Ok((reply, Value::Null));
                }
                _ => return self.judge_login(&session, reply),
            }
        }
        Err(Failure::upstream("the login request redirects without end"))
    }

    fn judge_login(&self, session: &Session, reply: Reply) -> Result<(Reply, Value), Failure> {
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
        let body = Data::read(&reply, &Default::default())
            .and_then(Data::into_value)
            .unwrap_or_default();
        let captured = |capture: &tenon_bundle::Capture| {
            capture
                .expr
                .eval(&body, &reply)
                .is_ok_and(|value| is_truthy(&value))
        };
        let has_all =
            !session.method.capture.is_empty() && session.method.capture.values().all(captured);
        match judge(
            &reply,
            rules.as_ref().filter(|_| !has_all),
            false,
            &session.masker,
            &[],
        ) {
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
        let mut inputs = Inputs::default();
        inputs.body = match &plan.payload {
            Some(Payload::Json(template)) => Some(
                template
                    .render(scope)
                    .map_err(|cause| self.unrendered(&cause))?,
            ),
            Some(Payload::Form(fields)) => Some(rendered(fields)?.into_iter().collect()),
            None => None,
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

fn refused(reason: &str) -> Failure {
    Failure::new(
        ErrorCode::AuthRequired,
        format!("the login was refused: {reason}"),
    )
    .hint("Check what you entered, and log in again.")
}
