//! `tenon connector add` and `update`. Nothing is stored until the new bundle has compiled.

use anyhow::Result;
use serde_json::json;
use tenon_bundle::text::{counted, suggest};
use tenon_compiler::{Change, parse_data};
use tenon_profiles::{ConnectorSettings, check_name};

use super::{
    show,
    sign_in::{self, SpecSignIn},
    url_login::log_in_from_url,
};
use crate::{
    app::{
        install::{Candidate, Review},
        source::{BehindALogin, SourceFlags, is_source},
        targets,
    },
    catalogue,
    commands::diff::show_changes,
    context::Context,
    ui::{self, GOOD},
};

/// Compile a connector, and add it to the profile
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon connector add erp --spec swagger.json --base-url https://erp.example.com
  tenon connector add erp --from connector.yaml --profile web
  tenon connector add db --spec mysql://db.example.com/erp
  tenon connector add figma")]
pub struct Add {
    /// Its name in the profile. With neither --from nor --spec, an entry of the catalogue
    name: String,
    /// Replace every server URL of the spec, base path included
    #[arg(long, value_name = "URL", value_parser = targets::base_url)]
    base_url: Option<String>,
    #[command(flatten)]
    how: How,
}

/// Compile a connector again, and show what changes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tenon connector update erp")]
pub struct Update {
    /// A connector in the profile
    name: String,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
struct How {
    /// A connector.yaml, its folder, a bundle or a spec (path or URL), or a name from the catalogue
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    /// Accept a new origin, a lowered effect, or a rule of the policy that lapses
    #[arg(long, short)]
    yes: bool,
    /// If the spec is behind the company's sign-in, open a browser for it without asking
    #[arg(long)]
    sign_in: bool,
    #[command(flatten)]
    flags: SourceFlags,
}

impl Add {
    pub async fn run(mut self, context: &Context) -> Result<()> {
        if is_source(&self.name) {
            return Err(ui::problem(
                "a path or a URL cannot be a connector's name",
                format!("give it a short name first: `{}`", context.add("NAME")),
            ));
        }
        check_name(&self.name)?;
        if self.how.from.is_none() && self.how.flags.spec.is_none() {
            self.how.from = Some(self.implied_source(context)?);
        }
        // Adding a connector again replaces its source, and keeps what else the command leaves alone.
        let before = context
            .profile
            .settings()?
            .connectors
            .swap_remove(&self.name);
        let mut own = before.clone().unwrap_or_default();
        (own.from, own.spec) = (None, None);
        own.base_url = self.base_url.clone().or(own.base_url);
        let outcome = self.how.install(context, &self.name, before, own).await;
        if self.how.from.is_none() && catalogue::origin(&self.name).is_some() {
            self.point_at_the_catalogue(context);
        }
        outcome
    }

    /// `--spec` alone serves the spec as it is, which someone who types a catalogue's name may not mean.
    fn point_at_the_catalogue(&self, context: &Context) {
        let name = &self.name;
        let command = context.command(&format!("connector add {name} --from {name} --spec SPEC"));
        ui::warn(format_args!(
            "with --spec alone, the catalogue's `{name}` is not used; for its tools and logins, run `{command}`"
        ));
    }

    /// The catalogue's entry of this name, or else a connector.yaml here that has the name.
    fn implied_source(&self, context: &Context) -> Result<String> {
        let name = &self.name;
        if catalogue::origin(name).is_some() {
            return Ok(name.clone());
        }
        for path in [
            "connector.yaml".to_owned(),
            format!("{name}/connector.yaml"),
        ] {
            if let Ok(text) = std::fs::read(&path)
                && let Ok(config) = parse_data(&text)
                && config["name"] == **name
            {
                return Ok(path);
            }
        }
        let own = context.command(&format!("connector add {name} --spec SPEC"));
        let nearest = suggest(name, catalogue::names());
        Err(ui::problem(
            format!("the catalogue has no `{name}`"),
            format!("for your own API, run `{own}`; from the catalogue, {nearest}"),
        ))
    }
}

impl Update {
    pub async fn run(self, context: &Context) -> Result<()> {
        let before = context.installed(&context.profile.settings()?, &self.name)?;
        let mut own = before.clone();
        if self.how.from.is_some() {
            own.spec = None;
        }
        self.how
            .install(context, &self.name, Some(before), own)
            .await
    }
}

impl How {
    async fn install(
        &self,
        context: &Context,
        name: &str,
        before: Option<ConnectorSettings>,
        own: ConnectorSettings,
    ) -> Result<()> {
        let from = self.from.as_deref();
        let build = |flags: &SourceFlags| {
            Candidate::build(context, name, from, flags, before.clone(), own.clone())
        };
        let (candidate, signed_in) = match build(&self.flags) {
            Ok(candidate) => (candidate, None),
            Err(error) => {
                let behind: BehindALogin = error.downcast()?;
                sign_in::offer(context, &behind, self.sign_in)?;
                let signing_in =
                    SpecSignIn::until_it_builds(context, name, &behind, &self.flags, build);
                let (candidate, signed_in) = signing_in.await?;
                (candidate, Some(signed_in))
            }
        };
        let changes = self.confirm(context, candidate.review(context))?;
        let mut report = candidate.install(context)?;
        if let Some(signed_in) = signed_in {
            signed_in.keep(context, name).await;
        }
        let typed = self.flags.login_in_url(self.from.as_deref());
        if let Some(login) = typed.or(report.login.take()) {
            log_in_from_url(context, name, login).await?;
        }

        if context.json {
            let mut facts = show::facts(context, name)?;
            facts["changes"] = json!(changes);
            facts["skipped"] = json!(report.skipped);
            ui::json(&facts);
            return Ok(());
        }
        let verb = if changes.is_some() {
            "Updated"
        } else {
            "Added"
        };
        ui::say(format_args!(
            "{GOOD}{verb} {name}{GOOD:#} in the profile `{}`: {}, {} skipped.",
            context.profile.name,
            counted(report.tools, "tool"),
            report.skipped.len()
        ));
        show::reach_and_next_step(context, name)
    }

    /// Shows what a new bundle changes, and asks before it may reach or do more than the old one.
    fn confirm(&self, context: &Context, review: Review) -> Result<Option<Vec<Change>>> {
        match review {
            Review::New => Ok(None),
            Review::Incomparable => {
                let why =
                    "the old bundle cannot be read, so the new one cannot be compared with it";
                ui::confirm(self.yes, why)?;
                Ok(Some(Vec::new()))
            }
            Review::Compared { changes, risks } => {
                if !context.json {
                    show_changes(&changes);
                }
                if !risks.is_empty() {
                    let why = format!("the new bundle {}", risks.join(", "));
                    ui::confirm(self.yes, &ui::harmless(&why))?;
                }
                Ok(Some(changes))
            }
        }
    }
}
