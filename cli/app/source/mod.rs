//! A SOURCE, from what the user typed to a bundle.

mod bare_host;
mod copies;
mod flags;
mod loader;
mod wall;

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Instant,
};

use anyhow::{Context as _, Result};
pub use copies::SpecCopies;
pub use flags::{NetworkFlags, SourceFlags, name_and_value};
use loader::Downloads;
use tenon_bundle::{Bundle, Packing, sql::UrlLogin, text::counted};
use tenon_compiler::{
    Code, Compilation, CompileOptions, Origin, Report, Severity, render_findings,
};
use tenon_http::{Http, HttpBackend};
use tenon_profiles::ConnectorSettings;
pub use wall::BehindALogin;
use wall::Wall;

use crate::{
    STACK_BYTES,
    app::{engine::Backends, targets},
    catalogue,
    context::Context,
    ui,
};

/// Whether a TARGET is a SOURCE, rather than a name.
pub fn is_source(target: &str) -> bool {
    target.contains(['/', '\\', '.'])
}

/// A source as it must be stored to mean the same from any folder, and to hold no password.
pub fn lasting(source: &str) -> Result<String> {
    bare_host::refuse(source)?;
    Ok(match Origin::parse(source) {
        Origin::File(path) if is_source(source) || catalogue::origin(source).is_none() => {
            std::path::absolute(path)?.display().to_string()
        }
        Origin::Database(address) => address?.url().to_string(),
        _ => source.to_owned(),
    })
}

/// The document that a SOURCE starts from.
pub fn locate(source: &str) -> Result<Origin> {
    if let Some(built_in) = catalogue::origin(source) {
        return Ok(built_in);
    }
    bare_host::refuse(source)?;
    match Origin::parse(source) {
        Origin::File(folder) if folder.is_dir() => Ok(Origin::File(connector_in(&folder)?)),
        origin => Ok(origin),
    }
}

fn connector_in(folder: &Path) -> Result<PathBuf> {
    let mut found = Vec::new();
    for entry in folder.read_dir()?.flatten() {
        let name = entry.file_name().to_ascii_lowercase();
        if name == "connector.yaml" || name == "connector.yml" {
            found.push(entry.path());
        }
    }
    match found.into_iter().min() {
        Some(path) => Ok(path),
        None => Err(ui::problem(
            format!("{} holds no connector.yaml", folder.display()),
            "name the spec itself, or write one with `tenon init SPEC`",
        )),
    }
}

fn is_bundle_file(path: &Path) -> bool {
    if path
        .extension()
        .unwrap_or_default()
        .eq_ignore_ascii_case("tenon")
    {
        return true;
    }
    // Reading a pipe here would take its first bytes from the compiler.
    if !path.is_file() {
        return false;
    }
    let mut start = [0; 4];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && Bundle::has_signature(&start)
}

/// A source, with all that is known about how to read it.
pub struct Source<'a> {
    pub origin: Origin,
    /// The profile's settings are already folded in.
    pub settings: ConnectorSettings,
    /// Stand in for downloads, and take note of those that are made.
    pub copies: Option<Arc<SpecCopies>>,
    /// Tried when the spec's server turns a stranger away.
    login: Option<HttpBackend>,
    flags: &'a SourceFlags,
    /// Where a build was turned away, if it was.
    wall: OnceLock<Wall>,
}

impl<'a> Source<'a> {
    pub fn new(
        context: &Context,
        source: &str,
        flags: &'a SourceFlags,
        stored: ConnectorSettings,
    ) -> Result<Self> {
        let (profile, all) = (&context.profile, context.profile.settings()?);
        let own = profile.with_whole_source(&all, flags.over(stored)?)?;
        Ok(Self {
            origin: locate(source)?,
            settings: profile.completed(&all, own)?,
            copies: None,
            login: None,
            wall: OnceLock::new(),
            flags,
        })
    }

    /// The source that the connector `name` is built from, given these settings.
    pub fn of_connector(
        context: &Context,
        name: &str,
        flags: &'a SourceFlags,
        own: ConnectorSettings,
    ) -> Result<Self> {
        let all = context.profile.settings()?;
        let stored = (context.profile).with_whole_source(&all, flags.over(own.clone())?)?;
        let Some(start) = stored.from.or(stored.spec) else {
            let hint = "name one with `tenon connector update NAME --from SOURCE`";
            return Err(ui::problem("the connector has no source on record", hint));
        };
        let mut source = Self::new(context, &start, flags, own)?;
        // A connector that is new, or whose bundle is damaged, has no login to try.
        let installed = targets::installed(context, &all, name);
        if let Ok(connector) = installed
            && flags.spec_header.is_empty()
        {
            source.login = Some(Backends::in_profile(context).http_backend(connector));
        }
        Ok(source)
    }

    /// The bundle, for use right now. Only errors are shown.
    pub fn open(&self) -> Result<Bundle> {
        Ok(self.open_with_login()?.0)
    }

