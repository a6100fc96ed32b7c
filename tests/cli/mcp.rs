//! MCP on standard input: batches, prompts, instructions, and how a server ends.

mod messages;

use crate::support::*;

fn speaking(machine: &Machine, version: &str) -> Mcp {
    let mut server = Mcp::start(machine.command(&["serve", "api"]));
    server.request("initialize", hello(version, json!({})));
    server
}

fn message(id: Value, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn cancellation(id: impl Into<Value>) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id.into()}})
}

#[test]
fn only_the_protocol_that_has_batches_takes_them() {
    let machine = shop_machine(Machine::new());
    let batch = json!([
        message(json!("a"), "tools/call", json!({"name": "list_orders"})),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        message(json!("b"), "ping", json!({})),
        7,
    ]);
    let mut server = speaking(&machine, "2025-03-26");
    server.send(&batch);
    let mut answers = server.receive().as_array().unwrap().clone();
    answers.sort_by_key(|answer| answer["id"].to_string());
    assert_eq!(block(&answers[0]["result"], 0), json!({"done": true}));
    assert_eq!(answers[1]["result"], json!({}));
    assert_eq!(answers[2]["error"]["code"], -32600);
    assert_eq!(answers.len(), 3);
    server.send("[]");
    assert_eq!(server.receive()["error"]["code"], -32600);

    let mut server = speaking(&machine, "2025-06-18");
    server.send(&batch);
    let refusal = server.receive();
    assert_eq!(refusal["error"]["code"], -32600);
    assert_eq!(refusal["id"], Value::Null);
    assert_eq!(machine.api.requests().len(), 1);
}

#[test]
fn a_batch_does_not_wait_for_a_call_that_was_cancelled() {
    let machine = shop_machine(Machine::with(Api::start(|_| Reply::silence())));
    let mut server = speaking(&machine, "2025-03-26");
    server.send(json!([
        message(json!("slow"), "tools/call", json!({"name": "list_orders"})),
        message(json!("quick"), "ping", json!({})),
    ]));
    server.send(cancellation("slow"));
    let answers = json!([{"jsonrpc": "2.0", "id": "quick", "result": {}}]);
    assert_eq!(server.finish(), [answers]);
}

#[test]
fn an_id_that_cannot_be_one_is_refused_and_not_repeated() {
    let machine = shop_machine(Machine::with(Api::start(|_| Reply::silence())));
    let mut server = speaking(&machine, "2025-11-25");
    for id in [json!({"a": 1}), json!([1]), json!(true)] {
        server.send(message(id, "ping", json!({})));
        let refusal = server.receive();
        assert_eq!(refusal["error"]["code"], -32600);
        assert_eq!(refusal["id"], Value::Null);
    }
    let call = message(json!(7), "tools/call", json!({"name": "cancel_order"}));
    server.send(&call);
    server.send(&call);
    assert_eq!(server.receive()["error"]["code"], -32600);
    wait_for(|| machine.api.requests().len() == 1);
}

fn needing_approval() -> Machine {
    let machine = shop_machine(Machine::new());
    machine.policy("default_role: r\nroles: {r: {approve: '*'}}");
    machine
}

#[test]
fn a_dismissed_prompt_leaves_the_approval_waiting_and_a_cancelled_call_withdraws_it() {
    let machine = needing_approval();
    let command = machine.command(&["serve", "api"]);
    let mut server = Mcp::start(command).initialized(json!({"elicitation": {}}));
    let prompt = server.request("tools/call", json!({"name": "cancel_order"}));
    server.send(json!({"jsonrpc": "2.0", "id": prompt["id"], "result": {"action": "cancel"}}));
    let error = block(&server.receive()["result"], 0)["error"].take();
    assert_eq!(error["code"], "APPROVAL_REQUIRED");

    let call = server.begin("tools/call", json!({"name": "cancel_order"}));
    let prompt = server.receive();
    server.send(cancellation(call));
    let withdrawal = server.receive();
    assert_eq!(withdrawal["method"], "notifications/cancelled");
    assert_eq!(withdrawal["params"]["requestId"], prompt["id"]);
    assert_eq!(server.finish(), [Value::Null; 0]);
    assert!(machine.records(&["--outcome", "declined*"]).is_empty());
    assert!(machine.api.requests().is_empty());
}

#[test]
fn in_the_newest_protocol_a_dismissed_prompt_is_not_shown_again() {
    let machine = needing_approval();
    let mut server = Mcp::start(machine.command(&["serve", "api"]));
    let mut params =
        json!({"name": "cancel_order", "_meta": newest_meta(json!({"elicitation": {"form": {}}}))});
    let mut asked = server.request("tools/call", params.clone());
    params["requestState"] = asked["result"]["requestState"].take();
    params["inputResponses"] = json!({"approval": {"action": "cancel"}});
    let result = server.request("tools/call", params)["result"].take();
    assert_eq!(block(&result, 0)["error"]["code"], "APPROVAL_REQUIRED");
}

