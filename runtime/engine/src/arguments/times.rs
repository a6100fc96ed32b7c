//! Times, from ISO 8601 to the forms in which some APIs want them.

use jiff::{Timestamp, civil::DateTime, tz::Offset};
use serde_json::Value;
use tenon_bundle::{SentAs, parse_instant};

const WITH_ZONE: &str = "a time with its zone, such as 2030-01-31T12:00:00Z or …+08:00";
const ANY_TIME: &str = "a date or a time, such as 2030-01-31 or 2030-01-31T12:00:00";

/// The time as the API wants it; nothing if it needs no change. The error says what was wanted.
pub(super) fn convert(value: &Value, form: SentAs) -> Result<Option<Value>, &'static str> {
    // Any other type is the API's own, or is for the validator to refuse.
    let Value::String(text) = value else {
        return Ok(None);
    };
    let is_odata = text.starts_with("/Date(");
    let converted = match form {
        SentAs::EpochSeconds | SentAs::EpochMillis if text.parse::<i64>().is_ok() => {
            text.parse::<i64>().ok().into()
        }
        // The server's zone is unknown, and a guess would be stored without a word.
        SentAs::EpochSeconds => zoned(text)?.as_second().into(),
        SentAs::EpochMillis => zoned(text)?.as_millisecond().into(),
        SentAs::OdataDate | SentAs::OdataDateOffset if is_odata => return Ok(None),
        SentAs::OdataDate => format!("/Date({})/", on_the_clock(text)?.as_millisecond()).into(),
        SentAs::OdataDateOffset => match zoned(text) {
            Ok(instant) => format!("/Date({}+0000)/", instant.as_millisecond()).into(),
            // Xero answers in this form and takes plain dates, so the API is left to judge one.
            Err(_) => return Ok(None),
        },
        SentAs::OdataLiteral if is_odata => {
            let instant = parse_instant(value).ok_or(ANY_TIME)?;
            Offset::UTC.to_datetime(instant).to_string().into()
        }
        SentAs::OdataLiteral if text.len() == "2030-01-31".len() => {
            format!("{text}T00:00:00").into()
        }
        SentAs::OdataLiteral => return Ok(None),
    };
    Ok(Some(converted))
}

fn zoned(text: &str) -> Result<Timestamp, &'static str> {
    text.parse().map_err(|_| WITH_ZONE)
}

/// `Edm.DateTime` has no zone. It is stored as if its clock showed UTC, whatever offset is given,
/// so that midnight in Berlin stays on its day.
fn on_the_clock(text: &str) -> Result<Timestamp, &'static str> {
    let clock: DateTime = text.trim_end_matches('Z').parse().map_err(|_| ANY_TIME)?;
    Offset::UTC.to_timestamp(clock).map_err(|_| ANY_TIME)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_form_is_written_from_iso_8601() {
        use SentAs::*;
        for (given, form, expected) in [
            (
                "2027-01-31T20:00:00+08:00",
                EpochMillis,
                json!(1_801_396_800_000_i64),
            ),
            ("1801396800000", EpochMillis, json!(1_801_396_800_000_i64)),
            ("2027-01-31T12:00:00Z", EpochSeconds, json!(1_801_396_800)),
            ("2017-04-13", OdataDate, json!("/Date(1492041600000)/")),
            (
                "2017-04-13T00:00:00+02:00",
                OdataDate,
                json!("/Date(1492041600000)/"),
            ),
            (
                "2017-04-13T02:00:00+02:00",
                OdataDateOffset,
                json!("/Date(1492041600000+0000)/"),
            ),
            (
                "/Date(1492041600000)/",
                OdataLiteral,
                json!("2017-04-13T00:00:00"),
            ),
        ] {
            assert_eq!(convert(&json!(given), form), Ok(Some(expected)), "{given}");
        }
    }

    #[test]
    fn an_instant_needs_its_zone() {
        let local = json!("2027-01-31 12:00:00");
        assert_eq!(convert(&local, SentAs::EpochMillis), Err(WITH_ZONE));
    }

    #[test]
    fn a_date_with_no_zone_is_not_given_one() {
        let birthday = json!("1980-03-22");
        assert_eq!(convert(&birthday, SentAs::OdataDateOffset), Ok(None));
    }
}
