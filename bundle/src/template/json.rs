//! JSON whose strings are templates.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Template, TemplateError, TemplateSyntaxError};
use crate::ReplyHead;

/// JSON whose strings are templates. Rendering never parses, so values cannot break out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum JsonTemplate {
    /// A string.
    Text(Template),
    /// A number. It comes before `Object`, since an exact decimal looks like one to serde.
    Number(serde_json::Number),
    /// True, false or null.
    Flag(Option<bool>),
    /// A list.
    List(Vec<JsonTemplate>),
    /// An object, whose keys are plain text.
    Object(IndexMap<String, JsonTemplate>),
}

impl JsonTemplate {
    /// Parses each string in `value`.
    pub fn parse(value: &Value) -> Result<Self, TemplateSyntaxError> {
        Ok(match value {
            Value::String(text) => Self::Text(text.parse()?),
            Value::Number(number) => Self::Number(number.clone()),
            Value::Null | Value::Bool(_) => Self::Flag(value.as_bool()),
            Value::Array(list) => {
                Self::List(list.iter().map(Self::parse).collect::<Result<_, _>>()?)
            }
            Value::Object(object) => {
                let mut fields = IndexMap::new();
                for (key, value) in object {
                    fields.insert(key.clone(), Self::parse(value)?);
                }
                Self::Object(fields)
            }
        })
    }

    /// The template of each string.
    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Text(template) => vec![template],
            Self::Number(_) | Self::Flag(_) => Vec::new(),
            Self::List(list) => list.iter().flat_map(Self::templates).collect(),
            Self::Object(object) => object.values().flat_map(Self::templates).collect(),
        }
    }

    /// The JSON, or why there is none.
    pub fn evaluate(&self, data: &Value, reply: &dyn ReplyHead) -> Result<Value, TemplateError> {
        match self {
            Self::Text(template) => template.evaluate_json(data, reply),
            Self::Number(number) => Ok(number.clone().into()),
            Self::Flag(flag) => Ok((*flag).into()),
            Self::List(list) => list.iter().map(|item| item.evaluate(data, reply)).collect(),
            Self::Object(object) => {
                let mut fields = Map::new();
                for (key, value) in object {
                    fields.insert(key.clone(), value.evaluate(data, reply)?);
                }
                Ok(fields.into())
            }
        }
    }
}
