//! Adding a connector whose spec is behind the company's sign-in.

use std::time::Duration;

use anyhow::Result;
use tenon_bundle::AuthMethod;
use tenon_engine::Person;
use tenon_http::{
    browser::{Sight, SignInSite, can_show_a_browser},
    is_loopback, origin_of,
};
use tenon_profiles::{BrowserFolder, Policy};

use crate::{
    app::{
        install::Candidate,
        login::{Attempt, LoginWishes, SignInProgress, sign_in},
        source::{BehindALogin, SourceFlags, failed},
        store::StoreFlag,
        targets,
    },
    context::Context,
    terminal::Terminal,
    ui,
};

const PATIENCE: Duration = Duration::from_mins(5);

/// A sign-in that has opened the way to a spec.
pub struct SpecSignIn {
    sight: Sight,
    terminal: Terminal,
}

/// Goes on if `--sign-in` was passed or the person agrees. Otherwise shows why the build failed.
pub fn offer(context: &Context, behind: &BehindALogin, is_wanted: bool) -> Result<()> {
    let wall = &behind.wall;
    let origin = origin_of(&wall.spec);
    let mut question = format!("{behind}. Sign in with a browser?");
    if wall.spec.scheme() == "http" && !is_loopback(&wall.spec) {
        question += " It is plain HTTP, so anyone on the network could read the session.";
    }
    if is_wanted || (ui::has_terminal() && can_show_a_browser() && ui::agrees(&question)?) {
        return Ok(());
    }
    let error = failed(&behind.report, context.verbose);
    ui::tell(format_args!(
        "If you sign in to {origin} with a browser, run the command again with --sign-in."
    ));
    Err(error)
}

impl SpecSignIn {
    /// Has the person sign in until `build` gets the spec with the browser's session.
    pub async fn until_it_builds<'n>(
        context: &Context,
        name: &str,
        behind: &BehindALogin,
        flags: &SourceFlags,
        build: impl Fn(&SourceFlags) -> Result<Candidate<'n>>,
    ) -> Result<(Candidate<'n>, Self)> {
        let wall = &behind.wall;
        let root = wall.spec.join("/")?;
        let site = SignInSite {
            // A bare refusal leads a browser nowhere, but the site's first page does.
            page: if wall.is_a_page { &wall.spec } else { &root }.clone(),
            servers: vec![root],
            folder: BrowserFolder::of(&context.profile, name),
            network: behind.network.clone(),
        };
        // The browser's folder is named for both, so their names are checked first.
        context.profile.check_new_connector(name)?;
        context.profile.update(|_| Ok(()))?;
        let terminal = Terminal::new(false, Vec::new());
        let instruction = "Sign in there as usual. The window closes when the spec can be read.";
        let try_it = async |sight: &Sight, _: bool| {
            let flags = flags.with_headers(sight.headers_for(&wall.spec)?);
            match build(&flags) {
                Err(error) if error.is::<BehindALogin>() => {
                    Ok(SignInProgress::NotYet(error.to_string()))
                }
                built => Ok(SignInProgress::Done((built?, sight.clone()))),
            }
        };
        let outcome = sign_in(&site, (&terminal, PATIENCE), instruction, try_it).await;
        // No `logout` could reach the folder of a connector that was never added.
        if outcome.is_err() && !context.profile.settings()?.connectors.contains_key(name) {
            site.folder.remove()?;
        }
        let (candidate, sight) = outcome?;
        Ok((candidate, Self { sight, terminal }))
    }

    /// Makes the session the login of the connector, which has been added by now, so that a
    /// failure only warns.
    pub async fn keep(&self, context: &Context, name: &str) {
        match self.store(context, name).await {
            Ok(true) => ui::tell(format_args!("The sign-in is kept as the login to {name}.")),
            Ok(false) => {}
            Err(error) => ui::warn(format_args!(
                "the sign-in is not kept as the login: {error:#}; run `{}`",
                context.command(&format!("login {name} --method browser"))
            )),
        }
    }

    async fn store(&self, context: &Context, name: &str) -> Result<bool> {
        let connector = targets::installed(context, &context.profile.settings()?, name)?;
        let declared = connector.methods().into_iter().find(AuthMethod::is_browser);
        let method = declared.or(connector.choose_method(Some("browser")).ok());
        let Some(method) = method.filter(AuthMethod::is_browser) else {
            return Ok(false);
        };
        let policy = Policy::load(&context.profile).unwrap_or_default();
        let store = StoreFlag::default().open(context, &policy)?;
        let wishes = LoginWishes::of_this_user();
        let attempt = Attempt::new(context, connector, store, policy, wishes);
        // The person signed in for the spec, and did not ask to lose a login of another kind.
        let in_use = attempt.method_in_use().await;
        if in_use.is_some_and(|in_use| !in_use.is_browser()) {
            return Ok(false);
        }
        let person: &dyn Person = &self.terminal;
        let is_kept = attempt
            .adopt(&method, &self.sight, (person, PATIENCE))
            .await?;
        if is_kept {
            attempt.record(true).await;
        }
        Ok(is_kept)
    }
}
