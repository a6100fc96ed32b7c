//! Picks the one host that a file of examples is about.
//!
//! A connector sends its login to each of its servers, so a request to any other is left out.

use indexmap::IndexMap;
use tenon_bundle::text::counted;

use super::example::{Example, ExampleUrl};
use crate::{
    diagnostics::{Code, Diagnostic},
    frontends::SpecInput,
};

/// The variable that picks a host.
pub const HOST: &str = "host";

const MAX_HOSTS_SHOWN: usize = 12;

/// Removes the examples for other hosts, and says so. A recording's host is never guessed.
pub fn keep_one(
    examples: &mut Vec<Example<'_>>,
    reading: &SpecInput<'_>,
) -> Result<(), Diagnostic> {
    let mut counts: IndexMap<String, usize> = IndexMap::new();
    for example in examples.iter() {
        *counts
            .entry(host_of(&example.address).to_owned())
            .or_default() += 1;
    }
    counts.sort_by(|_, one, _, other| other.cmp(one));
    let Some(commonest) = counts.keys().next().filter(|_| counts.len() > 1) else {
        return Ok(());
    };
    let wishes = [reading.vars.get(HOST).map(String::as_str), reading.base_url];
    let mut wished = wishes.into_iter().flatten().map(ExampleUrl::parse);
    let wished = wished.find_map(|wish| counts.get_key_value(host_of(&wish)));
    let chosen = match wished {
        Some((host, _)) => host,
        None if examples.iter().all(|example| example.is_recorded) => {
            let message = format!("the requests go to several hosts: {}", listed(&counts, ""));
            let fault = Code::InvalidValue.at(reading.spec.start(), message);
            return Err(fault.hint(format!(
                "say which is the API, as in --set {HOST}={commonest}"
            )));
        }
        None => {
            let stray = examples
                .iter()
                .find(|each| host_of(&each.address) != commonest);
            let message = format!(
                "the API is taken to be at {commonest}, which leaves out {}",
                listed(&counts, commonest)
            );
            let place = stray.map_or(reading.spec.start(), |stray| stray.place);
            let hint =
                format!("each host needs a connector of its own; pick one with --set {HOST}=");
            reading
                .diagnostics
                .push(Code::OtherHost.at(place, message).hint(hint + "HOST"));
            commonest
        }
    };
    examples.retain(|example| host_of(&example.address) == chosen);
    Ok(())
}

/// The host and its port.
fn host_of(address: &ExampleUrl) -> &str {
    address.origin.rsplit("://").next().unwrap_or_default()
}

fn listed(counts: &IndexMap<String, usize>, except: &str) -> String {
    let mut parts = Vec::new();
    for (host, count) in counts.iter().filter(|(host, _)| *host != except) {
        parts.push(format!("{host} ({})", counted(*count, "request")));
    }
    if parts.len() > MAX_HOSTS_SHOWN {
        let rest = parts.split_off(MAX_HOSTS_SHOWN);
        parts.push(format!("and {} more", rest.len()));
    }
    parts.join(", ")
}