    /// The same, with any login that its connector.yaml has in a database's URL.
    pub fn open_with_login(&self) -> Result<(Bundle, Option<UrlLogin>)> {
        if let Origin::File(path) = &self.origin
            && is_bundle_file(path)
        {
            return Ok((
                Bundle::open(path).context(path.display().to_string())?,
                None,
            ));
        }
        let compiled = self.compile(CompileOptions {
            errors_only: true,
            packing: Packing::ForMemory,
            ..CompileOptions::default()
        })?;
        match compiled.bundle {
            Some(bytes) => Ok((Bundle::from_bytes(bytes)?, compiled.report.login)),
            None => Err(failed(&compiled.report, false)),
        }
    }

    /// The bundle's bytes and the full report. A bundle is checked and passed on as it is.
    pub fn build(&self, strict: bool) -> Result<Compilation> {
        if let Origin::File(path) = &self.origin
            && is_bundle_file(path)
        {
            self.open()?;
            return ready_made(&self.origin, std::fs::read(path)?);
        }
        self.compile(CompileOptions {
            strict,
            ..CompileOptions::default()
        })
    }

    /// As [`Self::build`], with the diagnostics shown and failure as an error.
    pub fn build_aloud(&self, context: &Context) -> Result<(Vec<u8>, Report)> {
        shown(context, self.build(false)?)
    }

    /// As [`Self::build_aloud`], but a spec that wants a login is a [`BehindALogin`], which shows
    /// nothing yet.
    pub fn build_or_meet_a_login(&self, context: &Context) -> Result<(Vec<u8>, Report)> {
        let compiled = self.build(false)?;
        match self.wall.get() {
            Some(wall) if compiled.bundle.is_none() && was_turned_away(&compiled.report) => {
                Err(anyhow::Error::new(BehindALogin {
                    wall: wall.clone(),
                    network: self.settings.network.clone(),
                    report: compiled.report,
                }))
            }
            _ => shown(context, compiled),
        }
    }

    fn compile(&self, mut options: CompileOptions) -> Result<Compilation> {
        let settings = &self.settings;
        options.spec = settings.spec.as_deref().map(Origin::parse);
        options.vars.clone_from(&settings.vars);
        options.base_url.clone_from(&settings.base_url);
        options.ref_root.clone_from(&settings.ref_root);
        for url in &settings.allowed_refs {
            options.allowed_refs.extend(url.parse().ok());
        }
        let http = Http::new(settings.network.clone());
        let (origin, headers, login) = (&self.origin, self.flags.headers()?, self.login.as_ref());
        let (started, wall) = (Instant::now(), &self.wall);
        let copies = self.copies.as_deref();
        let compiled = on_its_own_thread(|| {
            let downloads = Downloads::new(http, headers, login, wall);
            if let Some(bytes) = downloads.bundle_at(origin) {
                return ready_made(origin, bytes);
            }
            Ok(match copies {
                Some(it) => tenon_compiler::compile(origin, &options, &it.before(&downloads)),
                None => tenon_compiler::compile(origin, &options, &downloads),
            })
        })?;
        tracing::debug!(source = %origin, elapsed = ?started.elapsed(), "compiled");
        compiled
    }
}

fn shown(context: &Context, compiled: Compilation) -> Result<(Vec<u8>, Report)> {
    let Compilation { bundle, report } = compiled;
    let Some(bundle) = bundle else {
        return Err(failed(&report, context.verbose));
    };
    let warnings = count(&report, Severity::Warning);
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

fn ready_made(origin: &Origin, bytes: Vec<u8>) -> Result<Compilation> {
    let bundle = Bundle::from_bytes(bytes.clone()).context(origin.to_string())?;
    bundle.verify().context(origin.to_string())?;
    let report = Report {
        operations: bundle.manifest.tools,
        tools: bundle.manifest.tools,
        ..Report::default()
    };
    Ok(Compilation {
        bundle: Some(bytes),
        report,
    })
}

/// Runs `work` on a thread that has a big stack and no async runtime, and waits for it.
fn on_its_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        match thread.spawn_scoped(scope, work)?.join() {
            Ok(outcome) => Ok(outcome),
            Err(_) => {
                let hint = "please report this, with the spec if you can";
                Err(ui::problem("the compiler failed", hint))
            }
        }
    })
}

/// A server may refuse with a status, with a login page, or with JSON of its own.
pub fn was_turned_away(report: &Report) -> bool {
    let codes = [Code::Unreadable, Code::NotASpec];
    report
        .diagnostics
        .iter()
        .any(|finding| codes.contains(&finding.code))
}

fn count(report: &Report, severity: Severity) -> usize {
    let findings = report.diagnostics.iter();
    findings
        .filter(|finding| finding.severity == severity)
        .count()
}

pub fn show_findings(report: &Report, all: bool) {
    if !report.diagnostics.is_empty() {
        let text = render_findings(&report.diagnostics, all);
        ui::tell(format_args!("{}\n", text.trim_end_matches('\n')));
    }
}

/// Shows why there is no bundle.
pub fn failed(report: &Report, all: bool) -> anyhow::Error {
    show_findings(report, all);
    match count(report, Severity::Error) {
        0 => ui::problem(
            "the build has warnings, and --strict was given",
            "mend them, or accept their codes under `allow`",
        ),
        1 => ui::reported(),
        errors => ui::problem(format!("the build stopped with {errors} errors"), ""),
    }
}
