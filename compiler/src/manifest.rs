//! Joins what connector.yaml and the spec say of the API as a whole.

use tenon_bundle::{Endpoint, Manifest, Template, Var, sql::DatabaseAddress, text::suggest};

use crate::{
    config::{
        self, Syntax,
        keys::{AuthProfile, Config},
    },
    diagnostics::{Code, Trail},
    ir::Api,
    names::snake_case,
    source::Document,
};

/// The manifest, less what is known only once the tools are built. `at` is the root of `config`.
pub fn manifest(
    config: &Config,
    api: &mut Api,
    spec: Option<&Document>,
    syntax: &Syntax<'_>,
    at: Trail<'_>,
) -> Manifest {
    let from_spec = std::mem::take(&mut api.auth);
    let mut manifest = Manifest {
        name: config.name.clone().unwrap_or(default_name(spec)),
        title: api.title.clone(),
        description: config
            .description
            .as_ref()
            .unwrap_or(&api.description)
            .clone(),
        api_version: api.version.clone(),
        base_url: api.base_url.as_deref().map(Template::literal),
        database: api.database,
        base_path: api.base_path.clone(),
        other_servers: api.other_servers.clone(),
        vars: config.vars.clone(),
        auth: config::methods(&config.auth, from_spec, syntax, at.key("auth")),
        limits: config.limits,
        title_case_headers: config.title_case_headers,
        ..Manifest::default()
    };
    // `base_url` replaces every server, as a profile's own does.
    if let Some(url) = own_base_url(config, syntax, at.key("base_url")) {
        manifest.base_url = Some(url);
        manifest.other_servers.clear();
    }
    for name in &api.vars {
        // It has done its work, so whoever adds the bundle is not asked for it.
        let spent = Var {
            default: Some(String::new()),
            ..Var::default()
        };
        if !manifest.vars.contains_key(name) {
            manifest.vars.insert(name.clone(), spent);
            manifest.built_in_vars.push(name.clone());
        }
    }
    for (target, value) in &config.fixed {
        let at = at.key("fixed").key(target);
        let target = syntax.target(target, at);
        let value = syntax.json_template(value, at);
        manifest.fixed.extend(target.zip(value));
    }
    for (index, text) in config.endpoints.iter().enumerate() {
        match text.parse::<Endpoint>() {
            Ok(endpoint) => manifest.endpoints.push(endpoint),
            Err(cause) => {
                let fault =
                    Code::InvalidValue.at(at.key("endpoints").index(index), cause.to_string());
                syntax
                    .diagnostics
                    .push(fault.hint("write it as `GET /orders/*`"));
            }
        }
    }
    if let Some(rules) = &config.response {
        manifest.response = Some(syntax.response(rules, at.key("response")));
    }
    if let Some(check) = &config.check {
        manifest.check = Some((check.tool.clone(), check.arguments.clone().into()));
    }
    match &config.auth_profile {
        Some(AuthProfile::Expected(profile)) => manifest.expected_profile = Some(profile.clone()),
        Some(AuthProfile::Methods(methods)) => manifest.auth_profiles = methods.clone(),
        None => {}
    }
    check_auth_profiles(&manifest, syntax, at.key("auth_profile"));
    manifest
}

fn own_base_url(config: &Config, syntax: &Syntax<'_>, at: Trail<'_>) -> Option<Template> {
    let text = config.base_url.as_ref()?;
    let url = syntax.template(text, at)?;
    let starts = ["http://", "https://", "{{"];
    let is_a_database = matches!(DatabaseAddress::parse(text), Some(Ok((_, None))));
    if !is_a_database && !starts.iter().any(|start| text.starts_with(start)) {
        let fault = Code::InvalidValue.at(at, format!("`{url}` is not an http(s) URL"));
        syntax
            .diagnostics
            .push(fault.hint("start it with https://"));
    }
    Some(url)
}

fn check_auth_profiles(manifest: &Manifest, syntax: &Syntax<'_>, at: Trail<'_>) {
    let known: Vec<&str> = manifest.auth.iter().map(|method| &*method.name).collect();
    for (profile, method) in &manifest.auth_profiles {
        if !known.contains(&method.as_str()) {
            let message = format!("there is no login method `{method}`");
            let fault = Code::InvalidValue.at(at.key(profile), message);
            syntax
                .diagnostics
                .push(fault.hint(suggest(method, known.clone())));
        }
    }
}

/// The spec's file name, up to its first dot.
fn default_name(spec: Option<&Document>) -> String {
    let file = spec.map(|spec| spec.origin.file_name()).unwrap_or_default();
    let name = snake_case(file.split('.').next().unwrap_or_default());
    if name.is_empty() {
        "api".to_owned()
    } else {
        name
    }
}
