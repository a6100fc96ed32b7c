//! Files that are private, versioned, and whole even if the process is killed.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, error::AtPath};

/// The format of every file that a profile holds.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// 128 random bits, in hex.
pub fn random_id() -> Result<String, Error> {
    random_bytes::<16>().map(hex::encode)
}

pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::Key(format!("the system gives no random numbers: {cause}")))?;
    Ok(bytes)
}

pub(crate) fn create_folder(path: &Path) -> Result<(), Error> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).at(path)
}

/// Opens a file for reading and appending, making it and its folder if need be.
pub(crate) fn open_private(path: &Path) -> Result<File, Error> {
    path.parent().map(create_folder).transpose()?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .read(true)
        .append(true)
        .create(true)
        .open(path)
        .at(path)
}

/// Waits for the lock at `path`. It ends when the file is dropped, or the process dies.
pub(crate) fn lock(path: &Path) -> Result<File, Error> {
    let file = open_private(path)?;
    file.lock().at(path)?;
    Ok(file)
}

pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    path.parent().map(create_folder).transpose()?;
    replace(path, bytes, &tempfile::Builder::new()).at(path)
}

/// Writes one of the user's own files, which keeps its permissions and any link to it.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    if let Ok(existing) = path.metadata() {
        builder.permissions(existing.permissions());
    }
    path.parent()
        .map(fs::create_dir_all)
        .transpose()
        .and_then(|_| replace(&path, bytes, &builder))
        .at(&path)
}

fn replace(path: &Path, bytes: &[u8], builder: &tempfile::Builder<'_, '_>) -> io::Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    let mut file = builder.tempfile_in(folder.unwrap_or(Path::new(".")))?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
}

/// Nothing, where the file does not exist.
pub(crate) fn if_present<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>, Error> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).at(path),
    }
}

pub(crate) fn read_text(path: &Path) -> Result<Option<String>, Error> {
    Ok(if_present(fs::read(path), path)?
        .map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

/// The entries of a folder, in order.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = if_present(fs::read_dir(folder), folder)?
        .into_iter()
        .flatten();
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()
        .at(folder)?;
    paths.sort();
    Ok(paths)
}

pub(crate) fn save_json(path: &Path, contents: &impl Serialize) -> Result<(), Error> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        format_version: u32,
        #[serde(flatten)]
        contents: &'a T,
    }
    let text = serde_json::to_string_pretty(&Versioned {
        format_version: FORMAT_VERSION,
        contents,
    });
    write_private(
        path,
        (text.map_err(io::Error::from).at(path)? + "\n").as_bytes(),
    )
}

pub(crate) fn load_json<T: DeserializeOwned>(
    path: &Path,
    remedy: &'static str,
) -> Result<Option<T>, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }
    let Some(text) = read_text(path)? else {
        return Ok(None);
    };
    let damaged = |cause: serde_json::Error| Error::Damaged {
        path: path.to_owned(),
        cause: cause.to_string(),
        remedy,
    };
    match serde_json::from_str::<Versioned>(&text)
        .map_err(damaged)?
        .format_version
    {
        found if found > FORMAT_VERSION => Err(Error::Newer {
            path: path.to_owned(),
            found,
        }),
        _ => serde_json::from_str(&text).map(Some).map_err(damaged),
    }
}
