//! Finds the operation that a tool or a step names.

use tenon_bundle::{route, text::suggest};

use super::ToolBuilder;
use crate::{
    diagnostics::{Code, Trail},
    prose::sentences,
};

/// `get  /orders` as `GET /orders`. An id stays as it is.
pub fn normal_label(written: &str) -> String {
    match written.trim().split_once(' ') {
        Some((method, route)) => format!("{} {}", method.to_uppercase(), route.trim()),
        None => written.trim().to_owned(),
    }
}

impl ToolBuilder<'_> {
    /// The index of the operation that `wanted` names: by method and path, id, or tool name.
    pub(super) fn find(&self, wanted: &str, at: Trail<'_>) -> Option<usize> {
        let wanted = wanted.trim();
        match self.matching(wanted).as_slice() {
            [only] => return Some(*only),
            [] => self.report_unknown(wanted, at),
            several => {
                let labels = several.iter().map(|&index| &*self.operations[index].label);
                let message = format!("several operations have the id `{wanted}`");
                self.report(Code::UnknownOperation, at, message, suggest("", labels));
            }
        }
        None
    }

    /// The index of each operation that `wanted` may name.
    pub(super) fn matching(&self, wanted: &str) -> Vec<usize> {
        let wanted = wanted.trim();
        let label = normal_label(wanted);
        let mut found = Vec::new();
        for (index, operation) in self.operations.iter().enumerate() {
            if operation.label == label || operation.id.as_deref() == Some(wanted) {
                found.push(index);
            }
        }
        if found.is_empty() {
            let of_the_spec = &self.names[..self.described];
            found.extend(of_the_spec.iter().position(|name| name == wanted));
        }
        found
    }

    fn report_unknown(&self, wanted: &str, at: Trail<'_>) {
        if self.described == 0 {
            // A label that failed to declare itself has had its own report.
            if !wanted.contains(' ') {
                let message = format!("there is no spec to find `{wanted}` in");
                let hint = "write it as `GET /orders/{id}` or `RPC order.read`; or add `spec:`, or pass --spec";
                self.report(Code::UnknownOperation, at, message, hint);
            }
            return;
        }
        let mut known = Vec::new();
        for operation in &self.operations[..self.described] {
            match &operation.id {
                Some(id) if !wanted.contains('/') => known.push(id.as_str()),
                _ => known.push(operation.label.as_str()),
            }
        }
        // The same route with other names for its variables is surely the one.
        let route = route::skeleton(&normal_label(wanted));
        let twin = known.iter().find(|known| route::skeleton(known) == route);
        let mut hint = suggest(twin.unwrap_or(&wanted), known.iter().copied());
        if twin.is_none() && wanted.contains(" /") {
            hint = sentences([
                &hint,
                "If the API has it all the same, add `declared: true`",
            ]);
        }
        let message = format!("the spec has no operation `{wanted}`");
        self.report(Code::UnknownOperation, at, message, hint);
    }
}
