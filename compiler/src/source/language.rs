//! Tells what a source is written in, by how it starts; a file's name may be missing or wrong.

use std::sync::LazyLock;

use regex::Regex;
use tenon_bundle::sql::DatabaseAddress;

use crate::prose::fixed_regex;

/// What a document holds besides its text.
#[derive(Default)]
pub enum Language {
    /// JSON or YAML, parsed into the document's root.
    #[default]
    Data,
    Graphql,
    Proto,
    Xml,
    /// No text: what a gRPC server said of itself.
    Reflection(Reflection),
    /// No text: where a database is.
    Database(DatabaseAddress),
}

/// A gRPC server's answer to reflection.
#[derive(Default)]
pub struct Reflection {
    /// The full names of the services that it serves.
    pub services: Vec<String>,
    /// An encoded `FileDescriptorProto` for each file, in any order.
    pub files: Vec<Vec<u8>>,
}

// YAML's keys end in a colon, which none of these allow.
static PROTO: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r#"(?-u)\A(?://|/\*|(?:syntax|edition)\s*=|import\s*["']|(?:package|option|message|service)\s+[\w.]+\s*[;={])"#,
    )
});
static GRAPHQL: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r#"(?-u)\A(?:"""|(?u:"(?:[^"\\\n]|\\.)*")\s*[a-z]|(?:schema|directive)\s*[@{]|(?:type|interface|scalar|enum|input|union|extend)\s+\w)"#,
    )
});

/// JSON or XML that starts a line, after a few lines of something else: a comment, a reply's headers
/// or a PHP warning. No other language has such a line.
pub(super) static LATE_JSON: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#"\A(?:[^\n]*\n){1,30}(?:\[\s*)?\{\s*"[^"\n]+"\s*:"#));
static LATE_XML: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\A(?:[^\n]*\n){1,30}<\?xml "));

impl Language {
    pub(super) fn of(text: &str, file_name: &str) -> Self {
        let mut start = text.trim_start();
        while start.starts_with('#') {
            start = start
                .split_once('\n')
                .map_or("", |(_, rest)| rest.trim_start());
        }
        let extension = file_name
            .rsplit_once('.')
            .map(|(_, extension)| extension.to_lowercase());
        match (start.chars().next(), extension.as_deref()) {
            (Some('{' | '['), _) => Self::Data,
            (Some('<'), _) => Self::Xml,
            // The name settles what the start cannot: `enum A {` is both, and a first line may be broken.
            (_, Some("proto")) => Self::Proto,
            (_, Some("graphql" | "graphqls" | "gql")) => Self::Graphql,
            (_, Some("json" | "har" | "yaml" | "yml"))
                if !start.starts_with(char::is_alphabetic) =>
            {
                Self::Data
            }
            _ if LATE_XML.is_match(start) => Self::Xml,
            _ if LATE_JSON.is_match(start) && !GRAPHQL.is_match(start) => Self::Data,
            _ if PROTO.is_match(start) => Self::Proto,
            _ if GRAPHQL.is_match(start) => Self::Graphql,
            _ => Self::Data,
        }
    }
}
