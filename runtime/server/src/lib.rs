//! The engine as an MCP server: over standard input for one person, and over HTTP for a team, with
//! the store that a team's replicas share, and the page at which a person reviews changes.

pub mod mcp;
mod postgres;
pub mod review;
pub mod team;

pub use postgres::Postgres;
