//! A login's own requests, and what it captures from their replies.

use indexmap::IndexMap;
use tenon_bundle::{Capture, LoginRequest, Payload, Template};

use super::{
    keys::{CaptureConfig, RequestConfig},
    report,
    send::STAMP,
};
use crate::{config::Syntax, diagnostics::Trail};

impl RequestConfig {
    pub(super) fn lower(&self, syntax: &Syntax<'_>, at: Trail<'_>) -> Option<LoginRequest> {
        let syntax = &syntax.with_root("request", STAMP);
        let url = self.url(syntax, at)?;
        let payload = match (&self.json, &self.form, &self.xml) {
            (None, None, None) => None,
            (Some(json), None, None) => {
                Some(Payload::Json(syntax.json_template(json, at.key("json"))?))
            }
            (None, Some(form), None) => Some(Payload::Form(syntax.templates(form, at.key("form")))),
            (None, None, Some(xml)) => Some(Payload::Xml(syntax.template(xml, at.key("xml"))?)),
            _ => {
                let message = "a request takes one of `json`, `form` and `xml`";
                report(syntax, at, message, "");
                return None;
            }
        };
        let usual_method = if payload.is_some() { "POST" } else { "GET" };
        Some(LoginRequest {
            method: self
                .method
                .as_deref()
                .unwrap_or(usual_method)
                .to_uppercase(),
            url,
            headers: syntax.templates(&self.headers, at.key("headers")),
            query: syntax.templates(&self.query, at.key("query")),
            payload,
            capture: captures(&self.capture, syntax, at.key("capture")),
            optional: self.optional,
        })
    }

    fn url(&self, syntax: &Syntax<'_>, at: Trail<'_>) -> Option<Template> {
        match (&self.path, &self.url) {
            (Some(path), None) => {
                let path = format!("/{}", path.trim_start_matches('/'));
                syntax.template(&path, at.key("path"))
            }
            (None, Some(url)) => syntax.template(url, at.key("url")),
            _ => {
                report(syntax, at, "a request needs one of `path` and `url`", "");
                None
            }
        }
    }
}

pub(super) fn captures(
    configs: &IndexMap<String, CaptureConfig>,
    syntax: &Syntax<'_>,
    at: Trail<'_>,
) -> IndexMap<String, Capture> {
    let mut captures = IndexMap::new();
    for (name, config) in configs {
        let (CaptureConfig::One(text) | CaptureConfig::Several { choose: text }) = config;
        if let Some(expr) = syntax.expr(text, at.key(name)) {
            let choose = matches!(config, CaptureConfig::Several { .. });
            captures.insert(name.clone(), Capture { expr, choose });
        }
    }
    captures
}
