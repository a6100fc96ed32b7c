//! Scripts: the model's own, and a connector's.

mod of_a_connector;
mod oversight;
mod values;

use crate::support::*;

const BIG_ID: &str = "9007199254740993";

/// Three pages of two orders. The order `missing` does not exist.
fn shop_with_orders() -> Machine {
    let machine = Machine::with(Api::start(|request| match request.path() {
        "/orders" => {
            let page: u64 = request.query()["page"]
                .as_str()
                .unwrap_or("1")
                .parse()
                .unwrap();
            let order = |id| json!({"id": id, "amount": "0.10", "phone": "555-0100"});
            let list = Vec::from_iter((2 * page - 1..=(2 * page).min(6)).map(order));
            Reply::json(json!({"total": 6, "list": list}))
        }
        "/orders/missing" => Reply::json(json!({"message": "no such order"})).status(404),
        "/orders/big" => Reply::bytes("application/json", format!(r#"{{"id": {BIG_ID}}}"#)),
        _ => Reply::json(json!({"token": request.header("x-api-key")})).header("X-Trace", "7"),
    }));
    machine.add(&shop(), "");
    machine
}

fn run(machine: &Machine, tool: &str, code: &str) -> Ran {
    machine.call("api", tool, json!({"code": code}))
}

#[test]
fn a_script_totals_every_page_exactly_and_each_call_names_it_on_record() {
    let machine = shop_with_orders();
    let code = "const rows = await api.list_orders.all({}); console.log(rows.length); \
                return sum(rows.map(row => row.amount))";
    let ran = run(&machine, "run_read", code).ok();
    assert_eq!(ran.out.trim(), "0.6");
    assert!(ran.err.contains("log: 6"), "{ran:?}");
    let script = machine.records(&["--tool", "run_read"]).remove(0);
    let inner = machine.records(&["--tool", "list_orders"]).remove(0);
    assert_eq!(inner["parent"], script["call_id"]);
}

#[test]
fn a_long_integer_keeps_every_digit_on_its_way_through() {
    let machine = shop_with_orders();
    let code = "const {id} = await api.get_order({orderNo: 'big'}); \
                await api.list_orders({after: String(id)}); return {id, type: typeof id}";
    let ran = run(&machine, "run_read", code).ok();
    assert_eq!(
        ran.out.trim(),
        format!(r#"{{"id":{BIG_ID},"type":"bigint"}}"#)
    );
    assert_eq!(machine.api.last().query()["after"], BIG_ID);
}

#[test]
fn a_script_sees_no_secret_and_no_redacted_field() {
    let machine = shop_with_orders();
    machine.log_in();
    machine.policy("default_role: r\nroles: {r: {allow: '*', redact: phone}}");
    let code = "const raw = await api.get_order.raw({orderNo: '1'}); \
                const {list} = await api.list_orders({}); \
                return [raw.status, raw.headers['x-trace'], base64(raw.body.token), base64(String(list[0].phone))]";
    let seen = run(&machine, "run_read", code).ok().json();
    // The base64 of `***`, which no later masking could have made.
    assert_eq!(
        seen.as_array().unwrap()[..3],
        [json!(200), json!("7"), json!("Kioq")]
    );
    assert_ne!(seen[3], "NTU1LTAxMDA=");
}

#[test]
fn no_script_gets_round_a_guard() {
    let machine = shop_with_orders();
    let cause = |tool: &str, code: &str| {
        run(&machine, tool, code).error("SCRIPT_ERROR")["cause"]["code"].take()
    };
    let cancel = "await api.cancel_order({})";
    assert_eq!(cause("run_read", cancel), "PERMISSION_DENIED");
    machine.policy(
        "default_role: r\nroles: {r: {allow: '*', deny: delete_order, approve: cancel_order}}",
    );
    assert_eq!(
        cause("run_write", "await api.delete_order({orderNo: '1'})"),
        "PERMISSION_DENIED"
    );
    assert_eq!(cause("run_write", cancel), "APPROVAL_REQUIRED");
    assert!(machine.api.requests().is_empty());
}

#[test]
fn a_person_is_asked_on_the_live_connection_and_the_script_runs_once() {
    let machine = shop_with_orders();
    machine.policy("default_role: r\nroles: {r: {allow: '*', approve: cancel_order}}");
    let mut server =
        Mcp::start(machine.command(&["serve", "api"])).initialized(json!({"elicitation": {}}));
    let code = "await api.delete_order({orderNo: '1'}); await api.cancel_order({}); return 'both'";
    let question = server.request(
        "tools/call",
        json!({"name": "run_write", "arguments": {"code": code}}),
    );
    assert_eq!(question["method"], "elicitation/create");
    server.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}}));
    assert_eq!(block(&server.receive()["result"], 0), "both");
    assert_eq!(machine.api.targets(), ["/orders/1", "/cancel"]);
}

