//! Builds the search index. All that does not depend on the query is scored here, once.

use std::collections::HashMap;

use super::{SearchIndex, terms::Analyser};

const SATURATION: f32 = 1.5;

/// The weight of each field of [`SearchText`], and how much its length counts against it.
const FIELDS: [(f32, f32); 7] = [
    (1.5, 0.7),
    (3.0, 0.7),
    (1.5, 0.7),
    (1.0, 0.3),
    (0.7, 0.7),
    (0.4, 0.3),
    (0.3, 0.5),
];
const SUMMARY: usize = 1;
const PATH: usize = 2;
const DETAILS: usize = 6;

/// How much it counts that a query accounts for a tool's whole summary, and for its whole path.
const COVERAGE: [(usize, f32); 2] = [(SUMMARY, 0.4), (PATH, 0.5)];
/// A word in the details alone makes it only this much less rare.
const DETAIL_COMMONNESS: f32 = 0.3;
/// People mean `/orders` more often than `/orders/{id}/lines/{line}/notes`.
const DEPTH_EXPONENT: f32 = -0.2;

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
    /// The arguments' descriptions and choices, and the result's fields.
    pub details: &'a str,
}

type Counts = [u16; FIELDS.len()];

#[derive(Default)]
pub(crate) struct IndexBuilder {
    analyser: Analyser,
    methods: Vec<String>,
    lengths: Vec<Counts>,
    /// For each term, the tools that hold it and how often in each field.
    counts: HashMap<String, Vec<(usize, Counts)>>,
}

impl IndexBuilder {
    pub fn add(&mut self, text: &SearchText<'_>) {
        let tool = self.methods.len();
        let mut lengths = Counts::default();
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
        for (field, words) in fields.into_iter().enumerate() {
            self.analyser.each_term(words, |term| {
                lengths[field] = lengths[field].saturating_add(1);
                let count = |tools: &mut Vec<(usize, Counts)>| {
                    if tools.last().is_none_or(|(last, _)| *last != tool) {
                        tools.push((tool, Counts::default()));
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
        let all = self.lengths.len().max(1) as f32;
        let average: [f32; FIELDS.len()] = std::array::from_fn(|field| {
            (self
                .lengths
                .iter()
                .map(|lengths| f32::from(lengths[field]))
                .sum::<f32>()
                / all)
                .max(1.0)
        });
        let shallowness: Vec<_> = self
            .lengths
            .iter()
            .map(|lengths| (1.0 + f32::from(lengths[PATH])).powf(DEPTH_EXPONENT))
            .collect();
        let triple = |(tool, counts): (usize, Counts), rarity: f32| {
            let (counts, lengths) = (counts.map(f32::from), self.lengths[tool].map(f32::from));
            let in_field = |(field, (weight, damping)): (usize, (f32, f32))| {
                weight * counts[field] / (1.0 - damping + damping * lengths[field] / average[field])
            };
            let frequency: f32 = FIELDS.into_iter().enumerate().map(in_field).sum();
            let score = rarity * shallowness[tool] * frequency * (SATURATION + 1.0)
                / (frequency + SATURATION);
            let share: f32 = COVERAGE
                .iter()
                .map(|(field, weight)| weight * counts[*field] / lengths[*field].max(1.0))
                .sum();
            [
                tool as u32,
                (score * 100.0).ceil() as u32,
                (share * 100.0) as u32,
            ]
        };
        let scored = |(term, tools): (String, Vec<(usize, Counts)>)| {
            let is_in_details_alone =
                |counts: &Counts| counts[..DETAILS].iter().all(|count| *count == 0);
            let holders: f32 = tools
                .iter()
                .map(|(_, counts)| {
                    if is_in_details_alone(counts) {
                        DETAIL_COMMONNESS
                    } else {
                        1.0
                    }
                })
                .sum();
            let rarity = (1.0 + (all - holders + 0.5) / (holders + 0.5)).ln();
            (
                term,
                tools
                    .into_iter()
                    .flat_map(|held| triple(held, rarity))
                    .collect(),
            )
        };
        SearchIndex {
            postings: self.counts.into_iter().map(scored).collect(),
            methods: self.methods,
        }
    }
}
