//! Writes a bundle. The same input gives the same bytes: no times, no paths, no hash order.

use std::io::{self, Cursor, Write};

use serde::Serialize;
use sha2::{Digest, Sha256};
use zip::{CompressionMethod, DateTime, System, ZipWriter, write::SimpleFileOptions};

use super::{BundleTable, DESCRIPTORS, INDEX, MANIFEST, PLANS, SEARCH, SHAPES, TOOLS};
use crate::{
    Definition, Entry, FORMAT_VERSION, Location, Manifest, Passage, Plan, SearchIndex, SearchText,
    Shape, Target, manifest::SCRIPTS, search::IndexBuilder,
};

/// Whether a bundle is worth compressing.
#[derive(Clone, Copy, Default)]
pub enum Packing {
    /// It will be saved.
    #[default]
    ForFile,
    /// It will be opened straight away and never saved.
    ForMemory,
}

/// Takes tools one at a time, so that a huge API is never held whole.
pub struct BundleWriter {
    archive: BundleArchive,
    index: TableRows,
    definitions: TableRows,
    plans: TableRows,
    has_scripts: bool,
    takes_etags: bool,
    search: IndexBuilder,
}

impl BundleWriter {
    /// A bundle with no tools yet.
    pub fn new(packing: Packing) -> Self {
        let options = SimpleFileOptions::default()
            .last_modified_time(DateTime::default())
            .system(System::Unix);
        let options = match packing {
            Packing::ForFile => options
                .compression_method(CompressionMethod::Deflated)
                .compression_level(Some(1)),
            Packing::ForMemory => options.compression_method(CompressionMethod::Stored),
        };
        let zip = ZipWriter::new(Cursor::new(Vec::new()));
        Self {
            archive: BundleArchive {
                zip,
                options,
                digest: Sha256::new(),
            },
            index: TableRows::new(INDEX),
            definitions: TableRows::new(TOOLS),
            plans: TableRows::new(PLANS),
            has_scripts: false,
            takes_etags: false,
            search: IndexBuilder::default(),
        }
    }

    /// Adds the next tool. `text` is what search finds it by.
    pub fn add_tool(
        &mut self,
        entry: &Entry,
        definition: &Definition,
        plan: &Plan,
        text: &SearchText<'_>,
    ) -> io::Result<()> {
        self.search.add(text);
        self.has_scripts |= plan.script().is_some();
        self.takes_etags |= takes_an_etag(plan);
        self.index.push(entry, &mut self.archive)?;
        self.definitions.push(definition, &mut self.archive)?;
        self.plans.push(plan, &mut self.archive)
    }

    /// Adds passages of the spec's own guide, for search to find.
    pub fn add_guide(&mut self, passages: Vec<Passage>) {
        self.search.add_guide(passages);
    }

    /// Adds a gRPC API's encoded `FileDescriptorSet`. Other APIs have none.
    pub fn add_descriptors(&mut self, descriptors: &[u8]) -> io::Result<()> {
        if descriptors.is_empty() {
            Ok(())
        } else {
            self.archive.add(DESCRIPTORS, descriptors)
        }
    }

    /// The bytes of all definitions so far: what listing every tool would cost.
    pub fn listing_bytes(&self) -> usize {
        self.definitions.bytes
    }

    /// The file's bytes. The manifest's format, `requires`, tool count and digest are set here.
    pub fn finish(mut self, mut manifest: Manifest, shapes: &[Shape]) -> io::Result<Vec<u8>> {
        manifest.format_version = FORMAT_VERSION;
        manifest.requires = Vec::from_iter(self.has_scripts.then(|| SCRIPTS.to_owned()));
        manifest.has_no_use_for_etags = !self.takes_etags;
        manifest.tools = self.index.count;
        let mut shape_rows = TableRows::new(SHAPES);
        for shape in shapes {
            shape_rows.push(shape, &mut self.archive)?;
        }
        for mut rows in [self.index, self.definitions, self.plans, shape_rows] {
            rows.flush(&mut self.archive)?;
        }
        let search: SearchIndex = self.search.finish();
        self.archive.add(SEARCH, &serde_json::to_vec(&search)?)?;
        manifest.contents_sha256 = hex::encode(self.archive.digest.clone().finalize());
        self.archive
            .add(MANIFEST, &serde_json::to_vec_pretty(&manifest)?)?;
        Ok(self.archive.zip.finish()?.into_inner())
    }
}

fn takes_an_etag(plan: &Plan) -> bool {
    let given = plan
        .arguments
        .iter()
        .filter_map(|argument| argument.to.as_ref());
    let assigned = plan
        .steps()
        .flat_map(|step| &step.assignments)
        .map(|it| &it.to);
    given.chain(assigned).any(|target| {
        matches!(target, Target::Parameter(Location::Header, name) if name.to_lowercase().ends_with("-match"))
    })
}

struct BundleArchive {
    zip: ZipWriter<Cursor<Vec<u8>>>,
    options: SimpleFileOptions,
    digest: Sha256,
}

impl BundleArchive {
    fn add(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.digest.update(name);
        self.digest.update(bytes);
        self.zip.start_file(name, self.options)?;
        self.zip.write_all(bytes)
    }
}

struct TableRows {
    table: BundleTable,
    count: usize,
    bytes: usize,
    chunk: Vec<u8>,
}

impl TableRows {
    fn new(table: BundleTable) -> Self {
        Self {
            table,
            count: 0,
            bytes: 0,
            chunk: Vec::new(),
        }
    }

    fn push(&mut self, row: &impl Serialize, archive: &mut BundleArchive) -> io::Result<()> {
        let before = self.chunk.len();
        serde_json::to_writer(&mut self.chunk, row)?;
        self.chunk.push(b'\n');
        self.bytes += self.chunk.len() - before;
        self.count += 1;
        if self.count.is_multiple_of(self.table.rows_per_chunk) {
            self.flush(archive)
        } else {
            Ok(())
        }
    }

    fn flush(&mut self, archive: &mut BundleArchive) -> io::Result<()> {
        if !self.chunk.is_empty() {
            let name = self
                .table
                .chunk_name((self.count - 1) / self.table.rows_per_chunk);
            archive.add(&name, &self.chunk)?;
            self.chunk.clear();
        }
        Ok(())
    }
}
