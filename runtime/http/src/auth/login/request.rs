//! A method's own `request` or `refresh`: building it, and taking in its reply.

use http::Method;
use serde_json::{Map, Value};
use tenon_bundle::{Location, LoginRequest, Payload, Target, Template, TemplateError, text::plain};
use tenon_engine::Failure;

use super::{PendingLogin, capture::CapturedReply, route, verdict::LoginVerdict};
use crate::{
    HttpApi, Outgoing,
    auth::{Session, scope::Stamp, session::LoginPlace},
    net::escaped,
    protocol::{form_encoded, xml},
};

impl PendingLogin<'_> {
    /// The method's own `capture` and expiry read the reply to the request that `is_last`.
    pub(super) async fn make_request(
        &mut self,
        plan: &LoginRequest,
        is_last: bool,
    ) -> Result<(), Failure> {
        let api = self.api;
        let method = self.method;
        let session = Session::new(
            &api.connector,
            method.clone(),
            self.login.clone(),
            LoginPlace::Unsaved,
        );
        let builder = Builder {
            api,
            session: &session,
            data: session.scope.with_stamp(&Stamp::now()?),
        };
        let replies = route::send(api, &session, builder.request(plan)?).await?;
        let mut body = replies.body();
        if let (Some(Payload::Xml(_)), Some(document)) = (&plan.payload, body.as_str()) {
            body = xml::content_as_json(document).unwrap_or_default();
        }
        let source = CapturedReply {
            body: &body,
            head: &replies,
        };
        let mut captures = plan.capture.clone();
        if is_last {
            captures.extend(method.capture.clone());
        }
        let verdict = LoginVerdict {
            api,
            session: &session,
            plan,
            replies: &replies,
            is_last,
        };
        verdict.check(&captures, &source)?;

        self.login.cookies = session.current_login().cookies;
        self.capture(&captures, &source)?;
        if is_last {
            self.read_expiry(&source);
        }
        Ok(())
    }
}

struct Builder<'a> {
    api: &'a HttpApi,
    session: &'a Session,
    data: Value,
}

impl Builder<'_> {
    fn request(&self, plan: &LoginRequest) -> Result<Outgoing, Failure> {
        let method = Method::from_bytes(plan.method.as_bytes())
            .map_err(|_| Failure::mapping("the login request's `method` is not an HTTP method"))?;
        let mut request = Outgoing::new(method, self.api.login_url(&self.url(&plan.url)?)?);
        request.set_header("accept", "application/json, */*;q=0.1")?;

        let mut fields = self.fields(plan.payload.as_ref())?;
        if self.api.servers()?.has_origin_of(&request.url) {
            for (target, value) in self.api.connector.fixed()? {
                match &mut fields {
                    // A position in a list means something else to the login than to a call.
                    Some(fields) if fields.is_object() && target.body_keys().is_some() => {
                        target.set_in_body(fields, value);
                    }
                    _ => request.put(target, &plain(&value))?,
                }
            }
        }
        if let Some(payload) = &plan.payload {
            self.set_body(&mut request, payload, &fields.unwrap_or_default())?;
        }
        for (name, template) in &plan.headers {
            request.set_header(name, &self.text(template)?)?;
        }
        for (name, template) in &plan.query {
            let target = Target::Parameter(Location::Query, name.clone());
            request.put(&target, &self.text(template)?)?;
        }
        Ok(request)
    }

    /// What a person or a reply gave stays text in the URL.
    fn url(&self, template: &Template) -> Result<String, Failure> {
        let mut data = self.data.clone();
        for root in ["secret", "session"] {
            for (_, value) in data[root].as_object_mut().into_iter().flatten() {
                *value = escaped(&plain(value)).into();
            }
        }
        self.explained(template.evaluate_url(&data))
    }

    /// The values of a JSON body or of a form.
    fn fields(&self, payload: Option<&Payload>) -> Result<Option<Value>, Failure> {
        match payload {
            Some(Payload::Json(json)) => self
                .explained(json.evaluate(&self.data, self.session))
                .map(Some),
            Some(Payload::Form(templates)) => {
                let mut fields = Map::new();
                for (name, template) in templates {
                    fields.insert(name.clone(), self.text(template)?.into());
                }
                Ok(Some(fields.into()))
            }
            Some(Payload::Xml(_)) | None => Ok(None),
        }
    }

    fn set_body(
        &self,
        request: &mut Outgoing,
        payload: &Payload,
        fields: &Value,
    ) -> Result<(), Failure> {
        let (media_type, body) = match payload {
            Payload::Json(_) => ("application/json", fields.to_string()),
            Payload::Form(_) => ("application/x-www-form-urlencoded", form_encoded(fields)),
            Payload::Xml(template) => {
                let document = self.explained(template.evaluate_xml(&self.data, self.session))?;
                ("text/xml; charset=utf-8", document)
            }
        };
        request.body = Some(body.into());
        request.set_header("content-type", media_type)
    }

    fn text(&self, template: &Template) -> Result<String, Failure> {
        self.explained(template.evaluate(&self.data, self.session))
    }

    fn explained<T>(&self, result: Result<T, TemplateError>) -> Result<T, Failure> {
        result.map_err(|error| self.session.scope.failure(&self.api.connector, &error))
    }
}
