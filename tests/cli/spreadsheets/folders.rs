//! Which files a script reaches, and where new ones go.

use super::{assert_says, office, script};
use crate::support::*;

#[test]
fn a_script_lists_and_reads_its_folders_and_each_use_is_on_record() {
    let machine = office(json!([]));
    machine.write("in/2026/a.csv", "a\n1\n");
    machine.write("in/.env", "KEY=1");
    let code = "const names = async folder => (await files.list(folder)).map(file => file.name.replace('\\\\', '/'));
                return [await names(), await names('2026'), await files.text('notes.txt')]";
    assert_eq!(
        script(&machine, code).ok().json(),
        json!([["2026", "notes.txt"], ["2026/a.csv"], "Prices from März"])
    );
    let read = machine.records(&["--tool", "files.text"]).remove(0);
    assert_eq!(
        read["parent"],
        machine.records(&["--tool", "run_read"])[0]["call_id"]
    );
    assert!(read["requests"][0].as_str().unwrap().ends_with("notes.txt"));
}

#[test]
fn nothing_outside_the_folders_is_read_and_nothing_is_overwritten() {
    let machine = office(json!([]));
    let private = machine.write("private.csv", "secret");
    machine.write("in/.env", "secret");
    #[cfg(unix)]
    std::os::unix::fs::symlink(&private, machine.folder().join("in/link.csv")).unwrap();
    for name in [
        "../private.csv",
        private.to_str().unwrap(),
        "link.csv",
        ".env",
    ] {
        assert_says(
            &script(&machine, &format!("return files.text({})", json!(name))),
            &["that Tenon may read"],
        );
    }
    machine.write("out/notes.txt", "mine");
    script(
        &machine,
        "await files.save('notes.txt', 'new'); await files.save('../up.txt', 'new')",
    )
    .ok();
    let saved =
        ["notes.txt", "notes-2.txt", "up.txt"].map(|name| machine.read(format!("out/{name}")));
    assert_eq!(saved, ["mine", "new", "new"]);
    assert_says(
        &script(&machine, "return files.text('notes.txt')"),
        &["several folders"],
    );
}

#[test]
fn tenons_home_stays_closed_inside_a_folder_that_is_open() {
    let machine = office(json!([]));
    machine.policy("default_role: r\nroles: {r: {allow: '*'}}");
    let code = json!({"code": "return files.text('home/profiles/default/policy.yaml')"});
    assert_says(
        &machine.call_with("api", "run_read", code, &["--files", ".."]),
        &["that Tenon may read"],
    );
}

#[test]
fn a_role_with_redactions_saves_redacted_rows_and_reads_no_other_roles_files() {
    let machine = office(json!([{"id": 1, "phone": "555-0100"}]));
    let export = json!({"name": "list_orders", "save_as": "all.csv"});
    machine.call("api", "call_read", export.clone()).ok();
    machine.policy("default_role: clerk\nroles: {clerk: {allow: '*', redact: phone}}");
    let read = |name: &str| {
        let code = json!({"code": format!("return files.rows('{name}')")});
        machine.call_with("api", "run_read", code, &["--files", "."])
    };
    assert_says(&read("out/all.csv"), &["that Tenon may read"]);
    machine.call("api", "call_read", export).ok();
    assert_eq!(
        read("all.csv").ok().json(),
        json!([{"id": "1", "phone": "[redacted]"}])
    );
    assert!(
        machine
            .read("out/role-clerk/all.csv")
            .contains("[redacted]")
    );
}

#[test]
fn with_no_folder_set_files_go_to_the_profile_and_the_instructions_say_so() {
    let machine = Machine::new();
    machine.add(&shop(), "");
    let saved = script(&machine, "return files.save('a.csv', [{a: 1}])")
        .ok()
        .json();
    let folder = machine
        .home()
        .join("profiles")
        .join("default")
        .join("files");
    assert_eq!(saved, json!({"path": folder.join("a.csv"), "rows": 1}));
    let mut server = Mcp::start(machine.command(&["serve", "api"]));
    let greeting = server.request("initialize", hello("2025-06-18", json!({})));
    let instructions = greeting["result"]["instructions"].as_str().unwrap();
    assert!(
        instructions.contains(folder.to_str().unwrap()),
        "{instructions}"
    );
}

#[test]
fn a_connectors_script_has_no_files() {
    let machine = office(json!([]));
    let tool = "tools:\n  peek: {description: Peek., uses: {list: GET /orders}, script: \"return files.text('notes.txt')\"}";
    let ran = machine.call_with(
        machine.connector(&shop(), tool),
        "peek",
        json!({}),
        &["--files", "in"],
    );
    assert_says(&ran, &["cannot use `files`"]);
}

#[test]
fn an_upload_takes_no_file_that_a_script_may_not_read() {
    let machine = Machine::new();
    let file = body(
        "application/pdf",
        json!({"type": "string", "format": "binary"}),
    );
    machine.add(
        &spec(json!({"/f": {"put": {"operationId": "send", "requestBody": file}}})),
        "",
    );
    let above_home = machine.home().parent().unwrap().to_owned();
    let send = |path: std::path::PathBuf| {
        machine.write(&path, "words");
        let flags = ["--files", above_home.to_str().unwrap()];
        machine.call_with("api", "send", json!({"body": {"path": path}}), &flags)
    };
    for closed in [
        above_home.join(".env"),
        above_home.join(".ssh/id"),
        machine.home().join("note"),
    ] {
        send(closed).error("VALIDATION_ERROR");
    }
    send(above_home.join("note")).ok();
    assert_eq!(machine.api.only().text(), "words");
}
