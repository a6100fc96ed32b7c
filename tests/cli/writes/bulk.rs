//! Writes to many records that do not say so by their method, and writes that only look like them.

use crate::support::*;

fn erp() -> Machine {
    let machine = Machine::new();
    let query = |name| parameter(name, "query", text());
    let path = |name| parameter(name, "path", text());
    let fields = |fields| body("application/json", object(fields));
    let customer = json!({"customerId": {"type": "string", "nullable": true}, "ids": list(text())});
    let action = json!({"action": text(), "filter": object(customer.clone())});
    let invoice = json!({"name": "X-Invoice-Id", "in": "header", "required": true, "schema": {"default": "INV-1"}});
    let paths = json!({
        "/orders": {"post": {"operationId": "create", "parameters": [query("customerId")]}},
        "/orders/search": {"post": {"operationId": "search", "requestBody": fields(action.clone())}},
        "/orders/bulk-update": {"post": {"operationId": "updateMany", "requestBody": fields(customer.clone())}},
        "/orders/cancel": {"post": {"operationId": "cancelMany", "parameters": [query("customerId")]}},
        "/orders/bulk": {"post": {"operationId": "bulk", "requestBody": fields(action)}},
        "/logs/{name}": {"delete": {"operationId": "trim", "parameters": [path("name"), query("olderThan")]}},
        "/tables/{name}": {"delete": {"operationId": "empty", "parameters": [path("name"), query("region")]}},
        "/issues/{no}/labels": {"put": {"operationId": "label", "parameters": [path("no")], "requestBody": fields(customer)}},
        "/invoices/{id}/void": {"post": {"operationId": "a", "parameters": [path("id"), query("reason")]}},
        "/belege/{id}/storno": {"post": {"operationId": "b", "parameters": [path("id")]}},
        "/fapiao": {"post": {"operationId": "c", "summary": "作废发票"}},
        "/book": {"post": {"operationId": "book", "parameters": [invoice]}},
    });
    machine.add(&spec(paths), "");
    machine
}

#[test]
fn a_lost_filter_is_refused_whatever_the_method() {
    let machine = erp();
    for (tool, arguments) in [
        ("update_many", json!({"customerId": null})),
        ("cancel_many", json!({"customerId": ""})),
        (
            "bulk",
            json!({"action": "delete", "filter": {"customerId": null}}),
        ),
        ("trim", json!({"name": "access", "olderThan": null})),
        ("empty", json!({"name": "orders", "region": null})),
        ("label", json!({"no": "1", "ids": [], "customerId": "7"})),
    ] {
        let error = machine
            .call("api", tool, arguments)
            .error("VALIDATION_ERROR");
        assert!(error.to_string().contains("leave it out"), "{error}");
    }
    assert!(machine.api.requests().is_empty());
}

#[test]
fn an_empty_value_that_widens_nothing_is_taken() {
    let machine = erp();
    machine
        .call("api", "create", json!({"customerId": null}))
        .ok();
    machine
        .call("api", "search", json!({"filter": {"customerId": null}}))
        .ok();
    machine
        .call("api", "a", json!({"id": "1", "reason": null}))
        .ok();
    let cleared = json!({"ids": ["1"], "customerId": null});
    machine.call("api", "update_many", cleared.clone()).ok();
    assert_eq!(machine.api.last().json(), cleared);
    machine
        .call("api", "label", json!({"no": "1", "ids": []}))
        .ok();
    assert_eq!(machine.api.last().json(), json!({"ids": []}));
}

#[test]
fn a_mutation_keeps_its_conditions() {
    let machine = Machine::with(Api::start(|_| {
        Reply::json(json!({"data": {"update_orders": 1}}))
    }));
    machine.write(
        "api.graphql",
        "type Query { a: Int } input Is { _eq: ID } input Where { id: Is, _and: [Where!] }
         type Mutation { update_orders(where: Where!, note: String): Int }",
    );
    let add = [
        "connector",
        "add",
        "api",
        "--spec",
        "api.graphql",
        "--base-url",
        &machine.api.url,
    ];
    machine.run(&add).ok();
    let update = |conditions: &str| {
        let code = format!("await api.update_orders({{where: {conditions}, note: undefined}})");
        machine.call_with(
            "api",
            "run_write",
            json!({"code": code}),
            &["--scripts", "on"],
        )
    };
    for lost in [
        "{id: {_eq: undefined}}",
        "{id: {}}",
        "{_and: [{id: {_eq: null}}]}",
    ] {
        let error = update(lost).error("SCRIPT_ERROR");
        assert!(error.to_string().contains("every record"), "{error}");
    }
    update("{id: {_eq: '7'}}").ok();
    let sent = machine.api.only().json();
    assert_eq!(sent["variables"], json!({"where": {"id": {"_eq": "7"}}}));
}

#[test]
fn voiding_a_document_is_destructive() {
    let listed = erp().run(&["tools", "api"]).ok().out;
    for tool in ["a", "b", "c"] {
        let start = format!("{tool}\tdestructive\t");
        assert!(
            listed.lines().any(|line| line.starts_with(&start)),
            "{listed}"
        );
    }
}

#[test]
fn a_headers_default_does_not_pick_the_record() {
    let machine = erp();
    machine
        .call("api", "book", json!({}))
        .error("VALIDATION_ERROR");
    machine
        .call("api", "book", json!({"X-Invoice-Id": "INV-7"}))
        .ok();
    assert_eq!(machine.api.only().header("x-invoice-id"), "INV-7");
}
