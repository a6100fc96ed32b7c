//! The signed JWTs of RFC 7523, by which a private key stands in for a person or a client secret.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rustls::{
    SignatureScheme,
    crypto::ring::sign::any_supported_type,
    pki_types::{PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};
use tenon_bundle::{ErrorCode, Flow, JwtAlgorithm};
use tenon_engine::Failure;
use x509_cert::der::{Decode, asn1::UintRef};

use super::Provider;
use crate::auth::scope::Stamp;

/// Salesforce takes no longer one.
const LIFE_IN_SECONDS: i64 = 180;

impl Provider<'_> {
    /// The grant of `flow: jwt_bearer`. Google reads the scopes from it.
    pub(super) fn grant_assertion(&self) -> Result<String, Failure> {
        let mut claims = self.usual_claims()?;
        if let Some(scope) = self.scope() {
            claims["scope"] = scope.as_str().into();
        }
        self.add_own_claims(&mut claims)?;
        self.signed(&claims)
    }

    /// The proof of `client_auth: private_key_jwt`. Where there is a grant too, `claims` is for that.
    pub(super) fn client_assertion(&self) -> Result<String, Failure> {
        let mut claims = self.usual_claims()?;
        if self.oauth.flow != Flow::JwtBearer {
            self.add_own_claims(&mut claims)?;
        }
        self.signed(&claims)
    }

    fn usual_claims(&self) -> Result<Value, Failure> {
        let stamp = Stamp::now()?;
        let now = stamp.time.as_second();
        Ok(json!({
            "iss": self.client_id,
            "sub": self.client_id,
            "aud": self.url("token_url")?.as_str(),
            "iat": now,
            "exp": now + LIFE_IN_SECONDS,
            "jti": stamp.nonce,
        }))
    }

    fn add_own_claims(&self, claims: &mut Value) -> Result<(), Failure> {
        let Some(jwt) = &self.oauth.jwt else {
            return Ok(());
        };
        for (name, template) in &jwt.claims {
            claims[name] = self
                .session
                .scope
                .render(&self.api.connector, template)?
                .into();
        }
        Ok(())
    }

    fn signed(&self, claims: &Value) -> Result<String, Failure> {
        let scope = &self.session.scope;
        let settings = self.oauth.jwt.clone().unwrap_or_default();
        let key = private_key(scope.secret("private_key")?)?;
        let algorithm = settings.algorithm.unwrap_or(usual_algorithm(&key)?);
        let mut header = json!({"alg": algorithm, "typ": "JWT"});
        if let Some(template) = &settings.key_id {
            header["kid"] = scope.render(&self.api.connector, template)?.into();
        }
        let [header, claims] =
            [&header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let message = format!("{header}.{claims}");
        match signature(&key, algorithm, message.as_bytes()) {
            Some(signature) => Ok(format!("{message}.{signature}")),
            None => Err(unusable_key(&format!(
                "cannot sign as {}",
                json!(algorithm)
            ))),
        }
    }
}

/// People keep a key on one line by writing `\n` for its line breaks, or by losing them.
fn private_key(pasted: &str) -> Result<PrivateKeyDer<'static>, Failure> {
    let mut pem = pasted
        .replace("\\n", "\n")
        .replace("-----BEGIN", "\n-----BEGIN")
        .replace("-----END", "\n-----END");
    pem = pem.replace("KEY-----", "KEY-----\n");
    PrivateKeyDer::from_pem_slice(pem.trim().as_bytes())
        .map_err(|_| unusable_key("is not an unencrypted key in PEM form"))
}

fn usual_algorithm(key: &PrivateKeyDer<'_>) -> Result<JwtAlgorithm, Failure> {
    match any_supported_type(key) {
        Ok(key) if key.algorithm() == rustls::SignatureAlgorithm::RSA => Ok(JwtAlgorithm::Rs256),
        Ok(_) => Ok(JwtAlgorithm::Es256),
        Err(_) => Err(unusable_key(
            "is neither an RSA key of 2048 to 4096 bits nor a P-256 key",
        )),
    }
}

/// rustls reads every PEM form of a key, and signs in constant time.
fn signature(key: &PrivateKeyDer<'_>, algorithm: JwtAlgorithm, message: &[u8]) -> Option<String> {
    let scheme = match algorithm {
        JwtAlgorithm::Rs256 => SignatureScheme::RSA_PKCS1_SHA256,
        JwtAlgorithm::Ps256 => SignatureScheme::RSA_PSS_SHA256,
        JwtAlgorithm::Es256 => SignatureScheme::ECDSA_NISTP256_SHA256,
    };
    let signer = any_supported_type(key).ok()?.choose_scheme(&[scheme])?;
    let mut signature = signer.sign(message).ok()?;
    if scheme == SignatureScheme::ECDSA_NISTP256_SHA256 {
        signature = as_fixed_width(&signature)?;
    }
    Some(BASE64_URL_SAFE_NO_PAD.encode(signature))
}

/// TLS writes an ECDSA signature as two DER integers. RFC 7518, section 3.4, has each in 32 bytes.
fn as_fixed_width(der: &[u8]) -> Option<Vec<u8>> {
    let mut fixed = Vec::new();
    for integer in Vec::<UintRef<'_>>::from_der(der).ok()? {
        let bytes = integer.as_bytes();
        fixed.resize(fixed.len() + 32_usize.checked_sub(bytes.len())?, 0);
        fixed.extend(bytes);
    }
    Some(fixed)
}

fn unusable_key(fault: &str) -> Failure {
    Failure::new(ErrorCode::AuthRequired, format!("`private_key` {fault}"))
        .hint("Check the key and `algorithm`. `openssl pkey -in KEY` writes a key in the form that is needed.")
}
