//! gRPC over the one HTTP client.
//!
//! People see a call as a POST of JSON with a JSON reply. Protobuf exists only between here and the
//! wire, so dry runs and recorded tests need no second form.

mod json;
mod reflection;
mod status;
mod wire;

use async_trait::async_trait;
use http::header;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor};
use serde_json::{Value, json};
use tenon_bundle::GrpcRequest;
use tenon_engine::Failure;

use super::{Inputs, Protocol, ProtocolContext, http::post_json};
use crate::{
    Outgoing, Reply,
    net::{Incoming, Received},
};

/// A stream is left after this many messages.
const MAX_MESSAGES: usize = 1000;

/// A bundle's descriptors, and the well-known types, which any `Any` may hold.
fn read_pool(descriptors: &[u8]) -> Result<DescriptorPool, Failure> {
    let mut pool = DescriptorPool::decode(descriptors).map_err(Failure::internal)?;
    // Fails only if the API defines them itself, in files of other names.
    pool.add_file_descriptor_protos(DescriptorPool::global().file_descriptor_protos().cloned())
        .ok();
    Ok(pool)
}

fn method(
    request: &GrpcRequest,
    context: &ProtocolContext<'_>,
) -> Result<MethodDescriptor, Failure> {
    let read = || read_pool(&context.bundle.descriptors()?);
    let pool = context.loaded.descriptors.get_or_init(read).clone()?;
    if let Some((service, name)) = request.method.split_once('/')
        && let Some(service) = pool.get_service_by_name(service)
        && let Some(method) = service.methods().find(|known| known.name() == name)
    {
        return Ok(method);
    }
    let message = format!("the bundle does not describe `{}`", request.method);
    Err(Failure::internal(message))
}

#[async_trait]
impl Protocol for GrpcRequest {
    fn encode(&self, context: &ProtocolContext<'_>, inputs: &Inputs) -> Result<Outgoing, Failure> {
        let request = post_json(format!("/{}", self.method), context, inputs)?;
        // What cannot be framed is refused now, before a write is on record.
        self.frame(context, &mut request.clone())?;
        Ok(request)
    }

    fn frame(&self, context: &ProtocolContext<'_>, request: &mut Outgoing) -> Result<(), Failure> {
        let kind = method(self, context)?.input();
        let json = request.body.as_deref().unwrap_or(b"{}");
        let message = json::read(&kind, json)?;
        wire::frame(request, &[message], context.deadline)
    }

    /// The reply is JSON, under the HTTP status that says the same.
    async fn receive(
        &self,
        context: &ProtocolContext<'_>,
        incoming: Incoming,
    ) -> Result<Received, Failure> {
        let method = method(self, context)?;
        let streams = method.is_server_streaming();
        let bounds = streams.then_some(wire::StreamLimits {
            messages: MAX_MESSAGES,
            deadline: context.deadline,
        });
        let answer = wire::read(incoming, bounds).await?;
        let mut head = answer.head;
        if !head.status.is_success() {
            return Ok(head.into());
        }
        let mut messages = Vec::new();
        for message in &answer.messages {
            messages.push(decode(method.output(), message)?);
        }
        let body = match &answer.status {
            Some(status) if !status.is_ok() => {
                head.status = status.as_http();
                let mut body = status.to_json(method.parent_pool());
                if !messages.is_empty() {
                    body["messages"] = messages.into();
                }
                body
            }
            _ if streams => json!({"messages": messages, "complete": answer.status.is_some()}),
            _ => messages
                .pop()
                .ok_or_else(|| Failure::upstream("the server's answer holds no message"))?,
        };
        let json = header::HeaderValue::from_static("application/json");
        head.headers.insert(header::CONTENT_TYPE, json);
        let reply = Reply {
            body: body.to_string().into(),
            ..head
        };
        Ok(Received {
            reply,
            left_open: answer.status.is_none(),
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
