//! The login that a database's URL came with. The URL is stored without it.

use std::time::Duration;

use anyhow::{Context as _, Result};
use tenon_bundle::sql::UrlLogin;
use tenon_profiles::Policy;

use crate::{
    app::{
        login::{Attempt, LoginWishes, Trial},
        store::StoreFlag,
        targets,
    },
    context::Context,
    terminal::Terminal,
    ui,
};

/// Tries and stores it as `tenon login` would, for a connector that has just been added.
pub async fn log_in_from_url(context: &Context, name: &str, given: UrlLogin) -> Result<()> {
    let policy = Policy::load(&context.profile).unwrap_or_default();
    let store = StoreFlag::default().open(context, &policy)?;
    let connector = targets::installed(context, &context.profile.settings()?, name)?;
    let wishes = LoginWishes::of_this_user();
    let attempt = Attempt::new(context, connector, store, policy, wishes);
    let method = attempt.connector().choose_method(None)?;
    let mut login = attempt.begin(&method).await?;
    login.secrets.extend(given.into_answers());
    let terminal = Terminal::new(false, Vec::new());
    let outcome = attempt
        .finish(&method, login, (&terminal, Duration::ZERO))
        .await;
    attempt.record(outcome.is_ok()).await;
    let done = outcome.with_context(|| format!("`{name}` was added without a login"))?;
    if let Trial::Inconclusive(failure) = done.trial {
        ui::warn(ui::harmless(&format!(
            "the login is kept, but could not be tried: {failure}"
        )));
    }
    Ok(())
}
