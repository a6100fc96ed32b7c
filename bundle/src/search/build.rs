//! Builds the search index. All that does not depend on the query is scored here, once.

use std::collections::HashMap;

use super::{Passage, Postings, SearchIndex, acronyms::WordPairs, terms::Analyser};

const SATURATION: f32 = 1.5;
/// A word in the details alone makes it only this much less rare.
const DETAIL_COMMONNESS: f32 = 0.3;
/// People mean `/orders` more often than `/orders/{id}/lines/{line}/notes`.
const DEPTH_EXPONENT: f32 = -0.4;

/// How one field of [`SearchText`] counts.
struct FieldWeight {
    weight: f32,
    /// How much the field's length counts against a word in it.
    damping: f32,
    /// How much it counts that a query accounts for the whole field.
    coverage: f32,
}

const fn field(weight: f32, damping: f32, coverage: f32) -> FieldWeight {
    FieldWeight {
        weight,
        damping,
        coverage,
    }
}

const FIELDS: [FieldWeight; 7] = [
    field(1.5, 0.7, 0.0), // name
    field(3.0, 0.7, 0.4), // summary
    field(1.5, 0.7, 0.5), // path
    field(1.0, 0.3, 0.0), // tags
    field(0.7, 0.7, 0.0), // description
    field(0.4, 0.3, 0.0), // arguments
    field(0.6, 0.5, 0.0), // details
];
const PATH: usize = 2;
const DETAILS: usize = 6;

/// What is indexed of one tool.
#[derive(Default)]
pub struct SearchText<'a> {
    /// The HTTP method, or the one that says the same for another protocol.
    pub method: &'a str,
    /// The tool's name, before any shortening.
    pub name: &'a str,
    /// What it does, in one sentence.
    pub summary: &'a str,
    /// Its route, with `{variables}`.
    pub path: &'a str,
    /// The areas that the spec puts it in.
    pub tags: &'a str,
    /// All that is said of it.
    pub description: &'a str,
    /// The arguments' names.
    pub arguments: &'a str,
    /// The arguments' descriptions and choices, and the result's fields.
    pub details: &'a str,
}

/// An index that is being filled.
#[derive(Default)]
pub struct IndexBuilder {
    analyser: Analyser,
    methods: Vec<String>,
    tools: Corpus,
    word_pairs: WordPairs,
    passages: Vec<Passage>,
}

impl IndexBuilder {
    /// Adds the next entry. Search gives each by its position.
    pub fn add(&mut self, text: &SearchText<'_>) {
        self.methods.push(text.method.to_owned());
        self.tools.add(text, &mut self.analyser);
        self.word_pairs.add(&self.analyser.terms(text.summary));
    }

    pub(crate) fn add_guide(&mut self, passages: Vec<Passage>) {
        self.passages.extend(passages);
    }

    /// Scores every term.
    pub fn finish(mut self) -> SearchIndex {
        let mut guide = Corpus::default();
        for passage in &self.passages {
            let text = SearchText {
                summary: &passage.title,
                description: &passage.text,
                ..SearchText::default()
            };
            guide.add(&text, &mut self.analyser);
        }
        SearchIndex {
            methods: self.methods,
            postings: self.tools.into_postings(),
            acronyms: self.word_pairs.into_acronyms(),
            passages: self.passages,
            passage_postings: guide.into_postings(),
        }
    }
}

/// A number for each field.
type FieldCounts = [u16; FIELDS.len()];

/// How often one document holds a term.
struct Occurrences {
    document: usize,
    counts: FieldCounts,
}

/// Texts that are ranked against one another.
#[derive(Default)]
struct Corpus {
    /// How many terms each document has.
    lengths: Vec<FieldCounts>,
    terms: HashMap<String, Vec<Occurrences>>,
}

impl Corpus {
    fn add(&mut self, text: &SearchText<'_>, analyser: &mut Analyser) {
        // A path's variables are among the arguments.
        let route: Vec<_> = text.path.split(['{', '}']).step_by(2).collect();
        let fields = [
            text.name,
            text.summary,
            &route.join(" "),
            text.tags,
            text.description,
            text.arguments,
            text.details,
        ];
        let mut lengths = FieldCounts::default();
        for (field, words) in fields.into_iter().enumerate() {
            analyser.each_term(words, |term| {
                lengths[field] = lengths[field].saturating_add(1);
                self.count(term, field);
            });
        }
        self.lengths.push(lengths);
    }

    /// Counts a term of the document that is being added.
    fn count(&mut self, term: &str, field: usize) {
        let document = self.lengths.len();
        // Nearly every term is known already, and `entry` would copy it.
        let holders = match self.terms.get_mut(term) {
            Some(holders) => holders,
            None => self.terms.entry(term.to_owned()).or_default(),
        };
        match holders.last_mut() {
            Some(last) if last.document == document => {
                last.counts[field] = last.counts[field].saturating_add(1);
            }
            _ => {
                let mut counts = FieldCounts::default();
                counts[field] = 1;
                holders.push(Occurrences { document, counts });
            }
        }
    }

    fn into_postings(self) -> Postings {
        let average_lengths = self.average_lengths();
        let mut postings = Postings::new();
        for (term, holders) in self.terms {
            let rarity = rarity(&holders, self.lengths.len());
            let mut triples = Vec::with_capacity(3 * holders.len());
            for holder in &holders {
                let lengths = &self.lengths[holder.document];
                triples.extend(triple(holder, lengths, &average_lengths, rarity));
            }
            postings.insert(term, triples);
        }
        postings
    }

    fn average_lengths(&self) -> [f32; FIELDS.len()] {
        let mut totals = [0.0; FIELDS.len()];
        for lengths in &self.lengths {
            for (total, length) in totals.iter_mut().zip(lengths) {
                *total += f32::from(*length);
            }
        }
        let documents = self.lengths.len().max(1) as f32;
        totals.map(|total| (total / documents).max(1.0))
    }
}

/// BM25's inverse document frequency.
fn rarity(holders: &[Occurrences], documents: usize) -> f32 {
    let mut commonness = 0.0;
    for holder in holders {
        let is_in_details_alone = holder.counts[..DETAILS] == [0; DETAILS];
        commonness += if is_in_details_alone {
            DETAIL_COMMONNESS
        } else {
            1.0
        };
    }
    (1.0 + (documents as f32 - commonness + 0.5) / (commonness + 0.5)).ln()
}

/// One entry of [`Postings`].
fn triple(
    holder: &Occurrences,
    lengths: &FieldCounts,
    average_lengths: &[f32],
    rarity: f32,
) -> [u32; 3] {
    let mut frequency = 0.0;
    let mut share = 0.0;
    for (position, field) in FIELDS.iter().enumerate() {
        let count = f32::from(holder.counts[position]);
        let length = f32::from(lengths[position]);
        let relative_length = length / average_lengths[position];
        frequency += field.weight * count / (1.0 - field.damping + field.damping * relative_length);
        share += field.coverage * count / length.max(1.0);
    }
    let shallowness = (1.0 + f32::from(lengths[PATH])).powf(DEPTH_EXPONENT);
    let score = rarity * shallowness * frequency * (SATURATION + 1.0) / (frequency + SATURATION);
    [
        holder.document as u32,
        (score * 100.0).ceil() as u32,
        (share * 100.0) as u32,
    ]
}
