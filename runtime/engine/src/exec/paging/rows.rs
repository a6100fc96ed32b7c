//! The rows of many pages: which of them are new, and their text, so that memory stays close to their size.

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasher, Hash, RandomState},
};

use serde_json::Value;
use tenon_bundle::{
    ErrorCode,
    text::{folded, is_among},
};

use crate::{
    Failure,
    answer::{
        Data,
        json::{field_of, fields_of},
    },
};

const MAX_ROWS: u64 = 1_000_000;
const MAX_BYTES: usize = 256 << 20;
/// The names of a row's own identity.
const OWN_KEYS: &str = "id uuid guid pk oid gid sid sysid objectid recid recordid rowid key";
/// The ends of names that may be that, or may be another record's, as `customerId` is.
const KEY_ENDINGS: &str =
    "id no nr num number code key ref reference sku entry slug sn name url href self 号";

/// The field that tells the rows apart.
struct Key {
    name: String,
    /// Its name is one that only a row's own identity has.
    is_own: bool,
}

/// Remembers the rows that have come.
#[derive(Default)]
pub(super) struct Memory {
    hasher: RandomState,
    key: Option<Key>,
    /// Two different rows had one id. Either a row was edited as the list moved, or ids repeat in it.
    pub has_lost_its_id: bool,
    /// A digest of each row, by a digest of its key.
    rows: HashMap<u64, u64>,
    /// The digests of the last page's keys, or of its rows if they have none.
    last_page: Vec<u64>,
    /// A digest of each page whose rows have a key.
    pages: HashSet<u64>,
}

impl Memory {
    fn digest(&self, part: impl Hash) -> u64 {
        self.hasher.hash_one(part)
    }

    fn identities(&self, rows: &[&str]) -> Vec<u64> {
        let key = self.key.as_ref();
        let identity =
            |row: &&str| self.digest(key.and_then(|key| field_of(row, &key.name)).unwrap_or(row));
        rows.iter().map(identity).collect()
    }

    /// Whether these rows are the start of the page before, or all of it.
    pub fn starts_the_last_page(&self, rows: &[&str]) -> bool {
        !rows.is_empty() && self.last_page.starts_with(&self.identities(rows))
    }

    /// The rows that have not come before. Nothing, if the whole page has.
    pub fn sift<'r>(&mut self, rows: &[&'r str]) -> Option<Vec<&'r str>> {
        if rows.is_empty() {
            return Some(Vec::new());
        }
        if self.last_page.is_empty() {
            self.key = find_key(rows);
        }
        let mut identities = self.identities(rows);
        if self.key.is_some() && !self.key_still_holds(rows, &identities) {
            self.has_lost_its_id = self.key.take().is_some_and(|key| key.is_own);
            identities = self.identities(rows);
        }
        let came_earlier = self.key.is_some() && !self.pages.insert(self.digest(&identities));
        if came_earlier || identities == self.last_page {
            return None;
        }
        let mut fresh = Vec::with_capacity(rows.len());
        for (row, identity) in rows.iter().zip(&identities) {
            // Without a key, rows that look alike are different rows.
            if self.key.is_none()
                || self
                    .rows
                    .insert(*identity, self.hasher.hash_one(row))
                    .is_none()
            {
                fresh.push(*row);
            }
        }
        self.last_page = identities;
        Some(fresh)
    }

    /// A field that told the first page's rows apart may have done so by chance.
    fn key_still_holds(&self, rows: &[&str], identities: &[u64]) -> bool {
        let is_own = self.key.as_ref().is_some_and(|key| key.is_own);
        let is_another_row = |(row, identity): (&&str, &u64)| {
            self.rows
                .get(identity)
                .is_some_and(|known| *known != self.digest(row))
        };
        HashSet::<&u64>::from_iter(identities).len() == rows.len()
            && ((is_own && identities == self.last_page)
                || !rows.iter().zip(identities).any(is_another_row))
    }
}

fn find_key(rows: &[&str]) -> Option<Key> {
    let mut candidates = Vec::new();
    for (name, _) in fields_of(rows.first()?) {
        let plain = folded(&name);
        let is_own = is_among(OWN_KEYS, &plain);
        let ending = KEY_ENDINGS
            .split(' ')
            .position(|ending| plain.ends_with(ending));
        if is_own || ending.is_some() {
            let name = name.into_owned();
            candidates.push((!is_own, ending, Key { name, is_own }));
        }
    }
    candidates.sort_by_key(|(is_weak, ending, _)| (*is_weak, *ending));
    candidates.into_iter().map(|(.., key)| key).find(|key| {
        let mut values = HashSet::new();
        rows.iter().all(|row| {
            field_of(row, &key.name).is_some_and(|value| value != "null" && values.insert(value))
        })
    })
}

/// Rows as JSON text.
#[derive(Default)]
pub(super) struct Rows {
    /// With commas between.
    text: String,
    count: u64,
}

impl Rows {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn push(&mut self, row: &str) -> Result<(), Failure> {
        if self.count >= MAX_ROWS || self.text.len() + row.len() > MAX_BYTES {
            let message = format!(
                "the pages hold more than {MAX_ROWS} items or {} MiB",
                MAX_BYTES >> 20
            );
            return Err(Failure::new(ErrorCode::ResponseTooLarge, message)
                .hint("Ask for less at a time, with a filter or fewer fields."));
        }
        if self.count > 0 {
            self.text.push(',');
        }
        self.text += row;
        self.count += 1;
        Ok(())
    }

    /// `{"items": [...]}`, with `others` as further keys.
    pub fn into_data(mut self, others: &[(&str, Value)]) -> Data {
        self.text.insert_str(0, "{\"items\":[");
        self.text.push(']');
        for (key, value) in others {
            self.text += &format!(",\"{key}\":{value}");
        }
        Data::Raw(self.text + "}")
    }
}
