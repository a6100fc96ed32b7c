//! How a step's values become a request, and how its reply becomes JSON, for each protocol.
//!
//! Everything above this module sees HTTP with a JSON reply, so that rules, mappings, paging and
//! redaction are written once. To add a protocol, implement [`Protocol`] and add a line to [`of`].

mod graphql;
mod grpc;
mod http;
mod inputs;
mod jsonrpc;
mod soap;
pub(crate) mod xml;

use std::sync::OnceLock;

use async_trait::async_trait;
pub(crate) use http::{Uploads, form_encoded};
pub(crate) use inputs::Inputs;
use prost_reflect::DescriptorPool;
use serde_json::Value;
pub(crate) use soap::fault_message;
use tenon_bundle::{Bundle, ErrorCode, Request};
use tokio::time::Instant;
use url::Url;

use crate::{
    Failure, Outgoing, Reply,
    net::{Incoming, Received, StreamBounds, stream_end},
    reply::{Notes, Refusal},
};

/// The protocol that speaks for a request.
pub(crate) fn of(request: &Request) -> &dyn Protocol {
    match request {
        Request::Http(http) => http,
        Request::Graphql(graphql) => graphql,
        Request::Grpc(grpc) => grpc,
        Request::JsonRpc(rpc) => rpc,
        Request::Soap(soap) => &**soap,
    }
}

#[async_trait]
pub(crate) trait Protocol: Send + Sync {
    /// The request in the form that people read: in a dry run, an approval or a recorded test.
    fn encode(&self, context: &Context<'_>, inputs: &Inputs) -> Result<Outgoing, Failure>;

    /// Turns that form into the bytes that are signed and sent, if the two differ.
    fn frame(&self, _context: &Context<'_>, _request: &mut Outgoing) -> Result<(), Failure> {
        Ok(())
    }

    /// Reads a reply off the wire, into the form that people read.
    async fn receive(
        &self,
        context: &Context<'_>,
        incoming: Incoming,
    ) -> Result<Received, Failure> {
        let bounds = StreamBounds {
            until: stream_end(context.deadline),
            bytes: context.max_stream_bytes,
        };
        incoming.read_within(bounds).await
    }

    /// Takes the protocol's envelope off a reply.
    fn decode(&self, _context: &Context<'_>, reply: Reply) -> Result<Decoded, Failure> {
        Ok(Decoded::from(reply))
    }

    /// Why a successful reply that is not JSON is no answer. Nothing, where any body may come.
    fn unexpected_body(&self) -> Option<Failure> {
        None
    }
}

/// What a protocol may need besides the step itself.
pub(crate) struct Context<'a> {
    pub server: &'a Url,
    pub bundle: &'a Bundle,
    pub loaded: &'a Loaded,
    pub uploads: &'a Uploads,
    pub deadline: Instant,
    /// For a reply that names no charset.
    pub encoding: &'static encoding_rs::Encoding,
    /// How much of an endless stream is worth gathering.
    pub max_stream_bytes: usize,
}

/// What protocols read from a bundle once, on first use.
#[derive(Default)]
pub(crate) struct Loaded {
    descriptors: OnceLock<Result<DescriptorPool, Failure>>,
    xml_types: OnceLock<Result<soap::Types, Failure>>,
}

/// A reply without its protocol's envelope.
pub(crate) struct Decoded {
    pub reply: Reply,
    /// The reply is a failure, whatever its status.
    pub refusal: Option<Refusal>,
    /// What the protocol's own error means. It is used if the reply turns out to be a failure
    /// whose status says little.
    pub error_code: Option<ErrorCode>,
    /// Errors that came beside data. They are masked and redacted before the model sees them.
    pub partial_errors: Vec<Value>,
    /// What was lost or doubtful in taking the envelope off.
    pub notes: Notes,
}

impl From<Reply> for Decoded {
    fn from(reply: Reply) -> Self {
        Self {
            reply,
            refusal: None,
            error_code: None,
            partial_errors: Vec::new(),
            notes: Notes::new(),
        }
    }
}
