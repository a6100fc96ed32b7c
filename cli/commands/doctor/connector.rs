//! The checks of one connector, from its bundle to a server that a client could start.

use std::time::Duration;

use anyhow::Result;
use http::{HeaderValue, Method, header};
use jiff::Timestamp;
use serde_json::Value;
use tenon_bundle::{ErrorCode, Request, text::counted};
use tenon_profiles::Credentials;
use tenon_runtime::{Caller, Connector, Engine, Failure, Outgoing, mcp::Client};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::report::{Finding, Report};
use crate::{
    clients::Launch, commands::connector::login_state, context::Context, targets::RunFlags,
};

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
/// Longer than a call's own deadline.
const SERVER_PATIENCE: Duration = Duration::from_secs(45);

/// `declared` names the variables that the clients' entries set.
pub async fn examine(context: &Context, name: &str, declared: &[&str], report: &mut Report) {
    let (engine, caller) = match open(context, name) {
        Ok(opened) => opened,
        Err(error) => {
            let fix = format!(
                "run `{}`",
                context.command(&format!("connector update {name} --yes"))
            );
            report.add("bundle", Finding::of_error(&error, &fix));
            return;
        }
    };
    for connector in &engine.connectors {
        let tools = counted(connector.bundle.manifest.tools, "tool");
        report.add("bundle", Finding::ok(format!("{tools}, intact")));
        let (true, Ok(base)) = (
            report.add("variables", variables(connector)),
            connector.base_url(),
        ) else {
            return;
        };
        let is_logged_in = report.add("login", login(context, connector, base));
        let is_reachable = report.add("network", network(connector, base).await);
        let check = connector.bundle.manifest.check.as_ref();
        let found = match check {
            None => Finding::skipped("its connector.yaml names no `check`"),
            Some(_) if !(is_logged_in && is_reachable) => Finding::skipped("a check above failed"),
            Some(check) => read(&engine, &caller, connector, check).await,
        };
        let working_check = check.filter(|_| found.is_ok());
        report.add("read", found);
        report.add(
            "handshake",
            handshake(context, connector, declared, working_check).await,
        );
    }
}

fn open(context: &Context, name: &str) -> Result<(Engine, Caller)> {
    context.installed(&context.profile.settings()?, name)?;
    let (engine, caller) = RunFlags::default().engine(context, &[name.to_owned()])?;
    engine
        .connectors
        .iter()
        .try_for_each(|connector| connector.bundle.verify())?;
    Ok((engine, caller))
}

fn variables(connector: &Connector) -> Finding {
    let unset = connector.unset_vars();
    let flags: Vec<_> = unset
        .iter()
        .map(|var| format!("--set {var}=VALUE"))
        .collect();
    let fix = |flags: &str| format!("run `{} {flags}`", connector.command("connector set"));
    match connector.fixed().and_then(|_| connector.base_url()) {
        Ok(url) if unset.is_empty() => Finding::ok(format!("the API is at {url}")),
        Ok(_) => Finding::warning(
            format!("no value for {}", unset.join(", ")),
            fix(&flags.join(" ")),
        ),
        Err(failure) if unset.is_empty() => {
            Finding::failed(failure.to_string(), fix("--base-url URL"))
        }
        Err(_) => Finding::failed(
            format!("no value for {}", unset.join(", ")),
            fix(&flags.join(" ")),
        ),
    }
}

fn login(context: &Context, connector: &Connector, base: &Url) -> Finding {
    if let Some(method) = connector.unattended_method() {
        return Finding::ok(format!("`{}`, from the environment", method.name));
    }
    let failed =
        |detail: String| Finding::failed(detail, format!("run `{}`", connector.command("login")));
    let (credentials, name) = (Credentials::new(context.profile.clone()), connector.name());
    let origin = base.origin().ascii_serialization();
    match credentials.load(name) {
        Err(cause) => failed(cause.to_string()),
        Ok(None) if connector.bundle.manifest.auth.is_empty() => {
            Finding::ok("the connector names no login")
        }
        Ok(None) => failed(login_state(None)),
        Ok(Some(login)) if !login.origins.contains(&origin) => failed(format!(
            "the login is for {}, and is not sent to {origin}",
            login.origins.join(", ")
        )),
        Ok(Some(login)) => {
            let summary = credentials.summary(name).unwrap_or_default();
            let needs_a_person = connector
                .choose_method(Some(&login.method))
                .is_ok_and(|method| {
                    method.needs_a_person()
                        && !summary.as_ref().is_some_and(|summary| summary.renews)
                });
            let has_ended = login.expires_at.is_some_and(|end| end < Timestamp::now());
            let state = login_state(summary.as_ref());
            if has_ended && needs_a_person {
                failed(state)
            } else {
                Finding::ok(state)
            }
        }
    }
}

