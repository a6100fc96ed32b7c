//! Sloppy specs, broken specs, and what the compiler says about them.

use crate::support::*;

fn report(desk: &Desk, source: &str) -> Value {
    desk.run(&["validate", source, "--json"]).json()
}

fn codes(report: &Value) -> Vec<&str> {
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["code"].as_str().unwrap())
        .collect()
}

fn tools(desk: &Desk, source: &str) -> Value {
    desk.run(&["tools", source, "--json"]).ok().json()["tools"].take()
}

const SLOPPY: &str = r#"swagger: 2.0
host: erp.test
x-common: &common
  produces: ["*/*"]
paths:
  /a/{id}:
    get:
      <<: *common
      operationId: same
      security: [{nobody: []}]
      parameters:
        - {name: n, in: query, type: wibble}
        - {name: p, in: query, type: string, pattern: "(?<=a)b"}
        - {name: big, in: query, type: integer, maximum: 99999999999999999999999}
        - {name: Authorization, in: header, type: string}
    post:
      operationId: same
      parameters:
        - {name: b, in: body, schema: {properties: {gone: {$ref: '#/definitions/Gone'}, 订单号: {type: string}}}}
  /b:
    get: 7
"#;

#[test]
fn a_defect_costs_its_field_or_its_operation_and_is_reported() {
    let desk = Desk::new();
    desk.write("api.yaml", SLOPPY);
    let found = report(&desk, "api.yaml");
    assert_eq!(
        (
            &found["operations"],
            &found["tools"],
            &found["skipped"][0]["operation"]
        ),
        (&json!(3), &json!(2), &json!("GET /b"))
    );
    for code in [
        "undeclared-path-variable",
        "undefined-security-scheme",
        "unknown-type",
        "unsupported-pattern",
        "duplicate-operation-id",
        "dangling-ref",
    ] {
        assert!(codes(&found).contains(&code), "{code} in {found:#}");
    }
    let listed = tools(&desk, "api.yaml");
    let keys = |index: usize| {
        listed[index]["inputSchema"]["properties"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (keys(0), keys(1)),
        (
            vec!["id".to_owned(), "n".into(), "p".into(), "big".into()],
            vec!["id".to_owned(), "gone".into(), "ding_dan_hao".into()]
        )
    );
    assert!(
        listed[1]["inputSchema"]["properties"]["ding_dan_hao"]["description"]
            .as_str()
            .unwrap()
            .contains("订单号")
    );
    desk.run(&["validate", "api.yaml", "--strict"])
        .fails_saying(&["--strict"]);
}

#[test]
fn a_diagnostic_shows_its_line() {
    let desk = Desk::new();
    desk.connector(
        &shop(),
        "tools:\n  order:\n    operation: getOrder\n    input_maping: {}\n    hide: [query.lnag]\n",
    );
    insta::assert_snapshot!(desk.run(&["validate", "connector.yaml"]).err);
}

#[test]
fn files_as_editors_save_them_compile_alike() {
    let desk = Desk::new();
    desk.write("clean.yaml", SLOPPY);
    let windows = format!("\u{feff}{}", SLOPPY.replace('\n', "\r\n"));
    desk.write("WINDOWS.YML", &windows);
    desk.write(
        "powershell",
        windows
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    desk.write(
        "sub/Connector.YAML",
        "\u{feff}Version: 1.0\r\nNAME: 2024\r\nSpec: ..\\clean.yaml\r\ninclude: ALL\r\nauth:\r\n",
    );
    for source in ["WINDOWS.YML", "./powershell", "./sub"] {
        assert_eq!(tools(&desk, source), tools(&desk, "clean.yaml"), "{source}");
    }
}

#[test]
fn what_is_not_a_spec_is_named() {
    let desk = Desk::with(Api::start(|_| {
        Reply::bytes(
            "text/html",
            "<!DOCTYPE html><html><title>Swagger UI</title></html>",
        )
    }));
    desk.run(&["build", &format!("{}/swagger-ui.html", desk.api.url)])
        .fails_saying(&["Swagger UI page", "/v3/api-docs"]);
    for (text, words) in [
        (
            "{\"openapi\": \"3.0.0\",\n \"paths\": {",
            ["cut short", "x.json:2"],
        ),
        ("{\"a\": 1}", ["not an API description", "x.json:1"]),
        ("", ["not an API", "openapi"]),
    ] {
        desk.write("x.json", text);
        desk.run(&["build", "x.json"]).fails_saying(&words);
    }
}

#[test]
fn what_pasting_leaves_behind_is_named() {
    let desk = Desk::new();
    for (text, words) in [
        ("```yaml\nopenapi: 3.0.0\n```", "``` lines"),
        ("openapi: 3.0.0\ninfo:\n\ttitle: a", "not tabs"),
        ("openapi:\u{a0}3.0.0\npaths: {}", "no-break space"),
        ("// exported\n{\"openapi\": \"3.0.0\"}", "no comments"),
    ] {
        desk.write("x.yaml", text);
        desk.run(&["validate", "x.yaml"]).fails_saying(&[words]);
    }
}

#[test]
fn input_past_the_limits_is_refused() {
    let desk = Desk::new();
    let levels: String = (1..30)
        .map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1))
        .collect();
    desk.write(
        "aliases.yaml",
        format!("openapi: 3.0.0\na0: &a0 [x]\n{levels}"),
    );
    desk.write(
        "deep.json",
        format!(
            "{{\"openapi\": \"3.0.0\", \"x\": {}1{}}}",
            "[".repeat(500),
            "]".repeat(500)
        ),
    );
    for source in ["aliases.yaml", "deep.json"] {
        assert_eq!(
            codes(&report(&desk, source)),
            ["limit-exceeded"],
            "{source}"
        );
    }
}

