//! Reads a bundle in place. Nothing is extracted, and every entry is capped.

use std::{
    borrow::Cow,
    collections::HashMap,
    fs::File,
    io::{self, BufReader, Cursor, Read, Seek},
    ops::Range,
    path::Path,
    sync::OnceLock,
};

use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use zip::ZipArchive;

use super::{BundleTable, DESCRIPTORS, INDEX, MANIFEST, PLANS, SEARCH, SHAPES, TOOLS, upgrade};
use crate::{
    Definition, Entry, FORMAT_VERSION, Manifest, OperationLabel, Plan, SearchIndex, Shape, ShapeId,
    Shapes,
    manifest::SCRIPTS,
    text::{is_among, sha256_hex},
};

/// Up to this size, a bundle is kept in memory. That is about 1,500 tools.
const MAX_HELD_BYTES: u64 = 1 << 20;
const MAX_ENTRY_BYTES: u64 = 128 << 20;
const MAX_TOTAL_BYTES: u128 = 4 << 30;

/// Why a bundle cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    /// The file cannot be opened.
    #[error("cannot read the bundle: {0}")]
    Unreadable(#[from] io::Error),
    /// The file is not what a Tenon wrote.
    #[error("the bundle is damaged ({0}); build it again from its spec with `tenon build`")]
    Damaged(String),
    /// A newer Tenon wrote it, in this format.
    #[error("the bundle has format {0}, which is newer than this Tenon; upgrade Tenon")]
    Newer(u32),
    /// A newer Tenon wrote it, and it uses these features.
    #[error("the bundle requires {0:?}, which this Tenon lacks; upgrade Tenon")]
    MissingFeatures(Vec<String>),
}

fn damaged(cause: impl ToString) -> BundleError {
    BundleError::Damaged(cause.to_string())
}

/// The part of a manifest that is read first, since a newer Tenon may write the rest another way.
#[derive(Deserialize)]
struct Needs {
    format_version: u32,
    #[serde(default)]
    requires: Vec<String>,
}

impl Needs {
    fn check(mut self) -> Result<(), BundleError> {
        if self.format_version > FORMAT_VERSION {
            return Err(BundleError::Newer(self.format_version));
        }
        self.requires
            .retain(|name| name != SCRIPTS && !is_among(upgrade::FORMAT_2_FEATURES, name));
        if self.requires.is_empty() {
            Ok(())
        } else {
            Err(BundleError::MissingFeatures(self.requires))
        }
    }
}

trait BundleBytes: Read + Seek + Send {}
impl<T: Read + Seek + Send> BundleBytes for T {}

/// An open bundle. Only its manifest has been read.
pub struct Bundle {
    /// What the bundle says about itself.
    pub manifest: Manifest,
    /// The manifest's SHA-256, which covers the rest through `contents_sha256`.
    pub digest: String,
    archive: Mutex<ZipArchive<Box<dyn BundleBytes>>>,
    /// For each operation, the tools that connector.yaml maps from it.
    mapped_tools: OnceLock<HashMap<OperationLabel, Vec<String>>>,
}

impl Bundle {
    /// Whether a file that starts with these bytes is meant as a bundle.
    pub fn has_signature(start: &[u8]) -> bool {
        start.starts_with(b"PK\x03\x04")
    }

    /// Opens a bundle's file.
    ///
    /// A small file is read whole and closed, so that hundreds of connectors do not use up the
    /// process's descriptors. Opening it again on demand would not do: an update removes the file
    /// while a server still runs from it.
    pub fn open(path: &Path) -> Result<Self, BundleError> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > MAX_HELD_BYTES {
            return Self::new(Box::new(BufReader::new(file)));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        file.by_ref().take(MAX_HELD_BYTES).read_to_end(&mut bytes)?;
        Self::from_bytes(bytes)
    }

