//! `policy.yaml`: what each role may do. Whatever cannot be read is an error, never a permission.

mod gaps;
mod role;
mod rule;
#[cfg(test)]
mod tests;

use std::{num::NonZeroU16, path::PathBuf, sync::Arc};

pub use gaps::{Gap, Served};
use indexmap::IndexMap;
pub use role::{Role, Verdict};
pub use rule::Decision;
use serde::Deserialize;
use tenon_bundle::text::{sha256_hex, suggest};

use crate::{error::Error, files, profile::Profile};

/// A policy under the other usual extension must not be ignored.
const FILE_NAMES: [&str; 2] = ["policy.yaml", "policy.yml"];
const MAX_BYTES: usize = 1 << 20;
/// The YAML parser takes quadratic time over nested brackets.
const MAX_BRACKETS: usize = 20_000;

/// A profile's roles and audit settings. The default one restricts nothing.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    #[serde(alias = "Version")]
    version: Option<u32>,
    /// The role of a caller who names none.
    #[serde(alias = "Default_role")]
    pub default_role: Option<String>,
    /// The roles, by name.
    #[serde(alias = "Roles", alias = "ROLES")]
    pub roles: IndexMap<String, Arc<Role>>,
    /// What is put on record.
    #[serde(alias = "Audit")]
    pub audit: AuditSettings,
    /// The file's digest and text, for the audit log.
    #[serde(skip)]
    pub source: Option<(String, String)>,
    /// The file exists, and sets nothing.
    #[serde(skip)]
    is_blank: bool,
}

/// The `audit` section.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSettings {
    /// Keep the log at all.
    pub enabled: bool,
    /// Record the values of arguments too.
    pub arguments: bool,
    /// Remove records that are older than this.
    pub retention_days: Option<NonZeroU16>,
}

impl Default for AuditSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            arguments: false,
            retention_days: None,
        }
    }
}

impl Policy {
    /// The files that a policy is read from. The first that exists counts.
    pub fn paths(profile: &Profile) -> [PathBuf; 2] {
        FILE_NAMES.map(|name| profile.folder.join(name))
    }

    /// The profile's policy, or the default one if it has no file.
    pub fn load(profile: &Profile) -> Result<Self, Error> {
        for path in Self::paths(profile) {
            let Some(text) = files::read_text(&path)? else {
                continue;
            };
            return Self::parse(text).map_err(|fault| {
                let path = path.display();
                Error::Policy(format!("{path}{fault}; mend the policy and start again"))
            });
        }
        Ok(Self::default())
    }

    /// A fault is written to follow the file's name, as in `:3:5: unknown field`.
    fn parse(text: String) -> Result<Self, String> {
        if text.len() > MAX_BYTES || text.matches(['[', '{']).count() > MAX_BRACKETS {
            return Err(": the file is over 1 MiB or 20,000 brackets".to_owned());
        }
        // Only an untyped read notices a key that is given twice.
        let untyped: serde_yaml::Value = serde_yaml::from_str(&text).map_err(located)?;
        let mut policy: Self = serde_yaml::from_str(&text).map_err(located)?;
        if policy.version > Some(files::FORMAT_VERSION) {
            return Err(": its format is newer than this Tenon".to_owned());
        }
        if let Some(name) = &policy.default_role
            && let Err(unknown) = policy.role(name)
        {
            return Err(format!(": default_role: {unknown}"));
        }
        let sets_audit = untyped.get("audit").or(untyped.get("Audit")).is_some();
        policy.is_blank = policy.roles.is_empty() && !sets_audit;
        policy.source = Some((sha256_hex(&text), text));
        Ok(policy)
    }

    /// The role of that name, or an error that suggests another.
    pub fn role(&self, name: &str) -> Result<Arc<Role>, Error> {
        if let Some(role) = self.roles.get(name) {
            return Ok(role.clone());
        }
        let hint = suggest(name, self.roles.keys().map(String::as_str));
        Err(Error::Policy(format!(
            "policy.yaml has no role `{name}`; {hint}"
        )))
    }

    /// Whether there is no file, or one with neither roles nor audit settings.
    pub fn says_nothing(&self) -> bool {
        self.source.is_none() || self.is_blank
    }
}

fn located(error: serde_yaml::Error) -> String {
    match error.location() {
        Some(at) => format!(":{}:{}: {error}", at.line(), at.column()),
        None => format!(": {error}"),
    }
}
