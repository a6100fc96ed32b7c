//! A SOURCE, from what the user typed to a bundle.

use std::{
    cell::OnceCell,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use http::{HeaderName, HeaderValue};
use tenon_bundle::{Bundle, Packing, text::counted};
use tenon_compiler::{Compilation, Options, Origin, Report, Severity, render_findings};
use tenon_profiles::{ConnectorSettings, Network};
use tenon_runtime::Http;

use crate::{STACK_BYTES, catalogue, context::Context, loader::Downloads, ui};

/// How to read a source.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Source options")]
pub struct SourceFlags {
    /// The API description, in place of the one that the connector names
    #[arg(long, value_name = "PATH_OR_URL")]
    pub spec: Option<String>,
    /// A header for downloading a spec that is behind a login; it is not stored
    #[arg(
        long,
        value_name = "NAME: VALUE",
        env = "TENON_SPEC_HEADER",
        hide_env_values = true
    )]
    spec_header: Vec<String>,
    /// The folder that a spec's $refs must stay in
    #[arg(long, value_name = "DIR")]
    ref_root: Option<PathBuf>,
    /// Another server that a spec's $refs may reach
    #[arg(long, value_name = "URL")]
    allow_ref: Vec<url::Url>,
    /// Give one of the connector's variables a value
    #[arg(long, value_name = "VAR=VALUE", value_parser = name_and_value)]
    pub set: Vec<(String, String)>,
    #[command(flatten)]
    pub network: NetworkFlags,
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Network options")]
pub struct NetworkFlags {
    /// Trust this certificate authority, besides the system's
    #[arg(long, value_name = "PEM")]
    ca_file: Option<PathBuf>,
    /// A certificate to show to servers that ask for one
    #[arg(long, value_name = "PEM")]
    client_cert: Option<PathBuf>,
    /// That certificate's private key, if it is in a file of its own
    #[arg(long, value_name = "PEM", requires = "client_cert")]
    client_key: Option<PathBuf>,
    /// Send every request through this HTTP proxy
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
}

pub fn name_and_value(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
        .ok_or_else(|| "write it as NAME=VALUE".to_owned())
}

impl NetworkFlags {
    /// These flags over `stored`. Paths become absolute, since a server starts in any folder.
    pub fn over(&self, stored: &Network) -> Result<Network> {
        let absolute = |path: &Option<PathBuf>| path.as_ref().map(std::path::absolute).transpose();
        let given = Network {
            ca_file: absolute(&self.ca_file)?,
            client_cert: absolute(&self.client_cert)?,
            client_key: absolute(&self.client_key)?,
            proxy: self.proxy.clone(),
        };
        if given != Network::default() {
            Http::new(given.clone()).check().map_err(|cause| {
                ui::problem(
                    cause,
                    "check --ca-file, --client-cert, --client-key and --proxy",
                )
            })?;
        }
        Ok(given.or(stored))
    }
}

impl SourceFlags {
    /// These flags over a connector's `stored` settings.
    pub fn over(&self, mut stored: ConnectorSettings) -> Result<ConnectorSettings> {
        stored.spec = self
            .spec
            .as_deref()
            .map(lasting)
            .transpose()?
            .or(stored.spec);
        stored.ref_root = self
            .ref_root
            .as_ref()
            .map(std::path::absolute)
            .transpose()?
            .or(stored.ref_root);
        stored
            .allowed_refs
            .extend(self.allow_ref.iter().map(ToString::to_string));
        stored.vars.extend(self.set.iter().cloned());
        stored.network = self.network.over(&stored.network)?;
        Ok(stored)
    }

    fn headers(&self) -> Result<http::HeaderMap> {
        let header = |text: &String| {
            let (name, value) = text.split_once(':')?;
            Some((
                HeaderName::try_from(name.trim()).ok()?,
                HeaderValue::try_from(value.trim()).ok()?,
            ))
        };
        // The text is not repeated: it holds a secret.
        self.spec_header
            .iter()
            .map(header)
            .collect::<Option<_>>()
            .ok_or_else(|| {
                ui::problem("--spec-header is not a header", "write it as 'Name: value'")
            })
    }
}

/// Whether a TARGET is a SOURCE, rather than a name.
pub fn is_source(target: &str) -> bool {
    target.contains(['/', '\\', '.'])
}

/// A source as it must be stored to mean the same from any folder.
pub fn lasting(source: &str) -> Result<String> {
    Ok(match Origin::parse(source) {
        Origin::File(path) if is_source(source) || catalogue::origin(source).is_none() => {
            std::path::absolute(path)?.display().to_string()
        }
        _ => source.to_owned(),
    })
}

/// The document that a SOURCE starts from.
pub fn locate(source: &str) -> Result<Origin> {
    match (Origin::parse(source), catalogue::origin(source)) {
        (_, Some(built_in)) => Ok(built_in),
        (Origin::File(folder), _) if folder.is_dir() => {
            let is_it = |path: &PathBuf| {
                path.file_name().is_some_and(|name| {
                    ["connector.yaml", "connector.yml"]
                        .iter()
                        .any(|known| name.eq_ignore_ascii_case(known))
                })
            };
            let found = folder
                .read_dir()?
                .filter_map(|entry| Some(entry.ok()?.path()))
                .filter(is_it)
                .min();
            found.map(Origin::File).ok_or_else(|| {
                ui::problem(
                    format!("{} holds no connector.yaml", folder.display()),
                    "name the spec itself, or write one with `tenon init SPEC`",
                )
            })
        }
        (origin, _) => Ok(origin),
    }
}

