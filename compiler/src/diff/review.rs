//! The ways in which an update would let a model reach or do more than before.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use tenon_bundle::{Bundle, BundleError, Effect, Entry, Manifest, route};

/// What the review needs to know of the place where a bundle is installed.
pub trait Installation {
    /// Whether a base URL of the user's replaces the bundle's servers.
    fn has_own_base_url(&self) -> bool;

    /// A role that is held back from `old` more than it is from `new`, if there is one.
    fn role_that_gains(&self, old: &Entry, new: &Entry) -> Option<String>;
}

/// Something that a person must accept before an update goes in.
#[derive(Debug, PartialEq)]
pub enum Risk {
    /// Requests, and maybe the login, would go to this origin too.
    NewOrigin(String),
    /// `endpoints` permits something that it did not.
    MoreEndpoints,
    /// A tool claims to do less than it did, so that fewer guards apply.
    LowerEffect {
        /// Its name in the new bundle.
        tool: String,
        /// Its effect there.
        effect: Effect,
    },
    /// A rule of the policy no longer holds a tool back, as when the tool is renamed.
    LapsedRule {
        /// The role whose rule it is.
        role: String,
        /// The tool that the rule held back.
        old: String,
        /// The tool that takes its place.
        new: String,
    },
}

impl fmt::Display for Risk {
    /// Reads on from "the new bundle".
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewOrigin(origin) => write!(out, "reaches {origin}"),
            Self::MoreEndpoints => out.write_str("permits more endpoints"),
            Self::LowerEffect { tool, effect } => {
                write!(out, "lowers the effect of {tool} to {}", effect.as_str())
            }
            Self::LapsedRule { role, old, new } if old == new => {
                write!(out, "opens {new} to the role `{role}`")
            }
            Self::LapsedRule { role, old, new } => {
                write!(
                    out,
                    "opens {new} to the role `{role}`, which is held back from {old}"
                )
            }
        }
    }
}

/// The risks of replacing `old` with `new`.
pub fn review(
    old: &Bundle,
    new: &Bundle,
    installation: &dyn Installation,
) -> Result<Vec<Risk>, BundleError> {
    let mut risks = wider_reach(&old.manifest, &new.manifest, installation);
    let old_tools = old.entries(0..old.manifest.tools)?;
    let new_tools = new.entries(0..new.manifest.tools)?;
    let history = History::new(&old_tools, &new_tools);
    for tool in &new_tools {
        let predecessors = history.predecessors(tool);
        if predecessors.iter().any(|old| tool.effect < old.effect) {
            risks.push(Risk::LowerEffect {
                tool: tool.name.clone(),
                effect: tool.effect,
            });
        } else if predecessors.is_empty() {
            risks.extend(lapsed_rule(history.lost_like(tool), tool, installation));
        } else {
            risks.extend(lapsed_rule(predecessors, tool, installation));
        }
    }
    Ok(risks)
}

fn wider_reach(old: &Manifest, new: &Manifest, installation: &dyn Installation) -> Vec<Risk> {
    let mut risks = Vec::new();
    // An origin that was only permitted, such as a file store's, has never been shown the login.
    let trusted = [old.server_origins(), old.login_origins()].concat();
    let mut with_login = new.login_origins();
    if !installation.has_own_base_url() {
        with_login.extend(new.server_origins());
    }
    let permitted = old.endpoint_origins();
    let without_login = new.endpoint_origins().into_iter();
    for origin in without_login
        .filter(|it| !permitted.contains(it))
        .chain(with_login)
    {
        if !trusted.contains(&origin) && !risks.contains(&Risk::NewOrigin(origin.clone())) {
            risks.push(Risk::NewOrigin(origin));
        }
    }
    // No endpoints means every endpoint.
    let has_new_ones = new.endpoints.iter().any(|one| !old.endpoints.contains(one));
    if !old.endpoints.is_empty() && (new.endpoints.is_empty() || has_new_ones) {
        risks.push(Risk::MoreEndpoints);
    }
    risks
}

fn lapsed_rule(before: Vec<&Entry>, tool: &Entry, installation: &dyn Installation) -> Option<Risk> {
    for old in before {
        if let Some(role) = installation.role_that_gains(old, tool) {
            return Some(Risk::LapsedRule {
                role,
                old: old.name.clone(),
                new: tool.name.clone(),
            });
        }
    }
    None
}

/// The old tools, arranged to find the ones that a new tool takes over from.
struct History<'e> {
    by_name: HashMap<&'e str, &'e Entry>,
    /// By the operation, without the names of its variables.
    by_operation: HashMap<String, Vec<&'e Entry>>,
    /// Those whose name and whose operation are both gone.
    lost: Vec<&'e Entry>,
}

impl<'e> History<'e> {
    fn new(old: &'e [Entry], new: &[Entry]) -> Self {
        let mut names_kept = HashSet::new();
        let mut operations_kept = HashSet::new();
        for tool in new {
            names_kept.insert(&tool.name);
            operations_kept.insert(route::skeleton(tool.operation.as_str()));
        }
        let mut history = Self {
            by_name: HashMap::new(),
            by_operation: HashMap::new(),
            lost: Vec::new(),
        };
        for tool in old {
            let operation = route::skeleton(tool.operation.as_str());
            if !names_kept.contains(&tool.name) && !operations_kept.contains(&operation) {
                history.lost.push(tool);
            }
            history.by_name.insert(&tool.name, tool);
            history
                .by_operation
                .entry(operation)
                .or_default()
                .push(tool);
        }
        history
    }

    /// The old tool of this name, and if that was not the same operation, the old tools that were.
    fn predecessors(&self, tool: &Entry) -> Vec<&'e Entry> {
        let operation = route::skeleton(tool.operation.as_str());
        let mut found = Vec::new();
        if let Some(&namesake) = self.by_name.get(tool.name.as_str()) {
            found.push(namesake);
            if route::skeleton(namesake.operation.as_str()) == operation {
                return found;
            }
        }
        found.extend(self.by_operation.get(&operation).into_iter().flatten());
        found
    }

    /// The lost tools that a wholly new one may be under another name and path.
    fn lost_like(&self, tool: &Entry) -> Vec<&'e Entry> {
        let Some(method) = tool.operation.method() else {
            return Vec::new();
        };
        let mut alike = self.lost.clone();
        alike.retain(|lost| lost.effect == tool.effect && lost.operation.method() == Some(method));
        alike
    }
}
