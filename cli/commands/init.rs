//! `tenon init`: a starter connector.yaml, with what the spec says about itself.

use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::{Value, json};
use tenon_bundle::{AuthKind, AuthMethod, Bundle, Effect, Target};
use tenon_compiler::Origin;
use tenon_profiles::write_atomically;

use crate::{
    context::Context,
    source::{Source, SourceFlags},
    ui::{self, GOOD},
};

const SCHEMA_FILE: &str = "connector.schema.json";
const TAGS_SHOWN: usize = 40;

/// Write a starter connector.yaml for a spec
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tenon init https://erp.example.com/v3/api-docs")]
pub struct Init {
    /// The API description: a path or a URL
    #[arg(value_name = "SPEC")]
    source: String,
    #[arg(long, short, value_name = "FILE", default_value = "connector.yaml")]
    output: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: SourceFlags,
}

impl Init {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.output.exists() && !self.force {
            return Err(ui::problem(
                format!("{} exists already", self.output.display()),
                "name another file with -o, or replace it with --force",
            ));
        }
        let source = Source::new(context, &self.source, &self.flags, Default::default())?;
        let bundle = Bundle::from_bytes(source.build_aloud(context)?.0)?;
        let folder = std::path::absolute(&self.output)?
            .parent()
            .map(Path::to_owned)
            .unwrap_or_default();
        let spec = match &source.origin {
            Origin::File(path) => {
                let path = std::path::absolute(path)?;
                path.strip_prefix(&folder)
                    .unwrap_or(&path)
                    .display()
                    .to_string()
                    .replace('\\', "/")
            }
            _ => self.source.clone(),
        };
        write_atomically(
            &folder.join(SCHEMA_FILE),
            format!("{:#}\n", tenon_compiler::connector_schema()).as_bytes(),
        )?;
        write_atomically(&self.output, starter(&bundle, &spec)?.as_bytes())?;
        let (name, file) = (&bundle.manifest.name, self.output.display().to_string());
        let next = context.command(&format!(
            "connector add {name} --from {}",
            shell_words::quote(&file)
        ));
        match context.json {
            true => ui::json(&json!({"file": file, "tools": bundle.manifest.tools, "next": next})),
            false => ui::say(format_args!(
                "{GOOD}Wrote {file}{GOOD:#} and {SCHEMA_FILE}, for your editor.\nNext: {next}"
            )),
        }
        Ok(())
    }
}

/// Every value from the spec goes in as JSON, which keeps it text and on one line.
fn starter(bundle: &Bundle, spec: &str) -> Result<String> {
    let (manifest, entries) = (&bundle.manifest, bundle.entries(0..bundle.manifest.tools)?);
    let mut tags: IndexMap<&str, usize> = IndexMap::new();
    entries
        .iter()
        .filter(|entry| !entry.tag.is_empty())
        .for_each(|entry| *tags.entry(&entry.tag).or_default() += 1);
    let example = entries
        .iter()
        .min_by_key(|entry| (entry.effect != Effect::Read, !entry.operation.contains('{')));
    let data = json!({
        "schema": SCHEMA_FILE,
        "name": manifest.name,
        "description": Some(&manifest.title).filter(|title| !title.is_empty()),
        "spec": spec,
        "base_url": manifest.base_url,
        "placeholder_url": format!("https://api.example.com{}", manifest.base_path),
        "auth": manifest.auth.iter().map(|method| json!({"name": method.name, "yaml": as_written(method)})).collect::<Vec<_>>(),
        "tools": manifest.tools,
        "tags": tags.iter().take(TAGS_SHOWN).map(|(name, count)| json!({"name": name, "count": count})).collect::<Vec<_>>(),
        "example": example,
    });
    let mut templates = handlebars::Handlebars::new();
    templates.register_escape_fn(|text| {
        Value::from(text)
            .to_string()
            .replace(['\u{85}', '\u{2028}', '\u{2029}'], " ")
    });
    Ok(templates.render_template(include_str!("init.yaml.hbs"), &data)?)
}

fn as_written(method: &AuthMethod) -> String {
    if !method.send.is_empty() {
        let sent: Vec<_> = method
            .send
            .iter()
            .map(|(target, _)| target.to_string())
            .collect();
        return format!(
            "({}, which also sends {}; see docs/logins.md to write it)",
            method.label(),
            json!(sent)
        );
    }
    let keys = match &method.kind {
        AuthKind::Token {
            target: Target::Parameter(location, name),
            prefix,
        } => {
            json!({"type": "token", "in": location, "name": name, "prefix": prefix})
        }
        AuthKind::Oauth2(oauth) => {
            json!({"type": "oauth2", "flow": oauth.flow, "scheme": method.name, "client_id": "YOUR_CLIENT_ID"})
        }
        _ => json!({"type": "basic"}),
    };
    let pairs: Vec<_> = keys
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| format!("{key}: {value}"))
        .collect();
    format!("{{{}}}", pairs.join(", "))
}
