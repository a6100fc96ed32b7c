//! Tool search: BM25F over an index built at compile time, with a small general vocabulary.
//!
//! There is no model in it. A caller that gives a few phrasings of its task finds far more than
//! embeddings did, and costs nothing to ship.

mod acronyms;
mod build;
mod query;
mod terms;
mod vocabulary;

use std::collections::{BTreeMap, HashMap};

use acronyms::Acronyms;
pub use build::{IndexBuilder, SearchText};
use query::{Query, Term};
use serde::{Deserialize, Serialize};

const METHOD_BOOST: f32 = 1.6;
/// How much it counts to match more of the query's words.
const BREADTH_EXPONENT: f32 = 0.6;

/// Finds a connector's tools, and the passages of its guide.
#[derive(Default, Serialize, Deserialize)]
pub struct SearchIndex {
    methods: Vec<String>,
    postings: Postings,
    #[serde(default)]
    acronyms: Acronyms,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    passages: Vec<Passage>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    passage_postings: Postings,
}

/// For each term, triples of: a document, the term's score there, and its share of that document's
/// summary and path. The last two are in hundredths.
type Postings = BTreeMap<String, Vec<u32>>;

/// A part of what the spec says about the API as a whole, or about one of its areas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The heading that it stands under.
    pub title: String,
    /// Plain text.
    pub text: String,
}

impl SearchIndex {
    /// For an index of things that are known only at run time, such as a database's tables.
    pub fn builder() -> IndexBuilder {
        IndexBuilder::default()
    }

    /// Every tool that matches, best first, with its score.
    pub fn search(&self, query: &str) -> Vec<(usize, f32)> {
        let query = Query::parse(query, self);
        let mut ranked = Vec::new();
        for (tool, found) in matches(&self.postings, &query.terms) {
            let boost = match self.methods.get(tool) {
                Some(method) if query.methods.contains(&method.as_str()) => METHOD_BOOST,
                _ => 1.0,
            };
            ranked.push((tool, found.strength() * boost));
        }
        best_first(ranked)
    }

    /// The passages that hold at least half of what the query is about, best first, with their scores.
    pub fn search_guide(&self, query: &str) -> Vec<(&Passage, f32)> {
        let mut terms = Query::parse(query, self).terms;
        terms.retain(|term| !term.is_verb);
        let whole_breadth: f32 = terms.iter().map(|term| term.weight).sum();
        let mut ranked = Vec::new();
        for (position, found) in matches(&self.passage_postings, &terms) {
            if found.breadth >= whole_breadth / 2.0 {
                ranked.push((position, found.strength()));
            }
        }
        let mut passages = Vec::new();
        for (position, score) in best_first(ranked) {
            if let Some(passage) = self.passages.get(position) {
                passages.push((passage, score));
            }
        }
        passages
    }
}

/// How one document fits a query.
#[derive(Default)]
struct Match {
    score: f32,
    /// How much of the document's summary and path the query accounts for.
    coverage: f32,
    /// How much of the query the document accounts for.
    breadth: f32,
}

impl Match {
    fn strength(&self) -> f32 {
        self.score * (1.0 + self.coverage.min(1.0)) * self.breadth.powf(BREADTH_EXPONENT)
    }
}

fn matches(postings: &Postings, terms: &[Term]) -> HashMap<usize, Match> {
    let mut totals: HashMap<usize, Match> = HashMap::new();
    for term in terms {
        for (document, best) in best_matches(postings, term) {
            let total = totals.entry(document).or_default();
            total.score += best.score;
            total.coverage += best.coverage;
            total.breadth += term.weight;
        }
    }
    totals
}

/// A word and its synonyms count once: by whichever fits each document best.
fn best_matches(postings: &Postings, term: &Term) -> HashMap<usize, Match> {
    let mut best: HashMap<usize, Match> = HashMap::new();
    for (word, weight) in term.words(postings) {
        let Some(numbers) = postings.get(word) else {
            continue;
        };
        let (triples, _) = numbers.as_chunks::<3>();
        for [document, score, share] in triples {
            let found = best.entry(*document as usize).or_default();
            found.score = found.score.max(weight * *score as f32 / 100.0);
            found.coverage = found.coverage.max(*share as f32 / 100.0);
        }
    }
    best
}

fn best_first(mut scored: Vec<(usize, f32)>) -> Vec<(usize, f32)> {
    scored.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    scored
}
