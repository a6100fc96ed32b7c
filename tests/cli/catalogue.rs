//! The built-in connectors, without their vendors' specs. `tests/interop` has those.

use std::path::Path;

use crate::support::*;

fn data(path: &Path) -> Value {
    tenon_compiler::parse_data(&std::fs::read(path).unwrap()).unwrap()
}

/// The operations that the Figma connector names, with no more than it needs of each.
fn figma_outline() -> Value {
    let key = parameter("file_key", "path", text());
    let get = |id: &str, path: &Value, query: &[&str]| {
        let query = query.iter().map(|name| parameter(name, "query", json!({})));
        json!({"operationId": id, "parameters": query.chain([path.clone()]).collect::<Vec<_>>()})
    };
    let mut comment = get("postComment", &key, &[]);
    comment["requestBody"] = body(
        "application/json",
        object(json!({"message": text(), "comment_id": text()})),
    );
    let mut spec = spec(json!({
        "/v1/me": {"get": {"operationId": "getMe"}},
        "/v1/files/{file_key}": {"get": get("getFile", &key, &["depth"])},
        "/v1/files/{file_key}/nodes": {"get": get("getFileNodes", &key, &["ids", "depth"])},
        "/v1/images/{file_key}": {"get": get("getImages", &key, &["ids", "format", "scale"])},
        "/v1/files/{file_key}/comments": {"get": get("getComments", &key, &[]), "post": comment},
        "/v1/projects/{project_id}/files": {"get": get("getProjectFiles", &parameter("project_id", "path", text()), &[])},
    }));
    let flow = json!({"authorizationUrl": "https://sso.test/a", "tokenUrl": "https://sso.test/t", "scopes": {}});
    spec["components"]["securitySchemes"]["OAuth2"] =
        json!({"type": "oauth2", "flows": {"authorizationCode": flow}});
    spec
}

#[test]
fn every_entry_fits_the_schema_and_has_a_login_a_check_and_cases() {
    let machine = Machine::new();
    let schema = jsonschema::validator_for(&machine.run(&["schema"]).ok().json()).unwrap();
    let listed = machine.run(&["connector", "catalog", "--json"]).ok().json()["connectors"].take();
    let names: Vec<_> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [
            "figma",
            "gitea",
            "github",
            "notion",
            "odoo",
            "odoo-json2",
            "sap-sales-orders",
            "slack",
            "tryton",
            "yudao"
        ]
    );
    for name in names {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("connectors")
            .join(name);
        let config = data(&folder.join("connector.yaml"));
        schema
            .validate(&config)
            .unwrap_or_else(|fault| panic!("{name}: {fault}"));
        assert!(
            config["name"] == name && config["check"].is_object(),
            "{name}"
        );
        // Someone who cannot register an OAuth client needs another way in.
        let mut methods = config["auth"].as_object().unwrap().values();
        assert!(methods.any(|method| method["type"] != "oauth2"), "{name}");
        assert!(
            config["spec"]["url"].is_null()
                || config["spec"]["sha256"].as_str().unwrap().len() == 64
        );
        assert!(
            folder.join("tests").read_dir().unwrap().count() > 0,
            "{name}"
        );
    }
}

#[test]
fn an_entry_takes_a_local_spec_and_brings_its_cases() {
    let machine = Machine::with(Api::start(|_| {
        Reply::json(json!({"name": "Cart", "lastModified": "today"}))
    }));
    machine.write("figma.json", figma_outline().to_string());
    assert!(
        machine
            .run(&["test", "figma", "--spec", "figma.json"])
            .ok()
            .out
            .contains("7 cases, 0 failed")
    );

    machine
        .run(&[
            "connector",
            "add",
            "api",
            "--from",
            "figma",
            "--spec",
            "figma.json",
            "--base-url",
            &machine.api.url,
        ])
        .ok();
    machine.log_in();
    let file = machine
        .call("api", "get_file", json!({"file_id": "abc"}))
        .ok()
        .json();
    assert_eq!(
        (&file["title"], &file["modified_at"]),
        (&json!("Cart"), &json!("today"))
    );
    let request = machine.api.last();
    assert_eq!(request.path(), "/v1/files/abc");
    assert_eq!(request.header("x-figma-token"), TOKEN);
}

#[test]
fn an_entry_for_your_own_server_says_what_it_needs() {
    let machine = Machine::with(Api::start(|_| Reply::empty(404)));
    machine
        .run(&["connector", "add", "gitea"])
        .fails_saying(&["--set url=VALUE"]);
    machine
        .run(&["connector", "add", "sap-sales-orders"])
        .fails_saying(&["--spec"]);
    machine
        .run(&[
            "connector",
            "add",
            "gitea",
            "--set",
            &format!("url={}", machine.api.url),
        ])
        .fails_saying(&["404"]);
    assert_eq!(machine.api.only().path(), "/swagger.v1.json");
}

#[test]
fn an_address_may_be_pasted_with_its_last_slash() {
    let machine = Machine::with(Api::start(|_| Reply::json(shop())));
    machine.write(
        "connector.yaml",
        "vars: {url: {}}\nspec: '{{vars.url}}/spec'\nbase_url: '{{vars.url}}/api'",
    );
    machine
        .call_with(
            "connector.yaml",
            "list_orders",
            json!({}),
            &["--set", &format!("url={}/", machine.api.url)],
        )
        .ok();
    assert_eq!(machine.api.targets(), ["/spec", "/api/orders"]);
}

#[test]
fn a_tool_can_set_accept_though_no_spec_can_declare_it() {
    let machine = Machine::new();
    let tools = "
tools:
  raw: {operation: listOrders, fixed: {header.Accept: text/csv}}
  asked: {operation: listOrders, input_mapping: {format: header.accept}}";
    let source = machine.connector(&shop(), tools);
    machine.call(source, "raw", json!({})).ok();
    assert_eq!(machine.api.last().header("accept"), "text/csv");
    machine
        .call(source, "asked", json!({"format": "text/plain"}))
        .ok();
    assert_eq!(machine.api.last().header("accept"), "text/plain");
}
