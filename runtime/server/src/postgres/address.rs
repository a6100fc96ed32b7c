//! From a `postgres://` URL to the way to connect. No error repeats any of it: it may hold a password.

use std::{net::IpAddr, sync::Arc};

use deadpool_postgres::Manager;
use percent_encoding::percent_decode_str;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tenon_engine::Failure;
use tokio_postgres::{
    Config, NoTls,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

pub struct Address {
    config: Config,
    tls: Option<MakeRustlsConnect>,
}

impl Address {
    /// TLS is the default beyond this machine. Unlike libpq's, it is always verified.
    pub fn parse(url: &str) -> Result<Self, Failure> {
        let (start, query) = url.rsplit_once('?').unwrap_or((url, ""));
        // The driver knows neither `sslrootcert` nor the modes that verify.
        let mut ssl_mode = None;
        let mut root_file = None;
        let mut others = Vec::new();
        for pair in query.split('&') {
            match pair.split_once('=') {
                Some(("sslmode", value)) => ssl_mode = Some(value),
                Some(("sslrootcert", value)) => root_file = Some(value),
                _ => others.push(pair),
            }
        }
        let rest = format!("{start}?{}", others.join("&"));
        let is_url = url.starts_with("postgres://") || url.starts_with("postgresql://");
        let mut config = match rest.trim_end_matches('?').parse::<Config>() {
            Ok(config) if is_url && !config.get_hosts().is_empty() => config,
            _ => {
                return Err(Failure::invalid("the store is not a PostgreSQL URL").hint(
                    "Write postgres://USER:PASSWORD@HOST/DATABASE, \
                     with special characters percent-encoded.",
                ));
            }
        };
        let mode = match ssl_mode {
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
        if config.get_password().is_none()
            && let Ok(password) = std::env::var("PGPASSWORD")
        {
            config.password(password);
        }
        let tls = match mode {
            SslMode::Disable => None,
            _ => Some(verified_tls(root_file)?),
        };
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
    let builder = match root_file {
        None | Some("system") => builder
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
