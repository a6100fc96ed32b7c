//! The tool list. It depends on the caller's role, and never on what was called before.

use std::{cell::LazyCell, ops::Range};

use tenon_bundle::{Definition, Effect, Plan, json_len, text::clip};

use super::{
    Builtin, resource,
    widen::{make_defaults_optional, widen_for_model},
};
use crate::{
    Caller, Connector, Engine, Failure, Options, ScriptMode, ToolMode,
    arguments::withholds_defaults,
};

const MAX_DIRECT_TOOLS: usize = 40;
/// About 30,000 tokens, which the model would carry through every conversation.
const MAX_DIRECT_BYTES: usize = 120_000;
/// A page ends once it is past this. The TypeScript SDK hangs up at 10 MiB.
const PAGE_BYTES: usize = 1 << 20;
const TOOLS_PER_READ: usize = 128;

/// A tool as `tools/list` shows it.
pub struct Listed {
    /// The name that callers use.
    pub name: String,
    /// What a call does to the system behind the API.
    pub effect: Effect,
    /// Calling it twice does no more than calling it once.
    pub idempotent: bool,
    /// Its description and schemas.
    pub definition: Definition,
}

/// Where a page of the list starts.
#[derive(Default)]
struct Cursor {
    connector: usize,
    tool: usize,
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let (connector, tool) = text.split_once('.')?;
        Some(Self {
            connector: connector.parse().ok()?,
            tool: tool.parse().ok()?,
        })
    }
}

/// The part of the list that one request gets.
#[derive(Default)]
struct ListingPage {
    tools: Vec<Listed>,
    bytes: usize,
    next: Option<String>,
}

impl Engine {
    /// Whether the caller is given a search in place of the whole list.
    pub fn uses_search(&self, caller: &Caller) -> bool {
        match self.options.mode {
            ToolMode::Search => true,
            ToolMode::Direct => false,
            ToolMode::Auto => self.is_too_long_to_list(caller),
        }
    }

    /// Whether a listed name is that of one of Tenon's own tools, rather than a connector's.
    pub fn is_builtin(&self, name: &str) -> bool {
        self.lookup(name).is_none()
    }

    fn is_too_long_to_list(&self, caller: &Caller) -> bool {
        let Some(tools) = self.few_allowed_tools(caller) else {
            return true;
        };
        let mut bytes = 0;
        for (connector, indexes) in tools {
            for run in runs(&indexes) {
                bytes += json_len(&connector.bundle.definitions(run).unwrap_or_default());
            }
        }
        bytes > MAX_DIRECT_BYTES
    }

    /// Each connector with the indexes of the tools that the caller may use, unless there are many.
    fn few_allowed_tools(&self, caller: &Caller) -> Option<Vec<(&Connector, Vec<usize>)>> {
        // With nothing to filter by, the manifests tell, and a big API's index stays unread.
        if caller.role.is_none() && !self.options.read_only {
            let all = self
                .connectors
                .iter()
                .map(|connector| connector.bundle.manifest.tools);
            if all.sum::<usize>() > MAX_DIRECT_TOOLS {
                return None;
            }
        }
        let mut tools = Vec::new();
        let mut count = 0;
        for connector in &self.connectors {
            let mut indexes = Vec::new();
            for (index, entry) in connector.entries().unwrap_or_default().iter().enumerate() {
                if self.allows(caller, connector, entry) {
                    indexes.push(index);
                }
            }
            count += indexes.len();
            tools.push((connector.as_ref(), indexes));
        }
        (count <= MAX_DIRECT_TOOLS).then_some(tools)
    }

    /// One page of the list, and the cursor of the next.
    pub fn list(
        &self,
        caller: &Caller,
        cursor: Option<&str>,
    ) -> Result<(Vec<Listed>, Option<String>), Failure> {
        let start = match cursor.map(Cursor::parse) {
            None => Cursor::default(),
            Some(Some(cursor)) => cursor,
            Some(None) => return Err(Failure::invalid("the cursor is not one of this server's")),
        };
        let searches = self.uses_search(caller);
        let mut page = self.connectors_page(caller, start, searches)?;
        if page.next.is_some() {
            return Ok((page.tools, page.next));
        }
        let offers_scripts = self.offers_scripts(caller, searches);
        let subject = self.subject_matter();
        let languages = self.languages();
        for builtin in Builtin::ALL {
            let is_offered = match builtin {
                Builtin::SearchTools | Builtin::CallRead | Builtin::CallWrite => searches,
                Builtin::DescribeTool => searches || offers_scripts,
                Builtin::RunRead
                | Builtin::RunWrite
                | Builtin::PlanChanges
                | Builtin::ApplyChanges
                | Builtin::ListChanges => {
                    offers_scripts && !self.lists_own(builtin.name(), searches)
                }
                Builtin::ReadResult => true,
            };
            if is_offered
                && !(self.options.read_only && (builtin.writes() || builtin.is_for_plans()))
            {
                page.tools.push(builtin.listed(&subject, &languages));
            }
        }
        Ok((page.tools, None))
    }

