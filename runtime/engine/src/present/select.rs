//! `select`, and what the model is told when it finds nothing.

use serde_json::{Map, Value, json};
use tenon_bundle::{Expr, ExprError, NoReply};

use super::{Presenter, Remarks};
use crate::{
    Failure,
    answer::{Data, abridged, holds_nothing, shorten},
};

/// From this size on, an expression runs on another thread so that other calls are answered.
const LARGE_BYTES: usize = 1 << 20;
/// The data's shape is read from a sample of this size.
const SAMPLE_BYTES: usize = 50_000;
const MAX_SHAPE_DEPTH: usize = 5;
const MAX_SHAPE_BYTES: usize = 2000;

impl Presenter<'_> {
    /// Data that `is_partial` has only some of its record's fields.
    pub(super) async fn select(
        self,
        data: Data,
        expr: &Expr,
        has_written: bool,
        is_partial: bool,
        notes: &mut Remarks,
    ) -> Result<Data, Failure> {
        if !data.is_json() {
            if !matches!(data, Data::Empty(_)) {
                let remark = "`select` was not applied, since the result is not JSON.";
                notes.insert("select".into(), remark.into());
            }
            return Ok(data);
        }
        let (whole, selected) = evaluate(data.into_json_text()?, expr).await?;
        let selected = match selected {
            Ok(selected) => selected,
            Err(cause) if has_written => {
                let remark = format!("`select` failed, so this is the whole reply: {cause}");
                notes.insert("select".into(), remark.into());
                return Ok(Data::Raw(whole));
            }
            Err(cause) => {
                let mut failure = Failure::invalid(format!("`select`: {cause}"));
                failure.details = Some(json!({"shape": shape_of(&whole)}));
                return Err(failure);
            }
        };
        let absent = absent_fields(expr, &whole);
        if holds_nothing(&selected) || !absent.is_empty() {
            let shape = shape_of(&whole);
            let handle = self.keep(whole).await?;
            let finding = match absent.as_slice() {
                [] => "`select` found nothing.".to_owned(),
                names if is_partial => format!("`{}` was not fetched.", names.join("`, `")),
                names => format!("The data has no field `{}`.", names.join("`, `")),
            };
            let hint = format!(
                "{finding} This is the shape of the data that it ran on; read_result takes the \
                 handle and another `select`."
            );
            let remark = json!({"hint": hint, "shape": shape, "handle": handle});
            notes.insert("select".into(), remark);
            notes.insert("handle".into(), handle.into());
        } else if has_written {
            let handle = self.keep(whole).await?;
            let hint = "read_result takes this handle for the rest of the write's reply.";
            notes.insert("select".into(), json!({"hint": hint, "handle": handle}));
        }
        Ok(Data::Json(selected))
    }
}

/// The fields that `expr` reads and that occur nowhere. A sum over one is 0, which looks right.
fn absent_fields<'e>(expr: &'e Expr, json: &str) -> Vec<&'e str> {
    let mut names = expr.field_names();
    names.sort_unstable();
    names.dedup();
    // Other names may be spelt with escapes in the data.
    names.retain(|name| name.is_ascii() && !json.contains(&format!("{}:", json!(name))));
    names
}

/// Gives the JSON back with what the expression made of it.
async fn evaluate(
    json: String,
    expr: &Expr,
) -> Result<(String, Result<Value, ExprError>), Failure> {
    if json.len() < LARGE_BYTES {
        let selected = expr.eval_json(&json, &NoReply);
        return Ok((json, selected));
    }
    let expr = expr.clone();
    let work = tokio::task::spawn_blocking(move || {
        let selected = expr.eval_json(&json, &NoReply);
        (json, selected)
    });
    work.await.map_err(Failure::internal)
}

/// The keys and types of some JSON, with each list as its first item.
fn shape_of(json: &str) -> Value {
    let sample = serde_json::from_str(&shorten(json, SAMPLE_BYTES).text).unwrap_or_default();
    abridged(&outline(&sample, MAX_SHAPE_DEPTH), MAX_SHAPE_BYTES)
}

fn outline(value: &Value, depth: usize) -> Value {
    match value {
        Value::Null => Value::Null,
        Value::Bool(_) => "boolean".into(),
        Value::Number(_) => "number".into(),
        Value::String(_) => "string".into(),
        Value::Array(_) if depth == 0 => "array".into(),
        Value::Object(_) if depth == 0 => "object".into(),
        Value::Array(items) => match items.first() {
            Some(first) => json!([outline(first, depth - 1)]),
            None => json!([]),
        },
        Value::Object(fields) => {
            let mut shape = Map::new();
            for (name, field) in fields {
                shape.insert(name.clone(), outline(field, depth - 1));
            }
            shape.into()
        }
    }
}
