//! Postman collections, HAR files and curl commands as sources.
