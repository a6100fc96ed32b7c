//! The files of one compilation. They are only ever added to, so nodes keep their addresses.

mod language;
mod origin;
pub mod overlay;
mod parse;
mod refs;
mod yaml;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    fs::File,
    io::Read,
    path::PathBuf,
};

use elsa::FrozenVec;
pub use language::{Language, Reflection};
pub use origin::{Origin, without_credentials};
pub use parse::parse_data;
pub use refs::{References, reference};
use serde_json::{Value, json};
use tenon_bundle::text::sha256_hex;
pub use yaml::KeySeed;

use crate::{
    Options,
    diagnostics::{Code, Diagnostic, Diagnostics, Place},
    frontends::graphql::INTROSPECTION_QUERY,
};

pub const MAX_DOCUMENT_BYTES: usize = 256 << 20;

const NO_NETWORK: &str = "nothing is downloaded here";

/// Brings in what is not a file on this machine.
pub trait Loader {
    /// The body at `url`, of at most [`MAX_DOCUMENT_BYTES`], or what went wrong and what to do.
    fn fetch(&self, url: &url::Url) -> Result<Vec<u8>, String>;

    fn built_in(&self, path: &str) -> Option<Vec<u8>>;

    /// As [`Self::fetch`], for the answer to a POST of JSON.
    fn post(&self, _url: &url::Url, _json: &Value) -> Result<Vec<u8>, String> {
        Err(NO_NETWORK.to_owned())
    }

    /// What the gRPC server at this http(s) URL says of itself.
    fn reflect(&self, _server: &url::Url) -> Result<Reflection, String> {
        Err(NO_NETWORK.to_owned())
    }
}

/// A loader for compiling from files alone.
pub struct Offline;

impl Loader for Offline {
    fn fetch(&self, _: &url::Url) -> Result<Vec<u8>, String> {
        Err(NO_NETWORK.to_owned())
    }

    fn built_in(&self, _: &str) -> Option<Vec<u8>> {
        None
    }
}

pub struct Document {
    pub index: usize,
    pub origin: Origin,
    pub text: String,
    pub sha256: String,
    pub language: Language,
    /// Null unless the language is data.
    pub root: Value,
    pub is_json: bool,
    duplicate_keys: Vec<(String, usize)>,
    line_starts: OnceCell<Vec<usize>>,
}

impl Document {
    pub fn start(&self) -> Place {
        self.at(0)
    }

    pub fn at(&self, offset: usize) -> Place {
        Place::Text {
            document: self.index,
            offset,
        }
    }

    /// The line and the column both count from zero.
    pub fn at_line(&self, line: usize, column: usize) -> Place {
        let find_starts = || {
            [0].into_iter()
                .chain(self.text.match_indices('\n').map(|(end, _)| end + 1))
                .collect()
        };
        let start = self
            .line_starts
            .get_or_init(find_starts)
            .get(line)
            .copied()
            .unwrap_or(self.text.len());
        self.at(start
            + self.text[start..]
                .chars()
                .take(column)
                .map(char::len_utf8)
                .sum::<usize>())
    }

    /// Reports each key that an object repeats.
    pub fn report_duplicate_keys(&self, code: Code, diagnostics: &Diagnostics) {
        for (key, offset) in &self.duplicate_keys {
            let fault = code.at(self.at(*offset), format!("`{key}` is given twice"));
            diagnostics.push(fault.hint("remove or rename one; the last one hides the first"));
        }
    }
}

pub struct Documents<'a> {
    loader: &'a dyn Loader,
    options: &'a Options,
    list: FrozenVec<Box<Document>>,
    /// Folders that references may reach.
    roots: RefCell<Vec<PathBuf>>,
    /// Each file that a reference named: its index, or why it did not load.
    referenced: RefCell<HashMap<Origin, Result<usize, String>>>,
    /// The document of each `$ref` outside the spec's main file.
    homes: RefCell<HashMap<Place, usize>>,
}

