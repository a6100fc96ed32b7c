//! Finds the line and column of nodes.
//!
//! Neither parser keeps positions, but both lend out keys as slices of the text. So the text is
//! read once more, following only the paths that lead to a wanted node.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{Document, Documents, yaml::KeySeed};
use crate::diagnostics::{FilePosition, Locate, Place, Snippet};

/// Bytes of a line shown on each side; a minified spec is one line of megabytes.
const CONTEXT: usize = 100;

impl Locate for Documents<'_> {
    fn positions(&self, wanted: &HashSet<Place>) -> HashMap<Place, FilePosition> {
        let mut positions = HashMap::new();
        for document in self.all() {
            let mut cursor = LineCounter {
                offset: 0,
                line: 1,
                column: 1,
            };
            for found in offsets(document, wanted) {
                positions.insert(found.place, cursor.advance(document, found.offset));
            }
        }
        positions
    }
}

struct Located {
    place: Place,
    offset: usize,
}

/// The wanted places that are in `document`, in the order of its text.
fn offsets(document: &Document, wanted: &HashSet<Place>) -> Vec<Located> {
    let mut found = Vec::new();
    let mut nodes = HashSet::new();
    for &place in wanted {
        match place {
            Place::Text {
                document: index,
                offset,
            } if index == document.index => found.push(Located { place, offset }),
            Place::Node(node) | Place::Line { node, .. } => _ = nodes.insert(Place::Node(node)),
            _ => {}
        }
    }
    if !nodes.is_empty()
        && let Some(mut route) = WantedTree::to_wanted(&document.root, &nodes)
    {
        let text = &document.text;
        let seed = Follow {
            route: &mut route,
            text,
        };
        // A failure leaves the positions found so far, and the rest fall back to their parents'.
        if document.is_json {
            _ = seed.deserialize(&mut serde_json::Deserializer::from_str(text));
        } else {
            _ = seed.deserialize(serde_yaml::Deserializer::from_str(text));
        }
        route.collect(0, &mut found);
    }
    for &place in wanted {
        if let Place::Line { node, line } = place
            && let Some(key) = found.iter().find(|found| found.place == Place::Node(node))
        {
            let offset = line_in_block(&document.text, key.offset, line).unwrap_or(key.offset);
            found.push(Located { place, offset });
        }
    }
    found.sort_by_key(|found| found.offset);
    found
}

/// Where a line starts in the `|` block whose key is at `key`. Other styles do not keep their lines.
fn line_in_block(text: &str, key: usize, line: usize) -> Option<usize> {
    let mut lines = text.get(key..)?.split_inclusive('\n');
    let header = lines.next()?;
    if !header.split_once(':')?.1.trim_start().starts_with('|') {
        return None;
    }
    let before: usize = lines
        .by_ref()
        .take(line.saturating_sub(1))
        .map(str::len)
        .sum();
    let wanted = lines.next()?;
    let indent = wanted.len() - wanted.trim_start_matches(' ').len();
    Some(key + header.len() + before + indent)
}

struct LineCounter {
    offset: usize,
    line: usize,
    column: usize,
}

impl LineCounter {
    fn advance(&mut self, document: &Document, offset: usize) -> FilePosition {
        let text = &document.text;
        let offset = text.floor_char_boundary(offset);
        let passed = &text[self.offset..offset];
        match passed.rsplit_once('\n') {
            Some((_, last)) => {
                self.line += passed.matches('\n').count();
                self.column = last.chars().count() + 1;
            }
            None => self.column += passed.chars().count(),
        }
        self.offset = offset;
        let before = &text[text.floor_char_boundary(offset.saturating_sub(CONTEXT))..offset];
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = text[offset..text.floor_char_boundary(offset + CONTEXT)]
            .lines()
            .next()
            .unwrap_or_default();
        let mut snippet = Snippet {
            text: format!("{before}{after}"),
            start: before.len(),
        };
        if document.is_private.get() {
            snippet.text = "(not shown, since it may hold credentials)".to_owned();
            snippet.start = 0;
        }
        FilePosition {
            file: document.origin.to_string(),
            line: self.line,
            column: self.column,
            snippet,
        }
    }
}

/// The part of a document's tree that leads to wanted nodes. List indexes are keys too.
#[derive(Default)]
struct WantedTree {
    place: Option<Place>,
    offset: Option<usize>,
    children: HashMap<String, WantedTree>,
}

impl WantedTree {
    fn to_wanted(node: &Value, wanted: &HashSet<Place>) -> Option<Self> {
        let mut children = HashMap::new();
        match node {
            Value::Object(object) => {
                for (key, child) in object {
                    if let Some(route) = Self::to_wanted(child, wanted) {
                        children.insert(key.clone(), route);
                    }
                }
            }
            Value::Array(list) => {
                for (index, child) in list.iter().enumerate() {
                    if let Some(route) = Self::to_wanted(child, wanted) {
                        children.insert(index.to_string(), route);
                    }
                }
            }
            _ => {}
        }
        let place = wanted.get(&node.into()).copied();
        if place.is_none() && children.is_empty() {
            return None;
        }
        Some(Self {
            place,
            offset: None,
            children,
        })
    }

    fn collect(self, parent_offset: usize, found: &mut Vec<Located>) {
        let offset = self.offset.unwrap_or(parent_offset);
        if let Some(place) = self.place {
            found.push(Located { place, offset });
        }
        for child in self.children.into_values() {
            child.collect(offset, found);
        }
    }
}

struct Follow<'a> {
    route: &'a mut WantedTree,
    text: &'a str,
}

impl Follow<'_> {
    fn offset_of(&self, slice: &str) -> Option<usize> {
        let offset = slice
            .as_ptr()
            .addr()
            .checked_sub(self.text.as_ptr().addr())?;
        let quoted = self.text.get(..offset)?.ends_with(['"', '\'']);
        Some(offset - usize::from(quoted))
    }
}

impl<'de> DeserializeSeed<'de> for Follow<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($visit:ident($type:ty)),*) => {
        $(fn $visit<E>(self, _: $type) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for Follow<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    pass_over!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<(), E> {
        self.route.offset = self.route.offset.or(self.offset_of(text));
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        for index in 0_usize.. {
            let read = match self.route.children.get_mut(&index.to_string()) {
                Some(route) => list.next_element_seed(Follow {
                    route,
                    text: self.text,
                })?,
                None => list.next_element::<IgnoredAny>()?.map(drop),
            };
            if read.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key_seed(KeySeed)? {
            let offset = self.offset_of(&key);
            self.route.offset = self.route.offset.or(offset);
            match self.route.children.get_mut(key.as_ref()) {
                Some(route) => {
                    route.offset = offset;
                    map.next_value_seed(Follow {
                        route,
                        text: self.text,
                    })?;
                }
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
