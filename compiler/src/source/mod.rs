//! The files of one compilation. They are only ever added to, so nodes keep their addresses.

mod document;
pub mod json;
mod language;
mod loader;
mod locate;
mod origin;
pub mod overlay;
mod parse;
mod refs;
pub mod web_page;
mod xml;
mod yaml;

use std::{
    cell::RefCell,
    collections::HashMap,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

pub use document::Document;
use elsa::FrozenVec;
pub use language::{Language, Reflection};
pub use loader::{LoadError, Loaded, Loader, MAX_DOCUMENT_BYTES, Offline};
pub use origin::{Origin, without_credentials};
pub use parse::{DataError, parse_data};
pub use refs::{References, reference};
use serde_json::Value;
use tenon_bundle::{sql::DatabaseAddress, text::sha256_hex};

use crate::{
    CompileOptions,
    diagnostics::{Code, Diagnostic, Place},
};

/// Every document that a compilation has loaded, and the bounds on what more it may load.
pub struct Documents<'a> {
    /// The way to what is not a file.
    pub loader: &'a dyn Loader,
    options: &'a CompileOptions,
    list: FrozenVec<Box<Document>>,
    /// Folders that references may reach.
    roots: RefCell<Vec<PathBuf>>,
    /// Each file that a reference named: its index, or why it did not load.
    referenced: RefCell<HashMap<Origin, Result<usize, Diagnostic>>>,
    /// The document of each `$ref` outside the spec's main file.
    homes: RefCell<HashMap<Place, usize>>,
}

impl<'a> Documents<'a> {
    /// No documents yet.
    pub fn new(loader: &'a dyn Loader, options: &'a CompileOptions) -> Self {
        Self {
            loader,
            options,
            list: FrozenVec::new(),
            roots: RefCell::new(Vec::from_iter(ref_root(options))),
            referenced: RefCell::default(),
            homes: RefCell::default(),
        }
    }

    /// The documents, in the order that they were loaded.
    pub fn all(&self) -> impl Iterator<Item = &Document> {
        self.list.iter()
    }

    /// Lets references reach the files around `origin`, unless the user named a root.
    pub fn trust_folder_of(&self, origin: &Origin) {
        if let Origin::File(path) = origin
            && self.options.ref_root.is_none()
        {
            self.roots.borrow_mut().extend(refs::default_root(path));
        }
    }

    /// Reads the JSON or YAML at `origin`, which was named at `named_at`.
    pub fn load(&self, origin: &Origin, named_at: Place) -> Result<&Document, Diagnostic> {
        let loaded = self.read(origin, named_at)?;
        self.keep(origin, &loaded, |_| Language::Data, |_| ())?
            .parsed()
    }

    /// As [`Self::load`], for a document in any language. `change` may edit its data first.
    pub fn load_source(
        &self,
        origin: &Origin,
        named_at: Place,
        change: impl FnOnce(&mut Value),
    ) -> Result<&Document, Diagnostic> {
        let loaded = self.read(origin, named_at)?;
        self.keep_source(origin, &loaded, change)?.parsed()
    }

    /// Holds a document in any language, even one with a `syntax_fault`.
    pub fn keep_source(
        &self,
        origin: &Origin,
        loaded: &Loaded,
        change: impl FnOnce(&mut Value),
    ) -> Result<&Document, Diagnostic> {
        let name = origin.file_name();
        self.keep(origin, loaded, |text| Language::of(text, &name), change)
    }

    /// Holds what a gRPC server said of itself.
    pub fn keep_reflection(&self, origin: &Origin, mut reflection: Reflection) -> &Document {
        reflection.files.sort();
        let mut document = self.next(origin, &reflection.files.concat());
        document.language = Language::Reflection(reflection);
        self.list.push_get(Box::new(document))
    }

    /// Holds the address of a database, which stands for its description.
    pub fn keep_database(&self, origin: &Origin, address: DatabaseAddress) -> &Document {
        let mut document = self.next(origin, address.url().as_str().as_bytes());
        document.language = Language::Database(address);
        self.list.push_get(Box::new(document))
    }

    /// Holds a value that came from no file.
    pub fn adopt(&self, root: Value) -> &Document {
        let text = root.to_string();
        let mut document = self.next(&Origin::BuiltIn(String::new()), text.as_bytes());
        document.text = text;
        document.root = root;
        document.is_json = true;
        self.list.push_get(Box::new(document))
    }

