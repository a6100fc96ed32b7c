//! Connectors whose operations declare themselves.
