//! Files written by each released format keep opening. The fixtures are never regenerated.

use std::path::Path;

use crate::support::*;

pub fn copy(from: &Path, machine: &Machine, to: &Path) {
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        match std::fs::read(entry.path()) {
            Ok(bytes) => drop(machine.write(to.join(entry.file_name()), bytes)),
            Err(_) => copy(&entry.path(), machine, &to.join(entry.file_name())),
        }
    }
}

/// A fixture's home, whose `erp` is at `http://erp.test`; the mock answers for it as the proxy.
fn home_of(fixture: &str) -> Machine {
    let order = json!({"code": 0, "data": {"customerName": "Sample Works", "status": 2, "totalPrice": 1, "items": []}});
    let machine = Machine::with(Api::start(move |_| Reply::json(order.clone())));
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/fixtures")
            .join(fixture),
        &machine,
        machine.home().parent().unwrap(),
    );
    machine
}

#[test]
fn format_1_profiles_bundles_logins_policies_and_logs_open() {
    let machine = home_of("format-1");
    assert_eq!(
        machine
            .call("erp", "get_order", json!({"order_id": "OD1"}))
            .ok()
            .json()["status"],
        "shipped"
    );
    let request = machine.api.only();
    assert_eq!(
        [
            &request.target,
            request.header("authorization"),
            request.header("tenant-id")
        ],
        ["http://erp.test/orders/OD1", "Bearer fixture-token", "7"]
    );
    machine
        .call(
            "erp",
            "cancel_order",
            json!({"order_id": "OD1", "reason": "r"}),
        )
        .error("PERMISSION_DENIED");
    assert_eq!(
        machine.run(&["audit", "verify", "--json"]).ok().json()["calls"],
        3
    );
    assert_eq!(
        machine
            .run(&["audit", "show", "--ticket", "T-1", "--json"])
            .json()["records"][0]["tool"],
        "cancel_order"
    );
}

#[test]
fn doctor_says_that_a_bundle_of_an_earlier_release_is_due_an_update() {
    let checks = home_of("format-1").run(&["doctor", "--json"]).json()["checks"].take();
    let mut checks = checks.as_array().unwrap().iter();
    let bundle = checks.find(|line| line["check"] == "bundle").unwrap();
    assert_eq!(bundle["status"], "warning");
    assert_eq!(bundle["fix"], "run `tenon connector update erp`");
}

#[test]
fn a_format_1_connector_and_its_cases_open() {
    assert_eq!(
        home_of("format-1")
            .run(&["test", "../source", "--json"])
            .ok()
            .json()["passed"],
        2
    );
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let machine = home_of("format-1");
    let settings = machine.home().join("profiles/default/profile.json");
    let newer = r#"{"format_version": 4}"#;
    machine.write("connector.yaml", "version: 2\nspec: x");
    machine
        .run(&["validate", "."])
        .fails_saying(&["upgrade Tenon"]);

    let mut bundle =
        zip::ZipWriter::new(std::fs::File::create(machine.folder().join("new.tenon")).unwrap());
    bundle
        .start_file("manifest.json", zip::write::SimpleFileOptions::default())
        .unwrap();
    std::io::Write::write_all(&mut bundle, newer.as_bytes()).unwrap();
    bundle.finish().unwrap();
    machine
        .run(&["tools", "new.tenon"])
        .fails_saying(&["upgrade Tenon"]);

    machine.write(&settings, newer);
    machine
        .run(&["connector", "add", "other", "--from", "../source"])
        .fails_saying(&["upgrade Tenon"]);
    assert_eq!(machine.read(&settings), newer);
}

#[test]
fn bundles_of_formats_2_and_3_open_and_one_that_needs_an_unknown_feature_does_not() {
    let machine = Machine::with(Api::start(|_| Reply::json(json!({"id": 1, "result": 21}))));
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    for fixture in ["format-2/erp.tenon", "format-3/erp.tenon"] {
        machine.write("erp.tenon", std::fs::read(fixtures.join(fixture)).unwrap());
        let doubled = machine.call("erp.tenon", "doubled", json!({}));
        assert_eq!(doubled.ok().json(), 42);
        assert_eq!(machine.api.last().json()["method"], "count");
    }

    let file = std::fs::File::create(machine.folder().join("later.tenon")).unwrap();
    let mut later = zip::ZipWriter::new(file);
    later
        .start_file("manifest.json", zip::write::SimpleFileOptions::default())
        .unwrap();
    let manifest = json!({"format_version": 2, "requires": ["telepathy"]});
    serde_json::to_writer(&mut later, &manifest).unwrap();
    later.finish().unwrap();
    machine
        .run(&["tools", "later.tenon"])
        .fails_saying(&["telepathy", "upgrade Tenon"]);
}

#[test]
fn a_sealed_setting_opens() {
    let machine = home_of("sealed-settings-1");
    machine.call("erp", "get_order", json!({})).ok();
    assert_eq!(machine.api.only().header("x-app-key"), "fixture-key");
}
