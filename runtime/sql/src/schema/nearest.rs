//! The name that was probably meant, when the database does not know one in a statement.

use std::collections::HashSet;

use tenon_bundle::{sql::SqlStatement, text::nearest};

use super::catalog::Catalog;

/// No driver gives the unknown name apart from its `complaint`. It is the first word there that the
/// statement has too, and the schema does not.
pub fn nearest_name(
    catalog: &Catalog,
    statement: &SqlStatement,
    complaint: &str,
) -> Option<String> {
    let used: HashSet<String> = statement.names().map(str::to_lowercase).collect();
    let mut columns = Vec::new();
    for (table, own) in &catalog.tables {
        if used.contains(&table.name.to_lowercase()) {
            columns.extend(own.iter().map(|column| column.name.as_str()));
        }
    }
    let tables = Vec::from_iter(catalog.tables.iter().map(|(it, _)| it.written.as_str()));
    let mut words = complaint.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.find_map(|word| {
        let is_known = columns.contains(&word) || tables.contains(&word);
        if is_known || !used.contains(&word.to_lowercase()) {
            return None;
        }
        let meant = nearest(word, columns.iter().chain(&tables).copied())?;
        Some(format!("did you mean `{meant}`?"))
    })
}
