//! TLS for a connector with certificates of its own. It takes what OpenSSL's usual commands make,
//! as curl does and rustls alone does not.

use std::{path::Path, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};
use rustls_platform_verifier::Verifier;
use tenon_profiles::Network;

pub fn config(network: &Network, protocols: &[&str]) -> Result<ClientConfig, String> {
    let unusable = |cause: Error| format!("cannot set up TLS: {cause}");
    #[expect(deprecated, reason = "the provider that every other connection uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let own = network
        .ca_file
        .as_deref()
        .map(certificates)
        .transpose()?
        .unwrap_or_default();
    let usual = Verifier::new_with_extra_roots(own.clone(), provider.clone()).map_err(unusable)?;
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Trust { usual, own }));
    let mut config = match &network.client_cert {
        Some(path) => {
            let identity = identity(
                path,
                network.client_key.as_deref().unwrap_or(path),
                &provider,
            )?;
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = protocols
        .iter()
        .map(|name| name.as_bytes().to_vec())
        .collect();
    Ok(config)
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read(path)?)
        .map(Result::ok)
        .collect();
    found
        .filter(|found| !found.is_empty())
        .ok_or_else(|| format!("{} holds no PEM certificate", path.display()))
}

fn identity(
    certificate: &Path,
    key: &Path,
    provider: &CryptoProvider,
) -> Result<CertifiedKey, String> {
    let signer = PrivateKeyDer::from_pem_slice(&read(key)?)
        .ok()
        .and_then(|key| provider.key_provider.load_private_key(key).ok())
        .ok_or_else(|| {
            format!(
                "{} holds no unencrypted PEM key of a supported kind",
                key.display()
            )
        })?;
    let identity = CertifiedKey::new(certificates(certificate)?, signer);
    match identity.keys_match() {
        Err(Error::InconsistentKeys(_)) => Err(format!(
            "{} is not the key of {}",
            key.display(),
            certificate.display()
        )),
        // rustls cannot parse X.509 version 1, which `openssl x509 -req` makes. The server judges it.
        _ => Ok(identity),
    }
}

/// The system's verifier, which also takes a self-signed certificate that the CA file holds.
#[derive(Debug)]
struct Trust {
    usual: Verifier,
    own: Vec<CertificateDer<'static>>,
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
        match self
            .usual
            .verify_server_cert(shown, intermediates, name, ocsp, now)
        {
            // `openssl req -x509` marks what it makes as a CA. The dates have passed by this error.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.to_string() == "CaUsedAsEndEntity" && self.own.contains(shown) =>
            {
                verify_server_name(&ParsedCertificate::try_from(shown)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, shown, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, shown, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
