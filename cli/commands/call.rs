//! `tenon call`.

use anyhow::Result;
use serde_json::{Map, Value};
use tenon_bundle::ErrorCode;
use tenon_runtime::Failure;
use tokio_util::sync::CancellationToken;

use crate::{context::Context, targets::RunFlags, ui};

/// Call one tool, as a model would
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tenon call erp get_order --args '{\"order_id\": \"OD20240530001\"}'"
)]
pub struct Call {
    /// A connector's name, or a source
    target: String,
    tool: String,
    /// The arguments as a JSON object, or `-` to read them from standard input
    #[arg(long, value_name = "JSON", default_value = "{}")]
    args: String,
    /// Print the request, with secrets masked, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    flags: RunFlags,
}

impl Call {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut engine, caller) = self
            .flags
            .engine(context, std::slice::from_ref(&self.target))?;
        engine.options.dry_run = self.dry_run;
        let text = if self.args == "-" {
            ui::read_input()?
        } else {
            self.args
        };
        let outcome = match arguments(&text) {
            Ok(arguments) => {
                engine
                    .call(&caller, &self.tool, arguments, &CancellationToken::new())
                    .await
            }
            Err(failure) => Err(failure),
        };
        engine.finish().await;
        match outcome {
            Ok(output) => {
                ui::print(&output.first.into_text());
                let note = output.note.unwrap_or_default();
                note["guidance"].as_str().into_iter().for_each(ui::tell);
                if note.get("left_out").is_some() {
                    ui::warn("the result was shortened; --max-result-bytes shows more");
                }
                Ok(())
            }
            Err(failure) => {
                ui::print(&failure.to_json().to_string());
                Err(if failure.is_unknown_tool && !context.json {
                    failure.into()
                } else {
                    ui::reported()
                })
            }
        }
    }
}

pub fn arguments(text: &str) -> Result<Map<String, Value>, Failure> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| {
        Failure::new(
            ErrorCode::ValidationError,
            format!("--args is not a JSON object: {cause}"),
        )
        .hint("Write it as '{\"name\": \"value\"}', or pipe it to `--args -`.")
    })
}
