//! `tenon export mcpb`: a desktop extension that holds Tenon and one bundle, and no secret.

use std::{
    io::{Cursor, Write},
    path::PathBuf,
};

use anyhow::{Context as _, Result};
use clap::ValueEnum;
use heck::{ToSnakeCase, ToTitleCase};
use serde::Serialize;
use serde_json::{Map, Value, json};
use tenon_bundle::{
    AuthMethod, Effect,
    text::{MASK, clip, masked_setting},
};
use tenon_engine::{Connector, Mount, secret_variable};
use tenon_profiles::{Network, write_atomically};
use zip::{System, ZipWriter, write::SimpleFileOptions};

use super::Exported;
use crate::{
    app::{source::SourceFlags, targets},
    context::Context,
    ui::{self, GOOD},
};

const BUNDLE: &str = "server/connector.tenon";

/// Write an MCP Bundle, which a desktop client installs with one click
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon export mcpb erp -o erp.mcpb
  tenon export mcpb erp -o erp-windows.mcpb --platform windows --binary tenon.exe")]
pub struct Mcpb {
    /// A connector's name, or a source
    target: String,
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The login method to ask for [default: the first that needs no browser]
    #[arg(long, value_name = "METHOD")]
    method: Option<String>,
    /// Replace every server URL of the spec, base path included
    #[arg(long, value_name = "URL", value_parser = targets::base_url)]
    base_url: Option<String>,
    /// Offer only tools that read
    #[arg(long)]
    read_only: bool,
    /// The name that the client shows as its author
    #[arg(long, value_name = "NAME", default_value = "Tenon")]
    author: String,
    /// The Tenon to put in it [default: this one]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// The system that --binary runs on [default: this one]
    #[arg(long, value_enum, requires = "binary", ignore_case = true)]
    platform: Option<Platform>,
    #[command(flatten)]
    flags: SourceFlags,
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
enum Platform {
    #[serde(rename = "linux")]
    Linux,
    #[serde(rename = "darwin")]
    Macos,
    #[serde(rename = "win32")]
    Windows,
}

/// The form that the client shows on installing.
#[derive(Default)]
struct Form(Map<String, Value>);

impl Form {
    /// Adds a field, and gives the placeholder of its answer. Without a default it is required.
    fn ask(
        &mut self,
        name: &str,
        description: &str,
        default: Option<&str>,
        is_secret: bool,
    ) -> String {
        let mut key = any_ascii::any_ascii(name).to_snake_case();
        while key.is_empty() || self.0.contains_key(&key) {
            key.push('_');
        }
        let mut field = json!({
            "type": "string",
            "title": name.to_title_case(),
            "description": description,
            "required": default.is_none(),
            "sensitive": is_secret,
        });
        if let Some(default) = default {
            field["default"] = default.into();
        }
        let placeholder = format!("${{user_config.{key}}}");
        self.0.insert(key, field);
        placeholder
    }
}

impl Mcpb {
    pub fn run(self, context: &Context) -> Result<()> {
        let exported = Exported::open(context, &self.target, &self.flags)?;
        let own_platform =
            Platform::from_str(std::env::consts::OS, false).unwrap_or(Platform::Linux);
        let platform = self.platform.unwrap_or(own_platform);
        let program = if platform == Platform::Windows {
            "server/tenon.exe"
        } else {
            "server/tenon"
        };
        let manifest = self.manifest(&exported, platform, program)?;
        let binary = self.binary.map_or_else(std::env::current_exe, Ok)?;
        let binary =
            std::fs::read(&binary).with_context(|| format!("cannot read {}", binary.display()))?;

        let text = format!("{manifest:#}\n");
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, mode, bytes) in [
            ("manifest.json", 0o644, text.as_bytes()),
            (BUNDLE, 0o644, &exported.bytes),
            (program, 0o755, &binary),
        ] {
            // An archive that says it was made on Windows has no modes, so its program would not run.
            let options = SimpleFileOptions::default().system(System::Unix);
            archive.start_file(name, options.unix_permissions(mode))?;
            archive.write_all(bytes)?;
        }
        write_atomically(&self.output, &archive.finish()?.into_inner())?;
        if exported.settings.network != Network::default() {
            ui::warn(
                "certificates and proxies are not exported; `tenon profile set` sets them on each machine",
            );
        }
        let file = self.output.display().to_string();
        if context.json {
            ui::json(&json!({"file": file, "manifest": manifest}));
        } else {
            ui::say(format_args!(
                "{GOOD}Wrote {file}{GOOD:#}. Open it with a desktop client."
            ));
        }
        Ok(())
    }

