//! A whole value in, what the model sees out. Only here is anything shortened.

mod grep;
mod handles;
mod saving;
mod select;

use base64::{Engine as _, prelude::BASE64_STANDARD};
pub(crate) use handles::ReadRequest;
use serde_json::{Map, Value, json};
use tenon_bundle::{ErrorCode, Expr};

use crate::{
    Answer, Caller, Engine, Failure,
    answer::{Cut, Data, Extent, Notes, shorten},
    files::SaveTo,
};

/// As base64. Clients hang up on a message of 10 MiB.
const MAX_INLINE_FILE_BYTES: usize = 6 << 20;
/// As base64. Model APIs refuse a whole conversation that holds a larger image, or another format.
const MAX_IMAGE_BYTES: usize = 5 << 20;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const CUTS_SHOWN: usize = 5;

/// A result's second block, as the model reads it.
type Remarks = Map<String, Value>;

/// What must be said beside an answer's data.
pub(crate) fn second_block(extent: Extent, notes: Notes) -> Remarks {
    let mut block = notes.into_json();
    block.extend(match extent {
        Extent::Whole(_) => None,
        Extent::Page(page) if page.is_in_the_data => None,
        Extent::Page(page) => Some(("page".to_owned(), json!(page))),
        Extent::Short(why) => Some(("incomplete".to_owned(), why.to_string().into())),
    });
    block
}

/// The first block of a result.
pub enum Block {
    /// JSON or plain text.
    Text(String),
    /// A picture that a model can look at.
    Image {
        /// Its true format.
        media_type: String,
        /// Its bytes.
        base64: String,
    },
    /// Any other file.
    File {
        /// Its format.
        media_type: String,
        /// Its bytes.
        base64: String,
    },
}

/// A call's result, as the model gets it.
pub struct Output {
    /// The answer itself.
    pub first: Block,
    /// What the model needs besides: guidance, headers, what was left out and how to get it.
    pub note: Option<Value>,
    /// The answer again, for a tool that declares an `outputSchema`.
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

/// How one result is to be shown.
#[derive(Default)]
pub(crate) struct Wishes<'a> {
    pub select: Option<&'a Expr>,
    /// The call cannot be made again to see its reply, so that reply must never be lost.
    pub has_written: bool,
    pub guidance: &'a str,
    /// The tool's `outputSchema`, if it declares one.
    pub schema: Option<&'a Map<String, Value>>,
}

/// Shows results to one caller.
#[derive(Clone, Copy)]
pub(crate) struct Presenter<'a> {
    pub engine: &'a Engine,
    pub caller: &'a Caller,
    /// The new file that the whole result goes to.
    pub save_to: Option<&'a SaveTo>,
    /// The result lacks rows, so no file of rows may be made from it or from its handle.
    pub is_a_part: bool,
}

