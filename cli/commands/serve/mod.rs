//! `tenon serve`.

mod http;

use std::sync::Arc;

use anyhow::Result;
use tenon_runtime::mcp::{Server, serve_stdio};

use crate::{context::Context, targets::RunFlags, ui};

/// Serve tools over MCP, on standard input and output or over HTTP
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tenon serve erp --profile web\n  TENON_TOKEN=… tenon serve ./openapi.yaml --read-only\n  TENON_HTTP_TOKEN=… tenon serve erp --http 127.0.0.1:8080"
)]
pub struct Serve {
    /// Connectors' names, or sources [default: the whole profile]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    flags: RunFlags,
    #[command(flatten)]
    team: http::HttpFlags,
}

impl Serve {
    pub fn is_shared(&self) -> bool {
        self.team.http.is_some()
    }

    pub async fn run(self, context: &Context) -> Result<()> {
        let (engine, caller) = self.flags.engine(context, &self.targets)?;
        if let Some(address) = self.team.http {
            return self.team.serve(address, context, engine, caller).await;
        }
        if ui::has_terminal() {
            ui::tell(format_args!(
                "Waiting for an MCP client on standard input. To register with one, run `{}`.",
                context.command("install CLIENT")
            ));
        }
        Ok(serve_stdio(Server {
            engine: Arc::new(engine),
            caller: Arc::new(caller),
            team: None,
        })
        .await?)
    }
}
