//! Servers in JSON, which may have comments and trailing commas.

use std::fmt;

use anyhow::{Context as _, Result, ensure};
use indexmap::IndexMap;
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};

use super::{Launch, config::ServerEntries};

/// The parser's defaults would let in files that the client itself cannot read.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct JsonServers {
    root: CstRootNode,
    key: &'static str,
    /// The `type` that the client wants on each entry.
    transport: Option<&'static str>,
}

impl JsonServers {
    pub fn parse(text: &str, key: &'static str, transport: Option<&'static str>) -> Result<Self> {
        let root = CstRootNode::parse(text, &JSONC)?;
        ensure!(
            root.value().is_none() || root.object_value().is_some(),
            "it is not a JSON object"
        );
        if let Some(settings) = root.object_value()
            && let Some(servers) = settings.get(key)
        {
            ensure!(servers.object_value().is_some(), "`{key}` is not an object");
        }
        Ok(Self {
            root,
            key,
            transport,
        })
    }

    fn servers(&self) -> Option<CstObject> {
        self.root.object_value()?.object_value(self.key)
    }
}

impl ServerEntries for JsonServers {
    fn entries(&self) -> IndexMap<String, Launch> {
        let mut entries = IndexMap::new();
        let Some(servers) = self.servers() else {
            return entries;
        };
        for property in servers.properties() {
            if let Some(name) = property.decoded_name() {
                let value = property.to_serde_value().unwrap_or_default();
                entries.insert(name, serde_json::from_value(value).unwrap_or_default());
            }
        }
        entries
    }

    fn set(&mut self, name: &str, launch: &Launch) -> Result<()> {
        let entry = self
            .root
            .object_value_or_set()
            .object_value_or_set(self.key)
            .object_value_or_set(name);
        if let Some(transport) = self.transport {
            put(&entry, "type", transport.into());
        }
        put(&entry, "command", launch.command.as_str().into());
        put(
            &entry,
            "args",
            CstInputValue::Array(launch.args.iter().cloned().map(Into::into).collect()),
        );
        let env = entry
            .object_value_or_create("env")
            .context("`env` is not an object")?;
        for (variable, value) in &launch.env {
            put(&env, variable, value.as_str().into());
        }
        Ok(())
    }

    fn remove(&mut self, name: &str) {
        if let Some(servers) = self.servers()
            && let Some(entry) = servers.get(name)
        {
            entry.remove();
        }
    }
}

fn put(object: &CstObject, key: &str, value: CstInputValue) {
    match object.get(key) {
        Some(property) => property.set_value(value),
        None => drop(object.append(key, value)),
    }
}

impl fmt::Display for JsonServers {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.fmt(out)
    }
}
