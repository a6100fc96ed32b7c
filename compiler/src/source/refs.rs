//! Follows `$ref`, loading other files on first use and keeping them within bounds.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Document, Documents, Language, Origin, json};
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

    /// As [`Self::resolve`], leaving the report to the caller.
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
        let home = self.home_of(link);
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

    /// The document that holds a `$ref` string.
    fn home_of(&self, link: &Value) -> &'d Document {
        match self.documents.homes.borrow().get(&link.into()) {
            Some(index) => self.documents.list.get(*index).unwrap_or(self.spec),
            None => self.spec,
        }
    }

    /// The XML file that `home` imports at `named_at`, within the bounds that a `$ref` has.
    pub fn import(
        &self,
        home: &Document,
        file: &str,
        named_at: Place,
    ) -> Result<&'d Document, Diagnostic> {
        let loaded = self.load(home, file, &file.into());
        loaded.map_err(|fault| Diagnostic {
            place: named_at,
            ..fault
        })
    }

    fn load(&self, home: &Document, file: &str, link: &Value) -> Result<&'d Document, Diagnostic> {
        let name = if home.origin.url().is_some() {
            file.into()
        } else {
            percent_decode_str(file).decode_utf8_lossy()
        };
        let Some(origin) = home.origin.join(&name) else {
            return Err(dangling(link, "a remote spec cannot read files"));
        };
        let origin = self.confine(origin, link)?;
        let mut referenced = self.documents.referenced.borrow_mut();
        let loaded = referenced
            .entry(origin)
            .or_insert_with_key(|origin| self.load_new(origin));
        let index = *loaded
            .as_ref()
            .map_err(|fault| dangling(link, &fault.message))?;
        Ok(self.documents.list.get(index).unwrap_or(self.spec))
    }

    fn load_new(&self, origin: &Origin) -> Result<usize, Diagnostic> {
        if *origin == self.spec.origin.canonical() {
            return Ok(self.spec.index);
        }
        if self.documents.list.len() >= MAX_FILES {
            let message = format!("a spec may have {MAX_FILES} files");
            return Err(Code::LimitExceeded.at(Place::Nowhere, message));
        }
        let document = match self.spec.language {
            Language::Xml => self
                .documents
                .read(origin, Place::Nowhere)
                .and_then(|loaded| self.documents.keep_source(origin, &loaded, |_| ())),
            _ => self.documents.load(origin, Place::Nowhere),
        }?;
        let mut homes = self.documents.homes.borrow_mut();
        let mut pending = vec![&document.root];
        while let Some(node) = pending.pop() {
            if let Some(link) = reference(node) {
                homes.insert(link.into(), document.index);
            }
            pending.extend(json::entries(node).map(|(_, child)| child));
            pending.extend(node.as_array().into_iter().flatten());
        }
        Ok(document.index)
    }

    fn confine(&self, origin: Origin, link: &Value) -> Result<Origin, Diagnostic> {
        let origin = origin.canonical();
        match &origin {
            Origin::File(path) if !path.exists() => Err(dangling(link, "there is no such file")),
            Origin::File(path) if !self.is_in_a_root(path) => {
                let hint = "to allow it, pass --ref-root with a folder that holds both";
                Err(out_of_bounds(link, "is outside the spec's folder").hint(hint))
            }
            Origin::Url(url) if !self.is_on_an_allowed_server(url) => {
                let server = url.origin().ascii_serialization();
                let hint = format!("to allow it, pass --allow-ref {server}");
                Err(out_of_bounds(link, "is on another server").hint(hint))
            }
            _ => Ok(origin),
        }
    }

    fn is_in_a_root(&self, path: &Path) -> bool {
        let roots = self.documents.roots.borrow();
        roots.iter().any(|root| path.starts_with(root))
    }

    fn is_on_an_allowed_server(&self, url: &url::Url) -> bool {
        let others = &self.documents.options.allowed_refs;
        let mut allowed = others.iter().chain(self.spec.origin.url());
        allowed.any(|allowed| allowed.origin() == url.origin())
    }
}

fn out_of_bounds(link: &Value, why: &str) -> Diagnostic {
    Code::RefOutsideRoot.at(link, format!("{link} {why}, and was not read"))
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
    let Ok(working) = Path::new(".").canonicalize() else {
        return Some(folder);
    };
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let is_too_wide = working.parent().is_none() || home.as_ref() == Some(&working);
    if folder.starts_with(&working) && !is_too_wide {
        Some(working)
    } else {
        Some(folder)
    }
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
    if let Some(found) = root.pointer(&decoded) {
        return Some(found);
    }
    if let Some(found) = root.pointer(&format!("/{decoded}")) {
        return Some(found);
    }
    let name = decoded
        .strip_prefix("/definitions/")
        .or(decoded.strip_prefix("/components/schemas/"))?;
    // Some exports encode the definition's key and not the reference, or both twice.
    let decoded_again = percent_decode_str(name).decode_utf8_lossy();
    named_schema(root, name).or(named_schema(root, &decoded_again))
}
