//! What pasting leaves behind in a JSON or YAML file, which a parser's own message does not name.

/// The likely cause of a syntax error.
pub struct Slip {
    /// Where it is in the text.
    pub offset: usize,
    /// What is wrong, if that replaces the parser's words.
    pub problem: Option<String>,
    /// What to do about it.
    pub fix: &'static str,
}

/// Why a parser stopped at `offset`, if the text shows that.
pub fn likely_slip(text: &str, offset: usize) -> Option<Slip> {
    let is_json = text.trim_start().starts_with(['{', '[']);
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    // JSON's parser stops at the character. YAML's checks characters ahead, and gives no position.
    let stray = if is_json {
        let first = after.chars().next();
        let first = first.filter(|it| is_forbidden(*it) || is_invisible(*it));
        first.map(|character| (before.len(), character))
    } else {
        text.char_indices().find(|(_, it)| is_forbidden(*it))
    };
    if let Some((offset, character)) = stray {
        let code_point = u32::from(character);
        return Some(Slip {
            offset,
            problem: Some(format!(
                "there is a stray character here, U+{code_point:04X}"
            )),
            fix: "most editors do not show it; delete it, or retype this part",
        });
    }
    let near = before.rsplit('\n').take(3).chain(after.lines().take(2));
    let is_near = |sign: fn(&str) -> bool| near.clone().any(sign);
    let fix = if text.trim_start().starts_with("```") {
        "remove the ``` lines around the document"
    } else if is_near(|line| line.contains('\u{a0}')) {
        "there is a no-break space here or just before; replace it with an ordinary one"
    } else if is_near(is_comment) {
        "JSON has no comments; remove them"
    } else if !is_json && is_near(|line| line.starts_with('\t')) {
        "YAML is indented with spaces, not tabs"
    } else if is_near(|line| line.trim_start_matches(' ').starts_with(is_invisible)) {
        "a line here or just before starts with a character that editors do not show; retype it"
    } else {
        return None;
    };
    Some(Slip {
        offset,
        problem: None,
        fix,
    })
}

/// Outside YAML 1.2's printable set (section 5.1).
fn is_forbidden(character: char) -> bool {
    let is_spacing = matches!(character, '\t' | '\n' | '\r' | '\u{85}');
    (character.is_control() && !is_spacing) || matches!(character, '\u{fffe}' | '\u{ffff}')
}

/// Looks like a space or like nothing, and is neither to a parser.
pub fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{a0}' | '\u{200b}'
            ..='\u{200f}' | '\u{2028}' | '\u{2029}' | '\u{2060}' | '\u{3000}' | '\u{feff}'
    )
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("//") || line.starts_with("/*")
}
