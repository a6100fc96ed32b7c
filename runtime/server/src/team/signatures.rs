//! Checks the signatures of JWTs with `ring`, which TLS already needs. Either of `jsonwebtoken`'s
//! own providers would add a second stack of cryptography to the build.

use jsonwebtoken::{
    Algorithm, DecodingKey, DecodingKeyKind,
    crypto::{CryptoProvider, JwtVerifier, KeyUtils},
    errors::ErrorKind,
    signature::{Error, Verifier},
};
use ring::signature::{self as scheme, RsaPublicKeyComponents, UnparsedPublicKey};

static PROVIDER: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| Err(ErrorKind::InvalidAlgorithm.into()),
    verifier_factory: |algorithm, key| Ok(Box::new(PublicKey(*algorithm, key.clone()))),
    key_utils: KeyUtils::new_unimplemented(),
};

/// Must come before the first token is decoded.
pub(super) fn install() {
    // Fails only if it is installed already.
    PROVIDER.install_default().ok();
}

struct PublicKey(Algorithm, DecodingKey);

impl JwtVerifier for PublicKey {
    fn algorithm(&self) -> Algorithm {
        self.0
    }
}

impl Verifier<Vec<u8>> for PublicKey {
    fn verify(&self, message: &[u8], signature: &Vec<u8>) -> Result<(), Error> {
        let verified = match self.1.kind() {
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                let padding = match self.0 {
                    Algorithm::RS256 => &scheme::RSA_PKCS1_2048_8192_SHA256,
                    Algorithm::RS384 => &scheme::RSA_PKCS1_2048_8192_SHA384,
                    Algorithm::RS512 => &scheme::RSA_PKCS1_2048_8192_SHA512,
                    Algorithm::PS256 => &scheme::RSA_PSS_2048_8192_SHA256,
                    Algorithm::PS384 => &scheme::RSA_PSS_2048_8192_SHA384,
                    Algorithm::PS512 => &scheme::RSA_PSS_2048_8192_SHA512,
                    _ => return Err(Error::new()),
                };
                // Some providers publish the modulus with a sign byte, which `ring` refuses.
                let n = n.strip_prefix(&[0]).unwrap_or(n);
                RsaPublicKeyComponents { n, e }.verify(padding, message, signature)
            }
            DecodingKeyKind::SecretOrDer(point) => {
                let curve: &dyn scheme::VerificationAlgorithm = match self.0 {
                    Algorithm::ES256 => &scheme::ECDSA_P256_SHA256_FIXED,
                    Algorithm::ES384 => &scheme::ECDSA_P384_SHA384_FIXED,
                    Algorithm::EdDSA => &scheme::ED25519,
                    _ => return Err(Error::new()),
                };
                UnparsedPublicKey::new(curve, point).verify(message, signature)
            }
        };
        verified.map_err(|_| Error::new())
    }
}
