//! TARGETs, from names and sources to an engine that can run them.

use std::{collections::HashMap, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result};
use tenon_bundle::{Bundle, text::suggest};
use tenon_profiles::{ConnectorSettings, Policy, Settings};
use tenon_runtime::{
    Caller, Connector, Engine, Mount, Options, ToolMode, parse_base_url, secret_variable,
};

use crate::{
    context::Context,
    source::{Source, SourceFlags, is_source},
    store::StoreFlag,
    ui,
};

/// How tools are offered and called.
#[derive(Clone, Default, clap::Args)]
pub struct RunFlags {
    /// Replace every server URL of the spec, base path included
    #[arg(long, value_name = "URL", value_parser = base_url)]
    pub base_url: Option<String>,
    /// List every tool, or a search over them; auto searches past 40
    #[arg(
        long,
        value_name = "MODE",
        value_enum,
        default_value_t,
        ignore_case = true
    )]
    pub tools: Mode,
    /// Offer only tools that read
    #[arg(long)]
    pub read_only: bool,
    /// Act in a role from the profile's policy.yaml
    #[arg(long, value_name = "ROLE")]
    pub role: Option<String>,
    /// Put this ticket on each audit record
    #[arg(long, value_name = "TICKET")]
    pub ticket: Option<String>,
    /// The deadline of each call [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Shorten results past this size [default: 40000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(200..))]
    pub max_result_bytes: Option<u32>,
    /// A folder that the model may upload files from
    #[arg(long, value_name = "DIR")]
    pub files: Vec<PathBuf>,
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

pub fn base_url(text: &str) -> Result<String, String> {
    parse_base_url(text).map(|_| text.trim().to_owned())
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "give a number of seconds, up to 86400".to_owned())
}

impl RunFlags {
    /// The engine over `targets`, or over the whole profile if there are none.
    pub fn engine(&self, context: &Context, targets: &[String]) -> Result<(Engine, Caller)> {
        let policy = Policy::load(&context.profile)?;
        let caller = Caller::local(&policy, self.role.as_deref(), self.ticket.clone())?;
        let store = self.store.open(context, &policy)?;
        let engine = Engine::new(
            self.connectors(context, targets)?,
            self.options(targets)?,
            policy,
            store,
        );
        if let Some((name, role)) = &caller.role {
            let tools = engine
                .tools()
                .map(|(connector, tool)| (connector.name(), tool));
            role.unused_rules(tools).iter().for_each(|rule| {
                ui::warn(format_args!(
                    "the rule `{rule}` of the role `{name}` matches no tool here"
                ))
            });
        }
        Ok((engine, caller))
    }

    pub fn options(&self, targets: &[String]) -> Result<Options> {
        let usual = Options::default();
        let folder = |path: &PathBuf| {
            path.canonicalize()
                .with_context(|| format!("cannot use --files {}", path.display()))
        };
        Ok(Options {
            mode: match self.tools {
                Mode::Auto => ToolMode::Auto,
                Mode::Direct => ToolMode::Direct,
                Mode::Search => ToolMode::Search,
            },
            prefixed: targets.len() != 1,
            read_only: self.read_only,
            timeout: self.timeout.unwrap_or(usual.timeout),
            max_result_bytes: self
                .max_result_bytes
                .map_or(usual.max_result_bytes, |bytes| bytes as usize),
            files: self.files.iter().map(folder).collect::<Result<_>>()?,
            ..usual
        })
    }

    /// One broken connector among several is reported, and does not stop the others.
    pub fn connectors(&self, context: &Context, targets: &[String]) -> Result<Vec<Connector>> {
        let settings = context.profile.settings()?;
        let targets = if targets.is_empty() {
            context.all_installed(&settings)?
        } else {
            targets.to_vec()
        };
        for name in targets.iter().filter(|target| !is_source(target)) {
            context.installed(&settings, name)?;
        }
        let mut connectors: Vec<Connector> = Vec::new();
        for target in &targets {
            match self.connector(context, &settings, target, targets.len() == 1) {
                Ok(connector)
                    if connectors
                        .iter()
                        .any(|other| other.name() == connector.name()) =>
                {
                    return Err(ui::problem(
                        format!("two targets are called `{}`", connector.name()),
                        "give one another `name` in its connector.yaml",
                    ));
                }
                Ok(connector) => connectors.push(connector),
                Err(error) if targets.len() == 1 => return Err(error),
                Err(error) => ui::warn(format_args!("`{target}` is left out. {error:#}")),
            }
        }
        if connectors.is_empty() {
            Err(ui::problem(
                "no connector could be opened",
                "`tenon doctor` checks each",
            ))
        } else {
            Ok(connectors)
        }
    }

