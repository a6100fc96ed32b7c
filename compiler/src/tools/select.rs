//! Which operations are served as they are: `include` and `exclude`.

use indexmap::IndexSet;
use tenon_bundle::text::{glob_matches, suggest};

use super::ToolBuilder;
use crate::{
    config::keys::{Filter, Include},
    diagnostics::{Code, Diagnostics, Trail},
    frontends::openapi,
    ir::Operation,
};

/// What the connector says of one operation.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Included,
    /// `exclude` names it, or `include` leaves it out.
    Excluded,
    /// The connector has only `tools`, and no word on the rest.
    Unmentioned,
}

/// The connector's `include` and `exclude`.
pub struct OperationFilter<'c> {
    include: Included<'c>,
    exclude: Option<&'c Filter>,
}

enum Included<'c> {
    All,
    Matching(&'c Filter),
    /// An `include` that names nothing.
    Nothing,
    Unmentioned,
}

impl OperationFilter<'_> {
    /// `name` is the operation's tool name.
    pub fn choice(&self, operation: &Operation, name: &str) -> Choice {
        // Any one glob excludes: of the two readings, this one exposes less.
        if let Some(filter) = self.exclude
            && (is_picked(filter, operation, name) || any_fits(&filter.methods, &operation.method))
        {
            return Choice::Excluded;
        }
        match self.include {
            Included::All => Choice::Included,
            Included::Matching(filter) if includes(filter, operation, name) => Choice::Included,
            Included::Matching(_) | Included::Nothing => Choice::Excluded,
            Included::Unmentioned => Choice::Unmentioned,
        }
    }
}

/// Tags, operations and paths add up, and methods narrow them.
fn includes(filter: &Filter, operation: &Operation, name: &str) -> bool {
    let has_its_method = filter.methods.is_empty() || any_fits(&filter.methods, &operation.method);
    has_its_method && (!has_picks(filter) || is_picked(filter, operation, name))
}

fn has_picks(filter: &Filter) -> bool {
    !(filter.tags.is_empty() && filter.operations.is_empty() && filter.paths.is_empty())
}

fn is_picked(filter: &Filter, operation: &Operation, name: &str) -> bool {
    any_fits(&filter.paths, &operation.path)
        || operation.tags.iter().any(|tag| any_fits(&filter.tags, tag))
        || spellings(operation, name)
            .iter()
            .any(|text| any_fits(&filter.operations, text))
}

fn any_fits(globs: &[String], text: &str) -> bool {
    globs.iter().any(|glob| glob_matches(glob, text))
}

/// What a glob under `operations` is tried on: the label, the tool name and the id.
pub fn spellings<'o>(operation: &'o Operation, name: &'o str) -> Vec<&'o str> {
    let mut spellings = vec![operation.label.as_str(), name];
    spellings.extend(operation.id.as_deref());
    spellings
}

/// What a list of globs is for, which says how much a misspelt one matters.
#[derive(Clone, Copy, PartialEq)]
pub enum GlobPurpose {
    /// With a misspelt glob, a model can do less than was meant.
    Opening,
    /// With one, it can do more.
    Guarding,
}

/// Reports each glob in the list at `at` that fits none of `texts`.
pub fn report_unused(
    globs: &[String],
    texts: &[&str],
    purpose: GlobPurpose,
    at: Trail<'_>,
    diagnostics: &Diagnostics,
) {
    for (index, glob) in globs.iter().enumerate() {
        if texts.iter().any(|text| glob_matches(glob, text)) {
            continue;
        }
        let message = format!("`{glob}` matches no operation");
        let choices: IndexSet<&str> = texts.iter().copied().collect();
        let fault = Code::UnusedFilter.at(at.index(index), message);
        let fault = fault.hint(suggest(glob, choices));
        diagnostics.push(match purpose {
            GlobPurpose::Opening => fault,
            GlobPurpose::Guarding => fault.unless_allowed(),
        });
    }
}

impl<'a> ToolBuilder<'a> {
    /// The connector's filters, with their faults reported.
    pub(super) fn selection(&self, at: Trail<'_>) -> OperationFilter<'a> {
        let include = match (&self.config.include, at.child("include")) {
            (Some(Include::All(_)), _) => Included::All,
            (Some(Include::Some(filter)), _) => self.checked_include(filter, at.key("include")),
            (None, _) if !self.config.tools.is_empty() => Included::Unmentioned,
            (None, Some(at)) if at.0.is_null() => self.empty_include(at),
            (None, _) => Included::All,
        };
        let exclude = self.config.exclude.as_ref();
        if let Some(filter) = exclude {
            self.check_filter(filter, GlobPurpose::Guarding, at.key("exclude"));
        }
        OperationFilter { include, exclude }
    }

    /// A list whose last entry was commented out must not come to mean "everything".
    fn checked_include(&self, filter: &'a Filter, at: Trail<'_>) -> Included<'a> {
        self.check_filter(filter, GlobPurpose::Opening, at);
        if !has_picks(filter) {
            for key in ["tags", "operations", "paths"] {
                if let Some(empty) = at.child(key) {
                    return self.empty_include(empty);
                }
            }
            if filter.methods.is_empty() {
                return self.empty_include(at);
            }
        }
        if filter.methods.is_empty()
            && let Some(empty) = at.child("methods")
        {
            return self.empty_include(empty);
        }
        Included::Matching(filter)
    }

    fn empty_include(&self, at: Trail<'_>) -> Included<'a> {
        let message = "`include` names nothing here, so it includes no operation";
        let hint = "name some, or write `include: all`";
        self.report(Code::UnusedFilter, at, message, hint);
        Included::Nothing
    }

    fn check_filter(&self, filter: &Filter, purpose: GlobPurpose, at: Trail<'_>) {
        let mut methods = openapi::METHODS.to_vec();
        let mut tags = Vec::new();
        let mut names = Vec::new();
        let mut paths = Vec::new();
        for (operation, name) in self.operations[..self.described].iter().zip(self.names) {
            methods.push(&operation.method);
            tags.extend(operation.tags.iter().map(String::as_str));
            names.extend(spellings(operation, name));
            paths.push(operation.path.as_str());
        }
        // No operation need have the method, but a misspelt one would leave deletions exposed.
        for (index, glob) in filter.methods.iter().enumerate() {
            if !methods.iter().any(|method| glob_matches(glob, method)) {
                let at = at.key("methods").index(index);
                let message = format!("`{glob}` is not an HTTP method");
                self.report(
                    Code::InvalidValue,
                    at,
                    message,
                    suggest(glob, openapi::METHODS),
                );
            }
        }
        for (key, globs, texts) in [
            ("tags", &filter.tags, tags),
            ("operations", &filter.operations, names),
            ("paths", &filter.paths, paths),
        ] {
            report_unused(globs, &texts, purpose, at.key(key), self.syntax.diagnostics);
        }
    }
}
