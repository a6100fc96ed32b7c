//! Servers in TOML, as `[mcp_servers.NAME]`.

use std::fmt;

use anyhow::{Context as _, Result, anyhow, ensure};
use indexmap::IndexMap;
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

use super::{Launch, config::Servers};

const KEY: &str = "mcp_servers";

pub struct TomlServers(DocumentMut);

impl TomlServers {
    pub fn parse(text: &str) -> Result<Self> {
        // The library's own report quotes the line, which may hold a secret.
        let document: DocumentMut = text.parse().map_err(|fault: toml_edit::TomlError| {
            let before = fault
                .span()
                .and_then(|span| text.get(..span.start))
                .unwrap_or_default();
            anyhow!(
                "{} on line {}",
                fault.message(),
                before.matches('\n').count() + 1
            )
        })?;
        ensure!(
            document.get(KEY).is_none_or(Item::is_table_like),
            "`{KEY}` is not a table"
        );
        Ok(Self(document))
    }
}

impl Servers for TomlServers {
    fn entries(&self) -> IndexMap<String, Launch> {
        let servers = self
            .0
            .get(KEY)
            .and_then(Item::as_table_like)
            .into_iter()
            .flat_map(TableLike::iter);
        servers
            .map(|(name, entry)| (name.to_owned(), launch_of(entry)))
            .collect()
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
        launch
            .env
            .iter()
            .for_each(|(variable, value)| put(env, variable, value.into()));
        Ok(())
    }

    fn remove(&mut self, name: &str) {
        let removed = self
            .0
            .get_mut(KEY)
            .and_then(Item::as_table_like_mut)
            .and_then(|all| all.remove(name));
        // The library counts the comments above a header as the table's own.
        let above = removed
            .as_ref()
            .and_then(Item::as_table)
            .and_then(|table| table.decor().prefix());
        if let Some(comments) = above
            .and_then(RawString::as_str)
            .filter(|text| text.contains('#'))
        {
            self.0.set_trailing(format!(
                "{comments}{}",
                self.0.trailing().as_str().unwrap_or_default()
            ));
        }
    }
}

fn launch_of(entry: &Item) -> Launch {
    let args = entry
        .get("args")
        .and_then(Item::as_array)
        .into_iter()
        .flatten();
    let env = entry
        .get("env")
        .and_then(Item::as_table_like)
        .into_iter()
        .flat_map(TableLike::iter);
    Launch {
        command: entry
            .get("command")
            .and_then(Item::as_str)
            .unwrap_or_default()
            .to_owned(),
        args: args.filter_map(Value::as_str).map(str::to_owned).collect(),
        env: env
            .filter_map(|(name, value)| Some((name.to_owned(), value.as_str()?.to_owned())))
            .collect(),
    }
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
