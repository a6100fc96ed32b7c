//! How a step's values become a request, and how its reply becomes data, for each protocol.
//!
//! To add a protocol, implement [`Protocol`] and add a line to [`of`].

mod control_characters;
mod graphql;
mod grpc;
mod http;
mod jsonrpc;
mod soap;
pub(crate) mod xml;

use std::sync::OnceLock;

use async_trait::async_trait;
pub(crate) use http::form_encoded;
use prost_reflect::DescriptorPool;
pub(crate) use soap::{fault_message, security};
use tenon_bundle::{Bundle, Request, graphql::ResultTypes};
use tenon_engine::{Failure, answer::Note, backend::Inputs, files::Uploads};
use tokio::time::Instant;
use url::Url;

use crate::{
    Outgoing, Reply,
    net::{Incoming, Received, StreamBounds, stream_end},
    reply::Decoded,
};

/// The protocol that speaks for a request.
pub(crate) fn of(request: &Request) -> &dyn Protocol {
    match request {
        Request::Http(http) => http,
        Request::Graphql(graphql) => graphql,
        Request::Grpc(grpc) => grpc,
        Request::JsonRpc(rpc) => rpc,
        Request::Soap(soap) => &**soap,
        Request::Sql(_) => &NotHttp,
    }
}

/// Only a damaged bundle brings a database's step to an API.
struct NotHttp;

impl Protocol for NotHttp {
    fn encode(&self, _: &ProtocolContext<'_>, _: &Inputs) -> Result<Outgoing, Failure> {
        Err(Failure::mapping("an API takes no SQL"))
    }
}

#[async_trait]
pub(crate) trait Protocol: Send + Sync {
    /// The request in the form that people read: in a dry run, an approval or a recorded test.
    fn encode(&self, context: &ProtocolContext<'_>, inputs: &Inputs) -> Result<Outgoing, Failure>;

    /// Turns that form into the bytes that are signed and sent, if the two differ.
    fn frame(
        &self,
        _context: &ProtocolContext<'_>,
        _request: &mut Outgoing,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Reads a reply off the wire, into the form that people read.
    async fn receive(
        &self,
        context: &ProtocolContext<'_>,
        incoming: Incoming,
    ) -> Result<Received, Failure> {
        let bounds = StreamBounds {
            until: stream_end(context.deadline),
            bytes: context.max_stream_bytes,
        };
        incoming.read_within(bounds).await
    }

    /// Takes the protocol's envelope off a reply.
    fn decode(&self, context: &ProtocolContext<'_>, reply: &Reply) -> Result<Decoded, Failure> {
        Decoded::body_of(reply, context.encoding)
    }

    /// What the reader of any answer to these inputs must know.
    fn note_on(&self, _inputs: &Inputs) -> Option<Note> {
        None
    }

    /// Why a successful reply that is not JSON is no answer. Nothing, where any body may come.
    fn unexpected_body(&self) -> Option<Failure> {
        None
    }
}

/// What a protocol may need besides the step itself.
pub(crate) struct ProtocolContext<'a> {
    pub server: &'a Url,
    pub bundle: &'a Bundle,
    pub loaded: &'a ProtocolCache,
    pub uploads: &'a Uploads,
    pub deadline: Instant,
    /// For a reply that names no charset.
    pub encoding: &'static encoding_rs::Encoding,
    /// How much of an endless stream is worth gathering.
    pub max_stream_bytes: usize,
}

/// What protocols read from a bundle once, on first use.
#[derive(Default)]
pub(crate) struct ProtocolCache {
    descriptors: OnceLock<Result<DescriptorPool, Failure>>,
    graphql_types: OnceLock<Result<ResultTypes, Failure>>,
    xml_types: OnceLock<Result<soap::Types, Failure>>,
}
