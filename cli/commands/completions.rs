//! `tenon completions`.

use clap::CommandFactory;

use super::Cli;
use crate::ui;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon completions bash > ~/.local/share/bash-completion/completions/tenon
  tenon completions fish > ~/.config/fish/completions/tenon.fish")]
pub struct Completions {
    #[arg(value_enum, ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<()> {
        // Written straight to a closed pipe, the library would panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "tenon", &mut script);
        ui::print(String::from_utf8(script)?.trim_end());
        Ok(())
    }
}
