//! What a client puts before its model: which APIs these are, and how to use what is listed.

use tenon_bundle::text::clip;
use tenon_engine::{
    Backend, Caller, Engine,
    files::{Folders, shown_path},
};
use url::Position;

/// Claude Code cuts instructions at 2 KB, and the advice must not be what is lost.
const MAX_ABOUT_BYTES: usize = 1100;
const MAX_DESCRIPTIONS: usize = 600;
const MAX_FOLDERS_BYTES: usize = 450;

const SEARCH: &str = "Find a tool with search_tools, read its signature with describe_tool, \
    then run it with call_read or call_write.";
const SCRIPTS: &str = "For a total, a join or every page of a list, write one script for run_read.";
const PLANS: &str = "To edit more than a few records, use plan_changes, show the user the plan, \
    and call apply_changes once they agree. An applied plan can be undone.";
const PARTIAL: &str = "A result's second block says if it is partial, and how to get the rest. \
    Never count or add up a partial result.";
const FAILURES: &str = "After an error, follow its recovery_hint. \
    Never repeat a write whose outcome is unknown.";

pub(super) fn instructions(engine: &Engine, caller: &Caller, is_remote: bool) -> String {
    let mut lines = connector_lines(engine);
    let searches = engine.uses_search(caller);
    if searches {
        lines.push(SEARCH.to_owned());
    }
    let has_scripts = engine.offers_scripts(caller, searches);
    if has_scripts {
        lines.push(SCRIPTS.to_owned());
        lines.extend((!engine.options.read_only).then(|| PLANS.to_owned()));
    }
    lines.push(PARTIAL.to_owned());
    lines.push(FAILURES.to_owned());
    lines.extend(about_folders(
        &engine.folders(caller, is_remote, None),
        has_scripts,
    ));
    lines.join("\n")
}

fn about_folders(folders: &Folders, has_scripts: bool) -> Option<String> {
    let mut line = format!("Files are saved in {}.", shown_path(folders.for_saving()?));
    if has_scripts && !folders.offered.is_empty() {
        let mut offered = Vec::from_iter(folders.offered.iter().map(|it| shown_path(it)));
        offered.dedup();
        line += &format!(" The user's files are in {}.", offered.join(", "));
    }
    line.truncate(line.floor_char_boundary(MAX_FOLDERS_BYTES));
    Some(line)
}

fn connector_lines(engine: &Engine) -> Vec<String> {
    let room_each = MAX_DESCRIPTIONS / engine.connectors.len().max(1);
    let mut lines = Vec::new();
    let mut bytes = 0;
    for backend in &engine.backends {
        let line = about(backend.as_ref(), room_each);
        bytes += line.len();
        if bytes > MAX_ABOUT_BYTES && !lines.is_empty() {
            let more = engine.connectors.len() - lines.len();
            lines.push(format!("And tools for {more} more APIs."));
            break;
        }
        lines.push(line);
    }
    lines
}

/// Two installs of one API differ only in their names, labels and addresses, so all are given.
fn about(backend: &dyn Backend, room: usize) -> String {
    let connector = backend.connector();
    let manifest = &connector.bundle.manifest;
    let mut line = format!("Tools for {}", connector.name());
    if !manifest.title.is_empty() {
        line += &format!(" ({})", clip(&manifest.title, 40));
    }
    if let Some(label) = &connector.mount.settings.label {
        line += &format!(", {},", clip(label, 120));
    }
    if let Ok(url) = backend.address() {
        let address = url[Position::BeforeHost..Position::AfterPath].trim_end_matches('/');
        line += &format!(" at {}", clip(address, 120));
    }
    let description = clip(manifest.description.trim(), room);
    format!("{}. {description}", line.trim_end_matches(','))
        .trim_end()
        .to_owned()
}
