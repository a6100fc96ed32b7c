//! Tells a value that an API has only tidied from another value.

use serde_json::Value;
use tenon_bundle::{parse_instant, text::folded};

use super::values::{amount, readable, same};

/// Cash is rounded to five cents in some countries.
const COARSEST_COIN: f64 = 0.05;
/// A telephone number keeps at least these when it gets a country's code.
const LOCAL_DIGITS: usize = 7;

/// Whether `held` is what was `sent`, as it is or rounded, padded, reordered or spelt otherwise.
pub(super) fn is_a_form_of(sent: &Value, held: &Value) -> bool {
    if same(held, sent) {
        return true;
    }
    match (sent, held) {
        (Value::Array(sent), Value::Array(held)) => sent.len() == held.len(),
        _ => match number(sent).zip(number(held)) {
            Some(((sent, _), (held, places))) => is_rounded(sent, held, places),
            None => is_respelt(&readable(sent), &readable(held)),
        },
    }
}

/// A number and its decimal places. A comma is the decimal mark that it would be to a person.
fn number(value: &Value) -> Option<(f64, usize)> {
    let digits = amount(value)?.replace(',', ".");
    let number = digits
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && !digits.starts_with('+'))?;
    Some((
        number,
        digits
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len()),
    ))
}

fn is_rounded(sent: f64, held: f64, places: usize) -> bool {
    let last_place = 0.999 * 0.1_f64.powf(places as f64);
    let coin = COARSEST_COIN.min(sent.abs() / 100.0);
    held != 0.0 && (sent - held).abs() < last_place.max(coin)
}

fn is_respelt(sent: &str, held: &str) -> bool {
    let (plain_sent, plain_held) = (folded(sent), folded(held));
    let local_number = plain_sent.trim_start_matches('0');
    plain_held.contains(&plain_sent)
        || (local_number.len() >= LOCAL_DIGITS && plain_held.ends_with(local_number))
        || is_the_same_time(sent, held)
}

fn is_the_same_time(sent: &str, held: &str) -> bool {
    let numbers_in = |text: &str| {
        let runs = text.split(|c: char| !c.is_ascii_digit());
        let numbers = runs.filter_map(|run| run.parse::<u64>().ok());
        let mut numbers = Vec::from_iter(numbers.filter(|number| *number > 0));
        numbers.sort_unstable();
        numbers
    };
    match (parse_instant(&sent.into()), parse_instant(&held.into())) {
        (Some(sent), Some(held)) => sent == held,
        // A date such as `31.03.2026` does not say which number is its month.
        _ => numbers_in(sent).len() >= 3 && numbers_in(sent) == numbers_in(held),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tidied_value_is_the_same_one() {
        for [sent, held] in [
            [json!(11.2), json!(11)],
            [json!(12.33), json!("12.35")],
            [json!("12,50"), json!("12.50")],
            [json!("4711"), json!("0000004711")],
            [json!("de89 3704"), json!("DE893704")],
            [json!("030 1234567"), json!("+49301234567")],
            [json!("Rush"), json!("<p>Rush</p>")],
            [json!("31.03.2026"), json!("2026-03-31T00:00:00")],
            [
                json!("2026-03-31T12:00:00+02:00"),
                json!("2026-03-31T10:00:00Z"),
            ],
        ] {
            assert!(is_a_form_of(&sent, &held), "{sent} {held}");
        }
    }

    #[test]
    fn a_capped_cut_or_replaced_value_is_another() {
        for [sent, held] in [
            [json!(999), json!(100)],
            [json!(0.19), json!(0)],
            [json!("12,50"), json!("1250.00")],
            [json!("Brake pad, front"), json!("Brake pad")],
            [json!("2026-03-04"), json!("2026-04-03")],
            [json!("31.03.2026"), json!("0000-00-00")],
            [json!("net60"), json!("due_on_receipt")],
            [json!(["a", "b"]), json!(["a"])],
        ] {
            assert!(!is_a_form_of(&sent, &held), "{sent} {held}");
        }
    }
}
