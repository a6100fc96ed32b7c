//! The demo's last part: a price list is planned, applied, exported and undone.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_server::mcp::Client;

use super::ask;
use crate::ui;

/// The folder that the demo's server may read.
pub const FOLDER: &str = "files";
/// As a German spreadsheet saves it. The ERP has no `XYZ-1`.
const PRICES: &str =
    "Price list 2026\n\nSKU;Net price\nBRK-200;69,90 €\nBRK-300;1.250,00 €\nXYZ-1;5,00 €\n";
const APPLY_PRICES: &str = "const known = new Set((await api.list_products.all({})).map(p => p.sku)); \
    const rows = await files.rows('prices.csv', {columns: {SKU: 'text', 'Net price': 'number'}}); \
    for (const row of rows.filter(r => known.has(r.SKU))) \
    await api.update_product({sku: row.SKU, price: row['Net price']}); \
    return {unmatched: rows.filter(r => !known.has(r.SKU)).map(r => r.SKU)}";

pub fn write_into(demo_folder: &Path) -> std::io::Result<()> {
    let folder = demo_folder.join(FOLDER);
    std::fs::create_dir(&folder)?;
    std::fs::write(folder.join("prices.csv"), PRICES)
}

pub async fn apply_and_undo(client: &Client) -> Result<()> {
    ui::say(format_args!(
        "\nApply this price list. The plan shows old and new prices, and sends nothing.\n\n{}",
        PRICES.trim_end()
    ));
    let plan = planned(
        client,
        &json!({"title": "Prices 2026", "code": APPLY_PRICES}),
    )
    .await?;
    ask(client, "apply_changes", &json!({"plan": plan})).await?;

    ui::say("\nGive the accountant a workbook of the products.");
    let export = "return files.save('products.xlsx', await api.list_products.all({}))";
    ask(client, "run_read", &json!({"code": export})).await?;

    ui::say("\nIt was the wrong list. An undo is a plan too.");
    let undo = planned(client, &json!({"undo": plan})).await?;
    ask(client, "apply_changes", &json!({"plan": undo})).await?;
    Ok(())
}

/// The new plan's id.
async fn planned(client: &Client, arguments: &Value) -> Result<Value> {
    let answer: Value = ask(client, "plan_changes", arguments).await?.parse()?;
    Ok(answer["plan"].clone())
}
