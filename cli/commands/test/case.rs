//! The file format of test cases, and how a case is compared with what happened.

use anyhow::{Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenon_bundle::{
    ErrorCode,
    text::{clip, plain},
};
use tenon_engine::Failure;
use tenon_http::{Outgoing, Reply};
use tenon_server::mcp::block_text;

/// Stands for the API in every case. The name is reserved, and nothing is sent to it.
pub const BASE_URL: &str = "https://api.test";
const FORMAT_VERSION: u32 = 1;
/// In a result, matches any value but null.
pub const ANY: &str = "*";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaseFile {
    pub version: Option<u32>,
    pub cases: Vec<Case>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub tool: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub vars: Map<String, Value>,
    #[serde(default)]
    pub exchanges: Vec<Interaction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorCode>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interaction {
    pub request: ExpectedRequest,
    pub reply: CannedReply,
}

/// The path, query and body must be exactly these; other headers may be there too.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedRequest {
    pub method: String,
    pub path: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub query: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub headers: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub body: Value,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CannedReply {
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub headers: Map<String, Value>,
    /// Text is sent as it is; anything else as JSON.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub body: Value,
    /// A body that is not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
}

impl CaseFile {
    pub fn of(case: Case) -> Self {
        Self {
            version: Some(FORMAT_VERSION),
            cases: vec![case],
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let data = tenon_compiler::parse_data(bytes).map_err(|fault| anyhow!(fault))?;
        ensure!(
            data["version"]
                .as_u64()
                .is_none_or(|version| version <= FORMAT_VERSION.into()),
            "its format is newer than this Tenon; upgrade Tenon"
        );
        Ok(serde_path_to_error::deserialize(data)?)
    }
}

impl Case {
    pub fn check(&self, outcome: Result<Value, Failure>) -> Result<()> {
        match (outcome, self.error) {
            (Ok(found), None) => same(
                "the result",
                self.result.as_ref().unwrap_or(&Value::Null),
                &found,
            ),
            (Err(failure), Some(code)) if failure.code == code => Ok(()),
            (Err(failure), _) => bail!("the call failed with {}: {failure}", failure.code),
            (Ok(_), Some(code)) => bail!("the call succeeded, and {code} was expected"),
        }
    }
}

impl ExpectedRequest {
    /// What a case would have to say to expect `request`, whose API is at `base_path`.
    pub fn from(request: &Outgoing, base_path: &str) -> Self {
        let mut query = Map::new();
        for (name, value) in request.url.query_pairs() {
            let slot = query.entry(name).or_insert(Value::Null);
            *slot = match slot.take() {
                Value::Null => value.into(),
                Value::Array(earlier) => earlier.into_iter().chain([value.into()]).collect(),
                earlier => Value::Array(vec![earlier, value.into()]),
            };
        }
        let mut shown = request.describe();
        let headers = shown["headers"].as_object().cloned().unwrap_or_default();
        // A multipart body has a new boundary each time.
        let is_multipart = headers
            .get("content-type")
            .is_some_and(|media| plain(media).starts_with("multipart/"));
        let path = request
            .url
            .path()
            .strip_prefix(base_path.trim_end_matches('/'))
            .unwrap_or(request.url.path());
        // A GraphQL request goes to the base URL itself.
        let path = if path.is_empty() { "/" } else { path }.to_owned();
        Self {
            method: request.method.to_string(),
            path,
            query,
            headers,
            body: if is_multipart {
                ANY.into()
            } else {
                shown["body"].take()
            },
        }
    }

    pub fn check(&self, request: &Outgoing) -> Result<()> {
        let found = Self::from(request, "");
        let line = |request: &Self| {
            Value::from(format!(
                "{} {}",
                request.method.to_uppercase(),
                request.path
            ))
        };
        same("the request", &line(self), &line(&found))?;
        same(
            "the query",
            &as_text(&self.query.clone().into()),
            &found.query.into(),
        )?;
        for (name, expected) in &self.headers {
            same(
                &format!("the header {name}"),
                &as_text(expected),
                found
                    .headers
                    .get(&name.to_lowercase())
                    .unwrap_or(&Value::Null),
            )?;
        }
        same("the body", &self.body, &found.body)
    }
}

impl CannedReply {
    pub fn to_reply(&self) -> Result<Reply> {
        let (media_type, body) = match (&self.base64, &self.body) {
            (Some(encoded), _) => (
                "application/octet-stream",
                base64::Engine::decode(&base64::prelude::BASE64_STANDARD, encoded)?,
            ),
            (None, Value::String(text)) => ("text/plain", text.clone().into_bytes()),
            (None, body) => ("application/json", plain(body).into_owned().into_bytes()),
        };
        let mut headers = http::HeaderMap::from_iter([(
            http::header::CONTENT_TYPE,
            http::HeaderValue::from_static(media_type),
        )]);
        for (name, value) in &self.headers {
            let parsed = http::HeaderName::try_from(name)
                .ok()
                .zip(http::HeaderValue::from_bytes(plain(value).as_bytes()).ok());
            let (name, value) =
                parsed.ok_or_else(|| anyhow!("the reply's `{name}` is not a header"))?;
            headers.insert(name, value);
        }
        Ok(Reply {
            status: self
                .status
                .unwrap_or(200)
                .try_into()
                .map_err(|_| anyhow!("the reply's status is not an HTTP status"))?,
            headers,
            body: body.into(),
        })
    }
}

/// In a query or a header everything is text, however YAML read it.
fn as_text(value: &Value) -> Value {
    match value {
        Value::Array(items) if items.len() == 1 => as_text(&items[0]),
        Value::Array(items) => items.iter().map(as_text).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), as_text(value)))
            .collect(),
        scalar => plain(scalar).into(),
    }
}

/// Names the first place where the two differ.
fn same(place: &str, expected: &Value, found: &Value) -> Result<()> {
    match (expected, found) {
        _ if expected == found || (expected == ANY && !found.is_null()) => Ok(()),
        // YAML reads 1.10 as 1.1.
        (Value::Number(a), Value::Number(b))
            if a.as_str().contains('.') && a.as_f64() == b.as_f64() =>
        {
            Ok(())
        }
        (Value::Object(a), Value::Object(b))
            if a.len() == b.len() && a.keys().all(|key| b.contains_key(key)) =>
        {
            a.iter()
                .try_for_each(|(key, value)| same(&format!("{place}.{key}"), value, &found[key]))
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => a
            .iter()
            .zip(b)
            .enumerate()
            .try_for_each(|(index, (a, b))| same(&format!("{place}[{index}]"), a, b)),
        _ => bail!(
            "{place}: expected {}, found {}",
            clip(&expected.to_string(), 400),
            clip(&found.to_string(), 400)
        ),
    }
}

/// A call's result as a case states it: JSON, or else text.
pub fn as_value(output: tenon_engine::Output) -> Value {
    let text = block_text(output.first);
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}
