//! Spreadsheets in and out.

mod folders;
mod reading;
mod saving;
mod workbooks;

use crate::support::*;

/// An API whose `/orders` gives `rows`, two to a page. Files are read from `in` and saved in `out`.
fn office(rows: Value) -> Machine {
    let machine = Machine::with(Api::start(move |request| {
        let rows = rows.as_array().unwrap();
        if request.path() != "/orders" {
            return Reply::json(
                json!({"id": 1, "lines": [{"sku": "A"}], "key": request.header("x-api-key")}),
            );
        }
        let page: usize = request.query()["page"]
            .as_str()
            .unwrap_or("1")
            .parse()
            .unwrap();
        let list = rows
            .chunks(2)
            .nth(page.saturating_sub(1))
            .unwrap_or_default();
        Reply::json(json!({"total": rows.len(), "list": list}))
    }));
    machine.add(&shop(), "");
    machine.write("in/notes.txt", "Prices from März");
    machine
        .run(&[
            "connector",
            "set",
            "api",
            "--files",
            "in",
            "--downloads",
            "out",
        ])
        .ok();
    machine
}

fn script(machine: &Machine, code: &str) -> Ran {
    machine.call("api", "run_read", json!({"code": code}))
}

/// `files.rows` of a file with these contents.
fn rows_of(machine: &Machine, name: &str, contents: impl AsRef<[u8]>, options: &Value) -> Ran {
    machine.write(format!("in/{name}"), contents);
    script(machine, &format!("return files.rows('{name}', {options})"))
}

#[track_caller]
fn assert_says(ran: &Ran, words: &[&str]) {
    let message = ran.error("SCRIPT_ERROR")["message"].to_string();
    let message: String = serde_json::from_str(&message).unwrap();
    assert!(
        words.iter().all(|word| message.contains(word)),
        "{words:?} in {message}"
    );
}