    /// In search mode these are the tools that connector.yaml names.
    fn connectors_page(
        &self,
        caller: &Caller,
        start: Cursor,
        searches: bool,
    ) -> Result<ListingPage, Failure> {
        // Search finds the named tools that would make the list too long after all.
        let is_capped = searches && self.options.mode == ToolMode::Auto;
        let mut page = ListingPage::default();
        for (position, connector) in self.connectors.iter().enumerate().skip(start.connector) {
            let first = if position == start.connector {
                start.tool
            } else {
                0
            };
            let end = listed_count(connector, searches);
            for from in (first..end).step_by(TOOLS_PER_READ) {
                if page.bytes > PAGE_BYTES {
                    page.next = Some(format!("{position}.{from}"));
                    return Ok(page);
                }
                for tool in
                    self.listed_or_skipped(caller, connector, from..end.min(from + TOOLS_PER_READ))?
                {
                    page.bytes += json_len(&tool.definition);
                    if is_capped && page.bytes > MAX_DIRECT_BYTES {
                        return Ok(page);
                    }
                    page.tools.push(tool);
                }
            }
        }
        Ok(page)
    }

    /// One damaged bundle does not take the other connectors' tools with it.
    fn listed_or_skipped(
        &self,
        caller: &Caller,
        connector: &Connector,
        tools: Range<usize>,
    ) -> Result<Vec<Listed>, Failure> {
        match self.listed(caller, connector, tools) {
            Err(failure) if self.connectors.len() > 1 => {
                tracing::warn!("some tools of {} are left out: {failure}", connector.name());
                Ok(Vec::new())
            }
            outcome => outcome,
        }
    }

    fn listed(
        &self,
        caller: &Caller,
        connector: &Connector,
        tools: Range<usize>,
    ) -> Result<Vec<Listed>, Failure> {
        let entries = connector.bundle.entries(tools.clone())?;
        let definitions = connector.bundle.definitions(tools.clone())?;
        let mut listed = Vec::new();
        for ((index, entry), mut definition) in tools.zip(entries).zip(definitions) {
            if !self.allows(caller, connector, &entry) {
                continue;
            }
            let name = self.public_name(connector, &entry.name);
            definition.description = resource::description(&name, &entry, definition.description);
            widen_for_model(
                &mut definition.input_schema,
                offers_paths(&self.options, connector),
            );
            // Few tools have such a default, so the others are listed without reading their plans.
            let plan = LazyCell::new(|| connector.bundle.plan(index));
            let is_withheld = |argument: &str| match &*plan {
                Ok(plan) => withholds_defaults(&entry.name, plan, argument),
                Err(_) => true,
            };
            make_defaults_optional(&mut definition.input_schema, &is_withheld);
            listed.push(Listed {
                name,
                effect: entry.effect,
                idempotent: entry.idempotent,
                definition,
            });
        }
        Ok(listed)
    }

    /// On a small API with no long lists, calling its tools directly is cheaper and no less accurate.
    pub fn offers_scripts(&self, caller: &Caller, searches: bool) -> bool {
        match self.options.scripts {
            ScriptMode::On => true,
            ScriptMode::Off => false,
            ScriptMode::Auto if self.options.mode == ToolMode::Direct => false,
            ScriptMode::Auto => searches || self.has_long_lists(caller),
        }
    }

    fn has_long_lists(&self, caller: &Caller) -> bool {
        for (connector, indexes) in self.few_allowed_tools(caller).unwrap_or_default() {
            for run in runs(&indexes) {
                let plans = connector.bundle.plans(run).unwrap_or_default();
                if plans.iter().any(Plan::may_give_many_rows) {
                    return true;
                }
            }
        }
        false
    }

    /// Whether a connector's own tool is in the list under `name`.
    fn lists_own(&self, name: &str, searches: bool) -> bool {
        for connector in &self.connectors {
            let listed = connector
                .bundle
                .entries(0..listed_count(connector, searches));
            for entry in listed.unwrap_or_default() {
                if name.ends_with(&entry.name) && self.public_name(connector, &entry.name) == name {
                    return true;
                }
            }
        }
        false
    }

    /// The APIs on offer, in a few words.
    pub(crate) fn subject_matter(&self) -> String {
        const MAX_BYTES: usize = 240;
        let mut apis = Vec::new();
        for connector in &self.connectors {
            match connector.bundle.manifest.title.as_str() {
                "" => apis.push(connector.name().to_owned()),
                title => apis.push(format!("{} ({})", connector.name(), clip(title, 40))),
            }
        }
        let all = apis.join(", ");
        let characters = all[..all.floor_char_boundary(MAX_BYTES)].chars().count();
        clip(&all, characters).into_owned()
    }
}

/// Whether a file may be given by its path, which takes a folder to read it from.
pub(super) fn offers_paths(options: &Options, connector: &Connector) -> bool {
    let settings = &connector.mount.settings;
    let has_files = !options.files.is_empty() || !settings.files.is_empty();
    has_files || options.downloads.is_some() || settings.downloads.is_some()
}

fn listed_count(connector: &Connector, searches: bool) -> usize {
    let manifest = &connector.bundle.manifest;
    if searches {
        manifest.pinned
    } else {
        manifest.tools
    }
}

/// Sorted indexes as ranges, since a bundle reads a range as fast as one row.
fn runs(indexes: &[usize]) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    for run in indexes.chunk_by(|a, b| a + 1 == *b) {
        runs.push(run[0]..run[0] + run.len());
    }
    runs
}
