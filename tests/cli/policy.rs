//! Roles and approvals, at every way in.

mod rules;

use crate::support::*;

const STEPS: &str =
    "include: all\ntools:\n  wrapped:\n    steps: [{id: a, operation: cancelOrder}]";

fn under(rules: &str, more: &str) -> Machine {
    let machine = Machine::with(Api::start(|_| {
        Reply::json(json!({"name": "n", "phone": "555-0100", "rows": [{"Phone": "555-0101"}]}))
    }));
    machine.add(&shop(), more);
    machine.policy(&format!("default_role: agent\nroles:\n  agent: {rules}"));
    machine
}

#[test]
fn every_entry_point_gives_the_same_decision_for_every_kind_of_rule() {
    for (rules, expected, named) in [
        ("{allow: ['api:*']}", Value::Null, ""),
        (
            "{allow: 'api:effect=read'}",
            json!("PERMISSION_DENIED"),
            "no rule allows",
        ),
        (
            "{allow: ['*'], deny: ['API:Cancel_*']}",
            json!("PERMISSION_DENIED"),
            "deny: API:Cancel_*",
        ),
        (
            "{allow: ['*'], approve: ['*'], deny: ['a*:effect=write']}",
            json!("PERMISSION_DENIED"),
            "effect=write",
        ),
        (
            "{allow: ['*'], approve: ['api:cancel_order']}",
            json!("APPROVAL_REQUIRED"),
            "approve: api:cancel_order",
        ),
        (
            "{allow: ['other:*']}",
            json!("PERMISSION_DENIED"),
            "no rule allows",
        ),
    ] {
        let machine = under(rules, STEPS);
        let mut alone = machine.serve(&["api", "--tools", "search"]);
        let mut whole_profile = machine.serve(&[]);
        let answers = [
            machine.call("api", "cancel_order", json!({})).json(),
            machine
                .call("connector.yaml", "cancel_order", json!({}))
                .json(),
            whole_profile.ask("api_cancel_order", json!({})),
            alone.ask("call_write", json!({"name": "cancel_order"})),
            alone.ask("wrapped", json!({})),
        ];
        for answer in &answers {
            assert!(
                answer["error"]["code"] == expected && answer.to_string().contains(named),
                "{rules}: {answer}"
            );
        }
        assert_eq!(
            alone.ask("call_read", json!({"name": "cancel_order"}))["error"]["code"],
            "PERMISSION_DENIED"
        );
        assert_eq!(
            machine.api.requests().len(),
            if expected.is_null() { answers.len() } else { 0 },
            "{rules}"
        );
        let is_offered = expected != "PERMISSION_DENIED";
        assert_eq!(
            whole_profile
                .tool_names()
                .contains(&"api_cancel_order".to_owned()),
            is_offered
        );
        assert_eq!(
            alone
                .ask("search_tools", json!({"query": "cancel"}))
                .to_string()
                .contains("cancel_order"),
            is_offered
        );
        assert_eq!(
            alone
                .ask("describe_tool", json!({"name": "cancel_order"}))
                .get("inputSchema")
                .is_some(),
            is_offered
        );
    }
}

#[test]
fn read_only_beats_any_role_and_tools_says_why() {
    let machine = under(
        "{allow: ['*'], deny: ['api:get_shipment', 'api:typo*']}",
        "",
    );
    assert_eq!(
        machine.serve(&["api", "--read-only"]).tool_names(),
        [
            "get_order",
            "list_orders",
            "describe_tool",
            "run_read",
            "read_result"
        ]
    );
    let ran = machine.run(&["tools", "api", "--role", "agent"]).ok();
    assert!(
        ran.out
            .contains("get_shipment\tread\tdeny\tdeny: api:get_shipment")
            && ran.err.contains("`api:typo*`"),
        "{ran:?}"
    );
}

#[test]
fn a_policy_that_cannot_be_read_stops_everything() {
    let machine = under("{allow: ['*']}", "");
    machine
        .run(&["serve", "api", "--role", "agnet"])
        .fails_saying(&["no role `agnet`", "`agent`"]);
    for (text, words) in [
        ("roles:\n  a:\n    denny: ['*']", "policy.yaml:3:5"),
        (
            "roles:\n  a: {deny: ['api:effect=wirte']}",
            "policy.yaml:2:",
        ),
        ("roles:\n  a:\n    deny: ['*']\n    deny: []", "duplicate"),
        (
            "roles:\n  a:\n    deny:\n      - api: cancel_order",
            "policy.yaml:4:",
        ),
        ("default_role: nobody", "no role `nobody`"),
    ] {
        machine.policy(text);
        machine
            .call("api", "list_orders", json!({}))
            .fails_saying(&[words]);
    }
    assert!(machine.api.requests().is_empty());
    machine.policy("\u{feff}default_role: 1\r\nRoles:\r\n  1:\r\n    Allow: api:list_orders\r\n");
    machine.call("api", "list_orders", json!({})).ok();
}

#[test]
fn redacted_fields_are_gone_before_mappings_and_select() {
    let machine = under(
        "{allow: ['*'], redact: ['api:phone']}",
        "include: all\ntools: {renamed: {operation: getOrder, output_mapping: {number: phone}}}",
    );
    let mut server = machine.serve(&["api"]);
    assert_eq!(
        server.ask("renamed", json!({"orderNo": "1"})),
        json!({"number": "[redacted]"})
    );
    assert_eq!(
        server.ask(
            "call_read",
            json!({"name": "list_orders", "select": "[name, rows[?starts_with(Phone, '555')]]"})
        ),
        json!(["n", []])
    );
}

