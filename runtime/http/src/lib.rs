//! The HTTP backend: the one client, logins, and the protocols that ride on HTTP.

mod api;
mod auth;
mod backend;
mod call;
mod net;
mod protocol;
mod reply;
mod servers;

pub use api::HttpApi;
pub use auth::{
    browser,
    oauth::{self, Provider},
};
pub use backend::HttpBackend;
pub use net::{
    Connections, Download, Exchange, Http, Outgoing, Reply, SetupError, is_loopback, origin_of,
    tls_config,
};
pub use servers::parse_base_url;
