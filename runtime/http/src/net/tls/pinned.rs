//! A server certificate that the CA file itself holds.
//!
//! The user has said that this very certificate is their server's, so no chain is needed, and it may
//! be as old-fashioned as curl allows: marked as a CA, with no alternative name, or of version 1.

use rustls::{
    CertificateError, DigitallySignedStruct, Error,
    client::{danger::HandshakeSignatureValid, verify_server_name},
    crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use x509_cert::{
    Certificate, TbsCertificate,
    der::{Decode, Encode, oid::ObjectIdentifier},
    ext::pkix::SubjectAltName,
};

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");

pub(super) struct Pinned<'a> {
    encoded: &'a CertificateDer<'a>,
    fields: TbsCertificate,
}

impl<'a> Pinned<'a> {
    /// The certificate that a server showed, if it is one of `own`.
    pub fn among(own: &'a [CertificateDer<'a>], shown: &CertificateDer<'_>) -> Option<Self> {
        let encoded = own.iter().find(|known| known[..] == shown[..])?;
        let fields = Certificate::from_der(encoded).ok()?.tbs_certificate;
        Some(Self { encoded, fields })
    }

    /// It must be in date, and name the server.
    pub fn verify(&self, name: &ServerName<'_>, now: UnixTime) -> Result<(), Error> {
        let validity = &self.fields.validity;
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet.into());
        }
        if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired.into());
        }
        if !matches!(self.fields.get::<SubjectAltName>(), Ok(None)) {
            return verify_server_name(&ParsedCertificate::try_from(self.encoded)?, name);
        }
        let presented = self.common_names();
        let host = name.to_str();
        if presented.iter().any(|common| covers(common, &host)) {
            return Ok(());
        }
        let expected = name.to_owned();
        Err(CertificateError::NotValidForNameContext {
            expected,
            presented,
        }
        .into())
    }

    fn common_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for part in &self.fields.subject.0 {
            for attribute in part.0.iter() {
                if attribute.oid == COMMON_NAME {
                    names.push(String::from_utf8_lossy(attribute.value.value()).into_owned());
                }
            }
        }
        names
    }

    /// rustls reads a key only out of a certificate of version 3, so it is given the key itself.
    pub fn verify_tls13_signature(
        &self,
        message: &[u8],
        signature: &DigitallySignedStruct,
        supported: &WebPkiSupportedAlgorithms,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = self.fields.subject_public_key_info.to_der();
        let key = key.or(Err(CertificateError::BadEncoding))?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signature, supported)
    }

    /// In TLS 1.2 a scheme does not name its curve, so each algorithm of the scheme is tried.
    pub fn verify_tls12_signature(
        &self,
        message: &[u8],
        signature: &DigitallySignedStruct,
        supported: &WebPkiSupportedAlgorithms,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = self
            .fields
            .subject_public_key_info
            .subject_public_key
            .raw_bytes();
        for (scheme, algorithms) in supported.mapping {
            if *scheme != signature.scheme {
                continue;
            }
            for algorithm in *algorithms {
                if algorithm
                    .verify_signature(key, message, signature.signature())
                    .is_ok()
                {
                    return Ok(HandshakeSignatureValid::assertion());
                }
            }
        }
        Err(CertificateError::BadSignature.into())
    }
}

/// A `*.` stands for exactly one label.
fn covers(common_name: &str, host: &str) -> bool {
    match (common_name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, parent))) => domain.eq_ignore_ascii_case(parent),
        _ => common_name.eq_ignore_ascii_case(host),
    }
}
