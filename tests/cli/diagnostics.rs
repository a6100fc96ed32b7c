//! Each diagnostic code, as a user sees it.
//!
//! `diagnostics/CODE.txt` holds the files that cause one, each after a line `==> NAME`. The first is
//! the source. `shop.json` is always there. `INSTA_UPDATE=always` refreshes the snapshots.

use std::path::Path;

use tenon_compiler::Code;

use crate::support::*;

/// Writes the files, and gives the name of the first.
fn write_files<'t>(machine: &Machine, listing: &'t str) -> &'t str {
    let mut names = Vec::new();
    for file in listing.split("==> ").skip(1) {
        let (name, text) = file.split_once('\n').unwrap();
        machine.write(name, text);
        names.push(name);
    }
    names[0]
}

#[test]
fn every_code_has_an_input_that_causes_it_and_a_snapshot() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/diagnostics");
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(&folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();

    let mut api = shop();
    api["servers"] = json!([{"url": "https://shop.test"}]);
    let no_such_file = std::io::Error::from_raw_os_error(2).to_string();
    let mut uncaused = Vec::new();
    for code in Code::ALL.iter().map(|code| code.as_str()) {
        let machine = Machine::new();
        machine.write("shop.json", api.to_string());
        let listing = std::fs::read_to_string(folder.join(format!("{code}.txt"))).unwrap();
        let source = write_files(&machine, &listing);
        let said = machine.run(&["validate", source]).err;
        let said = said.replace(&no_such_file, "[the system's words]");
        if !said.contains(&format!("[{code}]")) {
            uncaused.push(format!("{code}: {said}"));
        }
        insta::assert_snapshot!(code, said);
    }
    assert!(uncaused.is_empty(), "{}", uncaused.join("\n"));
}
