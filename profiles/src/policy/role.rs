//! A role's verdict on a tool.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use tenon_bundle::Entry;
use wildmatch::WildMatch;

use super::rule::{Decision, FieldPattern, Judged, Rule, Rules, ToolPattern};

/// What one kind of caller may do and see.
#[derive(Deserialize)]
#[serde(from = "RoleRules")]
pub struct Role(Makeup);

enum Makeup {
    Written(RoleRules),
    /// For a caller with no role: those of the policy, by name.
    Strictest(IndexMap<String, Arc<Role>>),
}

/// One role, as policy.yaml has it.
#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a role's lists, such as {allow: [\"erp:*\"]}"
)]
pub(super) struct RoleRules {
    #[serde(alias = "Allow", alias = "ALLOW")]
    allow: Rules<ToolPattern>,
    #[serde(alias = "Approve", alias = "APPROVE")]
    approve: Rules<ToolPattern>,
    #[serde(alias = "Deny", alias = "DENY")]
    deny: Rules<ToolPattern>,
    #[serde(alias = "Redact", alias = "REDACT")]
    pub redact: Rules<FieldPattern>,
}

/// A decision, with its reason.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// What happens to the call.
    pub decision: Decision,
    /// The rule that decided, as it is written.
    pub rule: Option<String>,
}

impl Verdict {
    fn denied(reason: String) -> Self {
        Self {
            decision: Decision::Deny,
            rule: Some(reason),
        }
    }

    /// Takes `other` if it is stronger, and says what it was `about`.
    fn raise(&mut self, other: Option<Self>, about: impl FnOnce() -> String) {
        if let Some(other) = other.filter(|other| other.decision > self.decision) {
            self.decision = other.decision;
            self.rule = Some(format!("{}, {}", other.rule.unwrap_or_default(), about()));
        }
    }
}

impl From<RoleRules> for Role {
    fn from(rules: RoleRules) -> Self {
        Self(Makeup::Written(rules))
    }
}

impl Role {
    /// The role that may do only what each of `roles` may, and sees only what each sees.
    pub(super) fn strictest(roles: &IndexMap<String, Arc<Self>>) -> Self {
        Self(Makeup::Strictest(roles.clone()))
    }

    /// Nothing, for a role that is made of others.
    pub(super) fn rules(&self) -> Option<&RoleRules> {
        match &self.0 {
            Makeup::Written(rules) => Some(rules),
            Makeup::Strictest(_) => None,
        }
    }

    /// The verdict on a tool: the strongest of its own, its steps' and its twins'.
    pub fn judge(&self, connector: &str, tool: &Entry) -> Verdict {
        self.strongest(&|rules| rules.judge(connector, tool))
    }

    /// The `deny` or `approve` rule that names a remote procedure's method, if one does.
    pub fn restriction_of_method(&self, connector: &str, method: &str) -> Option<Verdict> {
        let names = [method.to_owned()];
        let owner = method.rsplit_once('.').map(|(owner, _)| owner);
        let method = Judged {
            owner: owner.filter(|owner| owner.contains('.')),
            ..Judged::named(&names)
        };
        let verdict =
            self.strongest(&|rules| rules.matching(connector, method).unwrap_or_default());
        (verdict.decision != Decision::Allow).then_some(verdict)
    }

    fn strongest(&self, verdict_of: &dyn Fn(&RoleRules) -> Verdict) -> Verdict {
        let roles = match &self.0 {
            Makeup::Written(rules) => return verdict_of(rules),
            Makeup::Strictest(roles) => roles,
        };
        let mut verdict = Verdict::default();
        for (name, role) in roles {
            verdict.raise(Some(role.strongest(verdict_of)), || {
                format!("in `{name}`; all roles apply until --role or `default_role` picks one")
            });
        }
        verdict
    }

