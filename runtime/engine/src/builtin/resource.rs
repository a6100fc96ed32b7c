//! Says what a tool works on, where its name cannot.
//!
//! A name that was too long, or that several operations shared, ends in a digest. Such tools often
//! share their summary too ("Get entity by key"), and then nothing else would tell them apart.

use tenon_bundle::{Entry, route};

const DIGEST_LENGTH: usize = 6;
/// The end of a path says the most.
const SEGMENTS_SHOWN: usize = 3;

/// The tool's summary for a search hit.
pub(super) fn summary(public_name: &str, entry: &Entry) -> String {
    let resource = resource(entry.operation.route());
    if !ends_in_digest(public_name) || entry.summary.contains(&resource) {
        return entry.summary.clone();
    }
    format!("{} ({resource})", entry.summary)
        .trim_start()
        .to_owned()
}

/// The tool's description. The operation goes first, since clients cut long descriptions.
pub(super) fn description(public_name: &str, entry: &Entry, description: String) -> String {
    if !ends_in_digest(public_name) || description.contains(entry.operation.as_str()) {
        return description;
    }
    format!("{}: {description}", entry.operation)
}

fn ends_in_digest(name: &str) -> bool {
    let Some((_, end)) = name.rsplit_once('_') else {
        return false;
    };
    end.len() == DIGEST_LENGTH && end.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// `/Orders('{id}')/lines/{line}` gives `Orders/lines`.
fn resource(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        let without_key = segment.split('(').next().unwrap_or_default();
        if !without_key.is_empty() && route::variables(without_key).next().is_none() {
            segments.push(without_key);
        }
    }
    segments[segments.len().saturating_sub(SEGMENTS_SHOWN)..].join("/")
}
