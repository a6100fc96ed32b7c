//! The examples of one method and path, merged into one OpenAPI operation.

use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex::Regex;
use serde_json::{Map, Value, json};
use tenon_bundle::{
    Effect, Target,
    text::{folded, is_among, picks_a_record},
};

use super::{
    body::{ParsedBody, SeenBodies, SeenReplies},
    example::{Example, Pair, is_known},
    graphql::SentDocument,
    outline::ValueOutline,
    path::InferredPath,
    samples::{Sampler, is_protocol_name},
    secrets::is_secret_name,
};
use crate::{effect::effect, names::snake_case, prose::fixed_regex};

const REHEARSALS: &str = "dryrun preview simulate validate validateonly test testmode";
const MAX_NAMES_SHOWN: usize = 5;

/// Headers that a browser, a proxy or a tracer adds by itself.
static AMBIENT_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"(?i)^(?::|sec-|proxy-|x-forwarded-|x-b3-|x-datadog-|access-control-|postman-|x-newrelic)|^(?:content-type|accept|accept-encoding|accept-charset|authority|method|path|scheme|user-agent|origin|referer|cache-control|pragma|dnt|priority|purpose|upgrade-insecure-requests|if-none-match|if-modified-since|baggage|newrelic|date|x-client-data)$|trace|(?:request|correlation|transaction)-?id$",
    )
});
/// Query parameters that only defeat a cache.
const CACHE_BUSTERS: [&str; 4] = ["_", "_t", "_dc", "nocache"];

pub struct ObservedRoute {
    pub method: String,
    pub template: InferredPath,
    /// What follows the path and tells this route from others there: `?action=delete`.
    pub suffix: String,
    pub names: IndexSet<String>,
    /// What its requests send, if they are GraphQL.
    pub document: Option<SentDocument>,
    description: String,
    folder: String,
    examples: usize,
    path_values: Vec<ValueOutline>,
    query: SeenParameters,
    headers: SeenParameters,
    accept: Option<String>,
    bodies: SeenBodies,
    replies: SeenReplies,
}

/// The query parameters or the headers of a route.
#[derive(Default)]
struct SeenParameters {
    outline: ValueOutline,
    /// How many examples sent each name with each value that may be kept.
    uses: IndexMap<String, IndexMap<String, usize>>,
    /// How many examples gave each name a value.
    given: IndexMap<String, usize>,
}

impl ObservedRoute {
    pub fn new(method: &str, template: InferredPath, suffix: String) -> Self {
        Self {
            method: method.to_owned(),
            path_values: template
                .variables
                .iter()
                .map(|_| ValueOutline::default())
                .collect(),
            template,
            suffix,
            names: IndexSet::new(),
            document: None,
            description: String::new(),
            folder: String::new(),
            examples: 0,
            query: SeenParameters::default(),
            headers: SeenParameters::default(),
            accept: None,
            bodies: SeenBodies::default(),
            replies: SeenReplies::default(),
        }
    }

    /// `path_values` are what the example has in the place of each variable.
    pub fn add(
        &mut self,
        example: &Example<'_>,
        path_values: &[Pair],
        body: Option<&ParsedBody>,
        sampler: Sampler<'_>,
    ) {
        let secrets = sampler.secrets;
        self.examples += 1;
        if !example.name.is_empty() {
            self.names.insert(secrets.scrub(&example.name));
        }
        if self.description.is_empty() {
            self.description = secrets.scrub(&example.description);
        }
        if self.folder.is_empty() {
            self.folder = secrets.scrub(&example.folder);
        }
        for (outline, value) in self.path_values.iter_mut().zip(path_values) {
            outline.add_text(&value.name, &value.value, sampler);
            outline.describe(value, sampler);
        }

        let mut query = example.address.query.clone();
        query.retain(|pair| !CACHE_BUSTERS.contains(&pair.name.as_str()) && is_known(&pair.name));
        self.query.add(&query, sampler);
        let mut headers = IndexMap::new();
        for header in &example.headers {
            if is_for_the_api(header, example.is_recorded) {
                let name = self.headers.spelling(&header.name);
                headers.insert(
                    name.clone(),
                    Pair {
                        name,
                        ..header.clone()
                    },
                );
            }
        }
        self.headers
            .add(&Vec::from_iter(headers.into_values()), sampler);
        if let Some(accept) = example.header("accept")
            && !accept.contains([',', '*', '{'])
        {
            self.accept.get_or_insert_with(|| accept.to_owned());
        }

        if let (Some(stated), Some(parsed)) = (&example.body, body) {
            self.bodies.add(&stated.media_type, parsed, sampler);
        }
        if let Some(reply) = &example.reply {
            self.replies.add(reply, secrets);
        }
    }

    /// The OpenAPI operation. `id` is its `operationId`, if it has a name of its own.
    pub fn describe(&self, id: Option<String>) -> Value {
        let mut operation = Map::new();
        operation.extend(id.map(|id| ("operationId".to_owned(), id.into())));
        if !self.names.is_empty() {
            let names = self.names.iter().take(MAX_NAMES_SHOWN).map(String::as_str);
            operation.insert(
                "summary".into(),
                names.collect::<Vec<_>>().join("; ").into(),
            );
        }
        if !self.description.is_empty() {
            operation.insert("description".into(), self.description.as_str().into());
        }
        if !self.folder.is_empty() {
            operation.insert("tags".into(), json!([self.folder]));
        }
        let parameters = self.parameters();
        if !parameters.is_empty() {
            operation.insert("parameters".into(), parameters.into());
        }
        if let Some(body) = self.bodies.describe(self.examples) {
            operation.insert("requestBody".into(), body);
        }
        operation.insert("responses".into(), self.replies.describe());
        let mut operation = operation.into();
        if let Some(document) = &self.document {
            document.describe(&mut operation);
        }
        operation
    }