fn as_bundle(origin: &Origin) -> Option<&Path> {
    let Origin::File(path) = origin else {
        return None;
    };
    let mut start = [0; 4];
    // Reading a pipe here would take its first bytes from the compiler.
    let has_signature = path.is_file()
        && std::fs::File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
        && Bundle::has_signature(&start);
    (has_signature
        || path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("tenon")))
    .then_some(path)
}

/// A source, with all that is known about how to read it.
pub struct Source<'a> {
    pub origin: Origin,
    /// The profile's settings are already folded in.
    pub settings: ConnectorSettings,
    flags: &'a SourceFlags,
}

impl<'a> Source<'a> {
    pub fn new(
        context: &Context,
        source: &str,
        flags: &'a SourceFlags,
        stored: ConnectorSettings,
    ) -> Result<Self> {
        Ok(Self {
            origin: locate(source)?,
            settings: context.profile.settings()?.completed(flags.over(stored)?),
            flags,
        })
    }

    /// The bundle, for use right now. Only errors are shown.
    pub fn open(&self) -> Result<Bundle> {
        if let Some(path) = as_bundle(&self.origin) {
            return Bundle::open(path).with_context(|| path.display().to_string());
        }
        let Compilation { bundle, report } = self.compile(Options {
            errors_only: true,
            packing: Packing::ForMemory,
            ..Options::default()
        })?;
        Ok(Bundle::from_bytes(
            bundle.ok_or_else(|| failed(&report, false))?,
        )?)
    }

    /// The bundle's bytes and the full report. A bundle is checked and passed on as it is.
    pub fn build(&self, strict: bool) -> Result<Compilation> {
        let Some(path) = as_bundle(&self.origin) else {
            return self.compile(Options {
                strict,
                ..Options::default()
            });
        };
        let bundle = self.open()?;
        bundle
            .verify()
            .with_context(|| path.display().to_string())?;
        let report = Report {
            operations: bundle.manifest.tools,
            tools: bundle.manifest.tools,
            ..Report::default()
        };
        Ok(Compilation {
            bundle: Some(std::fs::read(path)?),
            report,
        })
    }

    /// As [`Self::build`], with the diagnostics shown and failure as an error.
    pub fn build_aloud(&self, context: &Context) -> Result<(Vec<u8>, Report)> {
        let Compilation { bundle, report } = self.build(false)?;
        let bundle = bundle.ok_or_else(|| failed(&report, context.verbose))?;
        let warnings = report
            .diagnostics
            .iter()
            .filter(|finding| finding.severity == Severity::Warning)
            .count();
        if context.verbose {
            show_findings(&report, true);
        } else if warnings > 0 {
            ui::warn(format_args!(
                "the source has {}; --verbose or `tenon validate` shows them",
                counted(warnings, "warning")
            ));
        }
        Ok((bundle, report))
    }

    fn compile(&self, options: Options) -> Result<Compilation> {
        let settings = &self.settings;
        let options = Options {
            spec: settings.spec.as_deref().map(Origin::parse),
            vars: settings.vars.clone(),
            base_url: settings.base_url.clone(),
            ref_root: settings.ref_root.clone(),
            allowed_refs: settings
                .allowed_refs
                .iter()
                .filter_map(|url| url.parse().ok())
                .collect(),
            ..options
        };
        let (http, headers) = (Http::new(settings.network.clone()), self.flags.headers()?);
        let work = || {
            tenon_compiler::compile(
                &self.origin,
                &options,
                &Downloads {
                    http,
                    headers,
                    trusted: OnceCell::new(),
                    runtime: OnceCell::new(),
                },
            )
        };
        let started = std::time::Instant::now();
        let compiled = std::thread::scope(|scope| {
            std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, work)
                .map(|thread| thread.join())
        })?;
        tracing::debug!(source = %self.origin, elapsed = ?started.elapsed(), "compiled");
        compiled.map_err(|_| {
            ui::problem(
                "the compiler failed",
                "please report this, with the spec if you can",
            )
        })
    }
}

pub fn show_findings(report: &Report, all: bool) {
    if !report.diagnostics.is_empty() {
        ui::tell(
            render_findings(&report.diagnostics, all)
                .trim_end_matches('\n')
                .to_owned()
                + "\n",
        );
    }
}

/// Shows why there is no bundle.
pub fn failed(report: &Report, all: bool) -> anyhow::Error {
    show_findings(report, all);
    match report
        .diagnostics
        .iter()
        .filter(|finding| finding.severity == Severity::Error)
        .count()
    {
        0 => ui::problem(
            "the build has warnings, and --strict was given",
            "mend them, or accept their codes under `allow`",
        ),
        1 => ui::reported(),
        errors => ui::problem(format!("the build stopped with {errors} errors"), ""),
    }
}
