//! What a profile's connectors are, and where their logins stand.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_bundle::text::plain;
use tenon_engine::{Backend, Connector, store::Store};
use tenon_profiles::{Credentials, LoginSummary, Policy, Settings};

use super::secrets::{public_proxy, public_url, public_vars};
use crate::{
    app::{engine::Backends, login::login_state, store::StoreFlag, targets},
    context::Context,
    ui::{self, BOLD, GOOD},
};

/// Asks a store for the logins of one connector after another.
struct LoginFinder(Option<Arc<dyn Store>>);

impl LoginFinder {
    fn open(context: &Context, flag: &StoreFlag) -> Result<Self> {
        Ok(Self(Some(flag.open(context, &Policy::default())?)))
    }

    /// A store that fails does not stop the listing. One that is down is not asked again.
    async fn of(&mut self, connector: &str) -> Option<LoginSummary> {
        let store = self.0.as_ref()?;
        match store.login_summary(connector, "local").await {
            Ok(summary) => summary,
            Err(failure) => {
                ui::warn(format_args!(
                    "the login to {connector} is unknown: {failure}"
                ));
                if store.check().await.is_err() {
                    self.0 = None;
                }
                None
            }
        }
    }
}

/// A connector that has just been added or updated.
pub fn facts(context: &Context, name: &str) -> Result<Value> {
    let settings = context.profile.settings()?;
    describe(context, &settings, name, own_login(context, name))
}

/// The login in the profile's own files, for the commands that take no `--store`.
fn own_login(context: &Context, name: &str) -> Option<LoginSummary> {
    let credentials = Credentials::new(context.profile.clone());
    credentials.summary(name).unwrap_or_default()
}

/// A connector whose bundle cannot be read is still described, with its `error`.
fn describe(
    context: &Context,
    settings: &Settings,
    name: &str,
    login: Option<LoginSummary>,
) -> Result<Value> {
    let own = context.installed(settings, name)?;
    let source = own.from.as_deref().or(own.spec.as_deref());
    let mut facts = json!({
        "name": name,
        "profile": context.profile.name,
        "label": own.label,
        "source": source.map(public_url),
        "login": login,
    });
    match targets::installed(context, settings, name) {
        Ok(connector) => add_details(
            &mut facts,
            Backends::in_profile(context).backend(connector).as_ref(),
        ),
        Err(error) => facts["error"] = format!("{error:#}").into(),
    }
    Ok(facts)
}

fn add_details(facts: &mut Value, backend: &dyn Backend) {
    let connector = backend.connector();
    let manifest = &connector.bundle.manifest;
    let settings = &connector.mount.settings;
    let mut network = settings.network.clone();
    network.sealed_proxy = None;
    network.proxy = network.proxy.as_deref().map(public_proxy);
    let mut methods = Vec::new();
    for method in connector.methods() {
        methods.push(format!("{} ({})", method.name, method.label()));
    }
    let mut endpoints = Vec::new();
    for endpoint in backend.endpoints().unwrap_or_default() {
        endpoints.push(public_url(&endpoint));
    }
    facts["description"] = json!(manifest.description);
    facts["api_version"] = json!(manifest.api_version);
    facts["tools"] = json!(manifest.tools);
    facts["base_url"] = match backend.address() {
        Ok(url) => json!(public_url(url.as_str().trim_end_matches('/'))),
        Err(_) => Value::Null,
    };
    facts["endpoints"] = json!(endpoints);
    facts["vars"] = json!(public_vars(&settings.vars));
    facts["unset_vars"] = json!(connector.unset_vars());
    facts["methods"] = json!(methods);
    facts["timeout"] = json!(settings.timeout);
    facts["files"] = json!(settings.files);
    facts["downloads"] = json!(settings.downloads);
    facts["encoding"] = json!(settings.encoding);
    facts["network"] = json!(network);
    facts["limits"] = json!(settings.limits.or(manifest.limits));
    facts["requires"] = json!(manifest.requires);
    facts["digest"] = json!(connector.bundle.digest);
}

pub async fn all_facts(context: &Context, store: &StoreFlag) -> Result<Vec<Value>> {
    let settings = context.profile.settings()?;
    let mut logins = LoginFinder::open(context, store)?;
    let mut all = Vec::new();
    for name in settings.connectors.keys() {
        all.push(describe(context, &settings, name, logins.of(name).await)?);
    }
    Ok(all)
}

fn login_in(facts: &Value) -> String {
    let summary = serde_json::from_value(facts["login"].clone()).ok();
    login_state(summary.as_ref())
}

pub async fn list(context: &Context, store: &StoreFlag) -> Result<()> {
    let all = all_facts(context, store).await?;
    if context.json {
        ui::json(&json!({"connectors": all}));
    } else if all.is_empty() {
        ui::tell(format_args!(
            "The profile `{}` has no connectors. Add one with `{}`.",
            context.profile.name,
            context.add("NAME")
        ));
    } else if all.iter().all(|facts| facts["label"].is_null()) {
        ui::table(["NAME", "TOOLS", "BASE URL", "LOGIN"], all.iter().map(row));
    } else {
        let header = ["NAME", "TOOLS", "BASE URL", "LOGIN", "LABEL"];
        ui::table(header, all.iter().map(labelled_row));
    }
    Ok(())
}

