//! The variables that a build itself reads, as in `spec: "{{vars.url}}/openapi.json"`.
//!
//! A profile can change any variable later, and expects its calls to follow. So a server that the
//! spec names by way of a variable keeps that variable, and one that cannot is marked as built in.

use indexmap::IndexMap;
use serde_json::{Value, json};
use tenon_bundle::{Manifest, Template};

/// `spec` is the spec's name as it is written in `connector`, and `values` are those of the build.
pub fn settle(
    manifest: &mut Manifest,
    spec: &Template,
    connector: &Value,
    values: &IndexMap<String, String>,
) {
    if connector.get("base_url").is_none()
        && let Some(url) = &manifest.base_url
        && let Some(following) = with_variables(url.as_str(), spec.as_str(), values)
    {
        manifest.base_url = Some(following);
    }
    let mut rest = connector.clone();
    rest["spec"] = manifest.base_url.as_ref().map(Template::as_str).into();
    let rest = rest.to_string();
    for path in spec.paths() {
        if let Some(name) = path.strip_prefix("vars.")
            && !rest.contains(&format!("vars.{name}"))
            && let Some(var) = manifest.vars.get_mut(name)
        {
            // It has done its work, so whoever adds the bundle is not asked for it.
            var.default.get_or_insert_default();
            manifest.built_in_vars.push(name.to_owned());
        }
    }
}

/// `server`, starting with as much of the `spec` template as gives its own start.
fn with_variables(server: &str, spec: &str, values: &IndexMap<String, String>) -> Option<Template> {
    let scope = json!({"vars": values});
    // A variable may be only a part of the host, or be followed by the spec's own path.
    let after_variables = spec.match_indices("}}").map(|(at, _)| at + 2);
    let mut ends: Vec<usize> = spec.match_indices('/').map(|(at, _)| at).collect();
    ends.extend(after_variables);
    ends.sort_unstable();
    ends.into_iter().rev().find_map(|end| {
        let start = spec.get(..end).filter(|start| start.contains("{{"))?;
        let filled = start.parse::<Template>().ok()?.evaluate_url(&scope).ok()?;
        let rest = server.strip_prefix(filled.trim_end_matches('/'))?;
        let is_whole = filled.contains("://") && (rest.is_empty() || rest.starts_with('/'));
        format!("{start}{rest}").parse().ok().filter(|_| is_whole)
    })
}
