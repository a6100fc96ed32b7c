//! A request as a person reads it, in a dry run or an approval.

use serde_json::Value;
use tenon_bundle::text::{clip, plain};
use tenon_engine::{Failure, backend::Preview, mask::MASK};

use super::{
    HttpCall,
    request::{self, LoginParts},
    require_own_login,
};
use crate::Outgoing;

/// A longer value of a form is a file's contents, which nobody reads.
const MAX_SHOWN_FIELD_CHARACTERS: usize = 2000;

impl HttpCall<'_> {
    /// The request has `method`, `url`, `headers` and `body`; `fields` for a body that is not plain
    /// text; and `rpc` for a remote procedure's method.
    pub async fn preview(self) -> Result<Preview, Failure> {
        let session = self.logins.peek_session(self.scope.account()).await?;
        require_own_login(&self.api().connector, self.scope, session.as_deref())?;
        let server = self.server()?;
        let session =
            session.filter(|session| session.is_unattended() || session.may_go_to(server));
        let login = session
            .as_deref()
            .map_or(LoginParts::None, LoginParts::Masked);
        let mut outgoing = request::build(self, login)?;
        let intent = request::intent(self, &outgoing, self.draft.link.is_some())?;
        if let Some(session) = &session {
            session.sign_for_show(&mut outgoing)?;
            self.scope.journal.add_secrets(&session.masker());
        }
        // A key that was written into `fixed` is no less a secret.
        if outgoing.headers.contains_key("authorization") {
            outgoing.set_header("authorization", MASK)?;
        }

        let mut request = outgoing.describe();
        if let Some(fields) = &self.draft.inputs.body
            && !has_readable_body(&outgoing)
        {
            request["fields"] = fields.clone();
            clip_long_texts(&mut request["fields"]);
        }
        if let Some(method) = &intent.remote_method {
            request["rpc"] = method.as_str().into();
        }
        self.scope.journal.masker().value(&mut request);
        Ok(Preview {
            intent,
            lines: lines(&request),
            destination: plain(&request["url"]).into_owned(),
            request,
        })
    }
}

fn lines(request: &Value) -> Vec<String> {
    let mut lines = vec![format!(
        "{} {}",
        plain(&request["method"]),
        plain(&request["url"])
    )];
    if let Some(method) = request.get("rpc") {
        lines.push(format!("Method: {method}"));
    }
    for (name, value) in request["headers"].as_object().into_iter().flatten() {
        if name != "accept" && name != "content-type" {
            lines.push(format!("{name}: {value}"));
        }
    }
    if let Some(body) = request.get("fields").or(request.get("body")) {
        lines.push(format!("{body:#}"));
    }
    lines
}

fn has_readable_body(request: &Outgoing) -> bool {
    let body = request.body.as_deref().unwrap_or_default();
    let media_type = request.headers.get(http::header::CONTENT_TYPE);
    let is_multipart = media_type.is_some_and(|it| it.as_bytes().starts_with(b"multipart/"));
    !is_multipart && std::str::from_utf8(body).is_ok()
}

fn clip_long_texts(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > MAX_SHOWN_FIELD_CHARACTERS => {
            *text = format!("{} ({} characters)", clip(text, 80), text.chars().count());
        }
        Value::Array(items) => items.iter_mut().for_each(clip_long_texts),
        Value::Object(fields) => fields.values_mut().for_each(clip_long_texts),
        _ => {}
    }
}
