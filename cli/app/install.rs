//! Puts a connector into a profile. Nothing is stored until its bundle has compiled and been reviewed.

use anyhow::Result;
use tenon_bundle::{Bundle, Entry};
use tenon_compiler::{Change, Installation, Report};
use tenon_profiles::{ConnectorSettings, Policy};

use crate::{
    app::{
        source::{Source, SourceFlags, lasting},
        targets,
    },
    context::Context,
};

/// A bundle that has compiled, and is not in the profile yet.
pub struct Candidate<'a> {
    name: &'a str,
    /// What the profile had under that name when the work began.
    before: Option<ConnectorSettings>,
    settings: ConnectorSettings,
    bytes: Vec<u8>,
    bundle: Bundle,
    report: Report,
}

/// What installing a bundle would change.
pub enum Review {
    /// The profile has no connector of this name.
    New,
    /// The bundle that it replaces cannot be read.
    Incomparable,
    Compared {
        changes: Vec<Change>,
        /// Each way in which it may reach or do more than before, in words.
        risks: Vec<String>,
    },
}

impl<'a> Candidate<'a> {
    /// Compiles `from`, or else the source that `own` names. `own` was made from `before`.
    pub fn build(
        context: &Context,
        name: &'a str,
        from: Option<&str>,
        flags: &SourceFlags,
        before: Option<ConnectorSettings>,
        mut own: ConnectorSettings,
    ) -> Result<Self> {
        if let Some(from) = from {
            own.from = Some(lasting(from)?);
        }
        let settings = flags.over(own.clone())?;
        let (bytes, report) =
            Source::of_connector(context, name, flags, own)?.build_or_meet_a_login(context)?;
        let bundle = Bundle::from_bytes(bytes.clone())?;
        targets::check_vars(&bundle, &flags.set)?;
        if let Some(url) = &settings.base_url {
            targets::warn_of_lost_base_path(&bundle, url);
        }
        Ok(Self {
            name,
            before,
            settings,
            bytes,
            bundle,
            report,
        })
    }

    pub fn review(&self, context: &Context) -> Review {
        let Some(previous) = &self.before else {
            return Review::New;
        };
        let installed = Installed {
            name: self.name,
            settings: &self.settings,
            policy: Policy::load(&context.profile).ok(),
        };
        let compared = Bundle::open(&context.profile.bundle_path(previous)).and_then(|old| {
            let risks = tenon_compiler::review(&old, &self.bundle, &installed)?;
            Ok(Review::Compared {
                changes: tenon_compiler::diff(&old, &self.bundle)?,
                risks: risks.iter().map(ToString::to_string).collect(),
            })
        });
        compared.unwrap_or(Review::Incomparable)
    }

    /// Gives the compiler's report.
    pub fn install(self, context: &Context) -> Result<Report> {
        context
            .profile
            .install(self.name, &self.bytes, self.before.as_ref(), self.settings)?;
        Ok(self.report)
    }
}

/// A connector in its profile, as the review of an update sees it.
struct Installed<'a> {
    name: &'a str,
    settings: &'a ConnectorSettings,
    /// Absent if it cannot be read.
    policy: Option<Policy>,
}

impl Installation for Installed<'_> {
    fn has_own_base_url(&self) -> bool {
        self.settings.base_url.is_some()
    }

    fn role_that_gains(&self, old: &Entry, new: &Entry) -> Option<String> {
        let Some(policy) = &self.policy else {
            // Once the policy is mended, any of its rules may turn out to have named the old tool.
            return (old.name != new.name).then(|| "(policy.yaml is unreadable)".to_owned());
        };
        for (name, role) in &policy.roles {
            if role.judge(self.name, new).decision < role.judge(self.name, old).decision {
                return Some(name.clone());
            }
        }
        None
    }
}
