//! `policy.yaml`: what each role may do. Whatever cannot be read is an error, never a permission.

use std::{fmt, str::FromStr, sync::Arc};

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, SeqAccess, Visitor},
};
use tenon_bundle::{
    Effect, Entry,
    text::{sha256_hex, suggest},
};
use wildmatch::WildMatch;

use crate::{Error, Profile, files};

const MAX_BYTES: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    #[serde(alias = "Version")]
    version: Option<u32>,
    /// The role of a caller who names none.
    #[serde(alias = "Default_role")]
    pub default_role: Option<String>,
    #[serde(alias = "Roles", alias = "ROLES")]
    pub roles: IndexMap<String, Arc<Role>>,
    #[serde(alias = "Audit")]
    pub audit: AuditSettings,
    /// The file's digest and text, for the audit log.
    #[serde(skip)]
    pub source: Option<(String, String)>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSettings {
    pub enabled: bool,
    /// Record the values of arguments too.
    pub arguments: bool,
    pub retention_days: Option<std::num::NonZeroU16>,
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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Role {
    #[serde(alias = "Allow", alias = "ALLOW")]
    allow: Rules,
    #[serde(alias = "Approve", alias = "APPROVE")]
    approve: Rules,
    #[serde(alias = "Deny", alias = "DENY")]
    deny: Rules,
    /// Globs over field names, in place of tool names.
    #[serde(alias = "Redact", alias = "REDACT")]
    redact: Rules,
}

/// From mildest to strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    #[default]
    Allow,
    Approve,
    Deny,
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub decision: Decision,
    /// The rule that decided, as it is written.
    pub rule: Option<String>,
}

impl Policy {
    pub fn load(profile: &Profile) -> Result<Self, Error> {
        // A policy under the other usual extension must not be ignored.
        for path in ["policy.yaml", "policy.yml"].map(|name| profile.folder.join(name)) {
            if let Some(text) = files::read_text(&path)? {
                return Self::parse(text).map_err(|cause| {
                    Error::Policy(format!(
                        "{}{cause}; mend the policy and start again",
                        path.display()
                    ))
                });
            }
        }
        Ok(Self::default())
    }

    fn parse(text: String) -> Result<Self, String> {
        if text.len() > MAX_BYTES || text.matches(['[', '{']).count() > 20_000 {
            return Err(": the file is over 1 MiB or 20,000 brackets".to_owned());
        }
        let located = |error: serde_yaml::Error| {
            let at = error
                .location()
                .map(|at| format!(":{}:{}", at.line(), at.column()));
            format!("{}: {error}", at.unwrap_or_default())
        };
        // Only an untyped read notices a key that is given twice.
        serde_yaml::from_str::<serde_yaml::Value>(&text).map_err(located)?;
        let mut policy: Self = serde_yaml::from_str(&text).map_err(located)?;
        if policy
            .version
            .is_some_and(|version| version > files::FORMAT_VERSION)
        {
            return Err(": its format is newer than this Tenon".to_owned());
        }
        if let Some(name) = &policy.default_role {
            policy
                .role(name)
                .map_err(|unknown| format!(": default_role: {unknown}"))?;
        }
        policy.source = Some((sha256_hex(&text), text));
        Ok(policy)
    }

    pub fn role(&self, name: &str) -> Result<Arc<Role>, Error> {
        let unknown = || {
            Error::Policy(format!(
                "policy.yaml has no role `{name}`; {}",
                suggest(name, self.roles.keys().map(String::as_str))
            ))
        };
        self.roles.get(name).cloned().ok_or_else(unknown)
    }
}

impl Role {
    /// The verdict on a tool: the strongest of its own and each of its steps'.
    pub fn judge(&self, connector: &str, tool: &Entry) -> Verdict {
        let own = self.judge_one(connector, std::slice::from_ref(&tool.name), tool.effect);
        tool.steps.iter().fold(own, |strongest, step| {
            match self.judge_one(connector, &step.names, step.effect) {
                verdict if verdict.decision > strongest.decision => {
                    let rule = format!(
                        "{}, for the step {}",
                        verdict.rule.unwrap_or_default(),
                        step.names.join("/")
                    );
                    Verdict {
                        rule: Some(rule),
                        ..verdict
                    }
                }
                _ => strongest,
            }
        })
    }