    fn manifest(&self, exported: &Exported, platform: Platform, program: &str) -> Result<Value> {
        let api = &exported.bundle.manifest;
        let mut form = Form::default();
        let env = self.environment(exported, &mut form)?;
        let args = self.arguments(exported, &mut form);
        let mut tools = Vec::new();
        for tool in exported.bundle.entries(0..api.pinned)? {
            if !self.read_only || tool.effect == Effect::Read {
                tools.push(json!({"name": tool.name, "description": tool.summary}));
            }
        }
        let description = match api.description.trim() {
            "" => exported.title(),
            text => text,
        };
        let command = format!("${{__dirname}}/{program}");
        Ok(json!({
            "manifest_version": "0.3",
            "name": exported.slug(),
            "display_name": exported.title(),
            "version": env!("CARGO_PKG_VERSION"),
            "description": clip(description, 200),
            "author": {"name": self.author},
            "server": {
                "type": "binary",
                "entry_point": program,
                "mcp_config": {"command": command, "args": args, "env": env},
            },
            "tools": tools,
            "tools_generated": true,
            "compatibility": {"platforms": [platform]},
            "user_config": form.0,
        }))
    }

    /// The server's variables: the login's secrets, which `form` asks for.
    fn environment(&self, exported: &Exported, form: &mut Form) -> Result<Map<String, Value>> {
        let api = &exported.bundle.manifest;
        let method = self.method(exported)?;
        let mut env = Map::new();
        for name in &method.ask {
            let is_optional = method.optional.contains(name) || api.auth.is_empty();
            let about = format!("Your {} for {}.", name.replace('_', " "), exported.title());
            let answer = form.ask(name, &about, is_optional.then_some(""), true);
            env.insert(secret_variable(&api.name, name), answer.into());
        }
        Ok(env)
    }

    /// The server's command line, with the settings that `form` asks for.
    fn arguments(&self, exported: &Exported, form: &mut Form) -> Vec<String> {
        let api = &exported.bundle.manifest;
        let settings = &exported.settings;
        let mut args = vec!["serve".to_owned(), format!("${{__dirname}}/{BUNDLE}")];
        let base_url = self.base_url.as_deref().or(settings.base_url.as_deref());
        if base_url.is_some() || api.base_url.is_none() {
            let about = "The API's address, with its base path.";
            let answer = form.ask("base_url", about, base_url, false);
            args.push(format!("--base-url={answer}"));
        }
        for (name, var) in &api.vars {
            // Whoever installs the extension gives a secret of their own.
            let is_public = |it: &&String| !it.contains(MASK) && masked_setting(name, it) == **it;
            let value = settings
                .vars
                .get(name)
                .filter(is_public)
                .or(var.default.as_ref());
            let answer = form.ask(name, &var.description, value.map(String::as_str), false);
            args.push(format!("--set={name}={answer}"));
        }
        if let Some(seconds) = settings.timeout {
            args.push(format!("--timeout={seconds}"));
        }
        if let Some(encoding) = &settings.encoding {
            args.push(format!("--encoding={encoding}"));
        }
        if self.read_only {
            args.push("--read-only".to_owned());
        }
        if settings.allow_http {
            args.push("--allow-http".to_owned());
        }
        args
    }

    /// An extension has only its form to log in with.
    fn method(&self, exported: &Exported) -> Result<AuthMethod> {
        let bundle = tenon_bundle::Bundle::from_bytes(exported.bytes.clone())?;
        let connector = Connector::new(
            bundle,
            Mount {
                name: exported.name.clone(),
                ..Mount::default()
            },
        );
        let mut methods = match &self.method {
            Some(name) => vec![connector.choose_method(Some(name))?],
            None => connector.methods(),
        };
        methods.retain(|method| !method.needs_a_person());
        methods.into_iter().next().ok_or_else(|| {
            ui::problem(
                "that method needs a browser, and an extension has only a form",
                "leave out --method, or use `tenon login` and `tenon install claude-desktop`",
            )
        })
    }
}
