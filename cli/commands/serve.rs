//! `tenon serve`.

use std::sync::Arc;

use anyhow::Result;
use tenon_runtime::mcp::{Server, serve_stdio};

use crate::{context::Context, targets::RunFlags, ui};

/// Serve tools over MCP, on standard input and output
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tenon serve erp --profile web\n  TENON_TOKEN=… tenon serve ./openapi.yaml --read-only"
)]
pub struct Serve {
    /// Connectors' names, or sources [default: the whole profile]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Serve {
    pub fn is_shared(&self) -> bool {
        false
    }

    pub async fn run(self, context: &Context) -> Result<()> {
        let (engine, caller) = self.flags.engine(context, &self.targets)?;
        if ui::has_terminal() {
            ui::tell(format_args!(
                "Waiting for an MCP client on standard input. To register with one, run `{}`.",
                context.command("install CLIENT")
            ));
        }
        Ok(serve_stdio(Server { engine: Arc::new(engine), caller: Arc::new(caller) }).await?)
    }
}
