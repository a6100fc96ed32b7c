//! `search_tools`: the tools and the passages of the guide that fit some phrasings of a task.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};
use tenon_bundle::{Entry, Passage};

use super::{Given, resource};
use crate::{Caller, Connector, Engine, Failure, answer::Data, gate::Gate};

const DEFAULT_HITS: usize = 10;
const PASSAGES_SHOWN: usize = 2;
const TAGS_SHOWN: usize = 60;

pub(super) fn answer(gate: Gate<'_>, given: &Given) -> Result<Data, Failure> {
    let queries = given.texts("queries", "query");
    if queries.is_empty() {
        return Err(Failure::invalid(
            "give `queries`: one to four phrasings of what you want to do",
        ));
    }
    let limit = given.number("limit").unwrap_or(DEFAULT_HITS);
    let mut tool_lists = Vec::new();
    let mut passage_lists = Vec::new();
    for query in queries {
        let mut hits = Vec::new();
        for (name, entry) in gate.engine.search(gate.caller, query, limit) {
            let summary = resource::summary(&name, entry);
            hits.push(json!({"name": name, "operation": entry.operation, "summary": summary, "effect": entry.effect}));
        }
        tool_lists.push(hits);
        passage_lists.push(search_guides(gate, query));
    }
    let tools = take_turns(&tool_lists, limit);
    let passages = take_turns(&passage_lists, PASSAGES_SHOWN);

    let mut answer = json!({"tools": tools});
    if !passages.is_empty() {
        answer["guide"] = passages.into();
    }
    if tools.is_empty() {
        explain_no_match(gate, &mut answer);
    }
    Ok(Data::Json(answer))
}

/// Each list gives its best that is not taken yet, in turn. Adding up ranks would favour what
/// every phrasing finds a little over what one phrasing names exactly.
fn take_turns(lists: &[Vec<Value>], limit: usize) -> Vec<Value> {
    let mut taken = Vec::new();
    for _ in 0..limit {
        for list in lists {
            if let Some(best) = list.iter().find(|item| !taken.contains(*item)) {
                taken.push(best.clone());
            }
        }
        if taken.len() >= limit {
            break;
        }
    }
    taken.truncate(limit);
    taken
}

fn search_guides(gate: Gate<'_>, query: &str) -> Vec<Value> {
    let mut found: Vec<(f32, &Connector, &Passage)> = Vec::new();
    for connector in &gate.engine.connectors {
        let Ok(index) = connector.search_index() else {
            continue;
        };
        let passages = index.search_guide(query);
        if passages.is_empty() || !may_use_any(gate, connector) {
            continue;
        }
        for (passage, score) in passages {
            found.push((score, connector, passage));
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut shown = Vec::new();
    for (_, connector, passage) in found.into_iter().take(PASSAGES_SHOWN) {
        let mut passage = json!(passage);
        if gate.engine.connectors.len() > 1 {
            passage["connector"] = connector.name().into();
        }
        shown.push(passage);
    }
    shown
}

/// A connector that is closed to the caller keeps its guide to itself.
fn may_use_any(gate: Gate<'_>, connector: &Connector) -> bool {
    let entries = connector.entries().unwrap_or_default();
    entries
        .iter()
        .any(|entry| gate.engine.allows(gate.caller, connector, entry))
}

/// Gives the model the words that would have matched: the language, and the biggest areas.
fn explain_no_match(gate: Gate<'_>, answer: &mut Value) {
    let mut tools_by_tag: IndexMap<&str, usize> = IndexMap::new();
    for (connector, entry) in gate.engine.tools() {
        if !entry.tag.is_empty() && gate.engine.allows(gate.caller, connector, entry) {
            *tools_by_tag.entry(&entry.tag).or_default() += 1;
        }
    }
    tools_by_tag.sort_by(|_, a, _, b| b.cmp(a));
    let languages = gate.engine.languages();
    if !languages.is_empty() {
        answer["language"] = languages.into();
    }
    answer["tags"] = tools_by_tag.into_keys().take(TAGS_SHOWN).collect();
    answer["hint"] =
        "Nothing matched. Search does not translate: use the API's own language and terms.".into();
}

impl Engine {
    /// The best tools that the caller may use, with their names.
    pub fn search(&self, caller: &Caller, query: &str, limit: usize) -> Vec<(String, &Entry)> {
        let mut hits = Vec::new();
        for connector in &self.connectors {
            let mut ranked = self.ranked_tools(connector, query.trim());
            ranked.retain(|(entry, _)| self.allows(caller, connector, entry));
            for (entry, score) in ranked.into_iter().take(limit) {
                hits.push((score, connector, entry));
            }
        }
        hits.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut named = Vec::new();
        for (_, connector, entry) in hits.into_iter().take(limit) {
            named.push((self.public_name(connector, &entry.name), entry));
        }
        named
    }

    /// One connector's matches with their scores, best first. A tool's very name beats any score.
    fn ranked_tools<'c>(&self, connector: &'c Connector, query: &str) -> Vec<(&'c Entry, f32)> {
        let (Ok(index), Ok(entries)) = (connector.search_index(), connector.entries()) else {
            return Vec::new();
        };
        let mut ranked = Vec::new();
        let mut exact = None;
        if let Some((owner, position)) = self.lookup(query)
            && std::ptr::eq(owner.as_ref(), connector)
            && let Some(entry) = entries.get(position)
        {
            ranked.push((entry, f32::MAX));
            exact = Some(position);
        }
        for (position, score) in index.search(query) {
            if Some(position) != exact
                && let Some(entry) = entries.get(position)
            {
                ranked.push((entry, score));
            }
        }
        ranked
    }

    /// The languages of the APIs' references, such as `English or Chinese`. Empty if none is known.
    pub(super) fn languages(&self) -> String {
        const SHOWN: usize = 3;
        let mut languages = IndexSet::new();
        for connector in &self.connectors {
            let language = connector.bundle.manifest.language.as_str();
            if !language.is_empty() && languages.len() < SHOWN {
                languages.insert(language);
            }
        }
        Vec::from_iter(languages).join(" or ")
    }
}
