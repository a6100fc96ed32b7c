//! One rule of a role: how it is written, and what it covers.

use std::{fmt, str::FromStr};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, SeqAccess, Visitor},
};
use tenon_bundle::Effect;
use wildmatch::WildMatch;

/// What a policy says of a call, from mildest to strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// It may be made.
    #[default]
    Allow,
    /// It waits for a person.
    Approve,
    /// It is refused.
    Deny,
}

impl Decision {
    /// The key of its list in a role.
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Approve => "approve",
            Self::Deny => "deny",
        }
    }
}

/// A rule's two parts: `CONNECTOR:WHAT`, or `WHAT` alone for any connector.
pub(super) struct Rule<T> {
    /// As it is written.
    pub text: String,
    pub connector: WildMatch,
    pub what: T,
}

impl<T: FromStr<Err = &'static str>> FromStr for Rule<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (connector, what) = text.split_once(':').unwrap_or(("*", text));
        match what.trim().parse() {
            Ok(what) => Ok(Self {
                text: text.to_owned(),
                connector: WildMatch::new_case_insensitive(connector.trim()),
                what,
            }),
            Err(fault) => Err(format!("`{text}` {fault}")),
        }
    }
}

/// What a rule in `allow`, `approve` or `deny` is about.
pub(super) enum Tools {
    Named(WildMatch),
    WithEffect(Effect),
}

impl FromStr for Tools {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FAULT: &str =
            "is neither CONNECTOR:TOOL nor CONNECTOR:effect=read, write or destructive";
        let Some((key, value)) = text.split_once('=') else {
            if text.is_empty() || text.contains(':') {
                return Err(FAULT);
            }
            return Ok(Self::Named(WildMatch::new_case_insensitive(text)));
        };
        if key.trim().eq_ignore_ascii_case("effect") {
            for effect in Effect::ALL {
                if value.trim().eq_ignore_ascii_case(effect.as_str()) {
                    return Ok(Self::WithEffect(effect));
                }
            }
        }
        Err(FAULT)
    }
}

impl Rule<Tools> {
    /// Whether the rule, in the list of `decision`, is about an operation with these `names`.
    /// Without an `effect`, only a rule that names it is.
    pub fn covers(
        &self,
        connector: &str,
        names: &[String],
        effect: Option<Effect>,
        decision: Decision,
    ) -> bool {
        if !self.connector.matches(connector) {
            return false;
        }
        match &self.what {
            Tools::Named(glob) => names.iter().any(|name| glob.matches(name)),
            // Whoever restricts writes means deletions too; allowing writes does not allow them.
            Tools::WithEffect(Effect::Write) if decision != Decision::Allow => {
                effect >= Some(Effect::Write)
            }
            Tools::WithEffect(named) => Some(*named) == effect,
        }
    }
}

/// What a rule in `redact` is about: a glob over a field's name, or over its last few keys.
pub(super) struct Fields(pub String);

impl FromStr for Fields {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.is_empty() {
            return Err("names no field");
        }
        Ok(Self(text.to_owned()))
    }
}

/// A list of rules, or one alone.
pub(super) struct Rules<T>(pub Vec<Rule<T>>);

impl<T> Default for Rules<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: FromStr<Err = &'static str>> Deserialize<'de> for Rules<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de, T: FromStr<Err = &'static str>> Visitor<'de> for Rules<T> {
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
