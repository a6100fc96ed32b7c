//! Sloppy specs, broken specs, and what the compiler says about them.

use crate::support::*;

fn report(machine: &Machine, source: &str) -> Value {
    machine.run(&["validate", source, "--json"]).json()
}

fn codes(report: &Value) -> Vec<&str> {
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["code"].as_str().unwrap())
        .collect()
}

fn tools(machine: &Machine, source: &str) -> Value {
    machine.run(&["tools", source, "--json"]).ok().json()["tools"].take()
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
    let machine = Machine::new();
    machine.write("api.yaml", SLOPPY);
    let found = report(&machine, "api.yaml");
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
    let listed = tools(&machine, "api.yaml");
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
    machine
        .run(&["validate", "api.yaml", "--strict"])
        .fails_saying(&["--strict"]);
}

#[test]
fn a_diagnostic_shows_its_line() {
    let machine = Machine::new();
    machine.connector(
        &shop(),
        "tools:\n  order:\n    operation: getOrder\n    input_maping: {}\n    hide: [query.lnag]\n",
    );
    insta::assert_snapshot!(machine.run(&["validate", "connector.yaml"]).err);
}

#[test]
fn files_as_editors_save_them_compile_alike() {
    let machine = Machine::new();
    machine.write("clean.yaml", SLOPPY);
    let windows = format!("\u{feff}{}", SLOPPY.replace('\n', "\r\n"));
    machine.write("WINDOWS.YML", &windows);
    machine.write(
        "powershell",
        windows
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    machine.write(
        "sub/Connector.YAML",
        "\u{feff}Version: 1.0\r\nNAME: 2024\r\nSpec: ..\\clean.yaml\r\ninclude: ALL\r\nauth:\r\n",
    );
    for source in ["WINDOWS.YML", "./powershell", "./sub"] {
        assert_eq!(
            tools(&machine, source),
            tools(&machine, "clean.yaml"),
            "{source}"
        );
    }
}

#[test]
fn what_is_not_a_spec_is_named() {
    let machine = Machine::with(Api::start(|_| {
        Reply::bytes(
            "text/html",
            "<!DOCTYPE html><html><title>Swagger UI</title></html>",
        )
    }));
    machine
        .run(&["build", &format!("{}/swagger-ui.html", machine.api.url)])
        .fails_saying(&["Swagger UI page", "/v3/api-docs"]);
    for (text, words) in [
        (
            "{\"openapi\": \"3.0.0\",\n \"paths\": {",
            ["cut short", "x.json:2"],
        ),
        ("{\"a\": 1}", ["not an API description", "x.json:1"]),
        ("", ["not an API", "openapi"]),
    ] {
        machine.write("x.json", text);
        machine.run(&["build", "x.json"]).fails_saying(&words);
    }
}

#[test]
fn what_pasting_leaves_behind_is_named() {
    let machine = Machine::new();
    for (text, words) in [
        ("```yaml\nopenapi: 3.0.0\n```", "``` lines"),
        ("openapi: 3.0.0\ninfo:\n\ttitle: a", "not tabs"),
        ("openapi:\u{a0}3.0.0\npaths: {}", "no-break space"),
        ("// exported\n{\"openapi\": \"3.0.0\"}", "no comments"),
    ] {
        machine.write("x.yaml", text);
        machine.run(&["validate", "x.yaml"]).fails_saying(&[words]);
    }
}

#[test]
fn input_past_the_limits_is_refused() {
    let machine = Machine::new();
    let levels: String = (1..30)
        .map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1))
        .collect();
    machine.write(
        "aliases.yaml",
        format!("openapi: 3.0.0\na0: &a0 [x]\n{levels}"),
    );
    machine.write(
        "deep.json",
        format!(
            "{{\"openapi\": \"3.0.0\", \"x\": {}1{}}}",
            "[".repeat(500),
            "]".repeat(500)
        ),
    );
    for source in ["aliases.yaml", "deep.json"] {
        assert_eq!(
            codes(&report(&machine, source)),
            ["limit-exceeded"],
            "{source}"
        );
    }
}

#[test]
fn references_that_multiply_or_loop_give_a_small_schema() {
    let machine = Machine::new();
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
    let source = machine.connector(&api, "");
    let schema = tools(&machine, source)[0]["inputSchema"].to_string();
    assert!(
        schema.len() < 32 * 1024 && schema.contains("[cut:") && !schema.contains("$ref"),
        "{schema}"
    );
    let deep = (0..40).fold(json!({"n": 1}), |inner, _| json!({"b": inner}));
    machine.call(source, "op", deep.clone()).ok();
    assert_eq!(machine.api.only().json(), deep);
}

