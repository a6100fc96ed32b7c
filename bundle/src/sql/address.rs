//! Where a database is. An address never holds a password, so it can be stored and shown.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use percent_encoding::percent_decode_str;
use url::{Host, Position, Url};

use super::{Dialect, passwords::holds_a_password};

/// A database on a server, or in a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DatabaseAddress {
    /// What kind of database it is.
    pub dialect: Dialect,
    url: Url,
}

/// The user's name and password that a URL came with. It has no `Debug`, so it cannot reach a log.
pub struct UrlLogin {
    username: String,
    password: String,
}

impl UrlLogin {
    /// The login in `text`, if that is a database's URL with a password.
    pub fn within(text: &str) -> Option<Self> {
        DatabaseAddress::parse(text)?.ok()?.1
    }

    /// What it answers to a login's questions.
    pub fn into_answers(self) -> [(String, String); 2] {
        [
            ("username".to_owned(), self.username),
            ("password".to_owned(), self.password),
        ]
    }
}

/// Why a database's URL cannot be used. None repeats the URL, which may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum AddressError {
    /// It is a database of another kind.
    #[error("{0} is not supported; Tenon reads PostgreSQL, MySQL, MariaDB and SQLite")]
    Unsupported(&'static str),
    /// It is not a URL, or has no host.
    #[error("the database's URL is malformed; write it as {0}://HOST:PORT/DATABASE")]
    Malformed(&'static str),
    /// It has a password, in some driver's own notation or after an unknown scheme.
    #[error(
        "this is not a URL that Tenon knows; write a database as postgres://HOST:PORT/DATABASE or mysql://HOST:PORT/DATABASE"
    )]
    ConnectionString,
    /// A server has many databases.
    #[error("the URL names no database; write it as {0}://HOST:PORT/DATABASE")]
    NoDatabase(&'static str),
    /// Ignoring this option would lead to other data than was meant.
    #[error("the URL's option `{0}` is not supported; it takes `sslmode` and `schema`")]
    Option(String),
}

/// The options that say where the data is, in ways that are not followed.
const REFUSED_OPTIONS: [&str; 6] = ["dbname", "host", "hostaddr", "options", "port", "socket"];

impl DatabaseAddress {
    /// Nothing, if `text` is not a database's URL at all.
    pub fn parse(text: &str) -> Option<Result<(Self, Option<UrlLogin>), AddressError>> {
        let text = text.trim();
        let url = text.strip_prefix("jdbc:").unwrap_or(text);
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        // SQLAlchemy names its driver after a plus.
        let scheme = scheme.split('+').next()?.to_ascii_lowercase();
        let on_a_server = rest.strip_prefix("//");
        let (dialect, scheme) = match (scheme.as_str(), on_a_server) {
            ("sqlite", _) => return Some(Self::of_sqlite_url(rest).map(|it| (it, None))),
            ("postgres" | "postgresql", Some(_)) => (Dialect::Postgres, "postgres"),
            ("mysql", Some(_)) => (Dialect::Mysql, "mysql"),
            ("mariadb", Some(_)) => (Dialect::Mysql, "mariadb"),
            ("mssql" | "sqlserver", Some(_)) => {
                return Some(Err(AddressError::Unsupported("SQL Server")));
            }
            ("oracle", _) => return Some(Err(AddressError::Unsupported("Oracle"))),
            ("http" | "https" | "grpc" | "grpcs" | "graphql", Some(_)) => return None,
            _ => return holds_a_password(text).then_some(Err(AddressError::ConnectionString)),
        };
        Some(Self::of_server(dialect, scheme, on_a_server?))
    }

    /// A SQLite file. A relative path starts from the current folder.
    pub fn of_file(path: &Path) -> Result<Self, AddressError> {
        let url = std::path::absolute(path)
            .ok()
            .and_then(|path| Url::from_file_path(path).ok())
            .and_then(|file| Url::parse(&format!("sqlite{}", &file[Position::AfterScheme..])).ok());
        Ok(Self {
            dialect: Dialect::Sqlite,
            url: url.ok_or(AddressError::Malformed("sqlite"))?,
        })
    }

    fn of_sqlite_url(rest: &str) -> Result<Self, AddressError> {
        let as_a_file = Url::parse(&format!("file:{rest}")).ok();
        match as_a_file.and_then(|url| url.to_file_path().ok()) {
            Some(path) if rest.starts_with('/') => Self::of_file(&path),
            _ => Self::of_file(Path::new(rest.trim_start_matches("//"))),
        }
    }

