//! The checks of one connector, from its bundle to a read that works.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;
use tenon_bundle::{ErrorCode, FORMAT_VERSION, text::counted};
use tenon_engine::{
    Backend, CallContext, Caller, Cause, Connector, Engine, backend::Health, store::Store,
};
use tenon_http::origin_of;
use tenon_profiles::LoginSummary;
use url::Url;

use super::{
    drift, handshake,
    report::{Diagnosis, Findings},
};
use crate::{
    app::{login::login_state, run_flags::RunFlags},
    context::Context,
};

/// `declared` names the variables that the clients' entries set.
pub async fn examine(
    context: &Context,
    flags: &RunFlags,
    name: &str,
    declared: &[&str],
    report: &mut Findings,
) {
    let (engine, caller) = match open(context, flags, name) {
        Ok(opened) => opened,
        Err(error) => {
            let update = context.command(&format!("connector update {name} --yes"));
            let finding = Diagnosis::of_error(&error, &format!("run `{update}`"));
            report.add("bundle", finding);
            return;
        }
    };
    let Some(backend) = engine.backends.first().map(AsRef::as_ref) else {
        return;
    };
    let connector = backend.connector();
    let manifest = &connector.bundle.manifest;
    let tools = counted(manifest.tools, "tool");
    let found = if manifest.format_version < FORMAT_VERSION {
        let detail = format!(
            "{tools}, built by an earlier Tenon, whose guesses at what a tool does are less safe"
        );
        let update = context.command(&format!("connector update {name}"));
        Diagnosis::warning(detail, format!("run `{update}`"))
    } else {
        Diagnosis::ok(format!("{tools}, intact"))
    };
    report.add("bundle", found);
    if !report.add("variables", variables(backend)) {
        return;
    }
    let Ok(base) = backend.address() else {
        return;
    };
    let is_logged_in = report.add("login", login(engine.store.as_ref(), connector, base).await);
    let is_reachable = report.add("network", network(backend, base).await);
    let check = manifest.check_or_who_am_i();
    let is_examined = is_logged_in && is_reachable && own_checks(backend, report).await;
    let found = match &check {
        None if is_examined => Diagnosis::skipped("connector.yaml names no `check`"),
        None => {
            Diagnosis::skipped("the login was not tried, since connector.yaml names no `check`")
        }
        Some(_) if !is_logged_in || !is_reachable => Diagnosis::skipped("a check above failed"),
        Some(check) => read(&engine, &caller, connector, check).await,
    };
    let mut working_read = None;
    if found.is_ok() {
        working_read = check.as_ref();
    }
    report.add("read", found);
    let found = handshake::check(context, flags, connector, declared, working_read).await;
    report.add("handshake", found);
    report.add("spec", drift::check(context, name, &connector.bundle));
}

fn open(context: &Context, flags: &RunFlags, name: &str) -> Result<(Engine, Caller)> {
    context.installed(&context.profile.settings()?, name)?;
    let (engine, caller) = flags.quiet_engine(context, &[name.to_owned()])?;
    for connector in &engine.connectors {
        connector.bundle.verify()?;
    }
    Ok((engine, caller))
}

fn variables(backend: &dyn Backend) -> Diagnosis {
    let connector = backend.connector();
    let set = connector.command("connector set");
    let url = connector.fixed().and_then(|_| backend.address());
    let unset = connector.unset_vars();
    if unset.is_empty() {
        return match url {
            Ok(url) => Diagnosis::ok(format!("the API is at {url}")),
            Err(failure) => {
                Diagnosis::failed(failure.to_string(), format!("run `{set} --base-url URL`"))
            }
        };
    }
    let mut command = set;
    for var in &unset {
        command += &format!(" --set {var}=VALUE");
    }
    let detail = format!("no value for {}", unset.join(", "));
    let fix = format!("run `{command}`");
    match url {
        // Only some tools need them.
        Ok(_) => Diagnosis::warning(detail, fix),
        Err(_) => Diagnosis::failed(detail, fix),
    }
}

