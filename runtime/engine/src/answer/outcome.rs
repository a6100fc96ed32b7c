//! Tells a reply that reports a failure from one that holds data, where no rule says which.
//!
//! A reply is a failure when it holds a verdict of failure and nothing that a record would. Fields
//! are known by the part that they play, in any spelling, and every other field is data.

use serde_json::{Map, Value};
use tenon_bundle::{
    Effect,
    text::{folded, is_among, plain},
};

use super::{Data, json::fields_of};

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

/// The part that a field plays in an envelope.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// True if all went well.
    Flag,
    /// A number or a word for how it went.
    Status,
    /// Empty or zero unless something went wrong.
    Error,
    Message,
    /// A record's text, or an error's if there is a message beside it.
    Caption,
    /// Where the data goes.
    Payload,
    /// Says nothing of the data, such as the time of the reply.
    Aside,
}

const PARTS: [(Part, &str); 7] = [
    (Part::Flag, "ok isok"),
    (
        Part::Status,
        "code status state result ret rc stat flag outcome ack meta head header",
    ),
    (
        Part::Error,
        "exception fault failure problem iserror haserror errno errmsg faultcode",
    ),
    (
        Part::Message,
        "reason detail details info tip messages statustext cause faultstring",
    ),
    (Part::Caption, "title description"),
    (
        Part::Payload,
        "data results payload body obj value content items rows list records response",
    ),
    (
        Part::Aside,
        "timestamp time ts servertime took path type instance version apiversion stack stacktrace \
         trace traceid requestid reqid logid correlationid documentationurl retryafter typename \
         clientmutationid jsonrpc",
    ),
];

fn part_of(name: &str) -> Option<Part> {
    const QUALIFIERS: &str = "status ret return result resp response res http biz rtn rsp";
    const OF_AN_ERROR: &str = "s code codes no num id msg message messages text info type \
        description detail details list";
    let name = folded(name);
    if let Some((part, _)) = PARTS.iter().find(|(_, names)| is_among(names, &name)) {
        return Some(*part);
    }
    let qualifier = name.strip_suffix("code").or(name.strip_suffix("status"));
    let of_an_error = name.strip_prefix("error").or(name.strip_prefix("err"));
    let ends_in = |endings: &str| endings.split(' ').any(|ending| name.ends_with(ending));
    if qualifier.is_some_and(|qualifier| is_among(QUALIFIERS, qualifier)) {
        Some(Part::Status)
    } else if of_an_error.is_some_and(|rest| rest.is_empty() || is_among(OF_AN_ERROR, rest))
        || ends_in("errors")
    {
        Some(Part::Error)
    } else if ends_in("success successful succeeded succeed") {
        Some(Part::Flag)
    } else {
        ends_in("msg message").then_some(Part::Message)
    }
}

/// Whether a field of this name says how a call went, or anything else that is not data.
pub(crate) fn is_of_the_envelope(name: &str) -> bool {
    part_of(name).is_some_and(|part| !matches!(part, Part::Payload | Part::Caption))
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
    status: Option<u16>,
    message: Option<String>,
    has_caption: bool,
    has_payload: bool,
    /// Fields that only a record would have.
    has_other_data: bool,
    has_id: bool,
}

impl Verdicts {
    fn of(body: &Value) -> Option<Self> {
        let mut fields = body.as_object()?;
        // SOAP wraps each reply in an element that is named for its operation.
        while let (1, Some((name, Value::Object(inner)))) = (fields.len(), fields.iter().next())
            && ["result", "response", "return"]
                .iter()
                .any(|it| folded(name).ends_with(it))
        {
            fields = inner;
        }
        let mut verdicts = Self::default();
        verdicts.read(fields);
        Some(verdicts)
    }

