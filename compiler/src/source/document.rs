//! One loaded file: its text, its parsed value, and the places in it.

use std::cell::{Cell, OnceCell};

use serde_json::Value;

use super::{Language, Origin, yaml::YamlKey};
use crate::diagnostics::{Code, Diagnostic, Diagnostics, Place};

/// A file of a compilation.
pub struct Document {
    /// Its position among the compilation's documents.
    pub index: usize,
    /// Where it came from.
    pub origin: Origin,
    /// Its text, without a byte order mark.
    pub text: String,
    /// The digest of its bytes.
    pub sha256: String,
    /// What it seems to be written in.
    pub language: Language,
    /// Null unless the language is data.
    pub root: Value,
    /// The data is JSON, and not YAML.
    pub is_json: bool,
    /// Why text that was taken for data is neither JSON nor YAML. A front end may still know it.
    pub syntax_fault: Option<Diagnostic>,
    pub(super) duplicate_keys: Vec<YamlKey>,
    pub(super) misindented_keys: Vec<YamlKey>,
    line_starts: OnceCell<Vec<usize>>,
    /// Its lines may hold credentials, so a diagnostic quotes none.
    pub(super) is_private: Cell<bool>,
}

impl Document {
    /// A document with no text yet.
    pub(super) fn new(index: usize, origin: &Origin, sha256: String) -> Self {
        Self {
            index,
            origin: origin.clone(),
            text: String::new(),
            sha256,
            language: Language::Data,
            root: Value::Null,
            is_json: false,
            syntax_fault: None,
            duplicate_keys: Vec::new(),
            misindented_keys: Vec::new(),
            line_starts: OnceCell::new(),
            is_private: Cell::new(false),
        }
    }

    /// Keeps its text out of diagnostics, which still give the line and the column.
    pub fn keep_private(&self) {
        self.is_private.set(true);
    }

    /// The place for a problem with the document as a whole.
    pub fn start(&self) -> Place {
        self.at(0)
    }

    /// The place at a byte offset in the text.
    pub fn at(&self, offset: usize) -> Place {
        Place::Text {
            document: self.index,
            offset,
        }
    }

    /// The line and the column both count from zero.
    pub fn at_line(&self, line: usize, column: usize) -> Place {
        let starts = self.line_starts.get_or_init(|| line_starts(&self.text));
        let start = starts.get(line).copied().unwrap_or(self.text.len());
        let before = self.text[start..].chars().take(column);
        self.at(start + before.map(char::len_utf8).sum::<usize>())
    }

    /// This document, unless its text could not be parsed.
    pub fn parsed(&self) -> Result<&Self, Diagnostic> {
        match &self.syntax_fault {
            Some(fault) => Err(fault.clone()),
            None => Ok(self),
        }
    }

    /// Reports each key that an object repeats.
    pub fn report_duplicate_keys(&self, code: Code, diagnostics: &Diagnostics) {
        for YamlKey { key, offset } in &self.duplicate_keys {
            let fault = code.at(self.at(*offset), format!("`{key}` is given twice"));
            diagnostics.push(fault.hint("remove or rename one; the last one hides the first"));
        }
    }

    /// Reports each key that is indented with an invisible character. YAML makes that part of the
    /// name, so the file parses and what is under the key is lost.
    pub fn report_misindented_keys(&self, diagnostics: &Diagnostics) {
        for YamlKey { key, offset } in &self.misindented_keys {
            let code_point = key.chars().next().map_or(0, u32::from);
            let message = format!("this key begins with a stray character, U+{code_point:04X}");
            let fault = Code::StrayCharacter.at(self.at(*offset), message);
            diagnostics
                .push(fault.hint("most editors do not show it; retype the line's indentation"));
        }
    }
}

fn line_starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    for (end, _) in text.match_indices('\n') {
        starts.push(end + 1);
    }
    starts
}