    fn of_server(
        dialect: Dialect,
        scheme: &'static str,
        rest: &str,
    ) -> Result<(Self, Option<UrlLogin>), AddressError> {
        let (account, place) = split_account(rest);
        let (username, password) = match account.split_once(':') {
            Some((username, password)) => (username, Some(decoded(password))),
            None => (account, None),
        };
        let (mut username, mut password) = (decoded(username), password);
        let parsed = Url::parse(&format!("{scheme}://{place}")).ok();
        let given = parsed.filter(Url::has_host);
        let given = given.ok_or(AddressError::Malformed(scheme))?;
        if given.path().trim_matches('/').is_empty() {
            return Err(AddressError::NoDatabase(scheme));
        }
        let mut url = given.clone();
        url.set_query(None);
        url.set_fragment(None);
        for (name, value) in given.query_pairs() {
            match name.to_ascii_lowercase().replace('-', "").as_str() {
                "user" => username = value.into_owned(),
                "password" => password = Some(value.into_owned()),
                "sslmode" => _ = url.query_pairs_mut().append_pair("sslmode", &value),
                "schema" | "currentschema" | "search_path" => {
                    url.query_pairs_mut().append_pair("schema", &value);
                }
                other if REFUSED_OPTIONS.contains(&other) => {
                    return Err(AddressError::Option(name.into_owned()));
                }
                // The rest tune some other program's driver.
                _ => {}
            }
        }
        if password.is_none() {
            url.set_username(&username)
                .or(Err(AddressError::Malformed(scheme)))?;
        }
        let login = password.map(|password| UrlLogin { username, password });
        Ok((Self { dialect, url }, login))
    }

    /// The address as a URL.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// `scheme://host:port`, as stored logins spell it.
    pub fn origin(&self) -> String {
        let server = &self.url[Position::BeforeHost..Position::AfterPort];
        format!("{}://{server}", self.url.scheme())
    }

    /// The server's name or address.
    pub fn host(&self) -> String {
        match self.url.host() {
            Some(Host::Ipv6(address)) => address.to_string(),
            other => other.map(|host| host.to_string()).unwrap_or_default(),
        }
    }

    /// The server's port, if it is not the usual one.
    pub fn port(&self) -> Option<u16> {
        self.url.port()
    }

    /// Whether the server is this machine.
    pub fn is_loopback(&self) -> bool {
        let host = self.host();
        host.eq_ignore_ascii_case("localhost")
            || host
                .parse()
                .is_ok_and(|address: std::net::IpAddr| address.is_loopback())
    }

    /// The database's name on its server.
    pub fn database(&self) -> String {
        decoded(self.url.path().trim_matches('/'))
    }

    /// The user that the URL names, for a server that wants no password.
    pub fn username(&self) -> Option<String> {
        Some(decoded(self.url.username())).filter(|name| !name.is_empty())
    }

    /// The schemas in which PostgreSQL looks for a table, if the URL says.
    pub fn schema(&self) -> Option<String> {
        self.option("schema")
    }

    /// Whether the URL asks for TLS, wherever the server is.
    pub fn demands_tls(&self) -> bool {
        let mode = self.option("sslmode").unwrap_or_default().to_lowercase();
        mode.starts_with("require") || mode.starts_with("verify")
    }

    /// The file, for SQLite.
    pub fn file(&self) -> Option<PathBuf> {
        let rest = self.url.as_str().strip_prefix("sqlite")?;
        Url::parse(&format!("file{rest}")).ok()?.to_file_path().ok()
    }

    fn option(&self, name: &str) -> Option<String> {
        let (_, value) = self.url.query_pairs().find(|(key, _)| key == name)?;
        Some(value.into_owned())
    }
}

impl fmt::Display for DatabaseAddress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file() {
            Some(path) => path.display().fmt(out),
            None => write!(out, "{}{}", self.origin(), self.url.path()),
        }
    }
}

/// `user:password` and what follows it. People paste a password with its `#`, `/` or `@` unescaped,
/// and a URL parser would take part of it for the host.
fn split_account(rest: &str) -> (&str, &str) {
    let options = rest.find('/').and_then(|path| {
        let (_, after) = rest.get(path..)?.split_once('?')?;
        after.contains('=').then_some(rest.len() - after.len())
    });
    let before_options = rest.get(..options.unwrap_or(rest.len())).unwrap_or(rest);
    match before_options.rfind('@') {
        Some(at) => (&rest[..at], &rest[at + 1..]),
        None => ("", rest),
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