    fn read(&mut self, fields: &Map<String, Value>) {
        for (name, value) in fields {
            let is_data = !is_blank(value);
            match (part_of(name), value) {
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
            _ if is_among(GOOD_WORDS, &word(value)) => self.is_good = true,
            _ if is_among(BAD_WORDS, &word(value)) => self.has_bad_word = true,
            _ => self.has_strange_code |= !text.is_empty(),
        }
    }

    fn read_error(&mut self, value: &Value) {
        let number = plain(value).parse::<i64>();
        if matches!(number, Ok(0 | 200)) || is_among("ok success none null", &word(value)) {
            self.is_good = true;
        } else if !is_blank(value) {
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
            return self.is_flagged && is_seconded && !self.has_id;
        }
        if self.is_flagged {
            return has_message || self.has_error || self.has_bad_code || !self.has_payload;
        }
        if self.is_good {
            return false;
        }
        if self.has_payload {
            return self.has_bad_code && has_message;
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
    match data {
        Data::Json(body) => complaint_in(body, effect),
        Data::Raw(text) if text.starts_with('{') && text.len() <= MAX_COMPLAINT_BYTES => {
            // A tree costs far more than a scan, and of the data it matters only whether there is any.
            let shallow = |(name, json): (String, &str)| {
                let is_long_data = json.len() > LONG_DATA_BYTES
                    && !is_of_the_envelope(&name)
                    && json.starts_with('[');
                let value = if is_long_data { "[1]" } else { json };
                (
                    name,
                    serde_json::from_str::<Value>(value).unwrap_or_default(),
                )
            };
            complaint_in(&fields_of(text).map(shallow).collect(), effect)
        }
        _ => None,
    }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_verdict_with_no_data_is_a_failure_in_any_spelling() {
        for body in [
            json!({"success": false, "code": 500, "msg": "why"}),
            json!({"IsSuccess": "false", "Message": "why", "Data": null}),
            json!({"code": 401, "msg": "why", "data": {"list": [], "total": 0}}),
            json!({"error": "why"}),
            json!({"errors": [{"message": "why"}], "requestId": "r-1"}),
            json!({"errcode": 40001, "errmsg": "why"}),
            json!({"status": "error", "message": "why"}),
            json!({"ok": false, "error": "why", "needed": "chat:write"}),
            json!({"meta": {"result_code": "-1", "result_msg": "why"}}),
            json!({"PayResult": {"Success": false, "ErrorMessage": "why"}}),
        ] {
            let complaint = complaint_in(&body, Effect::Read);
            assert_eq!(
                complaint.and_then(|it| it.reason).unwrap_or_default(),
                "why",
                "{body}"
            );
        }
    }

    #[test]
    fn a_record_that_has_such_a_field_is_data() {
        for body in [
            json!({"code": 401, "name": "Payables"}),
            json!({"code": "401", "description": "Payables"}),
            json!({"id": 7, "status": "error", "message": "disk full"}),
            json!({"id": 7, "success": false, "error": "wrong password"}),
            json!({"code": 0, "data": {"status": "error", "message": "disk full"}}),
            json!({"code": 1, "msg": "success", "data": null}),
            json!({"errcode": 0, "errmsg": "ok"}),
            json!({"valid": false, "errors": ["no VAT number"]}),
            json!({"data": [1], "errors": ["one row was skipped"]}),
            json!({"result": false}),
            json!({"error": null, "errors": []}),
        ] {
            assert!(complaint_in(&body, Effect::Read).is_none(), "{body}");
        }
    }

    #[test]
    fn an_empty_list_is_believed_only_beside_what_is_known() {
        assert!(is_doubtful(
            &json!({"code": 7, "msg": "Wartung", "data": []})
        ));
        assert!(is_doubtful(
            &json!({"code": 0, "msg": "请先登录", "data": []})
        ));
        assert!(!is_doubtful(
            &json!({"code": 0, "msg": "查询完成", "data": []})
        ));
        assert!(!is_doubtful(
            &json!({"message": "No records found", "data": []})
        ));
    }
}
