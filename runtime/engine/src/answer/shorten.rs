//! Shortens JSON to a budget without parsing it into a tree. What is left is valid JSON.

use std::fmt;

use serde::{
    Deserializer, Serialize,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

/// Each level reads its part of the text again.
const MAX_DEPTH: usize = 12;
/// No field is squeezed below this; an object loses its last keys instead.
const LEAST_SHARE: usize = 96;
/// The shortest field is `"":0,`.
const LEAST_FIELD_BYTES: usize = 5;

/// One place where something was left out.
#[derive(Serialize)]
pub(crate) struct Cut {
    /// JMESPath to it.
    pub select: String,
    pub shown: usize,
    pub total: usize,
    pub unit: &'static str,
    #[serde(skip)]
    pub bytes: usize,
}

pub(crate) struct Shortened {
    pub text: String,
    /// The largest first.
    pub cuts: Vec<Cut>,
}

pub(crate) fn shorten(json: &str, budget: usize) -> Shortened {
    let mut cutter = Cutter::default();
    let text = cutter.value(json, budget, "");
    let mut cuts = cutter.cuts;
    cuts.sort_by_key(|cut| std::cmp::Reverse(cut.bytes));
    Shortened { text, cuts }
}

/// As much of a value as fits `budget` bytes, for a message that needs no account of the rest.
pub fn abridged(value: &Value, budget: usize) -> Value {
    serde_json::from_str(&shorten(&value.to_string(), budget).text).unwrap_or_default()
}

#[derive(Default)]
struct Cutter {
    cuts: Vec<Cut>,
    depth: usize,
}

/// What is left of one list, object or string.
struct Remainder {
    text: String,
    shown: usize,
    total: usize,
    unit: &'static str,
}

impl Cutter {
    fn value(&mut self, json: &str, budget: usize, path: &str) -> String {
        if json.len() <= budget {
            return json.to_owned();
        }
        let room = if self.depth < MAX_DEPTH { budget } else { 0 };
        self.depth += 1;
        let kept = match first_members(json, room) {
            Some(members) if json.starts_with('[') => self.list(&members, budget, path),
            Some(members) => self.object(members, budget, path),
            None => string(json, budget),
        };
        self.depth -= 1;
        if kept.shown < kept.total {
            self.cuts.push(Cut {
                select: if path.is_empty() { "@" } else { path }.to_owned(),
                shown: kept.shown,
                total: kept.total,
                unit: kept.unit,
                bytes: json.len().saturating_sub(kept.text.len()),
            });
        }
        kept.text
    }

    fn list(&mut self, items: &Members<'_>, budget: usize, path: &str) -> Remainder {
        let mut texts = Vec::new();
        if let [only] = items.first.as_slice() {
            // Part of one item says more than none.
            let path = format!("{path}[0]");
            texts.push(self.value(only.json, budget.saturating_sub(2), &path));
        } else {
            let mut used = 0;
            for item in &items.first {
                used += item.json.len() + 1;
                if used < budget {
                    texts.push(item.json.to_owned());
                }
            }
        }
        Remainder {
            text: format!("[{}]", texts.join(",")),
            shown: texts.len(),
            total: items.total,
            unit: "items",
        }
    }

    fn object(&mut self, mut fields: Members<'_>, budget: usize, path: &str) -> Remainder {
        let share = share(&mut fields.first, budget);
        let mut texts = Vec::new();
        for field in &fields.first {
            let value = self.value(field.json, share, &path_to(path, &field.key));
            texts.push(format!("{}:{value}", quoted(&field.key)));
        }
        Remainder {
            text: format!("{{{}}}", texts.join(",")),
            shown: texts.len(),
            total: fields.total,
            unit: "keys",
        }
    }
}

fn string(json: &str, budget: usize) -> Remainder {
    let whole: String = serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    let mut used = "\"…\"".len();
    let mut start = String::new();
    for character in whole.chars() {
        used += match character {
            ..' ' => "\\u0000".len(),
            '"' | '\\' => 2,
            other => other.len_utf8(),
        };
        if used > budget {
            break;
        }
        start.push(character);
    }
    Remainder {
        text: quoted(&format!("{start}…")),
        shown: start.chars().count(),
        total: whole.chars().count(),
        unit: "characters",
    }
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// JMESPath to the field `key` of the object at `path`.
pub(crate) fn path_to(path: &str, key: &str) -> String {
    let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let key = if is_plain {
        key.to_owned()
    } else {
        quoted(key)
    };
    if path.is_empty() {
        key
    } else {
        format!("{path}.{key}")
    }
}

/// The most that any one field may take: small fields stay whole, and big ones split the rest.
/// Fields that cannot get even the least share are dropped.
fn share(fields: &mut Vec<NamedChild<'_>>, budget: usize) -> usize {
    let mut frame_bytes = "{}".len();
    let mut least_value_bytes = 0;
    let mut sizes = Vec::new();
    for field in fields.iter() {
        let key_bytes = quoted(&field.key).len() + ":,".len();
        least_value_bytes += field.json.len().min(LEAST_SHARE);
        if frame_bytes + key_bytes + least_value_bytes > budget {
            break;
        }
        frame_bytes += key_bytes;
        sizes.push(field.json.len());
    }
    fields.truncate(sizes.len());
    sizes.sort_unstable();
    let mut room = budget.saturating_sub(frame_bytes);
    for (index, size) in sizes.iter().enumerate() {
        let even = room / (sizes.len() - index);
        if *size > even {
            return even;
        }
        room -= size;
    }
    budget
}

/// A field of an object, or an item of a list, whose key is empty.
struct NamedChild<'j> {
    key: String,
    json: &'j str,
}

#[derive(Default)]
struct Members<'j> {
    first: Vec<NamedChild<'j>>,
    total: usize,
}

