//! Holds a policy against the connectors that it is to guard.

use std::sync::Arc;

use anyhow::Result;
use tenon_engine::Connector;
use tenon_profiles::{Gap, GapKind, Policy, Served};

use crate::{context::Context, ui};

/// Which roles callers can have.
#[derive(Clone, Copy)]
pub enum Roles<'a> {
    /// This one, or else the policy's default, or else all at once.
    Given(Option<&'a str>),
    /// Any, as their tokens say. A caller without one is refused.
    Claimed,
}

/// The gaps that callers of `connectors` would fall through.
pub fn gaps(
    context: &Context,
    policy: &Policy,
    roles: Roles<'_>,
    connectors: &[Arc<Connector>],
) -> Vec<Gap> {
    if policy.roles.is_empty() {
        return Vec::new();
    }
    let role = match roles {
        Roles::Claimed => None,
        Roles::Given(name) => name.or(policy.default_role.as_deref()),
    };
    let mut served = Vec::new();
    for connector in connectors {
        if let Ok(tools) = connector.entries() {
            served.push(Served {
                name: connector.name(),
                bundle: &connector.bundle,
                tools,
            });
        }
    }
    policy.gaps(&context.profile, role, &served)
}

/// Fails if any of the [`gaps`] lets through what it was to stop, and warns of the others.
pub fn check(
    context: &Context,
    policy: &Policy,
    roles: Roles<'_>,
    connectors: &[Arc<Connector>],
) -> Result<()> {
    let mut open = Vec::new();
    for gap in gaps(context, policy, roles, connectors) {
        let words = ui::harmless(&format!("{}; {}", gap.problem, gap.fix)).to_string();
        match gap.kind {
            GapKind::Open => open.push(words),
            GapKind::Doubtful | GapKind::Closed => ui::warn(words),
        }
    }
    if open.is_empty() {
        return Ok(());
    }
    let folder = context.profile.folder.display();
    Err(ui::problem(
        open.join("\n"),
        format!("mend the policy in {folder}"),
    ))
}
