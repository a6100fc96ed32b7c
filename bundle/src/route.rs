//! Templates with `{variables}`: the path of a route, or the name of an RPC method.

use crate::text::glob_matches;

/// The names of the variables in `template`, in order.
pub fn variables(template: &str) -> impl Iterator<Item = &str> {
    template.split(['{', '}']).skip(1).step_by(2)
}

/// `template` with each variable replaced by its value. The error names a variable that has none.
pub fn fill(template: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<String, &str> {
    let mut filled = String::new();
    for (position, part) in template.split(['{', '}']).enumerate() {
        if position.is_multiple_of(2) {
            filled.push_str(part);
        } else {
            filled.push_str(&value_of(part).ok_or(part)?);
        }
    }
    Ok(filled)
}

/// `template` without the names of its variables: `/orders/{}`.
pub fn skeleton(template: &str) -> String {
    let literals: Vec<_> = template.split(['{', '}']).step_by(2).collect();
    literals.join("{}")
}

/// How much of `template` is spelled out. Of two routes that fit, a server takes the longer.
pub fn literal_length(template: &str) -> usize {
    template.split(['{', '}']).step_by(2).map(str::len).sum()
}

/// The path of a route.
pub fn without_query(route: &str) -> &str {
    route.split(['?', '#']).next().unwrap_or(route)
}

/// The segments of a route's path that are not empty, without its query.
pub fn segments(route: &str) -> impl Iterator<Item = &str> {
    without_query(route)
        .split('/')
        .filter(|segment| !segment.is_empty())
}

/// Whether a server may give `route` a path of these segments: in any letter case, and without
/// `;parameters` or a last `.format`.
pub fn fits(route: &str, sent: &[String]) -> bool {
    let mut patterns = segments(route);
    for (index, segment) in sent.iter().enumerate() {
        let Some(pattern) = patterns.next() else {
            return false;
        };
        let bare = segment.split(';').next().unwrap_or_default().trim();
        let is_last = index + 1 == sent.len();
        let without_format = match bare.rsplit_once('.') {
            Some((stem, _)) if is_last && route.starts_with('/') => stem,
            _ => bare,
        };
        if !segment_fits(pattern, bare) && !segment_fits(pattern, without_format) {
            return false;
        }
    }
    patterns.next().is_none()
}

fn segment_fits(pattern: &str, segment: &str) -> bool {
    if !pattern.contains('{') {
        return pattern.eq_ignore_ascii_case(segment);
    }
    if literal_length(pattern) == 0 {
        return true;
    }
    let glob = fill(pattern, |_| Some("*".to_owned())).unwrap_or_default();
    glob_matches(&glob.to_lowercase(), &segment.to_lowercase())
}

/// Whether `route` spells out something that `template` leaves to a variable.
pub fn is_more_literal(route: &str, template: &str) -> bool {
    let mut pairs = segments(route).zip(segments(template));
    literal_length(route.trim_end_matches('/')) > literal_length(template)
        || pairs.any(|(theirs, ours)| {
            ours.contains('{') && literal_length(theirs) > literal_length(ours)
        })
}
