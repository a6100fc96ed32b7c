//! The compiler's stages in order, from a source to a bundle's bytes.

use indexmap::IndexMap;
use serde_json::{Value, json};
use tenon_bundle::{BundleWriter, Manifest, SourceDigest, Template, Var, text::suggest};

use crate::{
    Options, Report,
    config::{
        self, Syntax,
        keys::{AuthProfile, Config, Spec},
    },
    diagnostics::{Code, Diagnostic, Diagnostics, Place, Trail},
    frontends::{self, Reading, WrittenDocument},
    ir::Api,
    names,
    source::{Document, Documents, Origin, overlay},
    tools,
};

/// A rough figure for JSON, in every current tokeniser.
const BYTES_PER_TOKEN: usize = 4;

pub fn assemble<'d>(
    source: &Origin,
    options: &Options,
    documents: &'d Documents<'d>,
    diagnostics: &'d Diagnostics,
    report: &mut Report,
) -> Option<Vec<u8>> {
    documents.trust_folder_of(source);
    let first = diagnostics.ok(frontends::load(source, Place::Nowhere, documents, |_| ()))?;
    let is_connector = config::recognises(first);
    let config = if is_connector {
        config::read(first, diagnostics)?
    } else {
        Config::default()
    };
    let at = Trail(if is_connector {
        &first.root
    } else {
        &Value::Null
    });
    let syntax = Syntax::new(&config.vars, diagnostics);
    syntax
        .allowed_codes(&config.allow, at.key("allow"))
        .into_iter()
        .for_each(|code| diagnostics.allow(code));

    let spec = if is_connector {
        load_spec(&config, first, options, documents, &syntax)?
    } else {
        first
    };
    spec.report_duplicate_keys(Code::DuplicateKey, diagnostics);
    let mut api = diagnostics.ok(frontends::read(&Reading {
        spec,
        documents,
        diagnostics,
        written: &written_documents(&config, at),
        vars: &var_values(&config, options),
        base_url: options.base_url.as_deref().or(config.base_url.as_deref()),
    }))?;
    report.openapi = api.as_openapi.take();
    report.operations = api.operations.len() + api.skipped.len();
    report.skipped = api.skipped.clone();
    if report.operations == 0 {
        diagnostics.push(Code::NoOperations.at(spec.start(), "the spec describes no operations"));
    }

    let mut manifest = manifest(&config, &mut api, spec, &syntax, at);
    for name in &api.vars {
        // It has done its work, so whoever adds the bundle is not asked for it.
        let spent = Var {
            default: Some(String::new()),
            ..Var::default()
        };
        manifest.vars.entry(name.clone()).or_insert(spent);
    }
    let mut writer = BundleWriter::new(options.packing);
    let unwritable = |error: std::io::Error| {
        Code::LimitExceeded.at(Place::Nowhere, format!("cannot write the bundle: {error}"))
    };
    let built = tools::build(&config, at, &mut api, &manifest, &syntax, |tool| {
        tool.write(&mut writer)
    });
    (report.tools, manifest.pinned) = diagnostics.ok(built.map_err(unwritable))?;
    report.list_tokens = writer.listing_bytes() / BYTES_PER_TOKEN;
    let digest = |document: &Document| SourceDigest {
        name: document.origin.file_name(),
        sha256: document.sha256.clone(),
    };
    manifest.sources = documents.all().map(digest).collect();
    diagnostics.ok(writer.add_descriptors(&api.descriptors).map_err(unwritable))?;
    diagnostics.ok(writer.finish(manifest, &api.shapes).map_err(unwritable))
}

/// The value of each variable that has one.
fn var_values(config: &Config, options: &Options) -> IndexMap<String, String> {
    let mut values = IndexMap::new();
    for (name, var) in &config.vars {
        values.extend(var.default.clone().map(|default| (name.clone(), default)));
    }
    values.extend(options.vars.clone());
    values
}

/// The GraphQL document of each tool that has one.
fn written_documents<'c>(config: &'c Config, at: Trail<'_>) -> Vec<WrittenDocument<'c>> {
    let mut written = Vec::new();
    for (tool, config) in &config.tools {
        if let Some(text) = &config.document {
            let place = at.key("tools").key(tool).key("document").into();
            written.push(WrittenDocument { tool, text, place });
        }
    }
    written
}

/// The spec that a connector names, with its overlays applied.
fn load_spec<'d>(
    config: &Config,
    connector: &'d Document,
    options: &Options,
    documents: &'d Documents<'d>,
    syntax: &Syntax<'_>,
) -> Option<&'d Document> {
    let (diagnostics, at) = (syntax.diagnostics, Trail(&connector.root));
    let beside = |name: &str, at: Trail<'_>| {
        connector.origin.join(name).ok_or_else(|| {
            Code::Unreadable
                .at(at, "a remote connector cannot read files")
                .hint("use a URL")
        })
    };
    let overlays = config
        .overlays
        .iter()
        .enumerate()
        .filter_map(|(index, name)| {
            let at = at.key("overlays").index(index);
            diagnostics.ok(beside(name, at).and_then(|origin| documents.load(&origin, at.into())))
        });
    let overlays: Vec<_> = overlays.collect();

    let at = at.key("spec");
    let (origin, named_at, digest) = match (&options.spec, &config.spec) {
        (Some(origin), _) => (origin.clone(), Place::Nowhere, None),
        (None, Some(spec @ (Spec::Name(name) | Spec::Pinned { url: name, .. }))) => {
            let name =
                diagnostics.ok(with_vars(&syntax.template(name, at)?, config, options, at))?;
            let digest = if let Spec::Pinned { sha256, .. } = spec {
                sha256.as_ref()
            } else {
                None
            };
            (diagnostics.ok(beside(&name, at))?, at.into(), digest)
        }
        (None, None) => {
            diagnostics.push(
                Code::InvalidValue
                    .at(connector.start(), "`spec` is missing")
                    .hint("add `spec:` with the API description's path or URL, or pass --spec"),
            );
            return None;
        }
    };
    documents.trust_folder_of(&origin);
    let apply = |root: &mut Value| {
        overlays
            .iter()
            .for_each(|changes| overlay::apply(&changes.root, root, diagnostics))
    };
    let spec = diagnostics.ok(frontends::load(&origin, named_at, documents, apply))?;
    if digest.is_some_and(|digest| !digest.eq_ignore_ascii_case(&spec.sha256)) {
        let fault = Code::DigestMismatch.at(
            at.key("sha256"),
            format!("{origin} has the digest {}", spec.sha256),
        );
        diagnostics.push(fault.hint("the spec has changed; review it, then update `sha256`"));
        return None;
    }
    Some(spec)
}

