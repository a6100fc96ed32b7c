//! Files that are private, versioned, and whole even if the process is killed.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;
use tenon_bundle::text::{DecodedText, decode};

use crate::error::{AtPath, Error, KeyFault};

/// The format of every file that a profile holds.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// Long enough for a person to answer a keyring's prompt in the process that holds the lock.
const LOCK_PATIENCE: Duration = Duration::from_secs(90);
const RENAME_PATIENCE: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(5);

/// 128 random bits, in hex.
pub fn random_id() -> Result<String, Error> {
    random_bytes::<16>().map(hex::encode)
}

pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(KeyFault::NoRandomness)?;
    Ok(bytes)
}

/// Makes the folder that `path` is in, for its owner alone.
fn create_parent(path: &Path) -> Result<(), Error> {
    let folder = folder_of(path);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).at(folder)
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Opens a file for reading and appending, making it and its folder if need be.
pub(crate) fn open_private(path: &Path) -> Result<File, Error> {
    create_parent(path)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true);
    options.open(path).at(path)
}

/// Locks `file`, which is at `path`, or fails at once with [`Error::Locked`].
pub(crate) fn try_lock(file: &File, path: &Path) -> Result<(), Error> {
    match file.try_lock() {
        Ok(()) => Ok(()),
        Err(TryLockError::WouldBlock) => Err(Error::Locked(path.to_owned())),
        Err(TryLockError::Error(cause)) => Err(cause).at(path),
    }
}

/// Tries again while another process holds a lock. The system's own wait would never end if that
/// process were suspended.
pub(crate) fn wait_for_lock<T>(mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(Error::Locked(_)) if started.elapsed() < LOCK_PATIENCE => {
                thread::sleep(RETRY_PAUSE);
            }
            outcome => return outcome,
        }
    }
}

/// Waits for the lock at `path`. It ends when the file is dropped, or the process dies.
pub(crate) fn lock(path: &Path) -> Result<File, Error> {
    let file = open_private(path)?;
    wait_for_lock(|| try_lock(&file, path))?;
    Ok(file)
}

pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    create_parent(path)?;
    let draft = NamedTempFile::new_in(folder_of(path)).at(path)?;
    replace(path, bytes, draft).at(path)
}

/// Like [`write_private`], and for its owner alone on Windows too, where a file would otherwise
/// take on whatever its folder allows.
pub(crate) fn write_secret(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    create_parent(path)?;
    let draft = NamedTempFile::new_in(folder_of(path)).at(path)?;
    #[cfg(windows)]
    restrict_to_owner(draft.path()).at(path)?;
    replace(path, bytes, draft).at(path)
}

/// Uses the system's own program, since its API cannot be called without `unsafe`.
#[cfg(windows)]
pub(crate) fn restrict_to_owner(path: &Path) -> io::Result<()> {
    use std::env::{var, var_os};

    let owner = match (var("USERDOMAIN"), var("USERNAME")) {
        (Ok(domain), Ok(user)) => format!("{domain}\\{user}"),
        // The well-known SID of whoever owns the file.
        _ => "*S-1-3-4".to_owned(),
    };
    // What a folder holds would otherwise be left with no rights at all.
    let rights = if path.is_dir() { "(OI)(CI)F" } else { "F" };
    let windows = var_os("SYSTEMROOT").unwrap_or_else(|| "C:\\Windows".into());
    let output = std::process::Command::new(Path::new(&windows).join("System32\\icacls.exe"))
        .arg(path)
        .args(["/inheritance:r", "/grant:r", &format!("{owner}:{rights}")])
        .output()?;
    if !output.status.success() {
        return Err(io::Error::other("icacls could not make it private"));
    }
    Ok(())
}

/// Writes one of the user's own files, which keeps its permissions and any link to it.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    // Errors name `path`, because on Windows the resolved one starts with `\\?\`.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    if let Ok(existing) = target.metadata() {
        builder.permissions(existing.permissions());
    }
    fs::create_dir_all(folder_of(&target)).at(path)?;
    let draft = builder.tempfile_in(folder_of(&target)).at(path)?;
    replace(&target, bytes, draft).at(path)
}

/// Fills `draft`, and renames it to `path`.
fn replace(path: &Path, bytes: &[u8], mut draft: NamedTempFile) -> io::Result<()> {
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    let started = Instant::now();
    loop {
        match draft.persist(path) {
            Ok(_) => return Ok(()),
            Err(failure) if is_in_use(&failure.error) && started.elapsed() < RENAME_PATIENCE => {
                draft = failure.file;
                thread::sleep(RETRY_PAUSE);
            }
            Err(failure) => return Err(failure.error),
        }
    }
}

/// Windows refuses to replace a file while another process, such as a virus scanner, has it open.
fn is_in_use(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows)
        && matches!(
            error.raw_os_error(),
            Some(ACCESS_DENIED | SHARING_VIOLATION)
        )
}

/// Nothing, where the file does not exist.
pub(crate) fn if_present<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>, Error> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).at(path),
    }
}

/// Says whether there was a file to remove.
pub(crate) fn remove(path: &Path) -> Result<bool, Error> {
    Ok(if_present(fs::remove_file(path), path)?.is_some())
}

/// UTF-8, or what a BOM names.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, Error> {
    let Some(bytes) = if_present(fs::read(path), path)? else {
        return Ok(None);
    };
    let DecodedText { text, lost_at } = decode(&bytes, None);
    if let Some(offset) = lost_at {
        let readable = text.get(..offset).unwrap_or_default();
        return Err(Error::NotUtf8 {
            path: path.to_owned(),
            line: readable.split('\n').count(),
        });
    }
    Ok(Some(text.into_owned()))
}

/// The entries of a folder, in order.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    if let Some(entries) = if_present(fs::read_dir(folder), folder)? {
        for entry in entries {
            paths.push(entry.at(folder)?.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// The last part of a path, or nothing if that is not text.
pub(crate) fn name_of(path: &Path) -> &str {
    let name = path.file_name().unwrap_or_default();
    name.to_str().unwrap_or_default()
}

pub(crate) fn save_json(path: &Path, contents: &impl Serialize) -> Result<(), Error> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        format_version: u32,
        #[serde(flatten)]
        contents: &'a T,
    }
    let versioned = Versioned {
        format_version: FORMAT_VERSION,
        contents,
    };
    let mut json = serde_json::to_vec_pretty(&versioned)
        .map_err(io::Error::from)
        .at(path)?;
    json.push(b'\n');
    write_private(path, &json)
}

pub(crate) fn load_json<T: DeserializeOwned>(
    path: &Path,
    remedy: &'static str,
) -> Result<Option<T>, Error> {
    #[derive(Deserialize)]
    struct FormatOnly {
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
    let FormatOnly { format_version } = serde_json::from_str(&text).map_err(damaged)?;
    if format_version > FORMAT_VERSION {
        return Err(Error::Newer {
            path: path.to_owned(),
            found: format_version,
        });
    }
    serde_json::from_str(&text).map(Some).map_err(damaged)
}
