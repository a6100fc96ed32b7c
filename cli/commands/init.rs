//! `tenon init`: a starter connector.yaml, with what the spec says about itself.

use std::path::{Path, PathBuf};

use anyhow::Result;
use heck::ToSnakeCase;
use indexmap::IndexMap;
use serde_json::{Value, json};
use tenon_bundle::{
    AuthKind, AuthMethod, Bundle, Effect, Entry, Target,
    text::{counted, is_among},
};
use tenon_compiler::Origin;
use tenon_profiles::{ConnectorSettings, write_atomically};
use url::Url;

use crate::{
    app::{
        source::{Source, SourceFlags, lasting},
        targets,
    },
    context::Context,
    ui::{self, GOOD},
};

const SCHEMA_FILE: &str = "connector.schema.json";

/// How many entries each commented list shows.
const SHOWN: usize = 40;

/// Write a starter connector.yaml, for a spec or for an API that has none
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon init https://erp.example.com/v3/api-docs
  tenon init erp.postman_collection.json
  tenon init --base-url https://erp.example.com/api")]
pub struct Init {
    /// The API description: a path or a URL. A Postman collection, a HAR file or curl commands will do
    #[arg(value_name = "SPEC")]
    source: Option<String>,
    /// Where the API is
    #[arg(long, value_name = "URL", value_parser = targets::base_url)]
    base_url: Option<String>,
    /// Where to write the connector
    #[arg(long, short, value_name = "FILE", default_value = "connector.yaml")]
    output: PathBuf,
    /// Replace the files if they exist
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: SourceFlags,
}

/// What there is to write.
struct Starter {
    name: String,
    tools: usize,
    connector: String,
    /// The spec that was inferred from examples.
    inferred: Option<InferredSpec>,
}

struct InferredSpec {
    path: PathBuf,
    document: Value,
}

impl Init {
    pub fn run(self, context: &Context) -> Result<()> {
        self.check_is_free(&self.output)?;
        let starter = match self.source.as_ref().or(self.flags.spec.as_ref()) {
            Some(source) => self.for_spec(context, source)?,
            None => self.without_spec()?,
        };
        if let Some(spec) = &starter.inferred {
            self.check_is_free(&spec.path)?;
            write_json(&spec.path, &spec.document)?;
        }
        let schema = self.output.with_file_name(SCHEMA_FILE);
        write_json(&schema, &tenon_compiler::connector_schema())?;
        write_atomically(&self.output, starter.connector.as_bytes())?;
        self.announce(context, &starter);
        Ok(())
    }

    fn check_is_free(&self, path: &Path) -> Result<()> {
        if path.exists() && !self.force {
            return Err(ui::problem(
                format!("{} exists already", path.display()),
                "name another place with -o, or replace it with --force",
            ));
        }
        Ok(())
    }

    fn without_spec(&self) -> Result<Starter> {
        let base_url = self
            .base_url
            .as_deref()
            .unwrap_or("https://erp.example.com/api");
        let data = json!({"schema": SCHEMA_FILE, "base_url": base_url});
        Ok(Starter {
            name: "api".to_owned(),
            tools: 1,
            connector: render(include_str!("init-no-spec.yaml.hbs"), &data)?,
            inferred: None,
        })
    }

    fn for_spec(&self, context: &Context, typed: &str) -> Result<Starter> {
        let settings = ConnectorSettings {
            base_url: self.base_url.clone(),
            ..ConnectorSettings::default()
        };
        let source = Source::new(context, typed, &self.flags, settings)?;
        let (bytes, report) = source.build_aloud(context)?;
        let bundle = Bundle::from_bytes(bytes)?;
        let name = match &source.origin {
            // The last part of such a URL is `api-docs` or `swagger.json`, whatever the system.
            Origin::Url(url) => system_at(url),
            _ => bundle.manifest.name.clone(),
        };
        let mut data = facts(&bundle)?;
        data["name"] = json!(name);
        data["own_base_url"] = json!(self.base_url);
        data["spec"] = match &source.origin {
            Origin::File(path) => self.seen_from_output(path)?.into(),
            Origin::Database(_) => lasting(typed)?.into(),
            _ => typed.into(),
        };
        let mut inferred = None;
        if let Some(document) = report.openapi {
            // The examples hold credentials, and what was inferred from them does not.
            let file = format!("{}.openapi.json", name.replace(['/', '\\'], "_"));
            let path = self.output.with_file_name(&file);
            inferred = Some(InferredSpec { path, document });
            data["spec"] = file.into();
            data["is_inferred"] = true.into();
        }
        let template = match bundle.manifest.database {
            Some(_) => include_str!("init-database.yaml.hbs"),
            None => include_str!("init.yaml.hbs"),
        };
        Ok(Starter {
            name,
            tools: bundle.manifest.tools,
            connector: render(template, &data)?,
            inferred,
        })
    }

    /// A path as the connector must name it: from its own folder where it can, with `/`.
    fn seen_from_output(&self, path: &Path) -> Result<String> {
        let path = std::path::absolute(path)?;
        let mut folder = std::path::absolute(&self.output)?;
        folder.pop();
        let relative = path.strip_prefix(&folder).unwrap_or(&path);
        Ok(relative.display().to_string().replace('\\', "/"))
    }

