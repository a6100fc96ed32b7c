//! Where a document comes from, and what a name inside it refers to.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use url::Url;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    File(PathBuf),
    Url(Url),
    /// A file embedded in the program, by its path there.
    BuiltIn(String),
}

impl Origin {
    /// What a user typed: an http(s) URL, or else a path.
    pub fn parse(text: &str) -> Self {
        web_url(text).map_or_else(|| Self::File(text.into()), Self::Url)
    }

    /// The document that `name` means here. A remote document never names a file.
    pub(crate) fn join(&self, name: &str) -> Option<Self> {
        if let Some(url) = web_url(name) {
            return Some(Self::Url(url));
        }
        match self {
            Self::Url(base) => web_url(base.join(name).ok()?.as_str()).map(Self::Url),
            Self::File(path) => {
                let name = name.replace('\\', "/");
                Some(Self::File(path.parent().unwrap_or(Path::new("")).join(name.trim_start_matches("./"))))
            }
            Self::BuiltIn(path) => {
                let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                Some(Self::BuiltIn(format!("{folder}/{}", name.trim_start_matches("./"))))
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
        self.to_string().rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
    }
}

fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(out),
            // A query or a user name may be a credential.
            Self::Url(url) => write!(out, "{}{}", url.origin().ascii_serialization(), url.path()),
            Self::BuiltIn(path) => write!(out, "catalogue:{path}"),
        }
    }
}
