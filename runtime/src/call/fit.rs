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

/// One place where something was left out.
#[derive(Serialize)]
pub struct Cut {
    /// JMESPath to it.
    pub select: String,
    pub shown: usize,
    pub total: usize,
    pub unit: &'static str,
    #[serde(skip)]
    pub bytes: usize,
}

/// The shortened text, and its cuts, the largest first.
pub fn fit(json: &str, budget: usize) -> (String, Vec<Cut>) {
    let mut cuts = Vec::new();
    let text = shorten(json, budget, "", 0, &mut cuts);
    cuts.sort_by_key(|cut| std::cmp::Reverse(cut.bytes));
    (text, cuts)
}

fn shorten(json: &str, budget: usize, path: &str, depth: usize, cuts: &mut Vec<Cut>) -> String {
    if json.len() <= budget {
        return json.to_owned();
    }
    let room = if depth < MAX_DEPTH { budget } else { 0 };
    let (text, shown, total, unit) = match (json.as_bytes().first(), parts(json, room)) {
        (Some(b'['), Some((items, total))) => {
            let mut texts: Vec<_> = items
                .iter()
                .map(|(_, item)| item.get().to_owned())
                .collect();
            let is_over = texts.iter().map(|text| text.len() + 1).sum::<usize>() >= budget;
            match (texts.as_mut_slice(), &items[..]) {
                // Part of one item says more than none.
                ([first], [(_, item)]) => {
                    *first = shorten(
                        item.get(),
                        budget.saturating_sub(2),
                        &format!("{path}[0]"),
                        depth + 1,
                        cuts,
                    )
                }
                _ if is_over => drop(texts.pop()),
                _ => {}
            }
            (
                format!("[{}]", texts.join(",")),
                texts.len(),
                total,
                "items",
            )
        }
        (Some(b'{'), Some((mut fields, total))) => {
            let share = share(&mut fields, budget);
            let field = |(key, value): &(String, &RawValue)| {
                let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic())
                    && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                let quoted = Value::from(key.as_str()).to_string();
                let path = format!(
                    "{path}{}{}",
                    if path.is_empty() { "" } else { "." },
                    if is_plain { key } else { &quoted }
                );
                format!(
                    "{quoted}:{}",
                    shorten(value.get(), share, &path, depth + 1, cuts)
                )
            };
            (
                format!(
                    "{{{}}}",
                    fields.iter().map(field).collect::<Vec<_>>().join(",")
                ),
                fields.len(),
                total,
                "keys",
            )
        }
        _ => {
            let whole: String = serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
            let (mut used, ellipsis) = ("\"…\"".len(), '…');
            let fits = |c: &char| {
                used += if *c < ' ' {
                    6
                } else {
                    c.len_utf8() + usize::from(matches!(c, '"' | '\\'))
                };
                used <= budget
            };
            let kept: String = whole.chars().take_while(fits).collect();
            (
                Value::from(format!("{kept}{ellipsis}")).to_string(),
                kept.chars().count(),
                whole.chars().count(),
                "characters",
            )
        }
    };
    if shown < total {
        let select = if path.is_empty() { "@" } else { path }.to_owned();
        cuts.push(Cut {
            select,
            shown,
            total,
            unit,
            bytes: json.len().saturating_sub(text.len()),
        });
    }
    text
}

/// The most that any one field may take: small fields stay whole, and big ones split the rest.
fn share(fields: &mut Vec<(String, &RawValue)>, budget: usize) -> usize {
    let key_bytes = |key: &String| Value::from(key.as_str()).to_string().len() + 2;
    let mut used = 2;
    fields.retain(|(key, value)| {
        used += key_bytes(key) + value.get().len().min(LEAST_SHARE);
        used <= budget
    });
    let mut sizes: Vec<_> = fields.iter().map(|(_, value)| value.get().len()).collect();
    sizes.sort_unstable();
    let mut room =
        budget.saturating_sub(2 + fields.iter().map(|(key, _)| key_bytes(key)).sum::<usize>());
    for (index, size) in sizes.iter().enumerate() {
        let even = room / (sizes.len() - index);
        if *size > even {
            return even;
        }
        room -= size;
    }
    budget
}

type Parts<'j> = (Vec<(String, &'j RawValue)>, usize);

/// The first items or fields, as many as could be shown in `room`, and the count of all.
fn parts(json: &str, room: usize) -> Option<Parts<'_>> {
    struct First(usize);
    impl<'j> Visitor<'j> for First {
        type Value = Parts<'j>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("a list or an object")
        }

        fn visit_seq<A: SeqAccess<'j>>(self, mut list: A) -> Result<Parts<'j>, A::Error> {
            let (mut items, mut used, mut total) = (Vec::new(), 0, 0);
            while let Some(item) = list.next_element::<&RawValue>()? {
                items.extend((used < self.0).then(|| (String::new(), item)));
                (used, total) = (used + item.get().len() + 1, total + 1);
            }
            Ok((items, total))
        }

        fn visit_map<A: MapAccess<'j>>(self, mut object: A) -> Result<Parts<'j>, A::Error> {
            let (mut fields, mut total) = (Vec::new(), 0);
            while let Some(field) = object.next_entry()? {
                fields.extend((total * 5 < self.0).then_some(field));
                total += 1;
            }
            Ok((fields, total))
        }
    }
    serde_json::Deserializer::from_str(json)
        .deserialize_any(First(room))
        .ok()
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
            let (whole, budget) = (random(&mut rng, 4).to_string(), rng.usize(200..5000));
            let (text, cuts) = fit(&whole, budget);
            assert!(text.len() <= budget, "{} > {budget}", text.len());
            assert!(serde_json::from_str::<Value>(&text).is_ok(), "{text}");
            assert_eq!(cuts.is_empty(), text == whole);
        }
    }

    #[test]
    fn small_fields_outlive_a_long_list() {
        let (text, cuts) = fit(
            &json!({"rows": vec![1234; 1000], "total": 1000}).to_string(),
            200,
        );
        assert!(text.ends_with(r#"1234],"total":1000}"#), "{text}");
        assert_eq!((cuts[0].select.as_str(), cuts[0].total), ("rows", 1000));
    }
}
