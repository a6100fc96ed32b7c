//! A result that goes to a file: which of it are the rows, and that a part never passes for the whole.

use serde_json::Value;
use tenon_bundle::{Expr, PageField, text::clip};

use super::{Presenter, Remarks};
use crate::{
    Failure,
    answer::{
        Data,
        json::{field_of, fields_of},
    },
    files::{Contents, Destination},
};

/// Rows are looked for inside this many envelopes.
const MAX_ENVELOPES: usize = 3;

impl Presenter<'_> {
    /// Whether the result goes to a file of rows.
    pub fn saves_rows(self) -> bool {
        self.save_to
            .is_some_and(|file| file.destination.holds_rows())
    }

    /// Puts `data` in its file, if it has one. A write's reply is shown if it cannot be saved.
    pub(super) async fn saved(
        self,
        data: Data,
        has_written: bool,
        notes: &mut Remarks,
    ) -> Result<Data, Failure> {
        let Some(save_to) = self.save_to else {
            return Ok(data);
        };
        let spare = match &data {
            Data::Text(text) if has_written => Some(Data::Text(text.clone())),
            json if has_written => json.json_text().map(|json| Data::Raw(json.into_owned())),
            _ => None,
        };
        match (self.written(data, &save_to.destination, notes).await, spare) {
            (Ok(data), _) => {
                if let Data::Saved(file) = &data {
                    save_to.saved.get_or_init(|| file.path.clone());
                }
                Ok(data)
            }
            (Err(failure), Some(reply)) => {
                notes.insert("not_saved".into(), failure.message.as_str().into());
                Ok(reply)
            }
            (Err(mut failure), None) => {
                // It holds the data's shape, which is how to mend the `select`.
                failure.details = notes.shift_remove("select");
                Err(failure)
            }
        }
    }

    async fn written(
        self,
        data: Data,
        destination: &Destination,
        notes: &mut Remarks,
    ) -> Result<Data, Failure> {
        if self.is_a_part && destination.holds_rows() {
            return Err(only_a_part(notes));
        }
        let contents = match data {
            Data::Saved(_) | Data::Empty(_) => return Ok(data),
            Data::Bytes { media_type, bytes } => {
                return destination.write(&bytes, &media_type).map(Data::Saved);
            }
            Data::Text(text) if destination.holds_rows() && is_a_page_without_rows(&text) => {
                let start = clip(&text, 300);
                return Err(Failure::upstream(format!(
                    "nothing was saved, because the API gave a web page: {start}"
                )));
            }
            Data::Text(text) => Contents::Text(text),
            json if destination.holds_rows() => {
                Contents::of_json(as_rows(json.into_json_text()?, notes)?)
            }
            json => Contents::of_json(json.into_json_text()?),
        };
        contents.save(destination).await.map(Data::Saved)
    }
}

/// Some systems export a table as a web page, which spreadsheets open.
fn is_a_page_without_rows(text: &str) -> bool {
    let start = clip(text.trim_start(), 20).to_lowercase();
    (start.starts_with("<html") || start.starts_with("<!doctype html"))
        && !text.to_lowercase().contains("<table")
}

fn only_a_part(notes: &Remarks) -> Failure {
    let message = "nothing was saved, because a file must hold every row and this is only a part";
    match notes.get("incomplete").and_then(Value::as_str) {
        Some(why) => Failure::upstream(format!("{message}. {why}"))
            .hint("Tell the user. A narrower filter may give a whole list."),
        None => Failure::invalid(message).hint(
            "Call the list's own tool through call_read with save_as, which reads every page.",
        ),
    }
}

/// A `select` for a file is written without seeing whether the rows come bare or as `items`.
pub(super) fn shaped_for(select: &Expr, data: Data) -> Data {
    let Data::Raw(json) = &data else { return data };
    let select = select.to_string();
    let starts_with = |start: &str| select.trim_start().starts_with(start);
    if json.starts_with('[') && starts_with("items") {
        return Data::Raw(format!("{{\"items\":{json}}}"));
    }
    if ["[]", "[*]", "[?"].into_iter().any(starts_with)
        && let Some(items) = field_of(json, "items")
    {
        return Data::Raw(items.to_owned());
    }
    data
}

/// The list that an envelope holds, or one record as a list of one.
fn as_rows(json: String, notes: &mut Remarks) -> Result<String, Failure> {
    if json == "null" {
        return Err(
            Failure::invalid("nothing was saved, because the result is null")
                .hint("With save_as, `select` runs on {items, total}, as in items[].{code: code}."),
        );
    }
    if !json.starts_with('{') {
        return Ok(json);
    }
    let mut lists = lists_in(&json, "", MAX_ENVELOPES);
    let is_generic = |(path, _): &(String, &str)| {
        let name = path.rsplit('.').next().unwrap_or_default();
        PageField::named(name) == Some(PageField::Items)
    };
    if lists.iter().any(is_generic) {
        lists.retain(is_generic);
    } else if lists.iter().any(|(_, list)| *list != "[]") {
        lists.retain(|(_, list)| *list != "[]");
    }
    match lists.as_slice() {
        [] => Ok(format!("[{json}]")),
        [(path, list)] => {
            if path != "items" {
                notes.insert(
                    "saved".into(),
                    format!("The rows are those of `{path}`.").into(),
                );
            }
            Ok((*list).to_owned())
        }
        several => {
            let paths = Vec::from_iter(several.iter().map(|(path, _)| path.as_str()));
            let message = format!(
                "nothing was saved, because the result has the lists `{}`",
                paths.join("`, `")
            );
            Err(Failure::invalid(message).hint("Name the one to save in call_read's `select`."))
        }
    }
}

/// Each list of rows, after its path. An object with an `id` is a record, and its lists are cells.
fn lists_in<'j>(json: &'j str, above: &str, envelopes: usize) -> Vec<(String, &'j str)> {
    let fields = Vec::from_iter(fields_of(json));
    if fields
        .iter()
        .any(|(name, _)| name.eq_ignore_ascii_case("id"))
    {
        return Vec::new();
    }
    let mut lists = Vec::new();
    for (name, field) in fields {
        if field.starts_with("[{") || field == "[]" || (name == "items" && field.starts_with('[')) {
            lists.push((format!("{above}{name}"), field));
        } else if field.starts_with('{') && envelopes > 0 {
            lists.extend(lists_in(field, &format!("{above}{name}."), envelopes - 1));
        }
    }
    lists
}
