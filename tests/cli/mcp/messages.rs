//! What clients send, well formed or not, and what they are told.

use crate::{network::serving, support::*};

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
fn a_call_is_understood_however_its_json_is_spelt() {
    let (machine, mut server) = serving(|_| Reply::empty(204), &[]);
    server.send(concat!(
        "\u{feff} ",
        r#"{"params": {"arguments": {"orderNo": "\u0041"}, "_meta": null, "name": "get_order"}, "#,
        r#""method": "tools\/call", "id": "first", "jsonrpc": "2.0"}"#,
        "\r",
    ));
    assert_eq!(server.receive()["id"], "first");
    assert_eq!(
        machine
            .api
            .requests()
            .iter()
            .map(|request| &request.target)
            .collect::<Vec<_>>(),
        ["/orders/A"]
    );
}

#[test]
fn a_script_that_writes_everything_at_once_gets_its_answers_in_order() {
    let machine = Machine::new();
    let mut server = Mcp::start(machine.command(&["serve", machine.connector(&shop(), "")]));
    let requests = [
        ("initialize", hello("2025-11-25", json!({}))),
        ("tools/list", json!({})),
        ("tools/call", json!({"name": "nope"})),
        ("ping", json!({})),
    ];
    let lines = (0..).zip(requests).map(|(id, (method, params))| {
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
    });
    server.send(lines.collect::<Vec<_>>().join("\n"));
    assert_eq!(
        server
            .finish()
            .iter()
            .map(|answer| &answer["id"])
            .collect::<Vec<_>>(),
        [0, 1, 2, 3]
    );
}

#[test]
fn malformed_messages_are_answered() {
    let (_machine, mut server) = serving(|_| Reply::empty(204), &[]);
    for (line, code, id) in [
        ("{not json", -32700, Value::Null),
        ("[]", -32600, Value::Null),
        (r#"{"id": 41}"#, -32600, json!(41)),
        (
            r#"{"jsonrpc": "2.0", "id": 42, "method": "tools/call", "params": {"name": "get_order", "arguments": {"orderNo": "\ud800"}}}"#,
            -32600,
            json!(42),
        ),
        (
            r#"{"jsonrpc": "2.0", "id": 43, "method": "tools/call", "params": {"name": "nope"}}"#,
            -32602,
            json!(43),
        ),
        (
            r#"{"jsonrpc": "2.0", "id": 44, "method": "tools/call", "params": {"name": 1}}"#,
            -32602,
            json!(44),
        ),
        (
            r#"{"jsonrpc": "1.0", "id": 45, "method": "tools/call", "params": {"name": "list_orders"}}"#,
            -32600,
            json!(45),
        ),
        (
            r#"{"jsonrpc": "2.0", "id": 46, "method": "tools/call", "params": [null, "list_orders"]}"#,
            -32600,
            json!(46),
        ),
        (
            r#"["2.0", "tools/call", 47, {"name": "list_orders"}]"#,
            -32600,
            Value::Null,
        ),
    ] {
        server.send(line);
        let answer = server.receive();
        assert_eq!(
            (&answer["error"]["code"], &answer["id"]),
            (&json!(code), &id),
            "{line}"
        );
    }
    assert_eq!(server.ask("list_orders", json!({}))["ok"], true);
}

#[test]
fn calls_in_flight_finish_after_the_end_of_input() {
    let slow = |_: &Request| {
        // Longer than the SDK would wait by itself.
        std::thread::sleep(std::time::Duration::from_secs(6));
        Reply::empty(204)
    };
    let (_machine, mut server) = serving(slow, &["--timeout", "600"]);
    server.begin("tools/call", json!({"name": "cancel_order"}));
    assert_eq!(block(&server.finish()[0]["result"], 0)["ok"], true);
}
