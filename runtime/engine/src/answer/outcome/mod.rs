//! Tells a reply that reports a failure from one that holds data, where no rule says which.
//!
//! A reply is a failure when it holds a verdict of failure and nothing that a record would. Fields
//! are known by the part that they play, in any spelling, and every other field is data.

mod parts;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub(crate) use parts::is_of_the_envelope;
use parts::{Part, part_of};
use serde_json::{Map, Value};
use tenon_bundle::{
    Effect, PageArgument, PageField,
    text::{counted, folded, is_among, plain},
};

use super::{Data, Note, json::fields_of};

/// A longer reply holds data, and is not parsed to find that out.
const MAX_COMPLAINT_BYTES: usize = 256 << 10;
const LONG_DATA_BYTES: usize = 100;

const GOOD_WORDS: &str = "ok success successful succeeded true done y yes s";
const BAD_WORDS: &str = "error err fail failed failure false ng nok ko exception unauthorized \
    forbidden denied notdeleted";
/// Parts of a message that tell of trouble.
const TROUBLE: &str = "fail,error,invalid,denied,expired,unauthori,forbidden,not allowed,not logged,\
    log in,login required,busy,too many,rate limit,exception,unavailable,timed out,timeout,try again,\
    try later,cannot,could not,unable,does not exist,失败,错误,异常,无效,过期,登录,不存在,不能,无权,\
    繁忙,频繁,超时,不足";
/// Parts of a message that say that all is well, or that a list is empty.
const CALM: &str = "success,no error,no data,no record,no result,no more,no item,no match,no content,\
    empty,成功,暂无,没有,无数据";

/// What a reply says has gone wrong.
pub struct Complaint {
    /// The API's own words.
    pub reason: Option<String>,
    /// The HTTP status that the reply's own code stands for.
    pub status: Option<u16>,
    /// Data came with it, so a write may have been carried out in part.
    pub has_data: bool,
}

/// All that a reply's fields say of how the call went.
#[derive(Default)]
struct Verdicts {
    /// A flag, a code or a word says that it went well.
    is_good: bool,
    /// A flag says that it did not.
    is_flagged: bool,
    has_bad_word: bool,
    has_bad_code: bool,
    /// A code that could mean either.
    has_strange_code: bool,
    has_error: bool,
    /// As `errcode` and `errmsg` do.
    has_second_error: bool,
    status: Option<u16>,
    message: Option<String>,
    has_caption: bool,
    has_payload: bool,
    /// Fields that only a record would have.
    has_other_data: bool,
    has_id: bool,
    /// A record's own, and not that of another, as `orderId` may be.
    has_own_id: bool,
}

impl Verdicts {
    fn of(body: &Value) -> Option<Self> {
        let fields = match body {
            // Some servers write their JSON as text, and then encode that.
            Value::String(text) if text.starts_with('{') => {
                return Self::of(&serde_json::from_str(text).ok()?);
            }
            Value::Array(_) => return Self::of(unwrapped(lone_item(body).as_object()?)?),
            other => other.as_object()?,
        };
        if let Some(inner) = unwrapped(fields).and_then(Self::of) {
            return Some(inner);
        }
        let mut verdicts = Self::default();
        verdicts.read(fields);
        Some(verdicts)
    }

    fn read(&mut self, fields: &Map<String, Value>) {
        let counts_failures = |(name, value): (&String, &Value)| {
            value.is_number() && is_among("failed failures errors", &folded(name))
        };
        let is_a_tally = fields.iter().any(counts_failures);
        for (name, value) in fields {
            let is_data = !is_blank(value);
            match (part_of(name), value) {
                (Some(Part::Flag | Part::Error), Value::Number(number))
                    if is_a_tally || number.as_str().contains('.') =>
                {
                    self.has_other_data = true;
                }
                (None, _) if is_a_sap_log(name) => self.read_sap_log(value),
                (None, Value::Number(_)) if describes_a_page(name) => {}
                (Some(Part::Flag), Value::Null) | (Some(Part::Aside), _) => {}
                (Some(Part::Flag), Value::Bool(_) | Value::Number(_) | Value::String(_)) => {
                    let is_false = !is_data || is_among("false n no", &word(value));
                    self.is_flagged |= is_false;
                    self.is_good |= !is_false;
                }
                // `meta: {code, message}`. A `result` like that is a record.
                (Some(Part::Status), Value::Object(inner)) if folded(name) != "result" => {
                    self.read(inner)
                }
                (Some(Part::Status), Value::Object(_) | Value::Array(_))
                | (Some(Part::Payload), _) => {
                    self.has_payload |= is_data;
                }
                (Some(Part::Status), _) => self.read_status(value),
                (Some(Part::Error), _) => self.read_error(value),
                (Some(Part::Message), _) => self.message = self.message.take().or(words_in(value)),
                (Some(Part::Caption), _) => self.has_caption |= is_data,
                (Some(Part::Flag) | None, _) => {
                    // `valid: false` beside `errors` is the answer of a tool that checks something.
                    self.has_other_data |= is_data || value.is_boolean();
                    self.has_id |= is_data && folded(name).ends_with("id");
                    self.has_own_id |= is_data && is_among("id uuid guid", &folded(name));
                }
            }
        }
    }

