//! What an operation is called.

use crate::names::snake_case;

pub fn tool_name(id: Option<&str>, method: &str, path: &str) -> String {
    if let Some(id) = id
        && !is_generator_noise(id)
    {
        let name = snake_case(without_route(id, method, path));
        if name.contains(|c: char| c.is_ascii_alphabetic()) {
            return name;
        }
    }
    from_route(method, path)
}

/// Springfox's `listUsingGET`, springdoc's `list_1`, and bare hashes: all change when code does.
fn is_generator_noise(id: &str) -> bool {
    if let Some((_, tail)) = id.rsplit_once('_')
        && tail.len() <= 3
        && tail.parse::<u16>().is_ok()
    {
        return true;
    }
    if let Some((_, method)) = id.rsplit_once("Using")
        && method == method.to_uppercase()
        && super::METHODS.contains(&method.to_lowercase().as_str())
    {
        return true;
    }
    id.len() >= 24 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

/// FastAPI appends the path and the method to the function's name.
pub fn without_route<'a>(id: &'a str, method: &str, path: &str) -> &'a str {
    let path = path.replace(|c: char| !c.is_alphanumeric(), "_");
    match id.strip_suffix(&format!("{path}_{}", method.to_lowercase())) {
        Some(name) if name.contains('_') => name,
        _ => id,
    }
}

/// `GET /users/{id}/orders/{no}` is `get_users_orders_by_no`.
fn from_route(method: &str, path: &str) -> String {
    let segments: Vec<String> = path.split('/').map(with_short_key).collect();
    let path = segments.join("/");
    let mut words = vec![method];
    let mut last_variable = None;
    for (index, piece) in path.split(['{', '}']).enumerate() {
        if index % 2 == 1 {
            last_variable = Some(piece);
        } else if piece.contains(char::is_alphanumeric) {
            words.push(piece);
            last_variable = None;
        }
    }
    if let Some(variable) = last_variable {
        words.extend(["by", variable]);
    }
    snake_case(&words.join(" "))
}

/// OData's `Items(Order='{Order}',Line='{Line}')` would spend the whole name on its key.
fn with_short_key(segment: &str) -> String {
    let Some((set, key)) = segment.split_once('(') else {
        return segment.to_owned();
    };
    if key.contains(',') {
        return format!("{set}{{key}}");
    }
    match key.rsplit_once('=') {
        Some((_, value)) => format!("{set}{value}"),
        None => segment.to_owned(),
    }
}
