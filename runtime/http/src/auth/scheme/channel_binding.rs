//! Ties an NTLM answer to the TLS certificate that the server showed, as IIS's Extended Protection
//! demands (MS-NLMP, section 3.1.5.1.2).

use md5::Md5;
use sha2::{Digest, Sha256, Sha384, Sha512};
use x509_cert::{
    Certificate,
    der::{Decode, oid::ObjectIdentifier},
};

/// The signatures by RSA and by ECDSA that use each hash, and the hash itself, which RSA-PSS names
/// among its parameters.
const SHA_384: [ObjectIdentifier; 3] = [
    ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.12"),
    ObjectIdentifier::new_unwrap("1.2.840.10045.4.3.3"),
    ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.2"),
];
const SHA_512: [ObjectIdentifier; 3] = [
    ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.13"),
    ObjectIdentifier::new_unwrap("1.2.840.10045.4.3.4"),
    ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.3"),
];

/// The MD5 of a `gss_channel_bindings_struct` with no addresses.
pub(super) fn of(certificate: &[u8]) -> Vec<u8> {
    let end_point = [b"tls-server-end-point:".as_slice(), &hash(certificate)].concat();
    let length = (end_point.len() as u32).to_le_bytes();
    Md5::digest([&[0; 16][..], &length, &end_point].concat()).to_vec()
}

/// RFC 5929, section 4.1: the hash of the certificate's own signature, and no weaker than SHA-256.
fn hash(certificate: &[u8]) -> Vec<u8> {
    let algorithm = Certificate::from_der(certificate).map(|it| it.signature_algorithm);
    let uses = |hash: &ObjectIdentifier| {
        algorithm.as_ref().is_ok_and(|algorithm| {
            let parameters = algorithm
                .parameters
                .as_ref()
                .map_or(&[][..], |it| it.value());
            algorithm.oid == *hash || memchr::memmem::find(parameters, hash.as_bytes()).is_some()
        })
    };
    if SHA_512.iter().any(uses) {
        Sha512::digest(certificate).to_vec()
    } else if SHA_384.iter().any(uses) {
        Sha384::digest(certificate).to_vec()
    } else {
        Sha256::digest(certificate).to_vec()
    }
}
