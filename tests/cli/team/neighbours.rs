//! What one caller of a shared server leaves behind for the others.

use super::{SHARED, begin, company::Provider, order, request, shared_server};
use crate::support::*;

#[test]
fn one_callers_refusals_do_not_rest_a_shared_password_for_the_others() {
    let machine = Machine::with(Api::start(|request| {
        if request.header("authorization").is_empty() || request.path() == "/orders/OD1" {
            let challenge = r#"Digest realm="erp", nonce="n", qop="auth""#;
            return Reply::empty(401).header("WWW-Authenticate", challenge);
        }
        Reply::json(json!({"done": true}))
    }));
    machine.add(&shop(), "");
    let log_in = ["login", "api", "--method", "digest", "--with-token"];
    machine.run_with_input(&log_in, "service:open sesame").ok();
    let provider = Provider::start();
    let server = provider.serve(&machine, &[]);
    let (ann, bob) = (provider.token_of("ann"), provider.token_of("bob"));
    assert_eq!(server.ask(&bob, "list_orders", json!({}))["done"], true);
    for _ in 0..3 {
        server.call(&ann, "get_order", order());
    }
    let sent = machine.api.requests().len();
    assert_eq!(
        server.ask(&ann, "list_orders", json!({}))["error"]["code"],
        "AUTH_REQUIRED"
    );
    assert_eq!(machine.api.requests().len(), sent);
    assert_eq!(server.ask(&bob, "list_orders", json!({}))["done"], true);
    assert_eq!(server.ask(&ann, "list_orders", json!({}))["done"], true);
}

#[test]
fn a_script_stops_writing_when_its_caller_hangs_up() {
    let (machine, server) = shared_server(Machine::new(), &["--scripts", "on"]);
    let code = "for (;;) { await api.cancel_order({}); await sleep(100) }";
    let call = request(
        "tools/call",
        json!({"name": "run_write", "arguments": {"code": code}}),
    );
    let bearer = format!("Bearer {SHARED}");
    let headers = [
        ("Content-Type", "application/json"),
        ("Accept", "application/json, text/event-stream"),
        ("Authorization", &bearer),
    ];
    let connection = begin("POST", &format!("{}/mcp", server.url), &headers, &call);
    wait_for(|| !machine.api.requests().is_empty());
    drop(connection);
    wait_for(|| !machine.records(&["--tool", "run_write"]).is_empty());
    assert_eq!(
        machine.records(&["--tool", "run_write"])[0]["outcome"],
        "SCRIPT_ERROR"
    );
}
