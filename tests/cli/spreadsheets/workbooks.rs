//! Reading XLSX, XLS and ODS.

use std::io::{Cursor, Read, Write};

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook, Worksheet};

use super::{assert_says, office, rows_of};
use crate::support::*;

fn price_list() -> Value {
    json!({"columns": {"Code": "text", "Cost": "number", "From": "date"}})
}

/// A sheet of notes, and then one with a title, a header in row 3, and what `fill` adds.
fn book(fill: impl FnOnce(&mut Worksheet)) -> Workbook {
    let mut book = Workbook::new();
    book.add_worksheet()
        .write(0, 0, "Valid until further notice")
        .unwrap();
    let sheet = book.add_worksheet().set_name("Prices").unwrap();
    sheet.write(0, 0, "Price list").unwrap();
    sheet.write_row(2, 0, ["Code", "Cost", "From"]).unwrap();
    fill(sheet);
    book
}

fn bytes(mut book: Workbook) -> Vec<u8> {
    book.save_to_buffer().unwrap()
}

fn write_day(sheet: &mut Worksheet, row: u32, column: u16) {
    let day = ExcelDateTime::from_ymd(2026, 3, 25).unwrap();
    sheet
        .write_with_format(row, column, &day, &Format::new().set_num_format("d/m/yy"))
        .unwrap();
}

/// The same zip file, with `old` replaced in each of its parts.
fn edited(file: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut source = zip::ZipArchive::new(Cursor::new(file)).unwrap();
    let mut copy = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..source.len() {
        let mut part = source.by_index(index).unwrap();
        let mut text = String::new();
        part.read_to_string(&mut text).unwrap();
        copy.start_file(
            part.name().unwrap(),
            zip::write::SimpleFileOptions::default(),
        )
        .unwrap();
        copy.write_all(text.replace(old, new).as_bytes()).unwrap();
    }
    copy.finish().unwrap().into_inner()
}

#[test]
fn codes_formulas_and_dates_come_as_the_sheet_shows_them() {
    let file = bytes(book(|sheet| {
        sheet
            .write_with_format(3, 0, 7, &Format::new().set_num_format("000"))
            .unwrap();
        sheet
            .write(
                3,
                1,
                Formula::new("=0.1+0.2").set_result("0.30000000000000004"),
            )
            .unwrap();
        write_day(sheet, 3, 2);
        sheet.write(5, 0, 4_006_381_333_931_i64).unwrap();
        sheet.write(5, 1, "1.234,50").unwrap();
    }));
    let machine = office(json!([]));
    assert_eq!(
        rows_of(&machine, "p.xlsx", &file, &price_list())
            .ok()
            .json(),
        json!([
            {"Code": "007", "Cost": 0.3, "From": "2026-03-25"},
            {"Code": "4006381333931", "Cost": 1234.5, "From": null},
        ])
    );
    let untyped = rows_of(&machine, "p.xlsx", &file, &json!({})).ok().json();
    assert_eq!(
        untyped[0],
        json!({"Code": "007", "Cost": 0.3, "From": "2026-03-25"})
    );
}

/// A workbook with these numbers and formats down one column.
fn formatted(column: u16, cells: &[(f64, &str)]) -> Vec<u8> {
    bytes(book(|sheet| {
        for (row, (value, code)) in (3..).zip(cells) {
            let format = Format::new().set_num_format(*code);
            sheet
                .write_with_format(row, column, *value, &format)
                .unwrap();
        }
    }))
}