fn row(facts: &Value) -> [String; 4] {
    [
        words(&facts["name"]),
        words(&facts["tools"]),
        words(facts.get("error").unwrap_or(&facts["base_url"])),
        login_in(facts),
    ]
}

fn labelled_row(facts: &Value) -> [String; 5] {
    let [name, tools, base_url, login] = row(facts);
    [name, tools, base_url, login, words(&facts["label"])]
}

pub async fn one(context: &Context, store: &StoreFlag, name: &str) -> Result<()> {
    let settings = context.profile.settings()?;
    context.installed(&settings, name)?;
    let login = LoginFinder::open(context, store)?.of(name).await;
    let mut facts = describe(context, &settings, name, login)?;
    if context.json {
        ui::json(&facts);
        return Ok(());
    }
    facts["login"] = login_in(&facts).into();
    for (key, value) in facts.as_object().into_iter().flatten() {
        let text = words(value);
        if !text.is_empty() {
            show_fact(key, &text);
        }
    }
    Ok(())
}

fn show_fact(key: &str, text: &str) {
    let (title, text) = (key.replace('_', " "), ui::harmless(text));
    ui::say(format_args!("{BOLD}{title:<12}{BOLD:#} {text}"));
}

/// Only the facts that differ from those `before`.
pub fn what_changed(context: &Context, name: &str, before: &Value) -> Result<()> {
    ui::say(format_args!("{GOOD}Saved {name}.{GOOD:#}"));
    for (key, value) in facts(context, name)?.as_object().into_iter().flatten() {
        if before[key] != *value {
            let text = words(value);
            show_fact(key, if text.is_empty() { "(none)" } else { &text });
        }
    }
    Ok(())
}

/// A value on one line, without JSON's punctuation.
fn words(value: &Value) -> String {
    let mut parts = Vec::new();
    match value {
        Value::Array(items) => parts.extend(items.iter().map(words)),
        Value::Object(fields) => {
            for (key, value) in fields {
                if !value.is_null() {
                    parts.push(format!("{key}={}", plain(value)));
                }
            }
        }
        scalar => return plain(scalar).into_owned(),
    }
    parts.join(", ")
}

/// After a connector is added: what it lacks, where it may go, and the command to run next.
pub fn reach_and_next_step(context: &Context, name: &str) -> Result<()> {
    let connector = targets::installed(context, &context.profile.settings()?, name)?;
    let backend = Backends::in_profile(context).backend(connector);
    let connector = backend.connector();
    let manifest = &connector.bundle.manifest;
    if let Some(expected) = &manifest.expected_profile
        && *expected != context.profile.name
    {
        let expected = ui::harmless(expected);
        ui::warn(format_args!(
            "this connector was written for the profile `{expected}`"
        ));
    }
    if manifest.holds_scripts() {
        ui::say("It holds JavaScript, which runs in a sandbox and can call only its own API.");
    }
    warn_of_unset_vars(context, connector);
    let next = match backend.endpoints() {
        Ok(endpoints) => {
            let endpoints = ui::harmless(&endpoints.join(", "));
            ui::say(format_args!("It may reach: {endpoints}"));
            if manifest.auth.is_empty() || own_login(context, name).is_some() {
                format!("install CLIENT {name}")
            } else {
                format!("login {name}")
            }
        }
        Err(_) if manifest.base_url.is_some() => return warn_of_a_bad_address(context, name),
        Err(_) => {
            ui::warn("the spec does not say where the API is");
            let path = &manifest.base_path;
            format!("connector set {name} --base-url https://HOST{path}")
        }
    };
    ui::say(format_args!("Next: {}", context.command(&next)));
    Ok(())
}

/// Each on a line of its own with what it is for, and then one command that sets them all.
fn warn_of_unset_vars(context: &Context, connector: &Connector) {
    let unset = connector.unset_vars();
    let Some(width) = unset.iter().map(|var| var.chars().count()).max() else {
        return;
    };
    let vars = &connector.bundle.manifest.vars;
    let mut warning = format!("{} needs a value for:", connector.name());
    let mut set = format!("connector set {}", connector.name());
    for var in unset {
        let about = vars.get(var).map_or("", |var| &var.description);
        warning += format!("\n  {var:<width$}  {about}").trim_end();
        set += &format!(" --set {var}=VALUE");
    }
    warning += &format!("\nRun `{}`", context.command(&set));
    ui::warn(ui::harmless(&warning));
}

/// A variable such as `url=erp.example.com` would otherwise fail only at the first call.
pub fn warn_of_a_bad_address(context: &Context, name: &str) -> Result<()> {
    let connector = targets::installed(context, &context.profile.settings()?, name)?;
    let can_be_known =
        connector.bundle.manifest.base_url.is_some() && connector.unset_vars().is_empty();
    let backend = Backends::in_profile(context).backend(connector);
    if can_be_known && let Err(failure) = backend.address() {
        ui::warn(ui::harmless(&failure.to_string()));
    }
    Ok(())
}
