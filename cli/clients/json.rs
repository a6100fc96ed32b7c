//! Servers in JSON, which may have comments and trailing commas.

use std::fmt;

use anyhow::{Context as _, Result, ensure};
use indexmap::IndexMap;
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode},
};

use super::{Launch, config::Servers};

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
        let servers = root.object_value().and_then(|settings| settings.get(key));
        ensure!(
            servers.is_none_or(|servers| servers.object_value().is_some()),
            "`{key}` is not an object"
        );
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

impl Servers for JsonServers {
    fn entries(&self) -> IndexMap<String, Launch> {
        let entry = |property: CstObjectProp| {
            let launch = property
                .to_serde_value()
                .and_then(|value| serde_json::from_value(value).ok());
            Some((property.decoded_name()?, launch.unwrap_or_default()))
        };
        self.servers()
            .iter()
            .flat_map(CstObject::properties)
            .filter_map(entry)
            .collect()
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
        launch
            .env
            .iter()
            .for_each(|(variable, value)| put(&env, variable, value.as_str().into()));
        Ok(())
    }

    fn remove(&mut self, name: &str) {
        if let Some(entry) = self.servers().and_then(|servers| servers.get(name)) {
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
