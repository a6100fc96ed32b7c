//! Compares a connector's bundle with its source as that is now.
//!
//! A field that the API has renamed is null in every result, and no call fails to say so.

use anyhow::Result;
use tenon_bundle::{Bundle, text::counted};
use tenon_compiler::{Change, ChangeKind};

use super::report::Finding;
use crate::{
    context::Context,
    source::{Source, SourceFlags},
};

const SHOWN: usize = 3;

pub fn check(context: &Context, name: &str, installed: &Bundle) -> Finding {
    let update = context.command(&format!("connector update {name}"));
    let changes = match changes(context, name, installed) {
        Ok(changes) => changes,
        // The bundle works without its source, which may be on another machine or long gone.
        Err(error) => {
            let detail = format!("it could not be compared with the bundle: {error:#}");
            return Finding::warning(detail, format!("`{update}` shows why"));
        }
    };
    let mut breaking = Vec::new();
    for change in &changes {
        if change.kind == ChangeKind::Breaking {
            breaking.push(format!("{}: {}", change.tool, change.message));
        }
    }
    let fix = format!(
        "review it with `{}`, then run `{update}`",
        context.command(&format!("diff {name}"))
    );
    if !breaking.is_empty() {
        let count = counted(breaking.len(), "breaking change");
        breaking.truncate(SHOWN);
        return Finding::failed(format!("it has {count}: {}", breaking.join("; ")), fix);
    }
    if !changes.is_empty() {
        let count = counted(changes.len(), "change");
        return Finding::warning(format!("it has {count}, and none breaks a tool"), fix);
    }
    Finding::ok("it gives the same tools as the bundle")
}

fn changes(context: &Context, name: &str, installed: &Bundle) -> Result<Vec<Change>> {
    let own = context.installed(&context.profile.settings()?, name)?;
    let flags = SourceFlags::default();
    let current = Source::of_connector(context, name, &flags, own)?.open_quietly()?;
    Ok(tenon_compiler::diff(installed, &current)?)
}
