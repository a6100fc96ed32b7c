//! What an operation does, as far as its method and its words give it away.
//!
//! Its id, its path, its prose and its `action` parameter each give a [`Sign`]. One that is sure to
//! act decides alone, since a guard must fail closed. A doubtful one decides if no other reads.

mod chinese;
mod name;
mod proposals;
mod sentence;
#[cfg(test)]
mod tests;
mod words;

use percent_encoding::percent_decode_str;
pub use proposals::likely_reads;
use tenon_bundle::{Effect, Shape, route, text::is_among};

use self::{name::Nouns, words::Verb};

/// The names of parameters whose value says what a request does.
const ACTION_PARAMETERS: &str = "action act op operation cmd command do method function func";
/// What ends a segment, and names only a format or a server's technology.
const EXTENSIONS: &str = "json xml php do action asp aspx ashx jsp cgi htm html";

/// What one part of an operation says of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Reads,
    Acts(Strength, Effect),
}

/// How surely a word is a verb that acts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// It is as often a noun: `refund`.
    Possible,
    /// It is a verb, in a place where it may be part of a noun: `updateHistory`.
    Likely,
    Sure,
}

impl Sign {
    fn at_most(self, limit: Strength) -> Self {
        match self {
            Self::Acts(strength, effect) => Self::Acts(strength.min(limit), effect),
            Self::Reads => self,
        }
    }
}

/// All that is said of one operation.
#[derive(Default)]
pub struct Wording(Vec<Sign>);

impl Wording {
    /// Starts with the operation's id and its path. Either may be empty.
    pub fn of(id: &str, path: &str) -> Self {
        let (route, query) = path.split_once('?').unwrap_or((path, ""));
        let nouns = match path {
            "" => Nouns::NeverAct,
            _ => Nouns::MayLead,
        };
        // Springfox's `UsingGET` and Amazon's `GET_` name the method, and say nothing of the work.
        let id = id.split("Using").next().unwrap_or_default();
        let mut signs = Vec::from_iter(name::id_sign(id.trim_start_matches("GET_"), nouns));
        for pair in query.split('&') {
            let value = pair.rsplit('=').next().unwrap_or_default();
            signs.extend(name::sign(value, Nouns::MayLeadOrEnd));
        }
        // A bare `/cron` is the address that a scheduler calls to run the jobs.
        let is_cron = route.trim_end_matches(".php").ends_with("cron");
        if is_cron && !id.to_lowercase().contains("list") {
            signs.push(Sign::Acts(Strength::Sure, Effect::Write));
        }
        let mut wording = Self(signs);
        wording.add_route(route);
        wording
    }

    fn add_route(&mut self, route: &str) {
        let mut literals = route::segments(route)
            .filter_map(literal)
            .collect::<Vec<_>>();
        let Some(last) = literals.pop() else {
            return;
        };
        // `/post/{id}` is a record, and `/invoice/{id}/post` an action on one.
        let nouns = match route.trim_end_matches('/').ends_with('}') {
            true => Nouns::MayLead,
            false => Nouns::MayLeadOrEnd,
        };
        let ending = name::sign(&last, nouns);
        self.0.extend(ending);
        // `/user/delete/all` deletes, and `/user/delete/history` may not.
        if let Some([word]) = literals.last().map(|it| words::split(it)).as_deref()
            && let Some(verb) = Verb::of(word).filter(|verb| verb.is_a_command())
        {
            let is_sure = verb != Verb::WritesIfFirst && ending != Some(Sign::Reads);
            let strength = if is_sure {
                Strength::Sure
            } else {
                Strength::Likely
            };
            self.0.push(Sign::Acts(strength, verb.effect()));
        }
    }

    /// Adds a summary, or the first sentence of a description.
    pub fn add_sentence(&mut self, sentence: &str) {
        self.0.extend(sentence::sign(sentence));
    }

    /// Adds a parameter, which counts if its value picks the action.
    pub fn add_parameter(&mut self, parameter: &str, shape: &Shape, is_required: bool) {
        let parameter = parameter.to_lowercase();
        // A `method` that may be left out filters payments or a log.
        if !is_among(ACTION_PARAMETERS, &parameter) || (parameter == "method" && !is_required) {
            return;
        }
        let values = shape.choices.iter().filter_map(|value| value.as_str());
        let signs: Vec<_> = values
            .filter_map(|it| name::sign(it, Nouns::MayLeadOrEnd))
            .collect();
        // The optional `action` of an audit log lists verbs too, but none that reads.
        let picks_the_action = is_required || signs.contains(&Sign::Reads);
        let strength = if picks_the_action {
            Strength::Sure
        } else {
            Strength::Possible
        };
        for sign in signs {
            if let Sign::Acts(_, effect) = sign {
                self.0.push(Sign::Acts(strength, effect));
            }
        }
        if shape.choices.is_empty() && is_required {
            self.0.push(Sign::Acts(Strength::Possible, Effect::Write));
        }
    }

    /// The method's effect, raised if the words say more. They never lower it.
    pub fn effect(&self, method: &str) -> Effect {
        let by_method = match method {
            "GET" | "HEAD" | "OPTIONS" | "TRACE" | "QUERY" => Effect::Read,
            "DELETE" => Effect::Destructive,
            _ => Effect::Write,
        };
        match self.0.iter().max() {
            Some(&Sign::Acts(strength, effect))
                if strength == Strength::Sure || !self.0.contains(&Sign::Reads) =>
            {
                by_method.max(effect)
            }
            _ => by_method,
        }
    }
}

/// A segment's own words, if it has any besides its variables and its extension.
fn literal(segment: &str) -> Option<String> {
    let words =
        route::skeleton(&percent_decode_str(segment).decode_utf8_lossy()).replace("{}", " ");
    let stem = match words.rsplit_once('.') {
        Some((stem, extension)) if is_among(EXTENSIONS, extension) => stem,
        _ => &words,
    };
    stem.contains(char::is_alphabetic).then(|| stem.to_owned())
}

/// The effect of an operation that has no prose.
pub fn effect(id: Option<&str>, method: &str, path: &str) -> Effect {
    Wording::of(id.unwrap_or_default(), path).effect(method)
}

/// The effect of a remote procedure. Only a person says that one merely reads.
pub fn rpc_effect(method: &str) -> Effect {
    let action = method.rsplit(['.', '/', ':']).next().unwrap_or_default();
    // A variable there can name any method at all. `unlink` is Odoo's word for deleting.
    if action.contains('{') || action == "unlink" {
        return Effect::Destructive;
    }
    named_effect(action).max(Effect::Write)
}

/// What the verb in a name that a person chose says. With none, it says nothing beyond a read.
pub fn named_effect(name: &str) -> Effect {
    match name::sign(name, Nouns::NeverAct) {
        Some(Sign::Acts(Strength::Likely | Strength::Sure, effect)) => effect,
        _ => Effect::Read,
    }
}

/// Whether a segment of a path may be an action, and so is not to be taken for a record's id.
pub fn may_be_an_action(segment: &str) -> bool {
    matches!(
        name::sign(segment, Nouns::MayLeadOrEnd),
        Some(Sign::Acts(..))
    )
}
