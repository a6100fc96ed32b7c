//! Reads the hidden values of a login page.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

/// The value of the page's `input` called `name`. Failing that, the content of such a `meta`
/// element, which is where Rails and Laravel put their CSRF tokens.
pub fn form_field(page: &str, name: &str) -> Option<String> {
    let mut emitter = DefaultEmitter::default();
    // Markup inside a script is not the page's.
    emitter.naively_switch_states(true);
    let mut in_meta = None;
    for token in Tokenizer::new_with_emitter(page, emitter).flatten() {
        let Token::StartTag(tag) = token else {
            continue;
        };
        if attribute(&tag, "name").as_deref() != Some(name) {
            continue;
        }
        match tag.name.as_slice() {
            b"input" => return Some(attribute(&tag, "value").unwrap_or_default()),
            b"meta" if in_meta.is_none() => in_meta = attribute(&tag, "content"),
            _ => {}
        }
    }
    in_meta
}

fn attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    let value = tag.attributes.get(name.as_bytes())?;
    Some(String::from_utf8_lossy(value).into_owned())
}

#[cfg(test)]
mod tests {
    use super::form_field;

    #[test]
    fn a_field_is_found_however_the_page_is_written() {
        let page = r#"<meta name=csrf content=meta><meta name="other" content="m">
            <!-- <input name="csrf" value="comment"> -->
            <script>document.write('<input name="csrf" value="script">')</script>
            <INPUT VALUE='f&amp;1' type=hidden NAME=csrf><input name=pass>"#;
        assert_eq!(form_field(page, "csrf").unwrap(), "f&1");
        assert_eq!(form_field(page, "other").unwrap(), "m");
        assert_eq!(form_field(page, "pass").unwrap(), "");
        assert_eq!(form_field(page, "absent"), None);
    }
}