fn with_vars(
    name: &Template,
    config: &Config,
    options: &Options,
    at: Trail<'_>,
) -> Result<String, Diagnostic> {
    let values = config.vars.iter().filter_map(|(var, declared)| {
        Some((
            var.clone(),
            json!(options.vars.get(var).or(declared.default.as_ref())?),
        ))
    });
    let data = json!({"vars": values.collect::<serde_json::Map<_, _>>()});
    name.render_url(&data).map_err(|cause| {
        let unset = name
            .paths()
            .iter()
            .filter_map(|path| path.strip_prefix("vars."))
            .filter(|var| data["vars"].get(var).is_none());
        let flags: Vec<_> = unset.map(|var| format!("--set {var}=VALUE")).collect();
        Code::InvalidTemplate.at(at, cause).hint(format!(
            "pass {}, or name the spec with --spec",
            flags.join(" ")
        ))
    })
}

fn manifest(
    config: &Config,
    api: &mut Api,
    spec: &Document,
    syntax: &Syntax<'_>,
    at: Trail<'_>,
) -> Manifest {
    let diagnostics = syntax.diagnostics;
    let own_base_url = config
        .base_url
        .as_ref()
        .and_then(|url| syntax.template(url, at.key("base_url")));
    if let Some(url) = own_base_url.as_ref().filter(|url| {
        !["http://", "https://", "{{"]
            .iter()
            .any(|start| url.as_str().starts_with(start))
    }) {
        diagnostics.push(
            Code::InvalidValue
                .at(at.key("base_url"), format!("`{url}` is not an http(s) URL"))
                .hint("start it with https://"),
        );
    }
    if config.base_url.is_none() && api.base_url.is_none() {
        let note = Code::NoServer.at(spec.start(), "the spec does not say where the API is");
        diagnostics.push(
            note.hint(
                "pass --base-url when you add or serve it, or set `base_url` in connector.yaml",
            ),
        );
    }
    let fixed = config.fixed.iter().filter_map(|(target, value)| {
        let at = at.key("fixed").key(target);
        syntax
            .target(target, at)
            .zip(syntax.json_template(value, at))
    });
    let endpoints = config
        .endpoints
        .iter()
        .enumerate()
        .filter_map(|(index, text)| {
            let invalid = |cause: String| {
                Code::InvalidValue
                    .at(at.key("endpoints").index(index), cause)
                    .hint("write it as `GET /orders/*`")
            };
            diagnostics.ok(text.parse().map_err(invalid))
        });
    let mut manifest = Manifest {
        name: config.name.clone().unwrap_or_else(|| default_name(spec)),
        title: api.title.clone(),
        description: config
            .description
            .clone()
            .unwrap_or_else(|| api.description.clone()),
        api_version: api.version.clone(),
        base_path: api.base_path.clone(),
        // `base_url` replaces every server, as --base-url does.
        other_servers: if own_base_url.is_some() {
            Vec::new()
        } else {
            api.other_servers.clone()
        },
        base_url: own_base_url.or_else(|| api.base_url.as_deref().map(Template::literal)),
        endpoints: endpoints.collect(),
        vars: config.vars.clone(),
        fixed: fixed.collect(),
        auth: config::methods(
            &config.auth,
            std::mem::take(&mut api.auth),
            syntax,
            at.key("auth"),
        ),
        response: config
            .response
            .as_ref()
            .map(|rules| syntax.response(rules, at.key("response"))),
        limits: config.limits,
        title_case_headers: config.title_case_headers,
        check: config
            .check
            .as_ref()
            .map(|check| (check.tool.clone(), check.arguments.clone().into())),
        ..Manifest::default()
    };
    match &config.auth_profile {
        Some(AuthProfile::Expected(profile)) => manifest.expected_profile = Some(profile.clone()),
        Some(AuthProfile::Methods(methods)) => manifest.auth_profiles = methods.clone(),
        None => {}
    }
    let known = manifest.auth.iter().map(|method| method.name.as_str());
    for (profile, method) in manifest
        .auth_profiles
        .iter()
        .filter(|(_, method)| !known.clone().any(|name| name == *method))
    {
        let fault = Code::InvalidValue.at(
            at.key("auth_profile").key(profile),
            format!("there is no login method `{method}`"),
        );
        diagnostics.push(fault.hint(suggest(method, known.clone())));
    }
    manifest
}

fn default_name(spec: &Document) -> String {
    let file = spec.origin.file_name();
    Some(names::snake_case(
        file.split('.').next().unwrap_or_default(),
    ))
    .filter(|name| !name.is_empty())
    .unwrap_or("api".into())
}