#[test]
fn references_that_multiply_or_loop_give_a_small_schema() {
    let desk = Desk::new();
    let link = |level: usize| json!({"$ref": format!("#/components/schemas/S{}", level % 60)});
    let mut api = one(
        "post",
        "/x",
        json!({"requestBody": body("application/json", link(0))}),
    );
    api["components"]["schemas"] = (0..60)
        .map(|level| {
            (
                format!("S{level}"),
                object(json!({"a": link(level + 1), "b": link(level + 1), "n": integer()})),
            )
        })
        .collect();
    let source = desk.connector(&api, "");
    let schema = tools(&desk, source)[0]["inputSchema"].to_string();
    assert!(
        schema.len() < 32 * 1024 && schema.contains("[cut:") && !schema.contains("$ref"),
        "{schema}"
    );
    let deep = (0..40).fold(json!({"n": 1}), |inner, _| json!({"b": inner}));
    desk.call(source, "op", deep.clone()).ok();
    assert_eq!(desk.api.only().json(), deep);
}

#[test]
fn references_stay_under_the_root() {
    let desk = Desk::new();
    desk.write(
        "../private.json",
        r#"{"type": "string", "description": "top-secret"}"#,
    );
    desk.write("parts/my order.yaml", "type: integer\ndescription: nearby");
    let fields = json!({"far": {"$ref": "../private.json"}, "near": {"$ref": "parts/my%20order.yaml"}, "remote": {"$ref": format!("{}/s.json", desk.api.url)}});
    let source = desk.connector(
        &one(
            "post",
            "/x",
            json!({"requestBody": body("application/json", object(fields))}),
        ),
        "",
    );
    let listed = tools(&desk, source).to_string();
    assert!(
        listed.contains("nearby")
            && !listed.contains("top-secret")
            && desk.api.requests().is_empty()
    );
    assert!(
        desk.run(&["tools", source, "--json", "--ref-root", ".."])
            .out
            .contains("top-secret")
    );
}

