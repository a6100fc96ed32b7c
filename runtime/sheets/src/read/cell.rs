//! Rows and cells, whichever kind of file they came from.

use std::{borrow::Cow, ops::ControlFlow, sync::Arc};

use unicode_normalization::UnicodeNormalization;

use super::number_format::NumberFormat;

/// What a spreadsheet writes in place of a value that it could not compute or show.
const FAILURES: [&str; 10] = [
    "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#NV", "#WERT!",
];

/// A cell that is not blank.
pub(super) enum Cell {
    Text(String),
    Number {
        value: f64,
        format: Option<Arc<NumberFormat>>,
    },
    Bool(bool),
    /// A date or a time, in ISO 8601.
    Time(String),
    /// Such as `#N/A`.
    Failed(String),
    /// A formula that has no stored value.
    Uncomputed,
}

impl Cell {
    /// Without the differences that nobody can see, and that would keep a code from matching.
    pub fn of_text(text: &str) -> Option<Self> {
        let is_padding =
            |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{1a}' | '\u{200b}' | '\u{feff}');
        let text = text.trim_matches(is_padding);
        if text.is_empty() {
            None
        } else if FAILURES.contains(&text) {
            Some(Self::Failed(text.to_owned()))
        } else if text.is_ascii() {
            Some(Self::Text(text.to_owned()))
        } else {
            let plain = |c| {
                if matches!(c, '\u{a0}' | '\u{202f}') {
                    ' '
                } else {
                    c
                }
            };
            Some(Self::Text(text.nfc().map(plain).collect()))
        }
    }

    /// A number whose format makes it a code, as `00000` does a postcode.
    pub fn code(&self) -> Option<String> {
        match self {
            Self::Number {
                value,
                format: Some(format),
            } if format.is_for_codes() => format.show(*value),
            _ => None,
        }
    }

    /// With all that its format adds. Nothing, if that cannot be given.
    pub fn formatted(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Number {
                value,
                format: Some(format),
            } => format.show(*value).map(Cow::from),
            _ => Some(self.shown()),
        }
    }

    /// About as a spreadsheet shows it.
    pub fn shown(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) | Self::Time(text) | Self::Failed(text) => text.into(),
            Self::Number { value, .. } => self.code().unwrap_or_else(|| digits_of(*value)).into(),
            Self::Bool(true) => "TRUE".into(),
            Self::Bool(false) => "FALSE".into(),
            Self::Uncomputed => "=…".into(),
        }
    }
}

/// The 15 digits that a spreadsheet shows. Any further ones are binary noise from a formula.
pub(super) fn digits_of(value: f64) -> String {
    let digits = value.to_string();
    if digits.len() <= 15 || value.fract() == 0.0 {
        return digits;
    }
    let rounded = format!("{value:.14e}").parse::<f64>();
    rounded.map_or(digits, |rounded| rounded.to_string())
}

/// A row that is not blank.
pub(super) struct Row {
    /// From 1, as a spreadsheet counts.
    pub number: u64,
    /// Each with its column, from 0.
    pub cells: Vec<(usize, Cell)>,
    /// Its fields in a file of text, blank ones too.
    pub fields: usize,
}

/// Takes the rows of a file one by one, until it breaks.
pub(super) type RowVisitor<'v> = dyn FnMut(Row) -> Result<ControlFlow<()>, crate::ReadError> + 'v;

/// What a text stands for.
pub(super) enum Meaning<Way> {
    /// The same, however the column is written.
    Certain(String),
    /// For each way of writing in which it is valid. With none, it is not of the column's type.
    ByWay(Vec<(Way, String)>),
}

/// Full-width digits and signs, as Chinese and Japanese keyboards type them, become ASCII.
pub(super) fn narrowed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let narrow = |c: char| match c {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        '−' | '–' | '—' => '-',
        '’' => '\'',
        _ if c.is_whitespace() => ' ',
        _ => c,
    };
    text.chars().map(narrow).collect()
}
