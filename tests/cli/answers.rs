//! An answer is whole, or says that it is not.

mod downloads;
mod labels;
mod pages;
mod search;

use crate::support::*;

fn replying(reply: impl Fn() -> Reply + Send + Sync + 'static) -> Machine {
    Machine::with(Api::start(move |_| reply()))
}

/// A server in search mode, which has `call_read` and its kin.
fn searching(machine: &Machine, spec: &Value, more: &str) -> Mcp {
    machine.serve(&[machine.connector(spec, more), "--tools", "search"])
}

#[test]
fn a_new_records_location_reaches_the_model_and_the_mapping() {
    let machine = replying(|| Reply::empty(201).header("Location", "/orders/17"));
    let mapped = "include: all\ntools: {make: {operation: cancelOrder, output_mapping: {at: header('location')}}}";
    let mut server = machine.serve(&[machine.connector(&shop(), mapped)]);
    let raw = server.call("cancel_order", json!({}));
    assert_eq!(block(&raw, 0), json!({"ok": true, "status": 201}));
    assert_eq!(block(&raw, 1)["headers"], json!({"location": "/orders/17"}));
    assert_eq!(server.ask("make", json!({})), json!({"at": "/orders/17"}));
}

#[test]
fn a_reply_that_is_a_range_says_which() {
    let machine = replying(|| Reply::json(json!([{"id": 1}])).header("Content-Range", "0-0/36"));
    let mut server = machine.serve(&[machine.connector(&shop(), "")]);
    let result = server.call("get_order", json!({"orderNo": "1"}));
    assert_eq!(block(&result, 1)["headers"]["content-range"], "0-0/36");
}

#[test]
fn a_refusal_gives_the_reason_in_its_challenge() {
    let challenge = r#"Bearer error="insufficient_scope", scope="orders:read""#;
    let machine = replying(move || Reply::empty(403).header("WWW-Authenticate", challenge));
    let machine = machine.env("TENON_TOKEN", TOKEN);
    let ran = machine.call(machine.connector(&shop(), ""), "list_orders", json!({}));
    let error = ran.error("PERMISSION_DENIED");
    assert!(error["message"].to_string().contains("orders:read"));
}

#[test]
fn a_select_that_finds_nothing_shows_the_shape_and_keeps_the_data() {
    let machine = replying(|| Reply::json(json!([{"id": 7, "name": "Acme"}])));
    let mut server = searching(&machine, &shop(), "");
    let call = json!({"name": "get_order", "arguments": {"orderNo": "1"}, "select": "items[].id"});
    let result = server.call("call_read", call);
    assert_eq!(block(&result, 0), Value::Null);
    let note = block(&result, 1)["select"].take();
    assert_eq!(note["shape"], json!([{"id": "number", "name": "string"}]));
    let again = json!({"handle": note["handle"], "select": "[].id"});
    assert_eq!(server.ask("read_result", again), json!([7]));
    assert_eq!(machine.api.requests().len(), 1);
}

#[test]
fn a_select_that_fails_does_not_lose_a_writes_reply() {
    let machine = replying(|| Reply::json(json!({"id": 7})));
    let mut server = searching(&machine, &shop(), "");
    let call = json!({"name": "cancel_order", "select": "length(id)"});
    assert_eq!(server.ask("call_write", call), json!({"id": 7}));
}

#[test]
fn grep_finds_the_lines_of_a_long_text() {
    let mut log = "all is well\n".repeat(9000);
    log += "ERROR: no stock\n";
    let machine = replying(move || Reply::bytes("text/plain", log.clone()));
    let mut server = machine.serve(&[machine.connector(&shop(), "")]);
    let result = server.call("get_order", json!({"orderNo": "1"}));
    let search = json!({"handle": block(&result, 1)["handle"], "grep": "error"});
    let found = server.ask("read_result", search).to_string();
    assert!(
        found.contains("ERROR: no stock") && found.contains("9001"),
        "{found}"
    );
    assert!(!found.contains("all is well"));
}

#[test]
fn a_get_that_acts_is_a_write_and_only_a_person_makes_a_post_a_read() {
    let api = spec(json!({
        "/job/abort": {"get": {"operationId": "a"}},
        "/cron": {"get": {"operationId": "b"}},
        "/flows/filter": {"post": {"operationId": "c"}},
        "/runs/filter": {"post": {"operationId": "d"}},
    }));
    let machine = Machine::new();
    let reads = |more: &str| {
        let mut server = machine.serve(&[machine.connector(&api, more), "--read-only"]);
        server.tool_names()
    };
    assert_eq!(reads(""), ["read_result"]);
    let lowered = reads("effects: {read: ['POST */filter']}");
    assert_eq!(lowered, ["c", "d", "read_result"]);
    machine.run(&["init", "api.json", "--force"]).ok();
    assert!(machine.read("connector.yaml").contains("POST */filter"));
}

#[test]
fn a_sum_over_a_misspelt_field_says_that_there_is_no_such_field() {
    let machine = replying(|| Reply::json(json!([{"amount": 5}])));
    let mut server = searching(&machine, &shop(), "");
    let call = json!({"name": "list_orders", "select": "sum([].amout)"});
    let note = block(&server.call("call_read", call), 1);
    assert!(
        note["select"]["hint"]
            .to_string()
            .contains("no field `amout`")
    );
}

#[test]
fn a_raw_file_is_given_as_it_is_stored() {
    let stored = "{\n  \"price\": 1.10\n}\n";
    let machine = replying(move || Reply::bytes("application/vnd.github.raw+json", stored));
    let mut server = machine.serve(&[machine.connector(&shop(), "")]);
    let result = server.call("get_order", json!({"orderNo": "1"}));
    assert_eq!(result["content"][0]["text"], stored);
}