    fn announce(&self, context: &Context, starter: &Starter) {
        let file = self.output.display().to_string();
        let quoted = shell_words::quote(&file);
        let next = context.command(&format!("connector add {} --from {quoted}", starter.name));
        if context.json {
            let mut facts = json!({"file": file, "tools": starter.tools, "next": next});
            if let Some(spec) = &starter.inferred {
                facts["spec"] = json!(spec.path.display().to_string());
            }
            ui::json(&facts);
            return;
        }
        ui::say(format_args!(
            "{GOOD}Wrote {file}{GOOD:#} and {SCHEMA_FILE}, for your editor."
        ));
        if let Some(spec) = &starter.inferred {
            let path = spec.path.display();
            ui::say(format_args!(
                "{path} is the API as the examples show it, for you to edit."
            ));
        }
        if self.source.is_none() && self.flags.spec.is_none() {
            ui::say("Put your API's own requests under `tools`.");
        }
        ui::say(format_args!("Next: {next}"));
    }
}

/// `erp`, for a URL on `erp.example.com` or `api.erp.example`.
fn system_at(url: &Url) -> String {
    let mut labels = url
        .domain()
        .unwrap_or_default()
        .split('.')
        .map(str::to_snake_case);
    labels
        .find(|label| {
            label.starts_with(char::is_alphabetic) && !is_among("www api docs localhost", label)
        })
        .unwrap_or_else(|| "api".to_owned())
}

fn write_json(path: &Path, value: &Value) -> Result<()> {
    Ok(write_atomically(path, format!("{value:#}\n").as_bytes())?)
}

/// Every value goes in as JSON, which keeps it text and on one line.
fn render(template: &str, data: &Value) -> Result<String> {
    let mut templates = handlebars::Handlebars::new();
    templates.register_escape_fn(|text| one_line(&Value::from(text)));
    Ok(templates.render_template(template, data)?)
}

/// JSON leaves some characters as they are that YAML takes for the end of a line.
fn one_line(value: &Value) -> String {
    value
        .to_string()
        .replace(['\u{85}', '\u{2028}', '\u{2029}'], " ")
}

/// What the template says of a bundle.
fn facts(bundle: &Bundle) -> Result<Value> {
    let manifest = &bundle.manifest;
    let entries = bundle.entries(0..manifest.tools)?;
    let mut logins = Vec::new();
    for method in &manifest.auth {
        logins.push(json!({"name": method.name, "yaml": as_written(method)}));
    }
    let example = entries.iter().min_by_key(|entry| {
        (
            entry.effect != Effect::Read,
            !entry.operation.route().contains('{'),
        )
    });
    Ok(json!({
        "schema": SCHEMA_FILE,
        "description": manifest.title,
        "base_url": manifest.base_url,
        "placeholder_url": format!("https://api.example.com{}", manifest.base_path),
        "auth": logins,
        "tools": manifest.tools,
        "tags": tags(&entries),
        "paging": paging(bundle)?,
        "likely_reads": tenon_compiler::likely_reads(&entries),
        "example": example,
    }))
}

/// Each way in which tools were found to page, with how many do so.
fn paging(bundle: &Bundle) -> Result<Vec<Value>> {
    let mut counts: IndexMap<String, usize> = IndexMap::new();
    for plan in bundle.plans(0..bundle.manifest.tools)? {
        if let Some(paging) = plan.inferred_paging().filter(|_| plan.has_pages()) {
            *counts.entry(paging.to_string()).or_default() += 1;
        }
    }
    let mut ways = Vec::new();
    for (way, count) in counts.into_iter().take(SHOWN) {
        ways.push(json!({"way": way, "tools": counted(count, "tool")}));
    }
    Ok(ways)
}

fn tags(entries: &[Entry]) -> Vec<Value> {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for entry in entries {
        if !entry.tag.is_empty() {
            *counts.entry(&entry.tag).or_default() += 1;
        }
    }
    let mut tags = Vec::new();
    for (name, count) in counts.into_iter().take(SHOWN) {
        tags.push(json!({"name": name, "count": count}));
    }
    tags
}

/// A login method as connector.yaml would have it, on one line.
fn as_written(method: &AuthMethod) -> String {
    if !method.send.is_empty() {
        let sent: Value = method
            .send
            .iter()
            .map(|(target, _)| target.to_string())
            .collect();
        let kind = method.label();
        return format!(
            "({kind}, which also sends {}; see docs/login-recipes.md to write it)",
            one_line(&sent)
        );
    }
    let keys = match &method.kind {
        AuthKind::Token {
            target: Target::Parameter(location, name),
            prefix,
        } => json!({"type": "token", "in": location, "name": name, "prefix": prefix}),
        AuthKind::Oauth2(oauth) => {
            json!({"type": "oauth2", "flow": oauth.flow, "scheme": method.name, "client_id": "YOUR_CLIENT_ID"})
        }
        other => json!({"type": json!(other)["type"]}),
    };
    let mut pairs = Vec::new();
    for (key, value) in keys.as_object().into_iter().flatten() {
        pairs.push(format!("{key}: {}", one_line(value)));
    }
    format!("{{{}}}", pairs.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_named_after_its_system() {
        for (host, name) in [
            ("erp.example.com", "erp"),
            ("api.my-shop.example", "my_shop"),
            ("127.0.0.1:8080", "api"),
        ] {
            let url = format!("https://{host}/v3/api-docs").parse().unwrap();
            assert_eq!(system_at(&url), name);
        }
    }
}
