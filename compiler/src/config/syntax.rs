//! The small languages inside connector.yaml: targets, expressions and templates.

use indexmap::IndexMap;
use serde_json::Value;
use tenon_bundle::{Expr, JsonTemplate, ResponseRules, Target, Template, Var, text::suggest};

use super::keys::Response;
use crate::diagnostics::{Code, Diagnostics, Trail};

/// Parses one text at a time, and reports what is wrong with it.
#[derive(Clone)]
pub struct Syntax<'a> {
    pub diagnostics: &'a Diagnostics,
    /// What templates may read: each root, and the names under it.
    roots: IndexMap<&'static str, Vec<String>>,
}

impl<'a> Syntax<'a> {
    pub fn new(vars: &IndexMap<String, Var>, diagnostics: &'a Diagnostics) -> Self {
        Self {
            diagnostics,
            roots: IndexMap::from([("vars", vars.keys().cloned().collect())]),
        }
    }

    pub fn with_root(
        &self,
        root: &'static str,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let mut wider = self.clone();
        wider
            .roots
            .insert(root, names.into_iter().map(Into::into).collect());
        wider
    }

    pub fn target(&self, text: &str, at: Trail<'_>) -> Option<Target> {
        let target =
            text.trim()
                .parse::<Target>()
                .and_then(|target| match target.is_framing_header() {
                    true => Err(format!("`{target}` belongs to the HTTP client")),
                    false => Ok(target),
                });
        self.diagnostics.ok(target.map_err(|cause| {
            Code::UnknownTarget
                .at(at, cause)
                .hint("write a target such as `query.status` or `body.order.id`")
        }))
    }

    pub fn expr(&self, text: &str, at: Trail<'_>) -> Option<Expr> {
        if ["==", "!="]
            .iter()
            .flat_map(|operator| text.split(operator).skip(1))
            .any(|right| right.trim_start().starts_with('"'))
        {
            let fault = Code::SuspectMapping.at(
                at,
                "in JMESPath, double quotes name a field, so this compares two fields",
            );
            self.diagnostics
                .push(fault.hint("to compare with text, put it in 'single quotes'"));
        }
        let hint = "text goes in 'single quotes', and a number in `backticks`";
        self.diagnostics.ok(text
            .parse()
            .map_err(|cause: String| Code::InvalidExpression.at(at, cause).hint(hint)))
    }

    /// A template whose paths the caller checks.
    pub fn free_template(&self, text: &str, at: Trail<'_>) -> Option<Template> {
        self.diagnostics.ok(text
            .parse()
            .map_err(|cause: String| Code::InvalidTemplate.at(at, cause)))
    }

    pub fn template(&self, text: &str, at: Trail<'_>) -> Option<Template> {
        self.free_template(text, at)
            .inspect(|template| self.check_roots(template, at))
    }

    pub fn templates(
        &self,
        texts: &IndexMap<String, String>,
        at: Trail<'_>,
    ) -> IndexMap<String, Template> {
        texts
            .iter()
            .filter_map(|(key, text)| Some((key.clone(), self.template(text, at.key(key))?)))
            .collect()
    }

    pub fn json_template(&self, value: &Value, at: Trail<'_>) -> Option<JsonTemplate> {
        let parsed =
            JsonTemplate::parse(value).map_err(|cause| Code::InvalidTemplate.at(at, cause));
        let parsed = self.diagnostics.ok(parsed)?;
        parsed
            .templates()
            .into_iter()
            .for_each(|template| self.check_roots(template, at));
        Some(parsed)
    }

    pub fn response(&self, rules: &Response, at: Trail<'_>) -> ResponseRules {
        let expr = |text: &Option<String>, key| self.expr(text.as_ref()?, at.key(key));
        let errors = rules.errors.iter().filter_map(|(code, text)| {
            Some((
                *code,
                self.expr(text, at.key("errors").key(&code.to_string()))?,
            ))
        });
        ResponseRules {
            ok: expr(&rules.ok, "ok"),
            errors: errors.collect(),
            message: expr(&rules.message, "message"),
            data: expr(&rules.data, "data"),
            xml: rules.xml == Some(true),
        }
    }

    /// The warnings that an `allow` list names.
    pub fn allowed_codes(&self, names: &[String], at: Trail<'_>) -> Vec<Code> {
        let allowable = Code::ALL
            .iter()
            .copied()
            .filter(|code| code.severity() != crate::Severity::Error);
        let code = |(index, name): (usize, &String)| {
            let found = allowable
                .clone()
                .find(|code| code.as_str() == name.to_lowercase().replace('_', "-"));
            self.diagnostics.ok(found.ok_or_else(|| {
                let fault = Code::InvalidValue.at(
                    at.index(index),
                    format!("`{name}` is not the code of a warning"),
                );
                fault.hint(suggest(name, allowable.clone().map(Code::as_str)))
            }))
        };
        names.iter().enumerate().filter_map(code).collect()
    }

    fn check_roots(&self, template: &Template, at: Trail<'_>) {
        for path in template.paths() {
            let mut parts = path.split('.');
            let (root, name) = (parts.next().unwrap_or_default(), parts.next());
            let fault = match (self.roots.get(root), name) {
                (None, _) => (
                    format!("`{root}` cannot be read here"),
                    suggest(root, self.roots.keys().copied()),
                ),
                (Some(names), Some(name)) if !names.iter().any(|known| known == name) => (
                    format!("`{root}` has no `{name}`"),
                    suggest(name, names.iter().map(String::as_str)),
                ),
                _ => continue,
            };
            self.diagnostics
                .push(Code::UnknownRoot.at(at, fault.0).hint(fault.1));
        }
    }
}
