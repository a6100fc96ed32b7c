//! What replaces a stored login, and what it then opens.

use crate::support::*;

#[test]
fn a_token_login_reaches_the_api_and_no_file() {
    let machine = Machine::new();
    machine.add(&shop(), "");
    machine.log_in();
    assert_eq!(
        machine
            .serve(&["api"])
            .ask("get_order", json!({"orderNo": "OD1"})),
        json!({"done": true})
    );
    assert_eq!(
        (
            machine.api.only().target.as_str(),
            machine.api.only().header("x-api-key")
        ),
        ("/orders/OD1", TOKEN)
    );
    assert!(!machine.stored_text().contains(TOKEN));
}

#[test]
fn a_login_that_the_check_refuses_leaves_the_old_one_and_an_outage_only_warns() {
    let machine = Machine::with(Api::start(|request| match request.header("x-api-key") {
        TOKEN => Reply::json(json!([])),
        "a-forbidden-token" => Reply::empty(403),
        "while-it-is-down" => Reply::empty(503),
        _ => Reply::empty(401),
    }));
    machine.add(&shop(), "check: {tool: list_orders}");
    machine.log_in();
    let log_in = |token| machine.run_with_input(&["login", "api", "--with-token"], token);
    log_in("a-wrong-token").fails_saying(&["not accepted", "401"]);
    log_in("a-forbidden-token").fails_saying(&["not accepted", "403"]);
    machine.call("api", "list_orders", json!({})).ok();
    assert!(
        log_in("while-it-is-down")
            .ok()
            .err
            .contains("could not be tried")
    );

    let mut records = machine.records(&[]);
    records.retain(|record| record["event"] == "login");
    let outcomes: Vec<_> = records.iter().map(|record| &record["outcome"]).collect();
    assert_eq!(outcomes, ["ok", "failed", "failed", "ok"]);
}

#[test]
fn the_stored_login_opens_the_spec_for_doctor_diff_and_update() {
    let machine = Machine::with(Api::start(|request| {
        let mut live = shop();
        if request.index > 0 {
            live = serde_json::from_str(&live.to_string().replace("phone", "mobile")).unwrap();
        }
        match request.header("x-api-key") {
            TOKEN => Reply::json(live),
            _ => Reply::empty(401),
        }
    }));
    let url = &machine.api.url;
    let spec = format!("{url}/openapi.json");
    let header = format!("X-API-Key: {TOKEN}");
    let add = [
        "connector",
        "add",
        "api",
        "--spec",
        &spec,
        "--base-url",
        url,
        "--spec-header",
        &header,
    ];
    machine.run(&add).ok();
    machine.log_in();
    let doctor = machine.run(&["doctor"]);
    assert!(
        doctor.code == 1 && doctor.out.contains("phone"),
        "{doctor:?}"
    );
    assert!(machine.run(&["diff", "api"]).out.contains("phone"));
    machine.run(&["connector", "update", "api"]).ok();
    machine.run(&["doctor"]).ok();
}