#[test]
fn a_failure_gives_its_line_its_cause_and_the_writes_that_completed() {
    let machine = shop_with_orders();
    let code = "for (const orderNo of ['1', 'missing', '3'])\n  await api.delete_order({orderNo})";
    let error = run(&machine, "run_write", code).error("SCRIPT_ERROR");
    assert_eq!(error["line"], 2);
    assert_eq!(error["cause"]["code"], "RESOURCE_NOT_FOUND");
    assert_eq!(error["completed_writes"].as_array().unwrap().len(), 1);
    assert_eq!(machine.api.targets(), ["/orders/1", "/orders/missing"]);
}

#[test]
fn a_bad_script_is_explained_and_the_server_goes_on() {
    let machine = shop_with_orders();
    let mut server = machine.serve(&["api"]);
    for (code, words) in [
        ("return api.get_ordr({})", "get_order"),
        ("const total: number = 1", "TypeScript"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("const deeper = () => deeper() + 1; deeper()", "stack"),
        ("const ring = {}; ring.next = ring; return ring", "circular"),
        (
            "const all = []; for (;;) all.push('x'.repeat(1e7) + all.length)",
            "memory",
        ),
    ] {
        let error = server.ask("run_read", json!({"code": code}))["error"].take();
        assert_eq!(error["code"], "SCRIPT_ERROR", "{code}");
        assert!(error.to_string().contains(words), "{code}: {error}");
    }
    assert_eq!(server.ask("run_read", json!({"code": "return 1"})), 1);
}

#[test]
fn the_server_answers_while_a_script_spins_and_cancelling_ends_it() {
    let machine = shop_with_orders();
    let mut server = machine.serve(&["api"]);
    let code = "await api.list_orders({}); for (;;) try { for (;;); } catch {}";
    let id = server.begin(
        "tools/call",
        json!({"name": "run_read", "arguments": {"code": code}}),
    );
    wait_for(|| !machine.api.requests().is_empty());
    assert_eq!(server.request("ping", json!({}))["result"], json!({}));
    server.send(
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
    );
    server.finish();
    assert_eq!(
        machine.records(&["--tool", "run_read"])[0]["outcome"],
        "SCRIPT_ERROR"
    );
}

#[test]
fn one_script_joins_two_connectors() {
    let machine = shop_with_orders();
    machine
        .run(&["connector", "add", "crm", "--from", "connector.yaml"])
        .ok();
    let code = "const both = await Promise.all([api.api_list_orders({}), api.crm_list_orders({page: 2})]); \
                return both.map(page => page.list[0].id)";
    let joined = machine.serve(&[]).ask("run_read", json!({"code": code}));
    assert_eq!(joined, json!([1, 3]));
}

#[test]
fn scripts_are_listed_where_they_help_and_can_be_turned_off() {
    let machine = shop_with_orders();
    let lists_them = |flags: &[&str]| {
        let names = machine.serve(&[&["api"], flags].concat()).tool_names();
        names.contains(&"run_read".to_owned())
    };
    assert!(lists_them(&[]), "a tool pages");
    assert!(!lists_them(&["--tools", "direct"]));
    assert!(lists_them(&["--tools", "direct", "--scripts", "on"]));
    assert!(!lists_them(&["--scripts", "off"]));
    let off = machine.call_with(
        "api",
        "run_read",
        json!({"code": "return 1"}),
        &["--scripts", "off"],
    );
    off.error("VALIDATION_ERROR");
}

#[test]
fn a_script_may_come_as_one_function_or_in_a_fence() {
    let machine = shop_with_orders();
    let mut server = machine.serve(&["api"]);
    for code in [
        "async () => { return (await api.list_orders({})).total }",
        "(async () => (await api.list.orders({})).total)();",
        "```js\nconst {total} = await api.list_orders({});\nreturn total\n```",
    ] {
        assert_eq!(server.ask("run_read", json!({"code": code})), 6, "{code}");
    }
    assert_eq!(machine.api.requests().len(), 3);
}
