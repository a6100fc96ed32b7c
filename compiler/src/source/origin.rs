//! Where a document comes from, and what a name inside it refers to.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use tenon_bundle::sql::{AddressError, DatabaseAddress};
use url::{Position, Url};

/// Where a document comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A file on this machine.
    File(PathBuf),
    /// A document on the web, or a server that describes itself.
    Url(Url),
    /// A file embedded in the program, by its path there.
    BuiltIn(String),
    /// A database on a server, without any password; or why its URL cannot be used.
    Database(Result<DatabaseAddress, AddressError>),
}

impl Origin {
    /// What a user typed: a URL, or else a path.
    pub fn parse(text: &str) -> Self {
        match DatabaseAddress::parse(text) {
            Some(Ok((address, _))) => address
                .file()
                .map_or(Self::Database(Ok(address)), Self::File),
            Some(Err(cause)) => Self::Database(Err(cause)),
            None => source_url(text).map_or_else(|| Self::File(text.into()), Self::Url),
        }
    }

    /// The web address of the document that this names, if it is one that a GET fetches.
    pub fn document_url(&self) -> Option<&Url> {
        let is_a_document =
            |url: &&Url| url.scheme().starts_with("http") && self.graphql_endpoint().is_none();
        self.url().filter(is_a_document)
    }

    /// Where to send an introspection query, if this names a GraphQL endpoint and not a document.
    pub(crate) fn graphql_endpoint(&self) -> Option<Url> {
        let url = self.url()?;
        let name = url.path().trim_end_matches('/').rsplit('/').next()?;
        match url.as_str().strip_prefix("graphql+") {
            Some(endpoint) => web_url(endpoint),
            None => web_url(url.as_str()).filter(|_| name.eq_ignore_ascii_case("graphql")),
        }
    }

    /// The http(s) URL of the server, if this names one to ask by gRPC reflection.
    pub(crate) fn grpc_server(&self) -> Option<Url> {
        web_url(&format!(
            "http{}",
            self.url()?.as_str().strip_prefix("grpc")?
        ))
    }

    /// The same for every path to one file.
    pub(crate) fn canonical(&self) -> Self {
        match self {
            Self::File(path) => Self::File(path.canonicalize().unwrap_or_else(|_| path.clone())),
            other => other.clone(),
        }
    }

    /// The document that `name` means here. A remote document never names a file.
    pub(crate) fn join(&self, name: &str) -> Option<Self> {
        if let named @ (Self::Url(_) | Self::Database(_)) = Self::parse(name) {
            return Some(named);
        }
        let name = name.strip_prefix("sqlite://").unwrap_or(name);
        match self {
            Self::Database(_) => None,
            Self::Url(base) => web_url(base.join(name).ok()?.as_str()).map(Self::Url),
            Self::File(path) => {
                let name = name.replace('\\', "/");
                Some(Self::File(
                    path.parent()
                        .unwrap_or(Path::new(""))
                        .join(name.trim_start_matches("./")),
                ))
            }
            Self::BuiltIn(path) => {
                let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                Some(Self::BuiltIn(format!(
                    "{folder}/{}",
                    name.trim_start_matches("./")
                )))
            }
        }
    }

    pub(crate) fn url(&self) -> Option<&Url> {
        match self {
            Self::Url(url) => Some(url),
            _ => None,
        }
    }

    /// The last part alone, which says nothing of this machine.
    pub(crate) fn file_name(&self) -> String {
        self.to_string()
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default()
            .to_owned()
    }
}

fn web_url(text: &str) -> Option<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// A document on the web, or a server that describes itself.
fn source_url(text: &str) -> Option<Url> {
    let schemes = [
        "http",
        "https",
        "grpc",
        "grpcs",
        "graphql+http",
        "graphql+https",
    ];
    Url::parse(text)
        .ok()
        .filter(|url| schemes.contains(&url.scheme()) && url.has_host())
}

/// `url` without its query or user name, either of which may be a credential.
pub fn without_credentials(url: &Url) -> String {
    format!(
        "{}://{}",
        url.scheme(),
        &url[Position::BeforeHost..Position::AfterPath]
    )
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(out),
            Self::Url(url) => out.write_str(&without_credentials(url)),
            Self::Database(Ok(address)) => address.fmt(out),
            Self::Database(Err(_)) => out.write_str("the database"),
            Self::BuiltIn(path) => write!(out, "catalogue:{path}"),
        }
    }
}
