//! Reads a query: its terms, what else they may be called, and the HTTP methods that its verb means.

use std::sync::LazyLock;

use indexmap::IndexSet;

use super::{
    Acronyms, Postings, SearchIndex,
    terms::{Analyser, is_unspaced},
    vocabulary,
};

const SYNONYM_WEIGHT: f32 = 0.55;
/// One word may be short for another that starts with it, as "repo" is; it may also be chance.
const ABBREVIATION_WEIGHT: f32 = 0.4;
const MIN_ABBREVIATION: usize = 3;
const MAX_LONGER_WORDS: usize = 20;
/// A lone Han character matches far too much to count like a word.
const CHARACTER_WEIGHT: f32 = 0.3;
/// The verb picks the method; it is the nouns that tell tools apart.
const VERB_WEIGHT: f32 = 0.6;
const MAX_QUERY_BYTES: usize = 4096;
const MAX_TERMS: usize = 128;

pub(super) struct Query {
    pub terms: Vec<Term>,
    /// The methods that the first verb asks for.
    pub methods: Vec<&'static str>,
}

pub(super) struct Term {
    word: String,
    pub weight: f32,
    synonyms: Vec<&'static str>,
    synonym_weight: f32,
    /// It is the query's first verb.
    pub is_verb: bool,
}

impl Query {
    pub fn parse(text: &str, index: &SearchIndex) -> Self {
        let words = words_of(&text[..text.floor_char_boundary(MAX_QUERY_BYTES)], index);
        let mut terms = Vec::new();
        let mut methods = Vec::new();
        for word in words.into_iter().take(MAX_TERMS) {
            let mut is_verb = false;
            if methods.is_empty() {
                methods = VOCABULARY.methods_for(&word);
                is_verb = !methods.is_empty();
            }
            terms.push(Term::new(word, is_verb));
        }
        Self { terms, methods }
    }
}

/// The text's own terms, and then those by which the index spells the same things.
fn words_of(text: &str, index: &SearchIndex) -> IndexSet<String> {
    let mut analyser = Analyser::default();
    let mut words = IndexSet::from_iter(analyser.terms(text));
    let written: Vec<&str> = text.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    for word in &written {
        if let Some(spelled_out) = spell_out(word, &index.acronyms) {
            words.extend(spelled_out.clone());
        }
    }
    // Routes run words together, as in `/purchaseorders`.
    for pair in written.windows(2) {
        for joined in analyser.terms(&pair.concat().to_lowercase()) {
            if index.postings.contains_key(&joined) {
                words.insert(joined);
            }
        }
    }
    words
}

/// What `word` stands for, if it is two initials or their plural, and is no word in its own right.
fn spell_out<'a>(word: &str, acronyms: &'a Acronyms) -> Option<&'a [String; 2]> {
    let initials = match word.strip_suffix('s') {
        Some(singular) if singular.len() == 2 => singular,
        _ => word,
    };
    let lower_case = initials.to_ascii_lowercase();
    let is_capitals = initials.chars().all(|c| c.is_ascii_uppercase());
    let has_no_vowel = !lower_case.contains(['a', 'e', 'i', 'o', 'u', 'y']);
    if lower_case == "id" || !(is_capitals || has_no_vowel) {
        return None;
    }
    acronyms.get(&lower_case)
}

impl Term {
    fn new(word: String, is_verb: bool) -> Self {
        let mut weight = if is_verb { VERB_WEIGHT } else { 1.0 };
        let synonym_weight = weight * SYNONYM_WEIGHT;
        if word.chars().count() == 1 && word.starts_with(is_unspaced) {
            weight *= CHARACTER_WEIGHT;
        }
        Self {
            synonyms: VOCABULARY.synonyms_of(&word),
            word,
            weight,
            synonym_weight,
            is_verb,
        }
    }

    /// The word, its synonyms, and its shorter and longer forms in `postings`, each with its weight.
    pub fn words<'a>(&'a self, postings: &'a Postings) -> Vec<(&'a str, f32)> {
        let mut words = vec![(self.word.as_str(), self.weight)];
        for synonym in &self.synonyms {
            words.push((synonym, self.synonym_weight));
        }
        if self.word.is_ascii() && self.word.len() >= MIN_ABBREVIATION {
            let weight = self.weight * ABBREVIATION_WEIGHT;
            for length in MIN_ABBREVIATION..self.word.len() {
                words.push((&self.word[..length], weight));
            }
            for (longer, _) in postings.range(self.word.clone()..).take(MAX_LONGER_WORDS) {
                if longer.starts_with(&self.word) {
                    words.push((longer, weight));
                }
            }
        }
        words
    }
}

/// The vocabulary as search terms.
struct Vocabulary {
    verbs: Vec<(&'static str, Vec<String>)>,
    synonyms: Vec<Vec<String>>,
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let mut analyser = Analyser::default();
    let mut verbs = Vec::new();
    for (method, line) in vocabulary::VERBS {
        verbs.push((method, terms_of(line, &mut analyser)));
    }
    let mut synonyms = Vec::new();
    for line in vocabulary::SYNONYMS.lines() {
        synonyms.push(terms_of(line, &mut analyser));
    }
    Vocabulary { verbs, synonyms }
});

impl Vocabulary {
    fn methods_for(&self, word: &String) -> Vec<&'static str> {
        let mut methods = Vec::new();
        for (method, verbs) in &self.verbs {
            if verbs.contains(word) {
                methods.push(*method);
            }
        }
        methods
    }

    fn synonyms_of(&self, word: &String) -> Vec<&str> {
        let mut synonyms = Vec::new();
        for group in &self.synonyms {
            if group.contains(word) {
                synonyms.extend(group.iter().map(String::as_str));
            }
        }
        synonyms
    }
}

/// The term by which each word of a line is known: its stem, or its first pair of characters.
fn terms_of(line: &str, analyser: &mut Analyser) -> Vec<String> {
    // An unspaced word gives its first character, its second, and then the two together.
    const FIRST_PAIR: usize = 2;
    let mut known = Vec::new();
    for word in line.split_whitespace() {
        let terms = analyser.terms(word);
        known.extend(terms.get(FIRST_PAIR).or(terms.first()).cloned());
    }
    known
}
