//! What stops a script that is under way: its size, a new policy, or a client that has gone.

use std::{
    io::Write,
    sync::{Arc, Mutex},
};

use crate::support::*;

const DELETE_FIVE: &str =
    "await Promise.all([1, 2, 3, 4, 5].map(orderNo => api.delete_order({orderNo}))); return 'done'";

fn run_write(code: &str) -> Value {
    json!({"name": "run_write", "arguments": {"code": code}})
}

/// An API that answers only while nobody holds the lock.
fn held_shop() -> (Machine, Arc<Mutex<()>>) {
    let hold = Arc::new(Mutex::new(()));
    let held = hold.clone();
    let machine = Machine::with(Api::start(move |_| {
        drop(held.lock());
        Reply::json(json!({}))
    }));
    machine.add(&shop(), "");
    (machine, hold)
}

#[test]
fn a_script_stops_at_the_bulk_limit_where_nobody_can_be_asked() {
    let (machine, _) = held_shop();
    let code = "for (let orderNo = 0; orderNo < 40; orderNo++) await api.delete_order({orderNo})";
    let ran = machine.call("api", "run_write", json!({"code": code}));
    let error = ran.error("SCRIPT_ERROR");
    assert_eq!(error["cause"]["code"], "APPROVAL_REQUIRED");
    assert!(
        error["cause"].to_string().contains("tenon approve"),
        "{error}"
    );
    assert_eq!(machine.api.requests().len(), 25);
}

#[test]
fn past_the_bulk_limit_a_person_is_asked_once() {
    for (action, sent) in [("accept", 5), ("decline", 2)] {
        let (machine, _) = held_shop();
        machine.policy("bulk_limit: 2");
        let mut server =
            Mcp::start(machine.command(&["serve", "api"])).initialized(json!({"elicitation": {}}));
        let question = server.request("tools/call", run_write(DELETE_FIVE));
        let shown = question["params"]["message"].as_str().unwrap();
        assert!(
            shown.contains("2 destructive calls") && shown.contains("delete_order"),
            "{shown}"
        );
        server.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action}}));
        assert_eq!(server.receive()["result"]["isError"], action == "decline");
        assert_eq!(machine.api.requests().len(), sent);
    }
}

#[test]
fn each_call_of_a_script_meets_the_policy_of_that_moment() {
    let (machine, hold) = held_shop();
    machine.policy("default_role: r\nroles: {r: {allow: '*'}}");
    let mut server = machine.serve(&["api"]);
    let held = hold.lock();
    server.begin(
        "tools/call",
        run_write("await api.cancel_order({}); await api.cancel_order({})"),
    );
    wait_for(|| !machine.api.requests().is_empty());
    machine.policy("default_role: r\nroles: {r: {allow: '*', deny: cancel_order}}");
    assert_eq!(
        server.receive()["method"],
        "notifications/tools/list_changed"
    );
    drop(held);
    let error = block(&server.receive()["result"], 0)["error"].take();
    assert_eq!(error["cause"]["code"], "PERMISSION_DENIED");
    assert_eq!(machine.api.requests().len(), 1);
}

#[test]
fn no_write_starts_once_nobody_can_read_the_answer() {
    let (machine, _) = held_shop();
    let mut server = machine.command(&["serve", "api"]).spawn().unwrap();
    let mut call = run_write("for (;;) { await api.cancel_order({}); await sleep(100) }");
    call["_meta"] = newest_meta(json!({}));
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call});
    writeln!(server.stdin.as_mut().unwrap(), "{request}").unwrap();
    wait_for(|| !machine.api.requests().is_empty());
    drop((server.stdin.take(), server.stdout.take()));
    wait_for(|| server.try_wait().unwrap().is_some());
    let calls = machine.records(&["--tool", "cancel_order"]);
    assert_eq!(calls.last().unwrap()["rule"], "the client has gone");
}
