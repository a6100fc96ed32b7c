//! Files of text, as people save them.

use super::{assert_says, office, rows_of, script};
use crate::support::*;

fn price_list() -> Value {
    json!({"columns": {"Code": "text", "Cost": "number", "From": "date"}})
}

/// Reads each list of cells as one column of `kind`. Gives its values, or the error's message.
fn columns_read(kind: &str, columns: &[&[&str]]) -> Vec<Value> {
    let machine = office(json!([]));
    for (index, cells) in columns.iter().enumerate() {
        machine.write(
            format!("in/{index}.tsv"),
            format!("V\n{}", cells.join("\n")),
        );
    }
    let code = format!(
        "const read = i => files.rows(i + '.tsv', {{columns: {{V: '{kind}'}}}});
         return Promise.all(Array.from({{length: {}}}, (_, i) => read(i).then(rows => rows.map(r => r.V), e => e.message)))",
        columns.len()
    );
    serde_json::from_value(script(&machine, &code).ok().json()).unwrap()
}

#[test]
fn a_price_list_reads_alike_however_it_was_saved() {
    let machine = office(json!([]));
    let clean = "Code,Cost,From\n007,1234.5,2026-03-25\nMüller,2,\n";
    let tabbed = format!("\u{feff}{}", clean.replace(',', "\t"));
    let utf16 = Vec::from_iter(tabbed.encode_utf16().flat_map(u16::to_le_bytes));
    let others = [
        clean,
        "\u{feff}code ;COST;From\r\n007;1.234,50 €;25.03.2026\r\n;;\r\nMüller;2;\r\n\r\n",
        "sep=|\rFrom|Note|Code|Cost\r2026年3月25日|a,b;c|007|１２３４.５\r||Mu\u{308}ller|2",
        "Prices 2026\n\nCode,Cost,From,\n\"=\"\"007\"\"\",\"$1,234.50\",3/25/2026,\n Müller ,2.0,,\nTotal,1236.5,,\n",
    ];
    let expected = json!([
        {"Code": "007", "Cost": 1234.5, "From": "2026-03-25"},
        {"Code": "Müller", "Cost": 2, "From": null},
    ]);
    for contents in others
        .map(str::as_bytes)
        .into_iter()
        .chain([utf16.as_slice()])
    {
        assert_eq!(
            rows_of(&machine, "p.xls", contents, &price_list())
                .ok()
                .json(),
            expected
        );
    }
}

