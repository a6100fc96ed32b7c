//! Finds and reads the policy's file. One that is empty, or that has a name which is never read,
//! would allow everything, so each is an error.

use std::path::{Path, PathBuf};

use tenon_bundle::text::{likely_slip, nearest, sha256_hex};

use super::Policy;
use crate::{
    error::{Error, PolicyFault},
    files,
    profile::Profile,
};

/// A policy under the other usual extension must not be ignored.
const FILE_NAMES: [&str; 2] = ["policy.yaml", "policy.yml"];
const MAX_BYTES: usize = 1 << 20;
/// The YAML parser takes quadratic time over nested brackets.
const MAX_BRACKETS: usize = 20_000;

impl Policy {
    /// The files that a policy is read from. Only one of them may exist.
    pub fn paths(profile: &Profile) -> [PathBuf; 2] {
        FILE_NAMES.map(|name| profile.folder.join(name))
    }

    /// The profile's policy, or the default one if it has no file.
    pub fn load(profile: &Profile) -> Result<Self, Error> {
        let [usual, other] = Self::paths(profile);
        let (path, text) = match (files::read_text(&usual)?, files::read_text(&other)?) {
            (Some(text), None) => (usual, text),
            (None, Some(text)) => (other, text),
            (Some(_), Some(_)) => return Err(misnamed(other, usual)),
            (None, None) => match stray_file(profile) {
                Some(stray) => return Err(misnamed(stray, usual)),
                None => return Ok(Self::default()),
            },
        };
        Self::parse(text).map_err(|fault| Error::Policy { path, fault })
    }

    pub(super) fn parse(text: String) -> Result<Self, PolicyFault> {
        if text.len() > MAX_BYTES || text.matches(['[', '{']).count() > MAX_BRACKETS {
            return Err(PolicyFault::TooBig);
        }
        let explained = |error| malformed(&error, &text);
        // Only an untyped read notices a key that is given twice.
        let untyped: serde_yaml::Value = serde_yaml::from_str(&text).map_err(explained)?;
        let mut policy: Self = serde_yaml::from_str(&text).map_err(explained)?;
        if policy.version > Some(files::FORMAT_VERSION) {
            return Err(PolicyFault::Newer);
        }
        if let Some(name) = &policy.default_role
            && !policy.roles.contains_key(name)
        {
            let hint = policy.suggest_role(name);
            let name = name.clone();
            return Err(PolicyFault::UnknownDefaultRole { name, hint });
        }
        let sets_audit = untyped.get("audit").or(untyped.get("Audit")).is_some();
        if policy.roles.is_empty() && policy.bulk_limit.is_none() && !sets_audit {
            return Err(PolicyFault::Blank);
        }
        policy.source = Some((sha256_hex(&text), text));
        Ok(policy)
    }
}

fn misnamed(path: PathBuf, usual: PathBuf) -> Error {
    let fault = PolicyFault::Misnamed(usual);
    Error::Policy { path, fault }
}

fn malformed(error: &serde_yaml::Error, text: &str) -> PolicyFault {
    let mut offset = error.location().map_or(0, |at| at.index());
    // The position is shown apart, so the parser's own copy of it is dropped.
    let said = error.to_string();
    let mut problem = said
        .split(" at line ")
        .next()
        .unwrap_or_default()
        .to_owned();
    let mut fix = "mend the file here or just before";
    if let Some(slip) = likely_slip(text, offset) {
        offset = slip.offset;
        problem = slip.problem.unwrap_or(problem);
        fix = slip.fix;
    } else if is_needlessly_quoted(text.get(offset..).unwrap_or_default()) {
        fix = "remove the quotes";
    }
    let before = text.get(..offset).unwrap_or(text);
    let line_so_far = before.rsplit('\n').next().unwrap_or_default();
    PolicyFault::Malformed {
        line: before.split('\n').count(),
        column: line_so_far.chars().count() + 1,
        problem,
        fix,
    }
}

/// Whether `rest` starts with a number, `true` or `false` in quotes.
fn is_needlessly_quoted(rest: &str) -> bool {
    let mut parts = rest.split(['"', '\'']);
    let is_plain = |inside: &str| inside.parse::<u64>().is_ok() || inside.parse::<bool>().is_ok();
    parts.next() == Some("") && parts.next().is_some_and(is_plain)
}

/// A file that looks like a policy, in the profile's folder, `profiles` or the home folder.
fn stray_file(profile: &Profile) -> Option<PathBuf> {
    for folder in profile.folder.ancestors().take(3) {
        for path in files::list(folder).unwrap_or_default() {
            if looks_like_a_policy(&path, folder == profile.folder) && path.is_file() {
                return Some(path);
            }
        }
    }
    None
}

fn looks_like_a_policy(path: &Path, is_in_profile: bool) -> bool {
    let name = files::name_of(path).to_lowercase();
    if !is_in_profile {
        return FILE_NAMES.contains(&name.as_str());
    }
    let stem = name.trim_start_matches('.').split('.').next();
    let has_roles = |text: String| text.lines().any(|line| line.starts_with("roles:"));
    nearest(stem.unwrap_or_default(), ["policy", "policies"]).is_some()
        || (name.ends_with(".yaml") || name.ends_with(".yml"))
            && files::read_text(path).is_ok_and(|text| text.is_some_and(has_roles))
}
