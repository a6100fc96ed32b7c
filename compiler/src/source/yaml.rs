//! Reads YAML into JSON values.
//!
//! serde_yaml's own `Value` refuses big integers and duplicate keys, leaves `<<` unmerged, reads
//! `1.10` as 1.1, and expands aliases without limit. This visitor does none of that.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
    fmt,
};

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use serde_json::{Map, Number, Value};
use tenon_bundle::text::is_invisible;

use super::parse::ParsedData;

const NODE_COST: usize = 100;

/// A key, and where it stands in the text.
pub struct YamlKey {
    pub key: String,
    pub offset: usize,
}

/// Why a text was not read.
pub struct YamlError {
    pub cause: YamlCause,
    pub error: serde_yaml::Error,
}

/// serde_yaml's errors have no kinds, so the visitor notes which of its own limits stopped it.
#[derive(Clone, Copy)]
pub enum YamlCause {
    Syntax,
    TooDeep,
    TooManyAliases,
}

/// The document's value, whose lists and objects nest less than `max_depth` deep.
pub fn parse(text: &str, max_depth: usize) -> Result<ParsedData, YamlError> {
    // The densest plain YAML spends two bytes on a node; big real files spend over ten.
    let budget = (64 << 20) + (text.len() * NODE_COST / 2).min((200 << 20) + text.len() * 12);
    let reader = YamlReader {
        text,
        budget: Cell::new(budget),
        levels_left: Cell::new(max_depth),
        stopped_by: Cell::new(YamlCause::Syntax),
        cursor: Cell::new(0),
        duplicates: RefCell::default(),
        misindented: RefCell::default(),
    };
    match (&reader).deserialize(serde_yaml::Deserializer::from_str(text)) {
        Ok(root) => Ok(ParsedData {
            root,
            is_json: false,
            duplicate_keys: reader.duplicates.into_inner(),
            misindented_keys: reader.misindented.into_inner(),
        }),
        // The library's own limit on aliases is the one error that it gives no position, once
        // the values so far cost more than a text of this length could without them.
        Err(error)
            if error.location().is_none()
                && budget - reader.budget.get() > text.len() * NODE_COST =>
        {
            Err(YamlError {
                cause: YamlCause::TooManyAliases,
                error,
            })
        }
        Err(error) => Err(YamlError {
            cause: reader.stopped_by.get(),
            error,
        }),
    }
}

struct YamlReader<'a> {
    text: &'a str,
    /// Bytes that the values may still take.
    budget: Cell<usize>,
    levels_left: Cell<usize>,
    stopped_by: Cell<YamlCause>,
    /// The end of the last scalar that the parser lent out.
    cursor: Cell<usize>,
    duplicates: RefCell<Vec<YamlKey>>,
    misindented: RefCell<Vec<YamlKey>>,
}

impl YamlReader<'_> {
    fn charge<E: de::Error>(&self, bytes: usize) -> Result<(), E> {
        self.spend(&self.budget, bytes, YamlCause::TooManyAliases)
    }

    fn spend<E: de::Error>(
        &self,
        left: &Cell<usize>,
        cost: usize,
        cause: YamlCause,
    ) -> Result<(), E> {
        let Some(rest) = left.get().checked_sub(cost) else {
            self.stopped_by.set(cause);
            return Err(E::custom("over the limit"));
        };
        left.set(rest);
        Ok(())
    }

    fn pass(&self, slice: &str) {
        let start = slice
            .as_ptr()
            .addr()
            .wrapping_sub(self.text.as_ptr().addr());
        if start < self.text.len() {
            self.cursor.set(start + slice.len());
        }
    }

    /// The key that has just been passed.
    fn placed(&self, key: &str) -> YamlKey {
        YamlKey {
            key: key.to_owned(),
            offset: self.cursor.get().saturating_sub(key.len()),
        }
    }

    /// Whether the key that has just been passed begins with what looks like indentation. In quotes,
    /// that is meant.
    fn is_misindented(&self, key: &str) -> bool {
        let after = self.text.get(self.cursor.get()..).unwrap_or_default();
        key.starts_with(is_invisible) && after.starts_with(':')
    }

    /// The digits as they were typed, which follow the last key or scalar closely.
    fn as_typed(&self, number: f64) -> Option<Number> {
        let near = self
            .text
            .get(self.cursor.get()..self.text.floor_char_boundary(self.cursor.get() + 256))?;
        let mut tokens = near.split(|c: char| !c.is_ascii_digit() && !".eE+-".contains(c));
        let typed = tokens.find(|token| token.parse() == Ok(number))?;
        self.pass(typed);
        typed.parse().ok()
    }
}

impl<'de> DeserializeSeed<'de> for &YamlReader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        self.charge(NODE_COST)?;
        self.spend(&self.levels_left, 1, YamlCause::TooDeep)?;
        let value = input.deserialize_any(self);
        self.levels_left.update(|levels| levels + 1);
        value
    }
}

macro_rules! as_they_are {
    ($($visit:ident($type:ty)),*) => {
        $(fn $visit<E>(self, value: $type) -> Result<Value, E> { Ok(value.into()) })*
    };
}

impl<'de> Visitor<'de> for &YamlReader<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    as_they_are!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128)
    );

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(match self.as_typed(number) {
            Some(typed) => Value::Number(typed),
            None => number.into(),
        })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.charge(text.len())?;
        self.pass(text);
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        let mut merged = Vec::new();
        while let Some(key) = map.next_key_seed(KeySeed)? {
            self.charge(key.len())?;
            self.pass(&key);
            if object.contains_key(key.as_ref()) {
                self.duplicates.borrow_mut().push(self.placed(&key));
            }
            if self.is_misindented(&key) {
                self.misindented.borrow_mut().push(self.placed(&key));
            }
            match (key.as_ref(), map.next_value_seed(self)?) {
                ("<<", Value::Array(several)) => merged.extend(several),
                ("<<", one @ Value::Object(_)) => merged.push(one),
                (_, value) => drop(object.insert(key.into_owned(), value)),
            }
        }
        for base in merged {
            if let Value::Object(base) = base {
                for (key, value) in base {
                    object.entry(key).or_insert(value);
                }
            }
        }
        Ok(object.into())
    }

    /// A `!tag` means nothing in JSON; its value stands.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        tagged.variant_seed(KeySeed)?.1.newtype_variant_seed(self)
    }
}

/// Reads a key as the text that was typed, so `200:` is `"200"`; borrowed where it can be.
pub struct KeySeed;

impl<'de> DeserializeSeed<'de> for KeySeed {
    type Value = Cow<'de, str>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        input.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for KeySeed {
    type Value = Cow<'de, str>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a plain key (a value that starts with `{{` needs quotes)")
    }

    fn visit_borrowed_str<E>(self, key: &'de str) -> Result<Self::Value, E> {
        Ok(key.into())
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(key.to_owned().into())
    }
}
