//! The audit log: what it holds, and what it shows when it is changed.

use std::{
    fs::File,
    io::Read,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use crate::support::*;

fn audited() -> Machine {
    let machine = Machine::new();
    machine.add(&shop(), "");
    machine
}

fn log_file(machine: &Machine) -> PathBuf {
    let files = machine
        .home()
        .join("profiles/default/audit")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
        .max()
        .unwrap()
}

#[test]
fn calls_and_refusals_are_recorded_without_values_unless_asked() {
    let machine = audited();
    machine.policy("default_role: r\nroles: {r: {allow: 'effect=read'}}");
    machine
        .call_with(
            "api",
            "get_order",
            json!({"orderNo": "OD-private"}),
            &["--ticket", "T-1"],
        )
        .ok();
    machine
        .call("api", "cancel_order", json!({}))
        .error("PERMISSION_DENIED");
    let all = machine.records(&[]);
    let facts = |record: &Value| {
        json!([
            record["subject"],
            record["role"],
            record["ticket"],
            record["requests"],
            record["decision"],
            record["rule"],
            record["outcome"],
            record["status"]
        ])
    };
    assert_eq!(
        facts(&all[0]),
        json!([
            "local",
            "r",
            "T-1",
            [format!("GET {}/orders/{{orderNo}}", machine.api.url)],
            "allow",
            "allow: effect=read",
            "ok",
            200
        ])
    );
    assert_eq!(
        facts(&all[1]),
        json!([
            "local",
            "r",
            null,
            [],
            "deny",
            "no rule allows it",
            "PERMISSION_DENIED",
            null
        ])
    );
    assert!(!machine.stored_text().contains("OD-private"));

    machine.policy("audit: {arguments: true}");
    machine
        .call("api", "get_order", json!({"orderNo": "OD-wanted"}))
        .ok();
    assert_eq!(
        machine.records(&["--tool", "get_*", "--limit", "1"])[0]["arguments"],
        json!({"orderNo": "OD-wanted"})
    );
}

#[test]
fn a_write_is_on_record_before_it_is_sent_or_is_not_sent() {
    let machine = Machine::with(Api::start(|_| Reply::silence()));
    machine.add(&shop(), "");
    let mut call = machine
        .command(&["call", "api", "cancel_order"])
        .spawn()
        .unwrap();
    while machine.api.requests().is_empty() && call.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    call.kill().unwrap();
    call.wait().unwrap();
    assert_eq!(machine.records(&[])[0]["outcome"], "sending");

    let folder = machine.home().join("profiles/default/audit");
    std::fs::remove_dir_all(&folder).unwrap();
    machine.write(&folder, "a file in the folder's place");
    machine
        .call("api", "cancel_order", json!({}))
        .error("SERVICE_UNAVAILABLE");
    assert_eq!(machine.api.requests().len(), 1);
}

#[test]
fn verify_finds_a_changed_or_removed_record_and_forgives_a_torn_one() {
    let machine = audited();
    for _ in 0..3 {
        machine.call("api", "list_orders", json!({})).ok();
    }
    let file = log_file(&machine);
    let whole = machine.read(&file);
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    for (text, words) in [
        (
            whole.replacen("list_orders", "get_order", 1),
            ":1: the record was changed",
        ),
        ([lines[0], lines[2]].concat(), ":2: a record before"),
        (lines[1..].concat(), ":1: a record before"),
    ] {
        machine.write(&file, text);
        machine.run(&["audit", "verify"]).fails_saying(&[words]);
    }
    machine.write(&file, format!("{whole}{{\"format_ver"));
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(
        machine.run(&["audit", "verify", "--json"]).ok().json()["calls"],
        4
    );
}

#[test]
fn retention_removes_old_days_and_the_chain_still_holds() {
    let machine = audited();
    machine.call("api", "list_orders", json!({})).ok();
    let old = log_file(&machine).with_file_name("2020-01-01.jsonl");
    std::fs::rename(log_file(&machine), &old).unwrap();
    machine.policy("audit: {retention_days: 30}");
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(
        (
            old.exists(),
            &machine.run(&["audit", "verify", "--json"]).ok().json()["records"]
        ),
        (false, &json!(1))
    );
}

#[test]
fn evidence_holds_the_policy_and_manifest_of_the_time() {
    let machine = audited();
    for ticket in ["T-1", "T-2"] {
        machine.policy(&format!("bulk_limit: 25 # in force for {ticket}"));
        machine
            .call_with("api", "cancel_order", json!({}), &["--ticket", ticket])
            .ok();
    }
    machine
        .run(&["audit", "evidence", "T-1", "-o", "T-1.zip"])
        .ok();
    let file = std::fs::File::open(machine.folder().join("T-1.zip")).unwrap();
    let mut archive = zip::ZipArchive::new(file).unwrap();
    let mut text = String::new();
    for index in 0..archive.len() {
        archive
            .by_index(index)
            .unwrap()
            .read_to_string(&mut text)
            .unwrap();
    }
    assert!(
        ["cancel_order", "in force for T-1", "contents_sha256"]
            .iter()
            .all(|words| text.contains(words))
            && !text.contains("T-2"),
        "{text}"
    );
}

#[test]
fn eight_processes_leave_eight_thousand_calls_that_verify() {
    let machine = audited();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let mut server = machine.serve(&["api"]);
                (0..1000)
                    .for_each(|_| assert_eq!(server.ask("list_orders", json!({}))["done"], true));
            });
        }
    });
    assert_eq!(
        machine.run(&["audit", "verify", "--json"]).ok().json()["calls"],
        8000
    );
}