async fn login(store: &dyn Store, connector: &Connector, base: &Url) -> Diagnosis {
    let is_stored = matches!(
        store.login_summary(connector.name(), "local").await,
        Ok(Some(_))
    );
    if let Some(method) = connector.unattended_method()
        && (!is_stored || connector.overrides_a_login(&method))
    {
        return Diagnosis::ok(format!("`{}`, from the environment", method.name));
    }
    let fix = format!("run `{}`", connector.command("login"));
    let login = match store.login(connector.name(), "local").await {
        Ok(Some(login)) => login,
        Ok(None) if connector.bundle.manifest.auth.is_empty() => {
            return Diagnosis::ok("the connector names no login");
        }
        Ok(None) => return Diagnosis::failed(login_state(None), fix),
        Err(failure) => return Diagnosis::failed(failure.to_string(), fix),
    };
    let origin = origin_of(base);
    if !login.origins.contains(&origin) {
        let origins = login.origins.join(", ");
        let detail = format!("the login is for {origins}, and is not sent to {origin}");
        return Diagnosis::failed(detail, fix);
    }
    let summary = LoginSummary::from(login.as_ref());
    let state = login_state(Some(&summary));
    let has_ended = login.expires_at.is_some_and(|end| end < Timestamp::now());
    let method = connector.choose_method(Some(&login.method));
    let needs_a_person = method.is_ok_and(|method| method.needs_a_person());
    if has_ended && needs_a_person && !summary.renews {
        return Diagnosis::failed(state, fix);
    }
    Diagnosis::ok(state)
}

/// Any answer will do, so the request carries no login.
async fn network(backend: &dyn Backend, base: &Url) -> Diagnosis {
    let origin = if base.has_host() {
        origin_of(base)
    } else {
        "the file".to_owned()
    };
    let failure = match backend.reach().await {
        Ok(_) if base.scheme() == "https" => {
            return Diagnosis::ok(format!("{origin} answers, and is trusted"));
        }
        Ok(_) => return Diagnosis::ok(format!("{origin} answers")),
        Err(failure) => failure,
    };
    let set = backend.connector().command("connector set");
    let fix = if failure.cause == Cause::Tls {
        format!("run `{set} --ca-file PEM`, with --client-cert if the server asks for one")
    } else {
        format!("check that the API is up; `{set}` takes --base-url, --proxy URL and --proxy none")
    };
    Diagnosis::failed(failure.to_string(), fix)
}

/// Says whether the backend has any.
async fn own_checks(backend: &dyn Backend, report: &mut Findings) -> bool {
    let observations = match backend.examine().await {
        Ok(observations) => observations,
        Err(failure) => {
            let fix = match failure.code {
                ErrorCode::AuthRequired => {
                    format!("run `{}`", backend.connector().command("login"))
                }
                _ => failure.recovery_hint(),
            };
            report.add("connection", Diagnosis::failed(failure.to_string(), fix));
            return true;
        }
    };
    let has_any = !observations.is_empty();
    for observation in observations {
        let found = match observation.health {
            Health::Good => Diagnosis::ok(observation.detail),
            Health::Doubtful { fix } => Diagnosis::warning(observation.detail, fix),
            Health::Bad { fix } => Diagnosis::failed(observation.detail, fix),
        };
        report.add(observation.check, found);
    }
    has_any
}

async fn read(
    engine: &Engine,
    caller: &Caller,
    connector: &Connector,
    (tool, arguments): &(String, Value),
) -> Diagnosis {
    let arguments = arguments.as_object().cloned().unwrap_or_default();
    let outcome = engine
        .call(caller, tool, arguments, &CallContext::default())
        .await;
    engine.finish().await;
    let Err(failure) = outcome else {
        return Diagnosis::ok(format!("`{tool}` works"));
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
    let detail = format!("`{tool}` gave {}: {failure}", failure.code);
    // Nobody has said that the spec's own read must work, so only a refused login counts there.
    if connector.bundle.manifest.check.is_none() && failure.code != ErrorCode::AuthRequired {
        return Diagnosis::warning(
            detail,
            "name a read that works as `check` in connector.yaml",
        );
    }
    Diagnosis::failed(detail, fix)
}
