//! Where a value goes in a request: `path.id`, `query.$filter`, `body.a.b`, `body.args[5][0]`.

use std::{
    fmt,
    hash::{Hash, Hasher},
    str::FromStr,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_json::{Map, Value};

/// A list is filled with nulls up to the index that is set, so the index must be modest.
const MAX_INDEX: usize = 999;

/// Headers that frame the message or pick its route.
const FRAMING_HEADERS: [&str; 10] = [
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "keep-alive",
    "upgrade",
    "te",
    "trailer",
    "expect",
    "proxy-authorization",
];

/// The part of an HTTP request that holds a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    /// A `{variable}` of the path.
    Path,
    /// The query string.
    Query,
    /// A header.
    Header,
    /// The `Cookie` header.
    Cookie,
    /// A header of a SOAP envelope. Dots in the name lead to a field inside it.
    Soap,
}

impl Location {
    /// Every location of plain HTTP, in the order of a request.
    pub const ALL: [Self; 4] = [Self::Path, Self::Query, Self::Header, Self::Cookie];

    /// The word that starts a target at this location.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
            Self::Soap => "soap",
        }
    }
}

/// One step of the way into a body.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum Segment {
    /// A field of an object.
    Key(String),
    /// An item of a list, counted from zero.
    Index(u16),
}

impl Segment {
    /// The field's name; nothing for an item of a list.
    pub fn as_key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) => None,
        }
    }
}

/// Why a text is not a target.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    /// It starts with no part of a request.
    #[error("`{0}` is not `path.`, `query.`, `header.`, `cookie.`, `soap.` or `body.` and a name")]
    UnknownPlace(String),
    /// This index would make too long a list.
    #[error("the index {0} is over {MAX_INDEX}")]
    IndexTooHigh(String),
    /// What follows `body` is not keys and indexes.
    #[error("`body{0}` needs `.name` or `[0]` at each step")]
    MalformedPath(String),
}

/// One input of an operation.
#[derive(Clone, Debug)]
pub enum Target {
    /// A parameter, by its name.
    Parameter(Location, String),
    /// The way to a place in the body, which is empty for the whole body.
    Body(Vec<Segment>),
}

impl Target {
    /// The field of the body that `keys` lead to.
    pub fn field(keys: impl IntoIterator<Item = String>) -> Self {
        Self::Body(keys.into_iter().map(Segment::Key).collect())
    }

    /// Whether this is the body, or any place in it.
    pub fn is_in_body(&self) -> bool {
        !matches!(self, Self::Parameter(..))
    }

    /// Whether the way to this place passes through a list.
    pub fn indexes_a_list(&self) -> bool {
        matches!(self, Self::Body(path) if path.iter().any(|step| step.as_key().is_none()))
    }

    /// The way from the top of the body to this place; nothing for a parameter.
    pub fn body_path(&self) -> Option<&[Segment]> {
        match self {
            Self::Parameter(..) => None,
            Self::Body(path) => Some(path),
        }
    }

    /// The same way, if it passes through no list.
    pub fn body_keys(&self) -> Option<Vec<String>> {
        let keys = self.body_path()?.iter().map(Segment::as_key);
        keys.map(|key| key.map(str::to_owned)).collect()
    }

    /// Puts `value` at this place in `body`, making the objects and lists on the way. The rest of
    /// the body stays, and a list that is too short grows by nulls. A parameter changes nothing.
    pub fn set_in_body(&self, body: &mut Value, value: Value) {
        let Some(path) = self.body_path() else {
            return;
        };
        let mut slot = body;
        for segment in path {
            slot = slot_at(slot, segment);
        }
        *slot = value;
    }

