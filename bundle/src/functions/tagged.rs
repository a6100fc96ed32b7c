//! Tryton's way to write what JSON has no type for: `{"__class__": "Decimal", "decimal": "12.90"}`.

use serde_json::{Value, json};

/// An amount as a number, and a date or a time as ISO text. Nothing for any other value.
pub fn untagged(value: &Value) -> Option<Value> {
    let parts = |names: [&str; 3], between| {
        let parts = names.map(|name| format!("{:02}", value[name].as_u64().unwrap_or(0)));
        parts.join(between)
    };
    let day = || parts(["year", "month", "day"], "-");
    Some(match value["__class__"].as_str()? {
        "Decimal" => Value::Number(value["decimal"].as_str()?.parse().ok()?),
        "date" => day().into(),
        "datetime" => format!("{}T{}Z", day(), parts(["hour", "minute", "second"], ":")).into(),
        _ => return None,
    })
}

/// `value` with each fraction as a `Decimal`, except under a name that ends in `but`. Python would
/// read it as a float, which has too many digits for an amount.
pub(super) fn with_decimals(value: &Value, but: Option<&str>) -> Value {
    match value {
        Value::Number(number) if number.as_str().contains('.') => {
            json!({"__class__": "Decimal", "decimal": number.as_str()})
        }
        Value::Array(items) => items.iter().map(|item| with_decimals(item, but)).collect(),
        Value::Object(fields) => {
            let field = |(name, field): (&String, &Value)| {
                // An object here is one value, such as a dictionary, and not more fields.
                let stays = field.is_object() || but.is_some_and(|ending| name.ends_with(ending));
                (
                    name.clone(),
                    if stays {
                        field.clone()
                    } else {
                        with_decimals(field, but)
                    },
                )
            };
            fields.iter().map(field).collect()
        }
        other => other.clone(),
    }
}
