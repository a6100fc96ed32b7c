//! The values of one request, before a protocol encodes them.

use serde_json::Value;
use tenon_bundle::Target;

#[derive(Clone, Default)]
pub(crate) struct Inputs {
    /// Everything but the body, in the order that it was set.
    pub parameters: Vec<(Target, Value)>,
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

    pub fn get(&self, target: &Target) -> Option<&Value> {
        if target.is_in_body() {
            return target.get_in_body(self.body.as_ref()?);
        }
        let (_, value) = self.parameters.iter().find(|(other, _)| other == target)?;
        Some(value)
    }
}
