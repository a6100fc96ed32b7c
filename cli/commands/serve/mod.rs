//! `tenon serve`.

mod http;

use std::sync::Arc;

use anyhow::Result;
use tenon_engine::ScriptMode;
use tenon_server::{
    mcp::{self, Server},
    team,
};
use tokio::sync::watch;

use crate::{
    app::{
        policy::{self, Roles},
        reload::{ProfileVersion, Reloader},
        run_flags::RunFlags,
    },
    context::Context,
    terminal::open_in_browser,
    ui,
};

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

    pub async fn run(mut self, context: &Context) -> Result<()> {
        self.flags.is_shared = self.is_shared();
        // Taken first, so that a change while the server starts is not missed.
        let loaded = ProfileVersion::of(&context.profile);
        let mut options = self.flags.options(&self.targets)?;
        options.personal_logins = self.team.has_personal_logins();
        if self.is_shared() && options.scripts == ScriptMode::Auto {
            options.scripts = ScriptMode::Off;
        }
        let (engine, caller) = self.flags.engine_with(context, &self.targets, options)?;
        let team = self.team.options(context, &engine.policy, &caller)?;
        let roles = if self.team.takes_roles_from_tokens() {
            Roles::Claimed
        } else {
            Roles::Given(self.flags.role.as_deref())
        };
        policy::check(context, &engine.policy, roles, &engine.connectors)?;
        if team.is_none() && ui::has_terminal() {
            ui::tell(format_args!(
                "Waiting for an MCP client on standard input. To register with one, run `{}`.",
                context.command("install CLIENT")
            ));
        }

        let (sender, servers) = watch::channel(Server::new(Arc::new(engine), caller));
        let mut reloader = Reloader {
            context,
            flags: &self.flags,
            targets: &self.targets,
            roles,
            is_shared: self.is_shared(),
            servers: sender,
            retired: Vec::new(),
        };
        let serving = async {
            match team {
                Some(options) => team::serve(servers, options).await,
                None => mcp::serve(servers, open_in_browser).await,
            }
        };
        let outcome = tokio::select! {
            outcome = serving => outcome,
            never = reloader.follow(loaded) => match never {},
        };
        reloader.finish().await;
        Ok(outcome?)
    }
}