    fn parameters(&self) -> Vec<Value> {
        let path = format!("{}{}", self.template.text, self.suffix);
        let effect = effect(None, &self.method, &path);
        let writes = effect != Effect::Read;
        // A new record needs no bounds, unless the example only rehearsed it.
        let may_be_bounded = |name: &str| {
            self.method != "POST"
                || effect == Effect::Destructive
                || is_among(REHEARSALS, &folded(name))
        };
        // No example shows what the write does without it. `?status=draft` may be all that bounds it.
        let is_needed = |seen: &SeenParameters, name: &str| {
            writes && seen.given.get(name) == Some(&self.examples) && !is_secret_name(name)
        };
        let mut parameters = Vec::new();
        for (variable, outline) in self.template.variables.iter().zip(&self.path_values) {
            let schema = outline.schema(false);
            parameters.push(parameter(&variable.name, "path", true, schema));
        }
        for (name, outline) in self.query.outline.fields() {
            // A filter that every example has is still the caller's to choose.
            let constant = self.query.constant(name, self.examples);
            parameters.push(match constant.filter(|_| is_protocol_name(name)) {
                Some(value) => constant_parameter(name, "query", value),
                None => query_parameter(
                    name,
                    is_needed(&self.query, name) && may_be_bounded(name),
                    outline,
                ),
            });
        }
        for (name, outline) in self.headers.outline.fields() {
            let constant = self.headers.constant(name, self.examples);
            let is_a_choice = writes && picks_a_record(name);
            let required = is_a_choice && is_needed(&self.headers, name) && !is_per_request(name);
            parameters.push(
                match constant.filter(|_| !is_per_request(name) && !is_a_choice) {
                    Some(value) => constant_parameter(name, "header", value),
                    None => parameter(name, "header", required, outline.schema(false)),
                },
            );
        }
        if let Some(accept) = &self.accept {
            parameters.push(constant_parameter("Accept", "header", accept));
        }
        parameters
    }
}

impl SeenParameters {
    fn add(&mut self, pairs: &[Pair], sampler: Sampler<'_>) {
        self.outline.add_pairs(pairs, sampler);
        let with_values = pairs
            .iter()
            .filter(|it| !it.is_disabled && !it.value.is_empty());
        // `filter[0][status]` may be offered whole, as `filter`.
        let names: IndexSet<&str> = with_values
            .flat_map(|it| it.name.split('[').take(1).chain([it.name.as_str()]))
            .collect();
        for name in names {
            *self.given.entry(name.to_owned()).or_default() += 1;
        }
        for pair in pairs
            .iter()
            .filter(|pair| !pair.is_disabled && is_known(&pair.value))
        {
            if let Some(value) = sampler.sample(&pair.name, &pair.value) {
                let values = self.uses.entry(pair.name.clone()).or_default();
                *values.entry(value).or_default() += 1;
            }
        }
    }

    /// A header's name as an earlier example wrote it, in whatever letter case.
    fn spelling(&self, name: &str) -> String {
        let mut known = self.outline.fields().map(|(known, _)| known.as_str());
        known
            .find(|known| known.eq_ignore_ascii_case(name))
            .unwrap_or(name)
            .to_owned()
    }

    /// The value that all of the route's examples sent.
    fn constant(&self, name: &str, examples: usize) -> Option<&str> {
        let (value, uses) = self.uses.get(name)?.first()?;
        (*uses == examples).then_some(value)
    }
}

fn is_for_the_api(header: &Pair, is_recorded: bool) -> bool {
    let name = &header.name;
    let target = Target::Parameter(tenon_bundle::Location::Header, name.clone());
    let is_the_browsers = is_recorded && name.eq_ignore_ascii_case("accept-language");
    let is_valid = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_valid && !is_the_browsers && !AMBIENT_HEADER.is_match(name) && !target.is_framing_header()
}

/// Headers whose sample would be wrong for any other request.
fn is_per_request(name: &str) -> bool {
    let name = snake_case(name);
    let words = ["if_", "idempoten", "time", "nonce", "range", "slug", "md5"];
    words.iter().any(|word| name.contains(word))
}

fn parameter(name: &str, location: &str, required: bool, schema: Value) -> Value {
    let mut parameter = json!({"name": name, "in": location});
    if required {
        parameter["required"] = true.into();
    }
    parameter["schema"] = schema;
    parameter
}

fn query_parameter(name: &str, required: bool, outline: &ValueOutline) -> Value {
    let mut parameter = parameter(name, "query", required, outline.schema(false));
    if let Some(encoding) = outline.encoding() {
        parameter["style"] = encoding["style"].clone();
    }
    parameter
}

/// A parameter that is sent without being asked for, since it can have only one value.
fn constant_parameter(name: &str, location: &str, value: &str) -> Value {
    let schema = json!({"type": "string", "enum": [value], "default": value});
    parameter(name, location, true, schema)
}