#[test]
fn a_number_that_is_read_as_text_has_what_its_format_shows() {
    let machine = office(json!([]));
    let cases = [
        (1234.0, r"000\-000", "001-234"),
        (1234.0, "00000-0000", "00000-1234"),
        (42.0, r#""A-"0000"#, "A-0042"),
        (1.1, "0.00", "1.10"),
        (0.07, "0%", "7%"),
        (-1234.5, "#,##0.00 [$€-407]", "-1234.50 €"),
        (4_006_381_333_931.0, "0.00E+00", "4006381333931"),
    ];
    let file = formatted(0, &cases.map(|(value, code, _)| (value, code)));
    let rows = rows_of(&machine, "p.xlsx", file, &price_list()).ok().json();
    for (index, (.., shown)) in cases.iter().enumerate() {
        assert_eq!(rows[index]["Code"], *shown);
    }
    for cell in [(1.234, "0.00"), (5_551_234.0, "[<=9999999]000-0000;0")] {
        let ran = rows_of(&machine, "p.xlsx", formatted(0, &[cell]), &price_list());
        assert_says(&ran, &["cell A4", "has a format"]);
    }
}

#[test]
fn formats_in_two_currencies_make_no_column_of_numbers() {
    let (machine, euros) = (office(json!([])), (5.0, "0.00 [$€-407]"));
    let mixed = formatted(1, &[euros, (6.0, "[$$-409]0.00")]);
    assert_says(
        &rows_of(&machine, "p.xlsx", mixed, &price_list()),
        &["`$6.00` in cell B5", "`5.00 €` in cell B4"],
    );
    let alike = formatted(1, &[euros, (6.125, "\"€\"0.00"), (7.0, "0.00")]);
    let rows = rows_of(&machine, "p.xlsx", alike, &price_list())
        .ok()
        .json();
    assert_eq!(rows[1]["Cost"], 6.125);
}

#[test]
fn of_two_sheets_that_fit_one_must_be_named() {
    let mut book = book(|sheet| _ = sheet.write(3, 0, "new").unwrap());
    let old = book.add_worksheet().set_name("Old").unwrap();
    old.write_row(0, 0, ["Code", "Cost", "From"])
        .unwrap()
        .write(1, 0, "old")
        .unwrap();
    let (machine, file, mut options) = (office(json!([])), bytes(book), price_list());
    assert_says(
        &rows_of(&machine, "p.xlsx", &file, &options),
        &["`Prices`, `Old`", "`sheet`"],
    );
    for (sheet, code) in [(json!("old"), "old"), (json!(2), "new")] {
        options["sheet"] = sheet;
        assert_eq!(
            rows_of(&machine, "p.xlsx", &file, &options).ok().json()[0]["Code"],
            code
        );
    }
    options["sheet"] = "Preise".into();
    assert_says(
        &rows_of(&machine, "p.xlsx", &file, &options),
        &["no such sheet", "`Prices`"],
    );
}

#[test]
fn a_cell_that_the_spreadsheet_spoiled_is_named() {
    let long_code = bytes(book(|sheet| _ = sheet.write(3, 0, 1.85e18).unwrap()));
    let dated_code = bytes(book(|sheet| {
        write_day(sheet, 3, 0);
        sheet.write(4, 0, "13-40").unwrap();
    }));
    let formula = bytes(book(|sheet| {
        _ = sheet
            .write(3, 1, Formula::new("=1+1").set_result("77"))
            .unwrap()
    }));
    let machine = office(json!([]));
    for (file, words) in [
        (long_code, ["cell A4", "format the column as text"]),
        (dated_code, ["cell A4", "format the column as text"]),
        (
            edited(&formula, "<v>77</v>", "<v/>"),
            ["cell B4", "no stored value"],
        ),
    ] {
        assert_says(&rows_of(&machine, "p.xlsx", file, &price_list()), &words);
    }
}

#[test]
fn files_from_libreoffice_read_alike_and_a_password_is_named() {
    let machine = office(json!([]));
    let fixture = |name: &str| {
        std::fs::read(format!(
            "{}/tests/cli/spreadsheets/{name}",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
    };
    for name in ["prices.xls", "prices.ods"] {
        assert_eq!(
            rows_of(&machine, name, fixture(name), &price_list())
                .ok()
                .json(),
            json!([
                {"Code": "007", "Cost": 1234.5, "From": "2026-03-25"},
                {"Code": "4711", "Cost": 2, "From": null},
            ])
        );
    }
    for name in ["locked.xlsx", "locked.xls", "locked.ods"] {
        assert_says(
            &rows_of(&machine, name, fixture(name), &price_list()),
            &["password"],
        );
    }
}

#[test]
fn a_damaged_or_oversized_workbook_is_refused() {
    let machine = office(json!([]));
    let mut file = bytes(book(|_| ()));
    for broken in [&file[..file.len() / 2], b"Code,Cost,From\n"] {
        assert_says(
            &rows_of(&machine, "p.xlsx", broken, &price_list()),
            &["damaged"],
        );
    }
    // The unpacked size is 24 bytes into an entry of the zip file's directory.
    let entry = file
        .windows(4)
        .rposition(|bytes| bytes == b"PK\x01\x02")
        .unwrap();
    file[entry + 24..entry + 28].copy_from_slice(&(300_u32 << 20).to_le_bytes());
    assert_says(
        &rows_of(&machine, "p.xlsx", file, &price_list()),
        &["256 MiB"],
    );
}

#[test]
fn an_ods_file_that_repeats_a_cell_without_end_is_refused() {
    let mut file = zip::ZipWriter::new(Cursor::new(Vec::new()));
    file.start_file("content.xml", zip::write::SimpleFileOptions::default())
        .unwrap();
    let xml = r#"<table:table><table:table-row table:number-rows-repeated="1000000">
        <table:table-cell table:number-columns-repeated="90" office:value-type="float" office:value="1"/>"#;
    file.write_all(xml.as_bytes()).unwrap();
    let file = file.finish().unwrap().into_inner();
    assert_says(
        &rows_of(&office(json!([])), "p.ods", file, &json!({})),
        &["256 MiB"],
    );
}