    fn read_status(&mut self, value: &Value) {
        let text = plain(value);
        match text.parse::<i64>() {
            Ok(0 | 200..=299 | 2000 | 20_000) => self.is_good = true,
            Ok(status @ 400..=599) => {
                self.has_bad_code = true;
                self.status = u16::try_from(status).ok();
            }
            // Longer codes often start with the status that they refine.
            Ok(..0 | 4000..=5999 | 40_000..=59_999 | 400_000..=599_999) => self.has_bad_code = true,
            _ if is_an_error_code(&word(value)) => self.has_bad_code = true,
            _ if is_among(GOOD_WORDS, &word(value)) => self.is_good = true,
            _ if is_among(BAD_WORDS, &word(value)) => self.has_bad_word = true,
            _ => self.has_strange_code |= !text.is_empty(),
        }
    }

    fn read_error(&mut self, value: &Value) {
        let number = plain(value).parse::<i64>();
        if matches!(number, Ok(0 | 200))
            || is_among("ok success none null false no n", &word(value))
        {
            self.is_good = true;
        } else if !is_blank(value) {
            self.has_second_error = self.has_error;
            self.has_error = true;
            self.message = self
                .message
                .take()
                .or(words_in(value).filter(|_| number.is_err()));
            let inner = value["code"].as_i64().or(value["status"].as_i64());
            let status = inner.or(number.ok()).filter(|it| (400..600).contains(it));
            self.status = self.status.or(status.and_then(|it| it.try_into().ok()));
        }
    }

    /// SAP's functions give their messages as rows, in which the types E and A are errors.
    fn read_sap_log(&mut self, log: &Value) {
        let rows = log
            .as_array()
            .map_or(std::slice::from_ref(log), Vec::as_slice);
        match rows
            .iter()
            .find(|row| row["TYPE"] == "E" || row["TYPE"] == "A")
        {
            Some(error) => {
                (self.is_flagged, self.has_error) = (true, true);
                self.message = self.message.take().or(words_in(error));
            }
            None => self.has_other_data |= !is_blank(log),
        }
    }

    fn message_holds(&self, parts: &str) -> bool {
        let message = self.message.as_deref().unwrap_or_default().to_lowercase();
        parts.split(',').any(|part| message.contains(part))
    }

    fn sounds_calm(&self) -> bool {
        let message = self.message.as_deref().unwrap_or_default();
        let is_negated = ["unsuccess", "not success", "不成功"]
            .iter()
            .any(|it| message.to_lowercase().contains(it));
        is_among(GOOD_WORDS, &folded(message)) || (self.message_holds(CALM) && !is_negated)
    }

    fn sounds_troubled(&self) -> bool {
        self.message_holds(TROUBLE) && !self.sounds_calm()
    }

    fn is_a_complaint(&self, effect: Effect) -> bool {
        let has_message = self.message.is_some();
        let is_write = effect != Effect::Read;
        if self.has_other_data {
            // A record may have one such field, but hardly two that agree.
            let is_seconded = self.has_error || self.has_bad_code || (is_write && has_message);
            let is_a_record = if is_write {
                self.has_own_id
            } else {
                self.has_id
            };
            return !is_a_record
                && ((self.is_flagged && is_seconded)
                    || (is_write && self.has_second_error && !self.is_good));
        }
        if self.is_flagged {
            return has_message || self.has_error || self.has_bad_code || !self.has_payload;
        }
        if self.is_good {
            // One code can be the transport's, and another the request's.
            return self.has_bad_word && self.has_error;
        }
        if self.has_payload {
            return (self.has_bad_code || self.has_bad_word) && has_message;
        }
        let is_bad = self.has_bad_code || self.has_bad_word;
        self.has_error
            || (is_bad && (has_message || (is_write && !self.has_caption)))
            || (self.has_strange_code && self.sounds_troubled())
    }
}

/// The failure that the reply to a request with this `effect` reports, if it plainly does.
pub fn complaint_in(body: &Value, effect: Effect) -> Option<Complaint> {
    let verdicts = Verdicts::of(body).filter(|it| it.is_a_complaint(effect))?;
    Some(Complaint {
        reason: verdicts.message,
        status: verdicts.status,
        has_data: verdicts.has_payload || verdicts.has_other_data,
    })
}

/// As [`complaint_in`], for data that may not have been parsed.
pub fn complaint_in_data(data: &Data, effect: Effect) -> Option<Complaint> {
    complaint_in(&*outline(data)?, effect)
}

