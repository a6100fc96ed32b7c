//! Keeps values from a login's replies.

use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::{Map, Value};
use tenon_bundle::{Capture, ErrorCode, Expr, ExprError, ReplyHead, parse_instant, text::plain};
use tenon_engine::Failure;

use super::{PendingLogin, refusal};
use crate::auth::scope::Scope;

/// A reply, as expressions see it.
pub(super) struct CapturedReply<'a> {
    pub body: &'a Value,
    pub head: &'a dyn ReplyHead,
}

impl CapturedReply<'_> {
    /// What `capture` finds. It sees `secret`, `session` and `vars` beside the reply's own fields,
    /// unless the reply has a field of that name or is a list.
    pub fn find(&self, capture: &Capture, scope: &Scope) -> Result<Value, ExprError> {
        let roots = capture.roots();
        if roots.is_empty() || self.body.is_array() {
            return capture.expr.eval(self.body, self.head);
        }
        let mut fields: Map<_, _> = self.body.as_object().cloned().unwrap_or_default();
        for root in roots {
            fields.entry(root).or_insert(scope.data[root].clone());
        }
        capture.expr.eval(&fields.into(), self.head)
    }

    fn read(&self, expr: Option<&Expr>) -> Option<Value> {
        expr?.eval(self.body, self.head).ok()
    }
}

pub(super) fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}

impl PendingLogin<'_> {
    pub(super) fn capture(
        &mut self,
        captures: &IndexMap<String, Capture>,
        source: &CapturedReply<'_>,
    ) -> Result<(), Failure> {
        for (name, capture) in captures {
            let scope = Scope::new(&self.api.connector, self.method, &self.login);
            let earlier = self.login.session.get(name);
            let value = match source.find(capture, &scope) {
                Ok(Value::Array(options)) if capture.choose => self.choose(name, options)?,
                // A refresh often leaves out what has not changed.
                Ok(Value::Null) if earlier.is_some() => continue,
                Ok(value) => value,
                Err(cause) => return Err(Failure::mapping(format!("capture `{name}`: {cause}"))),
            };
            if is_blank(&value) {
                return Err(nothing_to_capture(name, capture));
            }
            self.login.session.insert(name.clone(), value);
        }
        Ok(())
    }

    /// The option that was picked before, or the only one, or the one that the person picks.
    fn choose(&self, name: &str, mut options: Vec<Value>) -> Result<Value, Failure> {
        if let Some(earlier) = self.login.session.get(name)
            && options.contains(earlier)
        {
            return Ok(earlier.clone());
        }
        if options.len() <= 1 {
            return Ok(options.pop().unwrap_or_default());
        }
        let Some(person) = self.person else {
            let message = format!("there are several to pick from as `{name}`, and nobody to ask");
            return Err(Failure::new(ErrorCode::AuthRequired, message));
        };
        let mut labels = Vec::new();
        for option in &options {
            labels.push(plain(option).into_owned());
        }
        let index = person.choose(name, &labels)?;
        Ok(options.into_iter().nth(index).unwrap_or_default())
    }

    /// Where the method does not say, an OAuth login keeps the end of its token.
    pub(super) fn read_expiry(&mut self, source: &CapturedReply<'_>) {
        let moment = source
            .read(self.method.expires_at.as_ref())
            .unwrap_or_default();
        let seconds = source
            .read(self.method.expires_in.as_ref())
            .unwrap_or_default();
        let stated = parse_instant(&moment).or(after_seconds(&seconds));
        if stated.is_some() || self.method.oauth().is_none() {
            self.login.expires_at = stated;
        }
    }
}

/// Many APIs refuse a password with status 200 and no token.
pub(super) fn nothing_to_capture(name: &str, capture: &Capture) -> Failure {
    let expr = &capture.expr;
    refusal(format!(
        "the login seems to be refused: its reply has nothing at `{expr}`, to capture as `{name}`"
    ))
    .hint("Check what you entered, and the method's `capture`.")
}

/// The moment at which a life of so many seconds ends, if it starts now.
pub(super) fn after_seconds(seconds: &Value) -> Option<Timestamp> {
    let life = Duration::try_from_secs_f64(plain(seconds).parse().ok()?).ok()?;
    if life.is_zero() {
        return None;
    }
    Timestamp::now().checked_add(life).ok()
}
