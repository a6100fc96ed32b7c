//! The compiler's stages in order, from a source to a bundle's bytes.

use indexmap::IndexMap;
use serde_json::{Value, json};
use tenon_bundle::{BundleWriter, SourceDigest, sql::UrlLogin};

use crate::{
    CompileOptions, Report, build_vars,
    config::{
        self, Syntax,
        keys::{Config, Overlay, Spec},
    },
    diagnostics::{Code, Diagnostic, Diagnostics, Place, Trail},
    frontends::{self, SpecInput, WrittenDocument, WrittenStatement},
    ir::Api,
    manifest::manifest,
    source::{Document, Documents, Origin, overlay},
    tools,
};

/// A rough figure for JSON, in every current tokeniser.
const BYTES_PER_TOKEN: usize = 4;

/// The bundle, unless a fault stops the work. Lesser faults are left in `diagnostics`.
pub fn assemble<'d>(
    source: &Origin,
    options: &CompileOptions,
    documents: &'d Documents<'d>,
    diagnostics: &'d Diagnostics,
    report: &mut Report,
) -> Option<Vec<u8>> {
    documents.trust_folder_of(source);
    let first = diagnostics.ok(frontends::load(source, Place::Nowhere, documents, |_| ()))?;
    let is_connector = config::recognises(first);
    let mut config = Config::default();
    let mut at = Trail(&Value::Null);
    if is_connector {
        config = config::read(first, diagnostics)?;
        at = Trail(&first.root);
    }
    let syntax = Syntax::new(&config.vars, diagnostics);
    for code in syntax.allowed_codes(&config.allow, at.key("allow")) {
        diagnostics.allow(code);
    }
    let stages = Stages {
        config: &config,
        at,
        syntax: &syntax,
        options,
        documents,
    };

    let has_spec = config.spec.is_some() || options.spec.is_some();
    let spec = if !is_connector {
        Some(first)
    } else if has_spec {
        Some(stages.load_spec(first, report)?)
    } else {
        diagnostics.ok(check_without_spec(&config, first))?;
        None
    };
    let mut api = match spec {
        Some(spec) => diagnostics.ok(stages.read(spec))?,
        None => Api::empty(),
    };
    report.skipped.clone_from(&api.skipped);
    match stages.write(&mut api, spec, first, report) {
        Ok(bytes) => Some(bytes),
        Err(error) => {
            let message = format!("cannot write the bundle: {error}");
            diagnostics.push(Code::LimitExceeded.at(Place::Nowhere, message));
            None
        }
    }
}

/// A connector with no spec is made of its own tools alone.
fn check_without_spec(config: &Config, connector: &Document) -> Result<(), Diagnostic> {
    if !config.tools.is_empty() && config.include.is_none() && config.overlays.is_empty() {
        return Ok(());
    }
    let fault = Code::InvalidValue.at(connector.start(), "`spec` is missing");
    Err(fault.hint(
        "add `spec:` with the API description's path or URL, or pass --spec; an API with no spec needs `tools`, and no `include` or `overlays`",
    ))
}

/// What every stage after reading connector.yaml shares.
struct Stages<'a, 'd> {
    config: &'a Config,
    /// The root of `config`.
    at: Trail<'a>,
    syntax: &'a Syntax<'a>,
    options: &'a CompileOptions,
    documents: &'d Documents<'d>,
}

