//! Tables that fit a terminal without splitting a word, since half an id or an amount misleads.
//!
//! Text wraps between words. If that is not enough, the widest columns go on lines of their own
//! below each row, and a table with many such columns becomes a list of records.

use comfy_table::{CellAlignment, ColumnConstraint, Table, Width, presets};

use super::{BOLD, harmless, is_on_screen, say};

/// For a terminal that does not know its size.
const USUAL_WIDTH: usize = 80;
const GAP: usize = 2;
const MAX_COLUMNS_BELOW: usize = 2;
/// Long text is hard to read in a narrower column.
const PROSE_WIDTH: usize = 24;

/// A table on a terminal, without its empty columns; tab-separated lines without a header in a pipe.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    if !is_on_screen() {
        for row in rows {
            say(row.map(|cell| one_line(&cell)).join("\t"));
        }
        return;
    }
    let rows: Vec<_> = rows.into_iter().collect();
    let mut columns = Vec::new();
    for (at, title) in header.into_iter().enumerate() {
        let column = Column::new(title, rows.iter().filter_map(|row| row.get(at)));
        if rows.is_empty() || column.cells.iter().any(|cell| !cell.is_empty()) {
            columns.push(column);
        }
    }
    show(&columns);
}

fn one_line(text: &str) -> String {
    harmless(&text.replace('\n', " "))
}

pub(super) struct Column {
    title: String,
    cells: Vec<String>,
    /// The least width at which it can be read.
    narrowest: usize,
    /// The width at which nothing wraps.
    widest: usize,
    holds_numbers: bool,
}

impl Column {
    pub fn new(title: &str, cells: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let title = one_line(title);
        let cells: Vec<_> = cells.map(|cell| one_line(cell.as_ref())).collect();
        let texts = || cells.iter().chain([&title]).map(String::as_str);
        let widest = width_of(texts());
        let longest_word = width_of(texts().flat_map(|text| text.split(' ')));
        let is_a_number = |cell: &String| cell.is_empty() || cell.parse::<f64>().is_ok();
        Self {
            narrowest: longest_word.max(PROSE_WIDTH.min(widest / 3)),
            widest,
            holds_numbers: cells.iter().all(is_a_number),
            title,
            cells,
        }
    }

    fn cell(&self, row: usize) -> &str {
        self.cells.get(row).map_or("", String::as_str)
    }
}

/// Of the widest of `texts` on a screen, where a Chinese character takes two places.
fn width_of<'t>(texts: impl Iterator<Item = &'t str>) -> usize {
    let mut table = Table::new();
    table.add_rows(texts.map(|text| [text]));
    let widths = table.column_max_content_widths();
    widths.first().copied().unwrap_or_default().into()
}

pub(super) fn show(columns: &[Column]) {
    let known_width = Table::new().width().filter(|width| *width > 0);
    let screen = known_width.map_or(USUAL_WIDTH, usize::from);
    let rows = columns.first().map_or(0, |column| column.cells.len());
    let Some((beside, below)) = arranged(columns, screen) else {
        let all: Vec<_> = columns.iter().collect();
        for row in 0..rows {
            if row > 0 {
                say("");
            }
            show_fields(&all, row, "", screen);
        }
        return;
    };
    let slots = slots(&beside, screen);
    let titles = line(&slots, beside.iter().map(|column| column.title.as_str()));
    say(format_args!("{BOLD}{titles}{BOLD:#}"));
    for row in 0..rows {
        say(line(&slots, beside.iter().map(|column| column.cell(row))));
        show_fields(&below, row, "  ", screen);
    }
}

/// The columns that stand side by side, and those that go below each row. The first always stays.
fn arranged(columns: &[Column], screen: usize) -> Option<(Vec<&Column>, Vec<&Column>)> {
    let mut beside: Vec<_> = columns.iter().collect();
    let mut below = Vec::new();
    while least_width(&beside) > screen {
        let movable = beside.iter().enumerate().skip(1);
        let (at, _) = movable.max_by_key(|(_, column)| column.narrowest)?;
        if below.len() == MAX_COLUMNS_BELOW {
            return None;
        }
        below.push(beside.remove(at));
    }
    Some((beside, below))
}

fn least_width(columns: &[&Column]) -> usize {
    let with_gaps: usize = columns.iter().map(|column| column.narrowest + GAP).sum();
    with_gaps.saturating_sub(GAP)
}

/// Where a cell goes on its line.
struct CellSlot {
    width: usize,
    alignment: CellAlignment,
}

/// The spare room goes first to the columns that need the least of it to stay on one line.
fn slots(columns: &[&Column], screen: usize) -> Vec<CellSlot> {
    let mut slots = Vec::new();
    for column in columns {
        let alignment = if column.holds_numbers {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        };
        let width = column.narrowest;
        slots.push(CellSlot { width, alignment });
    }
    let needs = columns.iter().map(|it| it.widest - it.narrowest);
    let mut needs: Vec<_> = needs.zip(&mut slots).collect();
    needs.sort_by_key(|(need, _)| *need);
    let mut spare = screen.saturating_sub(least_width(columns));
    for (served, (need, slot)) in needs.into_iter().enumerate() {
        let given = need.min(spare / (columns.len() - served));
        slot.width += given;
        spare -= given;
    }
    slots
}

/// A line for each of `columns` that has something in this row, after its title.
fn show_fields(columns: &[&Column], row: usize, indent: &str, screen: usize) {
    let text = |width| CellSlot {
        width,
        alignment: CellAlignment::Left,
    };
    let titles = indent.len() + width_of(columns.iter().map(|column| column.title.as_str()));
    for column in columns {
        let cell = column.cell(row);
        if cell.is_empty() {
            continue;
        }
        let title = format!("{indent}{}", column.title);
        let longest_word = width_of(cell.split(' '));
        let room = screen.saturating_sub(titles + GAP);
        if longest_word <= room {
            say(line(&[text(titles), text(room)], [title.as_str(), cell]));
        } else {
            say(title);
            say(line(&[text(screen.max(longest_word))], [cell]));
        }
    }
}

/// One row, which takes several lines of the screen if its text wraps.
fn line<'t>(slots: &[CellSlot], cells: impl IntoIterator<Item = &'t str>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_row(Vec::from_iter(cells));
    for (column, slot) in table.column_iter_mut().zip(slots) {
        let width = u16::try_from(slot.width + GAP).unwrap_or(u16::MAX);
        column.set_padding((0, GAP as u16));
        column.set_constraint(ColumnConstraint::Absolute(Width::Fixed(width)));
        column.set_cell_alignment(slot.alignment);
    }
    table.trim_fmt()
}
