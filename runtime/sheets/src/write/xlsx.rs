//! A workbook of one sheet: real numbers and dates under a bold, frozen header with filters.

use std::{collections::HashMap, io::Write};

use rust_xlsxwriter::{Color, Format, FormatAlign, FormatBorder, Workbook, Worksheet, XlsxError};
use unicode_width::UnicodeWidthStr;

use super::{
    looks::{Look, Stored},
    table::{Table, TableField, WrittenCell},
};
use crate::{CellPlace, WriteError};

/// Of 9. The usual 6 is much slower, for a file that is only a little smaller.
const COMPRESSION_LEVEL: u8 = 3;
const HEADER_FILL: Color = Color::RGB(0xDD_E6_F0);
/// Room for bold letters and the filter's button.
const HEADER_MARGIN: usize = 5;
const MAX_HEADER_WIDTH: usize = 40;

pub(super) fn write(table: &Table<'_>, out: impl Write + Send) -> Result<(), WriteError> {
    let mut book = Workbook::new();
    book.set_zip_compression_level(COMPRESSION_LEVEL);
    let sheet = book.add_worksheet_with_constant_memory()?;
    let mut columns = Vec::from_iter(
        (0..)
            .zip(&table.fields)
            .map(|(index, field)| SheetColumn::new(index, field)),
    );
    let header = Format::new()
        .set_bold()
        .set_background_color(HEADER_FILL)
        .set_border_bottom(FormatBorder::Thin);
    // The indent keeps it clear of the filter's button.
    let over_numbers = header.clone().set_align(FormatAlign::Right).set_indent(2);
    for column in &columns {
        // Looking up a format for each number is slow.
        if let Some(code) = column.look.number_format() {
            sheet.set_column_format(column.index, &Format::new().set_num_format(code))?;
        }
        let header = if column.starts_with_a_number {
            &over_numbers
        } else {
            &header
        };
        sheet.write_string_with_format(0, column.index, column.name, header)?;
    }
    table.each_row(|index, cells| {
        for (column, cell) in columns.iter_mut().zip(cells) {
            if let Some(entry) = cell {
                column.write(sheet, index as u32 + 1, entry)?;
            }
        }
        Ok(())
    })?;
    for column in &columns {
        sheet.set_column_width(column.index, column.width as f64)?;
    }
    if let Some(last) = columns.last() {
        sheet.autofilter(0, 0, table.rows() as u32, last.index)?;
        sheet.set_freeze_panes(1, 0)?.set_repeat_rows(0, 0)?;
        sheet.set_landscape().set_print_fit_to_pages(1, 0);
    }
    Ok(book.save_to_writer(out)?)
}

struct SheetColumn<'t> {
    index: u16,
    name: &'t str,
    look: Look,
    width: usize,
    starts_with_a_number: bool,
    /// By zone.
    for_moments: HashMap<String, Format>,
}

impl<'t> SheetColumn<'t> {
    fn new(index: u16, field: &'t TableField<'_>) -> Self {
        let look = Look::of(field);
        let first = field.entries.first().map(|(_, entry)| look.stored(entry));
        Self {
            index,
            name: &field.name,
            width: field.name.width().min(MAX_HEADER_WIDTH) + HEADER_MARGIN,
            starts_with_a_number: matches!(first, Some(Stored::Number(_))),
            for_moments: HashMap::new(),
            look,
        }
    }

    fn write(
        &mut self,
        sheet: &mut Worksheet,
        row: u32,
        entry: &WrittenCell<'_>,
    ) -> Result<(), WriteError> {
        let stored = self.look.stored(entry);
        self.width = self.width.max(self.look.width(&stored));
        match stored {
            Stored::Bool(truth) => sheet.write_boolean(row, self.index, truth)?,
            Stored::Number(number) => sheet.write_number(row, self.index, number)?,
            Stored::Moment(days, zone) => {
                let new_format = || {
                    Format::new()
                        .set_num_format(self.look.moment_format(zone))
                        .set_align(FormatAlign::Left)
                };
                let format = self
                    .for_moments
                    .entry(zone.to_owned())
                    .or_insert_with(new_format);
                sheet.write_number_with_format(row, self.index, days, format)?
            }
            Stored::Text(text) => match sheet.write_string(row, self.index, text) {
                Err(XlsxError::MaxStringLengthExceeded) => {
                    let place =
                        CellPlace::new(u64::from(row) + 1, self.index.into(), self.name, text);
                    return Err(WriteError::LongText(place));
                }
                written => written?,
            },
        };
        Ok(())
    }
}
