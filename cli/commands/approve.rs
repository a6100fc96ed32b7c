//! `tenon approve`.

use anyhow::Result;
use tenon_profiles::Policy;
use tenon_runtime::{Approval, Engine, Options};

use crate::{
    context::Context,
    store::StoreFlag,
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
        let Some((approval, owner)) =
            Approval::find(store.as_ref(), &self.id.trim().to_lowercase()).await?
        else {
            let message = format!(
                "no approval `{}` is waiting in the profile `{}`",
                self.id, context.profile.name
            );
            return Err(ui::problem(
                message,
                "check --profile and --store; approvals expire after 15 minutes, so have the agent make the call again",
            ));
        };
        // No flag stands in for the person: an agent with a shell could pass it.
        if !std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            return Err(ui::problem(
                "an approval needs a person at a terminal",
                "run this command in your own terminal",
            ));
        }
        ui::tell(ui::harmless(&format!(
            "Asked for by {owner}.\n{}\n",
            approval.question
        )));
        let granted = ui::agrees("Allow it once?")?;
        Engine::new(Vec::new(), Options::default(), policy, store)
            .answer(approval, granted, "at a terminal")
            .await?;
        if !granted {
            return Err(ui::problem("declined; nothing was sent", ""));
        }
        ui::say(format_args!(
            "{GOOD}Approved.{GOOD:#} The agent can now make the same call again."
        ));
        Ok(())
    }
}
