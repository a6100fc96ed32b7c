//! Server-sent events as a JSON list.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, TryStreamExt, stream};
use serde_json::{Value, json};
use sse_stream::{Sse, SseStream};
use tenon_engine::answer::Data;

/// The whole events of a stream. One that has a name keeps it. What is no event stream stays text.
pub(super) fn parse(text: &str) -> Data {
    // The parser refuses fields that it does not know, which the standard says to skip.
    let mut known_lines = String::with_capacity(text.len());
    for line in text.lines() {
        if line.is_empty() || line.starts_with("data:") || line.starts_with("event:") {
            known_lines += line;
            known_lines.push('\n');
        }
    }
    let whole = stream::iter([Ok::<_, Infallible>(Bytes::from(known_lines))]);
    let parsed = SseStream::from_bytes_stream(whole).try_collect::<Vec<Sse>>();
    let Some(Ok(events)) = parsed.now_or_never() else {
        return Data::Text(text.to_owned());
    };
    let mut list = Vec::new();
    for event in events {
        let Some(data) = event.data else { continue };
        let data = serde_json::from_str(&data).unwrap_or(Value::String(data));
        match event.event {
            Some(name) => list.push(json!({"event": name, "data": data})),
            None => list.push(data),
        }
    }
    Data::Json(list.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_belongs_to_its_own_event_alone() {
        let stream = "event: ping\n\n: hi\nx-trace: 1\ndata: 1\n\nevent: row\r\ndata: {\"a\":2}\r\n\r\ndata: cut";
        let events = parse(stream).into_value().unwrap();
        assert_eq!(events, json!([1, {"event": "row", "data": {"a": 2}}]));
    }
}
