//! The command line: a module for each command.

mod approve;
mod audit;
mod build;
mod call;
mod changes;
mod completions;
mod connector;
mod demo;
mod diff;
mod doctor;
mod export;
mod init;
mod install;
mod login;
mod logout;
mod profile;
mod review;
mod serve;
mod test;
mod tools;

use anyhow::Result;

use crate::{
    context::{Context, Globals},
    ui,
};

/// Help is wrapped here even on a wider terminal.
pub const HELP_WIDTH: usize = 110;

/// Let an AI agent use your ERP, API or database, as MCP tools
#[derive(clap::Parser)]
#[command(
    name = "tenon",
    version,
    max_term_width = HELP_WIDTH,
    after_help = "\
Example, first with a sample ERP and then with your own:
  tenon demo
  tenon connector add erp --spec https://erp.example.com/v3/api-docs
  tenon login erp
  tenon install claude-code erp
  tenon doctor"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub globals: Globals,
}

#[derive(clap::Subcommand)]
pub enum Command {
    Demo(demo::Demo),
    Init(init::Init),
    Build(build::Build),
    Validate(build::Validate),
    /// Add, show, change and remove the connectors of a profile
    #[command(
        subcommand,
        after_help = "Example:\n  tenon connector add erp --from connector.yaml"
    )]
    Connector(connector::ConnectorCommand),
    /// Create, show, change and remove profiles
    #[command(
        subcommand,
        after_help = "Example:\n  tenon profile create ci --login token"
    )]
    Profile(profile::ProfileCommand),
    Login(login::LoginCommand),
    Logout(logout::Logout),
    Tools(tools::ToolsCommand),
    Call(call::CallCommand),
    Serve(Box<serve::Serve>),
    Install(install::Install),
    Doctor(doctor::Doctor),
    /// Write a connector as an Agent Skill or a desktop extension
    #[command(
        subcommand,
        after_help = "Example:\n  tenon export skill erp -o .claude/skills"
    )]
    Export(export::Export),
    Test(test::Test),
    Diff(diff::Diff),
    /// List, show, apply, undo and discard planned changes
    #[command(subcommand, after_help = "Example:\n  tenon changes list")]
    Changes(changes::ChangesCommand),
    Review(review::ReviewCommand),
    Approve(approve::Approve),
    /// Read and check the audit log
    #[command(subcommand, after_help = "Example:\n  tenon audit show --ticket T-100")]
    Audit(audit::Audit),
    /// Print the JSON Schema of connector.yaml
    #[command(after_help = "Example:\n  tenon schema > connector.schema.json")]
    Schema,
    Completions(completions::Completions),
}

impl Command {
    /// Standard output is the protocol, so not even an error may go there.
    pub fn owns_stdout(&self) -> bool {
        matches!(self, Self::Serve(_))
    }

    pub fn is_shared_server(&self) -> bool {
        matches!(self, Self::Serve(serve) if serve.is_shared())
    }

    pub async fn run(self, context: &Context) -> Result<()> {
        ui::start_logging(context.verbose, self.is_shared_server());
        match self {
            Self::Demo(command) => command.run().await,
            Self::Init(command) => command.run(context),
            Self::Build(command) => command.run(context),
            Self::Validate(command) => command.run(context),
            Self::Connector(command) => command.run(context).await,
            Self::Profile(command) => command.run(context).await,
            Self::Login(command) => command.run(context).await,
            Self::Logout(command) => command.run(context).await,
            Self::Tools(command) => command.run(context),
            Self::Call(command) => command.run(context).await,
            Self::Serve(command) => command.run(context).await,
            Self::Install(command) => command.run(context),
            Self::Doctor(command) => command.run(context).await,
            Self::Export(command) => command.run(context),
            Self::Completions(command) => command.run(),
            Self::Test(command) => command.run(context).await,
            Self::Diff(command) => command.run(context),
            Self::Changes(command) => command.run(context).await,
            Self::Review(command) => command.run(context).await,
            Self::Approve(command) => command.run(context).await,
            Self::Audit(command) => command.run(context).await,
            Self::Schema => {
                ui::json(&tenon_compiler::connector_schema());
                Ok(())
            }
        }
    }
}
