//! A result's rows, written straight to JSON text. No number passes through a float on the way.

use std::{borrow::Cow, collections::HashSet, io::Write};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tenon_engine::answer::Data;

use crate::fault::{Fault, FaultKind};

const MAX_ROWS: u64 = 1_000_000;
pub const MAX_BYTES: usize = 256 << 20;
const START: &[u8] = br#"{"items":["#;

/// One value of a row.
pub enum SqlValue<'a> {
    Null,
    Boolean(bool),
    Integer(i128),
    Single(f32),
    Double(f64),
    /// A number as JSON writes it.
    Decimal(Cow<'a, str>),
    Text(&'a str),
    /// Text that a driver made of a binary value.
    Spelt(String),
    Bytes(&'a [u8]),
    /// Valid JSON.
    Json(&'a str),
}

impl<'a> SqlValue<'a> {
    /// Text that is not UTF-8 is given as its bytes, which loses nothing.
    pub fn text(bytes: &'a [u8]) -> Self {
        str::from_utf8(bytes).map_or(Self::Bytes(bytes), Self::Text)
    }

    /// JSON, if that is what the bytes hold.
    pub fn json(bytes: &'a [u8]) -> Self {
        match Self::text(bytes) {
            Self::Text(text) if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => {
                Self::Json(text)
            }
            other => other,
        }
    }
}

pub struct ResultRows {
    /// Each column's `"name":`, after the brace or the comma that comes before it.
    keys: Vec<Vec<u8>>,
    /// The names that more than one column has.
    pub repeated: Vec<String>,
    json: Vec<u8>,
    count: u64,
}

impl ResultRows {
    /// The second column called `id` becomes `id_2`.
    pub fn new(names: Vec<String>) -> Self {
        let mut taken: HashSet<String> = names.iter().cloned().collect();
        let mut seen = HashSet::new();
        let mut rows = Self {
            keys: Vec::new(),
            repeated: Vec::new(),
            json: START.to_vec(),
            count: 0,
        };
        for mut name in names {
            if !seen.insert(name.clone()) {
                let mut numbered = (2..).map(|number| format!("{name}_{number}"));
                let free = numbered.find(|it| taken.insert(it.clone()));
                let repeated = std::mem::replace(&mut name, free.unwrap_or_default());
                rows.repeated.push(repeated);
            }
            let mut key = vec![if rows.keys.is_empty() { b'{' } else { b',' }];
            serialize(&mut key, &name);
            key.push(b':');
            rows.keys.push(key);
        }
        rows
    }

    /// Adds a row, whose cells `cell_at` gives.
    pub fn push<'a>(
        &mut self,
        mut cell_at: impl FnMut(usize) -> Result<SqlValue<'a>, Fault>,
    ) -> Result<(), Fault> {
        if self.count == MAX_ROWS {
            return Err(FaultKind::TooLarge.saying("the result has over 1,000,000 rows"));
        }
        if self.count > 0 {
            self.json.push(b',');
        }
        if self.keys.is_empty() {
            self.json.push(b'{');
        }
        for (index, key) in self.keys.iter().enumerate() {
            self.json.extend_from_slice(key);
            write_cell(&mut self.json, cell_at(index)?);
            if self.json.len() > MAX_BYTES {
                return Err(FaultKind::TooLarge.saying("the result is over 256 MiB"));
            }
        }
        self.json.push(b'}');
        self.count += 1;
        Ok(())
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// `{items, total}` of the first result, with any others under `more`, and a write's `rows_affected`.
    pub fn into_data(results: Vec<Self>, affected: Option<u64>) -> Result<Data, Fault> {
        let mut results = results.into_iter().map(Self::unclosed);
        let Some(mut json) = results.next() else {
            return Ok(Data::Json(json!({"rows_affected": affected})));
        };
        let more = Vec::from_iter(results);
        if !more.is_empty() {
            json.extend(br#","more":["#);
            json.extend(more.join(b"},".as_slice()));
            json.extend(b"}]");
        }
        if let Some(affected) = affected {
            write!(json, r#","rows_affected":{affected}"#).ok();
        }
        json.push(b'}');
        let json = String::from_utf8(json);
        Ok(Data::Raw(json.map_err(|it| FaultKind::Other.saying(it))?))
    }

    /// `{items, total` without its last brace.
    fn unclosed(mut self) -> Vec<u8> {
        write!(self.json, r#"],"total":{}"#, self.count).ok();
        self.json
    }

    /// The rows of one of Tenon's own statements.
    pub fn parsed<T: DeserializeOwned>(mut self) -> Result<Vec<T>, Fault> {
        self.json.push(b']');
        let list = self.json.get(START.len() - 1..).unwrap_or_default();
        serde_json::from_slice(list).map_err(|cause| {
            FaultKind::Other.saying(format!("the database's schema cannot be read: {cause}"))
        })
    }
}

/// Writing to memory cannot fail.
fn serialize(json: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(json, value).ok();
}

fn write_cell(json: &mut Vec<u8>, cell: SqlValue<'_>) {
    match cell {
        SqlValue::Null => json.extend_from_slice(b"null"),
        SqlValue::Boolean(value) => serialize(json, &value),
        SqlValue::Integer(value) => serialize(json, &value),
        SqlValue::Single(value) if value.is_finite() => serialize(json, &value),
        SqlValue::Double(value) if value.is_finite() => serialize(json, &value),
        // JSON has no such numbers, and serde would write null.
        SqlValue::Single(value) => write_cell(json, SqlValue::Double(value.into())),
        SqlValue::Double(value) if value.is_nan() => serialize(json, "NaN"),
        SqlValue::Double(value) if value > 0.0 => serialize(json, "Infinity"),
        SqlValue::Double(_) => serialize(json, "-Infinity"),
        SqlValue::Decimal(digits) => json.extend_from_slice(digits.as_bytes()),
        SqlValue::Spelt(text) => serialize(json, &text),
        SqlValue::Text(text) => serialize(json, text),
        SqlValue::Bytes(bytes) => serialize(json, &BASE64_STANDARD.encode(bytes)),
        SqlValue::Json(text) if !text.contains([' ', '\n', '\r', '\t', '\\']) => {
            json.extend_from_slice(text.as_bytes());
        }
        SqlValue::Json(text) => {
            let compact = Data::from_valid_json(text);
            json.extend_from_slice(compact.json_text().unwrap_or_default().as_bytes());
        }
    }
}
