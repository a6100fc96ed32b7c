//! Mappings that are legal, and almost surely not what was meant.

use serde_json::{Value, json};
use tenon_bundle::{Effect, JsonTemplate, ShapeId, Shapes, Type, text::plain};

use super::Builder;
use crate::{
    config::keys::ToolConfig,
    diagnostics::{Code, Trail},
    source::json,
};

impl Builder<'_> {
    fn suspect(&self, at: Trail<'_>, message: String, hint: &str) {
        self.syntax
            .diagnostics
            .push(Code::SuspectMapping.at(at, message).hint(hint));
    }

    /// A model would fill such an argument in good faith, and get an unfiltered answer.
    pub(super) fn report_unread_inputs(&self, config: &ToolConfig, at: Trail<'_>) {
        if config.inputs.is_empty() {
            return;
        }
        let of_steps: Vec<_> = config.steps.iter().map(|step| &step.with).collect();
        let readers = json!([
            config.with,
            of_steps,
            config.output_mapping,
            config.output_template
        ])
        .to_string();
        let reads_them_all = readers
            .match_indices("args")
            .any(|(start, _)| !readers[start + 4..].starts_with('.'));
        for name in config
            .inputs
            .keys()
            .filter(|name| !reads_them_all && !readers.contains(*name))
        {
            self.suspect(
                at.key("inputs").key(name),
                format!("nothing reads the input `{name}`"),
                "send it somewhere under `with`, or remove it",
            );
        }
    }

    pub(super) fn report_unfit_fixed(&self, value: &JsonTemplate, shape: ShapeId, at: Trail<'_>) {
        let Some(text) = value
            .templates()
            .first()
            .filter(|text| matches!(value, JsonTemplate::Text(_)) && text.is_literal())
            .map(|text| json!(text.as_str()))
        else {
            return;
        };
        let known = self.shapes.shape(shape);
        let is_scalar = known
            .types
            .iter()
            .all(|kind| matches!(kind, Type::Integer | Type::Number | Type::Boolean));
        if is_scalar && json::as_type(&text, &known.types).is_none() {
            self.suspect(
                at,
                format!("{text} is not of the input's type"),
                "check the value against the spec",
            );
        }
        self.report_unlisted(&text, shape, at);
    }

    pub(super) fn report_unlisted(&self, value: &Value, shape: ShapeId, at: Trail<'_>) {
        let shape = self.shapes.shape(shape);
        let choices: Vec<_> = shape.choices.iter().map(plain).collect();
        if !choices.is_empty() && !value.is_null() && !choices.contains(&plain(value)) {
            let hint =
                tenon_bundle::text::suggest(&plain(value), choices.iter().map(AsRef::as_ref));
            self.suspect(
                at,
                format!("{value} is not one of the input's values"),
                &hint,
            );
        }
    }

    pub(super) fn report_ignored_effect(
        &self,
        config: &ToolConfig,
        strongest: Effect,
        at: Trail<'_>,
    ) {
        if config.effect.is_some_and(|stated| stated < strongest) {
            let message = format!(
                "the effect stays {}, which is its strongest step's",
                strongest.as_str()
            );
            self.suspect(
                at.key("effect"),
                message,
                "to lower it, give that step its own `effect`",
            );
        }
    }
}
