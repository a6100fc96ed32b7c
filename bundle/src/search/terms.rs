//! Turns text into search terms: stems for spaced scripts, character pairs for Chinese and Japanese.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

/// Words that say nothing about which tool is meant.
const STOP_WORDS: &str = "a an the of to in on at for from by with and or is are was were be been it its this that \
    these those as am we us our you your they their them do does did can could will would should has have had \
    there into about please s t not if when than then so any some each up out";

/// Remembers stems, since an API says the same few thousand words again and again.
pub(super) struct Analyser {
    stemmer: Stemmer,
    /// A stop word has no stem.
    stems: HashMap<String, Option<String>>,
}

impl Default for Analyser {
    fn default() -> Self {
        let stems = STOP_WORDS
            .split_whitespace()
            .map(|word| (word.to_owned(), None))
            .collect();
        Self {
            stemmer: Stemmer::create(Algorithm::English),
            stems,
        }
    }
}

impl Analyser {
    pub fn each_term(&mut self, text: &str, mut emit: impl FnMut(&str)) {
        let mut word = String::new();
        let mut previous = ' ';
        for character in text.chars().chain([' ']) {
            let in_word = character.is_alphanumeric() && !is_unspaced(character);
            let hump = character.is_uppercase() && previous.is_lowercase();
            if (!in_word || hump) && !word.is_empty() {
                self.emit_stem(&word, &mut emit);
                word.clear();
            }
            if in_word {
                word.extend(character.to_lowercase());
            } else if is_unspaced(character) {
                emit(character.encode_utf8(&mut [0; 4]));
                if is_unspaced(previous) {
                    emit(&String::from_iter([previous, character]));
                }
            }
            previous = character;
        }
    }

    pub fn terms(&mut self, text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        self.each_term(text, |term| terms.push(term.to_owned()));
        terms
    }

    fn emit_stem(&mut self, word: &str, emit: &mut impl FnMut(&str)) {
        if let Some(known) = self.stems.get(word) {
            if let Some(stem) = known {
                emit(stem);
            }
            return;
        }
        let stem = self.stemmer.stem(word).into_owned();
        emit(&stem);
        self.stems.insert(word.to_owned(), Some(stem));
    }
}

/// Han, kana and Hangul: scripts whose words spaces do not reliably mark.
pub(super) fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}')
}
