//! A role's verdict on a tool.

use std::slice;

use serde::Deserialize;
use tenon_bundle::{Effect, Entry};
use wildmatch::WildMatch;

use super::rule::{Decision, Fields, Rule, Rules, Tools};

/// What one kind of caller may do and see.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Role {
    #[serde(alias = "Allow", alias = "ALLOW")]
    allow: Rules<Tools>,
    #[serde(alias = "Approve", alias = "APPROVE")]
    approve: Rules<Tools>,
    #[serde(alias = "Deny", alias = "DENY")]
    deny: Rules<Tools>,
    #[serde(alias = "Redact", alias = "REDACT")]
    pub(super) redact: Rules<Fields>,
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
    /// Takes `other` if it is stronger, and says what it was `about`.
    fn raise(&mut self, other: Self, about: &str, names: &[String]) {
        if other.decision > self.decision {
            let rule = other.rule.unwrap_or_default();
            self.decision = other.decision;
            self.rule = Some(format!("{rule}, for {about} {}", names.join("/")));
        }
    }
}

impl Role {
    /// The verdict on a tool: the strongest of its own, its steps' and its twins'.
    pub fn judge(&self, connector: &str, tool: &Entry) -> Verdict {
        let mut verdict = self.verdict(connector, slice::from_ref(&tool.name), tool.effect);
        for step in &tool.steps {
            let of_step = self.verdict(connector, &step.names, step.effect);
            verdict.raise(of_step, "the step", &step.names);
        }
        // A raw tool can do all that a tool mapped to its operation can. So it shares that tool's
        // restrictions, though it needs no permission for it.
        if let Some(of_twins) = self.matching(connector, &tool.mapped_as, Some(tool.effect)) {
            verdict.raise(of_twins, "the same operation as", &tool.mapped_as);
        }
        verdict
    }

    /// The `deny` or `approve` rule that names a remote procedure's method, if one does.
    pub fn restriction_of_method(&self, connector: &str, method: &str) -> Option<Verdict> {
        let verdict = self.matching(connector, &[method.to_owned()], None)?;
        (verdict.decision != Decision::Allow).then_some(verdict)
    }

    fn verdict(&self, connector: &str, names: &[String], effect: Effect) -> Verdict {
        match self.matching(connector, names, Some(effect)) {
            Some(verdict) => verdict,
            None => Verdict {
                decision: Decision::Deny,
                rule: Some("no rule allows it".to_owned()),
            },
        }
    }

    /// The strongest rule that covers an operation with these `names`.
    fn matching(
        &self,
        connector: &str,
        names: &[String],
        effect: Option<Effect>,
    ) -> Option<Verdict> {
        if names.is_empty() {
            return None;
        }
        for (decision, rule) in self.tool_rules() {
            if rule.covers(connector, names, effect, decision) {
                return Some(Verdict {
                    decision,
                    rule: Some(format!("{}: {}", decision.key(), rule.text)),
                });
            }
        }
        None
    }

    /// Every rule about tools with what it decides, strongest first.
    pub(super) fn tool_rules(&self) -> impl Iterator<Item = (Decision, &Rule<Tools>)> {
        let deny = self.deny.0.iter().map(|rule| (Decision::Deny, rule));
        let approve = self.approve.0.iter().map(|rule| (Decision::Approve, rule));
        let allow = self.allow.0.iter().map(|rule| (Decision::Allow, rule));
        deny.chain(approve).chain(allow)
    }

    /// The rules that match none of `tools`, each given with its connector.
    pub fn unused_rules<'t>(
        &self,
        tools: impl Iterator<Item = (&'t str, &'t Entry)> + Clone,
    ) -> Vec<&str> {
        let mut unused = Vec::new();
        for rule in [&self.allow.0, &self.approve.0, &self.deny.0]
            .into_iter()
            .flatten()
        {
            let mut tools = tools.clone();
            if !tools.any(|(connector, tool)| rule.bears_on(connector, tool)) {
                unused.push(rule.text.as_str());
            }
        }
        unused
    }

    /// Globs over the names of the fields that this role must not see in a connector's replies.
    pub fn redactions(&self, connector: &str) -> Vec<WildMatch> {
        let mut globs = Vec::new();
        for rule in &self.redact.0 {
            if rule.connector.matches(connector) {
                globs.push(WildMatch::new_case_insensitive(&rule.what.0));
            }
        }
        globs
    }
}

impl Rule<Tools> {
    /// Whether the rule is about the tool, or about any of its steps.
    pub(super) fn bears_on(&self, connector: &str, tool: &Entry) -> bool {
        let covers = |names, effect| self.covers(connector, names, Some(effect), Decision::Deny);
        covers(slice::from_ref(&tool.name), tool.effect)
            || tool
                .steps
                .iter()
                .any(|step| covers(&step.names, step.effect))
            || self.may_name_a_method_of(connector, tool)
    }

    /// No tool's name has a dot, so a rule with one is about remote methods. Which of those a
    /// `{variable}` can become, only the API knows.
    fn may_name_a_method_of(&self, connector: &str, tool: &Entry) -> bool {
        let Some(method) = tool.operation.strip_prefix("RPC ") else {
            return false;
        };
        let is_open = method.contains('{') && self.text.contains('.');
        (is_open && self.connector.matches(connector))
            || self.covers(connector, &[method.to_owned()], None, Decision::Deny)
    }
}
