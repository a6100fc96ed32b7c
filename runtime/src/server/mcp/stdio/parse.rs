//! From a line to a message. The SDK's parser tries every kind in turn, and copies a call's
//! arguments twice, so the usual kinds are told by their method first.

use std::{fmt, marker::PhantomData};

use rmcp::model::{
    CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest,
    InitializeRequest, InitializedNotification, JsonRpcMessage, JsonRpcNotification,
    JsonRpcRequest, JsonRpcVersion2_0, ListToolsRequest, RequestId,
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, Visitor, value::MapAccessDeserializer},
};

pub struct Call {
    pub id: RequestId,
    pub params: CallToolRequestParams,
}

/// Nothing, unless the line is a well-formed `tools/call`.
pub fn call(line: &[u8]) -> Option<Call> {
    #[derive(Deserialize)]
    struct Message {
        #[serde(rename = "jsonrpc")]
        _version: JsonRpcVersion2_0,
        #[serde(rename = "method")]
        _method: CallToolRequestMethod,
        id: RequestId,
        params: Object<CallToolRequestParams>,
    }
    let Object(Message {
        id,
        params: Object(params),
        ..
    }) = serde_json::from_slice(line).ok()?;
    Some(Call { id, params })
}

pub fn message(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    #[derive(Deserialize)]
    struct Head<'a> {
        method: &'a str,
    }
    fn request<R: DeserializeOwned + Into<ClientRequest>>(
        line: &[u8],
    ) -> Option<ClientJsonRpcMessage> {
        let JsonRpcRequest::<R> { id, request, .. } = serde_json::from_slice(line).ok()?;
        Some(JsonRpcMessage::request(request.into(), id))
    }
    let usual = serde_json::from_slice(line)
        .ok()
        .and_then(|Head { method }| match method {
            "tools/list" => request::<ListToolsRequest>(line),
            "initialize" => request::<InitializeRequest>(line),
            "notifications/initialized" => {
                let notice: JsonRpcNotification<InitializedNotification> =
                    serde_json::from_slice(line).ok()?;
                Some(JsonRpcMessage::notification(notice.notification.into()))
            }
            _ => None,
        });
    usual.map_or_else(|| serde_json::from_slice(line), Ok)
}

/// Serde would also fill a struct from an array.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Members(PhantomData)).map(Self)
    }
}

struct Members<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(members))
    }
}
