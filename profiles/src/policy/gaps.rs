//! Finds the rules that match nothing. A slip in a `deny` opens a tool, and no call would show it.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashSet},
    path::PathBuf,
};

use tenon_bundle::{Bundle, BundleError, Entry, OperationLabel, Shapes, text::nearest};
use wildmatch::WildMatch;

use super::{
    Policy,
    rule::{Decision, FieldPattern, Glob, Judged, Rule, ToolPattern},
};
use crate::profile::Profile;

/// Reading the replies' fields of a bigger connector would delay each start.
const MAX_TOOLS_FOR_FIELDS: usize = 2000;

/// A rule that has no effect.
#[derive(Debug)]
pub struct Gap {
    /// What is wrong.
    pub problem: String,
    /// What to do about it.
    pub fix: String,
    /// What comes of it.
    pub kind: GapKind,
}

/// What comes of a rule that has no effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GapKind {
    /// It only stops too much.
    Closed,
    /// It may be a slip, or be meant for tools or fields that the spec does not have yet.
    Doubtful,
    /// It lets through what it was written to stop, so the policy must not be used.
    Open,
}

/// A connector that rules are checked against.
pub struct Served<'a> {
    /// Its name in the profile.
    pub name: &'a str,
    /// Its bundle.
    pub bundle: &'a Bundle,
    /// The bundle's entries.
    pub tools: &'a [Entry],
}

impl Policy {
    /// The gaps that the callers of `served` would meet: in one `role`, or else in any.
    pub fn gaps(&self, profile: &Profile, role: Option<&str>, served: &[Served<'_>]) -> Vec<Gap> {
        let survey = RuleSurvey {
            profile,
            served,
            others: OnceCell::new(),
            replies: OnceCell::new(),
        };
        let mut gaps = Vec::new();
        for (name, found) in &self.roles {
            let Some(rules) = found.rules().filter(|_| role.is_none_or(|it| it == name)) else {
                continue;
            };
            let mut add = |list: &str, text: &str, noun: &str, (kind, fix): (GapKind, String)| {
                let problem =
                    format!("the {list} rule `{text}` of the role `{name}` matches no {noun}");
                gaps.push(Gap { problem, fix, kind });
            };
            for (decision, rule) in rules.tool_rules() {
                if let Some((mut kind, fix)) = survey.check_tool_rule(rule) {
                    if decision == Decision::Allow {
                        kind = GapKind::Closed;
                    }
                    add(decision.key(), &rule.text, "tool", (kind, fix));
                }
            }
            for rule in &rules.redact.0 {
                if let Some(gap) = survey.check_redaction(rule) {
                    add("redact", &rule.text, "field", gap);
                }
            }
        }
        gaps
    }
}

/// What rules are held against. All but the served tools is read only if a rule needs it.
struct RuleSurvey<'a> {
    profile: &'a Profile,
    served: &'a [Served<'a>],
    others: OnceCell<Vec<Unserved>>,
    replies: OnceCell<Vec<ReplyFields<'a>>>,
}

/// One of the profile's other connectors.
struct Unserved {
    name: String,
    path: PathBuf,
}

impl Unserved {
    /// A bundle that cannot be read is given the benefit of the doubt.
    fn may_have_a_tool_for(&self, rule: &Rule<ToolPattern>) -> bool {
        let tools = Bundle::open(&self.path).and_then(|it| it.entries(0..it.manifest.tools));
        let has_one = |tools: Vec<Entry>| tools.iter().any(|tool| rule.bears_on(&self.name, tool));
        tools.map_or(true, has_one)
    }
}

