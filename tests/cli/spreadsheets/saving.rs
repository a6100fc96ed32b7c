//! `save_as`, `-o` and `files.save`.

use std::io::Read;

use super::{assert_says, office, script};
use crate::support::*;

fn numbered(count: u64) -> Value {
    (1..=count)
        .map(|id| json!({"id": id, "phone": format!("555-010{id}")}))
        .collect()
}

fn save_as(machine: &Machine, name: &str, select: &str) -> Ran {
    machine.call(
        "api",
        "call_read",
        json!({"name": "list_orders", "save_as": name, "select": select}),
    )
}

fn part_of(machine: &Machine, file: &str, part: &str) -> String {
    let file = std::fs::File::open(machine.folder().join(file)).unwrap();
    let mut text = String::new();
    zip::ZipArchive::new(file)
        .unwrap()
        .by_name(part)
        .unwrap()
        .read_to_string(&mut text)
        .unwrap();
    text
}

#[test]
fn a_file_of_rows_holds_every_page_and_is_on_record() {
    let machine = office(numbered(5));
    let saved = save_as(&machine, "ids.csv", "items[?id > `1`].{no: id}")
        .ok()
        .json();
    assert_eq!(saved["rows"], 4);
    assert_eq!(
        machine.read(saved["path"].as_str().unwrap()),
        "\u{feff}no\r\n2\r\n3\r\n4\r\n5\r\n"
    );
    let requests = machine.records(&["--tool", "list_orders"])[0]["requests"].to_string();
    assert!(
        requests.contains("SAVE ") && requests.contains("ids.csv"),
        "{requests}"
    );

    assert_eq!(
        save_as(&machine, "ids.json", "[].id").ok().json()["rows"],
        5
    );
    assert_eq!(machine.read("out/ids.json"), "[1,2,3,4,5]");
    let saved = machine
        .call_with("api", "list_orders", json!({}), &["-o", "all.TSV"])
        .ok()
        .json();
    assert_eq!(saved["rows"], 5);
    assert!(machine.read("all.TSV").ends_with("5\t555-0105\r\n"));
}

#[test]
fn a_list_that_is_short_makes_no_file() {
    let machine = Machine::with(Api::start(|request| {
        let is_first = request.query()["page"]
            .as_str()
            .is_none_or(|page| page == "1");
        Reply::json(json!({"total": 9, "list": if is_first { numbered(2) } else { json!([]) }}))
    }));
    machine.add(&shop(), "");
    let error = machine
        .call_with("api", "list_orders", json!({}), &["-o", "all.xlsx"])
        .error("UPSTREAM_ERROR");
    assert!(error["message"].to_string().contains("9"), "{error}");
    assert!(!machine.folder().join("all.xlsx").exists());
}

#[test]
fn a_handle_is_saved_only_if_it_holds_every_page() {
    let machine = office(numbered(150));
    let mut server = machine.serve(&["api"]);
    let mut saved = |all_pages: bool| {
        let first = server.call(
            "call_read",
            json!({"name": "list_orders", "all_pages": all_pages, "select": "nothing"}),
        );
        let arguments =
            json!({"handle": block(&first, 1)["handle"], "grep": "555", "save_as": "kept.csv"});
        block(&server.call("read_result", arguments), 0)
    };
    assert!(
        saved(false)["error"]["message"]
            .to_string()
            .contains("only a part")
    );
    assert_eq!(saved(true)["rows"], 150);
    assert_eq!(machine.read("out/kept.csv").lines().count(), 151);
}

#[test]
fn a_workbook_has_real_numbers_and_dates_and_keeps_text_as_text() {
    let row = r#"{"sku": "007", "name": "=1+1", "price": -12.5, "serial": 1850000000000000123, "version": "1.10",
        "amount": "99.90", "due": "2026-03-25", "at": "2026-03-25T08:30:00Z", "open": true, "tags": ["a", "b"],
        "maker": {"city": "苏州"}, "tax": {"__class__": "Decimal", "decimal": "1.5"}, "note": "<r>x</r>"}"#;
    let unset = json!({"sku": "8", "due": false, "maker": null, "open": false});
    let machine = office(json!([row.parse::<Value>().unwrap(), unset]));
    assert_eq!(save_as(&machine, "o.xlsx", "").ok().json()["rows"], 2);
    let read = script(&machine, "return files.rows('o.xlsx')").ok().json();
    assert_eq!(
        read[0],
        json!({"sku": "007", "name": "=1+1", "price": -12.5, "serial": "1850000000000000123", "version": "1.10",
            "amount": 99.9, "due": "2026-03-25", "at": "2026-03-25T08:30:00Z", "open": true, "tags": "a, b",
            "maker.city": "苏州", "tax": 1.5, "note": "<r>x</r>"})
    );
    assert_eq!(
        [&read[1]["due"], &read[1]["open"]],
        [&Value::Null, &json!(false)]
    );
    let sheet = part_of(&machine, "out/o.xlsx", "xl/worksheets/sheet1.xml");
    for wanted in [
        r#"state="frozen""#,
        r#"<autoFilter ref="A1:M3""#,
        "<v>46106</v>",
        "customWidth",
    ] {
        assert!(sheet.contains(wanted), "{wanted} in {sheet}");
    }
    assert!(!sheet.contains("<f>"));
    assert!(part_of(&machine, "out/o.xlsx", "xl/styles.xml").contains("<b/>"));
}

