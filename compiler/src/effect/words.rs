//! The English words that tell what an operation does.

use std::{collections::HashMap, sync::LazyLock};

use tenon_bundle::{Effect, text::is_among};

use crate::names::snake_case;

/// What a word is when it is a verb, and how often it is one.
#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Reads,
    Destroys,
    /// It changes something, and is hardly ever a noun: `approve`.
    Writes,
    /// The same at the start of a name, and often a noun at its end: `set`, `update`.
    WritesIfFirst,
    /// As often a noun: `sync`, `refund`.
    MayWrite,
    /// More often a noun: `post`, `release`.
    SeldomWrites,
    /// A noun, unless a sentence gives it an object: `order`, `bill`.
    Noun,
}

const READS: &str = "get list read find search query fetch retrieve check show describe count preview \
    can is has view export download lookup select browse inspect display obtain provide calculate \
    compare load watch determine give enumerate estimate suggest";
/// A document that is voided stays in the books, but is as lost as one that is deleted.
const DESTROYS: &str = "delete del remove destroy purge erase wipe truncate drop clear expunge \
    void annul storno stornieren";
const WRITES: &str = "create add insert modify save cancel submit approve reject send enable disable \
    activate deactivate revoke logout signout logoff restart reboot shutdown execute exec publish \
    bind abort kill terminate suspend toggle flush prune evict invalidate rebuild reindex regenerate \
    recalculate recompute requeue rerun rollback undo deregister disconnect detach dismiss acknowledge \
    decline upsert enshrine finalize finalise reconcile unsubscribe initiate initialize enqueue dequeue \
    deprovision decommission deallocate disassociate deauthorize disapprove disallow escalate \
    overwrite impersonate revalidate reprocess";
const WRITES_IF_FIRST: &str = "update edit set reset stop put write replace rename attach assign \
    confirm accept deny revert apply allocate associate withdraw renew reopen resume pause \
    increment decrement increase decrease promote demote enroll redeem mark";
const MAY_WRITE: &str = "restore sync synchronize synchronise move paste copy complete finish import \
    upload run start trigger launch invoke retry reload refresh rotate close lock archive cleanup clean \
    migrate install deploy subscribe register pay clone duplicate notify cron refund recharge ship \
    ban invite indicate signal change quit backup compress decompress merge split connect \
    login signin signup signon authorize authenticate reserve settle dispatch forward reverse \
    upgrade downgrade expire extend grant join leave kick mute follow hide block init setup \
    provision repair recover consume emit fire wake reorder commit adjust receive deliver \
    amend freeze discard abandon optout optin vacuum deduct turn switch";
const SELDOM_WRITES: &str = "post release open print share push transfer checkout checkin return book \
    issue process capture charge claim link pin like vote star sign generate scan free up down hold \
    pull fix take make mount drain verify fulfill fulfil deposit perform convert resolve extract";
const NOUNS: &str = "order bill invoice request record log store place email mail text call dial play \
    flag tag rate file build queue reply answer buy sell purchase credit debit empty end configure \
    establish exchange force advance bump boot seed schedule addon addons dropdown remark";

/// A compound that ends in one of these may name a thing to read, whatever verb came before.
const THINGS_TO_READ: &str = "list lists page status statuses state states history histories log logs \
    records requests jobs tasks info information detail details type types reasons settings options \
    config configuration policy policies rules template templates result results progress count \
    summary stats statistics report reports permissions time date url tree schema metadata";

static VERBS: LazyLock<HashMap<&str, Verb>> = LazyLock::new(|| {
    let lists = [
        (NOUNS, Verb::Noun),
        (SELDOM_WRITES, Verb::SeldomWrites),
        (MAY_WRITE, Verb::MayWrite),
        (WRITES_IF_FIRST, Verb::WritesIfFirst),
        (WRITES, Verb::Writes),
        (DESTROYS, Verb::Destroys),
        (READS, Verb::Reads),
    ];
    let mut verbs = HashMap::new();
    for (words, verb) in lists {
        verbs.extend(words.split_whitespace().map(|word| (word, verb)));
    }
    verbs
});

impl Verb {
    /// The verb that a word in lower case is, as a dictionary has it or after `re` or `un`.
    pub fn of(word: &str) -> Option<Self> {
        if let Some(verb) = VERBS.get(word) {
            return Some(*verb);
        }
        let after = |prefix| {
            let verb = *VERBS.get(word.strip_prefix(prefix)?)?;
            (verb != Self::Reads && verb != Self::Noun).then_some(verb)
        };
        after("re").or(after("un").map(|_| Self::Writes))
    }

    /// The verb whose third person the word is: `sends`, `pushes`, `modifies`.
    pub fn inflected(word: &str) -> Option<Self> {
        let endings = [("s", ""), ("es", ""), ("ies", "y")];
        endings
            .into_iter()
            .find_map(|(ending, plain)| Self::of(&format!("{}{plain}", word.strip_suffix(ending)?)))
    }

    /// Whether it changes something wherever it is put first.
    pub fn is_a_command(self) -> bool {
        matches!(self, Self::Destroys | Self::Writes | Self::WritesIfFirst)
    }

    /// What it does, if it is meant as a verb that changes something.
    pub fn effect(self) -> Effect {
        match self {
            Self::Destroys => Effect::Destructive,
            _ => Effect::Write,
        }
    }
}

pub fn is_a_thing_to_read(word: &str) -> bool {
    is_among(THINGS_TO_READ, word)
}

/// The words of a name or a sentence in lower case, with `check out` and `un bind` as one each.
pub fn split(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in snake_case(text).split('_').filter(|word| !word.is_empty()) {
        match words.last_mut() {
            Some(last)
                if (is_among("in out up on ons off down back", word)
                    || is_among("un re de", last))
                    && Verb::of(&format!("{last}{word}")).is_some() =>
            {
                last.push_str(word);
            }
            _ => words.push(word.to_owned()),
        }
    }
    words
}