impl<'d> Stages<'_, 'd> {
    /// The spec that a connector names, with its overlays applied.
    fn load_spec(&self, connector: &Document, report: &mut Report) -> Option<&'d Document> {
        let diagnostics = self.syntax.diagnostics;
        let actions = self.overlay_actions(connector);
        let apply_overlays = |root: &mut Value| {
            for action in actions {
                diagnostics.ok(overlay::apply(action, root));
            }
        };
        if let Some(origin) = &self.options.spec {
            self.documents.trust_folder_of(origin);
            let loaded = frontends::load(origin, Place::Nowhere, self.documents, apply_overlays);
            return diagnostics.ok(loaded);
        }

        let at = self.at.key("spec");
        let written = self.config.spec.as_ref()?;
        let (Spec::Name(name) | Spec::Pinned { url: name, .. }) = written;
        let name = self.with_vars(name, at)?;
        let origin = diagnostics.ok(beside(connector, &name, at))?;
        report.login = UrlLogin::within(&name);
        if report.login.is_some() || matches!(origin, Origin::Database(Err(_))) {
            connector.keep_private();
        }
        self.documents.trust_folder_of(&origin);
        let loaded = frontends::load(&origin, at.into(), self.documents, apply_overlays);
        let spec = diagnostics.ok(loaded)?;
        if let Spec::Pinned {
            sha256: Some(digest),
            ..
        } = written
            && !digest.eq_ignore_ascii_case(&spec.sha256)
        {
            let message = format!("{origin} has the digest {}", spec.sha256);
            let fault = Code::DigestMismatch.at(at.key("sha256"), message);
            diagnostics.push(fault.hint("the spec has changed; review it, then update `sha256`"));
            return None;
        }
        Some(spec)
    }

    /// The actions under `overlays`, with those of each document that is named there.
    fn overlay_actions(&self, connector: &Document) -> Vec<&Value> {
        let diagnostics = self.syntax.diagnostics;
        let mut actions = Vec::new();
        for (index, entry) in self.config.overlays.iter().enumerate() {
            let at = self.at.key("overlays").index(index);
            let Overlay::Document(name) = entry else {
                actions.push(at.0);
                continue;
            };
            let listed = beside(connector, name, at)
                .and_then(|origin| self.documents.load(&origin, at.into()))
                .and_then(|document| overlay::actions(&document.root));
            actions.extend(diagnostics.ok(listed).unwrap_or_default());
        }
        actions
    }

    /// The spec's name, with its variables filled in.
    fn with_vars(&self, name: &str, at: Trail<'_>) -> Option<String> {
        let template = self.syntax.template(name, at)?;
        let values = self.var_values();
        let cause = match template.evaluate_url(&json!({"vars": values})) {
            Ok(name) => return Some(name),
            Err(cause) => cause.to_string(),
        };
        let mut flags = Vec::new();
        for path in template.paths() {
            if let Some(var) = path.strip_prefix("vars.")
                && !values.contains_key(var)
            {
                flags.push(format!("--set {var}=VALUE"));
            }
        }
        let hint = format!("pass {}, or name the spec with --spec", flags.join(" "));
        let fault = Code::InvalidTemplate.at(at, cause);
        self.syntax.diagnostics.push(fault.hint(hint));
        None
    }

    /// The value of each variable that has one.
    fn var_values(&self) -> IndexMap<String, String> {
        let mut values = IndexMap::new();
        for (name, var) in &self.config.vars {
            if let Some(default) = &var.default {
                values.insert(name.clone(), default.clone());
            }
        }
        values.extend(self.options.vars.clone());
        values
    }

    /// Hands the spec to its front end.
    fn read(&self, spec: &Document) -> Result<Api, Diagnostic> {
        let diagnostics = self.syntax.diagnostics;
        spec.report_duplicate_keys(Code::DuplicateKey, diagnostics);
        spec.report_misindented_keys(diagnostics);
        let (mut written, mut statements) = (Vec::new(), Vec::new());
        for (tool, config) in &self.config.tools {
            if let Some(sql) = &config.sql {
                let place = self.at.key("tools").key(tool).key("sql").into();
                statements.push(WrittenStatement {
                    tool,
                    sql,
                    config,
                    place,
                });
            }
            if let Some(text) = &config.document {
                let place = self.at.key("tools").key(tool).key("document").into();
                written.push(WrittenDocument { tool, text, place });
            }
        }
        let base_url = self
            .options
            .base_url
            .as_ref()
            .or(self.config.base_url.as_ref());
        let api = frontends::read(&SpecInput {
            spec,
            documents: self.documents,
            diagnostics,
            written: &written,
            statements: &statements,
            vars: &self.var_values(),
            base_url: base_url.map(String::as_str),
        })?;
        if api.operations.is_empty() && api.skipped.is_empty() {
            diagnostics
                .push(Code::NoOperations.at(spec.start(), "the spec describes no operations"));
        }
        Ok(api)
    }

    /// Builds the tools, and writes them out. `first` is the document that the user named.
    fn write(
        &self,
        api: &mut Api,
        spec: Option<&Document>,
        first: &Document,
        report: &mut Report,
    ) -> std::io::Result<Vec<u8>> {
        let mut manifest = manifest(self.config, api, spec, self.syntax, self.at);
        if let Some(Spec::Name(name) | Spec::Pinned { url: name, .. }) = &self.config.spec
            && self.options.spec.is_none()
            && let Ok(name) = name.parse()
        {
            build_vars::settle(&mut manifest, &name, self.at.0, &self.var_values());
        }
        if manifest.base_url.is_none() && self.config.base_url.is_none() {
            let message = match spec {
                Some(_) => "the spec does not say where the API is",
                None => "the connector does not say where the API is",
            };
            let note = Code::NoServer.at(spec.unwrap_or(first).start(), message);
            let hint =
                "pass --base-url when you add or serve it, or set `base_url` in connector.yaml";
            self.syntax.diagnostics.push(note.hint(hint));
        }
        let mut writer = BundleWriter::new(self.options.packing);
        writer.add_guide(tools::search::passages(&api.guide));
        manifest.language = tools::search::language(&api.operations);
        let counts = tools::build(
            self.config,
            self.at,
            api,
            &manifest,
            self.syntax,
            &mut writer,
        )?;
        report.operations = api.operations.len() + api.skipped.len();
        report.tools = counts.tools;
        report.list_tokens = writer.listing_bytes() / BYTES_PER_TOKEN;
        report.openapi = api.as_openapi.take();
        manifest.pinned = counts.named;
        manifest.who_am_i = counts.who_am_i;
        for document in self.documents.all() {
            manifest.sources.push(SourceDigest {
                name: document.origin.file_name(),
                sha256: document.sha256.clone(),
            });
        }
        writer.add_descriptors(&api.descriptors)?;
        writer.finish(manifest, &api.shapes)
    }
}

/// What `name` means in the connector.
fn beside(connector: &Document, name: &str, at: Trail<'_>) -> Result<Origin, Diagnostic> {
    match connector.origin.join(name) {
        Some(origin) => Ok(origin),
        None => {
            let fault = Code::Unreadable.at(at, "a remote connector cannot read files");
            Err(fault.hint("use a URL"))
        }
    }
}
