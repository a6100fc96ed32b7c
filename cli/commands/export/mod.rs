//! `tenon export`: a connector in the forms that other programs install.

mod mcpb;
mod skill;

use anyhow::{Context as _, Result};
use tenon_bundle::Bundle;
use tenon_profiles::ConnectorSettings;

use crate::{
    context::Context,
    source::{Source, SourceFlags, is_source},
    targets,
};

#[derive(clap::Subcommand)]
pub enum Export {
    Skill(skill::Skill),
    Mcpb(mcpb::Mcpb),
}

impl Export {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Skill(command) => command.run(context),
            Self::Mcpb(command) => command.run(context),
        }
    }
}

/// A TARGET, compiled.
struct Exported {
    name: String,
    bundle: Bundle,
    bytes: Vec<u8>,
    settings: ConnectorSettings,
}

impl Exported {
    fn open(context: &Context, target: &str, flags: &SourceFlags) -> Result<Self> {
        let (bytes, settings) = if is_source(target) {
            let source = Source::new(context, target, flags, ConnectorSettings::default())?;
            (source.build_aloud(context)?.0, source.settings)
        } else {
            let all = context.profile.settings()?;
            let own = all.completed(flags.over(context.installed(&all, target)?)?);
            targets::open_installed(context, target, &own)?
                .verify()
                .with_context(|| target.to_owned())?;
            (std::fs::read(context.profile.bundle_path(&own))?, own)
        };
        let bundle = Bundle::from_bytes(bytes.clone())?;
        targets::check_vars(&bundle, &flags.set)?;
        let name = if is_source(target) {
            &bundle.manifest.name
        } else {
            target
        }
        .to_owned();
        Ok(Self {
            name,
            bundle,
            bytes,
            settings,
        })
    }

    /// Its name in lower-case ASCII letters, digits and single hyphens, as both formats want.
    fn slug(&self) -> String {
        let ascii = any_ascii::any_ascii(&self.name);
        Some(slug(&ascii))
            .filter(|slug| !slug.is_empty())
            .unwrap_or_else(|| "api".to_owned())
    }

    fn title(&self) -> &str {
        Some(self.bundle.manifest.title.trim())
            .filter(|title| !title.is_empty())
            .unwrap_or(&self.name)
    }
}

/// Words as a file name, which can lead nowhere else.
fn slug(words: &str) -> String {
    let slug: String = heck::AsKebabCase(words)
        .to_string()
        .chars()
        .take(48)
        .collect();
    slug.trim_end_matches('-').to_owned()
}
