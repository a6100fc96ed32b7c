//! A connector's settings: what later commands keep of them, and what is never stored in the clear.

use std::sync::{Arc, Mutex};

use crate::support::*;

fn stored(machine: &Machine) -> Value {
    let text = machine.read(machine.home().join("profiles/default/profile.json"));
    serde_json::from_str::<Value>(&text).unwrap()["connectors"]["api"].take()
}

/// An API that also serves its spec, whose server is relative, once nobody holds `hold`.
fn self_describing(hold: Arc<Mutex<()>>) -> Api {
    Api::start(move |request| {
        drop(hold.lock());
        let mut described = shop();
        described["servers"] = json!([{"url": "/v1"}]);
        Reply::json(if request.path().ends_with(".json") {
            described
        } else {
            json!({})
        })
    })
}

#[test]
fn adding_a_connector_again_keeps_its_settings() {
    let machine = Machine::new();
    machine.add(&shop(), "vars: {tenant: {}}");
    let set = [
        "connector",
        "set",
        "api",
        "--rate-limit",
        "60",
        "--set",
        "tenant=7",
        "--base-url",
        "http://127.0.0.1:9",
    ];
    machine.run(&set).ok();
    let before = stored(&machine);
    machine.add(&shop(), "vars: {tenant: {}}");
    assert_eq!(stored(&machine), before);
    assert_eq!(before["limits"]["requests_per_minute"], 60);
}

#[test]
fn an_update_keeps_what_was_set_while_it_ran() {
    let hold = Arc::new(Mutex::new(()));
    let machine = Machine::with(self_describing(hold.clone()));
    let spec = format!("{}/spec.json", machine.api.url);
    machine
        .run(&["connector", "add", "api", "--spec", &spec])
        .ok();
    let held = hold.lock();
    let update = machine
        .command(&["connector", "update", "api"])
        .spawn()
        .unwrap();
    wait_for(|| machine.api.requests().len() == 2);
    machine
        .run(&[
            "connector",
            "set",
            "api",
            "--base-url",
            "http://127.0.0.1:9/v1",
        ])
        .ok();
    drop(held);
    Ran::of(update).ok();
    assert_eq!(stored(&machine)["base_url"], "http://127.0.0.1:9/v1");
}

#[test]
fn calls_follow_the_variable_that_the_spec_was_fetched_by() {
    let machine = Machine::with(self_describing(Arc::default()));
    let second = self_describing(Arc::default());
    machine.write(
        "c.yaml",
        "spec: '{{vars.url}}/{{vars.edition}}.json'\nvars: {url: {}, edition: {}}",
    );
    let first = format!("url={}", machine.api.url);
    machine
        .run(&[
            "connector",
            "add",
            "api",
            "--from",
            "c.yaml",
            "--set",
            &first,
            "--set",
            "edition=a",
        ])
        .ok();
    machine
        .run(&[
            "connector",
            "set",
            "api",
            "--set",
            &format!("url={}", second.url),
        ])
        .ok();
    machine.call("api", "cancel_order", json!({})).ok();
    assert_eq!(second.only().target, "/v1/cancel");

    let ran = machine.run(&["connector", "set", "api", "--set", "edition=b"]);
    ran.fails_saying(&["connector update api --set edition="]);
}

#[test]
fn a_proxys_password_is_stored_sealed_and_one_in_the_clear_is_sealed_on_the_next_command() {
    let machine = Machine::new();
    machine.add(&shop(), "");
    let proxy = machine.api.url.replace("//", "//ann:Winter-26@");
    let assert_is_sealed_and_sent = || {
        machine.call("api", "list_orders", json!({})).ok();
        let sent = machine.api.last();
        assert_eq!(
            sent.header("proxy-authorization"),
            "Basic YW5uOldpbnRlci0yNg=="
        );
        assert!(!machine.stored_text().contains("Winter-26"));
    };
    machine
        .run(&["connector", "set", "api", "--proxy", &proxy])
        .ok();
    assert!(!machine.stored_text().contains("Winter-26"));
    assert_is_sealed_and_sent();

    let path = machine.home().join("profiles/default/profile.json");
    let mut settings: Value = serde_json::from_str(&machine.read(&path)).unwrap();
    settings["connectors"]["api"]["network"] = json!({"proxy": proxy});
    machine.write(&path, settings.to_string());
    assert_is_sealed_and_sent();
}

#[test]
fn installing_again_keeps_the_entrys_flags() {
    let machine = Machine::new();
    machine.add(&shop(), "");
    machine.policy("roles: {a: {allow: '*'}, b: {allow: '*'}}");
    let flags_after = |flags: &[&str]| {
        machine
            .run(&[&["install", "cursor", "api", "--scope", "project"], flags].concat())
            .ok();
        let file: Value = serde_json::from_str(&machine.read(".cursor/mcp.json")).unwrap();
        json!(file["mcpServers"]["api"]["args"].as_array().unwrap()[4..])
    };
    flags_after(&["--read-only", "--role", "a"]);
    assert_eq!(flags_after(&[]), json!(["--read-only", "--role=a"]));
    assert_eq!(
        flags_after(&["--role", "b"]),
        json!(["--read-only", "--role=b"])
    );
    assert_eq!(flags_after(&["--allow-writes"]), json!(["--role=b"]));
}
