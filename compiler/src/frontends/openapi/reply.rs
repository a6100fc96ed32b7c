//! What an operation answers when it succeeds: its formats, its shape and its headers.

use indexmap::IndexMap;
use serde_json::Value;
use tenon_bundle::{Shape, ShapeId, Type};

use super::{OpenapiReader, entries, media, text};
use crate::source::reference;

/// Other ways to write the data that JSON holds. A model gains nothing by asking for one.
const SERIALISATIONS: [&str; 10] = [
    "json",
    "xml",
    "yaml",
    "protobuf",
    "cbor",
    "msgpack",
    "smile",
    "javascript",
    "html",
    "plain",
];

#[derive(Default)]
pub struct DescribedReply {
    /// The `Accept` header, unless the model chooses a format.
    pub accept: Option<String>,
    /// The shape of the JSON.
    pub shape: Option<ShapeId>,
    pub headers: Vec<String>,
    /// What the model may pass as `Accept`, where there is a real choice.
    pub formats: Option<Shape>,
}

/// One media type of a response.
struct ReplyFormat<'d> {
    media_type: &'d str,
    schema: Option<&'d Value>,
}

impl<'d> OpenapiReader<'d> {
    pub(super) fn reply(&mut self, operation: &'d Value) -> DescribedReply {
        let mut reply = DescribedReply::default();
        let Some(responses) = self.references.resolve(&operation["responses"]) else {
            return reply;
        };
        let mut successes = Vec::new();
        for (status, response) in entries(responses) {
            if status.starts_with('2') {
                successes.extend(self.references.resolve(response));
            }
        }
        // Beside a success, even an empty one, `default` describes the failures.
        let mut fallback = None;
        if let Some(default) = responses.get("default")
            && !successes.iter().any(|response| has_content(response))
        {
            fallback = self.references.resolve(default);
            if successes.is_empty() && !fallback.is_some_and(describes_an_error) {
                successes.extend(fallback);
            }
        }
        reply.headers = header_names(&successes);

        // Swagger says the formats apart from the schema, which a download seldom has.
        let names_formats = responses.get("200").is_some()
            && !self.swagger_media_types(operation, "produces").is_empty();
        let described = successes.iter().find(|response| has_content(response));
        let success = described
            .or(successes.first().filter(|_| names_formats))
            .copied();
        let Some(response) = success.or(fallback.filter(|response| has_content(response))) else {
            return reply;
        };
        let offers = self.offers(operation, response);
        let json = preferred_json(&offers);
        let preferred = json.or(offers.first());
        if let Some(preferred) = preferred
            && media::is_concrete(preferred.media_type)
        {
            // Anything else stays acceptable: a spec that is wrong about this must not cause a 406.
            reply.accept = Some(format!("{}, */*;q=0.1", preferred.media_type.trim()));
        }
        if success.is_none() {
            return reply;
        }
        let wildcard = offers.iter().find(|offer| offer.media_type == "*/*");
        if let Some(schema) = json.or(wildcard).and_then(|offer| offer.schema) {
            reply.shape = Some(self.schemas.shape_of(schema));
        }
        reply.formats = preferred.and_then(|preferred| choice_of_format(&offers, preferred));
        reply
    }

    fn offers(&self, operation: &'d Value, response: &'d Value) -> Vec<ReplyFormat<'d>> {
        let mut offers = Vec::new();
        if let Some(content) = response.get("content") {
            for (media_type, media) in entries(content) {
                let schema = media.get("schema");
                offers.push(ReplyFormat { media_type, schema });
            }
            return offers;
        }
        let produces = self.swagger_media_types(operation, "produces");
        for media_type in produces.into_iter().chain(["*/*"]) {
            let schema = response.get("schema");
            offers.push(ReplyFormat { media_type, schema });
        }
        offers
    }
}

fn has_content(response: &Value) -> bool {
    response.get("schema").is_some() || entries(&response["content"]).next().is_some()
}

/// With no success beside it, `default` is the success for some generators and the error for others.
fn describes_an_error(response: &Value) -> bool {
    let mut clues = vec![text(&response["description"])];
    let medias = entries(&response["content"]).map(|(_, media)| media);
    for media in medias.chain([response]) {
        clues.extend(reference(&media["schema"]).map(text));
    }
    clues.extend(entries(&response["content"]).map(|(media_type, _)| media_type.into()));
    let clues = clues.join(" ").to_lowercase();
    ["error", "problem"].iter().any(|word| clues.contains(word)) && !clues.contains("success")
}

fn header_names(responses: &[&Value]) -> Vec<String> {
    let mut names = IndexMap::new();
    for response in responses {
        for (name, _) in entries(&response["headers"]) {
            names.entry(name.to_lowercase()).or_insert(name.clone());
        }
    }
    names.into_values().collect()
}

fn preferred_json<'a, 'd>(offers: &'a [ReplyFormat<'d>]) -> Option<&'a ReplyFormat<'d>> {
    offers
        .iter()
        .filter(|offer| media::is_json(offer.media_type))
        .min_by_key(|offer| !offer.media_type.starts_with(media::JSON))
}

/// The preferred format, and those that hold something else, such as a PDF or CSV.
fn choice_of_format(offers: &[ReplyFormat<'_>], preferred: &ReplyFormat<'_>) -> Option<Shape> {
    if !media::is_concrete(preferred.media_type) {
        return None;
    }
    let mut formats = IndexMap::from([(
        media::essence(preferred.media_type),
        preferred.media_type.trim(),
    )]);
    for offer in offers {
        let kind = media::essence(offer.media_type);
        let is_the_same_data = media::is_json(preferred.media_type)
            && SERIALISATIONS.iter().any(|name| kind.ends_with(name))
            && (offer.schema == preferred.schema || media::is_json(&kind));
        if media::is_concrete(offer.media_type) && !is_the_same_data {
            formats.entry(kind).or_insert(offer.media_type.trim());
        }
    }
    if formats.len() < 2 {
        return None;
    }
    let words = "The format of the reply. The first is the default.";
    Some(Shape {
        choices: formats.into_values().map(Value::from).collect(),
        ..Shape::of_type(Type::String).described(words)
    })
}
