//! Puts a login on one request.
//!
//! That takes two stages. Parts of the path and the body are set before the request is encoded.
//! Headers, query parameters and cookies are set on each hop's real bytes, so that a signature covers
//! what is sent. Both stages see the same `request.time` and `request.nonce`.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use tenon_bundle::{
    AuthKind, Location, Target, Template, bytes_as_value, follows_encoding, text::plain,
};
use tenon_engine::{Failure, backend::Inputs, mask::MASK};
use url::{Position, Url};

use super::{Logins, Session, params, scheme::Wire, scope::Stamp};
use crate::{
    Outgoing,
    net::{Incoming, escaped},
};

type SignedLine = (Target, Template);

/// Serves one attempt at one request, with its redirects.
pub(crate) struct Signer<'a> {
    logins: &'a Arc<Logins>,
    pub session: Arc<Session>,
    caller: &'a str,
    /// Set if the path or the body holds a time or a nonce.
    stamp: OnceLock<Stamp>,
}

impl<'a> Signer<'a> {
    pub fn new(logins: &'a Arc<Logins>, session: Arc<Session>, caller: &'a str) -> Self {
        Self {
            logins,
            session,
            caller,
            stamp: OnceLock::new(),
        }
    }

    /// Encodes `inputs` together with the login's parts of the path and the body.
    pub fn encode(
        &self,
        inputs: &Inputs,
        encode: impl Fn(&Inputs) -> Result<Outgoing, Failure>,
    ) -> Result<Outgoing, Failure> {
        if !self.session.fills_anything() {
            return encode(inputs);
        }
        let mut inputs = inputs.clone();
        let scheme = self.session.scheme()?;
        if let Some(credential) = scheme.credential()
            && !follows_encoding(&credential.target)
            && !self.session.yields(&credential.target, &inputs)
        {
            put(
                &mut inputs,
                &credential.target,
                credential.value.as_str().into(),
            )?;
        }
        let lines = &self.session.method.send;
        let stamp = Stamp::now()?;
        let mut data = self.session.scope.with_stamp(&stamp);
        let mut signatures = Vec::new();
        for (index, (target, template)) in lines.iter().enumerate() {
            if follows_encoding(target) {
                continue;
            }
            if template.reads("request") {
                self.stamp.get_or_init(|| stamp.clone());
            }
            if template.reads_request_content() {
                signatures.push(index);
            } else {
                put(&mut inputs, target, self.evaluate(template, &data)?)?;
            }
        }
        // A signature inside the body covers the request as it would be without that signature.
        for index in signatures {
            let (target, template) = &lines[index];
            let mut so_far = encode(&inputs)?;
            scheme.identify(&mut so_far)?;
            self.apply(&lines[..index], &mut so_far, &mut data)?;
            describe(&so_far, template, &mut data);
            put(&mut inputs, target, self.evaluate(template, &data)?)?;
        }
        let request = encode(&inputs)?;
        if request.body.is_none() {
            self.session.check_needs_no_body()?;
        }
        Ok(request)
    }

    /// The login goes only to the API's own origins, and only to those that it was made for.
    pub fn may_sign(&self, url: &Url) -> Result<bool, Failure> {
        let own_base = self.session.base_url();
        let is_the_api = self.logins.api.servers()?.has_origin_of(url)
            || own_base.is_some_and(|base| base.origin() == url.origin());
        Ok(is_the_api && self.session.may_go_to(url))
    }

    /// Signs and sends one hop, to a URL that [`Self::may_sign`] admits.
    pub async fn send(&self, mut request: Outgoing) -> Result<Incoming, Failure> {
        let session = &self.session;
        let scheme = session.scheme()?;
        scheme.identify(&mut request)?;
        let lines = &session.method.send;
        if !lines.is_empty() {
            let stamp = match self.stamp.get() {
                Some(stamp) => stamp.clone(),
                None => Stamp::now()?,
            };
            remove_earlier_signature(lines, &mut request.url);
            self.apply(lines, &mut request, &mut session.scope.with_stamp(&stamp))?;
        }
        let wire = Wire {
            http: &self.logins.api.http,
            jar: session.method.cookies.then_some(&session.jar),
            caller: self.caller,
        };
        let incoming = scheme.send(request, wire).await;
        if session.method.cookies && session.has_unsaved_cookies() {
            self.logins.save_soon(session);
        }
        incoming
    }

    /// Sets the headers, query parameters and cookies among `lines`, each seeing those before it.
    fn apply(
        &self,
        lines: &[SignedLine],
        request: &mut Outgoing,
        data: &mut Value,
    ) -> Result<(), Failure> {
        for (target, template) in lines {
            if follows_encoding(target) {
                describe(request, template, data);
                request.put(target, &plain(&self.evaluate(template, data)?))?;
            }
        }
        Ok(())
    }

    fn evaluate(&self, template: &Template, data: &Value) -> Result<Value, Failure> {
        let session = self.session.as_ref();
        template
            .evaluate_json(data, session)
            .map_err(|error| session.scope.failure(&self.logins.api.connector, &error))
    }
}

