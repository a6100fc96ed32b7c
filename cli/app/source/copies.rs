//! Copies of the documents that a build downloads, so that a later build needs no network.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context as _, Result, ensure};
use encoding_rs::Encoding;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_bundle::text::sha256_hex;
use tenon_compiler::{LoadError, Loaded, Loader, Reflection};
use tenon_profiles::write_atomically;
use url::Url;

const FORMAT_VERSION: u32 = 1;
const INDEX: &str = "index.json";

/// By the name of each copy, which is a digest of its request: a URL may hold a key.
#[derive(Serialize, Deserialize)]
struct CopyIndex {
    version: u32,
    documents: BTreeMap<String, Provenance>,
}

/// What a document's server said of it.
#[derive(Clone, Serialize, Deserialize)]
struct Provenance {
    #[serde(skip_serializing_if = "Option::is_none")]
    charset: Option<String>,
    /// Where a redirect led, without the query. Relative references start from there.
    #[serde(skip_serializing_if = "Option::is_none")]
    landed_at: Option<String>,
}

/// The documents that a build may use in place of downloads, and those that it downloaded.
#[derive(Default)]
pub struct SpecCopies {
    folder: PathBuf,
    kept: BTreeMap<String, Provenance>,
    downloaded: Mutex<BTreeMap<String, (Provenance, Vec<u8>)>>,
    used_the_network: AtomicBool,
}

impl SpecCopies {
    /// Those that [`Self::save`] left in `folder`, if any.
    pub fn open(folder: &Path) -> Result<Self> {
        let Some(index) = read_index(folder)? else {
            return Ok(Self::default());
        };
        Ok(Self {
            folder: folder.to_owned(),
            kept: index.documents,
            ..Self::default()
        })
    }

    pub fn used_the_network(&self) -> bool {
        self.used_the_network.load(Ordering::Relaxed)
    }

    /// Adds what was downloaded to the copies in `folder`, and says whether there was any.
    pub fn save(&self, folder: &Path) -> Result<bool> {
        let downloaded = self.downloaded.lock();
        if downloaded.is_empty() {
            return Ok(false);
        }
        let mut index = CopyIndex {
            version: FORMAT_VERSION,
            documents: Self::open(folder)?.kept,
        };
        for (name, (provenance, bytes)) in downloaded.iter() {
            write_atomically(&folder.join(name), bytes)?;
            index.documents.insert(name.clone(), provenance.clone());
        }
        let text = serde_json::to_string_pretty(&index)? + "\n";
        write_atomically(&folder.join(INDEX), text.as_bytes())?;
        Ok(true)
    }

    /// A loader that asks `network` only for what has no copy.
    pub(super) fn before<'a>(&'a self, network: &'a dyn Loader) -> CopiesFirst<'a> {
        CopiesFirst {
            copies: self,
            network,
        }
    }

    fn copy_or(
        &self,
        url: &Url,
        question: &str,
        download: impl FnOnce() -> Result<Loaded, LoadError>,
    ) -> Result<Loaded, LoadError> {
        let name = format!("{:.16}", sha256_hex(format!("{url} {question}")));
        if let Some(provenance) = self.kept.get(&name)
            && let Ok(bytes) = std::fs::read(self.folder.join(&name))
        {
            let Provenance { charset, landed_at } = provenance.clone();
            return Ok(Loaded {
                bytes,
                charset: charset.and_then(|label| Encoding::for_label(label.as_bytes())),
                landed_at: landed_at.and_then(|url| url.parse().ok()),
            });
        }
        self.used_the_network.store(true, Ordering::Relaxed);
        let loaded = download()?;
        let elsewhere = loaded.landed_at.as_ref().filter(|landed| *landed != url);
        let provenance = Provenance {
            charset: loaded.charset.map(|charset| charset.name().to_owned()),
            landed_at: elsewhere.map(|url| url.origin().ascii_serialization() + url.path()),
        };
        let copy = (provenance, loaded.bytes.clone());
        self.downloaded.lock().insert(name, copy);
        Ok(loaded)
    }
}

fn read_index(folder: &Path) -> Result<Option<CopyIndex>> {
    let path = folder.join(INDEX);
    if !path.exists() {
        return Ok(None);
    }
    let read = || -> Result<CopyIndex> {
        let index: Value = serde_json::from_slice(&std::fs::read(&path)?)?;
        ensure!(
            index["version"].as_u64() <= Some(FORMAT_VERSION.into()),
            "its format is newer than this Tenon; upgrade Tenon"
        );
        Ok(serde_json::from_value(index)?)
    };
    let index = read().with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Some(index))
}

pub(super) struct CopiesFirst<'a> {
    copies: &'a SpecCopies,
    network: &'a dyn Loader,
}

impl Loader for CopiesFirst<'_> {
    fn fetch(&self, url: &Url) -> Result<Loaded, LoadError> {
        self.copies.copy_or(url, "", || self.network.fetch(url))
    }

    fn built_in(&self, path: &str) -> Option<Vec<u8>> {
        self.network.built_in(path)
    }

    fn post(&self, url: &Url, json: &Value) -> Result<Vec<u8>, LoadError> {
        let download = || self.network.post(url, json).map(Loaded::from);
        Ok(self.copies.copy_or(url, &json.to_string(), download)?.bytes)
    }

    /// Reflection is a conversation, and has no copy.
    fn reflect(&self, server: &Url) -> Result<Reflection, LoadError> {
        self.copies.used_the_network.store(true, Ordering::Relaxed);
        self.network.reflect(server)
    }
}