/// As many members as could be shown in `room`, and the count of all. Nothing for a scalar.
fn first_members(json: &str, room: usize) -> Option<Members<'_>> {
    let mut reader = serde_json::Deserializer::from_str(json);
    if json.starts_with('[') {
        reader.deserialize_seq(FirstMembers { room }).ok()
    } else {
        reader.deserialize_map(FirstMembers { room }).ok()
    }
}

struct FirstMembers {
    room: usize,
}

impl<'j> Visitor<'j> for FirstMembers {
    type Value = Members<'j>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'j>>(self, mut list: A) -> Result<Members<'j>, A::Error> {
        let mut items = Members::default();
        let mut used = 0;
        while let Some(item) = list.next_element::<&RawValue>()? {
            let json = item.get();
            if used < self.room {
                let key = String::new();
                items.first.push(NamedChild { key, json });
            }
            used += json.len() + 1;
            items.total += 1;
        }
        Ok(items)
    }

    fn visit_map<A: MapAccess<'j>>(self, mut object: A) -> Result<Members<'j>, A::Error> {
        let mut fields = Members::default();
        while let Some((key, value)) = object.next_entry::<String, &RawValue>()? {
            if fields.total * LEAST_FIELD_BYTES < self.room {
                let json = value.get();
                fields.first.push(NamedChild { key, json });
            }
            fields.total += 1;
        }
        Ok(fields)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn random(rng: &mut fastrand::Rng, depth: u8) -> Value {
        match rng.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => json!(rng.i64(..)),
            1 => json!("é\"\n订x".repeat(rng.usize(..60))),
            2 => (0..rng.usize(..12))
                .map(|_| random(rng, depth - 1))
                .collect(),
            _ => (0..rng.usize(..12))
                .map(|key| (format!("k \"{key}"), random(rng, depth - 1)))
                .collect(),
        }
    }

    #[test]
    fn any_json_fits_any_budget_and_stays_json() {
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..400 {
            let whole = random(&mut rng, 4).to_string();
            let budget = rng.usize(200..5000);
            let Shortened { text, cuts } = shorten(&whole, budget);
            assert!(text.len() <= budget, "{} > {budget}", text.len());
            assert!(serde_json::from_str::<Value>(&text).is_ok(), "{text}");
            assert_eq!(cuts.is_empty(), text == whole);
        }
    }

    #[test]
    fn small_fields_outlive_a_long_list() {
        let whole = json!({"rows": vec![1234; 1000], "total": 1000}).to_string();
        let Shortened { text, cuts } = shorten(&whole, 200);
        assert!(text.ends_with(r#"1234],"total":1000}"#), "{text}");
        assert_eq!((cuts[0].select.as_str(), cuts[0].total), ("rows", 1000));
    }
}