    /// Each place that `name` may be, nearest first: in the folder of `origin`, or in a parent.
    /// The user's root for references is one more such folder, and bounds them all.
    pub fn proto_files_above(&self, origin: &Origin, name: &str) -> Vec<Origin> {
        let mut found = Vec::new();
        match origin.canonical() {
            Origin::File(path) => {
                let root = ref_root(self.options);
                for folder in path.ancestors().skip(1).chain(root.as_deref()) {
                    let Ok(file) = folder.join(name).canonicalize() else {
                        continue;
                    };
                    let is_inside = root.as_ref().is_none_or(|root| file.starts_with(root));
                    // Parents are not the spec's own, so nothing but .proto files are read from them.
                    if is_inside && is_proto_file(&file) {
                        found.push(Origin::File(file));
                    }
                }
            }
            Origin::Url(url) => {
                let depth = url.path_segments().map_or(1, Iterator::count);
                for up in 0..depth {
                    found.extend(origin.join(&format!("./{}{name}", "../".repeat(up))));
                }
            }
            Origin::BuiltIn(_) | Origin::Database(_) => found.extend(origin.join(name)),
        }
        found
    }

    /// The bytes at `origin`, which was named at `named_at`.
    pub fn read(&self, origin: &Origin, named_at: Place) -> Result<Loaded, Diagnostic> {
        let unreadable = |cause: &str, hint: &str| {
            let fault = Code::Unreadable.at(named_at, format!("cannot read {origin}: {cause}"));
            Err(fault.hint(hint))
        };
        let loaded = match origin {
            Origin::Url(url) => match self.loader.fetch(url) {
                Ok(loaded) => loaded,
                Err(cause) => {
                    let hint = "check the URL; a spec behind a login needs --spec-header, and --spec takes a local copy";
                    return unreadable(&cause.to_string(), hint);
                }
            },
            Origin::BuiltIn(path) => match self.loader.built_in(path) {
                Some(bytes) => bytes.into(),
                None => return unreadable("it is not built in", "name your own with --spec"),
            },
            Origin::Database(_) => return unreadable("it is no file", "name a file or a URL"),
            Origin::File(path) => match read_file(path) {
                Ok(bytes) => bytes.into(),
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                    return Err(too_big(origin, named_at));
                }
                Err(error) => {
                    let hint =
                        "check the path; in connector.yaml it starts from that file's folder";
                    return unreadable(&error.to_string(), hint);
                }
            },
        };
        if loaded.bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(too_big(origin, named_at));
        }
        Ok(loaded)
    }

    fn next(&self, origin: &Origin, bytes: &[u8]) -> Document {
        Document::new(self.list.len(), origin, sha256_hex(bytes))
    }

    /// Fails for bytes that no front end could read. The document is kept even then, so that the
    /// diagnostic can show its line.
    fn keep(
        &self,
        origin: &Origin,
        loaded: &Loaded,
        language_of: impl FnOnce(&str) -> Language,
        change: impl FnOnce(&mut Value),
    ) -> Result<&Document, Diagnostic> {
        let mut document = self.next(origin, &loaded.bytes);
        let (text, not_text) = parse::decode(&loaded.bytes, loaded.charset);
        document.language = language_of(&text);
        document.text = text;
        if let Some(fault) = not_text.or_else(|| web_page::fault(&document.text)) {
            return Err(fault.in_document(self.list.push_get(Box::new(document))));
        }
        if let Language::Data = document.language {
            match parse::parse(&mut document.text) {
                Ok(parsed) => {
                    document.root = parsed.root;
                    document.is_json = parsed.is_json;
                    document.duplicate_keys = parsed.duplicate_keys;
                    document.misindented_keys = parsed.misindented_keys;
                }
                Err(fault) => document.syntax_fault = Some(fault.in_document(&document)),
            }
        }
        if document.syntax_fault.is_none() {
            change(&mut document.root);
        }
        Ok(self.list.push_get(Box::new(document)))
    }
}

fn ref_root(options: &CompileOptions) -> Option<PathBuf> {
    options.ref_root.as_ref()?.canonicalize().ok()
}

fn is_proto_file(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    file.is_file() && extension.eq_ignore_ascii_case("proto")
}

/// At most one byte over the limit is read, since a pipe does not tell its size.
fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > MAX_DOCUMENT_BYTES as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(MAX_DOCUMENT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn too_big(origin: &Origin, named_at: Place) -> Diagnostic {
    let message = format!("{origin} is over {} MiB", MAX_DOCUMENT_BYTES >> 20);
    Code::LimitExceeded
        .at(named_at, message)
        .hint("export only the part of the API that you need")
}