#[test]
fn a_changed_or_removed_copy_of_the_policy_or_manifest_is_found() {
    let machine = audited();
    machine.policy("default_role: r\nroles: {r: {allow: '*'}}");
    machine
        .call_with("api", "list_orders", json!({}), &["--ticket", "T-1"])
        .ok();
    for kind in ["policies", "manifests"] {
        let folder = machine.home().join("profiles/default/audit").join(kind);
        let copy = folder.read_dir().unwrap().next().unwrap().unwrap().path();
        let original = machine.read(&copy);
        machine.write(&copy, format!("{original} "));
        machine
            .run(&["audit", "verify"])
            .fails_saying(&[kind, "this copy was changed"]);
        machine
            .run(&["audit", "evidence", "T-1", "-o", "T-1.zip"])
            .fails_saying(&[kind, "was changed"]);
        assert!(!machine.folder().join("T-1.zip").exists());
        std::fs::remove_file(&copy).unwrap();
        machine
            .run(&["audit", "verify"])
            .fails_saying(&[kind, "this copy was removed"]);
        machine.write(&copy, original);
        machine.run(&["audit", "verify"]).ok();
    }
}

#[test]
fn a_log_that_another_process_holds_stops_a_write_but_not_the_server() {
    let machine = audited();
    let lock = machine.write(machine.home().join("profiles/default/audit/lock"), "");
    let lock = File::open(lock).unwrap();
    lock.lock().unwrap();
    let mut server = machine.serve(&["api"]);
    let call = server.begin("tools/call", json!({"name": "cancel_order"}));
    assert_eq!(server.request("ping", json!({}))["id"], call + 1);
    let error = block(&server.receive()["result"], 0)["error"].take();
    assert_eq!(error["code"], "SERVICE_UNAVAILABLE", "{error}");
    assert!(machine.api.requests().is_empty());

    drop(lock);
    assert_eq!(server.ask("cancel_order", json!({})), json!({"done": true}));
}

#[test]
fn a_record_waits_its_turn_for_as_long_as_others_are_adding_theirs() {
    let machine = audited();
    let mut server = machine.serve(&["api"]);
    server.ask("list_orders", json!({}));
    let lock = File::open(machine.home().join("profiles/default/audit/lock")).unwrap();
    lock.lock().unwrap();
    let log = File::options()
        .write(true)
        .open(log_file(&machine))
        .unwrap();

    server.begin("tools/call", json!({"name": "list_orders"}));
    for _ in 0..40 {
        log.set_modified(SystemTime::now()).unwrap();
        std::thread::sleep(Duration::from_millis(100));
    }
    drop(lock);
    server.receive();
    assert_eq!(machine.records(&[]).len(), 2);
}

#[test]
fn removing_a_connector_records_that_its_login_went() {
    let machine = audited();
    machine.log_in();
    machine.run(&["connector", "remove", "api"]).ok();
    let last = machine.records(&[]).pop().unwrap();
    assert_eq!(last["event"], "logout");
    assert_eq!(last["connector"], "api");
    machine.run(&["audit", "verify"]).ok();
    // Logins alone are not worth a question.
    machine.run(&["profile", "remove", "default"]).ok();
}