    /// Opens a bundle that is in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, BundleError> {
        Self::new(Box::new(Cursor::new(bytes)))
    }

    fn new(source: Box<dyn BundleBytes>) -> Result<Self, BundleError> {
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
            mapped_tools: OnceLock::new(),
        };
        let manifest = bundle.manifest_json()?;
        let needs: Needs = serde_json::from_str(&manifest).map_err(damaged)?;
        needs.check()?;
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
        let mut names = Vec::new();
        for name in self.archive.lock().file_names() {
            names.push(name.map_err(damaged)?.into_owned());
        }
        let mut digest = Sha256::new();
        for name in names {
            if name != MANIFEST {
                digest.update(&name);
                digest.update(self.read_bytes(&name)?);
            }
        }
        let intact = hex::encode(digest.finalize()) == self.manifest.contents_sha256;
        if intact {
            Ok(())
        } else {
            Err(damaged("its contents do not match its manifest"))
        }
    }

    /// The index lines of these tools.
    pub fn entries(&self, tools: Range<usize>) -> Result<Vec<Entry>, BundleError> {
        let mut entries: Vec<Entry> = self.rows(INDEX, tools.clone())?;
        let named = self.manifest.pinned.saturating_sub(tools.start);
        let (mapped, raw) = entries.split_at_mut_checked(named).unwrap_or_default();
        for entry in raw {
            let Some(names) = self.mapped_tools()?.get(&entry.operation) else {
                continue;
            };
            entry.mapped_as.clone_from(names);
            // Formats before 3 do not store it.
            for twin in mapped.iter_mut().filter(|it| names.contains(&it.name)) {
                twin.raw_name.get_or_insert_with(|| entry.name.clone());
            }
        }
        Ok(entries)
    }

    fn mapped_tools(&self) -> Result<&HashMap<OperationLabel, Vec<String>>, BundleError> {
        if let Some(known) = self.mapped_tools.get() {
            return Ok(known);
        }
        let mut mapped: HashMap<OperationLabel, Vec<String>> = HashMap::new();
        for entry in self.rows::<Entry>(INDEX, 0..self.manifest.pinned)? {
            mapped.entry(entry.operation).or_default().push(entry.name);
        }
        Ok(self.mapped_tools.get_or_init(|| mapped))
    }

    /// What listing says of these tools.
    pub fn definitions(&self, tools: Range<usize>) -> Result<Vec<Definition>, BundleError> {
        self.rows(TOOLS, tools)
    }

    /// What listing says of one tool.
    pub fn definition(&self, tool: usize) -> Result<Definition, BundleError> {
        only(self.definitions(tool..tool + 1)?)
    }

    /// How one tool runs.
    pub fn plan(&self, tool: usize) -> Result<Plan, BundleError> {
        only(self.plans(tool..tool + 1)?)
    }

    /// How these tools run.
    pub fn plans(&self, tools: Range<usize>) -> Result<Vec<Plan>, BundleError> {
        if self.manifest.format_version >= 3 {
            return self.rows(PLANS, tools);
        }
        let stored = self.rows(PLANS, tools)?.into_iter();
        stored
            .map(|plan| upgrade::plan(plan).map_err(damaged))
            .collect()
    }

    /// The index of the words that tools are found by.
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

    fn rows<T: DeserializeOwned>(
        &self,
        table: BundleTable,
        wanted: Range<usize>,
    ) -> Result<Vec<T>, BundleError> {
        let mut rows = Vec::new();
        while rows.len() < wanted.len() {
            let before = rows.len();
            let next = wanted.start + before;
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

fn only<T>(mut rows: Vec<T>) -> Result<T, BundleError> {
    rows.pop().ok_or_else(|| damaged("a tool is missing"))
}

struct ShapeReader<'a> {
    bundle: &'a Bundle,
    chunks: Mutex<HashMap<usize, Vec<String>>>,
}

impl Shapes for ShapeReader<'_> {
    fn shape(&self, id: ShapeId) -> Cow<'_, Shape> {
        let chunk = id.0 / SHAPES.rows_per_chunk;
        let row = id.0 % SHAPES.rows_per_chunk;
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