/// As much of a reply as tells how the call went. Nothing, if it is surely data.
fn outline(data: &Data) -> Option<Cow<'_, Value>> {
    let text = match data {
        Data::Json(body) => return Some(Cow::Borrowed(body)),
        Data::Raw(text) if text.len() <= MAX_COMPLAINT_BYTES => text,
        _ => return None,
    };
    if text.starts_with("[[{") || text.starts_with("\"{") {
        return serde_json::from_str(text).ok().map(Cow::Owned);
    }
    // A tree costs far more than a scan, and of the data it matters only whether there is any.
    let shallow = |(name, json): (Cow<'_, str>, &str)| {
        let is_long_data = json.len() > LONG_DATA_BYTES
            && json.starts_with('[')
            && !is_of_the_envelope(&name)
            && !is_a_sap_log(&name);
        let value = if is_long_data { "[1]" } else { json };
        (
            name.into_owned(),
            serde_json::from_str::<Value>(value).unwrap_or_default(),
        )
    };
    text.starts_with('{')
        .then(|| Cow::Owned(fields_of(text).map(shallow).collect()))
}

/// For a reply that is data on the whole: a warning, if it may report a failure all the same.
///
/// Every part of a write's reply counts, since bulk writes report each row by itself. The parts of
/// a read's reply are records.
pub fn trouble_in(data: &Data, effect: Effect) -> Option<Note> {
    if effect == Effect::Read {
        // Few replies hold the word, and the others need no second look.
        data.json_text()
            .filter(|text| text.len() <= MAX_COMPLAINT_BYTES && text.contains("false"))?;
        let verdicts = Verdicts::of(&*outline(data)?)?;
        let warning =
            "The reply says that it did not succeed. Read it before you rely on its data.";
        return (verdicts.is_flagged && !verdicts.has_own_id)
            .then(|| Note::Warning(warning.to_owned()));
    }
    let text = data
        .json_text()
        .filter(|text| text.len() <= MAX_COMPLAINT_BYTES)?;
    let body: Value = serde_json::from_str(&text).ok()?;
    let (mut pending, mut failures) = (vec![&body], 0);
    while let Some(value) = pending.pop() {
        match (value, Verdicts::of(value)) {
            (Value::Array(items), _) => pending.extend(items.iter().rev()),
            (_, Some(it))
                if it.is_flagged || (it.message.is_some() && (it.has_error || it.has_bad_word)) =>
            {
                failures += 1;
            }
            (Value::Object(fields), _) => pending.extend(fields.values()),
            _ => {}
        }
    }
    let places = (failures > 0).then(|| counted(failures, "place"))?;
    Some(Note::Warning(format!(
        "The reply tells of a failure in {places}. Read it before you say that the write was made."
    )))
}

/// Whether a reply with no rows says anything that is not known to mean "all is well".
///
/// An empty list ends a walk and makes a sum zero, so here what is not recognised counts against it.
pub fn is_doubtful(body: &Value) -> bool {
    Verdicts::of(body).is_some_and(|it| {
        let is_bad = it.is_flagged || it.has_error || it.has_bad_code || it.has_bad_word;
        let is_unexplained = it.has_strange_code || it.message.is_some();
        is_bad || it.sounds_troubled() || (is_unexplained && !it.is_good && !it.sounds_calm())
    })
}

/// SOAP wraps each reply in an element that is named for its operation, other XML in any root, and
/// ASP.NET in `d`.
fn unwrapped(fields: &Map<String, Value>) -> Option<&Value> {
    let (name, inner) = fields.iter().next().filter(|_| fields.len() == 1)?;
    let is_a_wrapper = is_among("d xml root", name)
        || ["result", "response", "return"]
            .iter()
            .any(|it| folded(name).ends_with(it));
    (is_a_wrapper && !inner.is_array()).then_some(inner)
}

/// An API whose rows are lists may put its error in place of the only cell.
fn lone_item(mut value: &Value) -> &Value {
    while let Some([item]) = value.as_array().map(Vec::as_slice) {
        value = item;
    }
    value
}

/// Such as `E1001` or `ERR_42`, when folded.
fn is_an_error_code(code: &str) -> bool {
    let letters = code.trim_end_matches(|c: char| c.is_ascii_digit());
    letters != code && is_among("e err error", letters)
}

fn is_a_sap_log(name: &str) -> bool {
    name.ends_with("RETURN")
}

fn describes_a_page(name: &str) -> bool {
    matches!(
        PageField::named(name),
        Some(PageField::Number | PageField::Pages)
    ) || PageArgument::named(name) == Some(PageArgument::Size) && folded(name).contains("page")
}

/// The text of an error, which may be a list of objects.
fn words_in(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Array(items) => words_in(items.first()?),
        Value::Object(fields) => {
            let mut fields = fields.iter();
            let (_, text) = fields.find(|(name, _)| part_of(name) == Some(Part::Message))?;
            words_in(text)
        }
        _ => None,
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) => false,
        Value::Number(number) => number.as_str() == "0",
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
    }
}

fn word(value: &Value) -> String {
    match value {
        Value::String(_) | Value::Bool(_) => folded(&plain(value)),
        _ => String::new(),
    }
}
