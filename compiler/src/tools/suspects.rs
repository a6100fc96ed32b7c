//! Mappings that are legal, and almost surely not what was meant.

use serde_json::{Map, Value, json};
use tenon_bundle::{
    Effect, JsonTemplate, ShapeId, Shapes, Type,
    text::{plain, suggest},
};

use super::ToolBuilder;
use crate::{
    config::{COMMA_HINT, keys::ToolConfig},
    diagnostics::{Code, Trail},
    source::json::as_type,
};

impl ToolBuilder<'_> {
    /// A model would fill such an argument in good faith, and get an unfiltered answer.
    pub(super) fn report_unread_inputs(&self, config: &ToolConfig, at: Trail<'_>) {
        if config.inputs.is_empty() {
            return;
        }
        let readers = readers(config);
        for after in readers.split("args").skip(1) {
            let reads_them_all = !after.starts_with('.');
            if reads_them_all {
                return;
            }
        }
        for name in config.inputs.keys() {
            if !readers.contains(name) {
                let message = format!("nothing reads the input `{name}`");
                let hint = "send it somewhere under `with`, or remove it";
                self.report(
                    Code::SuspectMapping,
                    at.key("inputs").key(name),
                    message,
                    hint,
                );
            }
        }
    }

    /// JSON Schema ignores a key that it does not know, so `{description: A date, or two}` would lose
    /// half of its text in silence.
    pub(super) fn report_cut_texts(&self, schema: &Map<String, Value>, at: Trail<'_>) {
        const MAY_BE_NULL: [&str; 4] = ["default", "const", "example", "description"];
        let mut follows_a_text = false;
        for (key, value) in schema {
            match value {
                Value::Null if follows_a_text && !MAY_BE_NULL.contains(&key.as_str()) => {
                    let message = format!("`{key}` stands where a key should, and has no value");
                    self.report(Code::UnknownKey, at.key(key), message, COMMA_HINT);
                }
                Value::Object(inner) if !MAY_BE_NULL.contains(&key.as_str()) => {
                    self.report_cut_texts(inner, at.key(key));
                }
                _ => {}
            }
            follows_a_text = value.is_string();
        }
    }

    /// A fixed text that the input's schema would refuse.
    pub(super) fn report_unfit_fixed(&self, value: &JsonTemplate, shape: ShapeId, at: Trail<'_>) {
        let text = match value {
            JsonTemplate::Text(text) if text.is_literal() => Value::from(text.as_str()),
            _ => return,
        };
        let types = &self.shapes.shape(shape).types;
        let scalars = [Type::Integer, Type::Number, Type::Boolean];
        let is_scalar = types.iter().all(|kind| scalars.contains(kind));
        if is_scalar && as_type(&text, types).is_none() {
            let message = format!("{text} is not of the input's type");
            self.report(
                Code::SuspectMapping,
                at,
                message,
                "check the value against the spec",
            );
        }
        self.report_unlisted(&text, shape, at);
    }

    /// A value that is not in the input's `enum`.
    pub(super) fn report_unlisted(&self, value: &Value, shape: ShapeId, at: Trail<'_>) {
        let shape = self.shapes.shape(shape);
        let choices: Vec<_> = shape.choices.iter().map(plain).collect();
        if !choices.is_empty() && !value.is_null() && !choices.contains(&plain(value)) {
            let message = format!("{value} is not one of the input's values");
            let hint = suggest(&plain(value), choices.iter().map(AsRef::as_ref));
            self.report(Code::SuspectMapping, at, message, hint);
        }
    }

    /// A tool's own `effect` that is milder than one of its steps'.
    pub(super) fn report_ignored_effect(
        &self,
        config: &ToolConfig,
        strongest: Effect,
        at: Trail<'_>,
    ) {
        if let Some(stated) = config.effect
            && stated < strongest
        {
            let strongest = strongest.as_str();
            let message = format!("the effect stays {strongest}, which is its strongest step's");
            let hint = "to lower it, give that step its own `effect`";
            self.report(Code::SuspectMapping, at.key("effect"), message, hint);
        }
    }
}

/// The text of everything in a tool that can read an argument.
fn readers(config: &ToolConfig) -> String {
    let mut readers = vec![json!([
        config.output_mapping,
        config.output_template,
        config.script,
        config.sql
    ])];
    readers.extend(config.with.values().map(|expr| json!(expr)));
    let mut templates = vec![config.operation.as_ref(), config.identity.as_ref()];
    for step in &config.steps {
        readers.extend(step.with.values().map(|expr| json!(expr)));
        templates.extend([Some(&step.operation), step.identity.as_ref()]);
    }
    for template in templates.into_iter().flatten() {
        readers.extend(tenon_bundle::route::variables(template).map(Value::from));
    }
    Value::from(readers).to_string()
}
