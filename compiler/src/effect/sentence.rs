//! What a summary, or the first sentence of a description, says.

use tenon_bundle::text::is_among;

use super::{
    Sign, Strength, chinese,
    name::{self, Nouns},
    words::{self, Verb, is_a_thing_to_read},
};

/// Only a verb is followed by one of these.
const DETERMINERS: &str =
    "a an the all this one it them your their its new any each every specified given existing";
/// After one of these, `Refunds` is a plural.
const PREPOSITIONS: &str = "of for by in from with per on that which and or";
/// Words that start `This endpoint allows you to …`.
const OPENERS: &str = "this use used allows allow enables lets endpoint api method call";
/// Verbs that do only what their object says: `run a query`, `generate a report`.
const LIGHT: &str = "run runs execute executes perform performs generate generates request requests \
    build builds make makes issue issues pull pulls";
/// A summary of so few words may be a name, whose verb comes last: `User logout`.
const LONGEST_NAME: usize = 3;

pub fn sign(sentence: &str) -> Option<Sign> {
    if chinese::is_chinese(sentence) {
        return chinese::sign(sentence);
    }
    // Tags such as `[Beta]` and areas such as `Orders - ` come before the verb.
    let untagged: String = sentence.split(['[', ']']).step_by(2).collect();
    let mut clauses = untagged.split(" - ").flat_map(|part| part.split(": "));
    clauses.find_map(clause)
}

fn clause(text: &str) -> Option<Sign> {
    let all = words::split(text);
    let (words, is_introduced) = without_opening(&all);
    let (head, rest) = words.split_first()?;
    let ends_in_a_thing = is_a_thing_to_read(words.last()?);
    let plain = Verb::of(head);
    let Some(verb) = plain.or(Verb::inflected(head)) else {
        if words.len() <= LONGEST_NAME {
            return Some(name::sign(text, Nouns::NeverAct)?.at_most(Strength::Possible));
        }
        return ends_in_a_thing.then_some(Sign::Reads);
    };
    let next = rest.first().map_or("", String::as_str);
    if verb == Verb::Reads || is_among("return returns", head) || is_among("whether if", next) {
        return Some(second_verb(rest, plain.is_none()).unwrap_or(Sign::Reads));
    }
    let names_a_read =
        |word: &String| is_a_thing_to_read(word) || Verb::of(word) == Some(Verb::Reads);
    let is_plural = plain.is_none() && (next.is_empty() || is_among(PREPOSITIONS, next));
    if is_plural || (is_among(LIGHT, head) && rest.iter().take(5).any(names_a_read)) {
        return None;
    }
    let is_surely_a_verb = is_introduced || is_among(DETERMINERS, next);
    let may_be_a_compound = ends_in_a_thing && !rest.is_empty() && plain.is_some();
    let strength = match verb {
        Verb::Noun | Verb::SeldomWrites if is_surely_a_verb => Strength::Possible,
        _ if is_surely_a_verb => Strength::Sure,
        _ if verb.is_a_command() && may_be_a_compound => Strength::Likely,
        _ if verb.is_a_command() => Strength::Sure,
        _ if may_be_a_compound => return Some(Sign::Reads),
        Verb::Noun => return None,
        _ => Strength::Possible,
    };
    Some(Sign::Acts(strength, verb.effect()))
}

/// The words from the main verb on, and whether `to` or `will` has shown that it is one.
fn without_opening(all: &[String]) -> (&[String], bool) {
    let is_a_lead = |word: &String| {
        Verb::of(word).is_none() && (word.ends_with("ly") || is_among("batch bulk", word))
    };
    let opens = all.first().is_some_and(|first| is_among(OPENERS, first));
    let mut start = 0;
    for (index, word) in all.iter().enumerate().take(7) {
        if (word == "to" && opens) || (word == "will" && (opens || index == 0)) {
            start = index + 1;
            break;
        }
        // `This call removes …`
        if opens && index > 0 && !is_among(OPENERS, word) && Verb::inflected(word).is_some() {
            start = index;
            break;
        }
    }
    let words = all.get(start..).unwrap_or_default();
    let leads = words.iter().take_while(|word| is_a_lead(word)).count();
    (words.get(leads..).unwrap_or_default(), start > 0)
}

/// The verb after a reading one: `Returns the messages and marks them as read`. In `Get, update and
/// delete an order` the verbs follow each other, and describe all that the path can do.
fn second_verb(words: &[String], is_inflected: bool) -> Option<Sign> {
    let verb_of = |word: &str| match is_inflected {
        true => Verb::inflected(word),
        false => Verb::of(word),
    };
    words.windows(4).find_map(|window| {
        let [before, joint, word, next] = window else {
            return None;
        };
        let verb = verb_of(word).filter(|verb| verb.is_a_command() || *verb == Verb::MayWrite)?;
        let is_joined = is_among("and then", joint)
            && is_among(DETERMINERS, next)
            && verb_of(before).is_none_or(|before| before == Verb::Noun);
        is_joined.then_some(Sign::Acts(Strength::Sure, verb.effect()))
    })
}
