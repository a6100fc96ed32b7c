//! Installed connectors made ready to run, and the settings that several commands take for them.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context as _, Result, bail};
use tenon_bundle::{Bundle, sql::DatabaseAddress, text::suggest};
use tenon_engine::{Connector, Mount, secret_variable};
use tenon_http::parse_base_url;
use tenon_profiles::{BrowserFolder, ConnectorSettings, Settings};

use crate::{context::Context, ui};

pub fn base_url(text: &str) -> Result<String> {
    match DatabaseAddress::parse(text) {
        Some(Ok((address, None))) => return Ok(address.url().to_string()),
        Some(Ok(_)) => {
            bail!("a base URL cannot hold a password; use `tenon login`");
        }
        Some(Err(cause)) => return Err(cause.into()),
        None => parse_base_url(text)?,
    };
    Ok(text.trim().to_owned())
}

pub fn seconds(text: &str) -> Result<Duration> {
    match text.parse() {
        Ok(seconds @ 0.001..=86_400.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => bail!("give a number of seconds, up to 86400"),
    }
}

/// An encoding by its usual name.
pub fn encoding(label: &str) -> Result<String> {
    match encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()) {
        Some(encoding) => Ok(encoding.name().to_lowercase()),
        None => bail!("name an encoding, such as gbk, shift_jis or windows-1252"),
    }
}

/// Makes the folder, so that a bad one fails now and not at the first download.
pub fn downloads_folder(path: &Path) -> Result<PathBuf> {
    std::fs::create_dir_all(path)
        .with_context(|| format!("cannot use --downloads {}", path.display()))?;
    Ok(std::path::absolute(path)?)
}

/// How an installed connector is served, with no secret from the environment.
pub fn mount(
    context: &Context,
    settings: &Settings,
    name: &str,
    own: ConnectorSettings,
) -> Result<Mount> {
    Ok(Mount {
        name: name.to_owned(),
        profile: context.profile.name.clone(),
        preference: context.profile.preference(settings),
        settings: context.profile.completed(settings, own)?,
        installed: true,
        browser_folder: Some(BrowserFolder::of(&context.profile, name)),
        ..Mount::default()
    })
}

pub fn open_installed(context: &Context, name: &str, own: &ConnectorSettings) -> Result<Bundle> {
    Bundle::open(&context.profile.bundle_path(own)).map_err(|cause| {
        let update = context.command(&format!("connector update {name} --yes"));
        let hint = format!("build it again with `{update}`");
        ui::problem(format!("`{name}`: {cause}"), hint)
    })
}

/// An installed connector as the profile has it, with the environment's secrets.
pub fn installed(context: &Context, settings: &Settings, name: &str) -> Result<Connector> {
    let own = context.installed(settings, name)?;
    let bundle = open_installed(context, name, &own)?;
    let mut mount = mount(context, settings, name, own)?;
    add_secrets_from_environment(&mut mount, &bundle, false);
    Ok(Connector::new(bundle, mount))
}

/// Every installed connector whose bundle opens.
pub fn all_readable(context: &Context, settings: &Settings) -> Vec<Arc<Connector>> {
    let mut connectors = Vec::new();
    for name in settings.connectors.keys() {
        if let Ok(connector) = installed(context, settings, name) {
            connectors.push(Arc::new(connector));
        }
    }
    connectors
}

/// `TENON_TOKEN` names no connector, so it counts only when there is one.
pub fn add_secrets_from_environment(mount: &mut Mount, bundle: &Bundle, is_alone: bool) {
    let (connector, secrets) = (&mount.name, &mut mount.secrets);
    for method in &bundle.manifest.auth {
        for name in &method.ask {
            if let Some(value) = variable(&secret_variable(connector, name)) {
                secrets.insert(name.clone(), value);
            }
        }
    }
    let mut token = variable(&secret_variable(connector, "token"));
    if token.is_none() && is_alone {
        token = variable("TENON_TOKEN");
        mount.has_unnamed_token = token.is_some();
    }
    if let Some(token) = token {
        secrets.insert("token".to_owned(), token.trim().to_owned());
    }
}

/// The value of an environment variable, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    if value.trim().is_empty() {
        return None;
    }
    Some(value)
}

pub fn check_vars(bundle: &Bundle, given: &[(String, String)]) -> Result<()> {
    let known = &bundle.manifest.vars;
    for (name, _) in given {
        if !known.contains_key(name) {
            return Err(ui::problem(
                format!("the connector has no variable `{name}`"),
                suggest(name, known.keys().map(String::as_str)),
            ));
        }
    }
    Ok(())
}

/// A new value for a variable that only the build read would be shown, and change nothing.
pub fn refuse_built_in_vars(
    context: &Context,
    name: &str,
    bundle: &Bundle,
    given: &[(String, String)],
) -> Result<()> {
    let built_in = &bundle.manifest.built_in_vars;
    let Some((var, _)) = given.iter().find(|(var, _)| built_in.contains(var)) else {
        return Ok(());
    };
    let update = context.command(&format!("connector update {name} --set {var}=VALUE"));
    Err(ui::problem(
        format!("`{var}` is read only when the connector is built, so calls would not follow it"),
        format!("build it again with `{update}`; --base-url sends its calls elsewhere"),
    ))
}

pub fn warn_of_lost_base_path(bundle: &Bundle, base_url: &str) {
    let own = match &bundle.manifest.base_url {
        Some(url) => path_of(url.as_str()),
        None => bundle.manifest.base_path.trim_matches('/'),
    };
    if !own.is_empty() && path_of(base_url).is_empty() {
        ui::warn(format_args!(
            "--base-url drops the spec's base path /{own}; if the API needs it, use {}/{own}",
            base_url.trim_end_matches('/')
        ));
    }
}

/// By its slashes, since a spec's URL may still hold variables.
fn path_of(url: &str) -> &str {
    let path = url.splitn(4, '/').nth(3);
    path.unwrap_or_default().trim_matches('/')
}
