//! The one path from examples to an OpenAPI document.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use tenon_bundle::{route::skeleton, text::folded};

use super::{
    body::{self, ParsedBody},
    example::{Collection, Example, Pair, SeenLogin, is_known},
    graphql::SentDocument,
    logins,
    names::operation_ids,
    path::{InferredPath, PathClues, PathValue},
    route::ObservedRoute,
    samples::{Sampler, is_selector},
    secrets::{Secrets, is_secret_name},
};
use crate::{frontends::openapi::METHODS, names::snake_case};

/// A longer reply is a listing, and is not searched for names.
const MAX_REPLY_SEARCHED: usize = 64 << 10;
/// Keys under which a reply names a person.
const PERSON_KEYS: [&str; 6] = [
    "username",
    "user_name",
    "login",
    "user",
    "account",
    "handle",
];
/// Keys under which a reply names the record that it is.
const RECORD_KEYS: [&str; 6] = ["id", "name", "slug", "code", "key", "no"];

/// An example that has lost its credentials.
struct Cleaned<'d> {
    example: Example<'d>,
    body: Option<ParsedBody>,
    /// It sends a password, so what stands beside that is part of a login too.
    logs_in: bool,
    /// What its own reply calls its record.
    record_names: HashSet<String>,
}

/// Describes a collection whose examples are all for one host.
pub fn describe(collection: Collection<'_>) -> Value {
    let mut secrets = collection.secrets;
    let server = SharedBase::of(&collection.examples);
    let mut login_uses: IndexMap<Vec<SeenLogin>, usize> = IndexMap::new();
    let mut people = HashSet::new();
    let mut cleaned = Vec::new();
    for mut example in collection.examples {
        let logins = logins::take(&mut example, &mut secrets);
        if !logins.is_empty() {
            *login_uses.entry(logins).or_default() += 1;
        }
        example
            .address
            .path
            .replace_range(..server.base_path.len(), "");
        cleaned.push(clean(example, &mut secrets, &mut people));
    }

    let mut routes: IndexMap<String, ObservedRoute> = IndexMap::new();
    for each in cleaned {
        merge(each, &mut routes, &secrets, &people);
    }

    let mut info = json!({"title": secrets.scrub(&collection.title), "version": "1"});
    if !collection.description.is_empty() {
        info["description"] = secrets.scrub(&collection.description).into();
    }
    let mut document = json!({"openapi": "3.1.0", "info": info});
    if let Some(url) = server.url() {
        document["servers"] = json!([{"url": url}]);
    }
    add_logins(&mut document, login_uses);
    document["paths"] = paths(&routes).into();
    document
}

struct SharedBase {
    origin: String,
    /// The path that every example has from its base URL's variable.
    base_path: String,
}

impl SharedBase {
    fn of(examples: &[Example<'_>]) -> Self {
        let mut addresses = examples.iter().map(|example| &example.address);
        let first = addresses.clone().next();
        let mut base_path = first
            .map(|first| first.base_path.clone())
            .unwrap_or_default();
        let holds_an_id = base_path.split('/').any(super::path::is_clear_id);
        if holds_an_id || !addresses.all(|each| each.base_path == base_path) {
            base_path.clear();
        }
        Self {
            origin: first.map(|first| first.origin.clone()).unwrap_or_default(),
            base_path,
        }
    }

    fn url(&self) -> Option<String> {
        let url = format!("{}{}", self.origin, self.base_path);
        (is_known(&url) && url.starts_with("http")).then_some(url)
    }
}

fn clean<'d>(
    mut example: Example<'d>,
    secrets: &mut Secrets,
    people: &mut HashSet<String>,
) -> Cleaned<'d> {
    let body = example.body.as_mut().map(body::parse);
    let query = ParsedBody::Fields(example.address.query.clone());
    ParsedBody::Fields(example.path_variables.clone()).find_secrets(secrets);
    let mut logs_in = query.find_secrets(secrets);
    logs_in |= body.as_ref().is_some_and(|body| body.find_secrets(secrets));
    logs_in |= example.address.path.split('/').any(is_login_word);

    let mut record_names = HashSet::new();
    if let Some(reply) = example.reply.as_ref().filter(|_| example.is_recorded)
        && reply.text.len() <= MAX_REPLY_SEARCHED
        && let Ok(value) = serde_json::from_str::<Value>(&reply.text)
    {
        for record in [&value, &value["data"], &value["result"], &value["user"]] {
            record_names.extend(texts_under(record, &RECORD_KEYS));
            people.extend(texts_under(record, &PERSON_KEYS));
        }
    }
    if let Some(ParsedBody::Json(sent)) = &body {
        people.extend(texts_under(sent, &PERSON_KEYS));
    }
    Cleaned {
        example,
        body,
        logs_in,
        record_names,
    }
}