/// Any answer will do, so the request carries no login.
async fn network(connector: &Connector, base: &Url) -> Finding {
    let mut request = Outgoing::new(Method::HEAD, base.clone());
    let mut steps = connector
        .bundle
        .plan(0)
        .into_iter()
        .flat_map(|plan| plan.steps);
    if steps.any(|step| matches!(step.request, Request::Grpc(_))) {
        // This picks HTTP/2, which is all that such a server speaks.
        request.method = Method::POST;
        request.headers.insert(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/grpc"),
        );
    }
    let (origin, set) = (
        base.origin().ascii_serialization(),
        connector.command("connector set"),
    );
    match connector.http.fetch(request).await {
        Ok(_) if base.scheme() == "https" => {
            Finding::ok(format!("{origin} answers, and is trusted"))
        }
        Ok(_) => Finding::ok(format!("{origin} answers")),
        Err(failure) if failure.message.starts_with("TLS") => Finding::failed(
            failure.to_string(),
            format!("run `{set} --ca-file PEM`, with --client-cert if the server asks for one"),
        ),
        Err(failure) => Finding::failed(
            failure.to_string(),
            format!("check that the API is up; `{set}` takes --base-url and --proxy"),
        ),
    }
}

async fn read(
    engine: &Engine,
    caller: &Caller,
    connector: &Connector,
    check: &(String, Value),
) -> Finding {
    let (tool, arguments) = (&check.0, check.1.as_object().cloned().unwrap_or_default());
    let outcome = engine
        .call(caller, tool, arguments, &CancellationToken::new())
        .await;
    engine.finish().await;
    let Err(failure) = outcome else {
        return Finding::ok(format!("`{tool}` works"));
    };
    let fix = match failure.code {
        ErrorCode::AuthRequired => format!("run `{}`", connector.command("login")),
        ErrorCode::PermissionDenied => {
            "check the login's permissions, and the profile's policy".to_owned()
        }
        ErrorCode::ResourceNotFound => "check that the base URL has the API's base path".to_owned(),
        _ => format!(
            "see each stage with `{} {tool} --verbose`",
            connector.command("call")
        ),
    };
    Finding::failed(format!("`{tool}` gave {}: {failure}", failure.code), fix)
}

/// Starts a server as a client would, and repeats there a read that works here.
async fn handshake(
    context: &Context,
    connector: &Connector,
    declared: &[&str],
    check: Option<&(String, Value)>,
) -> Finding {
    let converse = async {
        let launch = Launch::serving(context, Some(connector.name()))?;
        let kept = PASSED_ON
            .iter()
            .chain(declared)
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = std::process::Command::new(&launch.command);
        command
            .args(&launch.args)
            .env_clear()
            .envs(kept)
            .envs(&launch.env);
        let client = Client::start(command).await?;
        let tools = client.tool_names().await?.len();
        let refusal = match check {
            Some((tool, arguments)) => client.call(tool, arguments).await.err(),
            None => None,
        };
        client.stop().await;
        anyhow::Ok((tools, refusal))
    };
    let fix = format!("run `{} --verbose` to see why", connector.command("serve"));
    match tokio::time::timeout(SERVER_PATIENCE, converse).await {
        Ok(Ok((tools, None))) => Finding::ok(format!("a client sees {}", counted(tools, "tool"))),
        Ok(Ok((_, Some(refusal)))) => Finding::failed(
            format!(
                "the read fails without this shell's variables: {}",
                reason(&refusal)
            ),
            format!(
                "store what they hold with `{}` or `{}`, or add them to the `env` of the client's entry",
                connector.command("login"),
                connector.command("connector set")
            ),
        ),
        Ok(Err(error)) => Finding::failed(format!("{error:#}"), fix),
        Err(_) => Finding::failed("the server did not answer in time", fix),
    }
}

/// The message inside a failed tool's JSON.
fn reason(refusal: &Failure) -> String {
    let result: Value = serde_json::from_str(&refusal.message).unwrap_or_default();
    result["error"]["message"]
        .as_str()
        .unwrap_or(&refusal.message)
        .to_owned()
}
