//! The MCP protocol's own rules, over stdio.
