//! A running server follows its profile: the connectors, and the policy.

use crate::support::*;

const READER: &str = "default_role: r\nroles: {r: {allow: 'effect=read'}}";

#[track_caller]
fn await_change(server: &mut Mcp) {
    assert_eq!(
        server.receive()["method"],
        "notifications/tools/list_changed"
    );
}

#[test]
fn a_running_server_follows_its_connectors() {
    let machine = shop_machine(Machine::new());
    let mut server = machine.serve(&[]);
    let mut bigger = shop();
    bigger["paths"]["/new"] = json!({"get": {"operationId": "newer"}});
    machine.connector(&bigger, "");
    machine.run(&["connector", "update", "api"]).ok();
    await_change(&mut server);
    server.ask("api_newer", json!({}));
    assert_eq!(machine.api.only().path(), "/new");

    machine
        .run(&["connector", "add", "second", "--from", "connector.yaml"])
        .ok();
    await_change(&mut server);
    machine.run(&["connector", "remove", "api"]).ok();
    await_change(&mut server);
    let names = server.tool_names();
    assert!(names.contains(&"second_newer".to_owned()));
    assert!(!names.contains(&"api_newer".to_owned()));
}

#[test]
fn a_running_server_takes_a_new_policy_but_never_loses_one() {
    let machine = shop_machine(Machine::new());
    let mut server = machine.serve(&["api"]);
    machine.policy(READER);
    await_change(&mut server);
    let slips = [
        Some("roles: ["),
        Some(""),
        Some("audit: {enabled: false}"),
        Some("roles: {r: {allow: '*'}}"),
        None,
    ];
    for slip in slips {
        match slip {
            Some(text) => machine.policy(text),
            None => {
                std::fs::remove_file(machine.home().join("profiles/default/policy.yaml")).unwrap()
            }
        }
        await_change(&mut server);
        let refusal = server.ask("cancel_order", json!({}));
        assert_eq!(refusal["error"]["code"], "PERMISSION_DENIED", "{slip:?}");
    }
    machine.policy("default_role: w\nroles: {w: {allow: '*'}}");
    await_change(&mut server);
    server.ask("cancel_order", json!({}));
    assert_eq!(machine.api.only().path(), "/cancel");
    machine.run(&["audit", "verify"]).ok();
}

#[test]
fn a_client_of_the_newest_protocol_hears_of_changes_once_it_listens() {
    let machine = shop_machine(Machine::new());
    let mut server = Mcp::start(machine.command(&["serve", "api"]));
    let wish =
        json!({"_meta": newest_meta(json!({})), "notifications": {"toolsListChanged": true}});
    let acknowledged = server.request("subscriptions/listen", wish);
    assert_eq!(
        acknowledged["params"]["notifications"]["toolsListChanged"],
        true
    );
    machine.policy(READER);
    await_change(&mut server);
    assert_eq!(server.finish()[0]["id"], 1);
}
