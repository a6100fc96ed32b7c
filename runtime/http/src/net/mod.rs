//! The one HTTP client, and the one loop that follows redirects. Nothing here retries.

mod body;
mod client;
mod download;
mod fault;
mod http2;
mod message;
mod redirect;
mod setup_error;
mod tls;

pub(crate) use body::{Incoming, MAX_REPLY_BYTES, Received, StreamBounds, stream_end};
pub use client::{Connections, Http};
pub(crate) use client::{GRPC_MEDIA_TYPE, SIDE_REQUEST_TIMEOUT};
pub use download::Download;
pub(crate) use download::Sender;
pub(crate) use fault::{no_answer, too_large};
pub use message::{Exchange, Outgoing, Reply, is_loopback, origin_of};
pub(crate) use message::{escaped, without_query};
pub(crate) use redirect::{Hops, Redirect, follow};
pub use setup_error::SetupError;
pub use tls::tls_config;