#[test]
fn the_instructions_fit_what_is_listed() {
    let machine = shop_machine(Machine::new());
    let instructions = |mode| {
        let mut server = Mcp::start(machine.command(&["serve", "api", "--tools", mode]));
        let greeting = server.request("initialize", hello("2025-11-25", json!({})));
        greeting["result"]["instructions"].to_string()
    };
    assert!(instructions("search").contains("search_tools"));
    assert!(!instructions("direct").contains("search_tools"));
}

#[test]
#[cfg(unix)] // Windows has no SIGTERM.
fn sigterm_puts_a_call_in_flight_on_record() {
    for command in [
        ["serve", "api"].as_slice(),
        &["call", "api", "cancel_order"],
    ] {
        let machine = shop_machine(Machine::with(Api::start(|_| Reply::silence())));
        let mut process = Mcp::start(machine.command(command));
        process.begin("tools/call", json!({"name": "cancel_order"}));
        wait_for(|| machine.api.requests().len() == 1);
        terminate(&process.child);
        wait_for(|| process.child.try_wait().unwrap().is_some());
        let record = machine.records(&[]).remove(0);
        assert_eq!(record["event"], "call", "{command:?}");
        assert_eq!(record["outcome"], "OUTCOME_UNKNOWN");
    }
}

#[test]
#[cfg(unix)] // Windows has no SIGTERM.
fn sigterm_keeps_a_token_that_is_being_rotated() {
    use std::sync::{Arc, Barrier};

    let meeting = Arc::new(Barrier::new(2));
    let provider_side = meeting.clone();
    let machine = Machine::with(Api::start(move |request| match request.path() {
        "/device" => Reply::json(
            json!({"device_code": "d", "user_code": "U", "verification_uri": "http://127.0.0.1/v", "interval": 0, "expires_in": 60}),
        ),
        "/token" if request.form()["grant_type"] == "refresh_token" => {
            // Once to say that the refresh has begun, and once to learn that the signal was taken.
            provider_side.wait();
            provider_side.wait();
            Reply::json(json!({"access_token": "access-2", "refresh_token": "refresh-2"}))
        }
        "/token" => Reply::json(json!({"access_token": "access-1", "refresh_token": "refresh-1"})),
        _ if request.header("authorization") == "Bearer access-2" => Reply::empty(204),
        _ => Reply::empty(401),
    }));
    let url = &machine.api.url;
    let method = format!(
        "auth:\n  sso: {{type: oauth2, flow: device, client_id: c, device_url: '{url}/device', token_url: '{url}/token'}}"
    );
    machine.add(&shop(), &method);
    machine.run(&["login", "api", "--no-browser"]).ok();

    let mut server = machine.serve(&["api"]);
    server.begin("tools/call", json!({"name": "list_orders"}));
    meeting.wait();
    terminate(&server.child);
    assert_eq!(server.receive()["result"]["isError"], true);
    meeting.wait();
    assert!(server.child.wait().unwrap().success());

    let before = machine.api.requests().len();
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(machine.api.targets()[before..], ["/orders"]);
}

/// Node gives its children sockets, whose flags the two of them share.
#[test]
#[cfg(target_os = "linux")] // It reads the flags from /proc.
fn an_inherited_socket_stays_blocking() {
    use std::{
        io::Write,
        os::{
            fd::{AsRawFd, OwnedFd},
            unix::net::UnixStream,
        },
    };

    let machine = shop_machine(Machine::new());
    let (mut own, inherited) = UnixStream::pair().unwrap();
    let mut command = machine.command(&["serve", "api"]);
    command.stdin(OwnedFd::from(inherited.try_clone().unwrap()));
    command.stdout(OwnedFd::from(inherited.try_clone().unwrap()));
    let describe = || machine.read(format!("/proc/self/fdinfo/{}", inherited.as_raw_fd()));
    let flags = |info: String| info.lines().nth(1).unwrap().to_owned();
    let before = flags(describe());
    assert!(before.starts_with("flags:"));
    let mut child = command.spawn().unwrap();
    writeln!(own, "{}", message(json!(1), "ping", json!({}))).unwrap();
    let answer = lines_of(own).recv_timeout(PATIENCE);
    let after = flags(describe());
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(answer.unwrap().contains("result"));
    assert_eq!(after, before);
}
