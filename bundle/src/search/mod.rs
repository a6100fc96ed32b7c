//! Tool search: BM25F over an index built at compile time, with a small general vocabulary.

mod terms;
mod vocabulary;

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use terms::{Analyser, is_unspaced};

const SATURATION: f32 = 1.5;
const SYNONYM_WEIGHT: f32 = 0.55;
/// A lone Han character matches far too much to count like a word.
const CHARACTER_WEIGHT: f32 = 0.3;
const METHOD_BOOST: f32 = 1.3;
/// How much it counts that the query accounts for a tool's whole summary.
const COVERAGE_BOOST: f32 = 0.6;
const MAX_QUERY_TERMS: usize = 128;

/// The weight of each field of [`SearchText`], and how much its length counts against it.
const FIELDS: [(f32, f32); 6] = [(1.5, 0.7), (3.0, 0.7), (1.5, 0.7), (1.0, 0.3), (0.7, 0.7), (0.4, 0.3)];
const SUMMARY: usize = 1;

/// What is indexed of one tool.
pub struct SearchText<'a> {
    /// The HTTP method, or the one that says the same for another protocol.
    pub method: &'a str,
    pub name: &'a str,
    pub summary: &'a str,
    pub path: &'a str,
    pub tags: &'a str,
    pub description: &'a str,
    pub arguments: &'a str,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SearchIndex {
    methods: Vec<String>,
    /// For each term, triples of: tool, its weight there, and its share of that tool's summary.
    /// The last two are in hundredths.
    postings: BTreeMap<String, Vec<u32>>,
}

impl SearchIndex {
    /// Every tool that matches, best first, with its score.
    pub fn search(&self, query: &str) -> Vec<(usize, f32)> {
        let mut analyser = Analyser::default();
        let mut terms = analyser.terms(query);
        terms.truncate(MAX_QUERY_TERMS);
        let mut seen = std::collections::HashSet::new();
        terms.retain(|term| seen.insert(term.clone()));
        let groups: Vec<_> = vocabulary::SYNONYMS.lines().map(|line| words(&mut analyser, line)).collect();

        let mut totals: HashMap<usize, Match> = HashMap::new();
        for term in &terms {
            let related = groups.iter().filter(|group| group.contains(term)).flatten();
            for (tool, best) in self.best_matches(term, related) {
                let total = totals.entry(tool).or_default();
                total.score += best.score;
                total.coverage += best.coverage;
            }
        }
        let methods = wanted_methods(&mut analyser, &terms);
        let scored = totals.into_iter().map(|(tool, total)| {
            let wanted = self.methods.get(tool).is_some_and(|method| methods.contains(&method.as_str()));
            let boost = if wanted { METHOD_BOOST } else { 1.0 };
            (tool, total.score * boost * (1.0 + COVERAGE_BOOST * total.coverage.min(1.0)))
        });
        let mut ranked: Vec<_> = scored.collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        ranked
    }

    /// A word and its synonyms count once: by whichever fits each tool best.
    fn best_matches<'a>(
        &self,
        term: &'a String,
        synonyms: impl Iterator<Item = &'a String>,
    ) -> HashMap<usize, Match> {
        let lone_character = term.chars().count() == 1 && term.starts_with(is_unspaced);
        let own_weight = if lone_character { CHARACTER_WEIGHT } else { 1.0 };
        let mut best: HashMap<usize, Match> = HashMap::new();
        for (word, weight) in
            [(term, own_weight)].into_iter().chain(synonyms.map(|word| (word, SYNONYM_WEIGHT)))
        {
            let (triples, _) = self.postings.get(word).map_or(&[][..], Vec::as_slice).as_chunks::<3>();
            let (all, matching) = (self.methods.len() as f32, triples.len() as f32);
            let rarity = (1.0 + (all - matching + 0.5) / (matching + 0.5)).ln();
            for [tool, strength, share] in triples {
                let found = best.entry(*tool as usize).or_default();
                found.score = found.score.max(weight * rarity * *strength as f32 / 100.0);
                found.coverage = found.coverage.max(*share as f32 / 100.0);
            }
        }
        best
    }
}

#[derive(Default)]
struct Match {
    score: f32,
    coverage: f32,
}

/// The term by which each word of a vocabulary line is known.
fn words(analyser: &mut Analyser, line: &str) -> Vec<String> {
    let term = |word| {
        let terms = analyser.terms(word);
        terms.get(2).or(terms.first()).cloned()
    };
    line.split_whitespace().filter_map(term).collect()
}

/// The methods that the query's first verb asks for.
fn wanted_methods(analyser: &mut Analyser, terms: &[String]) -> Vec<&'static str> {
    let verbs = vocabulary::VERBS.map(|(method, line)| (method, words(analyser, line)));
    let methods_for =
        |term| verbs.iter().filter(move |(_, words)| words.contains(term)).map(|(method, _)| *method);
    terms
        .iter()
        .map(|term| methods_for(term).collect::<Vec<_>>())
        .find(|methods| !methods.is_empty())
        .unwrap_or_default()
}

#[derive(Default)]
pub(crate) struct IndexBuilder {
    analyser: Analyser,
    methods: Vec<String>,
    lengths: Vec<[u16; FIELDS.len()]>,
    /// For each term, the tools that hold it and how often in each field.
    counts: HashMap<String, Vec<(usize, [u16; FIELDS.len()])>>,
}

impl IndexBuilder {
    pub fn add(&mut self, text: &SearchText<'_>) {
        let tool = self.methods.len();
        let mut lengths = [0_u16; FIELDS.len()];
        let fields = [text.name, text.summary, text.path, text.tags, text.description, text.arguments];
        for (field, words) in fields.into_iter().enumerate() {
            self.analyser.each_term(words, |term| {
                lengths[field] = lengths[field].saturating_add(1);
                let count = |tools: &mut Vec<(usize, [u16; FIELDS.len()])>| {
                    if tools.last().is_none_or(|(last, _)| *last != tool) {
                        tools.push((tool, [0; FIELDS.len()]));
                    }
                    if let Some((_, counts)) = tools.last_mut() {
                        counts[field] = counts[field].saturating_add(1);
                    }
                };
                match self.counts.get_mut(term) {
                    Some(tools) => count(tools),
                    None => count(self.counts.entry(term.to_owned()).or_default()),
                }
            });
        }
        self.methods.push(text.method.to_owned());
        self.lengths.push(lengths);
    }

    pub fn finish(self) -> SearchIndex {
        let average: [f32; FIELDS.len()] = std::array::from_fn(|field| {
            let total: usize = self.lengths.iter().map(|lengths| usize::from(lengths[field])).sum();
            (total as f32 / self.lengths.len().max(1) as f32).max(1.0)
        });
        let triple = |(tool, counts): (usize, [u16; FIELDS.len()])| {
            let lengths = self.lengths[tool].map(f32::from);
            let in_field = |(field, (weight, damping)): (usize, (f32, f32))| {
                weight * f32::from(counts[field])
                    / (1.0 - damping + damping * lengths[field] / average[field])
            };
            let frequency: f32 = FIELDS.into_iter().enumerate().map(in_field).sum();
            let strength = frequency * (SATURATION + 1.0) / (frequency + SATURATION);
            let share = f32::from(counts[SUMMARY]) / lengths[SUMMARY].max(1.0);
            [tool as u32, (strength * 100.0).ceil() as u32, (share * 100.0) as u32]
        };
        let postings =
            self.counts.into_iter().map(|(term, tools)| (term, tools.into_iter().flat_map(triple).collect()));
        SearchIndex { postings: postings.collect(), methods: self.methods }
    }
}
