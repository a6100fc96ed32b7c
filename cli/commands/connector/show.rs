//! What a profile's connectors are, and where their logins stand.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use tenon_bundle::text::plain;
use tenon_profiles::{Credentials, LoginSummary};

use crate::{
    catalogue,
    context::Context,
    targets,
    ui::{self, BOLD},
};

/// The method, its scopes and its end, in a few words.
pub fn login_state(summary: Option<&LoginSummary>) -> String {
    let Some(login) = summary else {
        return "not logged in".to_owned();
    };
    let scopes = (!login.scopes.is_empty()).then(|| format!("scopes {}", login.scopes.join(" ")));
    let end = login.expires_at.map(|end| {
        format!(
            "{} {}",
            if end > Timestamp::now() {
                "until"
            } else {
                "ended"
            },
            end.strftime("%F %R UTC")
        )
    });
    let parts = [
        Some(login.method.clone()),
        scopes,
        end,
        login.renews.then(|| "renews itself".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A connector whose bundle cannot be read is still listed, with its `error`.
pub fn facts(context: &Context, name: &str) -> Result<Value> {
    let settings = context.profile.settings()?;
    let own = context.installed(&settings, name)?;
    let login = Credentials::new(context.profile.clone())
        .summary(name)
        .unwrap_or_default();
    let mut facts = json!({"name": name, "profile": context.profile.name, "source": own.from.as_ref().or(own.spec.as_ref()), "login": login});
    match targets::installed(context, &settings, name) {
        Err(error) => facts["error"] = format!("{error:#}").into(),
        Ok(connector) => {
            let (manifest, mut network) = (
                &connector.bundle.manifest,
                connector.mount.settings.network.clone(),
            );
            // A proxy's URL may hold its password.
            network.proxy = network
                .proxy
                .map(|proxy| proxy.rsplit('@').next().unwrap_or_default().to_owned());
            let methods: Vec<_> = connector
                .methods()
                .iter()
                .map(|method| format!("{} ({})", method.name, method.label()))
                .collect();
            let more = json!({
                "description": manifest.description,
                "api_version": manifest.api_version,
                "tools": manifest.tools,
                "base_url": connector.base_url().ok().map(|url| url.as_str().trim_end_matches('/')),
                "endpoints": connector.endpoints().unwrap_or_default(),
                "vars": own.vars,
                "unset_vars": connector.unset_vars(),
                "methods": methods,
                "network": network,
                "limits": connector.mount.settings.limits.or(manifest.limits),
                "digest": connector.bundle.digest,
            });
            more.as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| facts[key] = value.clone());
        }
    }
    Ok(facts)
}

pub fn all_facts(context: &Context) -> Result<Vec<Value>> {
    context
        .existing_settings()?
        .connectors
        .keys()
        .map(|name| facts(context, name))
        .collect()
}

fn login_in(facts: &Value) -> String {
    login_state(
        serde_json::from_value::<Option<LoginSummary>>(facts["login"].clone())
            .unwrap_or_default()
            .as_ref(),
    )
}

pub fn list(context: &Context) -> Result<()> {
    let all = if context.profile.exists() {
        all_facts(context)?
    } else {
        Vec::new()
    };
    if context.json {
        ui::json(&json!({"connectors": all}));
    } else if all.is_empty() {
        ui::tell(format_args!(
            "The profile `{}` has no connectors. Add one with `{}`.",
            context.profile.name,
            context.command("connector add NAME --spec SPEC")
        ));
    } else {
        let row = |facts: &Value| {
            [
                words(&facts["name"]),
                words(&facts["tools"]),
                words(facts.get("error").unwrap_or(&facts["base_url"])),
                login_in(facts),
            ]
        };
        ui::table(["NAME", "TOOLS", "BASE URL", "LOGIN"], all.iter().map(row));
    }
    Ok(())
}

pub fn one(context: &Context, name: &str) -> Result<()> {
    let mut facts = facts(context, name)?;
    if context.json {
        ui::json(&facts);
        return Ok(());
    }
    facts["login"] = login_in(&facts).into();
    for (key, text) in facts
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.replace('_', " "), words(value)))
        .filter(|(_, text)| !text.is_empty())
    {
        ui::say(format_args!(
            "{BOLD}{key:<12}{BOLD:#} {}",
            ui::harmless(&text)
        ));
    }
    Ok(())
}

fn words(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => words(
            &fields
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| format!("{key}={}", plain(value)))
                .collect(),
        ),
        scalar => plain(scalar).into_owned(),
    }
}

pub fn reach_and_next_step(context: &Context, name: &str) -> Result<()> {
    let connector = targets::installed(context, &context.profile.settings()?, name)?;
    let manifest = &connector.bundle.manifest;
    if let Some(expected) = manifest
        .expected_profile
        .as_ref()
        .filter(|expected| **expected != context.profile.name)
    {
        ui::warn(format_args!(
            "this connector was written for the profile `{}`",
            ui::harmless(expected)
        ));
    }
    for var in connector.unset_vars() {
        let about = manifest
            .vars
            .get(var)
            .map(|var| var.description.as_str())
            .unwrap_or_default();
        ui::warn(ui::harmless(&format!(
            "`{var}` has no value. {about} Set it with `{}`",
            context.command(&format!("connector set {name} --set {var}=VALUE"))
        )));
    }
    let is_logged_in = Credentials::new(context.profile.clone())
        .summary(name)
        .is_ok_and(|login| login.is_some());
    let next = match connector.endpoints() {
        Ok(endpoints) => {
            ui::say(format_args!(
                "It may reach: {}",
                ui::harmless(&endpoints.join(", "))
            ));
            format!(
                "{} {name}",
                if manifest.auth.is_empty() || is_logged_in {
                    "serve"
                } else {
                    "login"
                }
            )
        }
        Err(_) if manifest.base_url.is_some() => return Ok(()),
        Err(_) => {
            ui::warn("the spec does not say where the API is");
            format!(
                "connector set {name} --base-url https://HOST{}",
                manifest.base_path
            )
        }
    };
    ui::say(format_args!("Next: {}", context.command(&next)));
    Ok(())
}

pub fn catalogue(context: &Context) -> Result<()> {
    let entry = |name: &str| {
        let config = catalogue::file(&format!("{name}/connector.yaml"))
            .and_then(|text| tenon_compiler::parse_data(text).ok())
            .unwrap_or_default();
        let keys = |key: &str| {
            config[key]
                .as_object()
                .into_iter()
                .flat_map(|map| map.keys().cloned())
                .collect::<Vec<_>>()
        };
        json!({"name": name, "description": config["description"], "methods": keys("auth"), "vars": keys("vars")})
    };
    let entries: Vec<_> = catalogue::names().map(entry).collect();
    match context.json {
        true => ui::json(&json!({"connectors": entries})),
        false => ui::table(
            ["NAME", "DESCRIPTION", "LOGINS"],
            entries
                .iter()
                .map(|entry| ["name", "description", "methods"].map(|key| words(&entry[key]))),
        ),
    }
    Ok(())
}
