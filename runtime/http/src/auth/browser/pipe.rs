//! Starts a browser with a pipe for DevTools in each direction.
//!
//! A debugging port would be open to every program on the machine. A pipe is not, and the browser
//! quits when it closes, so that not even a Tenon that is killed leaves one running.

use std::{
    ffi::OsString,
    io::{self, PipeReader, PipeWriter},
    path::Path,
    process::Stdio,
};

use tokio::process::{Child, Command};

pub(super) struct PipedBrowser {
    pub process: Child,
    pub commands: PipeWriter,
    pub replies: PipeReader,
}

/// The browser reads descriptor 3 and writes to 4. Safe Rust can set only 0 to 2, so a shell moves
/// them, and then becomes the browser.
#[cfg(unix)]
pub(super) fn start(program: &Path, arguments: &[OsString]) -> io::Result<PipedBrowser> {
    let (its_input, commands) = io::pipe()?;
    let (replies, its_output) = io::pipe()?;
    let process = Command::new("/bin/sh")
        .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#])
        .arg(program)
        .args(arguments)
        .stdin(its_input)
        .stdout(its_output)
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    Ok(PipedBrowser {
        process,
        commands,
        replies,
    })
}

/// The browser inherits two handles, and is told their numbers.
#[cfg(windows)]
pub(super) fn start(program: &Path, arguments: &[OsString]) -> io::Result<PipedBrowser> {
    use std::os::windows::io::{AsHandle, AsRawHandle};

    // Unlike those of the standard library, these pipes can be inherited. A copy of an end cannot.
    let (our_output, its_input) = interprocess::unnamed_pipe::pipe()?;
    let (its_output, our_input) = interprocess::unnamed_pipe::pipe()?;
    let commands = PipeWriter::from(our_output.as_handle().try_clone_to_owned()?);
    let replies = PipeReader::from(our_input.as_handle().try_clone_to_owned()?);
    drop((our_output, our_input));
    let input = its_input.as_handle().as_raw_handle().addr();
    let output = its_output.as_handle().as_raw_handle().addr();
    let process = Command::new(program)
        .arg(format!("--remote-debugging-io-pipes={input},{output}"))
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    Ok(PipedBrowser {
        process,
        commands,
        replies,
    })
}