    fn judge_one(&self, connector: &str, names: &[String], effect: Effect) -> Verdict {
        let lists = [
            (Decision::Deny, "deny", &self.deny),
            (Decision::Approve, "approve", &self.approve),
            (Decision::Allow, "allow", &self.allow),
        ];
        let matched = lists.into_iter().find_map(|(decision, word, rules)| {
            let rule = rules
                .0
                .iter()
                .find(|rule| rule.covers(connector, names, effect, decision))?;
            Some((decision, format!("{word}: {}", rule.text)))
        });
        let (decision, rule) =
            matched.unwrap_or_else(|| (Decision::Deny, "no rule allows it".to_owned()));
        Verdict {
            decision,
            rule: Some(rule),
        }
    }

    /// The rules that match none of `tools`, each given with its connector.
    pub fn unused_rules<'t>(
        &self,
        tools: impl Iterator<Item = (&'t str, &'t Entry)> + Clone,
    ) -> Vec<&str> {
        let is_used = |rule: &Rule| {
            tools.clone().any(|(connector, tool)| {
                let covers = |names: &[String], effect| {
                    rule.covers(connector, names, effect, Decision::Deny)
                };
                covers(std::slice::from_ref(&tool.name), tool.effect)
                    || tool
                        .steps
                        .iter()
                        .any(|step| covers(&step.names, step.effect))
            })
        };
        [&self.allow, &self.approve, &self.deny]
            .into_iter()
            .flat_map(|rules| &rules.0)
            .filter(|rule| !is_used(rule))
            .map(|rule| rule.text.as_str())
            .collect()
    }

    /// Globs over the names of the fields that this role must not see in a connector's replies.
    pub fn redactions(&self, connector: &str) -> Vec<WildMatch> {
        let rules = self
            .redact
            .0
            .iter()
            .filter(|rule| rule.connector.matches(connector));
        rules
            .filter_map(|rule| {
                if let Subject::Name(glob) = &rule.subject {
                    Some(glob.clone())
                } else {
                    None
                }
            })
            .collect()
    }
}

/// `CONNECTOR:TOOL` or `CONNECTOR:effect=EFFECT`; without a connector, any.
struct Rule {
    text: String,
    connector: WildMatch,
    subject: Subject,
}

enum Subject {
    Name(WildMatch),
    Effect(Effect),
}

impl Rule {
    fn covers(
        &self,
        connector: &str,
        names: &[String],
        effect: Effect,
        decision: Decision,
    ) -> bool {
        self.connector.matches(connector)
            && match &self.subject {
                Subject::Name(glob) => names.iter().any(|name| glob.matches(name)),
                // Whoever restricts writes means deletions too; allowing writes does not allow them.
                Subject::Effect(Effect::Write) if decision != Decision::Allow => {
                    effect >= Effect::Write
                }
                Subject::Effect(named) => *named == effect,
            }
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (connector, subject) = text.split_once(':').unwrap_or(("*", text));
        let subject = match subject.trim().to_lowercase().split_once('=') {
            None if !subject.trim().is_empty() && !subject.contains(':') => {
                Subject::Name(WildMatch::new_case_insensitive(subject.trim()))
            }
            written => {
                let named =
                    written
                        .filter(|(key, _)| key.trim() == "effect")
                        .and_then(|(_, word)| {
                            Effect::ALL
                                .into_iter()
                                .find(|effect| effect.as_str() == word.trim())
                        });
                Subject::Effect(named.ok_or_else(|| {
                    format!(
                        "`{text}` is neither CONNECTOR:TOOL nor CONNECTOR:effect=read, write or destructive"
                    )
                })?)
            }
        };
        Ok(Self {
            text: text.to_owned(),
            connector: WildMatch::new_case_insensitive(connector.trim()),
            subject,
        })
    }
}

/// A list of rules, or one alone.
#[derive(Default)]
struct Rules(Vec<Rule>);

impl<'de> Deserialize<'de> for Rules {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Rules {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("rules in quotes, such as [\"erp:get_*\"]")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self(vec![text.parse().map_err(E::custom)?]))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Self(rules)) = list.next_element()? {
            self.0.extend(rules);
        }
        Ok(self)
    }
}
