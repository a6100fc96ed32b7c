//! The bundle file: a zip of JSON, and for gRPC its descriptors.
//!
//! Tools and shapes are tables of JSON Lines, split into chunks. A reader inflates only the chunk
//! that it needs, so neither start-up nor a call depends on the size of the API.

mod read;
mod upgrade;
mod write;

pub use read::{Bundle, BundleError};
pub use write::{BundleWriter, Packing};

const MANIFEST: &str = "manifest.json";
const SEARCH: &str = "search.json";
const DESCRIPTORS: &str = "descriptors.binpb";

#[derive(Clone, Copy)]
struct BundleTable {
    folder: &'static str,
    rows_per_chunk: usize,
}

const INDEX: BundleTable = BundleTable {
    folder: "index",
    rows_per_chunk: 512,
};
const TOOLS: BundleTable = BundleTable {
    folder: "tools",
    rows_per_chunk: 128,
};
const PLANS: BundleTable = BundleTable {
    folder: "plans",
    rows_per_chunk: 256,
};
const SHAPES: BundleTable = BundleTable {
    folder: "shapes",
    rows_per_chunk: 4096,
};

impl BundleTable {
    fn chunk_name(self, chunk: usize) -> String {
        format!("{}/{chunk}.jsonl", self.folder)
    }
}
