//! `tenon review`.

use std::{io::IsTerminal, sync::Arc};

use anyhow::Result;
use tenon_engine::{CallContext, changes::Changes};
use tenon_server::mcp::{Server, review_page, stop_signal};
use tokio::sync::watch;

use crate::{
    app::{
        policy::Roles,
        reload::{ProfileVersion, Reloader},
        run_flags::RunFlags,
    },
    context::Context,
    terminal::open_in_browser,
    ui,
};

/// Open a page to approve, apply and undo changes, and to read the history
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tenon review\n  tenon review 4f9a1c77e02b")]
pub struct ReviewCommand {
    /// The plan to show first
    plan: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl ReviewCommand {
    pub async fn run(self, context: &Context) -> Result<()> {
        let loaded = ProfileVersion::of(&context.profile);
        let (engine, caller) = match context.existing_settings()?.connectors.is_empty() {
            true => self.flags.engine_without_connectors(context)?,
            false => self.flags.engine(context, &[])?,
        };
        let plan = self.plan.map(|plan| plan.trim().to_lowercase());
        if let Some(plan) = &plan {
            let call = CallContext::default();
            let changes = Changes::new(&engine, &caller, &call);
            if changes
                .list_in_every_role()
                .await?
                .iter()
                .all(|it| it.id != *plan)
            {
                changes.summary(plan).await?;
            }
        }
        let (sender, servers) = watch::channel(Server::new(Arc::new(engine), caller));
        let page = review_page(servers, open_in_browser);
        let told_to_stop = stop_signal()?;
        let link = page.link(plan.as_deref()).await?;
        let opened = page.open(&link);
        // Whoever has the link can approve, and a pipe may lead to an agent.
        if std::io::stderr().is_terminal() {
            ui::tell(format_args!("The review page is at {link}"));
        } else if let Err(cause) = opened {
            let hint = "set BROWSER, or run this at a terminal, where it prints the link";
            return Err(ui::problem(
                format!("no browser opened: {}", cause.kind()),
                hint,
            ));
        } else {
            ui::tell("The review page is open in your browser.");
        }
        ui::tell("Press Ctrl-C to stop.");

        let mut reloader = Reloader {
            context,
            flags: &self.flags,
            targets: &[],
            roles: Roles::Given(self.flags.role.as_deref()),
            is_shared: false,
            servers: sender,
            retired: Vec::new(),
        };
        let engines = reloader.servers.subscribe();
        tokio::select! {
            () = told_to_stop => {}
            never = reloader.follow(loaded) => match never {},
        }
        page.finish().await;
        let engine = engines.borrow().engine.clone();
        engine.finish().await;
        reloader.finish().await;
        Ok(())
    }
}