    /// What `body` holds at this place.
    pub fn get_in_body<'v>(&self, body: &'v Value) -> Option<&'v Value> {
        let mut node = body;
        for segment in self.body_path()? {
            node = match segment {
                Segment::Key(key) => node.get(key)?,
                Segment::Index(index) => node.get(usize::from(*index))?,
            };
        }
        Some(node)
    }

    /// Whether this is a header that only the HTTP client sets.
    pub fn is_framing_header(&self) -> bool {
        let Self::Parameter(Location::Header, name) = self else {
            return false;
        };
        FRAMING_HEADERS.contains(&name.to_ascii_lowercase().as_str())
    }

    /// Whether this is `other`, or a place in the body or in a SOAP header that holds it.
    pub fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Parameter(Location::Soap, _), _) => self.way_in_header(other).is_some(),
            (Self::Parameter(..), _) | (_, Self::Parameter(..)) => self == other,
            (Self::Body(outer), Self::Body(inner)) => inner.starts_with(outer),
        }
    }

    /// The keys that lead from this SOAP header, or field of one, to `inner`.
    pub fn way_in_header(&self, inner: &Self) -> Option<Vec<String>> {
        let (Self::Parameter(Location::Soap, outer), Self::Parameter(Location::Soap, inner)) =
            (self, inner)
        else {
            return None;
        };
        let mut keys = inner.strip_prefix(outer)?.split('.');
        (keys.next() == Some("")).then(|| keys.map(str::to_owned).collect())
    }

    /// The parameter's name, or the last key on the way into the body.
    pub fn leaf(&self) -> &str {
        match self {
            Self::Parameter(_, name) => name,
            Self::Body(path) => path
                .iter()
                .rev()
                .find_map(Segment::as_key)
                .unwrap_or("body"),
        }
    }

    /// As `parse`, but brackets belong to their key: a form may have a field called `items[0]`.
    pub fn parse_literally(text: &str) -> Result<Self, TargetError> {
        parse(text, Brackets::PartOfKey)
    }
}

/// The child of `node` at `segment`. A node of the wrong kind is replaced.
fn slot_at<'v>(node: &'v mut Value, segment: &Segment) -> &'v mut Value {
    let index = match segment {
        Segment::Index(index) => usize::from(*index),
        // Whoever writes `body.params.1` over a list means its item, and not to replace the list.
        Segment::Key(key) => match key.parse() {
            Ok(index) if node.is_array() && index <= MAX_INDEX => index,
            _ => {
                if !node.is_object() {
                    *node = Map::new().into();
                }
                return &mut node[key];
            }
        },
    };
    let mut list = match node.take() {
        Value::Array(list) => list,
        _ => Vec::new(),
    };
    if list.len() <= index {
        list.resize(index + 1, Value::Null);
    }
    *node = Value::Array(list);
    &mut node[index]
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Parameter(Location::Header, a), Self::Parameter(Location::Header, b)) => {
                a.eq_ignore_ascii_case(b)
            }
            (Self::Parameter(here, a), Self::Parameter(there, b)) => here == there && a == b,
            (Self::Body(a), Self::Body(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Target {}

impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Parameter(Location::Header, name) => name.to_ascii_lowercase().hash(state),
            Self::Parameter(_, name) => name.hash(state),
            Self::Body(path) => path.hash(state),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Parameter(location, name) = self {
            return write!(out, "{}.{name}", location.as_str());
        }
        out.write_str("body")?;
        for segment in self.body_path().unwrap_or_default() {
            match segment {
                Segment::Key(key) => {
                    write!(out, ".{}", key.replace('\\', r"\\").replace('.', r"\."))?;
                }
                Segment::Index(index) => write!(out, "[{index}]")?,
            }
        }
        Ok(())
    }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Self, TargetError> {
        parse(text, Brackets::Index)
    }
}

/// The text of a stored target has never had indexes, so a way through a list is stored as an array.
impl Serialize for Target {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Body(path) if self.indexes_a_list() => path.serialize(out),
            _ => out.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::String(text) => Self::parse_literally(&text).map_err(D::Error::custom),
            Value::Array(stored) => {
                let path: Option<_> = stored.into_iter().map(stored_segment).collect();
                path.map(Self::Body)
                    .ok_or_else(|| D::Error::custom("a target's steps are keys and indexes"))
            }
            _ => Err(D::Error::custom("a target is a text or a list")),
        }
    }
}

