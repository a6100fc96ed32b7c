//! Reads a bundle in place. Nothing is extracted, and every entry is capped.

use std::{
    borrow::Cow,
    collections::HashMap,
    fs::File,
    io::{self, BufReader, Cursor, Read, Seek},
    ops::Range,
    path::Path,
};

use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use zip::ZipArchive;

use super::{DESCRIPTORS, INDEX, MANIFEST, PLANS, SEARCH, SHAPES, TOOLS, Table};
use crate::{
    Definition, Entry, FORMAT_VERSION, Manifest, Plan, SearchIndex, Shape, ShapeId, Shapes,
    text::sha256_hex,
};

const MAX_ENTRY_BYTES: u64 = 128 << 20;
const MAX_TOTAL_BYTES: u128 = 4 << 30;

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error("cannot read the bundle: {0}")]
    Unreadable(#[from] io::Error),
    #[error("the bundle is damaged ({0}); build it again from its spec with `tenon build`")]
    Damaged(String),
    #[error(
        "the bundle has format {0}, and this Tenon reads up to {FORMAT_VERSION}; upgrade Tenon"
    )]
    Newer(u32),
}

fn damaged(cause: impl ToString) -> BundleError {
    BundleError::Damaged(cause.to_string())
}

trait Source: Read + Seek + Send {}
impl<T: Read + Seek + Send> Source for T {}

/// An open bundle. Only its manifest has been read.
pub struct Bundle {
    pub manifest: Manifest,
    /// The manifest's SHA-256, which covers the rest through `contents_sha256`.
    pub digest: String,
    archive: Mutex<ZipArchive<Box<dyn Source>>>,
}

impl Bundle {
    /// Whether a file that starts with these bytes is meant as a bundle.
    pub fn has_signature(start: &[u8]) -> bool {
        start.starts_with(b"PK\x03\x04")
    }

    pub fn open(path: &Path) -> Result<Self, BundleError> {
        Self::new(Box::new(BufReader::new(File::open(path)?)))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, BundleError> {
        Self::new(Box::new(Cursor::new(bytes)))
    }

    fn new(source: Box<dyn Source>) -> Result<Self, BundleError> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let archive = ZipArchive::new(source).map_err(damaged)?;
        if archive
            .decompressed_size()
            .is_some_and(|size| size > MAX_TOTAL_BYTES)
        {
            return Err(damaged("it inflates to more than 4 GiB"));
        }
        let mut bundle = Self {
            manifest: Manifest::default(),
            digest: String::new(),
            archive: Mutex::new(archive),
        };
        let manifest = bundle.manifest_json()?;
        let Versioned { format_version } = serde_json::from_str(&manifest).map_err(damaged)?;
        if format_version > FORMAT_VERSION {
            return Err(BundleError::Newer(format_version));
        }
        bundle.manifest = serde_json::from_str(&manifest).map_err(damaged)?;
        bundle.digest = sha256_hex(manifest);
        Ok(bundle)
    }

    /// The manifest exactly as stored.
    pub fn manifest_json(&self) -> Result<String, BundleError> {
        self.read(MANIFEST)
    }

    /// Reads every entry, and checks them against the manifest.
    pub fn verify(&self) -> Result<(), BundleError> {
        let names: Result<Vec<_>, _> = self
            .archive
            .lock()
            .file_names()
            .map(|name| name.map(Cow::into_owned))
            .collect();
        let mut digest = Sha256::new();
        for name in names
            .map_err(damaged)?
            .iter()
            .filter(|name| *name != MANIFEST)
        {
            digest.update(name);
            digest.update(self.read_bytes(name)?);
        }
        let intact = hex::encode(digest.finalize()) == self.manifest.contents_sha256;
        if intact {
            Ok(())
        } else {
            Err(damaged("its contents do not match its manifest"))
        }
    }

    pub fn entries(&self, tools: Range<usize>) -> Result<Vec<Entry>, BundleError> {
        self.rows(INDEX, tools)
    }

    pub fn definitions(&self, tools: Range<usize>) -> Result<Vec<Definition>, BundleError> {
        self.rows(TOOLS, tools)
    }

    pub fn definition(&self, tool: usize) -> Result<Definition, BundleError> {
        self.row(TOOLS, tool)
    }

    pub fn plan(&self, tool: usize) -> Result<Plan, BundleError> {
        self.row(PLANS, tool)
    }

    pub fn plans(&self, tools: Range<usize>) -> Result<Vec<Plan>, BundleError> {
        self.rows(PLANS, tools)
    }

    pub fn search_index(&self) -> Result<SearchIndex, BundleError> {
        serde_json::from_str(&self.read(SEARCH)?).map_err(damaged)
    }

    /// The encoded `FileDescriptorSet` of a gRPC API.
    pub fn descriptors(&self) -> Result<Vec<u8>, BundleError> {
        self.read_bytes(DESCRIPTORS)
    }

    /// A view of the shapes that keeps the chunks it has read until it is dropped.
    pub fn shapes(&self) -> impl Shapes {
        ShapeReader {
            bundle: self,
            chunks: Mutex::default(),
        }
    }

    fn row<T: DeserializeOwned>(&self, table: Table, row: usize) -> Result<T, BundleError> {
        self.rows(table, row..row + 1)?
            .pop()
            .ok_or_else(|| damaged("a tool is missing"))
    }

    fn rows<T: DeserializeOwned>(
        &self,
        table: Table,
        wanted: Range<usize>,
    ) -> Result<Vec<T>, BundleError> {
        let mut rows = Vec::new();
        while rows.len() < wanted.len() {
            let (before, next) = (rows.len(), wanted.start + rows.len());
            let chunk = self.read(&table.chunk_name(next / table.rows_per_chunk))?;
            for line in chunk
                .lines()
                .skip(next % table.rows_per_chunk)
                .take(wanted.len() - before)
            {
                rows.push(serde_json::from_str(line).map_err(damaged)?);
            }
            if rows.len() == before {
                return Err(damaged("a tool is missing"));
            }
        }
        Ok(rows)
    }

    fn read(&self, name: &str) -> Result<String, BundleError> {
        String::from_utf8(self.read_bytes(name)?).map_err(damaged)
    }

    fn read_bytes(&self, name: &str) -> Result<Vec<u8>, BundleError> {
        let mut archive = self.archive.lock();
        let entry = archive
            .by_name(name)
            .map_err(|error| damaged(format!("{name}: {error}")))?;
        let size = entry.size();
        if size > MAX_ENTRY_BYTES {
            return Err(damaged(format!("{name} is over 128 MiB")));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        // One byte more than declared, so that the reader reaches the end and checks its CRC.
        entry
            .take(size + 1)
            .read_to_end(&mut bytes)
            .map_err(damaged)?;
        Ok(bytes)
    }
}

struct ShapeReader<'a> {
    bundle: &'a Bundle,
    chunks: Mutex<HashMap<usize, Vec<String>>>,
}

impl Shapes for ShapeReader<'_> {
    fn shape(&self, id: ShapeId) -> Cow<'_, Shape> {
        let (chunk, row) = (id.0 / SHAPES.rows_per_chunk, id.0 % SHAPES.rows_per_chunk);
        let mut chunks = self.chunks.lock();
        let lines = chunks.entry(chunk).or_insert_with(|| {
            let text = self
                .bundle
                .read(&SHAPES.chunk_name(chunk))
                .unwrap_or_default();
            text.lines().map(str::to_owned).collect()
        });
        Cow::Owned(
            lines
                .get(row)
                .and_then(|line| serde_json::from_str(line).ok())
                .unwrap_or_default(),
        )
    }
}
