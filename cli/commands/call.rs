//! `tenon call`.

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context as _, Result};
use serde_json::{Map, Value};
use tenon_bundle::{ErrorCode, text::plain};
use tenon_engine::{
    CallContext, Caller, Cause, Engine, Failure, Output,
    files::{Destination, SaveTo},
};
use tenon_server::mcp::block_text;

use crate::{
    app::{run_flags::RunFlags, source::name_and_value},
    context::Context,
    ui,
    waiting::with_progress,
};

/// Call one tool, as a model would
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon call erp get_order --arg order_id=OD20240530001
  tenon call erp get_invoice_pdf --arg id=17 -o invoice.pdf
  tenon call erp list_invoices -o invoices.xlsx
  tenon call erp create_order --args \"@order.json\"")]
pub struct CallCommand {
    /// A connector's name, or a source
    target: String,
    tool: String,
    /// The arguments as a JSON object, or `@FILE` to read them from a file, or `-` from standard input
    #[arg(long, value_name = "JSON", default_value = "{}")]
    args: String,
    /// One argument, over those of --args; its value takes the type that the tool asks for. Give a list as NAME[]=VALUE, once for each item
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    arg: Vec<(String, String)>,
    /// Save the whole result as this new file; one that ends in .xlsx, .csv or .tsv gets the rows of every page
    #[arg(long, short, value_name = "FILE", conflicts_with = "dry_run")]
    output: Option<PathBuf>,
    /// Print the request, with secrets masked, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    flags: RunFlags,
}

impl CallCommand {
    pub async fn run(mut self, context: &Context) -> Result<()> {
        let targets = [self.target.clone()];
        let (mut engine, caller) = self.flags.engine(context, &targets)?;
        if let Some(own) = own_name(&mut engine, &self.tool) {
            self.tool = own;
        }
        let call_context = CallContext {
            dry_run: self.dry_run,
            save_to: self.output.as_deref().map(new_file).transpose()?,
            ..CallContext::default()
        };
        let outcome = self
            .call(&engine, &caller, &call_context, &self.arguments_text()?)
            .await;
        engine.finish().await;
        let is_for_a_person = ui::is_on_screen() && !context.json;
        match outcome {
            Ok(output) => {
                let text = block_text(output.first);
                if is_for_a_person {
                    ui::answer(&text);
                } else {
                    ui::print(&text);
                }
                show_notes(output.note);
                Ok(())
            }
            Err(failure) if is_for_a_person => Err(in_words(&failure)),
            Err(failure) => {
                ui::print(&failure.to_json().to_string());
                if failure.cause == Cause::UnknownTool && !context.json {
                    return Err(failure.into());
                }
                Err(ui::reported())
            }
        }
    }

    fn arguments_text(&self) -> Result<String> {
        if self.args == "-" {
            return ui::read_input();
        }
        let Some(path) = self.args.strip_prefix('@') else {
            return Ok(self.args.clone());
        };
        let read = || ui::read_text(File::open(path)?);
        read().with_context(|| format!("cannot read the arguments in {path}"))
    }

    async fn call(
        &self,
        engine: &Engine,
        caller: &Caller,
        context: &CallContext,
        text: &str,
    ) -> Result<Output, Failure> {
        let mut arguments = arguments(text)?;
        for (name, value) in &self.arg {
            set_argument(&mut arguments, name, value);
        }
        with_progress(context, engine.call(caller, &self.tool, arguments, context)).await
    }
}

/// The tool that `tenon tools` lists as `name` for a whole profile, where each name starts with its
/// connector's. A tool that has this very name comes first.
fn own_name(engine: &mut Engine, name: &str) -> Option<String> {
    if engine.tools().any(|(_, tool)| tool.name == name) {
        return None;
    }
    engine.options.prefixed = true;
    let own = engine
        .tools()
        .find(|(connector, tool)| engine.public_name(connector, &tool.name) == name)
        .map(|(_, tool)| tool.name.clone());
    engine.options.prefixed = false;
    own
}

fn set_argument(arguments: &mut Map<String, Value>, name: &str, value: &str) {
    let Some(name) = name.strip_suffix("[]") else {
        arguments.insert(name.to_owned(), value.into());
        return;
    };
    match arguments.entry(name).or_insert(Value::Null) {
        Value::Array(items) => items.push(value.into()),
        other => *other = vec![value].into(),
    }
}

/// Refused before the call, since a write's reply cannot be fetched again.
fn new_file(path: &Path) -> Result<Arc<SaveTo>> {
    if path.symlink_metadata().is_ok() {
        let message = format!("{} exists already", path.display());
        return Err(ui::problem(message, "remove it, or give -o another name"));
    }
    let path = std::path::absolute(path)?;
    tempfile::tempfile_in(path.parent().unwrap_or(&path))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(Arc::new(Destination::File(path).into()))
}

/// All that its JSON says, as one error.
fn in_words(failure: &Failure) -> anyhow::Error {
    let mut message = format!("{failure} ({})", failure.code);
    let json = failure.to_json();
    for (key, value) in json["error"].as_object().into_iter().flatten() {
        if !matches!(key.as_str(), "code" | "message" | "recovery_hint") {
            message += &format!("\n{key}: {}", ui::indented(value));
        }
    }
    ui::problem(
        ui::harmless(&message),
        ui::harmless(&failure.recovery_hint()),
    )
}

/// A result's second block goes to standard error.
fn show_notes(note: Option<Value>) {
    let Some(Value::Object(mut notes)) = note else {
        return;
    };
    if let Some(Value::String(guidance)) = notes.shift_remove("guidance") {
        ui::tell(guidance);
    }
    if notes.shift_remove("left_out").is_some() {
        ui::warn(
            "the result was shortened; -o FILE saves it whole, and --max-result-bytes shows more",
        );
        // These tell a model how to read the rest from a server, and this process is ending.
        notes.shift_remove("handle");
        notes.shift_remove("hint");
    }
    for (key, note) in &notes {
        ui::tell(ui::harmless(&format!("{key}: {}", plain(note))));
    }
}

pub fn arguments(text: &str) -> Result<Map<String, Value>, Failure> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| {
        let message = format!("--args is not a JSON object: {cause}");
        Failure::new(ErrorCode::ValidationError, message).hint(
            "A shell may have removed its quotes. Give each argument as `--arg NAME=VALUE`, \
             or put the JSON in a file and give `--args \"@FILE\"`.",
        )
    })
}
