//! Says where a policy protects less than it seems to.

use std::sync::Arc;

use tenon_engine::Connector;
use tenon_profiles::{Gap, Policy, Served};

use crate::{context::Context, ui};

/// Which roles callers can have.
#[derive(Clone, Copy)]
pub enum Roles<'a> {
    /// This one, or else the policy's default.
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
    let mut gaps = policy.file_gaps(&context.profile);
    let names = match roles {
        Roles::Claimed => policy.roles.keys().map(String::as_str).collect(),
        Roles::Given(Some(name)) => vec![name],
        Roles::Given(None) => {
            gaps.extend(policy.default_role_gap());
            Vec::from_iter(policy.default_role.as_deref())
        }
    };
    if names.is_empty() {
        return gaps;
    }

    let mut installed = context.profile.settings().unwrap_or_default().connectors;
    let mut served = Vec::new();
    for connector in connectors {
        if let Ok(tools) = connector.entries() {
            installed.swap_remove(connector.name());
            served.push(Served {
                name: connector.name(),
                bundle: &connector.bundle,
                tools,
            });
        }
    }
    let unopened: Vec<_> = installed.keys().map(String::as_str).collect();
    for name in names {
        if let Some(role) = policy.roles.get(name) {
            gaps.extend(role.gaps(name, &served, &unopened));
        }
    }
    gaps
}

/// Warns of each of the [`gaps`].
pub fn warn_of_gaps(
    context: &Context,
    policy: &Policy,
    roles: Roles<'_>,
    connectors: &[Arc<Connector>],
) {
    for gap in gaps(context, policy, roles, connectors) {
        ui::warn(ui::harmless(&format!("{}; {}", gap.problem, gap.fix)));
    }
}
