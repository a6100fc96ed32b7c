//! The flags of every command that runs tools, and the engine that they describe.

use std::{collections::HashSet, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result};
use tenon_compiler::Origin;
use tenon_engine::{Caller, Connector, Engine, Options, ScriptMode, ToolMode};
use tenon_profiles::{ConnectorSettings, Policy, Settings};

use crate::{
    app::{
        engine::Backends,
        policy::{self, Roles},
        source::{Source, SourceFlags, is_source},
        store::StoreFlag,
        targets::{
            add_secrets_from_environment, base_url, check_vars, downloads_folder, encoding, mount,
            open_installed, refuse_built_in_vars, seconds, warn_of_lost_base_path,
        },
    },
    context::Context,
    ui,
};

/// How tools are offered and called.
#[derive(Clone, Default, clap::Args)]
pub struct RunFlags {
    /// The connectors are for a team server.
    #[arg(skip)]
    pub is_shared: bool,
    /// Replace every server URL of the spec, base path included
    #[arg(long, value_name = "URL", value_parser = base_url)]
    pub base_url: Option<String>,
    /// List every tool, or a search over them; auto searches when the list would be long
    #[arg(
        long,
        value_name = "MODE",
        value_enum,
        default_value_t,
        ignore_case = true
    )]
    pub tools: Mode,
    /// Let the model run JavaScript over the tools; auto offers it with search or paging, but not over HTTP
    #[arg(
        long,
        value_name = "WHEN",
        value_enum,
        default_value_t,
        ignore_case = true
    )]
    pub scripts: Scripts,
    /// Offer only tools that read
    #[arg(long)]
    pub read_only: bool,
    /// Act in a role from the profile's policy.yaml
    #[arg(long, value_name = "ROLE")]
    pub role: Option<String>,
    /// Put this ticket on each audit record
    #[arg(long, value_name = "TICKET")]
    pub ticket: Option<String>,
    /// The deadline of each call [default: the connector's setting, or 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Shorten results past this size [default: 40000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(200..))]
    pub max_result_bytes: Option<u32>,
    /// A folder that the model may upload files from
    #[arg(long, value_name = "DIR")]
    pub files: Vec<PathBuf>,
    /// Save replies that are files in this folder, and give the model their paths
    #[arg(long, value_name = "DIR")]
    pub downloads: Option<PathBuf>,
    /// The encoding of replies that name none [default: the connector's setting, or utf-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<String>,
    /// Let secrets from the environment travel over plain HTTP beyond this machine
    #[arg(long)]
    pub allow_http: bool,
    #[command(flatten)]
    pub store: StoreFlag,
    #[command(flatten)]
    pub source: SourceFlags,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Mode {
    #[default]
    Auto,
    Direct,
    Search,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Scripts {
    #[default]
    Auto,
    On,
    Off,
}

impl RunFlags {
    /// The engine over `targets`, or over the whole profile if there are none.
    pub fn engine(&self, context: &Context, targets: &[String]) -> Result<(Engine, Caller)> {
        let (engine, caller) = self.quiet_engine(context, targets)?;
        let roles = Roles::Given(self.role.as_deref());
        policy::check(context, &engine.policy, roles, &engine.connectors)?;
        Ok((engine, caller))
    }

    /// Like [`Self::engine`], for a command that reports the policy's gaps in its own way.
    pub fn quiet_engine(&self, context: &Context, targets: &[String]) -> Result<(Engine, Caller)> {
        self.engine_with(context, targets, self.options(targets)?)
    }

    /// Like [`Self::quiet_engine`], for a command with flags of its own that decide the options.
    pub fn engine_with(
        &self,
        context: &Context,
        targets: &[String],
        mut options: Options,
    ) -> Result<(Engine, Caller)> {
        options.own_files = Some(std::path::absolute(context.profile.folder.join("files"))?);
        options.home = Some(context.home.path().to_owned());
        let policy = Policy::load(&context.profile)?;
        let caller = self.caller(&policy)?;
        let store = self.store.open(context, &policy)?;
        let connectors = self.connectors(context, targets)?;
        let engine = Backends::new(store).engine(connectors, options, policy);
        Ok((engine, caller))
    }

    /// An engine that can call no tool, for what is in the store alone.
    pub fn engine_without_connectors(&self, context: &Context) -> Result<(Engine, Caller)> {
        let policy = Policy::load(&context.profile)?;
        let caller = self.caller(&policy)?;
        let backends = Backends::new(self.store.open(context, &policy)?);
        Ok((
            backends.engine(Vec::new(), self.options(&[])?, policy),
            caller,
        ))
    }

    pub fn caller(&self, policy: &Policy) -> Result<Caller> {
        let role = self.role.as_deref();
        Ok(Caller::local(policy, role, self.ticket.clone())?)
    }

    pub fn options(&self, targets: &[String]) -> Result<Options> {
        let mut options = Options {
            mode: match self.tools {
                Mode::Auto => ToolMode::Auto,
                Mode::Direct => ToolMode::Direct,
                Mode::Search => ToolMode::Search,
            },
            scripts: match self.scripts {
                Scripts::Auto => ScriptMode::Auto,
                Scripts::On => ScriptMode::On,
                Scripts::Off => ScriptMode::Off,
            },
            prefixed: targets.len() != 1,
            read_only: self.read_only,
            ..Options::default()
        };
        if let Some(timeout) = self.timeout {
            options.timeout = timeout;
        }
        if let Some(bytes) = self.max_result_bytes {
            options.max_result_bytes = bytes as usize;
        }
        for path in &self.files {
            let folder = path
                .canonicalize()
                .with_context(|| format!("cannot use --files {}", path.display()))?;
            options.files.push(folder);
        }
        Ok(options)
    }

    /// One broken connector among several is reported, and does not stop the others.
    pub fn connectors(&self, context: &Context, targets: &[String]) -> Result<Vec<Connector>> {
        let settings = context.profile.settings()?;
        let targets = match targets {
            [] => context.all_installed(&settings)?,
            named => named.to_vec(),
        };
        if let [only] = targets.as_slice() {
            return Ok(vec![self.connector(context, &settings, only, true)?]);
        }
        for target in &targets {
            if !is_source(target) {
                context.installed(&settings, target)?;
            }
        }
        let mut connectors = Vec::new();
        let mut names = HashSet::new();
        for target in &targets {
            let connector = match self.connector(context, &settings, target, false) {
                Ok(connector) => connector,
                Err(error) => {
                    // A database's URL may hold its password.
                    let shown = Origin::parse(target);
                    ui::warn(format_args!("`{shown}` is left out. {error:#}"));
                    continue;
                }
            };
            if !names.insert(connector.name().to_owned()) {
                return Err(ui::problem(
                    format!("two targets are called `{}`", connector.name()),
                    "give one another `name` in its connector.yaml",
                ));
            }
            connectors.push(connector);
        }
        if connectors.is_empty() {
            let hint = "`tenon doctor` checks each";
            return Err(ui::problem("no connector could be opened", hint));
        }
        Ok(connectors)
    }

    /// One target, with these flags over its settings. It `is_alone` if no other is served.
    pub fn connector(
        &self,
        context: &Context,
        settings: &Settings,
        target: &str,
        is_alone: bool,
    ) -> Result<Connector> {
        let bundle;
        let mut mounted;
        if is_source(target) {
            let own = ConnectorSettings {
                base_url: self.base_url.clone(),
                ..ConnectorSettings::default()
            };
            let source = Source::new(context, target, &self.source, own)?;
            let in_connector;
            (bundle, in_connector) = source.open_with_login()?;
            let is_unfit = |c: char| !c.is_alphanumeric() && c != '-';
            let name = bundle.manifest.name.replace(is_unfit, "_");
            mounted = mount(context, settings, &name, source.settings)?;
            mounted.installed = false;
            if let Some(login) = self.source.login_in_url(Some(target)).or(in_connector) {
                mounted.secrets.extend(login.into_answers());
            }
        } else {
            let own = self.source.over(context.installed(settings, target)?)?;
            bundle = open_installed(context, target, &own)?;
            refuse_built_in_vars(context, target, &bundle, &self.source.set)?;
            mounted = mount(context, settings, target, own)?;
        }
        mounted.browser_folder.take_if(|_| self.is_shared);
        if is_alone {
            check_vars(&bundle, &self.source.set)?;
        }
        if let Some(url) = &self.base_url {
            warn_of_lost_base_path(&bundle, url);
        }
        self.override_settings(&mut mounted.settings)?;
        add_secrets_from_environment(&mut mounted, &bundle, is_alone);
        Ok(Connector::new(bundle, mounted))
    }

    fn override_settings(&self, settings: &mut ConnectorSettings) -> Result<()> {
        if let Some(url) = &self.base_url {
            settings.base_url = Some(url.clone());
        }
        if let Some(timeout) = self.timeout {
            settings.timeout = Some(timeout.as_secs_f64());
        }
        if let Some(folder) = &self.downloads {
            settings.downloads = Some(downloads_folder(folder)?);
        }
        if let Some(encoding) = &self.encoding {
            settings.encoding = Some(encoding.clone());
        }
        settings.allow_http |= self.allow_http;
        // An upload's path is compared with links resolved. A stored folder that is gone, such as a
        // share that is not mounted, must not stop the connector's other tools.
        for path in std::mem::take(&mut settings.files) {
            match path.canonicalize() {
                Ok(folder) => settings.files.push(folder),
                Err(cause) => ui::warn(format_args!(
                    "nothing can be uploaded from {}: {cause}",
                    path.display()
                )),
            }
        }
        Ok(())
    }
}
