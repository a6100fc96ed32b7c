//! Finds the parameters in an example's path: `/orders/1041` is `/orders/{id}`.

use std::{collections::HashSet, sync::LazyLock};

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use tenon_bundle::text::is_among;

use super::{
    samples::is_selector,
    secrets::{Secrets, is_jumble},
};
use crate::{effect::may_be_an_action, names::snake_case, prose::fixed_regex};

/// `{{name}}`, `{name}`, `<name>` or a whole segment `:name`.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"\{\{([^{}]*)\}\}|\{([^{}]*)\}|<([^<>]*)>|^:([^.]+)"));
/// A literal in an OData key, with the name before it: `(5)`, `(No='A1',Line=2)`, `(guid'…')`.
static KEY_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r"([(,](?:(\w+)=)?)(?:([a-z]*)'((?:[^']|'')*)'|[0-9a-fA-F-]*[0-9][0-9a-fA-F.-]*)")
});
/// `1041`, `2030-01-31`, `SO-1041`, `C00042`, a UUID or a hash.
static CLEAR_ID: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"^(?:[+-]?[0-9][0-9,:_-]*|[A-Z]{1,6}[-_]?[0-9]{3}[0-9A-Z_-]*|[A-Za-z]{1,6}[-_][0-9]+|[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4})+)$",
    )
});
/// Names with digits that belong to a technology: `oauth2`, `v1beta1`, SAP's `API_ORDER_0001`.
static TECHNICAL: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"^(?:(?i:v[0-9][0-9a-z._-]*|(?:oauth|saml|sha|md|base|utf|iso|ipv|x|odata|s|ec|mp)-?[0-9]+)|[0-9]+\.[0-9]+|[A-Z]+(?:_[A-Z0-9]+){2,})$",
    )
});

/// Collections whose next segment names a person, unless it is one of [`ROUTE_WORDS`].
const PEOPLE: &str = "users customers employees people persons members contacts accounts profiles \
    patients clients suppliers vendors partners authors";
const ROUTE_WORDS: &str = "me self current my all list search find query count page new create add \
    update edit save delete remove get set export import batch bulk login logout register profile \
    settings info detail details stats summary active recent lookup filter tree options roles \
    groups permissions invite sync check validate password token metadata types status";

/// A path with `{variables}`.
#[derive(Default)]
pub struct InferredPath {
    pub text: String,
    /// In the order of the text.
    pub variables: Vec<PathValue>,
}

pub struct PathValue {
    pub name: String,
    /// What stood in its place, if that was a value.
    pub value: String,
}

/// What is known of the values around one example.
pub struct PathClues<'a> {
    pub secrets: &'a Secrets,
    /// Names that the replies give to people and records.
    pub identities: [&'a HashSet<String>; 2],
    /// A doubtful segment is taken for an id, since it may be personal.
    pub is_recorded: bool,
}

/// Whether a value can only be an id.
pub fn is_clear_id(value: &str) -> bool {
    if TECHNICAL.is_match(value) {
        return false;
    }
    CLEAR_ID.is_match(value) || value.contains('@') || is_jumble(value, 8)
}

impl InferredPath {
    pub fn of(path: &str, context: &PathClues<'_>) -> Self {
        let mut template = Self::default();
        let segments: Vec<_> = path.split('/').skip(1).map(without_session).collect();
        let last = segments.iter().rposition(|segment| !segment.is_empty());
        let mut previous = String::new();
        for (index, segment) in segments.iter().enumerate() {
            let owner = if Some(index) == last { "" } else { &previous };
            previous = template.segment(segment, &previous, owner, context);
            template.text.push('/');
            template.text.push_str(&previous);
        }
        template
    }

    /// An id is named after `owner`: `order_id`, or plain `id` if that is empty.
    fn segment(
        &mut self,
        raw: &str,
        previous: &str,
        owner: &str,
        context: &PathClues<'_>,
    ) -> String {
        let decoded = percent_decode_str(raw).decode_utf8_lossy();
        if !context.is_recorded && VARIABLE.is_match(&decoded) {
            let replaced = VARIABLE.replace_all(&decoded, |found: &Captures<'_>| {
                let name = found.iter().skip(1).flatten().next();
                self.variable(name.map_or("", |name| name.as_str()), "")
            });
            return replaced.into_owned();
        }
        if decoded.ends_with(')') && KEY_LITERAL.is_match(&decoded) {
            let replaced = KEY_LITERAL.replace_all(&decoded, |found: &Captures<'_>| {
                let name = found.get(2).map_or("id", |name| name.as_str());
                let value = found.get(4).map_or("", |value| value.as_str());
                let variable = self.variable(name, value);
                match found.get(3) {
                    Some(prefix) => format!("{}{}'{variable}'", &found[1], prefix.as_str()),
                    None => format!("{}{variable}", &found[1]),
                }
            });
            return replaced.into_owned();
        }
        let (stem, extension) = split_extension(&decoded);
        let (key, value) = match stem.split_once('=') {
            Some((key, value)) if !value.is_empty() && !is_jumble(key, 8) => (Some(key), value),
            _ => (None, stem),
        };
        match key {
            Some(key) if is_selector(key, value) => raw.to_owned(),
            Some(key) if context.is_recorded || is_clear_id(value) => {
                format!("{key}={}{extension}", self.variable(key, value))
            }
            None if is_id(value, previous, context) => {
                format!("{}{extension}", self.variable(&id_name(owner), value))
            }
            _ => raw.to_owned(),
        }
    }

    /// Adds a variable under a name that is free, and gives its `{placeholder}`.
    fn variable(&mut self, wanted: &str, value: &str) -> String {
        let wanted = wanted.trim().trim_start_matches('$');
        let mut stem = wanted.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        if stem.is_empty() {
            stem.push_str("id");
        }
        let mut name = stem.clone();
        if self.variables.iter().any(|known| known.name == name) {
            name = format!("{stem}_{}", self.variables.len() + 1);
        }
        let placeholder = format!("{{{name}}}");
        self.variables.push(PathValue {
            name,
            value: value.to_owned(),
        });
        placeholder
    }
}

