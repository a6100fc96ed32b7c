//! What a person would see of a web page that came in place of an answer.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

/// Pages are read this far. Inline styles and images can come before any text.
const MAX_PAGE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct HtmlPage {
    /// The visible text, on one line.
    pub text: String,
    /// The title and the main headings.
    pub headings: String,
    /// Where its forms, or an automatic refresh, lead.
    pub destinations: String,
    pub has_password_field: bool,
}

impl HtmlPage {
    /// Nothing, unless the text is HTML.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text[..text.floor_char_boundary(MAX_PAGE_BYTES)].trim_start();
        if !text.starts_with('<') {
            return None;
        }
        let mut emitter = DefaultEmitter::default();
        // So that the contents of `style` and `script` are not read as tags.
        emitter.naively_switch_states(true);
        let mut page = Self::default();
        let mut is_html = false;
        let mut in_heading = false;
        let mut in_code = false;
        for Ok(token) in Tokenizer::new_with_emitter(text, emitter) {
            match token {
                Token::Doctype(doctype) => is_html |= doctype.name.as_slice() == b"html",
                Token::StartTag(tag) => {
                    let name = tag.name.as_slice();
                    is_html |= matches!(name, b"html" | b"body" | b"form");
                    in_heading |= matches!(name, b"title" | b"h1" | b"h2");
                    in_code = matches!(name, b"style" | b"script");
                    page.note_tag(&tag);
                }
                Token::EndTag(tag) => {
                    in_heading &= !matches!(tag.name.as_slice(), b"title" | b"h1" | b"h2");
                    in_code = false;
                }
                Token::String(words) if !in_code => {
                    append_words(&mut page.text, &words);
                    if in_heading {
                        append_words(&mut page.headings, &words);
                    }
                }
                _ => {}
            }
        }
        is_html.then_some(page)
    }

    fn note_tag(&mut self, tag: &StartTag<()>) {
        let attribute = |name: &[u8]| match tag.attributes.get(name) {
            Some(value) => value.as_slice(),
            None => &[],
        };
        match tag.name.as_slice() {
            b"input" => {
                self.has_password_field |= attribute(b"type").eq_ignore_ascii_case(b"password");
            }
            b"form" => append_words(&mut self.destinations, attribute(b"action")),
            b"meta" if attribute(b"http-equiv").eq_ignore_ascii_case(b"refresh") => {
                append_words(&mut self.destinations, attribute(b"content"));
            }
            _ => {}
        }
    }
}

fn append_words(line: &mut String, words: &[u8]) {
    for word in String::from_utf8_lossy(words).split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        *line += word;
    }
}