    /// Whether any field of any connector is hidden from this role.
    pub fn redacts(&self) -> bool {
        match &self.0 {
            Makeup::Written(rules) => !rules.redact.0.is_empty(),
            Makeup::Strictest(roles) => roles.values().any(|role| role.redacts()),
        }
    }

    /// Globs over the names of the fields that this role must not see in a connector's replies.
    pub fn redactions(&self, connector: &str) -> Vec<WildMatch> {
        match &self.0 {
            Makeup::Written(rules) => {
                let own = rules.redact.0.iter();
                own.filter(|rule| rule.connector.matches(connector))
                    .map(|rule| WildMatch::new_case_insensitive(&rule.what.0))
                    .collect()
            }
            Makeup::Strictest(roles) => {
                let roles = roles.values();
                roles.flat_map(|role| role.redactions(connector)).collect()
            }
        }
    }
}

impl RoleRules {
    fn judge(&self, connector: &str, tool: &Entry) -> Verdict {
        let Some(mut verdict) = self.matching(connector, Judged::tool(tool)) else {
            return Verdict::denied("no rule allows it".to_owned());
        };
        let mut missing = IndexSet::new();
        for step in &tool.steps {
            let of_step = self.matching(connector, Judged::step(step));
            if let (None, Some(name)) = (&of_step, step.names.first()) {
                missing.insert(format!("\"{connector}:{name}\""));
            }
            verdict.raise(of_step, || format!("for the step {}", step.names.join("/")));
        }
        // A bundle of an earlier release names its steps' operations only here.
        if tool.steps.iter().any(|step| step.operation.is_none()) {
            for operation in tool.operation.each() {
                let step = Judged {
                    operation: Some(&operation),
                    ..Judged::default()
                };
                verdict.raise(self.matching(connector, step), || {
                    format!("for {operation}")
                });
            }
        }
        // A raw tool can do all that a tool mapped to its operation can. So it shares that tool's
        // restrictions, though it needs no permission for it.
        if !tool.mapped_as.is_empty() {
            let of_twins = self.matching(connector, Judged::named(&tool.mapped_as));
            let twins = || format!("for the same operation as {}", tool.mapped_as.join("/"));
            verdict.raise(of_twins, twins);
        }
        if missing.is_empty() || verdict.decision == Decision::Deny {
            return verdict;
        }
        let missing = Vec::from_iter(missing).join(", ");
        Verdict::denied(format!(
            "no rule allows what it uses; add {missing} to `allow`"
        ))
    }

    /// The strongest rule that covers this.
    fn matching(&self, connector: &str, mut judged: Judged<'_>) -> Option<Verdict> {
        // A role can deny a raw tool and keep a narrower one, but only by saying so.
        if judged.raw_name.is_some() && self.singles_out(connector, judged.names) {
            judged = Judged {
                effect: judged.effect,
                ..Judged::named(judged.names)
            };
        }
        let mut rules = self.tool_rules();
        let (decision, rule) = rules.find(|(list, rule)| rule.covers(connector, judged, *list))?;
        Some(Verdict {
            decision,
            rule: Some(format!("{}: {}", decision.key(), rule.text)),
        })
    }

    /// Whether an `allow` with no wildcard has one of these names.
    fn singles_out(&self, connector: &str, names: &[String]) -> bool {
        let mut exact = self.allow.0.iter().filter(|rule| rule.is_exact());
        exact.any(|rule| rule.covers(connector, Judged::named(names), Decision::Allow))
    }

    /// Every rule about tools with what it decides, strongest first.
    pub fn tool_rules(&self) -> impl Iterator<Item = (Decision, &Rule<ToolPattern>)> {
        let deny = self.deny.0.iter().map(|rule| (Decision::Deny, rule));
        let approve = self.approve.0.iter().map(|rule| (Decision::Approve, rule));
        let allow = self.allow.0.iter().map(|rule| (Decision::Allow, rule));
        deny.chain(approve).chain(allow)
    }
}
