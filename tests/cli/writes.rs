//! A write is sent once, and only past its guards.

mod bulk;
mod unmeant;

use crate::support::*;

const LOGIN_PAGE: &str = "<html><title>Sign in</title><form><input type=password></form></html>";

/// A login that Tenon can renew by itself, so that nothing but its own rule stops a second write.
const RENEWABLE: &str = "auth:
  user: {type: custom, request: {path: /session, json: {}}, capture: {token: token}, send: {header.X-Session: '{{session.token}}'}}
";

fn answering(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Machine {
    Machine::with(Api::start(move |request| match request.path() {
        "/session" => Reply::json(json!({"token": format!("session-{}", request.index)})),
        _ => reply(request),
    }))
}

fn count(machine: &Machine, method: &str, path: &str) -> usize {
    let mut requests = machine.api.requests();
    requests.retain(|request| request.method == method && request.path() == path);
    requests.len()
}

fn users() -> Value {
    let id = parameter("id", "path", text());
    spec(json!({
        "/users/{id}": {"get": {"operationId": "getUser", "parameters": [id]}},
        "/users/me": {"get": {"operationId": "getMe"}},
        "/users/salaries": {"get": {"operationId": "listSalaries"}},
        "/users/deleteAll": {"get": {"operationId": "deleteAll"}},
    }))
}

#[test]
fn a_page_that_mentions_a_login_is_the_writes_answer() {
    let page = "<html><body>Order 17 is cancelled. Last login: today.</body></html>";
    let machine = answering(move |_| Reply::bytes("text/html", page));
    let source = machine.connector(&shop(), RENEWABLE);
    let ran = machine.call(source, "cancel_order", json!({})).ok();
    assert_eq!(ran.out.trim(), page);
    assert_eq!(count(&machine, "POST", "/cancel"), 1);
}

#[test]
fn a_login_page_renews_the_login_and_repeats_a_read_but_no_write() {
    let machine = answering(|request| match request.header("x-session") {
        "session-0" | "session-4" => Reply::bytes("text/html", LOGIN_PAGE),
        _ => Reply::json(json!({"done": true})),
    });
    let source = machine.connector(&shop(), RENEWABLE);
    let read = machine.call(source, "get_order", json!({"orderNo": "1"}));
    assert_eq!(read.ok().json(), json!({"done": true}));

    let write = machine.call(source, "cancel_order", json!({}));
    let error = write.error("OUTCOME_UNKNOWN");
    assert!(error["recovery_hint"].to_string().contains("may have"));
    assert_eq!(count(&machine, "POST", "/cancel"), 1);
}

#[test]
fn a_login_page_that_was_asked_for_by_name_is_a_file_like_any_other() {
    let machine = answering(|_| Reply::bytes("text/html", LOGIN_PAGE));
    let source = machine.connector(&shop(), "");
    let ran = machine.call(source, "get_order", json!({"orderNo": "login.html"}));
    assert_eq!(ran.ok().out.trim(), LOGIN_PAGE);
}

#[test]
fn a_redirect_never_turns_a_deletion_into_a_read_that_succeeds() {
    for (status, code) in [(302, "OUTCOME_UNKNOWN"), (301, "UPSTREAM_ERROR")] {
        let machine = answering(move |_| Reply::redirect(status, "/v2/orders/1"));
        let source = machine.connector(&shop(), "");
        let ran = machine.call(source, "delete_order", json!({"orderNo": "1"}));
        ran.error(code);
        assert_eq!(machine.api.only().method, "DELETE");
    }
}

#[test]
fn a_307_repeats_the_write_where_it_says() {
    let machine = answering(|request| match request.path() {
        "/cancel" => Reply::redirect(307, "/v2/cancel"),
        _ => Reply::json(request.json()),
    });
    let source = machine.connector(&shop(), "");
    let ran = machine.call(source, "cancel_order", json!({"orderNo": "7"}));
    assert_eq!(ran.ok().json(), json!({"orderNo": "7"}));
    assert_eq!(machine.api.targets(), ["/cancel", "/v2/cancel"]);
}

#[test]
fn a_later_steps_refusal_does_not_invite_the_write_again() {
    let machine = answering(|request| match request.method.as_str() {
        "POST" => Reply::json(json!({})),
        _ => Reply::empty(401),
    });
    let steps = "tools: {both: {steps: [{id: cancel, operation: cancelOrder}, {id: list, operation: listOrders}]}}";
    let source = machine.connector(&shop(), steps);
    let error = machine
        .call(source, "both", json!({}))
        .error("AUTH_REQUIRED");
    let hint = error["recovery_hint"].as_str().unwrap();
    assert!(hint.starts_with("Do not repeat the write") && !hint.contains("again"));
    assert_eq!(error["completed_steps"], json!(["cancel"]));
}

#[test]
fn a_path_value_cannot_reach_a_route_that_is_held_back() {
    let machine = Machine::new();
    machine.add(&users(), "exclude: {operations: [listSalaries]}");
    let get = |id: &str| machine.call("api", "get_user", json!({"id": id}));
    for id in ["deleteAll", "DELETEALL", "salaries"] {
        get(id).error("PERMISSION_DENIED");
    }
    get("me").ok();
    assert_eq!(machine.api.only().target, "/users/me");

    for rule in ["deny", "approve"] {
        let role = format!("{{allow: '*', {rule}: get_me}}");
        machine.policy(&format!("default_role: r\nroles: {{r: {role}}}"));
        get("me").error("PERMISSION_DENIED");
    }
    assert_eq!(machine.api.requests().len(), 1);
}

#[test]
fn an_update_that_renames_a_denied_tool_needs_yes() {
    let machine = Machine::new();
    machine.add(&users(), "");
    machine.policy("default_role: r\nroles: {r: {allow: '*', deny: list_salaries}}");
    let mut renamed = users();
    renamed["paths"]["/users/salaries"]["get"]["operationId"] = "getPay".into();
    machine.connector(&renamed, "");
    let update = machine.run(&["connector", "update", "api"]);
    update.fails_saying(&["opens get_pay", "list_salaries", "--yes"]);
    machine
        .call("api", "list_salaries", json!({}))
        .error("PERMISSION_DENIED");
}

#[test]
fn an_empty_include_list_does_not_pass_for_a_filter() {
    let machine = Machine::new();
    let source = machine.connector(&shop(), "include: {tags: []}");
    let ran = machine.run(&["validate", source, "--strict"]);
    ran.fails_saying(&["include"]);
}

#[test]
fn an_uploads_approval_names_the_file_and_ends_when_it_changes() {
    let machine = Machine::new();
    let file = json!({"type": "string", "format": "binary"});
    let form = body("multipart/form-data", object(json!({"file": file})));
    machine.add(&one("post", "/files", json!({"requestBody": form})), "");
    machine.policy("default_role: r\nroles: {r: {approve: '*'}}");
    let path = machine.write("out/invoice.txt", "pay 10");
    let mut server = Mcp::start(machine.command(&["serve", "api", "--files", "out"]));
    let mut params = json!({
        "_meta": newest_meta(json!({"elicitation": {"form": {}}})),
        "name": "op",
        "arguments": {"file": {"path": path}},
    });
    let question = server.request("tools/call", params.clone())["result"].take();
    assert!(
        question["inputRequests"]
            .to_string()
            .contains("invoice.txt")
    );

    machine.write("out/invoice.txt", "pay 99");
    params["requestState"] = question["requestState"].clone();
    params["inputResponses"] = json!({"approval": {"action": "accept"}});
    let answer = server.request("tools/call", params);
    assert!(machine.api.requests().is_empty(), "{answer}");
}

#[test]
fn a_handle_is_not_read_under_a_lesser_role() {
    let rows: Vec<_> = (0..200)
        .map(|id| json!({"id": id, "phone": "555-0100"}))
        .collect();
    let machine = Machine::with(Api::start(move |_| Reply::json(json!(rows))));
    machine.add(&shop(), "");
    machine.policy("roles: {boss: {allow: '*'}, clerk: {allow: '*', redact: phone}}");
    let mut boss = machine.serve(&["api", "--role", "boss", "--max-result-bytes", "300"]);
    let handle = block(&boss.call("list_orders", json!({})), 1)["handle"].take();
    let last = json!({"handle": handle, "select": "[-1]"});
    assert_eq!(boss.ask("read_result", last.clone())["phone"], "555-0100");

    let ran = machine.call_with("api", "read_result", last, &["--role", "clerk"]);
    assert!(ran.code == 1 && !ran.out.contains("555"), "{ran:?}");
    assert_eq!(machine.records(&["--tool", "read_result"]).len(), 2);
}

#[test]
fn a_select_that_would_build_gigabytes_is_refused() {
    let machine = Machine::new();
    let mut server = machine.serve(&[machine.connector(&shop(), ""), "--tools", "search"]);
    let doubling = vec!["[@, @]"; 40].join(" | ");
    let call = json!({"name": "list_orders", "select": doubling});
    let answer = server.ask("call_read", call);
    assert_eq!(answer["error"]["code"], "VALIDATION_ERROR");
    assert_eq!(server.request("ping", json!({}))["result"], json!({}));
}

#[test]
fn a_redirect_or_a_next_link_cannot_reach_a_route_that_is_held_back() {
    let machine = answering(|request| match request.path() {
        "/users/7" => Reply::redirect(302, "/users/deleteAll"),
        "/users/8" => Reply::redirect(302, "/users/me"),
        _ => Reply::json(json!({"items": [1], "next": "/users/deleteAll?page=2"})),
    });
    machine.add(&users(), "");
    machine
        .call("api", "get_user", json!({"id": "7"}))
        .error("PERMISSION_DENIED");
    machine.call("api", "get_user", json!({"id": "8"})).ok();
    let every_page = json!({"name": "get_me", "all_pages": true});
    machine
        .call("api", "call_read", every_page)
        .error("PERMISSION_DENIED");
    assert_eq!(count(&machine, "GET", "/users/deleteAll"), 0);
}

#[test]
fn a_login_in_the_body_never_replaces_a_list() {
    let machine = Machine::new();
    let ids = body("application/json", list(integer()));
    let signed = "auth: {it: {type: custom, send: {body.sign: abc}}}";
    let source = machine.connector(&one("post", "/batch", json!({"requestBody": ids})), signed);
    machine
        .call(source, "op", json!({"body": [1]}))
        .error("MAPPING_ERROR");
    assert!(machine.api.requests().is_empty());
}