#[test]
fn a_column_tells_how_its_numbers_are_written() {
    let cases: [(&[&str], Value); 7] = [
        (&["1,234", "2.5"], json!([1234, 2.5])),
        (&["1,234", "2,5"], json!([1.234, 2.5])),
        (&["1.234", "1.000.000"], json!([1234, 1_000_000])),
        (
            &["1\u{a0}234,5", "12,-", "0,125"],
            json!([1234.5, 12, 0.125]),
        ),
        (
            &["CHF 1'234.50", "12,34,567.5", ".5"],
            json!([1234.5, 1_234_567.5, 0.5]),
        ),
        (
            &["(5)", "5-", "−5", "-$5", "+5", "1.5E+03"],
            json!([-5, -5, -5, -5, 5, 1500]),
        ),
        (&["19%", "7,5 %"], json!([0.19, 0.075])),
    ];
    let (cells, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    assert_eq!(columns_read("number", &cells), expected);
}

#[test]
fn a_column_tells_how_its_dates_are_written() {
    let spellings = [
        "2026/3/25",
        "20260325",
        "25 Mar 2026",
        "March 25th, 2026",
        "25. März 2026",
        "25-Mar-26",
        "46106",
        "二〇二六年三月二十五日",
        "2026-03-25 00:00:00",
    ];
    let cases: [(&[&str], Value); 5] = [
        (&spellings, vec!["2026-03-25"; spellings.len()].into()),
        (
            &["03/04/2026", "25/04/2026"],
            json!(["2026-04-03", "2026-04-25"]),
        ),
        (
            &["03/04/2026", "4/25/2026 2:30 PM"],
            json!(["2026-03-04", "2026-04-25T14:30:00"]),
        ),
        (&["05.05.2026"], json!(["2026-05-05"])),
        (
            &["2026-03-25T08:00:00+02:00", "2026年3月25日 下午2:30"],
            json!(["2026-03-25T08:00:00+02:00", "2026-03-25T14:30:00"]),
        ),
    ];
    let (cells, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    assert_eq!(columns_read("date", &cells), expected);
}

#[test]
fn a_cell_that_is_open_or_of_another_type_is_named_with_the_way_out() {
    let cases: [(&str, &[&str], [&str; 2]); 11] = [
        (
            "number",
            &["2", "1,234"],
            ["`1,234` in cell A3", "decimal: \",\""],
        ),
        (
            "number",
            &["1,5", "", "2.5"],
            ["`2.5` in cell A4", "`1,5` in cell A2"],
        ),
        (
            "number",
            &["$5", "€5"],
            ["`€5` in cell A3", "`$5` in cell A2"],
        ),
        ("number", &["ABC123"], ["is not a number", "\"text\""]),
        ("number", &["5 CR"], ["is not a number", "cell A2"]),
        ("number", &["#DIV/0!"], ["a spreadsheet's error", "cell A2"]),
        ("date", &["03/04/2026"], ["`03/04/2026`", "dates: \"dmy\""]),
        (
            "date",
            &["25/04/2026", "04/25/2026"],
            ["cell A3", "cell A2"],
        ),
        ("date", &["2026-02-30"], ["is not a date", "cell A2"]),
        ("date", &["7"], ["is not a date", "cell A2"]),
        (
            "text",
            &["4,00638E+12"],
            ["cell A2", "format the column as text"],
        ),
    ];
    for (kind, cells, words) in cases {
        let said = columns_read(kind, &[cells]).remove(0);
        assert!(
            words
                .iter()
                .all(|word| said.as_str().is_some_and(|said| said.contains(word))),
            "{said}"
        );
    }
}

#[test]
fn an_option_settles_what_the_file_leaves_open() {
    let machine = office(json!([]));
    let file = b"Code;Cost;From\nM\xfcller;1,234;03/04/2026\n";
    let mut options = price_list();
    assert_says(
        &rows_of(&machine, "p.csv", file, &options),
        &["line 2", "`encoding`"],
    );
    options["encoding"] = "windows-1252".into();
    options["decimal"] = ",".into();
    options["dates"] = "dmy".into();
    assert_eq!(
        rows_of(&machine, "p.csv", file, &options).ok().json(),
        json!([{"Code": "Müller", "Cost": 1.234, "From": "2026-04-03"}])
    );
    let against = rows_of(&machine, "p.csv", "Code;Cost;From\nA;2.5;\n", &options);
    assert_says(&against, &["cell B2", "`decimal`"]);
    assert_says(
        &rows_of(&machine, "p.csv", file, &json!({"colums": {}})),
        &["`colums`", "`columns`"],
    );
}

#[test]
fn a_broken_file_is_refused_rather_than_misread() {
    let machine = office(json!([]));
    let cases = [
        (
            "List\nCode;Price;From\nA;1;\n",
            "no column `Cost`. Its headers are `Code`, `Price`, `From`",
        ),
        (
            "Code,Cost,From\r\n\r\nA,1,\r\nB,1,234.50,\r\n",
            "row 4 has more fields",
        ),
        (
            "Code,Cost,From\nA,1,\n\"B,2,\nC,3,\n",
            "row 3 is never closed",
        ),
        ("Code,Cost,From,Cost\nA,1,,2\n", "cell D1"),
        ("<html><table></table></html>", "web page"),
        ("C\0o\0d\0e\0", "`encoding`"),
        ("", "empty"),
    ];
    for (contents, words) in cases {
        assert_says(
            &rows_of(&machine, "p.csv", contents, &price_list()),
            &["p.csv", words],
        );
    }
}

#[test]
fn without_columns_every_cell_is_text_and_what_is_left_out_is_said() {
    let machine = office(json!([]));
    let ran = rows_of(
        &machine,
        "p.csv",
        "Stock\nCode;Qty;Qty;\n007;1,5;2;x\nTotal;9;;\n",
        &json!({}),
    )
    .ok();
    assert_eq!(
        ran.json(),
        json!([
            {"Code": "007", "Qty": "1,5", "Qty (C)": "2", "D": "x"},
            {"Code": "Total", "Qty": "9", "Qty (C)": null, "D": null},
        ])
    );
    assert!(
        ran.err.contains("Row 2 was taken for the header"),
        "{ran:?}"
    );
    let ran = rows_of(
        &machine,
        "p.csv",
        "Code,Qty\nA,1\nB,2\nTotal,3\n",
        &json!({}),
    )
    .ok();
    assert_eq!(
        ran.json(),
        json!([{"Code": "A", "Qty": "1"}, {"Code": "B", "Qty": "2"}])
    );
    assert!(ran.err.contains("Row 4 holds the totals"), "{ran:?}");
}

#[test]
fn a_file_past_the_limits_is_refused() {
    let machine = office(json!([]));
    let long = format!("V\n{}", "1\n".repeat(1_000_001));
    assert_says(
        &rows_of(&machine, "long.csv", long, &json!({})),
        &["1000000 rows"],
    );
    let big = std::fs::File::create(machine.folder().join("in/big.csv")).unwrap();
    big.set_len((256 << 20) + 1).unwrap();
    assert_says(
        &script(&machine, "return files.rows('big.csv')"),
        &["256 MiB"],
    );
}

#[test]
fn dashes_for_the_cents_make_no_negative_price() {
    let cells = ["65,--", "CHF 1'200.––", "12,—", "5-"];
    let read = columns_read("number", &cells.each_ref().map(std::slice::from_ref));
    assert_eq!(json!(read), json!([[65], [1200], [12], [-5]]));
}

#[test]
fn subtotals_and_a_rounded_total_are_left_out() {
    let machine = office(json!([]));
    let list = "Code;Cost\nA;1.01\nB;2.01\nSubtotal;3.02\nTotal Oil;4.01\nD;5\nSouth Total;9.01\nTotal;12.02";
    let ran = rows_of(
        &machine,
        "p.csv",
        list,
        &json!({"columns": {"Code": "text", "Cost": "number"}}),
    )
    .ok();
    let rows = ran.json();
    let codes = Vec::from_iter(rows.as_array().unwrap().iter().map(|row| &row["Code"]));
    assert_eq!(codes, ["A", "B", "Total Oil", "D"]);
    assert!(ran.err.contains("3 rows, from row 4 to row 8"), "{ran:?}");
}

#[test]
fn ditto_marks_do_not_swallow_a_row() {
    let list = "Code;Name;Cost\nA;Pipe;5\nB;\";6\nC;\";7\n";
    let error = rows_of(&office(json!([])), "p.csv", list, &json!({})).error("SCRIPT_ERROR");
    assert!(
        error["message"].to_string().contains("opens in row 3"),
        "{error}"
    );
}

#[test]
fn a_total_is_known_by_its_sum_and_not_by_its_name_alone() {
    let machine = office(json!([]));
    for (list, count) in [
        ("Day;Code;Cost\nMon;A;1\nMon;B;2\nMon;Total;3", 2),
        ("Code;Cost\nA;100\nB;250\n;350", 2),
        ("Code;Cost\nBasic;4.99\nPlus;4.99\nTotal Care;9.99", 3),
        ("Code;Cost\nShell;100\nTotal;100\nEsso;50", 3),
    ] {
        let rows = rows_of(&machine, "p.csv", list, &json!({})).ok().json();
        assert_eq!(rows.as_array().unwrap().len(), count, "{list}");
    }
}
