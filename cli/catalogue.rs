//! The connectors that are built into the program: a folder each.

use include_dir::{Dir, include_dir};
use tenon_compiler::Origin;

static FOLDERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/connectors");

pub fn names() -> impl Iterator<Item = &'static str> {
    FOLDERS.dirs().filter_map(|folder| folder.path().to_str())
}

pub fn origin(name: &str) -> Option<Origin> {
    names()
        .find(|known| known.eq_ignore_ascii_case(name))
        .map(|name| Origin::BuiltIn(format!("{name}/connector.yaml")))
}

pub fn file(path: &str) -> Option<&'static [u8]> {
    FOLDERS.get_file(path).map(include_dir::File::contents)
}

/// The path and contents of each file in a folder.
pub fn files_in(folder: &str) -> impl Iterator<Item = (String, &'static [u8])> {
    FOLDERS
        .get_dir(folder)
        .into_iter()
        .flat_map(Dir::files)
        .map(|file| (file.path().display().to_string(), file.contents()))
}
