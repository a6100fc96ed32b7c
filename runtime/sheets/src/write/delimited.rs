//! CSV and TSV that a spreadsheet opens correctly, and runs nothing of.

use std::{borrow::Cow, io::Write};

use super::{
    looks::is_a_decimal,
    table::{Table, WrittenCell},
};
use crate::{WriteError, formula::needs_a_guard};

/// Without it, Excel reads UTF-8 in the machine's old encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) fn write(
    table: &Table<'_>,
    separator: u8,
    mut out: impl Write,
) -> Result<(), WriteError> {
    out.write_all(BYTE_ORDER_MARK.as_bytes())?;
    if table.fields.is_empty() {
        return Ok(());
    }
    let mut writer = csv::WriterBuilder::new()
        .delimiter(separator)
        .terminator(csv::Terminator::CRLF)
        .from_writer(out);
    writer.write_record(
        table
            .fields
            .iter()
            .map(|field| guarded(&field.name).into_owned()),
    )?;
    table.each_row(|_, cells| {
        for cell in cells {
            let field = match cell {
                None => "".into(),
                Some(WrittenCell::Text(text)) => guarded(text),
                Some(WrittenCell::Number(digits)) => Cow::from(digits.as_ref()),
                Some(WrittenCell::Bool(truth)) => truth.to_string().into(),
            };
            writer.write_field(field.as_bytes())?;
        }
        Ok(writer.write_record(None::<&[u8]>)?)
    })?;
    Ok(writer.flush()?)
}

/// A negative amount is no formula, also where the API gives it as text.
fn guarded(text: &str) -> Cow<'_, str> {
    if needs_a_guard(text) && !is_a_decimal(text) {
        return format!("'{text}").into();
    }
    text.into()
}
