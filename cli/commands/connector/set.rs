//! `tenon connector set`. What it stores, an MCP client's entry need not say.

use std::{
    num::{NonZeroU16, NonZeroU32},
    path::PathBuf,
    time::Duration,
};

use anyhow::Result;
use tenon_bundle::Limits;
use tenon_profiles::{ConnectorSettings, Network};

use super::show;
use crate::{
    app::{
        source::{NetworkFlags, name_and_value},
        store::StoreFlag,
        targets,
    },
    context::Context,
    ui,
};

/// Change a connector's base URL, variables, timeout, folders, network settings or limits
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon connector set erp --set tenant=7 --ca-file company-ca.pem
  tenon connector set erp --timeout 90 --downloads reports --label production")]
pub struct Set {
    name: String,
    /// Replace every server URL of the spec, base path included
    #[arg(long, value_name = "URL", value_parser = targets::base_url)]
    base_url: Option<String>,
    /// Give one of the connector's variables a value
    #[arg(long, value_name = "VAR=VALUE", value_parser = name_and_value)]
    set: Vec<(String, String)>,
    /// A few words that tell this install from another of the same API; the model sees them
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// The deadline of each call [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = targets::seconds)]
    timeout: Option<Duration>,
    /// The folders that the model may upload files from; they replace those stored before
    #[arg(long, value_name = "DIR")]
    files: Vec<PathBuf>,
    /// Save replies that are files in this folder, and give the model their paths
    #[arg(long, value_name = "DIR")]
    downloads: Option<PathBuf>,
    /// The encoding of replies that name none, such as gbk [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = targets::encoding)]
    encoding: Option<String>,
    /// Forget a variable, or base-url, label, timeout, files, downloads, encoding, network or limits
    #[arg(long, value_name = "WHAT")]
    unset: Vec<String>,
    #[command(flatten)]
    store: StoreFlag,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

#[derive(clap::Args)]
pub struct LimitFlags {
    /// Requests in flight at once [default: 64]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroU16>,
    /// Requests a minute, spread evenly
    #[arg(long, value_name = "N")]
    rate_limit: Option<NonZeroU32>,
}

impl LimitFlags {
    pub fn over(&self, stored: Limits) -> Limits {
        let given = Limits {
            concurrency: self.concurrency,
            requests_per_minute: self.rate_limit,
        };
        given.or(stored)
    }
}

impl Set {
    pub async fn run(self, context: &Context) -> Result<()> {
        let own = context.installed(&context.profile.settings()?, &self.name)?;
        let bundle = targets::open_installed(context, &self.name, &own)?;
        targets::check_vars(&bundle, &self.set)?;
        targets::refuse_built_in_vars(context, &self.name, &bundle, &self.set)?;
        if let Some(url) = &self.base_url {
            targets::warn_of_lost_base_path(&bundle, url);
        }
        let is_for_a_person = ui::is_on_screen() && !context.json;
        let before = is_for_a_person.then(|| show::facts(context, &self.name));
        // The change is made under the profile's lock, so that two at once both count.
        let outcome = context.profile.update(|settings| {
            let Some(stored) = settings.connectors.get_mut(&self.name) else {
                return Ok(Ok(()));
            };
            Ok(self.applied_to(stored).map(|changed| *stored = changed))
        });
        outcome??;
        show::warn_of_a_bad_address(context, &self.name)?;
        match before {
            Some(before) => show::what_changed(context, &self.name, &before?),
            None => show::one(context, &self.store, &self.name).await,
        }
    }

    fn applied_to(&self, stored: &ConnectorSettings) -> Result<ConnectorSettings> {
        let mut own = stored.clone();
        for what in &self.unset {
            unset(&mut own, what)?;
        }
        own.vars.extend(self.set.iter().cloned());
        own.base_url = self.base_url.clone().or(own.base_url);
        own.label = self.label.clone().or(own.label);
        own.encoding = self.encoding.clone().or(own.encoding);
        if let Some(timeout) = self.timeout {
            own.timeout = Some(timeout.as_secs_f64());
        }
        if !self.files.is_empty() {
            own.files = self.upload_folders()?;
        }
        own.network = self.network.over(&own.network)?;
        own.limits = self.limits.over(own.limits);
        // Last, since it makes the folder.
        if let Some(folder) = &self.downloads {
            own.downloads = Some(targets::downloads_folder(folder)?);
        }
        Ok(own)
    }

    /// Absolute, since a server starts in any folder.
    fn upload_folders(&self) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for path in &self.files {
            if !path.is_dir() {
                let message = format!("{} is not a folder", path.display());
                return Err(ui::problem(message, "give --files a folder that exists"));
            }
            folders.push(std::path::absolute(path)?);
        }
        Ok(folders)
    }
}

fn unset(own: &mut ConnectorSettings, what: &str) -> Result<()> {
    if own.vars.shift_remove(what).is_some() {
        return Ok(());
    }
    match what {
        "base-url" => own.base_url = None,
        "label" => own.label = None,
        "timeout" => own.timeout = None,
        "files" => own.files.clear(),
        "downloads" => own.downloads = None,
        "encoding" => own.encoding = None,
        "network" => own.network = Network::default(),
        "limits" => own.limits = Limits::default(),
        _ => {
            return Err(ui::problem(
                format!("`{what}` is not set"),
                "name a variable, or base-url, label, timeout, files, downloads, encoding, \
                 network or limits",
            ));
        }
    }
    Ok(())
}
