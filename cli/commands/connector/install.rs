//! `tenon connector add` and `update`. Nothing is stored until the new bundle has compiled.

use anyhow::Result;
use serde_json::json;
use tenon_bundle::{
    Bundle,
    text::{counted, suggest},
};
use tenon_compiler::{Change, parse_data};
use tenon_profiles::{ConnectorSettings, check_name};

use super::show;
use crate::{
    catalogue,
    commands::diff::show_changes,
    context::Context,
    source::{Source, SourceFlags, lasting},
    targets,
    ui::{self, GOOD},
};

/// Compile a connector, and add it to the profile
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon connector add erp --spec swagger.json --base-url https://erp.example.com
  tenon connector add erp --from connector.yaml --profile web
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
    name: String,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
struct How {
    /// A connector.yaml, its folder, a bundle, a spec, or a name from the catalogue
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    /// Accept a new origin or a lowered effect
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    flags: SourceFlags,
}

impl Add {
    pub fn run(mut self, context: &Context) -> Result<()> {
        check_name(&self.name)?;
        if self.how.from.is_none() && self.how.flags.spec.is_none() {
            self.how.from = Some(self.implied_source(context)?);
        }
        self.how.install(
            context,
            &self.name,
            ConnectorSettings {
                base_url: self.base_url,
                ..ConnectorSettings::default()
            },
        )
    }

    /// The catalogue's entry of this name, or else a connector.yaml here that has the name.
    fn implied_source(&self, context: &Context) -> Result<String> {
        let name = &self.name;
        let is_named_so = |path: &String| {
            std::fs::read(path)
                .is_ok_and(|text| parse_data(&text).is_ok_and(|config| config["name"] == **name))
        };
        let nearby = [
            "connector.yaml".to_owned(),
            format!("{name}/connector.yaml"),
        ]
        .into_iter()
        .find(is_named_so);
        catalogue::origin(name)
            .map(|_| name.clone())
            .or(nearby)
            .ok_or_else(|| {
                let own = context.command(&format!("connector add {name} --spec SPEC"));
                ui::problem(
                    format!("the catalogue has no `{name}`"),
                    format!(
                        "for your own API, run `{own}`; from the catalogue, {}",
                        suggest(name, catalogue::names())
                    ),
                )
            })
    }
}

impl Update {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut own = context.installed(&context.profile.settings()?, &self.name)?;
        if self.how.from.is_some() {
            own.spec = None;
        }
        self.how.install(context, &self.name, own)
    }
}

impl How {
    fn install(&self, context: &Context, name: &str, mut own: ConnectorSettings) -> Result<()> {
        own.from = self.from.as_deref().map(lasting).transpose()?.or(own.from);
        let stored = self.flags.over(own.clone())?;
        let start = stored
            .from
            .as_ref()
            .or(stored.spec.as_ref())
            .ok_or_else(|| {
                ui::problem(
                    "the connector has no source on record",
                    "name one with --from",
                )
            })?;
        let (bytes, report) =
            Source::new(context, start, &self.flags, own)?.build_aloud(context)?;
        let bundle = Bundle::from_bytes(bytes.clone())?;
        targets::check_vars(&bundle, &self.flags.set)?;
        stored
            .base_url
            .iter()
            .for_each(|url| targets::warn_of_lost_base_path(&bundle, url));

        let previous = context.profile.settings()?.connectors.get(name).cloned();
        let changes = previous
            .map(|previous| self.review(context, &previous, &bundle, &stored))
            .transpose()?;
        context.profile.install(name, &bytes, stored)?;
        if context.json {
            let mut facts = show::facts(context, name)?;
            (facts["changes"], facts["skipped"]) = (json!(changes), json!(report.skipped));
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
    fn review(
        &self,
        context: &Context,
        previous: &ConnectorSettings,
        new: &Bundle,
        own: &ConnectorSettings,
    ) -> Result<Vec<Change>> {
        let old = Bundle::open(&context.profile.bundle_path(previous));
        let Ok((changes, old)) = old.and_then(|old| Ok((tenon_compiler::diff(&old, new)?, old)))
        else {
            return ui::confirm(
                self.yes,
                "the old bundle cannot be read, so the new one cannot be compared with it",
            )
            .map(|()| Vec::new());
        };
        if !context.json {
            show_changes(&changes);
        }
        let (known, has_own_url) = (old.manifest.origins(true), own.base_url.is_some());
        let mut risks: Vec<_> = new
            .manifest
            .origins(!has_own_url)
            .into_iter()
            .filter(|origin| !known.contains(origin))
            .map(|origin| format!("reaches {origin}"))
            .collect();
        if !old.manifest.endpoints.is_empty()
            && (new.manifest.endpoints.is_empty()
                || new
                    .manifest
                    .endpoints
                    .iter()
                    .any(|endpoint| !old.manifest.endpoints.contains(endpoint)))
        {
            risks.push("permits more endpoints".to_owned());
        }
        let before: std::collections::HashMap<_, _> = old
            .entries(0..old.manifest.tools)?
            .into_iter()
            .flat_map(|tool| [(tool.name, tool.effect), (tool.operation, tool.effect)])
            .collect();
        let was_stronger = |tool: &tenon_bundle::Entry| {
            before
                .get(&tool.name)
                .or(before.get(&tool.operation))
                .is_some_and(|effect| tool.effect < *effect)
        };
        risks.extend(
            new.entries(0..new.manifest.tools)?
                .into_iter()
                .filter(was_stronger)
                .map(|tool| {
                    format!(
                        "lowers the effect of {} to {}",
                        tool.name,
                        tool.effect.as_str()
                    )
                }),
        );
        if !risks.is_empty() {
            ui::confirm(
                self.yes,
                &ui::harmless(&format!("the new bundle {}", risks.join(", "))),
            )?;
        }
        Ok(changes)
    }
}
