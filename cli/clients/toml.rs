//! Servers in TOML, as `[mcp_servers.NAME]`.

use std::fmt;

use anyhow::{Context as _, Result, bail, ensure};
use indexmap::IndexMap;
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

use super::{Launch, config::ServerEntries};

const KEY: &str = "mcp_servers";

pub struct TomlServers(DocumentMut);

impl TomlServers {
    pub fn parse(text: &str) -> Result<Self> {
        let document = match text.parse::<DocumentMut>() {
            Ok(document) => document,
            // The library's own report quotes the line, which may hold a secret.
            Err(fault) => {
                let start = fault.span().unwrap_or_default().start;
                let before = text.get(..start).unwrap_or_default();
                let line = before.matches('\n').count() + 1;
                bail!("{} on line {line}", fault.message());
            }
        };
        ensure!(
            document.get(KEY).is_none_or(Item::is_table_like),
            "`{KEY}` is not a table"
        );
        Ok(Self(document))
    }
}

impl ServerEntries for TomlServers {
    fn entries(&self) -> IndexMap<String, Launch> {
        let mut entries = IndexMap::new();
        if let Some(servers) = self.0.get(KEY).and_then(Item::as_table_like) {
            for (name, entry) in servers.iter() {
                entries.insert(name.to_owned(), launch_of(entry));
            }
        }
        entries
    }

    fn set(&mut self, name: &str, launch: &Launch) -> Result<()> {
        let mut headerless = Table::new();
        headerless.set_implicit(true);
        let servers = self.0.entry(KEY).or_insert(headerless.into());
        // An inline table can hold only values.
        let empty = if servers.is_table() {
            Table::new().into()
        } else {
            InlineTable::new().into()
        };
        let entry = table(table(servers)?.entry(name).or_insert(empty))?;
        put(entry, "command", launch.command.as_str().into());
        put(entry, "args", Array::from_iter(&launch.args).into());
        let env = table(entry.entry("env").or_insert(InlineTable::new().into()))?;
        for (variable, value) in &launch.env {
            put(env, variable, value.into());
        }
        Ok(())
    }

    fn remove(&mut self, name: &str) {
        let Some(servers) = self.0.get_mut(KEY).and_then(Item::as_table_like_mut) else {
            return;
        };
        // The library counts the comments above a header as the table's own.
        if let Some(Item::Table(removed)) = servers.remove(name)
            && let Some(above) = removed.decor().prefix().and_then(RawString::as_str)
            && above.contains('#')
        {
            let trailing = self.0.trailing().as_str().unwrap_or_default();
            self.0.set_trailing(format!("{above}{trailing}"));
        }
    }
}

fn launch_of(entry: &Item) -> Launch {
    let mut launch = Launch::default();
    if let Some(command) = entry.get("command").and_then(Item::as_str) {
        launch.command = command.to_owned();
    }
    if let Some(args) = entry.get("args").and_then(Item::as_array) {
        let words = args.iter().filter_map(Value::as_str);
        launch.args = words.map(str::to_owned).collect();
    }
    if let Some(env) = entry.get("env").and_then(Item::as_table_like) {
        for (name, value) in env.iter() {
            if let Some(value) = value.as_str() {
                launch.env.insert(name.to_owned(), value.to_owned());
            }
        }
    }
    launch
}

fn table(item: &mut Item) -> Result<&mut dyn TableLike> {
    item.as_table_like_mut()
        .context("the entry is not made of tables")
}

/// Keeps the comments around a value that is replaced.
fn put(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, value.into())),
    }
}

impl fmt::Display for TomlServers {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
