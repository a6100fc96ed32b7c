//! The tool list. It depends on the caller's role, and never on what was called before.

use tenon_bundle::{Definition, Effect};

use super::Meta;
use crate::{Caller, Connector, Engine, Failure, ToolMode};

const MAX_DIRECT_TOOLS: usize = 40;
/// A page ends once it is past this. The TypeScript SDK hangs up at 10 MiB.
const PAGE_BYTES: usize = 1 << 20;
const TOOLS_PER_READ: usize = 128;

/// A tool as `tools/list` shows it.
pub struct Listed {
    pub name: String,
    pub effect: Effect,
    pub idempotent: bool,
    pub definition: Definition,
}

impl Engine {
    pub fn uses_search(&self, caller: &Caller) -> bool {
        let is_filtered = caller.role.is_some() || self.options.read_only;
        let count = || match is_filtered {
            true => self
                .tools()
                .filter(|(connector, tool)| self.allows(caller, connector, tool))
                .count(),
            false => self
                .connectors
                .iter()
                .map(|connector| connector.bundle.manifest.tools)
                .sum(),
        };
        self.options.mode == ToolMode::Search
            || (self.options.mode == ToolMode::Auto && count() > MAX_DIRECT_TOOLS)
    }

    /// One page of the list, and the cursor of the next.
    pub fn list(
        &self,
        caller: &Caller,
        cursor: Option<&str>,
    ) -> Result<(Vec<Listed>, Option<String>), Failure> {
        let parsed = |cursor: &str| {
            cursor
                .split_once('.')
                .and_then(|(connector, tool)| Some((connector.parse().ok()?, tool.parse().ok()?)))
        };
        let (first, mut start): (usize, usize) = cursor
            .map_or(Some((0, 0)), parsed)
            .ok_or_else(|| Failure::invalid("the cursor is not one of this server's"))?;
        let (searches, mut page, mut bytes) = (self.uses_search(caller), Vec::new(), 0);
        for (at, connector) in self.connectors.iter().enumerate().skip(first) {
            let manifest = &connector.bundle.manifest;
            let end = if searches {
                manifest.pinned
            } else {
                manifest.tools
            };
            for from in (std::mem::take(&mut start)..end).step_by(TOOLS_PER_READ) {
                if bytes > PAGE_BYTES {
                    return Ok((page, Some(format!("{at}.{from}"))));
                }
                match self.listed(caller, connector, from..end.min(from + TOOLS_PER_READ)) {
                    Ok(tools) => {
                        bytes += tools
                            .iter()
                            .map(|tool| tenon_bundle::json_len(&tool.definition))
                            .sum::<usize>();
                        page.extend(tools);
                    }
                    Err(failure) if self.connectors.len() == 1 => return Err(failure),
                    Err(failure) => {
                        tracing::warn!("some tools of {} are left out: {failure}", connector.name())
                    }
                }
            }
        }
        let is_offered = |meta: &Meta| {
            (searches || *meta == Meta::ReadResult)
                && !(self.options.read_only && *meta == Meta::CallWrite)
        };
        page.extend(
            Meta::ALL
                .into_iter()
                .filter(is_offered)
                .map(|meta| meta.listed(&self.subject_matter())),
        );
        Ok((page, None))
    }

    fn listed(
        &self,
        caller: &Caller,
        connector: &Connector,
        tools: std::ops::Range<usize>,
    ) -> Result<Vec<Listed>, Failure> {
        let both = connector
            .bundle
            .entries(tools.clone())?
            .into_iter()
            .zip(connector.bundle.definitions(tools)?);
        let allowed = both.filter(|(entry, _)| self.allows(caller, connector, entry));
        Ok(allowed
            .map(|(entry, definition)| Listed {
                name: self.public_name(connector, &entry.name),
                effect: entry.effect,
                idempotent: entry.idempotent,
                definition,
            })
            .collect())
    }

    /// The APIs on offer, in a few words.
    pub(crate) fn subject_matter(&self) -> String {
        let named = |connector: &std::sync::Arc<Connector>| match connector
            .bundle
            .manifest
            .title
            .as_str()
        {
            "" => connector.name().to_owned(),
            title => format!(
                "{} ({})",
                connector.name(),
                tenon_bundle::text::clip(title, 40)
            ),
        };
        tenon_bundle::text::clip(
            &self
                .connectors
                .iter()
                .map(named)
                .collect::<Vec<_>>()
                .join(", "),
            300,
        )
        .into_owned()
    }
}
