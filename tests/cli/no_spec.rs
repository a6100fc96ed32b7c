//! Connectors whose operations declare themselves.

use crate::support::*;

/// Adds a connector with no spec as `api`.
fn add(machine: &Machine, more: &str) {
    let text = format!("base_url: {}/rpc/\n{more}", machine.api.url);
    machine.write("connector.yaml", text);
    let add = ["connector", "add", "api", "--from", "connector.yaml"];
    machine.run(&add).ok();
}

fn rpc_server(answer: fn(&Value) -> Value) -> Machine {
    Machine::with(Api::start(move |request| {
        Reply::json(answer(&request.json()))
    }))
}

#[test]
fn the_starter_for_an_api_with_no_spec_works_as_it_is() {
    let machine = Machine::new();
    machine.run(&["init", "--base-url", &machine.api.url]).ok();
    let arguments = json!({"no": "A/1", "lang": "de"});
    machine.call("connector.yaml", "get_order", arguments).ok();
    assert_eq!(machine.api.only().target, "/orders/A%2F1?locale=de");
}

#[test]
fn beside_a_spec_an_operation_must_say_that_it_declares_itself() {
    let machine = Machine::new();
    let tool = "tools: {stock: {operation: 'GET /stock/{sku}'}}";
    let ran = machine.run(&["validate", machine.connector(&shop(), tool)]);
    ran.fails_saying(&["unknown-operation"]);
    let source = machine.connector(&shop(), &tool.replace("}}", ", declared: true}}"));
    machine.call(source, "stock", json!({"sku": 7})).ok();
    assert_eq!(machine.api.only().target, "/stock/7");
}

#[test]
fn a_target_indexes_a_list_and_a_short_page_is_the_last() {
    let machine = rpc_server(|call| {
        let offset = call["params"][1].as_u64().unwrap() as usize;
        let page: Vec<_> = [10, 11, 12].iter().skip(offset).take(2).collect();
        json!({"jsonrpc": "2.0", "id": call["id"], "result": page})
    });
    add(
        &machine,
        r#"tools:
  find:
    operation: RPC party.search
    effect: read
    input_mapping: {name: "body[0].name"}
    fixed: {"body[2]": 2}
    paginate: {style: offset, param: "body[1]", size: "body[2]", max_pages: 9}"#,
    );
    let found = machine
        .call("api", "find", json!({"name": "Acme"}))
        .ok()
        .json();
    assert_eq!(
        found,
        json!({"items": [10, 11, 12], "total": null, "next_cursor": null})
    );
    let last = machine.api.last();
    assert_eq!(last.target, "/rpc/");
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "party.search", "params": [{"name": "Acme"}, 2, 2]});
    assert_eq!(last.json(), call);
}

#[test]
fn an_error_is_a_failure_without_its_traceback() {
    let machine = rpc_server(|_| {
        let data =
            json!({"message": "It is in use.", "debug": "Traceback (most recent call last): …"});
        json!({"id": 1, "error": {"code": 200, "message": "Server Error", "data": data}})
    });
    add(&machine, "tools: {drop: {operation: RPC party.delete}}");
    let error = machine
        .call("api", "drop", json!({}))
        .error("UPSTREAM_ERROR");
    assert_eq!(
        error["message"],
        "the API reported a failure: It is in use."
    );
    assert!(!error.to_string().contains("Traceback"));
}

#[test]
fn a_reply_with_no_envelope_is_not_read_as_one() {
    let machine = rpc_server(|_| json!([{"id": 1}, {"id": 2}, {"id": 3}]));
    add(
        &machine,
        "json_rpc_version: 1\ntools: {all: {operation: RPC party.read}}",
    );
    let ran = machine.call("api", "all", json!({})).ok();
    assert_eq!(ran.json()[2], json!({"id": 3}));
    assert!(ran.err.contains("no JSON-RPC envelope"));
    let call = json!({"id": 1, "method": "party.read", "params": []});
    assert_eq!(machine.api.only().json(), call);
}

#[test]
fn policy_effect_and_audit_go_by_the_method() {
    let machine = rpc_server(|_| json!({"id": 1, "result": true}));
    add(
        &machine,
        "tools:
  remove: {operation: RPC delete_customer}
  greet: {steps: [{id: hello, operation: RPC say_hello}]}
  any: {operation: 'RPC {method}'}",
    );
    let listed = machine.run(&["tools", "api"]).ok().out;
    assert!(
        listed.starts_with("remove\tdestructive") && !listed.contains(", then"),
        "{listed}"
    );
    machine.policy("default_role: r\nroles: {r: {allow: '*', deny: remove}}");
    machine.call("api", "greet", json!({})).ok();
    let sly = machine.call("api", "any", json!({"method": "delete_customer"}));
    sly.error("PERMISSION_DENIED");
    assert_eq!(machine.api.only().json()["method"], "say_hello");
    let record = machine.records(&["--tool", "greet"]).remove(0);
    assert!(record["requests"].to_string().contains("RPC say_hello"));
}

#[test]
fn a_bundle_is_added_by_its_url() {
    let machine = Machine::new();
    let source = machine.connector(&shop(), "");
    machine.run(&["build", source, "-o", "shop.tenon"]).ok();
    let bundle = std::fs::read(machine.folder().join("shop.tenon")).unwrap();
    let site = Api::start(move |_| Reply::bytes("application/zip", bundle.clone()));
    let url = format!("{}/shop.tenon", site.url);
    machine
        .run(&["connector", "add", "api", "--from", &url])
        .ok();
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(machine.api.only().target, "/orders");
}

#[test]
fn a_rule_can_name_the_method_that_an_argument_fills_in() {
    let machine = rpc_server(|_| json!({"id": 1, "result": []}));
    add(
        &machine,
        "tools: {read: {operation: 'RPC {model}.read', effect: read}}",
    );
    machine.policy("default_role: r\nroles: {r: {allow: '*', deny: 'hr.*', approve: 'account.*'}}");
    let read = |model| machine.call("api", "read", json!({"model": model}));
    read("hr.payslip").error("PERMISSION_DENIED");
    read("account.move").error("APPROVAL_REQUIRED");
    assert_eq!(read("res.partner").ok().err, "");
    assert_eq!(machine.api.only().json()["method"], "res.partner.read");
}
