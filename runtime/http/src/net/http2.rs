//! The ways in which an HTTP/2 server says that it has not carried a request out (RFC 9113,
//! section 8.7), so that even a write may be sent again.

use std::error::Error;

use h2::Reason;

/// Why a request was turned away.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TurnedAway {
    /// The server is busy, or is ending the connection, as nginx does after 1,000 requests.
    ForNow,
    /// IIS says so where a path needs a Windows login or a client certificate.
    NeedsHttp1,
}

impl TurnedAway {
    /// Only streams past a GOAWAY's last one end with that frame as their error.
    pub fn by(error: &reqwest::Error) -> Option<Self> {
        let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
        let frame = causes.find_map(|cause| cause.downcast_ref::<h2::Error>())?;
        match frame.reason().filter(|_| frame.is_remote())? {
            Reason::HTTP_1_1_REQUIRED => Some(Self::NeedsHttp1),
            Reason::REFUSED_STREAM if frame.is_reset() => Some(Self::ForNow),
            Reason::NO_ERROR if frame.is_go_away() => Some(Self::ForNow),
            _ => None,
        }
    }
}