fn stored_segment(stored: Value) -> Option<Segment> {
    match stored {
        Value::String(key) => Some(Segment::Key(key)),
        other => Some(Segment::Index(other.as_u64()?.try_into().ok()?)),
    }
}

/// What `[0]` means in the text of a target.
#[derive(Clone, Copy, PartialEq)]
enum Brackets {
    Index,
    PartOfKey,
}

fn parse(text: &str, brackets: Brackets) -> Result<Target, TargetError> {
    let (root, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    if root.eq_ignore_ascii_case("body") {
        return body_path(rest, brackets).map(Target::Body);
    }
    let name = rest.strip_prefix('.').unwrap_or_default();
    for location in Location::ALL.into_iter().chain([Location::Soap]) {
        if root.eq_ignore_ascii_case(location.as_str()) && !name.is_empty() {
            return Ok(Target::Parameter(location, name.to_owned()));
        }
    }
    Err(TargetError::UnknownPlace(text.to_owned()))
}

/// Reads what follows `body`. A backslash keeps the next character in the key.
fn body_path(text: &str, brackets: Brackets) -> Result<Vec<Segment>, TargetError> {
    let mut path = Vec::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character == '['
            && brackets == Brackets::Index
            && let Some(digits) = leading_index(characters.as_str())
        {
            match digits.parse() {
                Ok(index) if usize::from(index) <= MAX_INDEX => path.push(Segment::Index(index)),
                _ => return Err(TargetError::IndexTooHigh(digits.to_owned())),
            }
            characters.nth(digits.len());
            continue;
        }
        match (character, path.last_mut()) {
            ('.', _) => path.push(Segment::Key(String::new())),
            ('\\', Some(Segment::Key(key))) => key.extend(characters.next()),
            (_, Some(Segment::Key(key))) => key.push(character),
            _ => return Err(TargetError::MalformedPath(text.to_owned())),
        }
    }
    Ok(path)
}

/// The digits of an index whose `[` came just before `text`. In `items[0][sku]` there is none:
/// that is how forms spell one field's name.
fn leading_index(text: &str) -> Option<&str> {
    let key = &text[..text.find('.').unwrap_or(text.len())];
    let indexes = key.strip_suffix(']')?;
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if indexes.split("][").all(is_number) {
        indexes.split("][").next()
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Target;

    fn set(mut body: Value, target: &str) -> Value {
        let target: Target = target.parse().unwrap();
        target.set_in_body(&mut body, json!("x"));
        body
    }

    #[test]
    fn an_index_sets_one_item_and_keeps_the_rest() {
        assert_eq!(set(json!([1, 2, 3]), "body[1]"), json!([1, "x", 3]));
        assert_eq!(
            set(Value::Null, "body.args[2][0].id"),
            json!({"args": [null, null, [{"id": "x"}]]})
        );
        assert_eq!(
            set(json!({"params": [1, 2]}), "body.params.1"),
            json!({"params": [1, "x"]})
        );
    }

    #[test]
    fn brackets_that_are_no_index_stay_in_the_key() {
        for (target, key) in [
            ("body.ids[]", "ids[]"),
            ("body.items[0][sku]", "items[0][sku]"),
            (r"body.items\[0]", "items[0]"),
            ("body.1", "1"),
        ] {
            assert_eq!(set(Value::Null, target), json!({key: "x"}));
        }
        assert!("body[1000]".parse::<Target>().is_err());
        assert!("body[x]".parse::<Target>().is_err());
    }

    #[test]
    fn a_stored_target_keeps_its_meaning() {
        let field = Target::field(["items[0]".to_owned()]);
        let item: Target = "body.items[0]".parse().unwrap();
        assert_ne!(field, item);
        for target in [field, item] {
            let stored = serde_json::to_string(&target).unwrap();
            assert_eq!(serde_json::from_str::<Target>(&stored).unwrap(), target);
        }
    }
}
