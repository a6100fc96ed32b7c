//! Whole results kept behind handles, and `read_result`, which reads them.

use serde_json::{Value, json};
use tenon_bundle::{ErrorCode, Expr, text::sha256_hex};

use super::{Output, Presenter, Remarks, grep, saving};
use crate::{Failure, answer::Data, store::Keep};

/// Ends the handle of a result that lacks rows. Without it, the handle finds nothing.
const PART: &str = "-part";

/// Which part of a kept result is wanted.
pub(crate) struct ReadRequest<'a> {
    pub handle: &'a str,
    pub select: Option<&'a Expr>,
    /// Keeps the lines of a text, or the items of a list, that hold this.
    pub grep: Option<&'a str>,
    /// How many items, keys, characters or matches to skip.
    pub offset: usize,
    /// The most of them to give.
    pub limit: Option<usize>,
}

impl Presenter<'_> {
    /// Keeps some JSON for this caller, and gives its handle.
    pub async fn keep(self, json: String) -> Result<String, Failure> {
        let handle = tenon_profiles::random_id()? + if self.is_a_part { PART } else { "" };
        let item = Keep::Result.item(&self.caller.subject, json);
        let store = &self.engine.store;
        store
            .keep(Keep::Result, &self.stored_id(&handle), item)
            .await?;
        Ok(handle)
    }

    /// A result was redacted for one role of one policy, so under any other its handle finds nothing.
    fn stored_id(self, handle: &str) -> String {
        let role = self.caller.role.as_ref().map(|(name, _)| name);
        let policy = self.engine.policy.source.as_ref().map(|(digest, _)| digest);
        let digest = sha256_hex(json!([handle, role, policy]).to_string());
        format!("{digest:.32}")
    }

    pub async fn read_result(mut self, mut request: ReadRequest<'_>) -> Result<Output, Failure> {
        let id = self.stored_id(request.handle);
        let kept = self.engine.store.kept(Keep::Result, &id).await?;
        let Some(kept) = kept.filter(|kept| kept.owner == self.caller.subject) else {
            let message = "the handle is unknown or has expired";
            return Err(Failure::new(ErrorCode::ResourceNotFound, message)
                .hint("Make the first call again, unless it was a write."));
        };
        self.is_a_part = request.handle.ends_with(PART);
        if self.save_to.is_some() && request.grep.is_some() {
            request.limit.get_or_insert(usize::MAX);
        }
        let mut notes = Remarks::new();
        let mut data = Data::Raw(kept.text.to_string());
        if let Some(expr) = request.select {
            if self.saves_rows() {
                data = saving::shaped_for(expr, data);
            }
            data = self.select(data, expr, false, false, &mut notes).await?;
        }
        let data = match request.grep {
            Some(wanted) => grep::grep(data.into_value()?, wanted, &request, &mut notes),
            None if request.offset == 0 && request.limit.is_none() => data,
            None => Data::Json(window(data.into_value()?, &request, &mut notes)),
        };
        let data = self.saved(data, false, &mut notes).await?;
        self.fitted(data, notes, None).await
    }
}

fn window(value: Value, request: &ReadRequest<'_>, notes: &mut Remarks) -> Value {
    let offset = request.offset;
    let limit = request.limit.unwrap_or(usize::MAX);
    let total;
    let part = match value {
        Value::Array(items) => {
            total = items.len();
            items.into_iter().skip(offset).take(limit).collect()
        }
        Value::Object(fields) => {
            total = fields.len();
            fields.into_iter().skip(offset).take(limit).collect()
        }
        Value::String(text) => {
            total = text.chars().count();
            Value::String(text.chars().skip(offset).take(limit).collect())
        }
        scalar => return scalar,
    };
    let end = offset.saturating_add(limit);
    if end < total {
        notes.insert(
            "more".into(),
            json!({"total": total, "next": {"offset": end}}),
        );
    }
    part
}
