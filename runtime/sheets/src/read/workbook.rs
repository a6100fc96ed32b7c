//! XLSX, XLS and ODS: which sheet is meant, and its cells.

use std::{io::Cursor, ops::ControlFlow, sync::Arc};

use calamine::{
    Data, Ods, OdsError, Reader, SheetType, SheetVisible, Sheets, Style, Xls, XlsError, Xlsb, Xlsx,
    XlsxError,
};
use serde_json::Value;

use super::{
    archive::{Archive, check_repeats, check_size},
    cell::{Cell, Row, RowVisitor},
    dates,
    grid::Grid,
    header::{Top, comparable, not_found},
    number_format::NumberFormat,
    options::Reading,
};
use crate::ReadError;

const ZIP_START: &[u8] = b"PK\x03\x04";
/// XLS, and any later format once it has a password.
const COMPOUND_FILE_START: &[u8] = b"\xd0\xcf\x11\xe0";

pub(super) fn is_one(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP_START) || bytes.starts_with(COMPOUND_FILE_START)
}

pub(super) fn read<'r>(bytes: &[u8], reading: &'r Reading) -> Result<Grid<'r>, ReadError> {
    let mut book = Book::open(bytes)?;
    let mut tops = Vec::new();
    for name in book.sheets_meant(reading.sheet.as_ref())? {
        let top = Top::of(|visit| book.scan(&name, visit))?;
        tops.push((name, top));
    }
    let mut tables = Vec::from_iter(
        tops.iter()
            .filter_map(|(name, top)| Some((name, top, top.header(reading)?))),
    );
    // A sheet of notes has one column.
    if reading.columns.is_empty() && tables.iter().any(|(.., header)| header.cells.len() > 1) {
        tables.retain(|(.., header)| header.cells.len() > 1);
    }
    let (name, top, header) = match tables.as_slice() {
        [] => return Err(not_found(tops.iter().map(|(_, top)| top), reading)),
        [only] => *only,
        several => {
            let names = several.iter().map(|(name, ..)| (*name).clone());
            return Err(ReadError::SeveralSheets(names.collect()));
        }
    };
    let mut grid = Grid::under(header, top, reading)?;
    grid.is_1904 = matches!(&book.sheets, Sheets::Xlsx(xlsx) if xlsx.has_1904_epoch());
    book.scan(name, &mut |row| grid.add(row).map(ControlFlow::Continue))?;
    Ok(grid)
}

struct Book<'b> {
    bytes: &'b [u8],
    sheets: Sheets<Cursor<&'b [u8]>>,
}

impl<'b> Book<'b> {
    fn open(bytes: &'b [u8]) -> Result<Self, ReadError> {
        let source = || Cursor::new(bytes);
        let sheets = if bytes.starts_with(ZIP_START) {
            let mut zip = Archive::new(source()).map_err(ReadError::damaged)?;
            let has = |part| zip.index_for_name(part).is_some();
            let (is_ods, is_xlsb) = (has("content.xml"), has("xl/workbook.bin"));
            check_size(&mut zip)?;
            if zip.index_for_name("encrypted-package").is_some() {
                return Err(ReadError::Password);
            } else if is_ods {
                check_repeats(&mut zip)?;
                Ods::new(source())
                    .map(Sheets::Ods)
                    .map_err(calamine::Error::Ods)
            } else if is_xlsb {
                Xlsb::new(source())
                    .map(Sheets::Xlsb)
                    .map_err(calamine::Error::Xlsb)
            } else {
                Xlsx::new(source())
                    .map(Sheets::Xlsx)
                    .map_err(calamine::Error::Xlsx)
            }
        } else if let Err(XlsxError::Password) = Xlsx::new(source()) {
            return Err(ReadError::Password);
        } else {
            Xls::new(source())
                .map(Sheets::Xls)
                .map_err(calamine::Error::Xls)
        };
        match sheets {
            Ok(sheets) => Ok(Self { bytes, sheets }),
            Err(
                calamine::Error::Xls(XlsError::Password) | calamine::Error::Ods(OdsError::Password),
            ) => Err(ReadError::Password),
            Err(cause) => Err(ReadError::damaged(cause)),
        }
    }

    /// The sheet that `wanted` names, or else all that a person sees.
    fn sheets_meant(&self, wanted: Option<&Value>) -> Result<Vec<String>, ReadError> {
        let all = self.sheets.sheets_metadata().iter();
        let all = all.filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let visible = all
            .clone()
            .filter(|sheet| sheet.visible == SheetVisible::Visible);
        let Some(wanted) = wanted else {
            return Ok(visible.map(|sheet| sheet.name.clone()).collect());
        };
        let name = comparable(
            &wanted
                .as_str()
                .map_or_else(|| wanted.to_string(), str::to_owned),
        );
        let named = all.clone().find(|sheet| comparable(&sheet.name) == name);
        let counted = (1..)
            .zip(visible)
            .find_map(|(number, sheet)| (wanted.as_u64() == Some(number)).then_some(sheet));
        match named.or(counted) {
            Some(sheet) => Ok(vec![sheet.name.clone()]),
            None => Err(ReadError::NoSuchSheet(
                all.map(|sheet| sheet.name.clone()).collect(),
            )),
        }
    }

