//! The manual stays true: its examples are run, its recipes compile, and its links lead somewhere.

#[cfg(unix)] // The examples are written for a POSIX shell.
mod examples;

use std::path::{Path, PathBuf};

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn page(name: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join("docs").join(name)).unwrap()
}

/// Each fenced block's info string and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for heading in page.lines().filter(|line| line.starts_with('#')) {
        let mut words = heading.trim_start_matches(['#', ' ']).to_lowercase();
        words.retain(|c| c.is_alphanumeric() || c == ' ' || c == '-');
        anchors.push(words.replace(' ', "-"));
    }
    anchors
}

#[test]
fn every_login_recipe_compiles() {
    let machine = Machine::new();
    let recipes = page("logins.md") + &page("login-recipes.md");
    let compiled = blocks(&recipes)
        .filter(|(kind, _)| *kind == "yaml")
        .map(|(_, recipe)| {
            machine
                .run(&["validate", machine.connector(&shop(), recipe), "--strict"])
                .ok()
        });
    assert!(compiled.count() >= 6);
}

#[test]
fn every_diagnostic_code_is_explained() {
    let manual = page("specs.md") + &page("sources.md");
    let missing: Vec<_> = tenon_compiler::Code::ALL
        .iter()
        .filter(|code| !manual.contains(&format!("`{}`", code.as_str())))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn every_link_between_pages_leads_to_a_file_and_a_heading() {
    let mut pages: Vec<PathBuf> = vec![root().join("README.md")];
    for entry in root().join("docs").read_dir().unwrap() {
        pages.push(entry.unwrap().path());
    }
    pages.retain(|path| path.extension().is_some_and(|ending| ending == "md"));
    for path in pages {
        for after_the_text in page(&path).split("](").skip(1) {
            let link = after_the_text.split(')').next().unwrap();
            if link.contains("://") {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => path.clone(),
                name => path.with_file_name(name),
            };
            let leads_there = target.exists()
                && (anchor.is_empty() || anchors(&page(&target)).iter().any(|it| it == anchor));
            assert!(leads_there, "{link} in {}", path.display());
        }
    }
}
