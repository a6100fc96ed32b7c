//! What a database says of its own tables: for search, for descriptions, and for a misspelt name.

mod catalog;
mod describe;
mod nearest;
mod queries;
mod wanted;

pub use catalog::Catalogs;
pub use describe::describe;
pub use nearest::nearest_name;
pub use queries::Queries;
use serde::Deserialize;
pub use wanted::KnownColumns;

/// A table or a view.
#[derive(Deserialize)]
struct DatabaseTable {
    /// Empty where the database has only one.
    space: String,
    name: String,
    /// As a statement must write it.
    written: String,
    kind: String,
    comment: String,
}

#[derive(Deserialize)]
struct TableColumn {
    space: String,
    owner: String,
    name: String,
    kind: String,
    /// 1 if it cannot be null.
    required: u8,
    comment: String,
}
