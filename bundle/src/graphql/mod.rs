//! GraphQL as a bundle holds it: what a call needs to ask for other fields than its default ones.

mod aliases;
mod select;

pub use aliases::Aliases;
use indexmap::IndexMap;
pub use select::FieldFault;
use serde::{Deserialize, Serialize};

use crate::{Target, is_default};

/// The target of the paths that a call asks for. GraphQL keeps names with two underscores for
/// itself, so no variable has this one.
pub fn fields_target() -> Target {
    Target::field(["__fields".to_owned()])
}

/// The part of a generated document that a call may replace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChoice {
    /// The document as far as its root field's selection.
    pub start: String,
    /// The type that the root field gives.
    pub result: String,
    /// The paths that the default selection leaves out. `lines.*` stands for several in `lines`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
}

impl FieldChoice {
    /// The document that asks for `paths`.
    pub fn document(&self, types: &ResultTypes, paths: &[&str]) -> Result<String, FieldFault> {
        let selection = select::selection(types, &self.result, paths)?;
        Ok(format!("{}{selection} }}", self.start))
    }

    /// The paths that are left out, for a model to read.
    pub fn left_out_in_words(&self) -> String {
        const SHOWN: usize = 100;
        let shown: Vec<&str> = self.left_out.iter().take(SHOWN).map(|it| &**it).collect();
        let mut words = shown.join(", ");
        if self.left_out.len() > SHOWN {
            words += &format!(" and {} more", self.left_out.len() - SHOWN);
        }
        words
    }
}

/// The objects, interfaces and unions of one schema, by name. Any other type is a scalar. A bundle
/// stores them as JSON, in its descriptors.
pub type ResultTypes = IndexMap<String, ResultType>;

/// A type that has a selection.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ResultType {
    /// By name. A union has none.
    pub fields: IndexMap<String, ResultField>,
    /// The objects that an interface or a union can be.
    #[serde(skip_serializing_if = "is_default")]
    pub members: Vec<String>,
    /// For a page of a list, the keys that lead to its rows.
    #[serde(skip_serializing_if = "is_default")]
    pub rows: Vec<String>,
    /// Paths that go with any others, since they say that there is more or that something failed.
    #[serde(skip_serializing_if = "is_default")]
    pub always: Vec<String>,
}

/// A field of an object or an interface.
#[derive(Debug, Serialize, Deserialize)]
pub struct ResultField {
    /// As the schema writes it: `[Line!]!`.
    pub kind: String,
    /// What it is always given, with the brackets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arguments: String,
    /// When it can be selected.
    #[serde(default, skip_serializing_if = "is_default")]
    pub access: FieldAccess,
}

impl ResultField {
    /// The name of its type, inside any lists.
    fn type_name(&self) -> &str {
        self.kind.trim_matches(['[', ']', '!'])
    }
}

/// When a field can be selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldAccess {
    /// With its object's other scalars, or by name.
    #[default]
    Open,
    /// By name alone, since it is deprecated or needs a permission.
    ByName,
    /// Never, since a path has no place for its arguments.
    NeedsArguments,
    /// Never: it gives the schema's root, whose fields are tools that policy judges one by one.
    Root,
}
