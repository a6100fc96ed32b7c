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
    let mut correction = None;
    if let Some(snippet) = &finding.snippet
        && let Some(file) = &finding.file
        && let Some(line) = finding.line
        && let Some(column) = finding.column
    {
        let (before, rest) = snippet.text.split_at(snippet.start);
        let span = snippet.start..snippet.start + rest.trim_end().len();
        let shown = Snippet::source(&snippet.text).line_start(line).path(file);
        group = group.element(shown.annotation(AnnotationKind::Primary.span(span)));
        // A snippet may start mid-line, and the renderer counts columns from its start.
        let as_rendered = format!("{file}:{line}:{}", before.chars().count() + 1);
        correction = Some((as_rendered, format!("{file}:{line}:{column}")));
    }
    if !finding.hint.is_empty() {
        group = group.element(Level::HELP.message(&finding.hint));
    }
    if repeats > 0 {
        group = group.element(Level::NOTE.message(format!("and {repeats} more of this kind")));
    }
    let text = Renderer::styled().render(&[group]);
    match correction {
        Some((as_rendered, as_it_is)) => text.replacen(&as_rendered, &as_it_is, 1),
        None => text,
    }
}
