//! References by `$id` and `$anchor` (JSON Schema 2020-12, section 8.2).
//!
//! Under an `$id`, `#` means that schema and not the document. Few specs use identifiers, so they
//! are looked for in the spec's main file only, and only if its text names one.

use std::{collections::HashMap, rc::Rc};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::entries;
use crate::{
    diagnostics::Place,
    source::{Document, reference},
};

/// Stands for the document itself, wherever it came from. Nothing is fetched from here.
const DOCUMENT: &str = "tenon://document/";

/// For each `$ref` string that names an identified schema or a part of one, what it points at.
pub fn targets(spec: &Document) -> HashMap<Place, &Value> {
    let mut targets = HashMap::new();
    if !spec.text.contains("$id") && !spec.text.contains("$anchor") {
        return targets;
    }
    let Ok(document) = Url::parse(DOCUMENT) else {
        return targets;
    };
    let mut identified: HashMap<Url, &Value> = HashMap::new();
    let mut links = Vec::new();
    let mut pending = vec![(&spec.root, Rc::new(document))];
    while let Some((node, mut base)) = pending.pop() {
        if let Some(id) = node["$id"].as_str()
            && let Some(own) = absolute(&base, id)
        {
            identified.insert(own.clone(), node);
            // Draft 7 writes an anchor as `$id: "#name"`, which starts no new scope.
            if own.fragment().is_none() {
                base = Rc::new(own);
            }
        }
        if let Some(anchor) = node["$anchor"].as_str()
            && let Some(own) = absolute(&base, &format!("#{anchor}"))
        {
            identified.insert(own, node);
        }
        if let Some(link) = reference(node)
            && let Some(address) = absolute(&base, link.as_str().unwrap_or_default())
        {
            links.push((link, address));
        }
        let fields = entries(node).map(|(_, value)| value);
        for child in fields.chain(node.as_array().into_iter().flatten()) {
            pending.push((child, Rc::clone(&base)));
        }
    }
    for (link, address) in links {
        if let Some(target) = find(&identified, address) {
            targets.insert(link.into(), target);
        }
    }
    targets
}

fn absolute(base: &Url, reference: &str) -> Option<Url> {
    let mut url = base.join(reference).ok()?;
    if url.fragment() == Some("") {
        url.set_fragment(None);
    }
    Some(url)
}

fn find<'d>(identified: &HashMap<Url, &'d Value>, mut address: Url) -> Option<&'d Value> {
    if let Some(whole) = identified.get(&address) {
        return Some(whole);
    }
    let pointer = percent_decode_str(address.fragment()?)
        .decode_utf8_lossy()
        .into_owned();
    address.set_fragment(None);
    identified.get(&address)?.pointer(&pointer)
}
