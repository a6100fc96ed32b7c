//! What an XLSX number format shows that the number lacks: the zeros and dashes of a code, or a currency.

use super::cell::digits_of;

/// As many places as a spreadsheet keeps.
const GENERAL: &str = "0.###############";

pub(super) struct NumberFormat {
    /// For numbers above zero, below it, and for zero itself.
    sections: Vec<Section>,
    /// It has a condition, a fraction or a scale, which Tenon does not work out.
    is_intricate: bool,
    /// What stands beside the number, such as `€`.
    pub unit: Option<String>,
}

#[derive(Default)]
struct Section {
    whole: Vec<Piece>,
    /// What follows the decimal point, if it has one.
    fraction: Option<Vec<Piece>>,
    is_percent: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    /// A digit, or else a zero.
    Zero,
    /// A digit, or else nothing.
    Digit,
    Literal(char),
}

impl NumberFormat {
    /// Nothing for a format that adds nothing to the digits, or that is for dates.
    pub fn parse(code: &str) -> Option<Self> {
        if matches!(code, "" | "0" | "General") {
            return None;
        }
        let code = code.replace("General", GENERAL);
        let mut rest = code.chars().peekable();
        let (mut sections, mut section) = (Vec::new(), Section::default());
        let mut is_intricate = false;
        while let Some(sign) = rest.next() {
            match sign {
                '0' => section.pieces().push(Piece::Zero),
                '#' | '?' => section.pieces().push(Piece::Digit),
                '.' if section.fraction.is_none() => section.fraction = Some(Vec::new()),
                // The mark for thousands is the reader's own, and no part of the value.
                ',' if matches!(rest.peek(), Some('0' | '#' | '?')) => {}
                ',' | '.' | '/' => is_intricate = true,
                ';' => sections.push(std::mem::take(&mut section)),
                '"' => section.add(rest.by_ref().take_while(|it| *it != '"')),
                '\\' => section.add(rest.next()),
                // These only align.
                '_' | '*' => _ = rest.next(),
                '[' => {
                    let inside: String = rest.by_ref().take_while(|it| *it != ']').collect();
                    is_intricate |= inside.starts_with(['<', '>', '=']);
                    let currency = inside.strip_prefix('$').unwrap_or_default();
                    section.add(currency.chars().take_while(|it| *it != '-'));
                }
                '@' if !sections.is_empty() => {}
                _ if "@ymdhse".contains(sign.to_ascii_lowercase()) => return None,
                _ => {
                    section.is_percent |= sign == '%';
                    section.add([sign]);
                }
            }
        }
        sections.push(section);
        Some(Self {
            unit: sections.first().and_then(Section::unit),
            sections,
            is_intricate,
        })
    }

    /// Whether it is for codes: it fills them with zeros, or has signs between their digits.
    pub fn is_for_codes(&self) -> bool {
        self.sections.first().is_some_and(|section| {
            let zeros = section.whole.iter().filter(|it| **it == Piece::Zero);
            let groups = section.whole.split(|it| !it.is_a_place());
            let is_divided = groups.filter(|group| !group.is_empty()).count() > 1;
            let is_for_amounts = section.fraction.is_some() || section.is_percent;
            !is_for_amounts && (zeros.count() > 1 || (is_divided && self.unit.is_none()))
        })
    }

    /// Nothing, if it hides some of the number's digits or is too intricate.
    pub fn show(&self, value: f64) -> Option<String> {
        let (sign, section) = match self.sections.as_slice() {
            _ if self.is_intricate => return None,
            [_, below, ..] if value < 0.0 => ("", below),
            [_, _, zero, ..] if value == 0.0 => ("", zero),
            all => (if value < 0.0 { "-" } else { "" }, all.first()?),
        };
        let shown = section.show(value.abs())?;
        // A format may tell a negative number by its colour alone.
        let lacks_sign = value < 0.0 && sign.is_empty() && !shown.contains(['-', '(']);
        let sign = if lacks_sign { "-" } else { sign };
        Some(format!("{sign}{}", shown.trim()))
    }
}

impl Piece {
    fn is_a_place(self) -> bool {
        !matches!(self, Self::Literal(_))
    }

    /// What it shows, when `digits` are still to be placed.
    fn filled(self, digits: &mut impl Iterator<Item = char>) -> Option<char> {
        match self {
            Self::Zero => digits.next().or(Some('0')),
            Self::Digit => digits.next(),
            Self::Literal(sign) => Some(sign),
        }
    }
}

impl Section {
    fn pieces(&mut self) -> &mut Vec<Piece> {
        self.fraction.as_mut().unwrap_or(&mut self.whole)
    }

    fn add(&mut self, text: impl IntoIterator<Item = char>) {
        self.pieces().extend(text.into_iter().map(Piece::Literal));
    }

    fn unit(&self) -> Option<String> {
        let pieces = self.whole.iter().chain(self.fraction.iter().flatten());
        let signs = pieces.filter_map(|piece| match piece {
            Piece::Literal(sign) if !sign.is_whitespace() && !"+-()./".contains(*sign) => {
                Some(*sign)
            }
            _ => None,
        });
        Some(signs.collect::<String>()).filter(|unit| !unit.is_empty())
    }

    fn show(&self, value: f64) -> Option<String> {
        let digits = digits_of(if self.is_percent {
            value * 100.0
        } else {
            value
        });
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let mut whole = whole.trim_start_matches('0').chars().rev();
        let first_place = self.whole.iter().position(|piece| piece.is_a_place());
        let mut backwards = Vec::new();
        for (index, piece) in self.whole.iter().enumerate().rev() {
            backwards.extend(piece.filled(&mut whole));
            if Some(index) == first_place {
                backwards.extend(whole.by_ref());
            }
        }
        let mut fraction = fraction.chars();
        let after = self.fraction.iter().flatten();
        let after: String = after.filter_map(|it| it.filled(&mut fraction)).collect();
        let mut shown: String = backwards.into_iter().rev().collect();
        if after.starts_with(|c: char| c.is_ascii_digit()) {
            shown.push('.');
        }
        (whole.next().is_none() && fraction.next().is_none()).then(|| shown + &after)
    }
}
