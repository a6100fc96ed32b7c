//! The values of one request, before a backend encodes them.

use serde_json::Value;
use tenon_bundle::Target;

/// The values of one request, by their targets.
#[derive(Clone, Default)]
pub struct Inputs {
    /// Everything but the body, in the order that it was set.
    pub parameters: Vec<(Target, Value)>,
    /// The body, or the message or parameters that stand for one.
    pub body: Option<Value>,
}

impl Inputs {
    /// Sets a target, replacing what was there. A null parameter is an absent one.
    pub fn set(&mut self, target: &Target, value: Value) {
        if target.is_in_body() {
            target.set_in_body(self.body.get_or_insert(Value::Null), value);
            return;
        }
        self.parameters.retain(|(other, _)| other != target);
        if !value.is_null() {
            self.parameters.push((target.clone(), value));
        }
    }

    /// The value at a target.
    pub fn get(&self, target: &Target) -> Option<&Value> {
        if target.is_in_body() {
            return target.get_in_body(self.body.as_ref()?);
        }
        let (_, value) = self.parameters.iter().find(|(other, _)| other == target)?;
        Some(value)
    }
}
