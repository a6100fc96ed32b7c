//! Finds operations: by `include` and `exclude`, or by the name that a tool gives.

use tenon_bundle::text::{glob_matches, suggest};

use super::Builder;
use crate::{
    config::keys::{Filter, Include},
    diagnostics::{Code, Trail},
    frontends::openapi,
    ir::Operation,
};

impl<'a> Builder<'a> {
    /// The operations to serve as they are.
    pub(super) fn included(&self, at: Trail<'_>) -> Vec<usize> {
        let all = 0..self.operations.len();
        let mut included: Vec<_> = match &self.config.include {
            Some(Include::Some(filter)) => {
                self.report_unused(filter, at.key("include"));
                let is_included = |index: &usize| {
                    let [picks @ .., method] = self.fits(filter, *index);
                    (picks.contains(&Some(true)) || picks == [None; 3]) && method != Some(false)
                };
                all.filter(is_included).collect()
            }
            None if !self.config.tools.is_empty() => Vec::new(),
            _ => all.collect(),
        };
        if let Some(filter) = &self.config.exclude {
            self.report_unused(filter, at.key("exclude"));
            // Any one glob excludes: of the two readings, this one exposes less.
            included.retain(|index| !self.fits(filter, *index).contains(&Some(true)));
        }
        included
    }

    /// For each key that the filter gives, whether one of its globs fits the operation.
    fn fits(&self, filter: &Filter, index: usize) -> [Option<bool>; 4] {
        globs(filter).map(|(key, globs)| {
            let texts = self.texts(key, index);
            (!globs.is_empty()).then(|| {
                globs
                    .iter()
                    .any(|glob| texts.iter().any(|text| glob_matches(glob, text)))
            })
        })
    }

    fn texts(&self, key: &str, index: usize) -> Vec<&'a str> {
        let operation = &self.operations[index];
        match key {
            "tags" => operation.tags.iter().map(String::as_str).collect(),
            "paths" => vec![&operation.path],
            "methods" => vec![&operation.method],
            _ => [&operation.label, &self.names[index]]
                .into_iter()
                .chain(&operation.id)
                .map(String::as_str)
                .collect(),
        }
    }

    fn report_unused(&self, filter: &Filter, at: Trail<'_>) {
        // No operation need have the method, but a misspelt one would leave deletions exposed.
        let methods = || {
            openapi::METHODS.into_iter().chain(
                self.operations
                    .iter()
                    .map(|operation| operation.method.as_str()),
            )
        };
        for (index, glob) in filter
            .methods
            .iter()
            .enumerate()
            .filter(|(_, glob)| !methods().any(|method| glob_matches(glob, method)))
        {
            let fault = Code::InvalidValue.at(
                at.key("methods").index(index),
                format!("`{glob}` is not an HTTP method"),
            );
            self.syntax
                .diagnostics
                .push(fault.hint(suggest(glob, openapi::METHODS)));
        }
        for (key, globs) in globs(filter)
            .into_iter()
            .filter(|(key, globs)| *key != "methods" && !globs.is_empty())
        {
            let texts: indexmap::IndexSet<_> = (0..self.operations.len())
                .flat_map(|index| self.texts(key, index))
                .collect();
            for (index, glob) in globs
                .iter()
                .enumerate()
                .filter(|(_, glob)| !texts.iter().any(|text| glob_matches(glob, text)))
            {
                let fault = Code::UnusedFilter.at(
                    at.key(key).index(index),
                    format!("`{glob}` matches no operation"),
                );
                self.syntax
                    .diagnostics
                    .push(fault.hint(suggest(glob, texts.iter().copied())));
            }
        }
    }

    /// The index of the operation that `wanted` names: by method and path, id, or tool name.
    pub(super) fn find(&self, wanted: &str, at: Trail<'_>) -> Option<usize> {
        let wanted = wanted.trim();
        let label = wanted
            .split_once(' ')
            .map_or(wanted.to_owned(), |(method, path)| {
                format!("{} {}", method.to_uppercase(), path.trim())
            });
        let matching = |is_it: &dyn Fn(usize, &Operation) -> bool| -> Vec<usize> {
            (0..self.operations.len())
                .filter(|index| is_it(*index, &self.operations[*index]))
                .collect()
        };
        let mut found = matching(&|_, operation| {
            operation.label == label || operation.id.as_deref() == Some(wanted)
        });
        if found.is_empty() {
            found = matching(&|index, _| self.names[index] == wanted);
        }
        let (message, hint) = match found.as_slice() {
            [only] => return Some(*only),
            [] => {
                let written_alike = |operation: &'a Operation| {
                    if wanted.contains('/') {
                        &operation.label
                    } else {
                        operation.id.as_ref().unwrap_or(&operation.label)
                    }
                };
                let known = self
                    .operations
                    .iter()
                    .map(written_alike)
                    .map(String::as_str);
                let route = |label: &'_ str| {
                    label
                        .split(['{', '}'])
                        .step_by(2)
                        .collect::<Vec<_>>()
                        .join("{}")
                };
                let twin = known.clone().find(|known| route(known) == route(&label));
                (
                    format!("the spec has no operation `{wanted}`"),
                    suggest(twin.unwrap_or(wanted), known),
                )
            }
            several => {
                let labels = several
                    .iter()
                    .map(|index| self.operations[*index].label.as_str());
                (
                    format!("several operations have the id `{wanted}`"),
                    suggest("", labels),
                )
            }
        };
        self.syntax
            .diagnostics
            .push(Code::UnknownOperation.at(at, message).hint(hint));
        None
    }
}

fn globs(filter: &Filter) -> [(&'static str, &[String]); 4] {
    [
        ("tags", &filter.tags),
        ("operations", &filter.operations),
        ("paths", &filter.paths),
        ("methods", &filter.methods),
    ]
}