#[test]
fn codes_that_look_like_amounts_stay_text() {
    let rows = |amounts: [Value; 2]| {
        json!([
            {"cost_center": "4100.10", "priceList": "10.10", "network": "10.20", "rate": "1.10", "unitPrice": amounts[0]},
            {"cost_center": "4200.10", "priceList": "10.20", "network": "10.30", "rate": "1.1", "unitPrice": amounts[1]},
        ])
    };
    let given = rows([json!("2.50"), json!("3.25")]);
    let code = format!("await files.save('c.xlsx', {given}); return files.rows('c.xlsx')");
    assert_eq!(
        script(&office(json!([])), &code).ok().json(),
        rows([json!(2.5), json!(3.25)])
    );
}

#[test]
fn csv_guards_what_a_spreadsheet_would_run_and_reads_back_the_same() {
    let machine = office(json!([]));
    let texts = json!([
        "=1+1",
        "+49 30",
        "@x",
        "-2+3",
        "'=y",
        "-12.50",
        "a,\"b\"\nc"
    ]);
    let code = format!(
        "await files.save('t.csv', {texts}.map(text => ({{'=t': text, n: 0.1 + 0.2}})));
         return (await files.rows('t.csv')).map(row => row['=t'])"
    );
    assert_eq!(script(&machine, &code).ok().json(), texts);
    assert_eq!(
        machine.read("out/t.csv").replace(",0.3\r\n", "|"),
        "\u{feff}'=t,n\r\n'=1+1|'+49 30|'@x|'-2+3|''=y|-12.50|\"a,\"\"b\"\"\nc\"|"
    );
}

#[test]
fn text_is_saved_as_text_and_a_record_as_one_row() {
    let machine = office(json!([]));
    machine
        .call_with(
            "api",
            "run_read",
            json!({"code": "return 'A,1\\nB,2'"}),
            &["-o", "t.csv"],
        )
        .ok();
    assert_eq!(machine.read("t.csv"), "A,1\nB,2");
    script(
        &machine,
        "await files.save('a.md', '# Hi'); await files.save('a.json', {items: [1]})",
    )
    .ok();
    assert_eq!(
        [machine.read("out/a.md"), machine.read("out/a.json")],
        ["# Hi", r#"{"items":[1]}"#]
    );

    machine.log_in();
    machine
        .call_with(
            "api",
            "get_order",
            json!({"orderNo": "1"}),
            &["-o", "one.csv"],
        )
        .ok();
    assert_eq!(
        machine.read("one.csv"),
        "\u{feff}id,lines,key\r\n1,\"[{\"\"sku\"\":\"\"A\"\"}]\",***\r\n"
    );
}

#[test]
fn what_makes_no_table_makes_no_file_and_loses_no_reply() {
    let machine = office(numbered(1));
    assert_says(
        &script(&machine, "await files.save('a.xlsx', 'text')"),
        &["list of objects"],
    );
    assert_says(
        &script(&machine, "await files.save('a.xls', [{a: 1}])"),
        &[".xlsx"],
    );
    assert_says(
        &script(
            &machine,
            "await files.save('a.xlsx', [{a: 'x'.repeat(40000)}])",
        ),
        &["cell A2", "CSV"],
    );
    let error = save_as(&machine, "a.csv", "list[].id").error("VALIDATION_ERROR");
    assert!(error["details"]["shape"]["items"].is_array(), "{error}");
    assert_eq!(machine.folder().join("out").read_dir().unwrap().count(), 0);

    let ran = machine
        .call_with(
            "api",
            "run_write",
            json!({"code": "return 7"}),
            &["-o", "a.xlsx"],
        )
        .ok();
    assert!(
        ran.out.trim() == "7" && ran.err.contains("not_saved"),
        "{ran:?}"
    );
}

#[test]
fn an_export_that_takes_a_page_number_is_downloaded_once() {
    let machine = Machine::with(Api::start(|_| {
        Reply::bytes("application/vnd.ms-excel", *b"PK\x03\x04\xff")
    }));
    machine.add(&shop(), "");
    let saved = save_as(&machine, "export.xlsx", "").ok().json();
    assert!(saved["path"].as_str().unwrap().ends_with("export.xlsx"));
    assert_eq!(
        (&saved["bytes"], machine.api.requests().len()),
        (&json!(5), 1)
    );
}

#[test]
fn a_field_that_is_always_empty_keeps_its_column() {
    let machine = office(json!([{"id": 1, "a": {}, "b": {}}, {"id": 2, "a": {}, "b": {"c": 3}}]));
    save_as(&machine, "o.csv", "").ok();
    assert_eq!(
        machine.read("out/o.csv"),
        "\u{feff}id,a,b.c\r\n1,,\r\n2,,3\r\n"
    );
}
