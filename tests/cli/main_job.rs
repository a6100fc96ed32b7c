//! Add, log in, serve; and the profiles that hold it all.

use crate::support::*;

#[test]
fn a_token_login_reaches_the_api_and_no_file() {
    let desk = Desk::new();
    desk.add(&shop(), "");
    desk.log_in();
    assert_eq!(
        desk.serve(&["api"])
            .ask("get_order", json!({"orderNo": "OD1"})),
        json!({"done": true})
    );
    assert_eq!(
        (
            desk.api.only().target.as_str(),
            desk.api.only().header("x-api-key")
        ),
        ("/orders/OD1", TOKEN)
    );
    assert!(!desk.stored_text().contains(TOKEN));
}

#[test]
fn a_spec_url_gives_the_server_and_gets_its_header() {
    let mut served = shop();
    served["servers"] = json!([{"url": "/v1"}]);
    let desk = Desk::with(Api::start(move |request| {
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
        &format!("{}/spec", desk.api.url),
    ];
    desk.run(&add).fails_saying(&["401", "--spec-header"]);
    desk.run(&[&add[..], &["--spec-header", "Cookie: sid=1"]].concat())
        .ok();
    assert_eq!(
        desk.call("api", "list_orders", json!({})).json(),
        json!({"ok": true, "status": 204})
    );
    assert_eq!(
        (desk.api.last().path(), desk.api.last().header("cookie")),
        ("/v1/orders", "")
    );
    assert!(!desk.stored_text().contains("sid=1"));
}

#[test]
fn a_bundle_is_reproducible_and_stands_alone() {
    let desk = Desk::new();
    let source = desk.connector(&shop(), "");
    let [first, second] = ["a.tenon", "b.tenon"].map(|name| {
        desk.run(&["build", source, "-o", name]).ok();
        std::fs::read(desk.folder().join(name)).unwrap()
    });
    assert_eq!(first, second);
    std::fs::remove_file(desk.folder().join("api.json")).unwrap();
    desk.call("a.tenon", "list_orders", json!({})).ok();
}

#[test]
fn several_connectors_get_prefixes_and_a_broken_one_is_left_out() {
    let desk = Desk::new();
    let source = desk.connector(&one("get", "/x", json!({})), "");
    for name in ["crm", "erp", "old"] {
        desk.run(&["connector", "add", name, "--from", source]).ok();
    }
    let bundles = desk
        .home()
        .join("profiles/default/bundles")
        .read_dir()
        .unwrap()
        .flatten();
    bundles
        .filter(|file| file.file_name().to_string_lossy().starts_with("old"))
        .for_each(|file| std::fs::write(file.path(), "PK\x03\x04").unwrap());
    assert_eq!(
        desk.serve(&[]).tool_names(),
        ["crm_op", "erp_op", "read_result"]
    );
    assert_eq!(desk.serve(&["erp"]).tool_names(), ["op", "read_result"]);
    desk.run(&["serve", "old"])
        .fails_saying(&["damaged", "connector update old"]);
}

#[test]
fn annotations_follow_the_effect() {
    let desk = Desk::new();
    let mut api = shop();
    api["paths"]["/App/Delete"] = json!({"get": {}});
    let tools = desk.serve(&[desk.connector(&api, "")]).tools();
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
    let desk = Desk::new();
    let mut server = Mcp::start(desk.command(&["serve", desk.connector(&shop(), "")]));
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
    let desk = Desk::new();
    desk.run(&["connector", "add", "erp", "--spec", "missing.json"])
        .fails_saying(&["missing.json"]);
    desk.run(&["profile", "show", "nope"])
        .fails_saying(&["no profile `nope`"]);
    assert!(!desk.home().exists());
    desk.run(&[
        "connector",
        "add",
        "erp",
        "--from",
        desk.connector(&shop(), ""),
        "--profile",
        "web",
    ])
    .ok();
    desk.run(&["serve", "erp"])
        .fails_saying(&["`tenon serve erp --profile web`"]);
    desk.run(&["--profile", "web", "call", "erp", "get_ordr"])
        .fails_saying(&["get_order"]);
    desk.run(&["login", "--profile", "web"])
        .fails_saying(&["--with-token", "TENON_SECRET_ERP_TOKEN"]);
    assert_eq!(desk.run(&["serve", "--tools", "many"]).code, 2);
}

#[test]
fn a_connector_can_be_changed_and_removed_with_its_login() {
    let (desk, other) = (Desk::new(), Desk::new());
    desk.add(&shop(), "");
    desk.log_in();
    desk.run(&["connector", "set", "api", "--base-url", &other.api.url])
        .ok();
    assert_eq!(
        desk.run(&["connector", "show", "api", "--json"]).json()["base_url"],
        other.api.url
    );
    desk.call("api", "list_orders", json!({})).ok();
    assert_eq!(other.api.only().header("x-api-key"), "");
    desk.run(&["connector", "remove", "api"]).ok();
    desk.add(&shop(), "");
    assert_eq!(
        desk.run(&["connector", "list", "--json"]).json()["connectors"][0]["login"],
        Value::Null
    );
}

#[test]
fn the_demo_tracks_the_order_and_leaves_the_home_alone() {
    let desk = Desk::new();
    let ran = desk.run(&["demo"]).ok();
    assert!(
        ran.out.contains("Order OD20240530001 is in transit"),
        "{ran:?}"
    );
    assert!(!desk.home().exists());
}
