//! What a name says: an operation's id, or a segment of its path.

use tenon_bundle::{Effect, text::is_among};

use super::{
    Sign, Strength, chinese,
    words::{self, Verb, is_a_thing_to_read},
};

/// Words that stand before a name's verb.
const LEADS: &str = "batch bulk do force api admin";

/// How much to make of a word that is more often a noun than a verb.
#[derive(Clone, Copy, PartialEq)]
pub enum Nouns {
    /// Nothing. In GraphQL or RPC, `post` and `releaseNotes` are records.
    NeverAct,
    /// It may be the verb of `releaseOrder`.
    MayLead,
    /// It may also be the verb of `/orders/{id}/release`.
    MayLeadOrEnd,
}

/// What an id says. In `StopPoint_Search`, all before the last part only names the area.
pub fn id_sign(id: &str, nouns: Nouns) -> Option<Sign> {
    if let Some((area, action)) = id.rsplit_once(['_', '-', '.'])
        && area.starts_with(char::is_uppercase)
        && action.starts_with(char::is_uppercase)
        && action.contains(char::is_lowercase)
    {
        return sign(action, nouns).or_else(|| Some(sign(id, nouns)?.at_most(Strength::Likely)));
    }
    sign(id, nouns)
}

/// The first verb decides: `deleteList` deletes, and `getDeleteRequests` does not.
pub fn sign(name: &str, nouns: Nouns) -> Option<Sign> {
    if chinese::is_chinese(name) {
        return chinese::sign(name);
    }
    let mut words = words::split(name);
    let leads = words.iter().take_while(|word| is_among(LEADS, word));
    words.drain(..leads.count());
    let verbs: Vec<_> = words.iter().map(|word| Verb::of(word)).collect();
    let ends_in_a_thing = is_a_thing_to_read(words.last()?);
    for (index, verb) in verbs.iter().enumerate() {
        let later = verbs.get(index + 1..).unwrap_or_default();
        match *verb {
            Some(Verb::Reads) => return Some(second_verb(&words).unwrap_or(Sign::Reads)),
            Some(Verb::WritesIfFirst) if index > 0 => {}
            Some(verb) if verb.is_a_command() => {
                let may_be_a_noun = (ends_in_a_thing && !later.is_empty())
                    || (index > 0 && later.contains(&Some(Verb::Reads)));
                let strength = match may_be_a_noun {
                    true => Strength::Likely,
                    false => Strength::Sure,
                };
                return Some(Sign::Acts(strength, verb.effect()));
            }
            _ => {}
        }
    }
    if verbs.contains(&Some(Verb::WritesIfFirst)) {
        return Some(Sign::Acts(Strength::Likely, Effect::Write));
    }
    doubtful_sign(&words, nouns)
}

/// The verb after a reading one, as in `getOrCreate`.
fn second_verb(words: &[String]) -> Option<Sign> {
    let joined = words.iter().zip(words.iter().skip(1));
    let verb = joined
        .filter(|(before, _)| is_among("and or", before))
        .filter_map(|(_, word)| Verb::of(word))
        .find(|verb| verb.is_a_command())?;
    Some(Sign::Acts(Strength::Sure, verb.effect()))
}

/// A word that may be a verb is taken for one at either end of a name.
fn doubtful_sign(words: &[String], nouns: Nouns) -> Option<Sign> {
    let (first, last) = (words.first()?, words.last()?);
    // `importStatus` names a thing, but nobody calls a thing `changeStatus`.
    if is_a_thing_to_read(last) && !is_among("change switch refresh sync generate", first) {
        return Some(Sign::Reads);
    }
    let ends = [Verb::of(first), Verb::of(last)];
    let may_act = match ends {
        _ if ends.contains(&Some(Verb::MayWrite)) => true,
        [Some(Verb::SeldomWrites), _] if words.len() > 1 && nouns != Nouns::NeverAct => true,
        [_, Some(Verb::SeldomWrites)] => nouns == Nouns::MayLeadOrEnd,
        _ => false,
    };
    let effect = may_act.then_some(Effect::Write).or(glued_verb(first))?;
    Some(Sign::Acts(Strength::Possible, effect))
}

/// The effect of a verb that is written as one word with its object: `deleteuser`.
fn glued_verb(word: &str) -> Option<Effect> {
    const ENDINGS: &str =
        "ing ion ions ation ations er ers ment ments able ance al als dat dby don";
    (4..word.len().saturating_sub(2)).find_map(|length| {
        let (start, rest) = word.split_at_checked(length)?;
        let verb = Verb::of(start).filter(|verb| verb.is_a_command())?;
        // A consonant may be doubled before an ending.
        let is_derived = [rest, rest.get(1..)?]
            .iter()
            .any(|rest| rest.starts_with("ed") || is_among(ENDINGS, rest));
        (!is_derived).then_some(verb.effect())
    })
}
