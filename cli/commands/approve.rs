//! `tenon approve`.

use std::io::IsTerminal;

use anyhow::Result;
use tenon_engine::{Approval, Options};
use tenon_profiles::Policy;

use crate::{
    app::{engine::Backends, store::StoreFlag},
    context::Context,
    ui::{self, GOOD},
};

/// Show a call that waits for approval, and allow it once
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tenon approve 4f9a1c77e02b65d3a8c1 --profile web")]
pub struct Approve {
    /// The id in the APPROVAL_REQUIRED error
    id: String,
    #[command(flatten)]
    store: StoreFlag,
}

impl Approve {
    pub async fn run(self, context: &Context) -> Result<()> {
        let policy = Policy::load(&context.profile)?;
        let store = self.store.open(context, &policy)?;
        let id = self.id.trim().to_lowercase();
        let Some((approval, owner)) = Approval::find(store.as_ref(), &id).await? else {
            let profile = &context.profile.name;
            return Err(ui::problem(
                format!("no approval `{id}` is waiting in the profile `{profile}`"),
                "check --profile and --store; approvals expire after 15 minutes, \
                 so have the agent make the call again",
            ));
        };
        // No flag stands in for the person: an agent with a shell could pass it.
        if !std::io::stdin().is_terminal() {
            return Err(ui::problem(
                "an approval needs a person at a terminal",
                "run this command in your own terminal",
            ));
        }
        let request = format!("Asked for by {owner}.\n{}\n", approval.question);
        ui::tell(ui::harmless(&request));
        let granted = ui::agrees("Allow it once?")?;
        let engine = Backends::new(store).engine(Vec::new(), Options::default(), policy);
        engine.answer(approval, granted, "at a terminal").await?;
        if !granted {
            return Err(ui::problem("declined; nothing was sent", ""));
        }
        ui::say(format_args!(
            "{GOOD}Approved.{GOOD:#} The agent can now make the same call again."
        ));
        Ok(())
    }
}
