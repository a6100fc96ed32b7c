//! Parses a `.proto` file and everything that it imports, with no include path to be told.

use std::collections::HashMap;

use miette::Diagnostic as _;
use prost_reflect::{
    DescriptorPool, FileDescriptor, ReflectMessage, prost_types::FileDescriptorProto,
};
use protox::file::File;

use super::{comments::ProtoPosition, google, link, options};
use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics, Place},
    source::{Document, Documents, Origin},
};

const MAX_FILES: usize = 5000;
/// The number of `dependency` in `FileDescriptorProto`.
const DEPENDENCY: i32 = 3;

/// The documents behind a pool's files.
pub struct Sources<'d> {
    spec: &'d Document,
    documents: &'d Documents<'d>,
    by_name: HashMap<String, &'d Document>,
    /// One file may be imported under several names, and must be defined once.
    names: HashMap<Origin, String>,
}

struct MissingImport {
    name: String,
    place: Place,
    /// The importing file uses a third party's options, which may be all that it wanted.
    may_be_for_options: bool,
}

impl<'d> Sources<'d> {
    pub fn new(spec: &'d Document, documents: &'d Documents<'d>) -> Self {
        Self {
            spec,
            documents,
            by_name: HashMap::new(),
            names: HashMap::new(),
        }
    }

    pub fn is_main(&self, file: &FileDescriptor) -> bool {
        self.by_name
            .get(file.name())
            .is_some_and(|document| document.index == self.spec.index)
    }

    pub fn place(&self, file: &str, position: ProtoPosition) -> Place {
        match self.by_name.get(file) {
            Some(document) => document.at_line(position.line, position.column),
            None => Place::Nowhere,
        }
    }

    pub fn compile(&mut self, diagnostics: &Diagnostics) -> Result<DescriptorPool, Diagnostic> {
        let mut files = vec![self.parse(self.spec.origin.file_name(), self.spec)?];
        let mut missing = Vec::new();
        let mut next = 0;
        while let Some(file) = files.get_mut(next) {
            let may_be_for_options = options::drop_unread(file);
            let mut imported = Vec::new();
            for index in 0..file.dependency.len() {
                let name = file.dependency[index].clone();
                let place = self.place_of_import(file, index);
                match self.import(&name, place, &mut imported)? {
                    Some(known_as) => file.dependency[index] = known_as,
                    None => missing.push(MissingImport {
                        name,
                        place,
                        may_be_for_options,
                    }),
                }
            }
            files.extend(imported);
            next += 1;
        }
        let files = files.iter().map(ReflectMessage::transcode_to_dynamic);
        let mut linked = link::link(files.collect(), self);
        let all_types_are_known = linked.is_ok();
        for (index, import) in missing.iter().enumerate() {
            let fault = import.fault(all_types_are_known);
            if index == 0 && !all_types_are_known {
                // An unknown name is only the echo of a missing import.
                linked = Err(fault);
            } else {
                diagnostics.push(fault);
            }
        }
        linked
    }

    /// The name under which the import is known; if it is new, its file is added to `imported`.
    fn import(
        &mut self,
        name: &str,
        place: Place,
        imported: &mut Vec<FileDescriptorProto>,
    ) -> Result<Option<String>, Diagnostic> {
        let built_in = Origin::BuiltIn(name.to_owned());
        if self.by_name.contains_key(name) || self.names.contains_key(&built_in) {
            return Ok(Some(name.to_owned()));
        }
        if self.names.len() >= MAX_FILES {
            let fault = Code::LimitExceeded.at(
                place,
                format!("the imports come to more than {MAX_FILES} files"),
            );
            return Err(fault.hint("name the file of the one service that you need"));
        }
        let well_known = google::well_known(name);
        let candidates = match well_known {
            Some(_) => Vec::new(),
            None => self.candidates(name),
        };
        for origin in candidates {
            if let Some(known_as) = self.names.get(&origin) {
                return Ok(Some(known_as.clone()));
            }
            match self.documents.load_source(&origin, place, |_| ()) {
                Ok(document) => {
                    imported.push(self.parse(name.to_owned(), document)?);
                    return Ok(Some(name.to_owned()));
                }
                Err(fault) if matches!(origin, Origin::File(_)) => return Err(fault),
                Err(_) => {}
            }
        }
        let Some(file) = well_known.or_else(|| google::stand_in(name)) else {
            return Ok(None);
        };
        imported.push(file);
        self.names.insert(built_in, name.to_owned());
        Ok(Some(name.to_owned()))
    }

    /// Where an import may be: under the spec's folder or a parent, by its whole name. Failing
    /// that, without its first folders, which often name a repository and not a place on disk.
    fn candidates(&self, name: &str) -> Vec<Origin> {
        let parts: Vec<_> = name.split('/').collect();
        let is_plain = |part: &&str| {
            !matches!(*part, "" | "." | "..") && !part.contains(['\\', ':', '?', '#', '%'])
        };
        if !parts.iter().all(is_plain) || parts.len() > 32 {
            return Vec::new();
        }
        let shortest = if name.starts_with("google/") {
            parts.len()
        } else {
            2
        };
        let mut candidates = Vec::new();
        for dropped in 0..=parts.len().saturating_sub(shortest) {
            let tail = parts[dropped..].join("/");
            candidates.extend(self.documents.proto_files_above(&self.spec.origin, &tail));
        }
        candidates
    }

    fn parse(
        &mut self,
        name: String,
        document: &'d Document,
    ) -> Result<FileDescriptorProto, Diagnostic> {
        let parsed = File::from_source(&name, &document.text);
        let file = parsed.map_err(|cause| syntax_fault(document, &cause))?;
        self.names.insert(document.origin.canonical(), name.clone());
        self.by_name.insert(name, document);
        Ok(file.into())
    }

    fn place_of_import(&self, file: &FileDescriptorProto, index: usize) -> Place {
        let mut locations = file.source_code_info.iter().flat_map(|info| &info.location);
        let location = locations.find(|location| location.path == [DEPENDENCY, index as i32]);
        let position = location.map(ProtoPosition::start_of).unwrap_or_default();
        self.place(file.name(), position)
    }
}

fn syntax_fault(document: &Document, cause: &protox::Error) -> Diagnostic {
    let labels = cause.labels().into_iter().flatten();
    let offset = labels.map(|label| label.offset()).max();
    let place = document.at(offset.unwrap_or(document.text.trim_end().len()));
    let hint = if document
        .text
        .lines()
        .any(|line| line.starts_with("edition"))
    {
        "editions are not read from source; name the server as grpc://HOST:PORT instead"
    } else {
        "mend the file here or just before, and try again"
    };
    let fault = Code::Syntax.at(place, format!("not valid protobuf: {cause}"));
    fault.hint(hint)
}

impl MissingImport {
    fn fault(&self, all_types_are_known: bool) -> Diagnostic {
        let message = format!("cannot find the import `{}`", self.name);
        if all_types_are_known && self.may_be_for_options {
            let hint =
                "no message needs it, so only its options are lost; to silence this, add the file";
            return Code::MissingOptionImport.at(self.place, message).hint(hint);
        }
        let hint =
            "put it at that path under this file's folder or a parent, and inside any --ref-root";
        Code::MissingImport.at(self.place, message).hint(hint)
    }
}
