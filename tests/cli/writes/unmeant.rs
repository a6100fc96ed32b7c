//! Writes that would change more, or other things, than the caller meant.

use crate::support::*;

fn orders(more: &str) -> Machine {
    let machine = Machine::with(Api::start(|request| {
        let hook = format!("https://hooks.test/in?key={}", request.header("x-api-key"));
        Reply::json(json!({"city": "Bonn", "iban": "DE02", "hook": hook, "ids": []}))
    }));
    let query = |name, schema| parameter(name, "query", schema);
    let filters = json!([
        query("customerId", integer()),
        query("ids", list(integer())),
        query("label", text())
    ]);
    let id = parameter("id", "path", text());
    let record = body(
        "application/json",
        object(json!({"city": text(), "iban": text(), "hook": text()})),
    );
    let selection = object(json!({"where": object(json!({"customerId": integer()}))}));
    let paths = json!({
        "/orders": {
            "get": {"operationId": "list", "parameters": filters},
            "post": {"operationId": "create", "parameters": filters},
            "patch": {"operationId": "changeAll", "parameters": filters, "requestBody": record},
            "delete": {"operationId": "deleteAll", "parameters": filters},
        },
        "/orders/purge": {"post": {"operationId": "deleteWhere", "requestBody": body("application/json", selection)}},
        "/orders/{id}": {
            "get": {"operationId": "get", "parameters": [id]},
            "put": {"operationId": "replace", "parameters": [id], "requestBody": record},
            "delete": {"operationId": "deleteOne", "parameters": [id, query("reason", text())]},
        },
    });
    machine.add(&spec(paths), more);
    machine
}

fn script(machine: &Machine, code: &str) -> Ran {
    machine.call("api", "run_write", json!({"code": code}))
}

#[test]
fn a_filter_that_is_null_or_empty_never_widens_a_write() {
    let machine = orders("");
    for (tool, arguments) in [
        ("delete_all", json!({"customerId": null})),
        ("delete_all", json!({"ids": []})),
        ("delete_all", json!({"ids": "[]"})),
        ("delete_all", json!({"label": ""})),
        ("change_all", json!({"customerId": "", "city": "Ulm"})),
        ("change_all", json!({"label": null, "city": "Ulm"})),
        ("delete_where", json!({"where": {"customerId": null}})),
    ] {
        let error = machine
            .call("api", tool, arguments)
            .error("VALIDATION_ERROR");
        assert!(error.to_string().contains("leave it out"), "{error}");
    }
    for call in [
        "delete_all({customerId: undefined})",
        "delete_where({where: {customerId: undefined}})",
    ] {
        let error = script(&machine, &format!("await api.{call}")).error("SCRIPT_ERROR");
        assert!(error.to_string().contains("`undefined`"), "{error}");
    }
    assert!(machine.api.requests().is_empty());

    machine
        .call("api", "list", json!({"customerId": null}))
        .ok();
    machine.call("api", "create", json!({"ids": []})).ok();
    machine
        .call("api", "delete_one", json!({"id": "7", "reason": null}))
        .ok();
    machine.call("api", "delete_all", json!({})).ok();
    script(
        &machine,
        "await api.change_all({ids: [7], city: 'Ulm', iban: undefined})",
    )
    .ok();
    assert_eq!(
        machine.api.targets(),
        [
            "/orders",
            "/orders",
            "/orders/7",
            "/orders",
            "/orders?ids=7"
        ]
    );
}

#[test]
fn a_step_that_finds_nothing_does_not_delete_everything() {
    for found in ["steps.find.ids", "steps.find.absent"] {
        let steps = json!([
            {"id": "find", "operation": "list"},
            {"id": "drop", "operation": "deleteAll", "with": {"query.ids": found}},
        ]);
        let machine = orders(&format!("tools: {{tidy: {{steps: {steps}}}}}"));
        let ran = machine.call("api", "tidy", json!({}));
        assert!(ran.code == 1 && ran.out.contains("query.ids"), "{ran:?}");
        assert_eq!(machine.api.only().method, "GET");
    }
}

#[test]
fn what_stands_in_for_a_hidden_value_is_not_written_back() {
    let machine = orders("");
    let note = json!({"id": "1", "city": "a *** b", "iban": "[redacted]"});
    machine.log_in();
    machine.call("api", "replace", note).ok();

    machine.policy("default_role: r\nroles: {r: {allow: '*', redact: iban}}");
    for (kept, placeholder) in [("iban", "[redacted]"), ("hook", "***")] {
        let code = format!(
            "const old = await api.get({{id: '1'}}); await api.replace({{id: '1', {kept}: old.{kept}}})"
        );
        let error = script(&machine, &code).error("SCRIPT_ERROR");
        assert!(
            error["message"].to_string().contains(placeholder),
            "{error}"
        );
        assert_eq!(machine.api.last().method, "GET");
    }
}

#[test]
fn a_write_gets_no_default_that_picks_a_record_or_an_amount() {
    let machine = Machine::new();
    let needed = |name, place, default: Value| json!({"name": name, "in": place, "required": true, "schema": {"default": default}});
    let line = json!({"type": "object", "required": ["qty"], "properties": {"qty": {"type": "integer", "default": 5}}});
    let operation = json!({
        "parameters": [needed("id", "path", json!(1001)), needed("api-version", "query", json!("2031")), needed("X-Client", "header", json!("web"))],
        "requestBody": body("application/json", object(json!({"line": line}))),
    });
    machine.add(&one("post", "/invoices/{id}/book", operation), "");
    machine
        .call("api", "op", json!({}))
        .error("VALIDATION_ERROR");
    machine
        .call("api", "op", json!({"id": 7, "line": {}}))
        .error("VALIDATION_ERROR");
    machine
        .call("api", "op", json!({"id": 7, "line": {"qty": 1}}))
        .ok();
    let sent = machine.api.only();
    assert_eq!(sent.target, "/invoices/7/book?api-version=2031");
    assert_eq!(sent.header("x-client"), "web");
    let tools = machine.serve(&["api"]).tools();
    assert_eq!(tools[0]["inputSchema"]["required"], json!(["id"]));
}

#[test]
fn an_emptied_list_of_methods_includes_none() {
    let machine = Machine::new();
    let source = machine.connector(&shop(), "include: {tags: [orders], methods: []}");
    let ran = machine.call(source, "delete_order", json!({"orderNo": "1"}));
    assert!(
        ran.code == 1 && machine.api.requests().is_empty(),
        "{ran:?}"
    );
}

#[test]
fn a_short_text_is_not_taken_for_base64() {
    let machine = Machine::new();
    let file = body(
        "application/octet-stream",
        json!({"type": "string", "format": "binary"}),
    );
    machine.add(&one("post", "/import", json!({"requestBody": file})), "");
    let upload = |file: Value| machine.call("api", "op", json!({"body": file}));
    let error = upload(json!("SO2024053001")).error("VALIDATION_ERROR");
    assert!(error["message"].to_string().contains("text or base64"));
    upload(json!({"text": "SO2024053001"})).ok();
    assert_eq!(machine.api.only().text(), "SO2024053001");
    upload(json!("QUJD")).error("VALIDATION_ERROR");
    upload(json!("YSxi")).ok();
    assert_eq!(machine.api.last().text(), "a,b");
}
