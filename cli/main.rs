//! The `tenon` command.

mod catalogue;
mod clients;
mod commands;
mod context;
mod loader;
mod source;
mod store;
mod targets;
mod terminal;
mod ui;

use std::process::ExitCode;

use clap::Parser;
use commands::Cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Room for the deepest input that the stated limits let in, on every platform.
const STACK_BYTES: usize = 32 << 20;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let shows_json = cli.globals.json && !cli.command.owns_stdout();
    let worker = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || run(cli));
    match worker.map(std::thread::JoinHandle::join) {
        Ok(Ok(Ok(()))) => return ExitCode::SUCCESS,
        Ok(Ok(Err(error))) => ui::report(&error, shows_json),
        Ok(Err(_)) => {}
        Err(error) => ui::report(&error.into(), shows_json),
    }
    ExitCode::FAILURE
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let context = context::Context::new(cli.globals)?;
    // One thread answers a single client fastest; a shared server wants them all.
    let mut builder = match cli.command.is_shared_server() {
        true => tokio::runtime::Builder::new_multi_thread(),
        false => tokio::runtime::Builder::new_current_thread(),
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
