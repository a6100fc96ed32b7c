//! A GraphQL request among the examples. Its document says what it does, as a path would, so each
//! document is a route of its own.

use std::sync::LazyLock;

use apollo_compiler::ast::{self, Definition, OperationDefinition};
use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use super::body::ParsedBody;
use crate::{
    frontends::openapi::graphql_document::{self, root_fields},
    prose::fixed_regex,
};

/// A text, or else a `{{variable}}` that stands for a whole value.
static TEXT: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#"(?s)""".*?"""|"(?:[^"\\\n]|\\.)*"|#[^\n]*|\{\{[\w$.-]+\}\}"#));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"([:\[,] ?)-?[0-9][0-9.]*"));
/// What stands in the place of a value that was written into a document.
const BLANK: &str = "\"…\"";

/// The document that one request sent.
pub struct SentDocument {
    /// Its operation's name, or else its first field's.
    pub name: String,
    /// On one line, with its operation first, and a blank for each value that was one record's.
    pub text: String,
    /// The schema of each variable that it declares, and whether that is required.
    variables: Vec<(String, Value, bool)>,
}

impl SentDocument {
    /// Takes the document out of a body, which keeps what a caller has to give: the variables, or
    /// if the document has blanks, all of it.
    pub fn take(body: &mut ParsedBody) -> Option<Self> {
        let ParsedBody::Json(Value::Object(sent)) = body else {
            return None;
        };
        let is_of_graphql =
            |key: &String| ["query", "variables", "operationName"].contains(&&**key);
        if !sent.keys().all(is_of_graphql) {
            return None;
        }
        let document = Self::read(sent.get("query")?.as_str()?)?;
        let variables = sent.shift_remove("variables").filter(Value::is_object);
        let variables = variables.unwrap_or_else(|| Map::new().into());
        *body = ParsedBody::Json(match document.is_whole() {
            true => variables,
            false => json!({"query": "", "variables": variables}),
        });
        Some(document)
    }

    /// Nothing unless the text is a document with exactly one query or mutation.
    fn read(written: &str) -> Option<Self> {
        let blanked = TEXT.replace_all(
            written,
            |found: &Captures<'_>| {
                if found[0].starts_with('#') { "" } else { BLANK }
            },
        );
        let mut document = ast::Document::parse(blanked, "").ok()?;
        let is_a_fragment = |it: &Definition| it.as_operation_definition().is_none();
        document.definitions.sort_by_key(is_a_fragment);
        let (first, others) = document.definitions.split_first()?;
        let operation = first.as_operation_definition()?;
        if operation.operation_type.is_subscription() || !others.iter().all(is_a_fragment) {
            return None;
        }
        let mut text = document.serialize().no_indent().to_string();
        // In a query a number is a page's size, but in a mutation it is a record or an amount.
        if operation.operation_type.is_mutation() {
            text = NUMBER
                .replace_all(&text, format!("${{1}}{BLANK}"))
                .into_owned();
        }
        let name = operation.name.as_ref().or(root_fields(operation).next())?;
        Some(Self {
            name: name.to_string(),
            variables: variables(operation),
            text,
        })
    }

    /// Whether it can be sent as it is.
    fn is_whole(&self) -> bool {
        !self.text.contains(BLANK)
    }

    /// Adds itself to the OpenAPI operation that was inferred from its requests.
    pub fn describe(&self, operation: &mut Value) {
        let bodies = operation["requestBody"]["content"].as_object_mut();
        let Some(body) = bodies.and_then(|bodies| bodies.values_mut().next()) else {
            return;
        };
        let schema = &mut body["schema"];
        if !self.is_whole() {
            let words = format!("This document, with its blanks filled in: {}", self.text);
            schema["properties"]["query"] = json!({"type": "string", "description": words});
            schema["required"] = json!(["query"]);
            return;
        }
        let mut fields = Map::new();
        let mut required = Vec::new();
        for (name, declared, is_required) in &self.variables {
            let seen = schema["properties"]
                .get(name)
                .filter(|it| it.get("type").is_some());
            fields.insert(name.clone(), seen.unwrap_or(declared).clone());
            required.extend(is_required.then_some(name));
        }
        *schema = json!({"type": "object", "properties": fields, "required": required});
        operation["requestBody"]["required"] = true.into();
        operation[graphql_document::EXTENSION] = self.text.as_str().into();
        if let Some(operation) = operation
            .as_object_mut()
            .filter(|_| self.variables.is_empty())
        {
            operation.shift_remove("requestBody");
        }
    }
}

fn variables(operation: &OperationDefinition) -> Vec<(String, Value, bool)> {
    let mut variables = Vec::new();
    for variable in &operation.variables {
        let schema = json!({"description": format!("Of the GraphQL type {}", variable.ty)});
        let is_required = variable.ty.is_non_null() && variable.default_value.is_none();
        variables.push((variable.name.to_string(), schema, is_required));
    }
    variables
}
