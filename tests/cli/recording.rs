//! Recorded cases are short, and replay with no network.

use crate::support::*;

const SPEC_URL: &str = "http://erp.test/spec.json?key=k-77";

/// Its connector's spec is a URL, and its API lists 50 orders.
fn machine() -> Machine {
    let machine = Machine::with(Api::start(|request| {
        if request.target.contains("spec.json") {
            return Reply::json(shop());
        }
        let order = |id| json!({"id": id, "total": "1.10", "lines": [{"sku": "A", "count": 2}]});
        Reply::json((0..50).map(order).collect())
    }))
    .env("TENON_TOKEN", TOKEN);
    let connector = format!(
        "name: api\nspec: {SPEC_URL}\nbase_url: {}\n",
        machine.api.url
    );
    machine.write("connector.yaml", connector);
    machine
}

#[test]
fn a_recording_has_a_line_for_each_row_and_keeps_its_spec() {
    let machine = machine();
    machine.run(&["test", ".", "--record", "list_orders"]).ok();
    let case = machine.read("tests/list_orders.json");
    assert!((100..130).contains(&case.lines().count()), "{case}");
    assert!(!machine.read("tests/spec/index.json").contains("k-77"));

    let before = machine.api.requests().len();
    let replayed = machine.run(&["test", "."]).ok();
    assert!(replayed.out.ends_with("1 case, 0 failed.\n"));
    assert!(!replayed.err.contains("downloaded"), "{replayed:?}");
    assert_eq!(machine.api.requests().len(), before);

    machine.run(&["test", ".", "--spec", SPEC_URL]).ok();
    assert_eq!(machine.api.requests().len(), before + 1);

    std::fs::remove_dir_all(machine.folder().join("tests/spec")).unwrap();
    let replayed = machine.run(&["test", "."]).ok();
    assert!(replayed.err.contains("the spec was downloaded"));
}

#[test]
fn stored_copies_of_a_spec_keep_opening_and_newer_ones_are_refused() {
    let machine = Machine::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/spec-copies-1");
    machine.run(&["test", fixture]).ok();
    assert!(machine.api.requests().is_empty());

    machine.connector(&shop(), "");
    machine.write("tests/spec/index.json", r#"{"version": 2}"#);
    machine.run(&["test", "."]).fails_saying(&["newer"]);
}

#[test]
fn a_recording_keeps_no_token_that_the_api_gave_and_still_replays() {
    let reply = json!({"id": 1, "refresh_token": "renewed-4471", "page_token": "second-page", "pdf": "/a.pdf?token=link-4471", "password": "4471"});
    let api = Api::start(move |_| Reply::json(reply.clone()).header("X-CSRF-Token", "forms-90210"));
    let machine = Machine::with(api).env("TENON_TOKEN", TOKEN);
    let source = machine.connector(&shop(), "");
    machine
        .run(&["test", source, "--record", "list_orders"])
        .ok();
    let case = machine.read("tests/list_orders.json");
    assert!(
        !case.contains("4471") && !case.contains("90210") && case.contains("second-page"),
        "{case}"
    );
    machine.run(&["test", source]).ok();
}
