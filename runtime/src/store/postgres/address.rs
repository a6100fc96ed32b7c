//! From a `postgres://` URL to the way to connect. No error repeats any of it: it may hold a password.

use std::{net::IpAddr, sync::Arc};

use deadpool_postgres::Manager;
use percent_encoding::percent_decode_str;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio_postgres::{
    Config, NoTls,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Failure;

pub struct Address {
    config: Config,
    tls: Option<MakeRustlsConnect>,
}

impl Address {
    /// TLS is the default beyond this machine. Unlike libpq's, it is always verified.
    pub fn parse(url: &str) -> Result<Self, Failure> {
        let (start, query) = url.rsplit_once('?').unwrap_or((url, ""));
        // The driver knows neither `sslrootcert` nor the modes that verify.
        let (own, others): (Vec<_>, Vec<_>) = query
            .split('&')
            .partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
        let option = |name: &str| {
            own.iter()
                .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
        };
        let rest = format!("{start}?{}", others.join("&"));
        let config = rest.trim_end_matches('?').parse::<Config>().ok();
        let is_url = url.starts_with("postgres://") || url.starts_with("postgresql://");
        let mut config =
            config.filter(|config| is_url && !config.get_hosts().is_empty()).ok_or_else(|| {
                Failure::invalid("the store is not a PostgreSQL URL").hint(
                    "Write postgres://USER:PASSWORD@HOST/DATABASE, with special characters percent-encoded.",
                )
            })?;
        let mode = match option("sslmode") {
            None if config.get_hosts().iter().all(is_local) => SslMode::Disable,
            Some("disable") => SslMode::Disable,
            Some("prefer") => SslMode::Prefer,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => {
                return Err(Failure::invalid("the store's `sslmode` is unknown")
                    .hint("Use verify-full or disable."));
            }
        };
        config.ssl_mode(mode).application_name("tenon");
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        let tls = (mode != SslMode::Disable)
            .then(|| verified_tls(option("sslrootcert")))
            .transpose()?;
        Ok(Self { config, tls })
    }

    pub fn manager(&self) -> Manager {
        match self.tls.clone() {
            Some(tls) => Manager::new(self.config.clone(), tls),
            None => Manager::new(self.config.clone(), NoTls),
        }
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

/// Trusts the certificates in `root_file` alone, or else the system's.
fn verified_tls(root_file: Option<&str>) -> Result<MakeRustlsConnect, Failure> {
    use rustls_platform_verifier::BuilderVerifierExt;
    #[expect(deprecated, reason = "the same provider as the HTTP client's")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(Failure::internal)?;
    let builder = match root_file.filter(|path| *path != "system") {
        None => builder
            .with_platform_verifier()
            .map_err(Failure::internal)?,
        Some(path) => {
            let mut roots = rustls::RootCertStore::empty();
            let found =
                CertificateDer::pem_file_iter(&*percent_decode_str(path).decode_utf8_lossy());
            roots.add_parsable_certificates(found.into_iter().flatten().map_while(Result::ok));
            if roots.is_empty() {
                return Err(Failure::invalid(
                    "the store's `sslrootcert` is not a file of PEM certificates",
                )
                .hint("Check its path."));
            }
            builder.with_root_certificates(roots)
        }
    };
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}
