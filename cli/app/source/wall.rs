//! A spec that its server will not give to a stranger.

use std::fmt;

use tenon_compiler::Report;
use tenon_http::origin_of;
use tenon_profiles::Network;
use url::Url;

/// Where a download was turned away.
#[derive(Clone)]
pub struct Wall {
    pub spec: Url,
    /// The server answered with a web page, which may lead a person to the sign-in.
    pub is_a_page: bool,
}

/// A build failed for want of a login. Nothing of its report has been shown.
pub struct BehindALogin {
    pub wall: Wall,
    pub network: Network,
    pub report: Report,
}

impl fmt::Display for BehindALogin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = origin_of(&self.wall.spec);
        write!(out, "{origin} wants a login for the spec")
    }
}

impl fmt::Debug for BehindALogin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for BehindALogin {}
