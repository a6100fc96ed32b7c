//! Collects problems during a compilation, and says where each is at the end.
//!
//! A problem remembers only the address of its node. Carrying a path or a span through every
//! step would cost each clean spec time; lines are found afterwards, in one pass.

mod code;
mod render;

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
};

pub use code::{Code, Severity};
use indexmap::IndexMap;
pub use render::render_findings;
use serde::Serialize;
use serde_json::Value;

use crate::prose::sentences;

/// Where a problem is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A node of a loaded document, by address.
    Node(usize),
    /// A line, counted from one, of the text that a node holds.
    Line { node: usize, line: usize },
    /// A byte offset in the text of a loaded document.
    Text { document: usize, offset: usize },
    /// In no document.
    Nowhere,
}

impl Place {
    /// A line, counted from one, of the text that `node` holds.
    pub fn line_of(node: &Value, line: usize) -> Self {
        let node = std::ptr::from_ref(node).addr();
        Self::Line { node, line }
    }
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
    /// The value of `key` in any letter case, or else this node.
    pub fn key(self, key: &str) -> Self {
        self.child(key).unwrap_or(self)
    }

    /// The value of `key` in any letter case, if there is one.
    pub fn child(self, key: &str) -> Option<Self> {
        let object = self.0.as_object()?;
        if let Some(exact) = object.get(key) {
            return Some(Self(exact));
        }
        for (name, value) in object {
            if name.eq_ignore_ascii_case(key) {
                return Some(Self(value));
            }
        }
        None
    }

    /// The item at `index`, or else this node.
    pub fn index(self, index: usize) -> Self {
        Self(self.0.get(index).unwrap_or(self.0))
    }
}

impl From<Trail<'_>> for Place {
    fn from(trail: Trail<'_>) -> Self {
        trail.0.into()
    }
}

/// A problem, before its line is known.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub hint: String,
    pub place: Place,
}

impl Code {
    /// A problem of this kind, with no hint yet.
    pub(crate) fn at(self, place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            code: self,
            severity: self.severity(),
            message: message.into(),
            hint: String::new(),
            place: place.into(),
        }
    }
}

impl Diagnostic {
    /// Makes an error of a warning that leaves a guard open. `allow` still accepts it.
    pub fn unless_allowed(self) -> Self {
        let way_out = format!("If that is meant, add `allow: [{}]`", self.code.as_str());
        Self {
            severity: Severity::Error,
            hint: sentences([self.hint.as_str(), &way_out]),
            ..self
        }
    }

    /// Adds what to do next.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: hint.into(),
            ..self
        }
    }
}

/// Finds places in the documents that they point into.
pub trait Locate {
    /// The position of each wanted place that is in a document.
    fn positions(&self, wanted: &HashSet<Place>) -> HashMap<Place, FilePosition>;
}

/// A place, as a person looks for it. Lines and columns count from one.
pub struct FilePosition {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub snippet: Snippet,
}

/// The text of a line around a position.
#[derive(Clone, Debug)]
pub struct Snippet {
    pub text: String,
    /// The position's byte offset in the text.
    pub start: usize,
}

/// A diagnostic with its position, as it is printed.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// How serious it is.
    pub severity: Severity,
    /// Its kind.
    pub code: Code,
    /// What is wrong.
    pub message: String,
    /// What to do about it; it may be empty.
    pub hint: String,
    /// The path or URL of the document.
    pub file: Option<String>,
    /// Counted from one.
    pub line: Option<usize>,
    /// Counted from one, in characters.
    pub column: Option<usize>,
    /// How many places have this very problem; the position is the first one's.
    pub count: usize,
    #[serde(skip)]
    pub(crate) snippet: Option<Snippet>,
}

/// One problem, and every place that has it.
struct Group {
    first: Diagnostic,
    places: HashSet<Place>,
}

impl Group {
    fn into_finding(self, position: Option<&FilePosition>) -> Finding {
        let mut finding = Finding {
            severity: self.first.severity,
            code: self.first.code,
            message: self.first.message.replace(char::is_control, " "),
            hint: self.first.hint.replace(char::is_control, " "),
            file: None,
            line: None,
            column: None,
            count: self.places.len(),
            snippet: None,
        };
        if let Some(position) = position {
            finding.file = Some(position.file.clone());
            finding.line = Some(position.line);
            finding.column = Some(position.column);
            finding.snippet = Some(position.snippet.clone());
        }
        finding
    }
}

/// Every problem of one compilation so far.
#[derive(Default)]
pub struct Diagnostics {
    list: RefCell<Vec<Diagnostic>>,
    allowed: RefCell<HashSet<Code>>,
}

impl Diagnostics {
    /// Reports a problem.
    pub fn push(&self, diagnostic: Diagnostic) {
        self.list.borrow_mut().push(diagnostic);
    }

    /// Reports the error, if any, so that the caller can go on and find more.
    pub fn ok<T>(&self, result: Result<T, Diagnostic>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(diagnostic) => {
                self.push(diagnostic);
                None
            }
        }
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
        for diagnostic in list.split_off(before) {
            if !codes.contains(&diagnostic.code) {
                list.push(diagnostic);
            }
        }
        result
    }

    /// Whether there is an error, or under `strict` a warning that is not allowed.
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
            .any(|found| found.severity <= mildest && !allowed.contains(&found.code))
    }

    /// Groups repeats, and orders the rest by severity and then as the files have them.
    pub fn finish(self, documents: &dyn Locate, errors_only: bool) -> Vec<Finding> {
        let allowed = self.allowed.into_inner();
        let mut groups: IndexMap<_, Group> = IndexMap::new();
        for found in self.list.into_inner() {
            let is_error = found.severity == Severity::Error;
            if (errors_only && !is_error) || allowed.contains(&found.code) {
                continue;
            }
            // Each error needs its own fix, so each keeps its own line.
            let place = found.place;
            let key = (found.code, found.message.clone(), is_error.then_some(place));
            let group = groups.entry(key).or_insert(Group {
                first: found,
                places: HashSet::new(),
            });
            group.places.insert(place);
        }
        let wanted = groups.values().map(|group| group.first.place).collect();
        let positions = documents.positions(&wanted);
        let mut findings = Vec::new();
        for group in groups.into_values() {
            let position = positions.get(&group.first.place);
            findings.push(group.into_finding(position));
        }
        findings.sort_by(|a, b| {
            (a.severity, &a.file, a.line, a.column).cmp(&(b.severity, &b.file, b.line, b.column))
        });
        findings
    }
}
