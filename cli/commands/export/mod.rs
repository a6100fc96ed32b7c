//! `tenon export`: a connector in the forms that other programs install.

mod mcpb;
mod skill;

use anyhow::{Context as _, Result};
use tenon_bundle::Bundle;
use tenon_profiles::ConnectorSettings;

use crate::{
    app::{
        source::{Source, SourceFlags, is_source},
        targets,
    },
    context::Context,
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
        let exported = if is_source(target) {
            Self::compile(context, target, flags)?
        } else {
            Self::installed(context, target, flags)?
        };
        targets::check_vars(&exported.bundle, &flags.set)?;
        Ok(exported)
    }

    fn compile(context: &Context, target: &str, flags: &SourceFlags) -> Result<Self> {
        let source = Source::new(context, target, flags, ConnectorSettings::default())?;
        let (bytes, _) = source.build_aloud(context)?;
        let bundle = Bundle::from_bytes(bytes.clone())?;
        Ok(Self {
            name: bundle.manifest.name.clone(),
            bundle,
            bytes,
            settings: source.settings,
        })
    }

    fn installed(context: &Context, name: &str, flags: &SourceFlags) -> Result<Self> {
        let all = context.profile.settings()?;
        let settings = all.completed(flags.over(context.installed(&all, name)?)?);
        let bundle = targets::open_installed(context, name, &settings)?;
        bundle.verify().with_context(|| name.to_owned())?;
        Ok(Self {
            name: name.to_owned(),
            bundle,
            bytes: std::fs::read(context.profile.bundle_path(&settings))?,
            settings,
        })
    }

    /// Its name in lower-case ASCII letters, digits and single hyphens, as both formats want.
    fn slug(&self) -> String {
        let slug = slug(&any_ascii::any_ascii(&self.name));
        if slug.is_empty() {
            return "api".to_owned();
        }
        slug
    }

    fn title(&self) -> &str {
        match self.bundle.manifest.title.trim() {
            "" => &self.name,
            title => title,
        }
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
