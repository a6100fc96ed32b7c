//! The `tenon` command.

mod app;
mod catalogue;
mod clients;
mod commands;
mod context;
mod terminal;
mod ui;
mod usage;
mod waiting;

use std::process::ExitCode;

use anyhow::Result;
use commands::Cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Room for the deepest input that the stated limits let in, on every platform.
const STACK_BYTES: usize = 32 << 20;

fn main() -> ExitCode {
    let cli = usage::parse();
    let shows_json = cli.globals.json && !cli.command.owns_stdout();
    let outcome = run_on_a_big_stack(cli);
    if let Err(error) = &outcome {
        ui::report(error, shows_json);
    }
    if let Some(error) = ui::lost_output() {
        ui::report(&error, false);
        return ExitCode::FAILURE;
    }
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn run_on_a_big_stack(cli: Cli) -> Result<()> {
    let worker = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || run(cli))?;
    // A panic has printed its own message.
    worker.join().unwrap_or_else(|_| Err(ui::reported()))
}

fn run(cli: Cli) -> Result<()> {
    let context = context::Context::new(cli.globals)?;
    // A profile that cannot be read or written is for the command itself to report.
    let may_make_a_key = !cli.command.owns_stdout();
    context.profile.seal_earlier_passwords(may_make_a_key).ok();
    // One thread answers a single client fastest; a shared server wants them all.
    let mut builder = if cli.command.is_shared_server() {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = builder
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()?;
    let outcome = runtime.block_on(cli.command.run(&context));
    // A thread may be blocked on standard input or on the keyring, for good.
    runtime.shutdown_background();
    outcome
}
