//! What search reads besides a tool's own words: the small print of its arguments and result, the
//! spec's guide, and the language that it is all written in.

use std::borrow::Cow;

use tenon_bundle::{Passage, Shape, ShapeId, Shapes, text::is_among};
use whatlang::{Lang, Script};

use crate::{ir::Operation, prose::plain_text};

const MAX_FIELDS: usize = 60;
const MAX_DESCRIPTION_BYTES: usize = 100;
const MAX_CHOICES: usize = 12;
/// An object with no more fields than this is likely an envelope around the real ones.
const ENVELOPE_FIELDS: usize = 5;

const PASSAGE_CHARACTERS: usize = 600;
const MAX_PASSAGES: usize = 2000;
const SAMPLED_SUMMARIES: usize = 100;

/// What a tool's arguments mean, and the names of its result's fields.
pub fn details(shapes: &dyn Shapes, input: ShapeId, result: Option<ShapeId>) -> String {
    let mut text = String::new();
    for field in shapes.shape(input).fields.iter().take(MAX_FIELDS) {
        let argument = shapes.shape(field.shape);
        let end = argument
            .description
            .floor_char_boundary(MAX_DESCRIPTION_BYTES);
        text.extend([&argument.description[..end], " "]);
        for choice in argument.choices.iter().take(MAX_CHOICES) {
            text.extend([choice.as_str().unwrap_or_default(), " "]);
        }
    }
    let Some(result) = result else {
        return text;
    };
    let outer = row(shapes, result);
    if outer.fields.len() <= ENVELOPE_FIELDS {
        for field in &outer.fields {
            add_field_names(&row(shapes, field.shape), &mut text);
        }
    }
    add_field_names(&outer, &mut text);
    text
}

/// A list's item, or else the shape itself.
fn row(shapes: &dyn Shapes, id: ShapeId) -> Cow<'_, Shape> {
    shapes.shape(shapes.shape(id).items.unwrap_or(id))
}

fn add_field_names(object: &Shape, text: &mut String) {
    for field in object.fields.iter().take(MAX_FIELDS) {
        text.extend([&field.name, " "]);
    }
}

/// Splits a guide in Markdown or HTML into short passages, each under its nearest heading.
pub fn passages(guide: &[Passage]) -> Vec<Passage> {
    let mut passages = Vec::new();
    for chapter in guide {
        add_chapter(chapter, &mut passages);
    }
    passages.truncate(MAX_PASSAGES);
    passages
}

fn add_chapter(chapter: &Passage, passages: &mut Vec<Passage>) {
    let mut title = plain_text(&chapter.title, 80);
    let mut section = String::new();
    let mut is_in_code = false;
    for line in chapter.text.lines() {
        if line.trim_start().starts_with("```") {
            is_in_code = !is_in_code;
            continue;
        }
        match heading(line) {
            Some(heading) if !is_in_code => {
                add_section(&title, &std::mem::take(&mut section), passages);
                title = heading;
            }
            _ => section.extend([line, "\n"]),
        }
    }
    add_section(&title, &section, passages);
}

fn heading(line: &str) -> Option<String> {
    let line = line.trim();
    let words = line.trim_start_matches('#');
    let is_markdown = words.len() < line.len() && words.starts_with(' ');
    let is_html = matches!(
        line.as_bytes(),
        [b'<', b'h', b'1'..=b'6', .., b'h', b'1'..=b'6', b'>']
    );
    (is_markdown || is_html).then(|| plain_text(words, 80))
}

/// Adds a section as one passage, or as several that end with a sentence where they can.
fn add_section(title: &str, section: &str, passages: &mut Vec<Passage>) {
    let text = plain_text(section, section.len());
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (passage, after) = rest.split_at(passage_end(rest));
        passages.push(Passage {
            title: title.to_owned(),
            text: passage.trim().to_owned(),
        });
        rest = after;
    }
}

fn passage_end(text: &str) -> usize {
    let Some((limit, _)) = text.char_indices().nth(PASSAGE_CHARACTERS) else {
        return text.len();
    };
    for stop in [". ", "。", " "] {
        if let Some(start) = text[..limit].rfind(stop) {
            return start + stop.len();
        }
    }
    limit
}

/// The English name of the language that the summaries are in. Empty if there is no telling.
pub fn language(operations: &[Operation]) -> String {
    let mut sample = String::new();
    for operation in operations
        .iter()
        .step_by(operations.len().div_ceil(SAMPLED_SUMMARIES).max(1))
    {
        sample.extend([&operation.summary, ". "]);
    }
    language_of(&sample).unwrap_or_default().to_owned()
}

fn language_of(text: &str) -> Option<&'static str> {
    // Summaries in other scripts are full of Latin identifiers, whose letters would outvote them.
    let other_scripts: String = text
        .chars()
        .filter(|c| c.is_alphabetic() && *c > '\u{24f}')
        .collect();
    let is_latin =
        other_scripts.chars().count() * 5 < text.chars().filter(char::is_ascii_alphabetic).count();
    let found = whatlang::detect(if is_latin { text } else { &other_scripts })?;
    if found.script() == Script::Latin && found.lang() != Lang::Eng {
        // Terse English, such as "Delete user session", has the trigrams of French or Latin.
        if reads_as_english(text) {
            return Some("English");
        }
        if !found.is_reliable() {
            return None;
        }
    }
    match found.lang() {
        Lang::Cmn => Some("Chinese"),
        other => Some(other.eng_name()),
    }
}

/// Whether one word in ten is among those that English summaries can hardly do without.
fn reads_as_english(text: &str) -> bool {
    const WORDS: &str = "get gets list lists create creates update updates delete deletes retrieve the of for by from with";
    let text = text.to_lowercase();
    let mut all = 0;
    let mut english = 0;
    for word in text.split_whitespace() {
        all += 1;
        if is_among(WORDS, word) {
            english += 1;
        }
    }
    english * 10 >= all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guide_is_split_at_headings_and_sentences() {
        let long = "Amounts are in cents. ".repeat(40);
        let guide = format!(
            "Welcome.\n## Rate [limits](#x)\n```sh\n# not a heading\n```\n<h2>Money</h2>\n{long}"
        );
        let found = passages(&[Passage {
            title: "Shop".to_owned(),
            text: guide,
        }]);
        let titles: Vec<_> = found.iter().map(|passage| passage.title.as_str()).collect();
        assert_eq!(titles, ["Shop", "Rate limits", "Money", "Money"]);
        assert_eq!(found[1].text, "# not a heading");
        assert_eq!(format!("{} {} ", found[2].text, found[3].text), long);
    }

    #[test]
    fn the_language_is_told_from_summaries() {
        for (summaries, language) in [
            (
                "List invoices. Delete user session. Update a document. ",
                Some("English"),
            ),
            (
                "获得 OAuth2 Client 分页. 创建订单. 删除 SKU. ",
                Some("Chinese"),
            ),
            ("注文の一覧を取得する. 請求書を作成する. ", Some("Japanese")),
            (
                "Liefert die Liste der Rechnungen eines Kunden. Erstellt einen neuen Auftrag. Löscht die Buchung. ",
                Some("German"),
            ),
            (". . ", None),
        ] {
            assert_eq!(language_of(summaries), language, "{summaries}");
        }
    }
}
