//! `policy.yaml`: what each role may do. Whatever cannot be read is an error, never a permission.

mod file;
mod gaps;
mod role;
mod rule;
#[cfg(test)]
mod tests;

use std::{num::NonZeroU16, sync::Arc};

pub use gaps::{Gap, GapKind, Served};
use indexmap::IndexMap;
pub use role::{Role, Verdict};
pub use rule::Decision;
use serde::Deserialize;
use tenon_bundle::text::suggest;

use crate::error::Error;

const USUAL_BULK_LIMIT: usize = 25;
/// Stands for a role's name where the caller is held to all of them.
const EVERY_ROLE: &str = "*";

/// A profile's roles and audit settings. The default one has no roles.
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
    #[serde(alias = "Bulk_limit")]
    bulk_limit: Option<usize>,
    /// What is put on record.
    #[serde(alias = "Audit")]
    pub audit: AuditSettings,
    /// The file's digest and text, for the audit log.
    #[serde(skip)]
    pub source: Option<(String, String)>,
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
    /// How many destructive calls a script or a plan may make before a person must agree.
    pub fn bulk_limit(&self) -> usize {
        self.bulk_limit.unwrap_or(USUAL_BULK_LIMIT)
    }

    /// The role of that name, or an error that suggests another.
    pub fn role(&self, name: &str) -> Result<Arc<Role>, Error> {
        self.roles
            .get(name)
            .cloned()
            .ok_or_else(|| Error::UnknownRole {
                name: name.to_owned(),
                hint: self.suggest_role(name),
            })
    }

    /// The role, with its name, of a caller who has `chosen` that one or none. With no default
    /// either, they are held to every role. Nothing, if the policy has no roles.
    pub fn role_of(&self, chosen: Option<&str>) -> Result<Option<(String, Arc<Role>)>, Error> {
        let every = || {
            (
                EVERY_ROLE.to_owned(),
                Arc::new(Role::strictest(&self.roles)),
            )
        };
        Ok(match chosen.or(self.default_role.as_deref()) {
            Some(name) => Some((name.to_owned(), self.role(name)?)),
            None => (!self.roles.is_empty()).then(every),
        })
    }

    /// The role under this policy of a caller who had `held` under the `earlier` one.
    pub fn role_after(
        &self,
        earlier: &Self,
        held: Option<&str>,
    ) -> Result<Option<(String, Arc<Role>)>, Error> {
        let held = held.filter(|name| earlier.roles.contains_key(*name));
        if held.is_none()
            || held != earlier.default_role.as_deref()
            || held == self.default_role.as_deref()
        {
            return self.role_of(held);
        }
        // The default has changed, and they may have had their role by name or by default.
        let mut both = IndexMap::from_iter(self.role_of(None)?);
        both.extend(self.role_of(held).ok().flatten());
        Ok(Some((
            EVERY_ROLE.to_owned(),
            Arc::new(Role::strictest(&both)),
        )))
    }

    /// Whether there are roles, and a caller who has `chosen` this has none of their own.
    pub fn leaves_without_a_role(&self, chosen: Option<&str>) -> bool {
        !self.roles.is_empty() && chosen.or(self.default_role.as_deref()).is_none()
    }

    fn suggest_role(&self, name: &str) -> String {
        suggest(name, self.roles.keys().map(String::as_str))
    }
}
