//! What initials stand for in one API. People write "PO" where its summaries say "purchase order".

use std::collections::{BTreeMap, HashMap};

/// A pair of words that is said less often than this is not a term of the API.
const MIN_USES: usize = 3;

/// The two terms that each pair of initials stands for.
pub(super) type Acronyms = BTreeMap<String, [String; 2]>;

/// Counts the pairs of neighbouring words in summaries.
#[derive(Default)]
pub(super) struct WordPairs(HashMap<[String; 2], usize>);

impl WordPairs {
    /// Adds one summary's terms. Its first is a verb, which belongs to no name.
    pub fn add(&mut self, terms: &[String]) {
        for pair in terms.windows(2).skip(1) {
            if let [first, second] = pair
                && first.is_ascii()
                && second.is_ascii()
            {
                *self.0.entry([first.clone(), second.clone()]).or_default() += 1;
            }
        }
    }

    /// Gives each pair of initials to the commonest pair of words that has them.
    pub fn into_acronyms(self) -> Acronyms {
        let mut by_uses = Vec::new();
        for (pair, uses) in self.0 {
            if uses >= MIN_USES {
                by_uses.push((uses, pair));
            }
        }
        by_uses.sort();
        let mut acronyms = Acronyms::new();
        for (_, pair) in by_uses {
            let initials = pair.iter().filter_map(|word| word.chars().next()).collect();
            acronyms.insert(initials, pair);
        }
        acronyms
    }
}