/// Sets a part of the login, unless that would replace what the call is sending.
fn put(inputs: &mut Inputs, target: &Target, value: Value) -> Result<(), Failure> {
    if target.body_keys().is_some() && !has_room_for_fields(inputs) {
        let message = format!("the login goes in `{target}`, and this body is not an object");
        return Err(Failure::mapping(message));
    }
    inputs.set(target, value);
    Ok(())
}

fn has_room_for_fields(inputs: &Inputs) -> bool {
    matches!(inputs.body, None | Some(Value::Null | Value::Object(_)))
}

/// Puts what `template` reads of `request` under `data.request`.
fn describe(request: &Outgoing, template: &Template, data: &mut Value) {
    if !template.reads_request_content() {
        return;
    }
    let url = &request.url;
    let described = &mut data["request"];
    described["method"] = request.method.as_str().into();
    described["url"] = url[..Position::AfterQuery].into();
    described["host"] = url[Position::BeforeHost..Position::AfterPort].into();
    described["path"] = url.path().into();
    described["query"] = url.query().unwrap_or_default().into();
    // These two may be large, and each rendering copies its data.
    described["body"] = Value::Null;
    described["params"] = Value::Null;
    if template.reads("request.body") {
        described["body"] = bytes_as_value(request.body.as_deref().unwrap_or_default());
    }
    if template.reads("request.params") {
        let mut pairs = Vec::new();
        for param in params::all(request) {
            pairs.push(json!([
                bytes_as_value(&param.name),
                bytes_as_value(&param.value)
            ]));
        }
        described["params"] = pairs.into();
    }
}

/// A redirect or a next page's link may repeat the query of the request that led to it. The old
/// signature must not be signed.
fn remove_earlier_signature(lines: &[SignedLine], url: &mut Url) {
    let Some(query) = url.query() else {
        return;
    };
    let mut pairs: Vec<&str> = query.split('&').collect();
    for (target, _) in lines {
        if let Target::Parameter(Location::Query, name) = target {
            let start = format!("{}=", escaped(name));
            pairs.retain(|pair| !pair.starts_with(&start));
        }
    }
    let rest = pairs.join("&");
    url.set_query(if rest.is_empty() { None } else { Some(&rest) });
}

/// What needs no secret, and so serves a preview too.
impl Session {
    /// The places that the login sets, apart from those that its scheme sets as it sends.
    fn targets(&self) -> impl Iterator<Item = &Target> {
        let token = match &self.method.kind {
            AuthKind::Token { target, .. } => Some(target),
            _ => None,
        };
        let lines = self.method.send.iter().map(|(target, _)| target);
        token.into_iter().chain(lines)
    }

    /// Whether a part of the login is in the path or the body.
    pub fn fills_anything(&self) -> bool {
        !self.targets().all(follows_encoding)
    }

    /// Fails if all of the login is in the body. Without it the API would answer as it does a
    /// stranger, which may well look like a success.
    fn check_needs_no_body(&self) -> Result<(), Failure> {
        let method = &self.method;
        let has_other_parts = method.cookies
            || !matches!(method.kind, AuthKind::Custom | AuthKind::Token { .. })
            || !self.targets().all(Target::is_in_body);
        // Such a key was found in the spec, which also says that this operation takes none.
        let may_go_without = has_other_parts || method.yields_to_argument;
        let Some(target) = self.targets().next().filter(|_| !may_go_without) else {
            return Ok(());
        };
        let message = format!("the login goes in `{target}`, and this request has no body");
        Err(Failure::mapping(message).hint(format!(
            "Tell the user: in connector.yaml, the login's `send` also needs `query.{}` or a header, \
             or this operation needs a body.",
            target.leaf()
        )))
    }

    /// Whether the call goes without a key that most calls take: it has its own, or no place for one.
    fn yields(&self, target: &Target, inputs: &Inputs) -> bool {
        let has_its_own = inputs.get(target).is_some_and(|own| !own.is_null());
        self.method.yields_to_argument && (has_its_own || !has_room_for_fields(inputs))
    }

    /// Marks where [`Signer::encode`] would put something.
    pub fn fill_for_show(&self, inputs: &mut Inputs) {
        for target in self.targets() {
            if !follows_encoding(target) {
                inputs.set(target, MASK.into());
            }
        }
    }

    /// Marks where [`Signer::send`] would put something.
    pub fn sign_for_show(&self, request: &mut Outgoing) -> Result<(), Failure> {
        self.scheme()?.mark(request)?;
        for target in self.targets() {
            request.put(target, MASK)?;
        }
        Ok(())
    }

    fn base_url(&self) -> Option<Url> {
        self.login.base_url.as_deref()?.parse().ok()
    }

    /// Moves a URL under the connector's `server` to under the login's own base URL, if it has one.
    pub fn rebase(&self, server: &Url, url: &mut Url) {
        let Some(mut moved) = self.base_url() else {
            return;
        };
        if url.origin() == server.origin()
            && let Some(rest) = url.path().strip_prefix(server.path().trim_end_matches('/'))
        {
            if !rest.trim_matches('/').is_empty() {
                moved.set_path(&format!("{}{rest}", moved.path().trim_end_matches('/')));
            }
            moved.set_query(url.query());
            *url = moved;
        }
    }
}
