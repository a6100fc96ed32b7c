//! TLS for a connector with certificates of its own. It takes what OpenSSL's usual commands make,
//! as curl does and rustls alone does not.

mod pinned;

use std::{path::Path, sync::Arc};

use rustls::{
    ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{CryptoProvider, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use rustls_platform_verifier::Verifier;
use tenon_engine::Failure;
use tenon_profiles::Network;

use self::pinned::Pinned;
use super::SetupError;

/// The same trust for a connection that is not HTTP.
pub fn tls_config(network: &Network) -> Result<ClientConfig, Failure> {
    config(network, &[]).map_err(|cause| Failure::mapping(cause.to_string()))
}

/// A client's configuration, which offers `protocols` by ALPN.
pub fn config(network: &Network, protocols: &[&str]) -> Result<ClientConfig, SetupError> {
    let unusable = |cause: Error| SetupError::Tls(cause.to_string());
    #[expect(deprecated, reason = "the provider that every other connection uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let own = match &network.ca_file {
        Some(path) => certificates(path)?,
        None => Vec::new(),
    };
    let trust = Trust {
        usual: Verifier::new_with_extra_roots(own.clone(), provider.clone()).map_err(unusable)?,
        algorithms: provider.signature_verification_algorithms,
        own,
    };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(trust));
    let mut config = match &network.client_cert {
        Some(path) => {
            let key = network.client_key.as_deref().unwrap_or(path);
            let identity = identity(path, key, &provider)?;
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
        None => builder.with_no_client_auth(),
    };
    for name in protocols {
        config.alpn_protocols.push(name.as_bytes().to_vec());
    }
    Ok(config)
}

fn read(path: &Path) -> Result<Vec<u8>, SetupError> {
    std::fs::read(path).map_err(|cause| SetupError::Unreadable(path.to_owned(), cause))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    match found {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(SetupError::NoCertificate(path.to_owned())),
    }
}

fn identity(
    certificate: &Path,
    key: &Path,
    provider: &CryptoProvider,
) -> Result<CertifiedKey, SetupError> {
    let unusable = || SetupError::NoKey(key.to_owned());
    let private = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| unusable())?;
    let signer = provider
        .key_provider
        .load_private_key(private)
        .map_err(|_| unusable())?;
    let identity = CertifiedKey::new(certificates(certificate)?, signer);
    match identity.keys_match() {
        Err(Error::InconsistentKeys(_)) => Err(SetupError::WrongKey {
            key: key.to_owned(),
            certificate: certificate.to_owned(),
        }),
        // rustls cannot parse X.509 version 1, which `openssl x509 -req` makes. The server judges it.
        _ => Ok(identity),
    }
}

/// The system's verifier, except for a server whose very certificate the CA file holds.
#[derive(Debug)]
struct Trust {
    usual: Verifier,
    own: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(pinned) = Pinned::among(&self.own, shown) else {
            return self
                .usual
                .verify_server_cert(shown, intermediates, name, ocsp, now);
        };
        pinned.verify(name, now)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match Pinned::among(&self.own, shown) {
            Some(pinned) => pinned.verify_tls12_signature(message, signature, &self.algorithms),
            None => self.usual.verify_tls12_signature(message, shown, signature),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match Pinned::among(&self.own, shown) {
            Some(pinned) => pinned.verify_tls13_signature(message, signature, &self.algorithms),
            None => self.usual.verify_tls13_signature(message, shown, signature),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
