//! The identity of an operation, as a policy names it and a person reads it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What stands in the place of an HTTP method for a remote procedure.
pub const RPC: &str = "RPC";
const SEPARATOR: &str = ", ";

/// `GET /orders/{id}`, `RPC order.read`, or a bare name such as a SOAP operation's. For a tool with
/// several steps it holds each in turn, and its parts are those of the first with the rest after it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OperationLabel(String);

impl OperationLabel {
    /// The label of `operations`, called one after another.
    pub fn in_turn<'a>(operations: impl IntoIterator<Item = &'a str>) -> Self {
        Self(Vec::from_iter(operations).join(SEPARATOR))
    }

    /// The label as it is stored and shown.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The HTTP method, or [`RPC`]. A bare name has none.
    pub fn method(&self) -> Option<&str> {
        Some(self.0.split_once(' ')?.0)
    }

    /// What follows the method, or else the bare name.
    pub fn route(&self) -> &str {
        self.0.split_once(' ').map_or(&self.0, |(_, route)| route)
    }

    /// The path, from its first slash, if it has one.
    pub fn path(&self) -> Option<&str> {
        self.0.get(self.0.find(" /")? + 1..)
    }

    /// The path, if the operation is a request with this HTTP method.
    pub fn path_for(&self, method: &str) -> Option<&str> {
        self.route_for(method).filter(|path| path.starts_with('/'))
    }

    /// The name of the procedure, if the operation is a remote one.
    pub fn remote_method(&self) -> Option<&str> {
        self.route_for(RPC)
    }

    /// Each operation that it holds.
    pub fn each(&self) -> impl Iterator<Item = Self> {
        self.0.split(SEPARATOR).map(Self::from)
    }

    /// The operations after the first, if there are several.
    pub fn later(&self) -> Option<&str> {
        Some(self.0.split_once(SEPARATOR)?.1)
    }

    fn route_for(&self, method: &str) -> Option<&str> {
        (self.method()? == method).then(|| self.route())
    }
}

impl From<&str> for OperationLabel {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Display for OperationLabel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::OperationLabel;

    #[test]
    fn a_label_gives_its_parts() {
        let request = OperationLabel::from("GET /orders/{id}");
        assert_eq!(request.path_for("GET"), Some("/orders/{id}"));
        assert_eq!(request.path_for("POST"), None);
        assert_eq!(request.remote_method(), None);

        let procedure = OperationLabel::from("RPC order.read");
        assert_eq!(procedure.remote_method(), Some("order.read"));
        assert_eq!(procedure.path(), None);

        let bare = OperationLabel::from("GetOrder");
        assert_eq!((bare.method(), bare.route()), (None, "GetOrder"));
    }

    #[test]
    fn several_operations_are_stored_as_one_text() {
        let steps = OperationLabel::in_turn(["GET /a", "RPC b", "C"]);
        assert_eq!(serde_json::json!(steps), "GET /a, RPC b, C");
        assert_eq!(steps.later(), Some("RPC b, C"));
        assert_eq!(steps.each().nth(1), Some("RPC b".into()));
    }
}
