//! Which browser is started, and with which flags.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use tenon_bundle::ErrorCode;
use tenon_engine::Failure;
use tenon_profiles::ProxyChoice;

use super::SignInSite;

const VARIABLE: &str = "TENON_BROWSER";

/// Chromium comes last, since Ubuntu's is a snap that cannot write to a hidden folder.
const ON_THE_PATH: [&str; 6] = [
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "microsoft-edge-stable",
    "chromium",
    "chromium-browser",
];
const MAC_APPLICATIONS: [&str; 3] = ["Google Chrome", "Microsoft Edge", "Chromium"];
const WINDOWS_PROGRAMS: [&str; 3] = [
    r"Google\Chrome\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
    r"Chromium\Application\chrome.exe",
];

const FLAGS: [&str; 9] = [
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--hide-crash-restore-bubble",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // Business data that the pages show has no place in the folder.
    "--disk-cache-size=1",
    // On Linux the environment decides which keyring seals the cookies. MCP clients strip it, and
    // the browser would then drop the cookies that it could not open.
    "--password-store=basic",
];

/// Whether the browser has a window.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Visibility {
    Shown,
    Unseen,
}

/// Whether this machine has a browser, and a display to show it on.
pub fn can_show_a_browser() -> bool {
    has_display() && find(None).is_ok()
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn has_display() -> bool {
    cfg!(any(windows, target_os = "macos"))
        || variable("DISPLAY").is_some()
        || variable("WAYLAND_DISPLAY").is_some()
}

pub(super) fn require_display() -> Result<(), Failure> {
    if has_display() {
        return Ok(());
    }
    let message = "there is no display to show a browser on";
    Err(Failure::new(ErrorCode::AuthRequired, message)
        .hint("Log in at a desktop or over `ssh -X`, or name another login with --method."))
}

/// The browser that the user names, or else the one that was `used_before`, or else any.
pub(super) fn find(used_before: Option<&Path>) -> Result<PathBuf, Failure> {
    let missing = |message: String| {
        Failure::new(ErrorCode::AuthRequired, message).hint(format!(
            "Install Chrome, Edge or Chromium, or set {VARIABLE} to the path of its program."
        ))
    };
    if let Some(named) = variable(VARIABLE) {
        let named = Path::new(&named);
        let places = std::path::absolute(named).into_iter();
        let mut places = places.chain(on_the_path(named));
        return places.find(|path| path.is_file()).ok_or_else(|| {
            let named = named.display();
            missing(format!("{VARIABLE} names {named}, which is not a program"))
        });
    }
    let places = used_before.map(Path::to_owned).into_iter();
    let found = places.chain(usual_places()).find(|path| path.is_file());
    found.ok_or_else(|| missing("no browser was found".to_owned()))
}

fn on_the_path(name: &Path) -> Vec<PathBuf> {
    let folders = variable("PATH").unwrap_or_default();
    let folders = env::split_paths(&folders).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).collect()
}

fn usual_places() -> Vec<PathBuf> {
    let mut places = Vec::new();
    if cfg!(windows) {
        let roots = ["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"].map(variable);
        for program in WINDOWS_PROGRAMS {
            let roots = roots.iter().flatten();
            places.extend(roots.map(|root| Path::new(root).join(program)));
        }
    } else if cfg!(target_os = "macos") {
        let roots = [Some(PathBuf::from("/")), env::home_dir()];
        for name in MAC_APPLICATIONS {
            let program = format!("Applications/{name}.app/Contents/MacOS/{name}");
            places.extend(roots.iter().flatten().map(|root| root.join(&program)));
        }
    } else {
        for name in ON_THE_PATH {
            places.extend(on_the_path(Path::new(name)));
        }
    }
    places
}

/// The page is not among them: it is opened once Tenon is watching.
pub(super) fn arguments(site: &SignInSite, visibility: Visibility) -> Vec<OsString> {
    let mut folder = OsString::from("--user-data-dir=");
    folder.push(site.folder.path());
    let mut arguments = vec![folder];
    arguments.extend(FLAGS.map(OsString::from));
    if visibility == Visibility::Unseen {
        arguments.push("--headless".into());
    }
    // Chromium refuses to start as root with its sandbox on.
    if belongs_to_root(site.folder.path()) {
        arguments.push("--no-sandbox".into());
    }
    match site.network.proxy_choice() {
        ProxyChoice::System => {}
        ProxyChoice::Direct => arguments.push("--no-proxy-server".into()),
        ProxyChoice::Through(proxy) => {
            let address = without_password(proxy);
            arguments.push(format!("--proxy-server={address}").into());
        }
    }
    arguments.push("about:blank".into());
    arguments
}

/// Anyone on the machine can read a command line. The browser asks for the password itself.
fn without_password(proxy: &str) -> String {
    let (scheme, rest) = proxy.split_once("://").unwrap_or(("http", proxy));
    let host = rest.rsplit('@').next().unwrap_or(rest);
    format!("{scheme}://{}", host.trim_end_matches('/'))
}

#[cfg(target_os = "linux")]
fn belongs_to_root(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    folder.metadata().is_ok_and(|folder| folder.uid() == 0)
}

#[cfg(not(target_os = "linux"))]
fn belongs_to_root(_: &Path) -> bool {
    false
}
