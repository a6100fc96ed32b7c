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

use super::Place;
use crate::source::{Document, Documents, KeySeed};

/// Bytes of a line shown on each side; a minified spec is one line of megabytes.
const CONTEXT: usize = 100;

pub struct Position {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub snippet: (String, usize),
}

pub fn positions(
    documents: &Documents<'_>,
    places: impl Iterator<Item = Place>,
) -> HashMap<Place, Position> {
    let wanted: HashSet<Place> = places.collect();
    let any_node = wanted.iter().any(|place| matches!(place, Place::Node(_)));
    let mut positions = HashMap::new();
    for document in documents.all() {
        let mut offsets: Vec<_> = (wanted.iter())
            .filter_map(|place| match place {
                Place::Text {
                    document: index,
                    offset,
                } if *index == document.index => Some((*offset, *place)),
                _ => None,
            })
            .collect();
        if let Some(mut route) = any_node
            .then(|| Route::to_wanted(&document.root, &wanted))
            .flatten()
        {
            let seed = Follow {
                route: &mut route,
                text: &document.text,
            };
            // A failure leaves the positions found so far, and the rest fall back to their parents'.
            let _ = match document.is_json {
                true => seed
                    .deserialize(&mut serde_json::Deserializer::from_str(&document.text))
                    .is_ok(),
                false => seed
                    .deserialize(serde_yaml::Deserializer::from_str(&document.text))
                    .is_ok(),
            };
            route.collect(0, &mut offsets);
        }
        offsets.sort_by_key(|(offset, _)| *offset);
        let mut cursor = Cursor {
            offset: 0,
            line: 1,
            column: 1,
        };
        positions.extend(
            offsets
                .into_iter()
                .map(|(offset, place)| (place, cursor.advance(document, offset))),
        );
    }
    positions
}

struct Cursor {
    offset: usize,
    line: usize,
    column: usize,
}

impl Cursor {
    fn advance(&mut self, document: &Document, offset: usize) -> Position {
        let text = &document.text;
        let offset = text.floor_char_boundary(offset);
        let passed = &text[self.offset..offset];
        match passed.rsplit_once('\n') {
            Some((_, last)) => {
                self.line += passed.bytes().filter(|byte| *byte == b'\n').count();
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
        let snippet = (format!("{before}{after}"), before.len());
        Position {
            file: document.origin.to_string(),
            line: self.line,
            column: self.column,
            snippet,
        }
    }
}

/// The part of a document's tree that leads to wanted nodes. List indexes are keys too.
#[derive(Default)]
struct Route {
    place: Option<Place>,
    offset: Option<usize>,
    children: HashMap<String, Route>,
}

impl Route {
    fn to_wanted(node: &Value, wanted: &HashSet<Place>) -> Option<Self> {
        let children: HashMap<_, _> = match node {
            Value::Object(object) => object
                .iter()
                .filter_map(|(key, child)| {
                    Self::to_wanted(child, wanted).map(|route| (key.clone(), route))
                })
                .collect(),
            Value::Array(list) => (list.iter().enumerate())
                .filter_map(|(index, child)| {
                    Self::to_wanted(child, wanted).map(|route| (index.to_string(), route))
                })
                .collect(),
            _ => HashMap::new(),
        };
        let place = wanted.get(&node.into()).copied();
        (place.is_some() || !children.is_empty()).then_some(Self {
            place,
            offset: None,
            children,
        })
    }

    fn collect(self, parent: usize, offsets: &mut Vec<(usize, Place)>) {
        let offset = self.offset.unwrap_or(parent);
        offsets.extend(self.place.map(|place| (offset, place)));
        self.children
            .into_values()
            .for_each(|child| child.collect(offset, offsets));
    }
}

struct Follow<'a> {
    route: &'a mut Route,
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
