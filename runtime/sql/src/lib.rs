//! The SQL backend: PostgreSQL, MySQL and SQLite.
//!
//! `call` turns a step into a statement, `bind` gives that its values, and `pool` lends it a session
//! of one of the `drivers`, which writes what comes back into `rows`.

mod account;
mod backend;
mod bind;
mod call;
mod database;
mod drivers;
mod examine;
mod fault;
mod pool;
mod reads;
mod rows;
mod schema;

pub use backend::SqlBackend;
pub use drivers::TlsSetup;
