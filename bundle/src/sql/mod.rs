//! What the compiler and the runtime must both know of databases: where one is, what a statement's
//! parameters are, and whether it only reads.

mod address;
mod counterpart;
mod functions;
mod passwords;
mod reading;
mod statement;

pub use address::{AddressError, DatabaseAddress, UrlLogin};
pub use counterpart::{ColumnRef, Counterpart};
pub use passwords::without_password;
use serde::{Deserialize, Serialize};
pub use statement::{Piece, Placement, SqlError, SqlStatement};

/// A kind of database, with its way of writing SQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// PostgreSQL.
    Postgres,
    /// MySQL and MariaDB.
    Mysql,
    /// A SQLite file.
    Sqlite,
}

impl Dialect {
    /// Its name, for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Postgres => "PostgreSQL",
            Self::Mysql => "MySQL",
            Self::Sqlite => "SQLite",
        }
    }
}

/// What a step asks of a database.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SqlRequest {
    /// The tables that fit `body.queries`.
    SearchTables,
    /// The tables in `body.names`.
    DescribeTables,
    /// The caller's own statement in `body.sql`, with its parameters in `body.params`.
    Query,
    /// A statement of the connector. The `body.*` targets are its parameters.
    Named(String),
}

impl SqlRequest {
    /// Whether the caller, and not the connector, decides what is read and what it is called.
    pub fn is_free_form(&self) -> bool {
        !matches!(self, Self::Named(_))
    }
}