impl Presenter<'_> {
    /// Applies `select`, then fits what is left to the budget and keeps the rest behind a handle.
    pub async fn present(mut self, answer: Answer, wishes: Wishes<'_>) -> Result<Output, Failure> {
        self.is_a_part = !matches!(answer.extent, Extent::Whole(_));
        let mut data = answer.data;
        let is_partial = answer.notes.tell_of_unfetched_fields();
        let mut notes = second_block(answer.extent, answer.notes);
        if !wishes.guidance.is_empty() {
            notes.insert("guidance".into(), wishes.guidance.into());
        }
        if let Some(expr) = wishes.select {
            if self.saves_rows() {
                data = saving::shaped_for(expr, data);
            }
            data = self
                .select(data, expr, wishes.has_written, is_partial, &mut notes)
                .await?;
        }
        let data = self.saved(data, wishes.has_written, &mut notes).await?;
        self.fitted(data, notes, wishes.schema).await
    }

    async fn fitted(
        self,
        data: Data,
        mut notes: Remarks,
        schema: Option<&Map<String, Value>>,
    ) -> Result<Output, Failure> {
        let is_json = !matches!(data, Data::Text(_));
        let first = match data {
            Data::Empty(status) => Block::Text(json!({"ok": true, "status": status}).to_string()),
            Data::Saved(file) => Block::Text(file.to_json().to_string()),
            Data::Bytes { media_type, bytes } => inline_file(media_type, &bytes)?,
            Data::Text(text) => Block::Text(self.fit_text(text, &mut notes).await?),
            json => Block::Text(self.fit_json(json.into_json_text()?, &mut notes).await?),
        };
        let note = (!notes.is_empty()).then_some(Value::Object(notes));
        let structured = schema.map(|schema| structured(schema, &first, is_json, note.as_ref()));
        Ok(Output {
            first,
            note,
            structured,
        })
    }

    async fn fit_json(self, json: String, notes: &mut Remarks) -> Result<String, Failure> {
        let budget = self.engine.options.max_result_bytes;
        if json.len() <= budget {
            return Ok(json);
        }
        let shortened = shorten(&json, budget);
        self.note_cuts(&shortened.cuts, json, notes).await?;
        Ok(shortened.text)
    }

    async fn fit_text(self, text: String, notes: &mut Remarks) -> Result<String, Failure> {
        let budget = self.engine.options.max_result_bytes;
        if text.len() <= budget {
            return Ok(text);
        }
        let start = text[..text.floor_char_boundary(budget)].to_owned();
        let cut = Cut {
            select: "@".into(),
            shown: start.chars().count(),
            total: text.chars().count(),
            unit: "characters",
            bytes: text.len() - start.len(),
        };
        let whole = Value::from(text).to_string();
        self.note_cuts(&[cut], whole, notes).await?;
        Ok(start)
    }

    async fn note_cuts(
        self,
        cuts: &[Cut],
        whole: String,
        notes: &mut Remarks,
    ) -> Result<(), Failure> {
        let handle = self.keep(whole).await?;
        let shown = &cuts[..cuts.len().min(CUTS_SHOWN)];
        notes.insert("left_out".into(), json!(shown));
        if let Some(largest) = cuts.first() {
            let next = json!({"handle": handle, "select": largest.select, "offset": largest.shown});
            let hint = format!(
                "This result was shortened. For more, call read_result with {next}; `select` takes \
                 any JMESPath, and `grep` finds lines or items."
            );
            notes.insert("hint".into(), hint.into());
        }
        notes.insert("handle".into(), handle.into());
        Ok(())
    }
}

fn inline_file(media_type: String, bytes: &[u8]) -> Result<Block, Failure> {
    let encoded_bytes = bytes.len().div_ceil(3) * 4;
    if encoded_bytes > MAX_INLINE_FILE_BYTES {
        let size = bytes.len();
        let message = format!("the file has {size} bytes, which is too many to pass on");
        return Err(Failure::new(ErrorCode::ResponseTooLarge, message).hint(
            "Ask the user to give Tenon a folder for files, with `--downloads DIR`, then call again.",
        ));
    }
    let base64 = BASE64_STANDARD.encode(bytes);
    let is_a_picture = IMAGE_TYPES.contains(&media_type.as_str()) && infer::is_image(bytes);
    if is_a_picture && encoded_bytes <= MAX_IMAGE_BYTES {
        Ok(Block::Image { media_type, base64 })
    } else {
        Ok(Block::File { media_type, base64 })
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
        Block::Text(text) if is_json => {
            serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into())
        }
        Block::Text(text) => text.as_str().into(),
        Block::Image { media_type, .. } | Block::File { media_type, .. } => {
            json!({"media_type": media_type})
        }
    };
    let wants_wrapping = schema.get("properties").is_some_and(has_only_a_result);
    let is_in_shape = value.is_object() && (!wants_wrapping || has_only_a_result(&value));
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

fn has_only_a_result(value: &Value) -> bool {
    value
        .as_object()
        .is_some_and(|keys| keys.len() == 1 && keys.contains_key("result"))
}
