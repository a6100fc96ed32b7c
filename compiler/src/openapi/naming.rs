//! What an operation is called, and what its name gives away about its effect.

use tenon_bundle::Effect;

use crate::names::snake_case;

const DESTRUCTIVE: &str = "delete del remove destroy purge erase wipe truncate drop clear";
const WRITING: &str = "create add insert update edit modify save set reset cancel submit approve reject \
    send resend enable disable activate deactivate revoke logout restart reboot \
    shutdown stop execute publish unpublish unlock bind unbind unsubscribe";
const READING: &str = "get list read find search query fetch retrieve check show describe count preview \
    can";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

pub fn tool_name(id: Option<&str>, method: &str, path: &str) -> String {
    let from_id =
        id.filter(|id| !is_generator_noise(id)).map(|id| snake_case(without_route(id, method, path)));
    from_id
        .filter(|name| name.contains(|c: char| c.is_ascii_alphabetic()))
        .unwrap_or_else(|| from_route(method, path))
}

/// Springfox's `listUsingGET`, springdoc's `list_1`, and bare hashes: all change when code does.
fn is_generator_noise(id: &str) -> bool {
    let numbered =
        id.rsplit_once('_').is_some_and(|(_, tail)| tail.len() <= 3 && tail.parse::<u16>().is_ok());
    let springfox = id
        .rsplit_once("Using")
        .is_some_and(|(_, method)| super::METHODS.iter().any(|known| known.to_uppercase() == method));
    let hash = id.len() >= 24 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    numbered || springfox || hash
}

/// FastAPI appends the path and the method to the function's name.
fn without_route<'a>(id: &'a str, method: &str, path: &str) -> &'a str {
    if !id.contains('_') {
        return id;
    }
    let route = format!("{}_{}", path.replace(|c: char| !c.is_alphanumeric(), "_"), method.to_lowercase());
    id.strip_suffix(&route).filter(|name| name.contains('_')).unwrap_or(id)
}

/// `GET /users/{id}/orders/{no}` is `get_users_orders_by_no`.
fn from_route(method: &str, path: &str) -> String {
    // OData's `Items(Order='{Order}',Line='{Line}')` would spend the whole name on its key.
    let without_key = |segment: &str| match segment.split_once('(') {
        Some((set, key)) if key.contains(',') => format!("{set}{{key}}"),
        Some((set, key)) if key.contains('=') => format!("{set}{}", key.rsplit('=').next().unwrap_or(key)),
        _ => segment.to_owned(),
    };
    let path = path.split('/').map(without_key).collect::<Vec<_>>().join("/");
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
    words.extend(last_variable.into_iter().flat_map(|variable| ["by", variable]));
    snake_case(&words.join(" "))
}

/// The method's effect, raised if the name says more. A name never lowers it.
pub fn effect(id: Option<&str>, method: &str, path: &str) -> Effect {
    let by_method = match method {
        "GET" | "HEAD" | "OPTIONS" | "TRACE" | "QUERY" => Effect::Read,
        "DELETE" => Effect::Destructive,
        _ => Effect::Write,
    };
    let route = path.split(['?', '#']).next().unwrap_or(path);
    let segment = route.rsplit('/').find(|segment| !segment.is_empty() && !segment.starts_with('{'));
    let segment = snake_case(segment.unwrap_or_default());
    let id = id.unwrap_or_default();
    let id = id.split("Using").next().unwrap_or(id);
    let action = snake_case(id.rsplit(['/', '.', '_']).next().unwrap_or(id));
    let id = snake_case(id);
    // `/App/Delete` deletes whatever it is called; `getDeleteRequests` does not.
    let says_it_reads = id.split('_').chain(segment.split('_')).any(|word| is_among(READING, word));
    let ends = [&segment, &id, &action]
        .into_iter()
        .flat_map(|name| [name.split('_').next(), name.rsplit('_').next()]);
    let verbs = ends.flatten().filter(|_| !says_it_reads).chain([segment.as_str()]);
    let by_name = verbs.map(|verb| match verb {
        verb if is_among(DESTRUCTIVE, verb) => Effect::Destructive,
        verb if is_among(WRITING, verb) => Effect::Write,
        _ => Effect::Read,
    });
    by_name.fold(by_method, Effect::max)
}
