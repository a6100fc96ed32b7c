//! Tool search: BM25F over an index built at compile time, with a small general vocabulary.

mod build;
mod terms;
mod vocabulary;

use std::collections::{BTreeMap, HashMap};

pub(crate) use build::IndexBuilder;
pub use build::SearchText;
use serde::{Deserialize, Serialize};
use terms::{Analyser, is_unspaced};

const SYNONYM_WEIGHT: f32 = 0.55;
/// A lone Han character matches far too much to count like a word.
const CHARACTER_WEIGHT: f32 = 0.3;
/// The verb picks the method; it is the nouns that tell tools apart.
const VERB_WEIGHT: f32 = 0.6;
const METHOD_BOOST: f32 = 1.6;
/// How much it counts to match more of the query's words.
const BREADTH_EXPONENT: f32 = 0.2;
const MAX_QUERY_TERMS: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub struct SearchIndex {
    methods: Vec<String>,
    /// For each term, triples of: tool, its score there, and its share of that tool's summary and path.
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
        let groups: Vec<_> = vocabulary::SYNONYMS
            .lines()
            .map(|line| words(&mut analyser, line))
            .collect();

        let (verb, methods) = first_verb(&mut analyser, &terms).unzip();

        let mut totals: HashMap<usize, Match> = HashMap::new();
        for term in &terms {
            let is_lone_character = term.chars().count() == 1 && term.starts_with(is_unspaced);
            let weight = if verb == Some(term) { VERB_WEIGHT } else { 1.0 };
            let own_weight = weight
                * if is_lone_character {
                    CHARACTER_WEIGHT
                } else {
                    1.0
                };
            let synonyms = groups
                .iter()
                .filter(|group| group.contains(term))
                .flatten()
                .map(|word| (word, weight * SYNONYM_WEIGHT));
            for (tool, best) in self.best_matches([(term, own_weight)].into_iter().chain(synonyms))
            {
                let total = totals.entry(tool).or_default();
                total.score += best.score;
                total.coverage += best.coverage;
                total.breadth += own_weight;
            }
        }
        let scored = totals.into_iter().map(|(tool, total)| {
            let is_wanted = self
                .methods
                .get(tool)
                .zip(methods.as_ref())
                .is_some_and(|(own, wanted)| wanted.contains(&own.as_str()));
            let boost = if is_wanted { METHOD_BOOST } else { 1.0 };
            (
                tool,
                total.score
                    * boost
                    * (1.0 + total.coverage.min(1.0))
                    * total.breadth.powf(BREADTH_EXPONENT),
            )
        });
        let mut ranked: Vec<_> = scored.collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        ranked
    }

    /// A word and its synonyms count once: by whichever fits each tool best.
    fn best_matches<'a>(
        &self,
        words: impl Iterator<Item = (&'a String, f32)>,
    ) -> HashMap<usize, Match> {
        let mut best: HashMap<usize, Match> = HashMap::new();
        for (word, weight) in words {
            let (triples, _) = self
                .postings
                .get(word)
                .map_or(&[][..], Vec::as_slice)
                .as_chunks::<3>();
            for [tool, strength, share] in triples {
                let found = best.entry(*tool as usize).or_default();
                found.score = found.score.max(weight * *strength as f32 / 100.0);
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
    breadth: f32,
}

/// The term by which each word of a vocabulary line is known.
fn words(analyser: &mut Analyser, line: &str) -> Vec<String> {
    let term = |word| {
        let terms = analyser.terms(word);
        terms.get(2).or(terms.first()).cloned()
    };
    line.split_whitespace().filter_map(term).collect()
}

/// The query's first verb, and the methods that it asks for.
fn first_verb<'t>(
    analyser: &mut Analyser,
    terms: &'t [String],
) -> Option<(&'t String, Vec<&'static str>)> {
    let verbs = vocabulary::VERBS.map(|(method, line)| (method, words(analyser, line)));
    let methods_for = |term| {
        verbs
            .iter()
            .filter(move |(_, words)| words.contains(term))
            .map(|(method, _)| *method)
    };
    terms
        .iter()
        .map(|term| (term, methods_for(term).collect::<Vec<_>>()))
        .find(|(_, methods)| !methods.is_empty())
}
