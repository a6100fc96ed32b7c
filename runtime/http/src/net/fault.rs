//! Turns what went wrong on a connection into a failure.

use std::error::Error;

use tenon_bundle::ErrorCode;
use tenon_engine::{Cause, Failure};
use url::Url;

use super::{MAX_REPLY_BYTES, Reply, origin_of};

pub(crate) fn too_large() -> Failure {
    let message = format!("the reply is over {} MiB", MAX_REPLY_BYTES >> 20);
    Failure::new(ErrorCode::ResponseTooLarge, message)
}

pub(crate) fn no_answer(url: &Url) -> Failure {
    let message = format!("{} did not answer in time", origin_of(url));
    Failure::new(ErrorCode::Timeout, message)
}

pub(super) fn turned_away(url: &Url) -> Failure {
    let message = format!("{} keeps turning the request away unread", origin_of(url));
    Failure::new(ErrorCode::ServiceUnavailable, message).transient()
}

/// nginx and IIS finish the handshake without a good client certificate, then refuse with a page.
pub(super) fn check_client_certificate(reply: &Reply, url: &Url) -> Result<(), Failure> {
    if !matches!(reply.status.as_u16(), 400 | 403 | 495 | 496) {
        return Ok(());
    }
    let media_type = reply.media_type();
    if media_type.is_none_or(|media| media.subtype() != mime::HTML) {
        return Ok(());
    }
    let page = reply.text().to_lowercase();
    if !page.contains("ssl certificate") && !page.contains("client certificate") {
        return Ok(());
    }
    let origin = origin_of(url);
    let message = format!("TLS with {origin} failed: it got no client certificate that it accepts");
    Err(Failure::new(ErrorCode::ServiceUnavailable, message)
        .because(Cause::Tls)
        .hint("Tell the user: --client-cert and --client-key give the connector one."))
}

/// `OUTCOME_UNKNOWN` if the request may have left; a reader turns that into a retry.
pub(super) fn broken(error: &reqwest::Error, url: &Url) -> Failure {
    let origin = origin_of(url);
    let cause = innermost_causes(error);
    if is_about_a_certificate(error) {
        let hint = "Tell the user: a private CA needs --ca-file, and a server that asks for a \
                    client certificate needs --client-cert and --client-key.";
        let message = format!("TLS with {origin} failed: {cause}");
        return Failure::new(ErrorCode::ServiceUnavailable, message)
            .because(Cause::Tls)
            .hint(hint);
    }
    if error.is_connect() || error.is_builder() {
        let hint = "Try again later. If it persists, ask the user to check the base URL, the \
                    network and the proxy.";
        let message = format!("cannot reach {origin}: {cause}");
        return Failure::new(ErrorCode::ServiceUnavailable, message)
            .hint(hint)
            .transient();
    }
    let message = format!("the connection to {origin} broke: {cause}");
    Failure::new(ErrorCode::OutcomeUnknown, message).transient()
}

fn is_about_a_certificate(error: &reqwest::Error) -> bool {
    use rustls::AlertDescription as Alert;
    match tls_error_in(error) {
        Some(rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented) => true,
        Some(rustls::Error::AlertReceived(alert)) => matches!(
            alert,
            Alert::BadCertificate
                | Alert::CertificateExpired
                | Alert::CertificateRequired
                | Alert::CertificateRevoked
                | Alert::CertificateUnknown
                | Alert::UnknownCA
                | Alert::UnsupportedCertificate
        ),
        _ => false,
    }
}

fn tls_error_in<'e>(error: &'e (dyn Error + 'static)) -> Option<&'e rustls::Error> {
    if let Some(tls) = error.downcast_ref() {
        return Some(tls);
    }
    // An I/O error's `source` skips the error that it wraps.
    match error.downcast_ref::<std::io::Error>() {
        Some(io) => tls_error_in(io.get_ref()?),
        None => tls_error_in(error.source()?),
    }
}

/// The error's own text is left out: it holds the URL, whose query may hold a key.
pub(super) fn innermost_causes(error: &reqwest::Error) -> String {
    let mut causes = Vec::new();
    let mut next = error.source();
    while let Some(cause) = next {
        causes.push(cause.to_string());
        next = cause.source();
    }
    causes[causes.len().saturating_sub(2)..].join(": ")
}
