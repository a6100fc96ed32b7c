//! The whole of results that were shortened, in memory.
//!
//! Each owner has an allowance of their own, so that one person's results never push out those of
//! someone who keeps less.

use std::collections::{HashMap, VecDeque};

use tenon_profiles::Kept;

const MAX_RESULTS_EACH: usize = 256;
/// An owner's newest result stays even if it alone is bigger.
const MAX_BYTES_EACH: usize = 64 << 20;
/// Past this, whoever keeps the most gives way.
const MAX_BYTES_IN_ALL: usize = 512 << 20;

#[derive(Default)]
pub struct Results {
    by_id: HashMap<String, Kept>,
    owners: HashMap<String, Holding>,
    bytes: usize,
}

/// What one owner keeps.
#[derive(Default)]
struct Holding {
    /// Oldest first.
    ids: VecDeque<String>,
    bytes: usize,
}

impl Results {
    pub fn get(&self, id: &str) -> Option<Kept> {
        self.by_id.get(id).cloned().filter(Kept::is_live)
    }

    pub fn take(&mut self, id: &str) -> Option<Kept> {
        let item = self.by_id.remove(id)?;
        self.bytes -= item.text.len();
        let holding = self.owners.get_mut(&item.owner)?;
        holding.bytes -= item.text.len();
        holding.ids.retain(|held| held != id);
        if holding.ids.is_empty() {
            self.owners.remove(&item.owner);
        }
        item.is_live().then_some(item)
    }

    pub fn put(&mut self, id: &str, item: Kept) {
        self.take(id);
        let size = item.text.len();
        while let Some(oldest) = self.next_to_go(&item.owner, size) {
            self.take(&oldest);
        }
        let holding = self.owners.entry(item.owner.clone()).or_default();
        holding.ids.push_back(id.to_owned());
        holding.bytes += size;
        self.bytes += size;
        self.by_id.insert(id.to_owned(), item);
    }

    pub fn remove_expired(&mut self) {
        let mut expired = Vec::new();
        for (id, item) in &self.by_id {
            if !item.is_live() {
                expired.push(id.clone());
            }
        }
        for id in expired {
            self.take(&id);
        }
    }

    /// The id of a result that must go before `owner` can keep `size` more bytes.
    fn next_to_go(&self, owner: &str, size: usize) -> Option<String> {
        if let Some(own) = self.owners.get(owner)
            && (own.ids.len() >= MAX_RESULTS_EACH || own.bytes + size > MAX_BYTES_EACH)
        {
            return own.ids.front().cloned();
        }
        if self.bytes + size <= MAX_BYTES_IN_ALL {
            return None;
        }
        let biggest = self.owners.values().max_by_key(|holding| holding.bytes)?;
        biggest.ids.front().cloned()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::store::Keep;

    #[test]
    fn an_owner_pushes_out_only_their_own_results() {
        let mut results = Results::default();
        results.put("ann's", Keep::Result.item("ann", "kept"));
        for number in 0..=MAX_RESULTS_EACH {
            results.put(&number.to_string(), Keep::Result.item("bob", "x"));
        }
        assert!(results.get("0").is_none());
        assert!(results.get("1").is_some());
        assert_eq!(&*results.get("ann's").unwrap().text, "kept");
    }

    #[test]
    fn when_memory_is_full_those_who_keep_the_most_give_way() {
        let mut results = Results::default();
        results.put("ann's", Keep::Result.item("ann", "kept"));
        let big: Arc<str> = "x".repeat(MAX_BYTES_EACH / 2).into();
        for owner in 0..40 {
            let owner = owner.to_string();
            results.put(&owner, Keep::Result.item(&owner, big.clone()));
            assert!(results.bytes <= MAX_BYTES_IN_ALL);
        }
        assert!(results.get("39").is_some());
        assert!(results.get("ann's").is_some());
    }
}
