//! The ways in: MCP over stdio and HTTP, and the team server. Nothing else imports this.

pub mod mcp;
pub mod team;