impl RuleSurvey<'_> {
    fn others(&self, glob: &Glob) -> Vec<&Unserved> {
        let others = self.others.get_or_init(|| {
            let mut others = Vec::new();
            for (name, own) in self.profile.settings().unwrap_or_default().connectors {
                if !self.served.iter().any(|served| served.name == name) {
                    let path = self.profile.bundle_path(&own);
                    others.push(Unserved { name, path });
                }
            }
            others
        });
        others.iter().filter(|it| glob.matches(&it.name)).collect()
    }

    /// What comes of a rule and what to do about it, if it matches nothing.
    fn check_tool_rule(&self, rule: &Rule<ToolPattern>) -> Option<(GapKind, String)> {
        let mut meant = self
            .served
            .iter()
            .filter(|it| rule.connector.matches(it.name))
            .peekable();
        if meant.peek().is_none() {
            return self.check_connector(&rule.connector, "");
        }
        // A rule by effect is sound even while no tool has that effect.
        let ToolPattern::Named(glob) = &rule.what else {
            return None;
        };
        let mut names = Vec::new();
        let mut meant_method = None;
        for connector in meant {
            for tool in connector.tools {
                if rule.bears_on(connector.name, tool) {
                    return None;
                }
                for template in open_methods(tool) {
                    meant_method = meant_method.or_else(|| glob.as_method_of(&template));
                }
                let is_an_operation = glob.text.contains('/');
                names.push(if is_an_operation {
                    tool.operation.as_str()
                } else {
                    tool.name.as_str()
                });
            }
        }
        let others = self.others(&rule.connector);
        if others.iter().any(|other| other.may_have_a_tool_for(rule)) {
            return None;
        }
        if let Some(method) = meant_method {
            let fix = format!(
                "name the method as it is sent: `{}:{method}`",
                rule.connector.text
            );
            return Some((GapKind::Open, fix));
        }
        let fix = match nearest(&glob.text, names) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "correct it to a name that `tenon tools` lists, or remove it".to_owned(),
        };
        Some((kind_of_miss(glob), fix))
    }

    /// For a rule that is about none of the served connectors.
    fn check_connector(&self, glob: &Glob, advice: &str) -> Option<(GapKind, String)> {
        if !self.others(glob).is_empty() {
            return None;
        }
        let name = &glob.text;
        let mut fix = format!("no connector is called `{name}`{advice}");
        if let Some(near) = nearest(name, self.served.iter().map(|served| served.name)) {
            fix += &format!("; did you mean `{near}`?");
        }
        Some((kind_of_miss(glob), fix))
    }

    /// Specs leave fields out, so one that is unknown is doubted only if a known one is near it.
    fn check_redaction(&self, rule: &Rule<FieldPattern>) -> Option<(GapKind, String)> {
        if !self.served.iter().any(|it| rule.connector.matches(it.name)) {
            let advice = format!(
                "; a field whose own name has a colon is written `*:{}`",
                rule.text
            );
            return self.check_connector(&rule.connector, &advice);
        }
        if !self.others(&rule.connector).is_empty() {
            return None;
        }
        let field = &rule.what.0;
        let last_key = field.rsplit('.').next().unwrap_or_default();
        // A field's own name may hold a dot, as in `@odata.etag`.
        let whole = WildMatch::new_case_insensitive(field);
        let last = WildMatch::new_case_insensitive(last_key);
        let replies = self
            .replies
            .get_or_init(|| self.served.iter().map(ReplyFields::of).collect());
        let mut known = Vec::new();
        for reply in replies
            .iter()
            .filter(|it| rule.connector.matches(it.connector))
        {
            for name in &reply.names {
                let own_last_key = name.rsplit(['.', '@', ':']).next().unwrap_or_default();
                if whole.matches(name) || last.matches(own_last_key) {
                    return None;
                }
                known.push(name.as_str());
            }
        }
        let near = nearest(last_key, known)?;
        Some((GapKind::Doubtful, format!("did you mean `{near}`?")))
    }
}

fn kind_of_miss(glob: &Glob) -> GapKind {
    if glob.has_wildcard() {
        GapKind::Doubtful
    } else {
        GapKind::Open
    }
}

impl Rule<ToolPattern> {
    /// Whether the rule is about the tool, or about any of its steps.
    fn bears_on(&self, connector: &str, tool: &Entry) -> bool {
        let covers = |judged| self.covers(connector, judged, Decision::Deny);
        let mut operations = tool.operation.each();
        covers(Judged::tool(tool))
            || tool.steps.iter().map(Judged::step).any(covers)
            || operations.any(|operation| self.bears_on_operation(connector, &operation))
            || self.may_name_a_method(connector, tool)
    }

    /// Which methods a `{variable}` can become, only the API knows.
    fn may_name_a_method(&self, connector: &str, tool: &Entry) -> bool {
        let ToolPattern::Named(glob) = &self.what else {
            return false;
        };
        self.connector.matches(connector)
            && open_methods(tool).any(|template| glob.may_fit_method(&template))
    }

    fn bears_on_operation(&self, connector: &str, operation: &OperationLabel) -> bool {
        let method = operation.remote_method();
        let names = Vec::from_iter(method.map(str::to_owned));
        let judged = Judged {
            operation: Some(operation),
            ..Judged::named(&names)
        };
        self.covers(connector, judged, Decision::Deny)
    }
}

/// The templates of the remote methods that a tool's arguments fill in: `model.{model}.read`.
fn open_methods(tool: &Entry) -> impl Iterator<Item = String> {
    let operations = tool.operation.each();
    operations
        .filter_map(|operation| operation.remote_method().map(str::to_owned))
        .filter(|method| method.contains('{'))
}

/// The names that are known to occur in a connector's replies.
struct ReplyFields<'a> {
    connector: &'a str,
    names: BTreeSet<String>,
}

impl<'a> ReplyFields<'a> {
    fn of(served: &Served<'a>) -> Self {
        let mut names = BTreeSet::new();
        if served.tools.len() <= MAX_TOOLS_FOR_FIELDS {
            // A bundle that cannot be read is reported when it is used.
            names = field_names(served).unwrap_or_default();
        }
        Self {
            connector: served.name,
            names,
        }
    }
}

fn field_names(served: &Served<'_>) -> Result<BTreeSet<String>, BundleError> {
    let mut names = BTreeSet::new();
    let mut waiting = Vec::new();
    for plan in served.bundle.plans(0..served.tools.len())? {
        waiting.extend(plan.result);
        // A mapped result has other names. The API's own are the words of the mapping.
        if let Some(mapping) = &plan.mapping {
            let text = serde_json::to_string(mapping).unwrap_or_default();
            let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
            names.extend(words.map(str::to_owned));
        }
    }
    let shapes = served.bundle.shapes();
    let mut seen = HashSet::new();
    while let Some(id) = waiting.pop() {
        if !seen.insert(id.0) {
            continue;
        }
        let shape = shapes.shape(id);
        waiting.extend(shape.items);
        waiting.extend(&shape.variants);
        for field in &shape.fields {
            names.insert(field.name.clone());
            waiting.push(field.shape);
        }
    }
    Ok(names)
}
