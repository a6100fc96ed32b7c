//! What an operation is called.

use crate::names::snake_case;

pub fn tool_name(id: Option<&str>, method: &str, path: &str) -> String {
    let from_id = id
        .filter(|id| !is_generator_noise(id))
        .map(|id| snake_case(without_route(id, method, path)));
    from_id
        .filter(|name| name.contains(|c: char| c.is_ascii_alphabetic()))
        .unwrap_or_else(|| from_route(method, path))
}

/// Springfox's `listUsingGET`, springdoc's `list_1`, and bare hashes: all change when code does.
fn is_generator_noise(id: &str) -> bool {
    let numbered = id
        .rsplit_once('_')
        .is_some_and(|(_, tail)| tail.len() <= 3 && tail.parse::<u16>().is_ok());
    let springfox = id.rsplit_once("Using").is_some_and(|(_, method)| {
        super::METHODS
            .iter()
            .any(|known| known.to_uppercase() == method)
    });
    let hash = id.len() >= 24 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    numbered || springfox || hash
}

/// FastAPI appends the path and the method to the function's name.
fn without_route<'a>(id: &'a str, method: &str, path: &str) -> &'a str {
    if !id.contains('_') {
        return id;
    }
    let route = format!(
        "{}_{}",
        path.replace(|c: char| !c.is_alphanumeric(), "_"),
        method.to_lowercase()
    );
    id.strip_suffix(&route)
        .filter(|name| name.contains('_'))
        .unwrap_or(id)
}

/// `GET /users/{id}/orders/{no}` is `get_users_orders_by_no`.
fn from_route(method: &str, path: &str) -> String {
    // OData's `Items(Order='{Order}',Line='{Line}')` would spend the whole name on its key.
    let without_key = |segment: &str| match segment.split_once('(') {
        Some((set, key)) if key.contains(',') => format!("{set}{{key}}"),
        Some((set, key)) if key.contains('=') => {
            format!("{set}{}", key.rsplit('=').next().unwrap_or(key))
        }
        _ => segment.to_owned(),
    };
    let path = path
        .split('/')
        .map(without_key)
        .collect::<Vec<_>>()
        .join("/");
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
    words.extend(
        last_variable
            .into_iter()
            .flat_map(|variable| ["by", variable]),
    );
    snake_case(&words.join(" "))
}