    fn connector(
        &self,
        context: &Context,
        settings: &Settings,
        target: &str,
        is_alone: bool,
    ) -> Result<Connector> {
        let (bundle, name, mut own) = if is_source(target) {
            let source = Source::new(context, target, &self.source, ConnectorSettings::default())?;
            let bundle = source.open()?;
            let name = bundle
                .manifest
                .name
                .replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
            (bundle, name, source.settings)
        } else {
            let own = self.source.over(context.installed(settings, target)?)?;
            (
                open_installed(context, target, &own)?,
                target.to_owned(),
                own,
            )
        };
        if is_alone {
            check_vars(&bundle, &self.source.set)?;
        }
        if let Some(url) = &self.base_url {
            warn_of_lost_base_path(&bundle, url);
            own.base_url = Some(url.clone());
        }
        own.allow_http |= self.allow_http;
        let mut mount = mount(context, settings, &name, own);
        (mount.installed, mount.secrets) = (
            !is_source(target),
            secrets_from_environment(&bundle, &name, is_alone),
        );
        Ok(Connector::new(bundle, mount))
    }
}

pub fn mount(context: &Context, settings: &Settings, name: &str, own: ConnectorSettings) -> Mount {
    let (profile, preference) = (
        context.profile.name.clone(),
        context.profile.preference(settings),
    );
    Mount {
        name: name.to_owned(),
        profile,
        preference,
        settings: settings.completed(own),
        installed: true,
        secrets: HashMap::new(),
    }
}

pub fn open_installed(context: &Context, name: &str, own: &ConnectorSettings) -> Result<Bundle> {
    let hint = || {
        format!(
            "build it again with `{}`",
            context.command(&format!("connector update {name} --yes"))
        )
    };
    Bundle::open(&context.profile.bundle_path(own))
        .map_err(|cause| ui::problem(format!("`{name}`: {cause}"), hint()))
}

/// An installed connector as the profile has it, with the environment's secrets.
pub fn installed(context: &Context, settings: &Settings, name: &str) -> Result<Connector> {
    let own = context.installed(settings, name)?;
    let bundle = open_installed(context, name, &own)?;
    let secrets = secrets_from_environment(&bundle, name, false);
    Ok(Connector::new(
        bundle,
        Mount {
            secrets,
            ..mount(context, settings, name, own)
        },
    ))
}

/// `TENON_TOKEN` names no connector, so it counts only when there is one.
pub fn secrets_from_environment(
    bundle: &Bundle,
    connector: &str,
    is_alone: bool,
) -> HashMap<String, String> {
    let read = |variable: &str| {
        std::env::var(variable)
            .ok()
            .filter(|value| !value.trim().is_empty())
    };
    let asked = bundle
        .manifest
        .auth
        .iter()
        .flat_map(|method| &method.ask)
        .map(String::as_str)
        .chain(["token"]);
    let answer = |name: &str| match read(&secret_variable(connector, name)) {
        own if name == "token" => own
            .or_else(|| read("TENON_TOKEN").filter(|_| is_alone))
            .map(|token| token.trim().to_owned()),
        own => own,
    };
    asked
        .filter_map(|name| Some((name.to_owned(), answer(name)?)))
        .collect()
}

pub fn check_vars(bundle: &Bundle, given: &[(String, String)]) -> Result<()> {
    let known = &bundle.manifest.vars;
    match given.iter().find(|(name, _)| !known.contains_key(name)) {
        Some((name, _)) => Err(ui::problem(
            format!("the connector has no variable `{name}`"),
            suggest(name, known.keys().map(String::as_str)),
        )),
        None => Ok(()),
    }
}

pub fn warn_of_lost_base_path(bundle: &Bundle, base_url: &str) {
    let path_of = |url: &str| {
        url.splitn(4, '/')
            .nth(3)
            .unwrap_or_default()
            .trim_matches('/')
            .to_owned()
    };
    let own = bundle.manifest.base_url.as_ref().map_or_else(
        || bundle.manifest.base_path.trim_matches('/').to_owned(),
        |url| path_of(url.as_str()),
    );
    if !own.is_empty() && path_of(base_url).is_empty() {
        ui::warn(format_args!(
            "--base-url drops the spec's base path /{own}; if the API needs it, use {}/{own}",
            base_url.trim_end_matches('/')
        ));
    }
}
