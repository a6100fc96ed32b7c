//! The last stages: `select`, then fitting the result to the budget and keeping the rest.

use serde_json::{Map, Value, json};
use tenon_bundle::{ErrorCode, Expr, NoReply};

use super::{
    Data,
    data::parse,
    fit::{Cut, fit},
};
use crate::{Caller, Engine, Failure, store::Keep};

/// As base64. Clients hang up on a message of 10 MiB.
const MAX_FILE_BYTES: usize = 6 << 20;
const CUTS_SHOWN: usize = 5;

pub enum Block {
    Text(String),
    Image { media_type: String, base64: String },
    File { media_type: String, base64: String },
}

pub struct Output {
    pub first: Block,
    /// Guidance, what was left out, and the handle to the rest.
    pub note: Option<Value>,
    pub structured: Option<Value>,
}

impl Output {
    pub(crate) fn json(value: &Value) -> Self {
        Self {
            first: Block::Text(value.to_string()),
            note: None,
            structured: None,
        }
    }
}

pub fn select(data: Data, expr: Option<&Expr>) -> Result<Data, Failure> {
    match expr {
        Some(expr) if data.is_json() => {
            let selected = expr.eval(&data.into_value()?, &NoReply);
            selected
                .map(Data::Json)
                .map_err(|cause| Failure::invalid(format!("`select`: {cause}")))
        }
        _ => Ok(data),
    }
}

pub struct Fitter<'a> {
    pub engine: &'a Engine,
    pub caller: &'a Caller,
    pub guidance: &'a str,
    /// The tool's `outputSchema`, if it declares one.
    pub schema: Option<&'a Map<String, Value>>,
}

impl Fitter<'_> {
    pub async fn output(&self, data: Data) -> Result<Output, Failure> {
        self.output_with(data, Map::new()).await
    }

    /// `note` starts the second block.
    pub async fn output_with(
        &self,
        data: Data,
        mut note: Map<String, Value>,
    ) -> Result<Output, Failure> {
        if !self.guidance.is_empty() {
            note.insert("guidance".into(), self.guidance.into());
        }
        let is_json = !matches!(data, Data::Text(_));
        let first = match data {
            Data::Empty(status) => Block::Text(json!({"ok": true, "status": status}).to_string()),
            Data::Bytes { base64, .. } if base64.len() > MAX_FILE_BYTES => {
                return Err(Failure::new(
                    ErrorCode::ResponseTooLarge,
                    format!(
                        "the file has {} bytes, which is too many to pass on",
                        base64.len() / 4 * 3
                    ),
                ));
            }
            Data::Bytes { media_type, base64 } if media_type.starts_with("image/") => {
                Block::Image { media_type, base64 }
            }
            Data::Bytes { media_type, base64 } => Block::File { media_type, base64 },
            Data::Raw(text) | Data::Text(text) => {
                Block::Text(self.fitted(text, is_json, &mut note).await?)
            }
            Data::Json(value) => {
                Block::Text(self.fitted(value.to_string(), true, &mut note).await?)
            }
        };
        let note = (!note.is_empty()).then_some(Value::Object(note));
        let structured = self
            .schema
            .map(|schema| structured(schema, &first, is_json, note.as_ref()));
        Ok(Output {
            first,
            note,
            structured,
        })
    }

    async fn fitted(
        &self,
        text: String,
        is_json: bool,
        note: &mut Map<String, Value>,
    ) -> Result<String, Failure> {
        let budget = self.engine.options.max_result_bytes;
        if text.len() <= budget {
            return Ok(text);
        }
        let (shown, cuts, whole) = if is_json {
            let (shown, cuts) = fit(&text, budget);
            (shown, cuts, text)
        } else {
            let shown = text[..text.floor_char_boundary(budget)].to_owned();
            let cut = Cut {
                select: "@".into(),
                shown: shown.chars().count(),
                total: text.chars().count(),
                unit: "characters",
                bytes: 0,
            };
            (shown, vec![cut], Value::from(text).to_string())
        };
        let handle = tenon_profiles::random_id()?;
        self.engine
            .store
            .keep(
                Keep::Result,
                &handle,
                Keep::Result.item(&self.caller.subject, whole),
            )
            .await?;
        note.insert("left_out".into(), json!(cuts[..cuts.len().min(CUTS_SHOWN)]));
        if let Some(largest) = cuts.first() {
            let next = json!({"handle": handle, "select": largest.select, "offset": largest.shown});
            note.insert("hint".into(), format!("This result was shortened. For more, call read_result with {next}; `select` takes any JMESPath.").into());
        }
        note.insert("handle".into(), handle.into());
        Ok(shown)
    }

    /// `read_result`: a part of a kept result. `offset` skips items, keys or characters.
    pub async fn read_kept(
        &self,
        handle: &str,
        expr: Option<&Expr>,
        offset: usize,
    ) -> Result<Output, Failure> {
        let kept = self
            .engine
            .store
            .kept(Keep::Result, handle)
            .await?
            .filter(|kept| kept.owner == self.caller.subject);
        let kept = kept.ok_or_else(|| {
            Failure::new(
                ErrorCode::ResourceNotFound,
                "the handle is unknown or has expired",
            )
            .hint("Make the first call again.")
        })?;
        let rest = match select(Data::Json(parse(&kept.text)?), expr)?.into_value()? {
            Value::Array(items) => items.into_iter().skip(offset).collect(),
            Value::Object(fields) => fields.into_iter().skip(offset).collect(),
            Value::String(text) => text.chars().skip(offset).collect::<String>().into(),
            scalar => scalar,
        };
        self.output(Data::Json(rest)).await
    }
}

/// Always an object, and the schema names no types, so no reply can violate it.
fn structured(
    schema: &Map<String, Value>,
    first: &Block,
    is_json: bool,
    note: Option<&Value>,
) -> Value {
    let value = match first {
        Block::Text(text) => is_json
            .then(|| serde_json::from_str(text).ok())
            .flatten()
            .unwrap_or_else(|| text.as_str().into()),
        Block::Image { media_type, .. } | Block::File { media_type, .. } => {
            json!({"media_type": media_type})
        }
    };
    let is_wrapped = schema
        .get("properties")
        .and_then(Value::as_object)
        .is_some_and(|keys| keys.len() == 1 && keys.contains_key("result"));
    let is_in_shape = value
        .as_object()
        .is_some_and(|keys| !is_wrapped || (keys.len() == 1 && keys.contains_key("result")));
    let mut object = if is_in_shape {
        value
    } else {
        json!({"result": value})
    };
    // Some clients show this alone, and drop the text.
    if let Some(note) = note {
        object["_note"] = note.clone();
    }
    object
}
