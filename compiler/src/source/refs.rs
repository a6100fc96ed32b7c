//! Follows `$ref`, loading other files on first use and keeping them within bounds.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Document, Documents, Origin};
use crate::diagnostics::{Code, Diagnostic, Diagnostics, Place};

const MAX_CHAIN: usize = 256;
const MAX_FILES: usize = 20_000;

/// Resolves the references of one spec.
pub struct References<'d> {
    pub documents: &'d Documents<'d>,
    pub spec: &'d Document,
    pub diagnostics: &'d Diagnostics,
}

impl<'d> References<'d> {
    /// The end of the chain of references that starts at `node`. A broken link is reported.
    pub fn resolve(&self, node: &'d Value) -> Option<&'d Value> {
        self.diagnostics.ok(self.try_resolve(node))
    }

    pub fn try_resolve(&self, node: &'d Value) -> Result<&'d Value, Diagnostic> {
        let mut current = node;
        for _ in 0..MAX_CHAIN {
            match reference(current) {
                Some(link) => current = self.follow(link)?,
                None => return Ok(current),
            }
        }
        Err(Code::RefCycle
            .at(node, "the references never reach a definition")
            .hint("point one of them at the real thing"))
    }

    /// What the `$ref` string `link` points at, which may be another reference.
    pub fn follow(&self, link: &'d Value) -> Result<&'d Value, Diagnostic> {
        let text = link.as_str().unwrap_or_default();
        let home = self
            .documents
            .homes
            .borrow()
            .get(&link.into())
            .and_then(|index| self.documents.list.get(*index));
        let home = home.unwrap_or(self.spec);
        let (file, fragment) = text.split_once('#').unwrap_or((text, ""));
        let found = if file.is_empty() {
            point(&home.root, fragment).or_else(|| point(&self.spec.root, fragment))
        } else if let Some(bare) = named_schema(&home.root, text) {
            Some(bare)
        } else {
            point(&self.load(home, file, link)?.root, fragment)
        };
        found.ok_or_else(|| dangling(link, "it points at nothing"))
    }

    fn load(&self, home: &Document, file: &str, link: &Value) -> Result<&'d Document, Diagnostic> {
        let name = if home.origin.url().is_some() {
            file.into()
        } else {
            percent_decode_str(file).decode_utf8_lossy()
        };
        let origin = home
            .origin
            .join(&name)
            .ok_or_else(|| dangling(link, "a remote spec cannot read files"))?;
        let origin = self.confine(origin, link)?;
        let known = self.documents.referenced.borrow().get(&origin).cloned();
        let loaded = known.unwrap_or_else(|| {
            let loaded = self.load_new(&origin);
            self.documents
                .referenced
                .borrow_mut()
                .insert(origin, loaded.clone());
            loaded
        });
        let index = loaded.map_err(|cause| dangling(link, &cause))?;
        Ok(self.documents.list.get(index).unwrap_or(self.spec))
    }

    fn load_new(&self, origin: &Origin) -> Result<usize, String> {
        if *origin == self.spec.origin.canonical() {
            return Ok(self.spec.index);
        }
        if self.documents.list.len() >= MAX_FILES {
            return Err(format!("a spec may have {MAX_FILES} files"));
        }
        let document = self
            .documents
            .load(origin, Place::Nowhere, |_| ())
            .map_err(|fault| fault.message)?;
        let mut homes = self.documents.homes.borrow_mut();
        let mut pending = vec![&document.root];
        while let Some(node) = pending.pop() {
            homes.extend(reference(node).map(|link| (link.into(), document.index)));
            pending.extend(
                node.as_object()
                    .into_iter()
                    .flat_map(|object| object.values()),
            );
            pending.extend(node.as_array().into_iter().flatten());
        }
        Ok(document.index)
    }

    fn confine(&self, origin: Origin, link: &Value) -> Result<Origin, Diagnostic> {
        let origin = origin.canonical();
        let refused = |why: &str, hint: String| {
            Err(Code::RefOutsideRoot
                .at(link, format!("{link} {why}, and was not read"))
                .hint(hint))
        };
        match &origin {
            Origin::File(path) if !path.exists() => Err(dangling(link, "there is no such file")),
            Origin::File(path)
                if !self
                    .documents
                    .roots
                    .borrow()
                    .iter()
                    .any(|root| path.starts_with(root)) =>
            {
                refused(
                    "is outside the spec's folder",
                    "to allow it, pass --ref-root with a folder that holds both".to_owned(),
                )
            }
            Origin::Url(url)
                if !(self
                    .spec
                    .origin
                    .url()
                    .into_iter()
                    .chain(&self.documents.options.allowed_refs))
                .any(|own| own.origin() == url.origin()) =>
            {
                refused(
                    "is on another server",
                    format!(
                        "to allow it, pass --allow-ref {}",
                        url.origin().ascii_serialization()
                    ),
                )
            }
            _ => Ok(origin),
        }
    }
}

/// The `$ref` string of `node`, if it is a reference and not an object with a field of that name.
pub fn reference(node: &Value) -> Option<&Value> {
    node.get("$ref").filter(|link| link.is_string())
}

fn dangling(link: &Value, cause: &str) -> Diagnostic {
    let fault = Code::DanglingRef.at(link, format!("cannot follow {link}: {cause}"));
    fault.hint(
        "mend the reference, in the spec or with an overlay; until then a schema there accepts any value",
    )
}

/// The working folder if it holds `source` and is neither home nor `/`; else `source`'s folder.
pub(super) fn default_root(source: &Path) -> Option<PathBuf> {
    let folder = source.canonicalize().ok()?.parent()?.to_owned();
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let working = std::env::current_dir()
        .and_then(|working| working.canonicalize())
        .ok();
    let usable = |working: &PathBuf| {
        folder.starts_with(working) && working.parent().is_some() && Some(working) != home.as_ref()
    };
    Some(working.filter(usable).unwrap_or(folder))
}

/// Generators write `Order` for `#/definitions/Order`, and leave a `/` in such a name unescaped.
fn named_schema<'v>(root: &'v Value, name: &str) -> Option<&'v Value> {
    root["definitions"]
        .get(name)
        .or_else(|| root["components"]["schemas"].get(name))
}

fn point<'v>(root: &'v Value, fragment: &str) -> Option<&'v Value> {
    if let Some(found) = root.pointer(fragment) {
        return Some(found);
    }
    let decoded = percent_decode_str(fragment).decode_utf8_lossy();
    let name = decoded
        .strip_prefix("/definitions/")
        .or_else(|| decoded.strip_prefix("/components/schemas/"));
    (root
        .pointer(&decoded)
        .or_else(|| root.pointer(&format!("/{decoded}"))))
    .or_else(|| named_schema(root, name?))
    // Some exports encode the definition's key and not the reference, or both twice.
    .or_else(|| named_schema(root, &percent_decode_str(name?).decode_utf8_lossy()))
}
