//! gRPC over the one HTTP client.
//!
//! The pipeline sees a call as a POST of JSON with a JSON reply. Protobuf exists only between
//! here and the wire, so dry runs, recorded tests, masking and `response` rules need no second form.

mod json;
mod reflection;
mod status;
mod wire;

use http::header;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor};
use serde_json::{Value, json};
use tokio::time::Instant;
pub(crate) use wire::MEDIA_TYPE;

use crate::{Failure, Http, Outgoing, Reply};

/// A stream is left after this many messages.
const MAX_MESSAGES: usize = 1000;

/// A bundle's descriptors, and the well-known types, which any `Any` may hold.
pub(crate) fn read_pool(descriptors: &[u8]) -> Result<DescriptorPool, Failure> {
    let mut pool = DescriptorPool::decode(descriptors).map_err(Failure::internal)?;
    // Fails only if the API defines them itself, in files of other names.
    pool.add_file_descriptor_protos(DescriptorPool::global().file_descriptor_protos().cloned())
        .ok();
    Ok(pool)
}

pub(crate) struct Method(MethodDescriptor);

impl Method {
    /// `name` is `package.Service/Method`.
    pub fn find(pool: &DescriptorPool, name: &str) -> Result<Self, Failure> {
        let found = name.split_once('/').and_then(|(service, method)| {
            pool.get_service_by_name(service)?
                .methods()
                .find(|known| known.name() == method)
        });
        found
            .map(Self)
            .ok_or_else(|| Failure::internal(format!("the bundle does not describe `{name}`")))
    }

    /// Turns the request's JSON into the framed message.
    pub fn encode(&self, request: &mut Outgoing, deadline: Instant) -> Result<(), Failure> {
        let message = json::read(self.0.input(), request.body.as_deref().unwrap_or(b"{}"))
            .map_err(|cause| {
                Failure::invalid(format!(
                    "the arguments do not fit `{}`: {cause}",
                    self.0.input().full_name()
                ))
            })?;
        wire::frame(request, &[message], deadline)
    }

    /// Sends an encoded request. The reply is JSON, under the HTTP status that says the same.
    pub async fn call(
        &self,
        http: &Http,
        request: Outgoing,
        deadline: Instant,
    ) -> Result<Reply, Failure> {
        let streams = self.0.is_server_streaming();
        let answer =
            wire::exchange(http, request, streams.then_some((MAX_MESSAGES, deadline))).await?;
        let wire::Answer {
            mut head,
            messages,
            status,
        } = answer;
        if !head.status.is_success() {
            return Ok(head);
        }
        let mut messages = messages
            .iter()
            .map(|message| decode(self.0.output(), message))
            .collect::<Result<Vec<_>, _>>()?;
        let body = match &status {
            Some(status) if !status.is_ok() => {
                head.status = status.as_http();
                let mut body = status.to_json(self.0.parent_pool());
                if !messages.is_empty() {
                    body["messages"] = messages.into();
                }
                body
            }
            _ if streams => json!({"messages": messages, "complete": status.is_some()}),
            _ => messages
                .pop()
                .ok_or_else(|| Failure::upstream("the server's answer holds no message"))?,
        };
        head.headers.insert(
            header::CONTENT_TYPE,
            header::HeaderValue::from_static("application/json"),
        );
        Ok(Reply {
            body: body.to_string().into(),
            ..head
        })
    }
}

fn decode(kind: MessageDescriptor, bytes: &[u8]) -> Result<Value, Failure> {
    let unreadable = |cause: String| {
        let failure = Failure::upstream(format!(
            "the reply does not fit `{}`: {cause}",
            kind.full_name()
        ));
        failure.hint(
            "Do not repeat a write. Tell the user: the connector may need the server's current .proto files.",
        )
    };
    let message = DynamicMessage::decode(kind.clone(), bytes)
        .map_err(|cause| unreadable(cause.to_string()))?;
    json::write(message).map_err(|cause| unreadable(cause.to_string()))
}
