//! Templates with `{variables}`: the path of a route, or the name of an RPC method.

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

/// The segments of a route's path that are not empty, without its query.
pub fn segments(route: &str) -> impl Iterator<Item = &str> {
    let path = route.split(['?', '#']).next().unwrap_or_default();
    path.split('/').filter(|segment| !segment.is_empty())
}
