//! Add, log in, serve; and the profiles that hold it all.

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
fn a_spec_url_gives_the_server_and_gets_its_header() {
    let mut served = shop();
    served["servers"] = json!([{"url": "/v1"}]);
    let machine = Machine::with(Api::start(move |request| {
        match (request.path(), request.header("cookie")) {
            ("/spec", "sid=1") => Reply::json(served.clone()),
            ("/spec", _) => Reply::empty(401),
            _ => Reply::empty(204),
        }
    }));
    let add = [
        "connector",
        "add",
        "api",
        "--spec",
        &format!("{}/spec", machine.api.url),
    ];
    machine.run(&add).fails_saying(&["401", "--spec-header"]);
    machine
        .run(&[&add[..], &["--spec-header", "Cookie: sid=1"]].concat())
        .ok();
    assert_eq!(
        machine.call("api", "list_orders", json!({})).json(),
        json!({"ok": true, "status": 204})
    );
    assert_eq!(
        (
            machine.api.last().path(),
            machine.api.last().header("cookie")
        ),
        ("/v1/orders", "")
    );
    assert!(!machine.stored_text().contains("sid=1"));
}

#[test]
fn a_bundle_is_reproducible_and_stands_alone() {
    let machine = Machine::new();
    let source = machine.connector(&shop(), "");
    let [first, second] = ["a.tenon", "b.tenon"].map(|name| {
        machine.run(&["build", source, "-o", name]).ok();
        std::fs::read(machine.folder().join(name)).unwrap()
    });
    assert_eq!(first, second);
    std::fs::remove_file(machine.folder().join("api.json")).unwrap();
    machine.call("a.tenon", "list_orders", json!({})).ok();
}

#[test]
fn several_connectors_get_prefixes_and_a_broken_one_is_left_out() {
    let machine = Machine::new();
    let source = machine.connector(&one("get", "/x", json!({})), "");
    for name in ["crm", "erp", "old"] {
        machine
            .run(&["connector", "add", name, "--from", source])
            .ok();
    }
    let bundles = machine
        .home()
        .join("profiles/default/bundles")
        .read_dir()
        .unwrap()
        .flatten();
    bundles
        .filter(|file| file.file_name().to_string_lossy().starts_with("old"))
        .for_each(|file| std::fs::write(file.path(), "PK\x03\x04").unwrap());
    assert_eq!(
        machine.serve(&[]).tool_names(),
        ["crm_op", "erp_op", "read_result"]
    );
    assert_eq!(machine.serve(&["erp"]).tool_names(), ["op", "read_result"]);
    machine
        .run(&["serve", "old"])
        .fails_saying(&["damaged", "connector update old"]);
}

#[test]
fn annotations_follow_the_effect() {
    let machine = Machine::new();
    let mut api = shop();
    api["paths"]["/App/Delete"] = json!({"get": {}});
    let tools = machine.serve(&[machine.connector(&api, "")]).tools();
    let hints = |name: &str| {
        let hints = &tools
            .iter()
            .find(|tool| tool["name"].as_str().unwrap().contains(name))
            .unwrap()["annotations"];
        ["readOnlyHint", "destructiveHint", "idempotentHint"]
            .map(|key| hints[key].as_bool().unwrap())
    };
    assert_eq!(hints("get_order"), [true, false, true]);
    assert_eq!(hints("delete_order"), [false, true, true]);
    assert_eq!(hints("app_delete"), [false, true, false]);
}

#[test]
fn the_newest_protocol_needs_no_handshake() {
    let machine = Machine::new();
    let mut server = Mcp::start(machine.command(&["serve", machine.connector(&shop(), "")]));
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    assert!(
        server.request("server/discover", json!({"_meta": meta}))["result"]["supportedVersions"]
            .to_string()
            .contains("2026-07-28")
    );
    let answer = server.request("tools/call", json!({"_meta": meta, "name": "list_orders"}));
    assert_eq!(
        (block(&answer["result"], 0), &answer["result"]["resultType"]),
        (json!({"done": true}), &json!("complete"))
    );
}

#[test]
fn unknown_names_say_what_to_type_and_change_nothing() {
    let machine = Machine::new();
    machine
        .run(&["connector", "add", "erp", "--spec", "missing.json"])
        .fails_saying(&["missing.json"]);
    machine
        .run(&["profile", "show", "nope"])
        .fails_saying(&["no profile `nope`"]);
    assert!(!machine.home().exists());
    machine
        .run(&[
            "connector",
            "add",
            "erp",
            "--from",
            machine.connector(&shop(), ""),
            "--profile",
            "web",
        ])
        .ok();
    machine
        .run(&["serve", "erp"])
        .fails_saying(&["`tenon serve erp --profile web`"]);
    machine
        .run(&["--profile", "web", "call", "erp", "get_ordr"])
        .fails_saying(&["get_order"]);
    machine
        .run(&["login", "--profile", "web"])
        .fails_saying(&["--with-token", "TENON_SECRET_ERP_TOKEN"]);
    assert_eq!(machine.run(&["serve", "--tools", "many"]).code, 2);
}

#[test]
fn a_connector_can_be_changed_and_removed_with_its_login() {
    let (machine, other) = (Machine::new(), Machine::new());
    machine.add(&shop(), "");
    machine.log_in();
    machine
        .run(&["connector", "set", "api", "--base-url", &other.api.url])
        .ok();
    assert_eq!(
        machine.run(&["connector", "show", "api", "--json"]).json()["base_url"],
        other.api.url
    );
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(other.api.only().header("x-api-key"), "");
    machine.run(&["connector", "remove", "api"]).ok();
    machine.add(&shop(), "");
    assert_eq!(
        machine.run(&["connector", "list", "--json"]).json()["connectors"][0]["login"],
        Value::Null
    );
}

#[test]
fn the_demo_tracks_the_order_and_leaves_the_home_alone() {
    let machine = Machine::new();
    let ran = machine.run(&["demo"]).ok();
    assert!(
        ran.out.contains("Order OD20240530001 is in transit"),
        "{ran:?}"
    );
    for shown in [
        r#""unmatched":["XYZ-1"]"#,
        r#"products.xlsx","rows":3"#,
        r#"{"old":69.9,"new":64.5}"#,
    ] {
        assert!(ran.out.contains(shown), "{shown} in {ran:?}");
    }
    assert!(!machine.home().exists());
}
