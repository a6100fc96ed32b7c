//! Files of other API clients, which are not read. Each is told by name, with what to export.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    diagnostics::{Code, Diagnostic},
    prose::fixed_regex,
    source::Document,
};

static BRUNO: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\A\s*meta\s*\{\s*name:"));
/// A request line, after any comments and variables.
static HTTP_FILE: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"\A(?:\s*(?:#|//|@).*\n)*\s*(?:GET|POST|PUT|PATCH|DELETE|HEAD) +(?:https?://|\{\{|/)",
    )
});

/// A format, and the way from it to one that is read.
pub struct Foreign {
    name: &'static str,
    way_out: &'static str,
}

impl Foreign {
    pub fn of(spec: &Document) -> Option<Self> {
        let root = &spec.root;
        let has = |key: &str| root.get(key).is_some();
        let kind = root["type"].as_str().unwrap_or_default();
        let (name, way_out) = if has("openapi") || has("swagger") {
            return None;
        } else if has("apifoxProject") || has("apiCollection") {
            (
                "an Apifox project",
                "in Apifox, export the project as OpenAPI",
            )
        } else if root[0]["list"].is_array() {
            ("a YApi export", "in YApi, export the data as `swaggerjson`")
        } else if has("__export_format") || kind.contains("insomnia.rest") {
            (
                "an Insomnia export",
                "in Insomnia, export the collection as HAR",
            )
        } else if has("brunoConfig")
            || has("opencollection")
            || kind == "collection" && has("version")
            || root["items"].is_array() && has("environments")
            || BRUNO.is_match(&spec.text)
        {
            (
                "a Bruno collection",
                "in Bruno, export it as a Postman collection",
            )
        } else if root["requests"].is_array() && has("order") {
            (
                "a Postman collection in the old format 1",
                "import it into Postman, and export it as Collection v2.1",
            )
        } else if root["values"].is_array() && has("name") {
            (
                "a Postman environment",
                "name the collection, and keep this file beside it",
            )
        } else if HTTP_FILE.is_match(&spec.text) {
            (
                "an .http file",
                "in your editor, copy each request as curl, and put those in one file",
            )
        } else {
            return None;
        };
        Some(Self { name, way_out })
    }

    pub fn refusal(&self, spec: &Document) -> Diagnostic {
        let message = format!("this is {}, which is not read as a spec", self.name);
        Code::NotASpec.at(spec.start(), message).hint(self.way_out)
    }
}