/// Java servers put the session into the path where cookies are off.
fn without_session(segment: &str) -> &str {
    let start = segment.to_ascii_lowercase().find(";jsessionid=");
    &segment[..start.unwrap_or(segment.len())]
}

fn split_extension(segment: &str) -> (&str, &str) {
    const EXTENSIONS: [&str; 7] = [".json", ".xml", ".csv", ".pdf", ".html", ".do", ".action"];
    let found = EXTENSIONS.iter().find(|each| segment.ends_with(**each));
    segment.split_at(segment.len() - found.map_or(0, |extension| extension.len()))
}

fn is_id(value: &str, previous: &str, context: &PathClues<'_>) -> bool {
    // Jira's `/api/2/` and Shopify's `/api/2030-01/` are versions.
    let is_short_or_dated = value.len() == 1 || value.contains('-') && value.len() <= 10;
    let is_version = matches!(previous, "api" | "rest" | "json" | "xmlrpc" | "")
        && is_short_or_dated
        && value.starts_with(|first: char| first.is_ascii_digit());
    if value.is_empty() || is_version {
        return false;
    }
    if is_clear_id(value) || context.secrets.has(value) && is_jumble(value, 0) {
        return true;
    }
    context.is_recorded && !TECHNICAL.is_match(value) && may_be_personal(value, previous, context)
}

fn may_be_personal(value: &str, previous: &str, context: &PathClues<'_>) -> bool {
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let is_named = context.identities.iter().any(|known| known.contains(value));
    // As an id, `disable` would make a read of an action.
    if digits < 3 && !is_named && may_be_an_action(value) {
        return false;
    }
    if digits >= 3 || !value.is_ascii() || value.contains([' ', '{', '}', '+']) {
        return true;
    }
    if previous.is_empty() {
        return false;
    }
    let collection = previous.to_lowercase();
    let is_numbered_kin = digits > 0 && value.to_lowercase().contains(&singular(&collection));
    let words = snake_case(value);
    let is_route_word = words.split('_').any(|word| is_among(ROUTE_WORDS, word));
    is_numbered_kin || !is_route_word && (is_named || is_among(PEOPLE, &collection))
}

fn id_name(owner: &str) -> String {
    if owner.is_empty()
        || !owner
            .chars()
            .all(|c| c.is_ascii_alphabetic() || "_-".contains(c))
    {
        return "id".to_owned();
    }
    format!("{}_id", singular(&snake_case(owner)))
}

fn singular(noun: &str) -> String {
    if let Some(stem) = noun.strip_suffix("ies") {
        return format!("{stem}y");
    }
    if noun.ends_with("sses") {
        return noun.trim_end_matches("es").to_owned();
    }
    if noun.ends_with("ss") || noun.ends_with("us") {
        return noun.to_owned();
    }
    noun.strip_suffix('s').unwrap_or(noun).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn template(path: &str, is_recorded: bool) -> String {
        let names = HashSet::from(["jsmith".to_owned()]);
        let context = PathClues {
            secrets: &Secrets::default(),
            identities: [&names, &names],
            is_recorded,
        };
        InferredPath::of(path, &context).text
    }

    #[test]
    fn ids_become_variables_and_versions_stay() {
        for (path, expected) in [
            ("/rest/api/2/issue/ERP-12", "/rest/api/2/issue/{id}"),
            (
                "/v1/orders/7/lines/2.json",
                "/v1/orders/{order_id}/lines/{id}.json",
            ),
            (
                "/oauth2/2.0/:org/{{a b}}/<no>/",
                "/oauth2/2.0/{org}/{a_b}/{no}/",
            ),
            (
                "/API_ORDER_0001/Items(No='A%201',Row=2)",
                "/API_ORDER_0001/Items(No='{No}',Row={Row})",
            ),
            ("/hook/x7Gq2Lm9Zp/go;jsessionid=A1", "/hook/{hook_id}/go"),
            ("/users/anna", "/users/anna"),
        ] {
            assert_eq!(template(path, false), expected);
        }
    }

    #[test]
    fn a_recorded_path_keeps_no_name_of_a_person() {
        for (path, expected) in [
            ("/users/anna/roles", "/users/{user_id}/roles"),
            ("/users/anna/7/x", "/users/{user_id}/{id}/x"),
            ("/users/me", "/users/me"),
            ("/users/resetPwd", "/users/resetPwd"),
            ("/users/action=lock", "/users/action=lock"),
            ("/home/jsmith", "/home/{id}"),
            ("/find/%E5%BC%A0", "/find/{id}"),
            ("/user/user1", "/user/{id}"),
        ] {
            assert_eq!(template(path, true), expected);
        }
    }
}
