//! One rule of a role: how it is written, and what it covers.

use std::{fmt, slice, str::FromStr};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, SeqAccess, Visitor},
};
use tenon_bundle::{Effect, Entry, OperationLabel, StepUse, text::is_invisible};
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

/// Why a rule cannot be read. Each is worded to follow the rule.
#[derive(Debug, thiserror::Error)]
pub(super) enum RuleFault {
    #[error("is neither CONNECTOR:TOOL nor CONNECTOR:effect=read, write or destructive")]
    NotATool,
    #[error("names no field")]
    NoField,
    #[error("is several rules in one (write a list, such as [salary, phone])")]
    SeveralInOne,
    #[error("has a full-width colon (type `:`)")]
    WideColon,
    #[error("holds a character that editors do not show (retype it)")]
    Invisible,
    #[error("is not a field (write its name, or its last keys, such as customer.phone)")]
    NotAField,
}

/// A rule's two parts: `CONNECTOR:WHAT`, or `WHAT` alone for any connector.
pub(super) struct Rule<T> {
    /// As it is written.
    pub text: String,
    pub connector: Glob,
    pub what: T,
}

impl<T: FromStr<Err = RuleFault>> FromStr for Rule<T> {
    type Err = RuleFault;

    fn from_str(text: &str) -> Result<Self, RuleFault> {
        if text.contains('：') {
            return Err(RuleFault::WideColon);
        }
        if text.trim().contains(is_invisible) {
            return Err(RuleFault::Invisible);
        }
        let (connector, what) = match text.split_once(':') {
            // The colon of `POST /orders/{id}:cancel` is the path's own.
            Some((connector, what)) if !connector.contains('/') => (connector, what),
            _ => ("*", text),
        };
        // OData's paths have commas between their keys.
        if what.contains([',', '，', ';', '、']) && !what.contains('(') {
            return Err(RuleFault::SeveralInOne);
        }
        Ok(Self {
            text: text.to_owned(),
            connector: Glob::new(connector.trim()),
            what: what.trim().parse()?,
        })
    }
}

/// A pattern of `*` and `?`, in any letter case.
pub(super) struct Glob {
    pub text: String,
    compiled: WildMatch,
}

impl Glob {
    fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            compiled: WildMatch::new_case_insensitive(text),
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        self.compiled.matches(text)
    }

    pub fn has_wildcard(&self) -> bool {
        self.text.contains(['*', '?'])
    }

    /// Whether it can match a method that is filled in from `template`. No tool's name has a dot,
    /// so a glob with one is about methods, but it must start as they do.
    pub fn may_fit_method(&self, template: &str) -> bool {
        let start = |text: &str| {
            let literal = text.split(['*', '?', '{']).next();
            literal.unwrap_or_default().to_lowercase()
        };
        let (ours, theirs) = (start(&self.text), start(template));
        let starts_alike =
            ours.starts_with(&theirs) || (self.has_wildcard() && theirs.starts_with(&ours));
        starts_alike && self.text.contains('.') && !self.text.contains([' ', '/', '{'])
    }

    /// What must be written, if this was meant for a method that is filled in from `template`.
    pub fn as_method_of(&self, template: &str) -> Option<String> {
        let bare = self.text.trim_start_matches("RPC ");
        let start = template.split('{').next().unwrap_or_default();
        let spellings = [bare.to_owned(), format!("{start}{bare}")];
        let mut spellings = spellings.into_iter().filter(|_| bare.contains('.'));
        spellings.find(|text| Self::new(text).may_fit_method(template))
    }
}

/// A tool, a step or a remote method, under each name that a rule may know it by.
#[derive(Clone, Copy, Default)]
pub(super) struct Judged<'a> {
    pub names: &'a [String],
    pub operation: Option<&'a OperationLabel>,
    pub operation_id: Option<&'a str>,
    /// For a mapped tool, the name of the raw one for the same operation.
    pub raw_name: Option<&'a String>,
    /// For a remote method, all of its name but the last part: `res.partner`.
    pub owner: Option<&'a str>,
    /// Without one, only a rule that names it is about it.
    pub effect: Option<Effect>,
}

impl<'a> Judged<'a> {
    pub fn named(names: &'a [String]) -> Self {
        Self {
            names,
            ..Self::default()
        }
    }

