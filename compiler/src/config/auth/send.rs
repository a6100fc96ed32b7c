//! The lines under `send`, and the order in which they can be worked out.
//!
//! The runtime writes the path and the body first, then encodes the request, and then sets
//! headers, query parameters and cookies. A line cannot read what is written after it.

use indexmap::IndexMap;
use tenon_bundle::{Location, Target, Template, follows_encoding};

use crate::{
    config::Syntax,
    diagnostics::{Code, Trail},
};

/// The parts of `request` that exist before the request does.
pub(super) const STAMP: [&str; 3] = ["time", "time_ms", "nonce"];
const CONTENT: [&str; 7] = ["method", "url", "host", "path", "query", "params", "body"];

pub(super) fn lines(
    texts: &IndexMap<String, String>,
    syntax: &Syntax<'_>,
    at: Trail<'_>,
) -> Vec<(Target, Template)> {
    let syntax = syntax.with_root("request", CONTENT.into_iter().chain(STAMP));
    let mut lines = Vec::new();
    for (key, text) in texts {
        let at = at.key(key);
        let target = syntax.target(key, at);
        let template = syntax.template(text, at);
        let (Some(target), Some(template)) = (target, template) else {
            continue;
        };
        if let Some(fault) = out_of_order(&target, &template, &lines) {
            let diagnostic = Code::InvalidTemplate.at(at, fault.message);
            syntax.diagnostics.push(diagnostic.hint(fault.hint));
        }
        lines.push((target, template));
    }
    lines
}

struct SendFault {
    message: String,
    hint: &'static str,
}

fn out_of_order(
    target: &Target,
    template: &Template,
    earlier: &[(Target, Template)],
) -> Option<SendFault> {
    if follows_encoding(target) || !template.reads_request_content() {
        return None;
    }
    if matches!(target, Target::Parameter(Location::Path, _)) {
        return Some(SendFault {
            message: format!("`{target}` reads the request while its path is still being written"),
            hint: "a path can take `request.time`, `request.time_ms` and `request.nonce`",
        });
    }
    if template.reads("request.body") {
        return Some(SendFault {
            message: format!(
                "`{target}` reads `request.body` while the body is still being written"
            ),
            hint: "sign `sorted_params`, or put the signature in a header or the query",
        });
    }
    for (other, template) in earlier {
        let reads_body = template.reads("request.body") || template.reads("request.params");
        if follows_encoding(other) && reads_body {
            return Some(SendFault {
                message: format!("`{other}` reads the body before `{target}` is written into it"),
                hint: "put the lines for the body first",
            });
        }
    }
    None
}
