//! The small languages inside connector.yaml: targets, expressions and templates.

use std::fmt::Display;

use indexmap::IndexMap;
use serde_json::Value;
use tenon_bundle::{Expr, JsonTemplate, ResponseRules, Target, Template, Var, text::suggest};

use super::keys::Response;
use crate::diagnostics::{Code, Diagnostics, Severity, Trail};

/// Parses one text at a time, and reports what is wrong with it.
#[derive(Clone)]
pub struct Syntax<'a> {
    pub diagnostics: &'a Diagnostics,
    /// What templates may read: each root, and the names under it.
    roots: IndexMap<&'static str, Vec<String>>,
}

impl<'a> Syntax<'a> {
    /// For templates that may read `vars`.
    pub fn new(vars: &IndexMap<String, Var>, diagnostics: &'a Diagnostics) -> Self {
        Self {
            diagnostics,
            roots: IndexMap::from([("vars", vars.keys().cloned().collect())]),
        }
    }

    /// The same, with one more root that templates may read.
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

    /// A place in a request.
    pub fn target(&self, text: &str, at: Trail<'_>) -> Option<Target> {
        let cause = match text.trim().parse::<Target>() {
            Ok(target) if !target.is_framing_header() => return Some(target),
            Ok(target) => format!("`{target}` belongs to the HTTP client"),
            Err(cause) => cause.to_string(),
        };
        let hint = "write a target such as `query.status`, `body.order.id` or `body[0]`";
        self.diagnostics
            .push(Code::UnknownTarget.at(at, cause).hint(hint));
        None
    }

    /// A JMESPath expression.
    pub fn expr(&self, text: &str, at: Trail<'_>) -> Option<Expr> {
        if compares_with_double_quotes(text) {
            let message = "in JMESPath, double quotes name a field, so this compares two fields";
            let hint = "to compare with text, put it in 'single quotes'";
            self.diagnostics
                .push(Code::SuspectMapping.at(at, message).hint(hint));
        }
        match text.parse::<Expr>() {
            Ok(expr) => {
                if expr.reads_into_a_negation() {
                    let message = "in JMESPath, `!a.b` means `(!a).b`, which is always null";
                    let hint = "put the whole path in brackets, as in `!(a.b)`";
                    self.diagnostics
                        .push(Code::SuspectMapping.at(at, message).hint(hint));
                }
                Some(expr)
            }
            Err(cause) => {
                let hint = "text goes in 'single quotes', and a number in `backticks`";
                self.diagnostics
                    .push(Code::InvalidExpression.at(at, cause.to_string()).hint(hint));
                None
            }
        }
    }

    /// A template whose paths the caller checks.
    pub fn free_template(&self, text: &str, at: Trail<'_>) -> Option<Template> {
        self.checked_template(text.parse(), at)
    }

    /// A template over the roots that may be read here.
    pub fn template(&self, text: &str, at: Trail<'_>) -> Option<Template> {
        let template = self.free_template(text, at)?;
        self.check_roots(&template, at);
        Some(template)
    }

    /// A template for each key.
    pub fn templates(
        &self,
        texts: &IndexMap<String, String>,
        at: Trail<'_>,
    ) -> IndexMap<String, Template> {
        let mut templates = IndexMap::new();
        for (key, text) in texts {
            if let Some(template) = self.template(text, at.key(key)) {
                templates.insert(key.clone(), template);
            }
        }
        templates
    }

    /// A value whose texts are templates.
    pub fn json_template(&self, value: &Value, at: Trail<'_>) -> Option<JsonTemplate> {
        let parsed = self.checked_template(JsonTemplate::parse(value), at)?;
        for template in parsed.templates() {
            self.check_roots(template, at);
        }
        Some(parsed)
    }

    /// The rules under `response`.
    pub fn response(&self, rules: &Response, at: Trail<'_>) -> ResponseRules {
        let mut errors = IndexMap::new();
        for (code, text) in &rules.errors {
            if let Some(expr) = self.expr(text, at.key("errors").key(&code.to_string())) {
                errors.insert(*code, expr);
            }
        }
        let expr = |text: &Option<String>, key| self.expr(text.as_ref()?, at.key(key));
        ResponseRules {
            ok: expr(&rules.ok, "ok"),
            errors,
            message: expr(&rules.message, "message"),
            data: expr(&rules.data, "data"),
            xml: rules.xml == Some(true),
        }
    }

    /// The warnings that an `allow` list names.
    pub fn allowed_codes(&self, names: &[String], at: Trail<'_>) -> Vec<Code> {
        let mut allowable = IndexMap::new();
        for &code in Code::ALL {
            if code.severity() != Severity::Error {
                allowable.insert(code.as_str(), code);
            }
        }
        let mut codes = Vec::new();
        for (index, name) in names.iter().enumerate() {
            if let Some(code) = allowable.get(name.to_lowercase().replace('_', "-").as_str()) {
                codes.push(*code);
                continue;
            }
            let message = format!("`{name}` is not the code of a warning");
            let hint = suggest(name, allowable.keys().copied());
            self.diagnostics
                .push(Code::InvalidValue.at(at.index(index), message).hint(hint));
        }
        codes
    }

    fn checked_template<T>(&self, parsed: Result<T, impl Display>, at: Trail<'_>) -> Option<T> {
        let located = parsed.map_err(|cause| Code::InvalidTemplate.at(at, cause.to_string()));
        self.diagnostics.ok(located)
    }

    fn check_roots(&self, template: &Template, at: Trail<'_>) {
        for path in template.paths() {
            let mut parts = path.split('.');
            let root = parts.next().unwrap_or_default();
            let Some(names) = self.roots.get(root) else {
                let fault = Code::UnknownRoot.at(at, format!("`{root}` cannot be read here"));
                self.diagnostics
                    .push(fault.hint(suggest(root, self.roots.keys().copied())));
                continue;
            };
            if let Some(name) = parts.next()
                && !names.iter().any(|known| known == name)
            {
                let fault = Code::UnknownRoot.at(at, format!("`{root}` has no `{name}`"));
                self.diagnostics
                    .push(fault.hint(suggest(name, names.iter().map(String::as_str))));
            }
        }
    }
}

fn compares_with_double_quotes(expression: &str) -> bool {
    let packed = expression.replace(char::is_whitespace, "");
    packed.contains("==\"") || packed.contains("!=\"")
}