fn is_login_word(segment: &str) -> bool {
    let word = folded(segment);
    is_known(segment)
        && (word.contains("login") || word.contains("signin") || is_secret_name(&word))
}

fn texts_under(object: &Value, keys: &[&str]) -> Vec<String> {
    let mut texts = Vec::new();
    for (key, value) in object.as_object().into_iter().flatten() {
        if let Some(text) = value.as_str()
            && keys.contains(&snake_case(key).as_str())
        {
            texts.push(text.to_owned());
        }
    }
    texts
}

fn merge(
    mut cleaned: Cleaned<'_>,
    routes: &mut IndexMap<String, ObservedRoute>,
    secrets: &Secrets,
    people: &HashSet<String>,
) {
    let example = &mut cleaned.example;
    let context = PathClues {
        secrets,
        identities: [people, &cleaned.record_names],
        is_recorded: example.is_recorded,
    };
    let mut template = InferredPath::of(&example.address.path, &context);
    let values = template.variables.iter_mut();
    let values: Vec<_> = values.map(|each| take_value(each, example)).collect();
    let mut suffix = take_suffix(example);
    let mut key = format!("{} {}{suffix}", example.method, skeleton(&template.text));
    let posted = cleaned.body.as_mut().filter(|_| example.method == "POST");
    let document = posted.and_then(SentDocument::take);
    if let Some(document) = &document {
        key += &document.text;
        suffix = with_free_name(&suffix, &document.name, routes);
    }
    let route = routes.entry(key);
    let route = route.or_insert_with(|| ObservedRoute::new(&example.method, template, suffix));
    route.document = document;
    let sampler = Sampler {
        secrets,
        is_private: example.is_recorded || cleaned.logs_in,
    };
    route.add(example, &values, cleaned.body.as_ref(), sampler);
}

/// What stood in a variable's place, or else what the file says of the variable.
fn take_value(variable: &mut PathValue, example: &Example<'_>) -> Pair {
    let mut stated = example.path_variables.iter();
    match stated.find(|stated| folded(&stated.name) == folded(&variable.name)) {
        Some(stated) if variable.value.is_empty() => stated.clone(),
        _ => Pair::new("id", &std::mem::take(&mut variable.value)),
    }
}

/// `suffix`, and then `#name`. Two documents may have one name, so a later one is numbered.
fn with_free_name(suffix: &str, name: &str, routes: &IndexMap<String, ObservedRoute>) -> String {
    let documents = routes.values().filter_map(|route| route.document.as_ref());
    match documents.filter(|other| other.name == name).count() {
        0 => format!("{suffix}#{name}"),
        earlier => format!("{suffix}#{name}-{}", earlier + 1),
    }
}

/// What picks the action besides the method and the path. A list and a delete behind one URL must
/// be two tools, so that a policy can tell them apart.
fn take_suffix(example: &mut Example<'_>) -> String {
    let query = &mut example.address.query;
    let selectors = query.extract_if(.., |pair| {
        !pair.is_disabled && is_selector(&pair.name, &pair.value)
    });
    let pairs: Vec<_> = selectors
        .map(|pair| format!("{}={}", pair.name, pair.value))
        .collect();
    let mut suffix = String::new();
    if !pairs.is_empty() {
        suffix = format!("?{}", pairs.join("&"));
    }
    for name in ["x-http-method", "x-http-method-override", "soapaction"] {
        let Some(value) = example.header(name) else {
            continue;
        };
        let action = value.trim_matches('"').rsplit(['/', '#', ':']).next();
        if let Some(action) = action.filter(|action| is_selector("action", action)) {
            suffix.extend(["#", action]);
        }
    }
    suffix
}

fn paths(routes: &IndexMap<String, ObservedRoute>) -> Map<String, Value> {
    let routes: Vec<_> = routes.values().collect();
    let mut paths = Map::new();
    for (route, id) in routes.iter().zip(operation_ids(&routes)) {
        let path = format!("{}{}", route.template.text, route.suffix);
        let item = paths.entry(path).or_insert_with(|| json!({}));
        let method = route.method.to_lowercase();
        if METHODS.contains(&method.as_str()) {
            item[method] = route.describe(id);
        } else {
            item["additionalOperations"][&route.method] = route.describe(id);
        }
    }
    paths
}

/// The set of logins that most examples send is the document's own; the rest are offered too.
fn add_logins(document: &mut Value, mut uses: IndexMap<Vec<SeenLogin>, usize>) {
    uses.sort_by(|_, one, _, other| other.cmp(one));
    let Some((usual, _)) = uses.first() else {
        return;
    };
    let requirement: Map<_, _> = usual
        .iter()
        .map(|login| (login.name.clone(), json!([])))
        .collect();
    document["security"] = json!([requirement]);
    let mut schemes = Map::new();
    for login in uses.into_keys().flatten() {
        schemes.entry(login.name).or_insert(login.scheme);
    }
    document["components"] = json!({"securitySchemes": schemes});
}
