//! Finds where a policy protects less than its author must have meant.
//!
//! Each of these is a valid policy, so none stops a server. But a slip in a `deny` rule opens a
//! tool, and nothing else would ever show it.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use tenon_bundle::{Bundle, BundleError, Entry, Shapes, text::nearest};
use wildmatch::WildMatch;

use super::{
    FILE_NAMES, Policy, Role,
    rule::{Decision, Fields, Rule, Tools},
};
use crate::{files, profile::Profile};

/// Reading the replies' fields of a bigger connector would delay each start.
const MAX_TOOLS_FOR_FIELDS: usize = 2000;

/// Something in a policy that has no effect.
#[derive(Debug)]
pub struct Gap {
    /// What is wrong.
    pub problem: String,
    /// What to do about it.
    pub fix: String,
    /// It lets through what was meant to be stopped. Otherwise it only stops too much.
    pub fails_open: bool,
}

impl Gap {
    fn open(problem: String, fix: impl Into<String>) -> Self {
        Self {
            problem,
            fix: fix.into(),
            fails_open: true,
        }
    }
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
    /// What is amiss with the file itself: it is empty, or it has a name that is never read.
    pub fn file_gaps(&self, profile: &Profile) -> Vec<Gap> {
        let mut gaps = Vec::new();
        let [usual, other] = Self::paths(profile);
        if self.source.is_none() {
            for stray in stray_files(profile) {
                gaps.push(Gap::open(
                    format!("{} is not read, so no policy applies", stray.display()),
                    format!("move it to {}", usual.display()),
                ));
            }
        } else if usual.exists() && other.exists() {
            gaps.push(Gap::open(
                format!("{} is not read, since policy.yaml is", other.display()),
                "merge the two into policy.yaml",
            ));
        }
        if self.is_blank {
            gaps.push(Gap::open(
                "the policy has no roles, so everything is allowed".to_owned(),
                format!("add roles to {}, or remove it", usual.display()),
            ));
        }
        gaps
    }

    /// The gap that a caller who names no role falls through, if there is one.
    pub fn default_role_gap(&self) -> Option<Gap> {
        let (first, _) = self.roles.first()?;
        if self.default_role.is_some() {
            return None;
        }
        Some(Gap::open(
            "the policy has roles and no `default_role`, \
             so a caller who names no role is allowed everything"
                .to_owned(),
            format!("add a line such as `default_role: {first}` to policy.yaml"),
        ))
    }
}

/// Files that look like a policy: any YAML in the profile, or a near name there or above it.
fn stray_files(profile: &Profile) -> Vec<PathBuf> {
    let mut strays = Vec::new();
    // The profile's folder, `profiles`, and the home folder.
    for folder in profile.folder.ancestors().take(3) {
        for path in files::list(folder).unwrap_or_default() {
            if path.is_file() && looks_like_a_policy(&path, folder == profile.folder) {
                strays.push(path);
            }
        }
    }
    strays
}

fn looks_like_a_policy(path: &Path, is_in_profile: bool) -> bool {
    let name = files::name_of(path).to_lowercase();
    if !is_in_profile {
        return FILE_NAMES.contains(&name.as_str());
    }
    let stem = name.trim_start_matches('.').split('.').next();
    name.ends_with(".yaml")
        || name.ends_with(".yml")
        || nearest(stem.unwrap_or_default(), ["policy"]).is_some()
}

impl Role {
    /// The rules of this role, called `name`, that match nothing in `served`. A rule that is about
    /// one of the profile's other connectors, the `unopened` ones, is left for when that is served.
    pub fn gaps(&self, name: &str, served: &[Served<'_>], unopened: &[&str]) -> Vec<Gap> {
        let is_elsewhere = |glob: &WildMatch| unopened.iter().any(|other| glob.matches(other));
        let mut gaps = Vec::new();
        for (decision, rule) in self.tool_rules() {
            if is_elsewhere(&rule.connector) {
                continue;
            }
            if let Some(fix) = mend_tool_rule(rule, served) {
                gaps.push(Gap {
                    problem: format!(
                        "the {} rule `{}` of the role `{name}` matches no tool",
                        decision.key(),
                        rule.text
                    ),
                    fix,
                    fails_open: decision != Decision::Allow,
                });
            }
        }
        let mut replies = Vec::new();
        if !self.redact.0.is_empty() {
            replies.extend(served.iter().map(ReplyFields::of));
        }
        for rule in &self.redact.0 {
            let mut fix = mend_spelling(&rule.what.0);
            if fix.is_none() && !is_elsewhere(&rule.connector) {
                fix = mend_redaction(rule, &replies);
            }
            if let Some(fix) = fix {
                let text = &rule.text;
                let problem =
                    format!("the redact rule `{text}` of the role `{name}` matches no field");
                gaps.push(Gap::open(problem, fix));
            }
        }
        gaps
    }
}

/// What to do about a rule, if it matches nothing.
fn mend_tool_rule(rule: &Rule<Tools>, served: &[Served<'_>]) -> Option<String> {
    let mut has_connector = false;
    let mut names = Vec::new();
    for connector in served {
        if !rule.connector.matches(connector.name) {
            continue;
        }
        has_connector = true;
        for tool in connector.tools {
            if rule.bears_on(connector.name, tool) {
                return None;
            }
            names.push(tool.name.as_str());
        }
    }
    if !has_connector {
        return Some(no_such_connector(rule));
    }
    // A rule by effect is sound even while no tool has that effect.
    let Tools::Named(glob) = &rule.what else {
        return None;
    };
    Some(match nearest(&glob.to_string(), names) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "correct it to a tool's name, or remove it".to_owned(),
    })
}

fn no_such_connector<T>(rule: &Rule<T>) -> String {
    format!("no connector is called `{}`", rule.connector)
}

/// What to do about a field that is written in some other notation.
fn mend_spelling(field: &str) -> Option<String> {
    let is_a_path =
        field.starts_with("$.") || field.starts_with(['.', '/']) || field.contains("].");
    let fix = if field.contains([',', '，', ';', '、']) {
        "write a list, such as [salary, phone]"
    } else if field.contains('：') {
        "its colon is the full-width one; type `:`"
    } else if is_a_path || field.to_lowercase().starts_with("effect=") {
        "write the field's name, or its last keys, such as customer.phone"
    } else {
        return None;
    };
    Some(fix.to_owned())
}

/// Specs leave fields out, so one that is unknown counts as a slip only if a known one is near it.
fn mend_redaction(rule: &Rule<Fields>, replies: &[ReplyFields<'_>]) -> Option<String> {
    let field = &rule.what.0;
    let last_key = field.rsplit('.').next().unwrap_or_default();
    // A field's own name may hold a dot, as in `@odata.etag`.
    let whole = WildMatch::new_case_insensitive(field);
    let last = WildMatch::new_case_insensitive(last_key);
    let mut has_connector = false;
    let mut known = Vec::new();
    for reply in replies {
        if !rule.connector.matches(reply.connector) {
            continue;
        }
        has_connector = true;
        for name in &reply.names {
            let own_last_key = name.rsplit('.').next().unwrap_or_default();
            if whole.matches(name) || last.matches(own_last_key) {
                return None;
            }
            known.push(name.as_str());
        }
    }
    if !has_connector {
        return Some(format!(
            "{}; a field whose own name has a colon is written `*:{}`",
            no_such_connector(rule),
            rule.text
        ));
    }
    let near = nearest(last_key, known)?;
    Some(format!("did you mean `{near}`?"))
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