    fn scan(&mut self, sheet: &str, visit: &mut RowVisitor<'_>) -> Result<(), ReadError> {
        if let Sheets::Xlsx(xlsx) = &mut self.sheets {
            return scan_xlsx(xlsx, self.bytes, sheet, visit);
        }
        let range = self
            .sheets
            .worksheet_range(sheet)
            .map_err(ReadError::damaged)?;
        let (top, left) = range.start().unwrap_or_default();
        let mut cells = range.used_cells();
        visit_by_row(visit, || {
            Ok(cells.next().map(|(row, column, data)| {
                (
                    (top + row as u32, left + column as u32),
                    cell_of(data.clone(), None),
                )
            }))
        })
    }
}

/// Streams the cells, so that only the wanted ones take memory.
fn scan_xlsx(
    xlsx: &mut Xlsx<Cursor<&[u8]>>,
    bytes: &[u8],
    sheet: &str,
    visit: &mut RowVisitor<'_>,
) -> Result<(), ReadError> {
    let mut cells = xlsx
        .worksheet_cells_reader(sheet)
        .map_err(ReadError::damaged)?;
    let additions = Vec::from_iter(cells.styles().iter().map(Addition::of));
    // The library gives a cell's formula or its style, so a second reader keeps step where styles matter.
    let twin = additions
        .iter()
        .any(Option::is_some)
        .then(|| Xlsx::new(Cursor::new(bytes)));
    let mut twin = twin.transpose().map_err(ReadError::damaged)?;
    let styles = twin.as_mut().map(|twin| twin.worksheet_cells_reader(sheet));
    let mut styles = styles.transpose().map_err(ReadError::damaged)?;
    visit_by_row(visit, || {
        let Some(found) = cells.next_cell_with_formula_metadata()? else {
            return Ok(None);
        };
        let styled = styles
            .as_mut()
            .map(|it| it.next_cell_with_style_id())
            .transpose()?;
        let addition = styled
            .flatten()
            .and_then(|(_, style)| additions.get(style)?.as_ref());
        let cell = match Data::from(found.value) {
            Data::Empty if found.formula.is_some() => Some(Cell::Uncomputed),
            data => cell_of(data, addition),
        };
        Ok(Some((found.pos, cell)))
    })
}

/// A cell or a blank, after its row and column from 0.
type Placed = ((u32, u32), Option<Cell>);

fn visit_by_row(
    visit: &mut RowVisitor<'_>,
    mut next: impl FnMut() -> Result<Option<Placed>, XlsxError>,
) -> Result<(), ReadError> {
    let mut current: Option<Row> = None;
    while let Some(((row, column), cell)) = next().map_err(ReadError::damaged)? {
        let Some(cell) = cell else { continue };
        let number = u64::from(row) + 1;
        if let Some(finished) = current.take_if(|row| row.number != number)
            && visit(finished)?.is_break()
        {
            return Ok(());
        }
        let row = current.get_or_insert_with(|| Row {
            number,
            cells: Vec::new(),
            fields: 0,
        });
        row.cells.push((column as usize, cell));
    }
    current.map(visit).transpose().map(drop)
}

/// What a cell's format shows that its value lacks.
enum Addition {
    Number(Arc<NumberFormat>),
    /// A time's zone, as Tenon writes it.
    Zone(String),
}

impl Addition {
    fn of(style: &Style) -> Option<Self> {
        let code = &style.number_format.as_ref()?.format_code;
        if let Some(format) = NumberFormat::parse(code) {
            return Some(Self::Number(Arc::new(format)));
        }
        match code.strip_suffix('"')?.rsplit_once('"')?.1.trim() {
            "UTC" => Some(Self::Zone("Z".to_owned())),
            zone => dates::is_an_offset(zone).then(|| Self::Zone(zone.to_owned())),
        }
    }
}

fn cell_of(data: Data, addition: Option<&Addition>) -> Option<Cell> {
    let format = match addition {
        Some(Addition::Number(format)) => Some(format.clone()),
        _ => None,
    };
    Some(match data {
        Data::Empty => return None,
        Data::String(text) | Data::DurationIso(text) => return Cell::of_text(&text),
        Data::Int(whole) => Cell::Number {
            value: whole as f64,
            format,
        },
        Data::Float(value) if value.is_finite() => Cell::Number { value, format },
        Data::Float(value) => Cell::Failed(value.to_string()),
        Data::Bool(truth) => Cell::Bool(truth),
        Data::Error(error) => Cell::Failed(error.to_string()),
        Data::DateTimeIso(iso) => Cell::Time(iso.trim_end_matches("T00:00:00").to_owned()),
        Data::DateTime(serial) => Cell::Time(match (dates::of_serial(&serial), addition) {
            (iso, Some(Addition::Zone(zone))) if iso.contains(':') => iso + zone,
            (iso, Some(Addition::Zone(zone))) => format!("{iso}T00:00:00{zone}"),
            (iso, _) => iso,
        }),
    })
}
