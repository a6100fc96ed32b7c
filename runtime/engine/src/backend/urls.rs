//! What paging and a backend must do to a link in the same way.

use url::Url;

/// Whether two paths lead to the same list, though a proxy may have added to the start of one.
pub fn same_resource(one: &Url, other: &Url) -> bool {
    let one = one.path().trim_end_matches('/');
    let other = other.path().trim_end_matches('/');
    one == other
        || (!one.is_empty() && !other.is_empty() && (one.ends_with(other) || other.ends_with(one)))
}

/// Gives `to` the query parameters of `from` that it lacks and that are `wanted`, as they are spelt.
pub fn copy_missing_parameters(from: &Url, to: &mut Url, wanted: impl Fn(&str) -> bool) {
    let mut query = to.query().unwrap_or_default().to_owned();
    for pair in from.query().unwrap_or_default().split('&') {
        if let Some((name, _)) = url::form_urlencoded::parse(pair.as_bytes()).next()
            && wanted(&name)
            && !to.query_pairs().any(|(present, _)| present == name)
        {
            query.extend(["&", pair]);
        }
    }
    if !query.is_empty() {
        to.set_query(Some(query.trim_start_matches('&')));
    }
}
