//! `tenon connector set`: settings that are stored, and how they are shown.

use crate::support::*;

fn set(machine: &Machine, flags: &[&str]) -> Ran {
    machine.run(&[&["connector", "set", "api", "--json"], flags].concat())
}

#[test]
fn a_stored_timeout_and_encoding_need_no_flags_and_outlast_an_update() {
    let machine = shop_machine(Machine::with(Api::start(|request| match request.path() {
        "/orders" => Reply::bytes("application/json", *b"{\"name\":\"\xd5\xc5\xc8\xfd\"}"),
        _ => Reply::silence(),
    })));
    set(&machine, &["--encoding", "GB2312"]).ok();
    machine.run(&["connector", "update", "api"]).ok();
    let answer = machine.call("api", "list_orders", json!({})).ok().json();
    assert_eq!(answer, json!({"name": "张三"}));

    set(&machine, &["--timeout", "0.2"]).ok();
    let error = machine
        .call("api", "get_order", json!({"orderNo": "1"}))
        .error("TIMEOUT");
    assert!(
        error["message"].as_str().unwrap().contains("0.2"),
        "{error}"
    );
    machine
        .call_with("api", "list_orders", json!({}), &["--timeout", "100"])
        .ok();

    let shown = set(&machine, &["--unset", "timeout"]).ok().json();
    assert_eq!(shown["timeout"], Value::Null);
    assert_eq!(shown["encoding"], "gbk");
    assert_eq!(set(&machine, &["--encoding", "klingon"]).code, 2);
}

#[test]
fn stored_folders_take_a_download_and_let_it_be_uploaded() {
    let machine = Machine::with(Api::start(|_| Reply::bytes("application/pdf", "%PDF-1.7")));
    let file = body(
        "application/pdf",
        json!({"type": "string", "format": "binary"}),
    );
    let paths = json!({"/f": {"get": {"operationId": "fetch"}, "put": {"operationId": "send", "requestBody": file}}});
    machine.add(&spec(paths), "");
    set(&machine, &["--downloads", "out", "--files", "in"]).fails_saying(&["not a folder"]);
    let note = machine.write("in/note.pdf", "a note");
    set(&machine, &["--downloads", "out", "--files", "in"]).ok();

    let mut command = machine.command(&["serve", "api"]);
    command.current_dir(machine.home());
    let mut server = Mcp::start(command).initialized(json!({}));
    let saved = server.ask("fetch", json!({}))["path"].take();
    assert_eq!(machine.read(saved.as_str().unwrap()), "%PDF-1.7");
    assert_eq!(machine.folder().join("out").read_dir().unwrap().count(), 1);
    for (path, text) in [(saved, "%PDF-1.7"), (json!(note), "a note")] {
        server.call("send", json!({"body": {"path": path}}));
        assert_eq!(machine.api.last().text(), text);
    }
}

#[test]
fn two_installs_of_one_api_can_be_told_apart() {
    let machine = shop_machine(Machine::new());
    let staging = format!("{}/staging", machine.api.url);
    machine
        .run(&[
            "connector",
            "add",
            "test",
            "--from",
            "connector.yaml",
            "--base-url",
            &staging,
        ])
        .ok();
    set(&machine, &["--label", "production"]).ok();
    let listed = machine.run(&["connector", "list"]).ok().out;
    assert!(
        listed.lines().next().unwrap().ends_with("\tproduction"),
        "{listed}"
    );

    let mut server = Mcp::start(machine.command(&["serve"]));
    let greeting = server.request("initialize", hello("2025-11-25", json!({})));
    let instructions = greeting["result"]["instructions"].as_str().unwrap();
    let host = machine.api.url.trim_start_matches("http://");
    let expected = format!(
        "Tools for api (Test API), production, at {host}.\nTools for test (Test API) at {host}/staging.\n"
    );
    assert!(instructions.starts_with(&expected), "{instructions}");
}

#[test]
fn no_secret_in_a_specs_url_is_shown() {
    let machine = Machine::with(Api::start(|_| Reply::json(shop())));
    let address = machine.api.url.trim_start_matches("http://");
    let url = format!("http://ann:hunter2@{address}/docs?group=admin&api_key=hunter3");
    machine
        .run(&["connector", "add", "api", "--spec", &url])
        .ok();
    for command in [
        ["connector", "show", "api"],
        ["connector", "list", "--json"],
        ["profile", "show", "--json"],
    ] {
        let shown = machine.run(&command).ok().out;
        assert!(shown.contains("/docs?group=admin&api_key=***"), "{shown}");
        assert!(!shown.contains("hunter"), "{shown}");
    }
}

#[test]
fn a_connector_can_go_round_the_profiles_proxy() {
    let proxy = Api::start(|_| Reply::json(json!({"from": "the proxy"})));
    let machine = shop_machine(Machine::new());
    machine.run(&["profile", "set", "--proxy", &proxy.url]).ok();
    machine.call("api", "list_orders", json!({})).ok();
    set(&machine, &["--proxy", "none"]).ok();
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(proxy.requests().len(), 1);
    assert_eq!(machine.api.only().target, "/orders");
}
