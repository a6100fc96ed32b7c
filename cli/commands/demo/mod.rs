//! `tenon demo`: the whole job, by running the real commands against a sample ERP.

mod erp;
mod price_list;
mod products;

use std::{
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_server::mcp::Client;
use tokio::io::AsyncWriteExt;

use crate::ui::{self, BOLD, GOOD};

const ORDER: &str = "OD20240530001";
const TOTAL_BY_CUSTOMER: &str = "const totals = {}; \
    for (const order of await api.find_orders.all({})) \
    totals[order.customer] = sum([totals[order.customer] ?? 0, order.total_cents]); \
    return totals";
const CONNECTOR: &str = include_str!("../../../examples/erp/connector.yaml");

/// Compile, log in, serve and ask, against a sample ERP on this machine
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tenon demo --keep-running")]
pub struct Demo {
    /// Keep the sample ERP up afterwards, to try it with your own client
    #[arg(long)]
    keep_running: bool,
    /// The sample ERP's port [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

impl Demo {
    pub async fn run(self) -> Result<()> {
        let url = erp::start(self.port).await.map_err(|cause| {
            ui::problem(
                format!("cannot listen on port {}: {cause}", self.port),
                "pick another with --port",
            )
        })?;
        let folder = tempfile::Builder::new().prefix("tenon-demo-").tempdir()?;
        std::fs::write(folder.path().join("connector.yaml"), CONNECTOR)?;
        price_list::write_into(folder.path())?;
        ui::say(format_args!(
            "A sample ERP is running at {url}. The demo works in a temporary folder."
        ));

        let spec = format!("{url}/v2/api-docs");
        let add = [
            "connector",
            "add",
            "erp",
            "--from",
            "connector.yaml",
            "--spec",
            &spec,
            "--profile",
            "cli",
        ];
        run_command(folder.path(), &add, None).await?;
        let log_in = ["login", "erp", "--profile", "cli", "--with-token"];
        run_command(folder.path(), &log_in, Some(erp::TOKEN)).await?;

        let set = [
            "connector",
            "set",
            "erp",
            "--profile",
            "cli",
            "--files",
            price_list::FOLDER,
        ];
        run_command(folder.path(), &set, None).await?;

        let serve = ["serve", "erp", "--profile", "cli"];
        show(&serve, None);
        let client = Client::start(tenon(folder.path(), &serve)?).await?;
        ui::say(format_args!(
            "An MCP client connects, and sees: {}",
            client.tool_names().await?.join(", ")
        ));
        let order = json!({"order_id": ORDER});
        ask(&client, "get_order", &order).await?;
        ask(&client, "track_order", &order).await?;
        ui::say(
            "\nWhat has each customer ordered in all? One script reads every page and adds up.",
        );
        ask(&client, "run_read", &json!({"code": TOTAL_BY_CUSTOMER})).await?;
        price_list::apply_and_undo(&client).await?;
        client.stop().await;

        if self.keep_running {
            tell_how_to_try_it(folder.path(), &serve, &spec)?;
            tokio::signal::ctrl_c().await?;
        }
        Ok(())
    }
}

fn tell_how_to_try_it(folder: &Path, serve: &[&str], spec: &str) -> Result<()> {
    let home = folder.join("home").display().to_string();
    let server =
        json!({"command": std::env::current_exe()?, "args": serve, "env": {"TENON_HOME": home}});
    ui::say(format_args!(
        "\nTo try it in your own client, register this server:\n{:#}",
        json!({"mcpServers": {"erp": server}})
    ));
    ui::say(format_args!(
        "The spec is at {spec}. Log in with the token {}, or as demo with the password {}.",
        erp::TOKEN,
        erp::PASSWORD
    ));
    ui::say("Press Ctrl-C to stop.");
    Ok(())
}

/// This program, with a home of its own and none of the user's settings, keyring included.
fn tenon(folder: &Path, words: &[&str]) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("TENON_"))
    {
        command.env_remove(name);
    }
    command
        .args(words)
        .current_dir(folder)
        .env("TENON_HOME", folder.join("home"))
        .env("TENON_KEY_STORE", "file");
    Ok(command)
}

fn show(words: &[&str], input: Option<&str>) {
    let piped = input
        .map(|input| format!("echo {input} | "))
        .unwrap_or_default();
    ui::say(format_args!(
        "\n{BOLD}$ {piped}tenon {}{BOLD:#}",
        shell_words::join(words)
    ));
}

async fn ask(client: &Client, tool: &str, arguments: &Value) -> Result<String> {
    ui::say(format_args!("\n{BOLD}agent>{BOLD:#} {tool} {arguments}"));
    let answer = client.call(tool, arguments).await?;
    ui::say(format_args!("{GOOD}tenon>{GOOD:#} {answer}"));
    Ok(answer)
}

async fn run_command(folder: &Path, words: &[&str], input: Option<&str>) -> Result<()> {
    show(words, input);
    let mut child = tokio::process::Command::from(tenon(folder, words)?)
        .stdin(Stdio::piped())
        .spawn()?;
    if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
        stdin.write_all(input.as_bytes()).await?;
    }
    ensure!(
        child.wait().await?.success(),
        "this step of the demo failed"
    );
    Ok(())
}