impl<'a> Documents<'a> {
    pub fn new(loader: &'a dyn Loader, options: &'a Options) -> Self {
        let roots = options
            .ref_root
            .iter()
            .filter_map(|root| root.canonicalize().ok())
            .collect();
        let (referenced, homes) = Default::default();
        Self {
            loader,
            options,
            list: FrozenVec::new(),
            roots: RefCell::new(roots),
            referenced,
            homes,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Document> {
        self.list.iter()
    }

    /// Lets references reach the files around `origin`, unless the user named a root.
    pub fn trust_folder_of(&self, origin: &Origin) {
        if let (Origin::File(path), None) = (origin, &self.options.ref_root) {
            self.roots.borrow_mut().extend(refs::default_root(path));
        }
    }

    /// Reads and parses `origin`, which was named at `named_at`. `change` may edit it first.
    pub fn load(
        &self,
        origin: &Origin,
        named_at: Place,
        change: impl FnOnce(&mut Value),
    ) -> Result<&Document, Diagnostic> {
        self.keep(
            origin,
            &self.read(origin, named_at)?,
            |_| Language::Data,
            change,
        )
    }

    /// As [`Self::load`], for an API description in any language, or a server that describes itself.
    pub fn load_source(
        &self,
        origin: &Origin,
        named_at: Place,
        change: impl FnOnce(&mut Value),
    ) -> Result<&Document, Diagnostic> {
        let silent = |what: &str, cause: String, file: &str| {
            let fault =
                Code::Unreadable.at(named_at, format!("{what} of {origin} failed: {cause}"));
            fault.hint(format!(
                "a server behind a login needs --spec-header; if it has {what} off, name its {file}"
            ))
        };
        if let Some(server) = origin.grpc_server() {
            let mut reflection = self
                .loader
                .reflect(&server)
                .map_err(|cause| silent("reflection", cause, ".proto file"))?;
            reflection.files.sort();
            let sha256 = sha256_hex(reflection.files.concat());
            return Ok(self.push(
                origin,
                String::new(),
                sha256,
                Language::Reflection(reflection),
                Default::default(),
            ));
        }
        let bytes = match origin.graphql_endpoint() {
            Some(endpoint) => (self
                .loader
                .post(&endpoint, &json!({"query": INTROSPECTION_QUERY})))
            .map_err(|cause| silent("introspection", cause, "schema file"))?,
            None => self.read(origin, named_at)?,
        };
        self.keep(
            origin,
            &bytes,
            |text| Language::of(text, &origin.file_name()),
            change,
        )
    }

    /// Holds a value that came from no file.
    pub fn adopt(&self, root: Value) -> &Document {
        let text = root.to_string();
        let (sha256, parsed) = (
            sha256_hex(&text),
            parse::Parsed {
                root,
                is_json: true,
                duplicate_keys: Vec::new(),
            },
        );
        self.push(
            &Origin::BuiltIn(String::new()),
            text,
            sha256,
            Language::Data,
            parsed,
        )
    }

    /// Each place that `name` may be, nearest first: in the folder of `origin`, or in a parent.
    /// `--ref-root` is one more such folder, and bounds them all.
    pub fn proto_files_above(&self, origin: &Origin, name: &str) -> Vec<Origin> {
        match origin.canonical() {
            Origin::File(path) => {
                let root = self
                    .options
                    .ref_root
                    .as_ref()
                    .and_then(|root| root.canonicalize().ok());
                let folders = path.ancestors().skip(1).chain(root.as_deref());
                let found = folders.filter_map(|folder| folder.join(name).canonicalize().ok());
                // Parents are not the spec's own, so nothing but .proto files are read from them.
                let is_allowed = |file: &PathBuf| {
                    file.is_file()
                        && file
                            .extension()
                            .is_some_and(|extension| extension.eq_ignore_ascii_case("proto"))
                        && root.as_ref().is_none_or(|root| file.starts_with(root))
                };
                found.filter(is_allowed).map(Origin::File).collect()
            }
            Origin::Url(url) => {
                let depth = url.path_segments().map_or(1, Iterator::count);
                (0..depth)
                    .filter_map(|up| origin.join(&format!("./{}{name}", "../".repeat(up))))
                    .collect()
            }
            Origin::BuiltIn(_) => origin.join(name).into_iter().collect(),
        }
    }

    fn keep(
        &self,
        origin: &Origin,
        bytes: &[u8],
        language: impl FnOnce(&str) -> Language,
        change: impl FnOnce(&mut Value),
    ) -> Result<&Document, Diagnostic> {
        let (text, not_text) = parse::decode(bytes);
        let language = language(&text);
        let parsed = match (not_text.or_else(|| web_page(&text)), &language) {
            (Some(fault), _) => Err(fault),
            (None, Language::Data) => parse::parse(&text),
            (None, _) => Ok(parse::Parsed::default()),
        };
        let (mut parsed, fault) = parsed.map_or_else(
            |fault| (Default::default(), Some(fault)),
            |parsed| (parsed, None),
        );
        if fault.is_none() {
            change(&mut parsed.root);
        }
        let document = self.push(origin, text, sha256_hex(bytes), language, parsed);
        match fault {
            Some(fault) => Err(fault
                .code
                .at(document.at(fault.offset), fault.message)
                .hint(fault.hint)),
            None => Ok(document),
        }
    }

    fn push(
        &self,
        origin: &Origin,
        text: String,
        sha256: String,
        language: Language,
        parsed: parse::Parsed,
    ) -> &Document {
        let parse::Parsed {
            root,
            is_json,
            duplicate_keys,
        } = parsed;
        let (index, origin) = (self.list.len(), origin.clone());
        self.list.push_get(Box::new(Document {
            index,
            origin,
            text,
            sha256,
            language,
            root,
            is_json,
            duplicate_keys,
            line_starts: OnceCell::new(),
        }))
    }

    fn read(&self, origin: &Origin, named_at: Place) -> Result<Vec<u8>, Diagnostic> {
        let too_big = || {
            let fault = Code::LimitExceeded.at(
                named_at,
                format!("{origin} is over {} MiB", MAX_DOCUMENT_BYTES >> 20),
            );
            fault.hint("export only the part of the API that you need")
        };
        let unreadable =
            |cause: String| Code::Unreadable.at(named_at, format!("cannot read {origin}: {cause}"));
        let bytes = match origin {
            Origin::Url(url) => self.loader.fetch(url).map_err(|cause| {
                unreadable(cause).hint(
                    "check the URL; a spec behind a login needs --spec-header, and --spec takes a local copy",
                )
            })?,
            Origin::BuiltIn(path) => self
                .loader
                .built_in(path)
                .ok_or_else(|| unreadable("it is not built in".into()).hint("name your own with --spec"))?,
            Origin::File(path) => {
                let size = path.metadata().map_or(0, |metadata| metadata.len());
                if size > MAX_DOCUMENT_BYTES as u64 {
                    return Err(too_big());
                }
                let mut bytes = Vec::with_capacity(size as usize);
                File::open(path)
                    .and_then(|file| file.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes))
                    .map_err(|error| {
                        unreadable(error.to_string())
                            .hint("check the path; in connector.yaml it starts from that file's folder")
                    })?;
                bytes
            }
        };
        if bytes.len() > MAX_DOCUMENT_BYTES {
            Err(too_big())
        } else {
            Ok(bytes)
        }
    }
}

fn web_page(text: &str) -> Option<parse::Fault> {
    let start = text[..text.floor_char_boundary(2000)]
        .trim_start()
        .to_ascii_lowercase();
    if !start.starts_with('<') || !(start.contains("<html") || start.contains("<!doctype html")) {
        return None;
    }
    let page = text.to_ascii_lowercase();
    let (message, hint) = if ["swagger", "redoc", "knife4j", "api-docs"]
        .iter()
        .any(|viewer| page.contains(viewer))
    {
        (
            "this is a Swagger UI page, not the spec that it shows",
            "use the document's own URL, which the page links under its title; usual ones are /v3/api-docs, /v2/api-docs, /swagger/v1/swagger.json and /openapi.json",
        )
    } else {
        (
            "this is a web page, not a spec",
            "if it is a login page, pass the login with --spec-header 'Name: value'",
        )
    };
    // Point at the URL that the page loads, where it names one.
    let offset = ["url: ", "url:", "spec-url="]
        .iter()
        .find_map(|key| page.find(key))
        .unwrap_or(0);
    Some(parse::Fault {
        code: Code::NotASpec,
        message: message.to_owned(),
        hint,
        offset,
    })
}
