//! Starts a server as a client would, and repeats there a read that works in this shell.

use std::{process::Command, time::Duration};

use anyhow::Result;
use serde_json::Value;
use tenon_bundle::text::counted;
use tenon_engine::{Connector, Failure};
use tenon_server::mcp::Client;

use super::report::Diagnosis;
use crate::{app::run_flags::RunFlags, clients::Launch, context::Context};

/// All that the official SDKs pass to a server.
const PASSED_ON: [&str; 11] = [
    "HOME",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "USER",
    "APPDATA",
    "LOCALAPPDATA",
    "SYSTEMROOT",
    "TEMP",
    "USERPROFILE",
];
/// What a server may need beyond its call's own deadline.
const START_MARGIN: Duration = Duration::from_secs(15);

/// `declared` names the variables that the clients' entries set. `read` is the call to repeat.
pub async fn check(
    context: &Context,
    flags: &RunFlags,
    connector: &Connector,
    declared: &[&str],
    read: Option<&(String, Value)>,
) -> Diagnosis {
    let usual = tenon_engine::Options::default().timeout;
    let patience = connector.mount.settings.time_limit().unwrap_or(usual) + START_MARGIN;
    let conversation = async {
        let command = server_command(context, flags, connector, declared)?;
        converse(command, connector, read).await
    };
    let detail = match tokio::time::timeout(patience, conversation).await {
        Ok(Ok(finding)) => return finding,
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => "the server did not answer in time".to_owned(),
    };
    let serve = connector.command("serve");
    Diagnosis::failed(detail, format!("run `{serve} --verbose` to see why"))
}

fn server_command(
    context: &Context,
    flags: &RunFlags,
    connector: &Connector,
    declared: &[&str],
) -> Result<Command> {
    let launch = Launch::serving(context, Some(connector.name()))?;
    let mut command = Command::new(&launch.command);
    command.args(&launch.args).env_clear();
    let mut variables = [&PASSED_ON, declared].concat();
    if let Some(url) = flags.store.url() {
        // Whoever gives a server a database gives it the means to open it.
        command.env("TENON_STORE", url);
        variables.extend(["TENON_KEY", "PGPASSWORD"]);
    }
    for name in variables {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    command.envs(&launch.env);
    if let Some(role) = &flags.role {
        command.arg(format!("--role={role}"));
    }
    Ok(command)
}

async fn converse(
    command: Command,
    connector: &Connector,
    read: Option<&(String, Value)>,
) -> Result<Diagnosis> {
    let client = Client::start(command).await?;
    let tools = counted(client.tool_names().await?.len(), "tool");
    let mut finding = Diagnosis::ok(format!("a client sees {tools}"));
    if let Some((tool, arguments)) = read
        && let Err(refusal) = client.call(tool, arguments).await
    {
        let reason = reason(&refusal);
        let login = connector.command("login");
        let set = connector.command("connector set");
        finding = Diagnosis::failed(
            format!("the read fails without this shell's variables: {reason}"),
            format!(
                "store what they hold with `{login}` or `{set}`, \
                 or add them to the `env` of the client's entry"
            ),
        );
    }
    client.stop().await;
    Ok(finding)
}

/// The message inside a failed tool's JSON.
fn reason(refusal: &Failure) -> String {
    let result: Value = serde_json::from_str(&refusal.message).unwrap_or_default();
    let message = result["error"]["message"].as_str();
    message.unwrap_or(&refusal.message).to_owned()
}