#[test]
fn references_stay_under_the_root() {
    let machine = Machine::new();
    machine.write(
        "../private.json",
        r#"{"type": "string", "description": "top-secret"}"#,
    );
    machine.write("parts/my order.yaml", "type: integer\ndescription: nearby");
    let fields = json!({"far": {"$ref": "../private.json"}, "near": {"$ref": "parts/my%20order.yaml"}, "remote": {"$ref": format!("{}/s.json", machine.api.url)}});
    let source = machine.connector(
        &one(
            "post",
            "/x",
            json!({"requestBody": body("application/json", object(fields))}),
        ),
        "",
    );
    let listed = tools(&machine, source).to_string();
    assert!(
        listed.contains("nearby")
            && !listed.contains("top-secret")
            && machine.api.requests().is_empty()
    );
    assert!(
        machine
            .run(&["tools", source, "--json", "--ref-root", ".."])
            .out
            .contains("top-secret")
    );
}

#[test]
fn a_name_depends_only_on_its_own_operation() {
    let machine = Machine::new();
    let names = |paths: Value| {
        let listed = tools(&machine, machine.connector(&spec(paths), ""));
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
    let machine = Machine::new();
    let paths = json!({"/Lines(Order='{Order}',Line='{Line}')/to_Text": {"get": {}}, "/Orders(Id='{Id}')": {"get": {}}});
    let listed = tools(&machine, machine.connector(&spec(paths), ""));
    assert_eq!(
        [&listed[0]["name"], &listed[1]["name"]],
        ["get_lines_to_text", "get_orders_by_id"]
    );
}

#[test]
fn overlays_and_pinned_digests() {
    let machine = Machine::new();
    machine.write("fix.yaml", "overlay: 1.0.0\nactions:\n  - {target: \"$.paths.*.delete\", remove: true}\n  - {target: \"$.paths['/orders'].get\", update: {summary: Mended}}\n");
    let listed = tools(&machine, machine.connector(&shop(), "overlays: fix.yaml")).to_string();
    assert!(listed.contains("Mended") && !listed.contains("delete_order"));
    machine.write("pinned.yaml", "spec: {url: api.json, sha256: abc123}");
    assert_eq!(codes(&report(&machine, "pinned.yaml")), ["digest-mismatch"]);
}

#[test]
fn init_writes_a_connector_that_builds_whatever_the_spec_says() {
    let machine = Machine::new();
    let mut api = shop();
    api["info"]["title"] = "A: \"b\" {{c}}\nexclude: x".into();
    machine.write("my api.json", api.to_string());
    machine.run(&["init", "my api.json"]).ok();
    let starter = machine.read("connector.yaml");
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
        machine
            .run(&["validate", ".", "--strict", "--json"])
            .ok()
            .json()["tools"],
        5
    );
    machine
        .run(&["init", "my api.json"])
        .fails_saying(&["--force"]);

    let schema = jsonschema::validator_for(
        &serde_json::from_str(&machine.read("connector.schema.json")).unwrap(),
    )
    .unwrap();
    assert!(schema.is_valid(
        &tenon_compiler::parse_data(include_bytes!("../../examples/erp/connector.yaml")).unwrap()
    ));
    assert!(!schema.is_valid(&json!({"spec": "a.json", "tols": {}})));
}

#[test]
fn build_does_not_write_over_a_source() {
    let machine = Machine::new();
    machine
        .run(&["build", machine.connector(&shop(), ""), "-o", "api.json"])
        .fails_saying(&["one of the sources"]);
    assert!(machine.read("api.json").contains("openapi"));
}

#[test]
fn a_long_name_keeps_its_action() {
    let machine = Machine::new();
    let listed = tools(
        &machine,
        machine.connector(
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

#[test]
fn a_swagger_ui_page_leads_to_its_spec_also_behind_a_redirect() {
    let machine = Machine::with(Api::start(|request| match request.path() {
        "/swagger" => Reply::redirect(301, "/swagger/index.html"),
        "/swagger/index.html" => {
            let page =
                r#"<html><div id="swagger-ui"></div><script src="index.js"></script></html>"#;
            Reply::bytes("text/html", page)
        }
        "/swagger/index.js" => Reply::bytes("text/javascript", r#"{"url": "v1/swagger.json"}"#),
        "/swagger/v1/swagger.json" => Reply::json(shop()),
        _ => Reply::empty(404),
    }));
    let page = format!("{}/swagger", machine.api.url);
    assert_eq!(
        machine.run(&["validate", &page, "--json"]).ok().json()["tools"],
        5
    );
}
