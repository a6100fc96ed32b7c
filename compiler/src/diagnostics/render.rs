//! Diagnostics as text, with the line that each is about.

use std::collections::HashMap;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::{Finding, Severity};

/// Warnings of one code shown in full before the rest are only counted.
const SHOWN_PER_CODE: usize = 2;

/// The findings in ANSI colour. `all` shows every repeat of a warning.
pub fn render_findings(findings: &[Finding], all: bool) -> String {
    let mut seen: HashMap<_, usize> = HashMap::new();
    let mut text = String::new();
    for (index, finding) in findings.iter().enumerate() {
        let rank = seen.entry(finding.code).or_default();
        *rank += 1;
        let mut repeats = finding.count - 1;
        if !all && finding.severity != Severity::Error {
            if *rank > SHOWN_PER_CODE {
                continue;
            }
            if *rank == SHOWN_PER_CODE {
                let hidden = findings[index + 1..]
                    .iter()
                    .filter(|later| later.code == finding.code);
                repeats += hidden.map(|later| later.count).sum::<usize>();
            }
        }
        text += &render(finding, repeats);
        text += "\n\n";
    }
    text
}

fn render(finding: &Finding, repeats: usize) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = annotate_snippets::Group::with_title(
        level
            .primary_title(&finding.message)
            .id(finding.code.as_str()),
    );
    let mut places = Default::default();
    if let (Some((line_text, start)), Some(file), Some(line), Some(column)) = (
        &finding.snippet,
        &finding.file,
        finding.line,
        finding.column,
    ) {
        let end = start + line_text[*start..].trim_end().len();
        let shown = Snippet::source(line_text).line_start(line).path(file);
        group = group.element(shown.annotation(AnnotationKind::Primary.span(*start..end)));
        let place = |column: usize| format!("{file}:{line}:{column}");
        places = (
            place(line_text[..*start].chars().count() + 1),
            place(column),
        );
    }
    if !finding.hint.is_empty() {
        group = group.element(Level::HELP.message(&finding.hint));
    }
    if repeats > 0 {
        group = group.element(Level::NOTE.message(format!("and {repeats} more of this kind")));
    }
    // A snippet may start mid-line, and the renderer counts columns from its start.
    let (as_rendered, as_it_is): (String, String) = places;
    Renderer::styled()
        .render(&[group])
        .replacen(&as_rendered, &as_it_is, 1)
}
