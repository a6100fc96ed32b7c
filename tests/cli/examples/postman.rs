use super::{assert_nothing_keeps, import, tools};
use crate::support::*;

fn collection() -> String {
    let body = "{\n  // How many\n  \"qty\": {{qty}},\n  \"link\": \"http://a/b\",\n}";
    let sets_order =
        json!([{"listen": "test", "script": {"exec": ["pm.environment.set('order', 1)"]}}]);
    let create = json!({
        "name": "Create order",
        "event": sets_order,
        "request": {
            "method": "POST",
            "url": "{{base}}/{{version}}/orders",
            "description": "Ask for collectionkey if this is refused.",
            "body": {"mode": "raw", "raw": body},
        },
        "response": [{"code": 201, "body": r#"{"no": "1", "token": "savedreply"}"#}],
    });
    let read = json!({
        "name": "Get a line",
        "request": {
            "method": "get",
            "header": [{"key": "X-Site", "value": "{{site}}"}, {"key": "X-Off", "value": "on", "disabled": true}],
            "url": {
                "host": ["{{base}}"],
                "path": ["{{version}}", "orders", "{{order}}", "lines", ":line"],
                "query": [{"key": "expand", "value": "item", "disabled": true}],
            },
        },
    });
    let key = json!([{"key": "key", "value": "X-Key"}, {"key": "value", "value": "{{k}}"}]);
    let elsewhere = json!({"name": "Echo", "request": "http://echo.test/get"});
    json!({
        "info": {"name": "ERP", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/"},
        "auth": {"type": "apikey", "apikey": key},
        "variable": [
            {"key": "base", "value": "MOCK/erp"},
            {"key": "version", "value": "v2"},
            {"key": "site", "value": "north"},
            {"key": "k", "value": "collectionkey"},
            {"key": "order", "value": "leftbyscript"},
        ],
        "item": [{"name": "Orders", "item": [create, read]}, elsewhere],
    })
    .to_string()
}

#[test]
fn folders_variables_and_inherited_auth_shape_the_requests() {
    let machine = Machine::new();
    import(
        &machine,
        "erp.json",
        &format!("\u{feff}{}", collection()),
        &[],
    )
    .ok();
    assert_eq!(
        tools(&machine),
        [
            "create_order: POST /v2/orders",
            "get_a_line: GET /v2/orders/{order}/lines/{line}",
        ]
    );
    machine.log_in();

    machine
        .call("api", "create_order", json!({"qty": 3, "link": "x"}))
        .ok();
    let sent = machine.api.last();
    assert_eq!(sent.json(), json!({"qty": 3, "link": "x"}));
    assert_eq!(sent.header("x-key"), TOKEN);

    let line = json!({"order": "7", "line": "2", "expand": "all"});
    machine.call("api", "get_a_line", line).ok();
    let sent = machine.api.last();
    assert_eq!(sent.target, "/erp/v2/orders/7/lines/2?expand=all");
    assert_eq!(sent.header("x-site"), "north");
    assert_eq!(sent.header("x-off"), "");
}

#[test]
fn what_was_left_out_is_said_and_no_credential_is_kept() {
    let machine = Machine::new();
    import(&machine, "erp.json", &collection(), &[]).ok();
    let report = machine.run(&["validate", "erp.json"]).ok().err;
    assert!(report.contains("relied on one: `Get a line`\n"), "{report}");
    assert!(
        report.contains("leaves out echo.test (1 request)"),
        "{report}"
    );
    assert_nothing_keeps(
        &machine,
        "erp.json",
        &["collectionkey", "savedreply", "leftbyscript"],
    );
}

#[test]
fn an_environment_and_then_the_user_override_variables() {
    let machine = Machine::new();
    let environment =
        |site: &str| json!({"name": site, "values": [{"key": "site", "value": site}]});
    let site_sent = |flags: &[&str]| {
        let line = json!({"order": "7", "line": "2"});
        machine
            .call_with("erp.json", "get_a_line", line, flags)
            .ok();
        machine.api.last().header("x-site").to_owned()
    };
    import(&machine, "erp.json", &collection(), &[]).ok();
    machine.write(
        "test.postman_environment.json",
        environment("east").to_string(),
    );
    assert_eq!(site_sent(&[]), "east");

    machine.write(
        "live.postman_environment.json",
        environment("west").to_string(),
    );
    assert_eq!(site_sent(&[]), "north", "neither of two is guessed");
    assert_eq!(
        site_sent(&["--set", "environment=live.postman_environment.json"]),
        "west"
    );
    assert_eq!(site_sent(&["--set", "site=south"]), "south");
}

#[test]
fn format_2_0_writes_auth_as_an_object() {
    let machine = Machine::new();
    let request = json!({
        "method": "PUT",
        "url": "MOCK/stock",
        "auth": {"type": "bearer", "bearer": {"token": "oldformat"}},
        "body": {"mode": "urlencoded", "urlencoded": [{"key": "sku", "value": "A"}]},
    });
    let text = json!({"item": [{"name": "Set stock", "request": request}]}).to_string();
    import(&machine, "erp.json", &text, &[]).ok();
    machine.log_in();
    machine.call("api", "set_stock", json!({"sku": "B"})).ok();
    let sent = machine.api.only();
    assert_eq!(sent.form(), json!({"sku": "B"}));
    assert_eq!(sent.header("authorization"), format!("Bearer {TOKEN}"));
    assert_nothing_keeps(&machine, "erp.json", &["oldformat"]);
}

#[test]
fn a_query_parameter_may_be_named_by_a_number() {
    let machine = Machine::new();
    let find = json!({"name": "Find", "request": "MOCK/contacts?3=a"});
    let collection = json!({
        "info": {"name": "ERP", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/"},
        "item": [find],
    });
    import(&machine, "erp.json", &collection.to_string(), &[]).ok();
    machine.call("api", "find", json!({"3": "b"})).ok();
    assert_eq!(machine.api.last().target, "/contacts?3=b");
}

fn collection_of(auth: Value, request: Value) -> String {
    json!({"auth": auth, "item": [{"name": "Get bin", "request": request}]}).to_string()
}

#[test]
fn a_paths_own_variables_give_a_version_a_sample_and_words() {
    let machine = Machine::new();
    let variables = json!([
        {"key": "apiVersion", "value": "v3"},
        {"key": "bin", "value": "left", "description": "The label on the bin"},
    ]);
    let url = json!({"raw": "MOCK/:apiVersion/bins/:bin", "variable": variables});
    import(
        &machine,
        "erp.json",
        &collection_of(Value::Null, json!({"url": url})),
        &[],
    )
    .ok();
    let listed = machine.run(&["tools", "api", "--json"]).ok().json();
    assert_eq!(
        listed["tools"][0]["inputSchema"]["properties"]["bin"],
        json!({"type": "string", "description": "The label on the bin", "examples": ["left"]})
    );
    machine.call("api", "get_bin", json!({"bin": "7"})).ok();
    assert_eq!(machine.api.only().target, "/v3/bins/7");
}

#[test]
fn a_login_keeps_its_settings() {
    let authorization = |auth: Value| {
        let mut machine = Machine::new();
        for name in ["TOKEN", "TOKEN_SECRET", "CONSUMER_KEY", "CONSUMER_SECRET"] {
            machine = machine.env(&format!("TENON_SECRET_API_{name}"), "s3cr3tvalue");
        }
        import(
            &machine,
            "erp.json",
            &collection_of(auth, json!("MOCK/bin")),
            &[],
        )
        .ok();
        machine.call("api", "get_bin", json!({})).ok();
        machine.api.only().header("authorization").to_owned()
    };
    let key = json!({"key": "Authorization", "value": "Acme key={{k}}"});
    assert_eq!(
        authorization(json!({"type": "apikey", "apikey": key})),
        "Acme key=s3cr3tvalue"
    );

    let settings = json!({"signatureMethod": "HMAC-SHA1", "realm": "north"});
    let signed = authorization(json!({"type": "oauth1", "oauth1": settings}));
    assert!(
        signed.contains("\"HMAC-SHA1\"") && signed.contains("realm=\"north\""),
        "{signed}"
    );
}

#[test]
fn each_graphql_request_is_a_tool_that_sends_its_document() {
    let machine = Machine::with(Api::start(|_| Reply::json(json!({"data": {"ok": true}}))));
    let item = |name: &str, query: &str| {
        let body =
            json!({"mode": "graphql", "graphql": {"query": query, "variables": "{\"no\": \"1\"}"}});
        json!({"name": name, "request": {"method": "POST", "url": "MOCK/api/gql", "body": body}})
    };
    let items = json!([
        item("Get bin", "query ($no: ID!) { bin(no: $no) { label } }"),
        item("Get stock", "query ($no: ID!) { bin(no: $no) { stock } }"),
        item(
            "Empty bin",
            "# Careful\nmutation ($no: ID!) { deleteStock(bin: $no) }"
        ),
        item("Sign in", "mutation { signIn(word: \"inadocument\") }"),
    ]);
    import(
        &machine,
        "erp.json",
        &json!({"item": items}).to_string(),
        &[],
    )
    .ok();
    let listed = machine.run(&["tools", "api"]).ok().out;
    for line in [
        "get_bin\tread\tPOST /api/gql#bin\t",
        "get_stock\tread\tPOST /api/gql#bin-2\t",
        "empty_bin\tdestructive\t",
        "sign_in\twrite\t",
    ] {
        assert!(listed.contains(line), "{listed}");
    }

    machine.call("api", "empty_bin", json!({"no": "7"})).ok();
    let sent = machine.api.only();
    assert_eq!(sent.target, "/api/gql");
    let document = "mutation($no: ID!) { deleteStock(bin: $no) }";
    assert_eq!(
        sent.json(),
        json!({"query": document, "variables": {"no": "7"}})
    );

    machine
        .call("api", "empty_bin", json!({}))
        .error("VALIDATION_ERROR");
    let schemas = machine.run(&["tools", "api", "--json"]).ok().out;
    assert!(schemas.contains("signIn(word: \\\"…\\\")"), "{schemas}");
    assert_nothing_keeps(&machine, "erp.json", &["inadocument"]);
}