#[test]
fn a_name_depends_only_on_its_own_operation() {
    let desk = Desk::new();
    let names = |paths: Value| {
        let listed = tools(&desk, desk.connector(&spec(paths), ""));
        listed
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let (noise, long) = (
        json!({"get": {"operationId": "listUsingGET_1"}}),
        json!({"get": {"operationId": "orders/listAllOfTheOpenOrdersThatBelongToOneCustomer"}}),
    );
    let (forward, mut backward) = (
        names(json!({"/sys/user/list": noise, "/b": long})),
        names(json!({"/b": long, "/sys/user/list": noise})),
    );
    backward.reverse();
    assert_eq!(forward, backward);
    assert!(
        forward[0].contains("sys_user_list") && forward[1].len() <= 40,
        "{forward:?}"
    );
}

#[test]
fn an_odata_key_does_not_crowd_out_the_name() {
    let desk = Desk::new();
    let paths = json!({"/Lines(Order='{Order}',Line='{Line}')/to_Text": {"get": {}}, "/Orders(Id='{Id}')": {"get": {}}});
    let listed = tools(&desk, desk.connector(&spec(paths), ""));
    assert_eq!(
        [&listed[0]["name"], &listed[1]["name"]],
        ["get_lines_to_text", "get_orders_by_id"]
    );
}

#[test]
fn overlays_and_pinned_digests() {
    let desk = Desk::new();
    desk.write("fix.yaml", "overlay: 1.0.0\nactions:\n  - {target: \"$.paths.*.delete\", remove: true}\n  - {target: \"$.paths['/orders'].get\", update: {summary: Mended}}\n");
    let listed = tools(&desk, desk.connector(&shop(), "overlays: fix.yaml")).to_string();
    assert!(listed.contains("Mended") && !listed.contains("delete_order"));
    desk.write("pinned.yaml", "spec: {url: api.json, sha256: abc123}");
    assert_eq!(codes(&report(&desk, "pinned.yaml")), ["digest-mismatch"]);
}

#[test]
fn init_writes_a_connector_that_builds_whatever_the_spec_says() {
    let desk = Desk::new();
    let mut api = shop();
    api["info"]["title"] = "A: \"b\" {{c}}\nexclude: x".into();
    desk.write("my api.json", api.to_string());
    desk.run(&["init", "my api.json"]).ok();
    let starter = desk.read("connector.yaml");
    assert!(
        [
            "$schema=connector.schema.json",
            "X-API-Key",
            "- \"shipments\""
        ]
        .iter()
        .all(|words| starter.contains(words)),
        "{starter}"
    );
    assert_eq!(
        desk.run(&["validate", ".", "--strict", "--json"])
            .ok()
            .json()["tools"],
        5
    );
    desk.run(&["init", "my api.json"])
        .fails_saying(&["--force"]);

    let schema = jsonschema::validator_for(
        &serde_json::from_str(&desk.read("connector.schema.json")).unwrap(),
    )
    .unwrap();
    assert!(schema.is_valid(
        &tenon_compiler::parse_data(include_bytes!("../../examples/erp/connector.yaml")).unwrap()
    ));
    assert!(!schema.is_valid(&json!({"spec": "a.json", "tols": {}})));
}

#[test]
fn build_does_not_write_over_a_source() {
    let desk = Desk::new();
    desk.run(&["build", desk.connector(&shop(), ""), "-o", "api.json"])
        .fails_saying(&["one of the sources"]);
    assert!(desk.read("api.json").contains("openapi"));
}

#[test]
fn a_long_name_keeps_its_action() {
    let desk = Desk::new();
    let listed = tools(
        &desk,
        desk.connector(
            &spec(json!({"/p": {"put": {"operationId": "UserProfile_updateUserProfilePassword"}}})),
            "",
        ),
    );
    assert!(
        listed[0]["name"]
            .as_str()
            .unwrap()
            .starts_with("user_profile_update_password_"),
        "{listed}"
    );
}