#[test]
fn endpoints_narrow_what_a_tool_may_reach() {
    let machine = under("{allow: ['*']}", "endpoints: ['GET /orders*']");
    machine
        .call("api", "get_order", json!({"orderNo": "1"}))
        .ok();
    machine
        .call("api", "delete_order", json!({"orderNo": "1"}))
        .error("PERMISSION_DENIED");
    machine
        .call("api", "get_shipment", json!({"id": "1"}))
        .error("PERMISSION_DENIED");
    assert_eq!(machine.api.requests().len(), 1);
}

#[test]
fn the_clients_prompt_shows_the_request_and_decides() {
    let machine = under("{approve: ['*']}", "");
    machine.log_in();
    let mut server =
        Mcp::start(machine.command(&["serve", "api"])).initialized(json!({"elicitation": {}}));
    for (action, is_error, sent) in [
        ("decline", true, 0),
        ("accept", false, 1),
        ("cancel", true, 1),
    ] {
        let question = server.request(
            "tools/call",
            json!({"name": "cancel_order", "arguments": {"orderNo": "OD7"}}),
        );
        let shown = question["params"]["message"].as_str().unwrap();
        assert!(
            shown.contains(&format!("POST {}/cancel", machine.api.url))
                && shown.contains("OD7")
                && !shown.contains(TOKEN),
            "{shown}"
        );
        server.send(
            json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action, "content": {}}}),
        );
        assert_eq!(
            (
                &server.receive()["result"]["isError"],
                machine.api.requests().len()
            ),
            (&json!(is_error), sent),
            "{action}"
        );
    }
}

#[test]
fn a_prompt_that_the_client_leaves_unanswered_falls_back_to_tenon_approve() {
    let machine = under("{approve: ['*']}", "");
    let mut server =
        Mcp::start(machine.command(&["serve", "api"])).initialized(json!({"elicitation": {}}));
    server.begin("tools/call", json!({"name": "cancel_order"}));
    let said = server.finish();
    assert_eq!(said[0]["method"], "elicitation/create");
    assert_eq!(
        block(&said[1]["result"], 0)["error"]["code"],
        "APPROVAL_REQUIRED"
    );
    assert!(machine.api.requests().is_empty());
}

#[test]
fn an_answer_in_the_newest_protocol_is_bound_to_its_call_and_used_once() {
    let machine = under("{approve: ['*']}", "");
    let mut server = Mcp::start(machine.command(&["serve", "api"]));
    let mut call = |order: &str, state: &Value| {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}}});
        let mut params =
            json!({"_meta": meta, "name": "cancel_order", "arguments": {"orderNo": order}});
        if !state.is_null() {
            params["requestState"] = state.clone();
            params["inputResponses"] = json!({"approval": {"action": "accept"}});
        }
        server.request("tools/call", params)["result"].take()
    };
    let state = call("OD1", &Value::Null)["requestState"].take();
    let guessed = json!(format!(
        "{}.guess",
        state.as_str().unwrap().split('.').next().unwrap()
    ));
    assert_eq!(
        call("OD1", &guessed),
        Value::Null,
        "a protocol error has no result"
    );
    assert_eq!(call("OD2", &state)["resultType"], "input_required");
    assert_eq!(call("OD1", &state)["resultType"], "complete");
    assert_eq!(call("OD1", &state)["resultType"], "input_required");
    assert_eq!(machine.api.only().json()["orderNo"], "OD1");
}

#[test]
fn tenon_approve_needs_a_terminal_and_a_live_approval() {
    let machine = under("{approve: ['*']}", "");
    let id = machine
        .call("api", "cancel_order", json!({}))
        .error("APPROVAL_REQUIRED")["approval_id"]
        .take();
    machine
        .run_with_input(&["approve", id.as_str().unwrap()], "y\n")
        .fails_saying(&["terminal"]);
    let file = machine
        .home()
        .join("profiles/default/pending")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let mut pending: Value = serde_json::from_str(&machine.read(&file)).unwrap();
    pending["expires_at"] = "2020-01-01T00:00:00Z".into();
    machine.write(&file, pending.to_string());
    machine
        .run(&["approve", id.as_str().unwrap()])
        .fails_saying(&["expire"]);
}

#[test]
fn a_redaction_can_name_a_path() {
    let machine = under("{allow: ['*'], redact: ['rows.phone']}", "");
    assert_eq!(
        machine.call("api", "list_orders", json!({})).json(),
        json!({"name": "n", "phone": "555-0100", "rows": [{"Phone": "[redacted]"}]})
    );
}

#[test]
fn sound_rules_raise_no_alarm() {
    let deny = "['api:delete_*', 'other:cancel_order', 'api:effect=destructive']";
    let redact = "[phone, 'rows.Phone', 'api:*hon*', undocumented]";
    let machine = under(
        &format!("{{allow: '*', deny: {deny}, redact: {redact}}}"),
        "",
    );
    machine
        .run(&["connector", "add", "other", "--from", "connector.yaml"])
        .ok();
    machine.write(machine.home().join("profiles/default/policy.yaml.bak"), "");
    let ran = machine.call("api", "get_order", json!({"orderNo": "1"}));
    assert_eq!(ran.ok().err, "");
}

#[test]
fn a_raw_tool_is_held_by_the_rules_on_its_mapped_twin() {
    let mapped = "include: all\ntools: {call_off: {operation: cancelOrder}}";
    for (rules, code) in [
        ("{allow: '*', deny: call_off}", "PERMISSION_DENIED"),
        ("{allow: '*', approve: call_off}", "APPROVAL_REQUIRED"),
    ] {
        let machine = under(rules, mapped);
        let error = machine.call("api", "cancel_order", json!({})).error(code);
        assert!(error.to_string().contains("call_off"), "{error}");
        assert!(machine.api.requests().is_empty());
    }
}
