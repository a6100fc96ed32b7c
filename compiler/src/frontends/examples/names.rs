//! What each route is called.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::route::ObservedRoute;
use crate::{
    names::{MAX_TOOL_NAME, snake_case},
    prose::fixed_regex,
};

/// Segments that most paths have, and that say nothing of the work.
static FILLER: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"(?i)^(?:api|rest|index|v?[0-9][0-9.]*)?$"));

/// Each route's `operationId`: its author's words, or else its own. A route whose words are
/// another's too gets none, and is then named after its whole path.
pub fn operation_ids(routes: &[&ObservedRoute]) -> Vec<Option<String>> {
    let mut ids: Vec<_> = routes.iter().map(|route| authors_name(route)).collect();
    keep_unique(&mut ids);
    for (id, route) in ids.iter_mut().zip(routes) {
        id.get_or_insert_with(|| route_name(route));
    }
    keep_unique(&mut ids);
    ids
}

fn keep_unique(ids: &mut [Option<String>]) {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for id in ids.iter().flatten() {
        *uses.entry(id.clone()).or_default() += 1;
    }
    for id in ids {
        id.take_if(|id| uses[id] > 1);
    }
}

/// The request's name, or the words that all its examples' names start with.
fn authors_name(route: &ObservedRoute) -> Option<String> {
    let is_a_name = |name: &String| !name.contains(['/', '?', '[']) && name != "New Request";
    if !route.names.iter().all(is_a_name) {
        return None;
    }
    let names: Vec<_> = route.names.iter().map(|name| snake_case(name)).collect();
    let mut shared: Vec<_> = names.first()?.split('_').collect();
    for name in &names {
        let same = name
            .split('_')
            .zip(&shared)
            .take_while(|(own, word)| own == *word);
        shared.truncate(same.count());
    }
    // `Create a` says less than the route does.
    let telling_words = shared.iter().filter(|word| word.len() > 3).count();
    (names.len() == 1 || telling_words > 1).then(|| shared.join("_"))
}

/// `GET /api/v1/users/{user_id}/orders/{id}` is `get_users_orders_by_id`.
fn route_name(route: &ObservedRoute) -> String {
    let (query, action) = route.suffix.split_once('#').unwrap_or((&route.suffix, ""));
    let path = route.template.text.trim_end_matches('/');
    let mut words = Vec::new();
    for segment in path.split('/') {
        let literal = segment.split(['(', '{']).next().unwrap_or_default();
        let literal = literal.trim_end_matches(".php");
        if !FILLER.is_match(literal) {
            words.push(literal);
        }
    }
    words.extend(query.split('&').filter_map(|pair| pair.split('=').nth(1)));
    let verb = if action.is_empty() {
        &route.method
    } else {
        action
    };
    let has_id = path
        .rsplit('/')
        .next()
        .is_some_and(|last| last.contains('{'));
    let ending = if has_id { "by id" } else { "" };
    // The end of a path tells it from the others, so a long one loses its start.
    let mut kept = &words[words.len().saturating_sub(MAX_TOOL_NAME / 2)..];
    loop {
        let name = snake_case(&format!("{verb} {} {ending}", kept.join(" ")));
        if name.len() <= MAX_TOOL_NAME || kept.len() <= 1 {
            return name;
        }
        kept = &kept[1..];
    }
}
