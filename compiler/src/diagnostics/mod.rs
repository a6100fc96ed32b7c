//! Collects problems during a compilation, and says where each is at the end.
//!
//! A problem remembers only the address of its node. Carrying a path or a span through every
//! step would cost each clean spec time; lines are found afterwards, in one pass.

mod code;
mod locate;
mod render;

use std::{cell::RefCell, collections::HashSet};

pub use code::{Code, Severity};
use indexmap::IndexMap;
pub use render::render_findings;
use serde::Serialize;
use serde_json::Value;

use crate::source::Documents;

/// Where a problem is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A node of a loaded document, by address.
    Node(usize),
    /// A byte offset in the text of a loaded document.
    Text {
        document: usize,
        offset: usize,
    },
    Nowhere,
}

impl From<&Value> for Place {
    fn from(node: &Value) -> Self {
        Self::Node(std::ptr::from_ref(node).addr())
    }
}

/// A way down a document that stops at the deepest node that exists.
#[derive(Clone, Copy)]
pub struct Trail<'a>(pub &'a Value);

impl Trail<'_> {
    pub fn key(self, key: &str) -> Self {
        let any_case = || {
            self.0
                .as_object()?
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(key))
        };
        Self(
            self.0
                .get(key)
                .or_else(|| Some(any_case()?.1))
                .unwrap_or(self.0),
        )
    }

    pub fn index(self, index: usize) -> Self {
        Self(self.0.get(index).unwrap_or(self.0))
    }
}

impl From<Trail<'_>> for Place {
    fn from(trail: Trail<'_>) -> Self {
        trail.0.into()
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub message: String,
    pub hint: String,
    pub place: Place,
}

impl Code {
    pub(crate) fn at(self, place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            code: self,
            message: message.into(),
            hint: String::new(),
            place: place.into(),
        }
    }
}

impl Diagnostic {
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: hint.into(),
            ..self
        }
    }
}

/// A diagnostic with its position, as it is printed.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub hint: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub column: Option<usize>,
    /// How many places have this very problem; the position is the first one's.
    pub count: usize,
    /// The line's text near the position, and the position's byte offset in it.
    #[serde(skip)]
    pub(crate) snippet: Option<(String, usize)>,
}

#[derive(Default)]
pub struct Diagnostics {
    list: RefCell<Vec<Diagnostic>>,
    allowed: RefCell<HashSet<Code>>,
}

impl Diagnostics {
    pub fn push(&self, diagnostic: Diagnostic) {
        self.list.borrow_mut().push(diagnostic);
    }

    /// Reports the error, if any, so that the caller can go on and find more.
    pub fn ok<T>(&self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.push(diagnostic)).ok()
    }

    /// Drops every warning or note with this code.
    pub fn allow(&self, code: Code) {
        self.allowed.borrow_mut().insert(code);
    }

    /// Runs `work`, dropping what it reports under `codes`.
    pub fn allowing<T>(&self, codes: &[Code], work: impl FnOnce() -> T) -> T {
        let before = self.list.borrow().len();
        let result = work();
        let mut list = self.list.borrow_mut();
        let added = list.split_off(before);
        list.extend(
            added
                .into_iter()
                .filter(|diagnostic| !codes.contains(&diagnostic.code)),
        );
        result
    }

    pub fn fails(&self, strict: bool) -> bool {
        let mildest = if strict {
            Severity::Warning
        } else {
            Severity::Error
        };
        let allowed = self.allowed.borrow();
        self.list
            .borrow()
            .iter()
            .any(|found| found.code.severity() <= mildest && !allowed.contains(&found.code))
    }

    /// Groups repeats, and orders the rest by severity and then as the files have them.
    pub fn finish(self, documents: &Documents<'_>, errors_only: bool) -> Vec<Finding> {
        let allowed = self.allowed.into_inner();
        let mut groups: IndexMap<_, (Diagnostic, HashSet<Place>)> = IndexMap::new();
        for found in self.list.into_inner() {
            let is_error = found.code.severity() == Severity::Error;
            if (is_error || !errors_only) && !allowed.contains(&found.code) {
                // Each error needs its own fix, so each keeps its own line.
                let key = (
                    found.code,
                    found.message.clone(),
                    is_error.then_some(found.place),
                );
                let place = found.place;
                groups
                    .entry(key)
                    .or_insert_with(|| (found, HashSet::new()))
                    .1
                    .insert(place);
            }
        }
        let positions = locate::positions(documents, groups.values().map(|(first, _)| first.place));
        let finding = |(first, places): (Diagnostic, HashSet<Place>)| {
            let position = positions.get(&first.place);
            Finding {
                severity: first.code.severity(),
                code: first.code,
                message: first.message.replace(char::is_control, " "),
                hint: first.hint.replace(char::is_control, " "),
                file: position.map(|at| at.file.clone()),
                line: position.map(|at| at.line),
                column: position.map(|at| at.column),
                count: places.len(),
                snippet: position.map(|at| at.snippet.clone()),
            }
        };
        let mut findings: Vec<_> = groups.into_values().map(finding).collect();
        findings.sort_by(|a, b| {
            (a.severity, &a.file, a.line, a.column).cmp(&(b.severity, &b.file, b.line, b.column))
        });
        findings
    }
}