    pub fn tool(tool: &'a Entry) -> Self {
        Self {
            names: slice::from_ref(&tool.name),
            operation: tool.steps.is_empty().then_some(&tool.operation),
            operation_id: tool.operation_id.as_deref(),
            raw_name: tool.raw_name.as_ref(),
            owner: None,
            effect: Some(tool.effect),
        }
    }

    pub fn step(step: &'a StepUse) -> Self {
        Self {
            names: &step.names,
            operation: step.operation.as_ref(),
            operation_id: step.operation_id.as_deref(),
            raw_name: step.raw_name.as_ref(),
            owner: None,
            effect: Some(step.effect),
        }
    }

    /// Whether `glob` names it. `get*` must not allow every `GET /…`, so a glob is tried on an
    /// operation only if it is written as one. A rule that `restricts` is read more widely.
    fn is_named_by(&self, glob: &Glob, restricts: bool) -> bool {
        let is_exact = !glob.has_wildcard();
        let is_like_an_operation =
            glob.text.contains([' ', '/']) || (restricts && glob.text.contains('.'));
        let names_the_operation = |operation: &OperationLabel| {
            glob.matches(operation.as_str())
                || operation.path().is_some_and(|path| glob.matches(path))
        };
        self.names.iter().any(|name| glob.matches(name))
            || (is_exact && self.owner.is_some_and(|owner| glob.matches(owner)))
            || (restricts && self.raw_name.is_some_and(|name| glob.matches(name)))
            || ((is_exact || restricts) && self.operation_id.is_some_and(|id| glob.matches(id)))
            || ((is_exact || is_like_an_operation)
                && self.operation.is_some_and(names_the_operation))
    }
}

/// What a rule in `allow`, `approve` or `deny` is about.
pub(super) enum ToolPattern {
    Named(Glob),
    WithEffect(Effect),
}

impl FromStr for ToolPattern {
    type Err = RuleFault;

    fn from_str(text: &str) -> Result<Self, RuleFault> {
        if text.contains('/') || !(text.is_empty() || text.contains([':', '='])) {
            return Ok(Self::Named(Glob::new(text)));
        }
        if let Some((key, value)) = text.split_once('=')
            && key.trim().eq_ignore_ascii_case("effect")
        {
            for effect in Effect::ALL {
                if value.trim().eq_ignore_ascii_case(effect.as_str()) {
                    return Ok(Self::WithEffect(effect));
                }
            }
        }
        Err(RuleFault::NotATool)
    }
}

impl Rule<ToolPattern> {
    /// Whether the rule, in the list of `decision`, is about this.
    pub fn covers(&self, connector: &str, judged: Judged<'_>, decision: Decision) -> bool {
        if !self.connector.matches(connector) {
            return false;
        }
        let restricts = decision != Decision::Allow;
        match &self.what {
            ToolPattern::Named(glob) => judged.is_named_by(glob, restricts),
            // Whoever restricts writes means deletions too; allowing writes does not allow them.
            ToolPattern::WithEffect(Effect::Write) if restricts => {
                judged.effect >= Some(Effect::Write)
            }
            ToolPattern::WithEffect(named) => Some(*named) == judged.effect,
        }
    }

    /// Whether it names one thing, and not a kind.
    pub fn is_exact(&self) -> bool {
        matches!(&self.what, ToolPattern::Named(glob) if !glob.has_wildcard())
    }
}

/// What a rule in `redact` is about: a glob over a field's name, or over its last few keys.
pub(super) struct FieldPattern(pub String);

impl FromStr for FieldPattern {
    type Err = RuleFault;

    fn from_str(text: &str) -> Result<Self, RuleFault> {
        if text.is_empty() {
            return Err(RuleFault::NoField);
        }
        let is_a_path =
            text.starts_with("$.") || text.starts_with(['.', '/']) || text.contains("].");
        if is_a_path || text.to_lowercase().starts_with("effect=") {
            return Err(RuleFault::NotAField);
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

impl<'de, T: FromStr<Err = RuleFault>> Deserialize<'de> for Rules<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de, T: FromStr<Err = RuleFault>> Visitor<'de> for Rules<T> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("rules in quotes, such as [\"erp:get_*\"]")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        match text.parse() {
            Ok(rule) => Ok(Self(vec![rule])),
            Err(fault) => Err(E::custom(format_args!("`{text}` {fault}"))),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Self(rules)) = list.next_element()? {
            self.0.extend(rules);
        }
        Ok(self)
    }
}
