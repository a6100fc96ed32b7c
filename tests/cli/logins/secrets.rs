//! How secrets come in, which of several is used, and where none may end up.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::*;

#[test]
fn secrets_are_read_as_a_dotenv_file_writes_them() {
    let machine = Machine::new();
    machine.add(&shop(), "");
    let log_in = |input: &[u8]| {
        machine.run_with_input(
            &["login", "api", "--method", "basic", "--with-secrets"],
            input,
        )
    };
    for (input, password) in [
        ("export username=\"ann\"\nexport password='p w'\n", "p w"),
        ("username = ann  # the test user\rpassword=p#w  \r", "p#w"),
        (
            "username=ann\r\npassword=\" $HOME\\n #1\" # note\r\n",
            " $HOME\\n #1",
        ),
        ("  # note\nusername=ann\npassword='p\n", "'p"),
    ] {
        log_in(input.as_bytes()).ok();
        machine.call("api", "list_orders", json!({})).ok();
        let expected = format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("ann:{password}"))
        );
        assert_eq!(
            machine.api.last().header("authorization"),
            expected,
            "{input}"
        );
    }
    log_in(b"username=ann\npassword=gr\xfcn").fails_saying(&["line 2", "UTF-8"]);
}

#[test]
fn arguments_that_are_not_utf_8_are_not_sent() {
    let machine = Machine::new();
    machine.add(&shop(), "");
    machine.write("new.json", b"{\"source\": \"M\xfcller\"}");
    let ran = machine.run(&["call", "api", "cancel_order", "--args", "@new.json"]);
    ran.fails_saying(&["new.json", "UTF-8"]);
    assert!(machine.api.requests().is_empty());
}

#[test]
fn a_stored_login_beats_tenon_token_but_not_the_connectors_own_variable() {
    let machine = Machine::new().env("TENON_TOKEN", "for-another-api");
    machine.add(&shop(), "");
    let key_sent = |machine: &Machine| {
        machine.call("api", "list_orders", json!({})).ok();
        machine.api.last().header("x-api-key").to_owned()
    };
    assert_eq!(key_sent(&machine), "for-another-api");
    machine.log_in();
    assert_eq!(key_sent(&machine), TOKEN);
    assert_eq!(
        key_sent(&machine.env("TENON_SECRET_API_TOKEN", "its-own")),
        "its-own"
    );
}

#[test]
fn a_who_am_i_read_keeps_a_wrong_token_from_replacing_a_good_one() {
    let machine = Machine::with(Api::start(|request| match request.header("x-api-key") {
        TOKEN => Reply::json(json!({"name": "ann"})),
        _ => Reply::empty(401),
    }));
    machine.add(&one("get", "/api/v1/users/me", json!({})), "");
    machine.log_in();
    let ran = machine.run_with_input(&["login", "api", "--with-token"], "wrong-token");
    ran.fails_saying(&["not accepted"]);
    machine.call("api", "op", json!({})).ok();
}

#[test]
fn a_request_with_no_room_for_its_login_is_not_sent_as_a_strangers() {
    let machine = Machine::new();
    let auth = "auth: {key: {type: custom, ask: [key], send: {body.api_key: '{{secret.key}}'}}}";
    machine.add(&shop(), auth);
    machine
        .run_with_input(&["login", "api", "--with-secrets"], "key=key-0123456789")
        .ok();
    let ran = machine.call("api", "list_orders", json!({}));
    assert!(
        ran.code == 1 && ran.out.contains("query.api_key"),
        "{ran:?}"
    );
    machine.call("api", "cancel_order", json!({})).ok();
    assert_eq!(machine.api.only().json()["api_key"], "key-0123456789");
}

#[test]
fn the_log_names_a_writes_record_and_never_a_token() {
    let machine = Machine::new();
    machine.add(&shop(), "");
    machine.log_in();
    machine
        .call("api", "delete_order", json!({"orderNo": "OD7"}))
        .ok();
    let record = machine.records(&["--tool", "delete_order"]).remove(0);
    assert_eq!(
        record["requests"][0],
        format!("DELETE {}/orders/OD7", machine.api.url)
    );

    machine.policy("audit: {arguments: true}");
    let ran = machine.call_with(
        "api",
        "cancel_order",
        json!({"source": TOKEN}),
        &["--read-only"],
    );
    ran.error("PERMISSION_DENIED");
    assert_eq!(
        machine.records(&["--tool", "cancel_order"])[0]["arguments"]["source"],
        "***"
    );
}

#[test]
fn a_token_that_fails_where_the_stored_one_passes_does_not_replace_it() {
    for (status, refusal) in [
        (400, json!({"error": "invalid_token"})),
        (200, json!({"ok": false, "error": "invalid_auth"})),
        (500, json!({"message": "jwt malformed"})),
    ] {
        let machine = Machine::with(Api::start(move |request| {
            match request.header("x-api-key") == TOKEN {
                true => Reply::json(json!({"id": 1})),
                false => Reply::json(refusal.clone()).status(status),
            }
        }));
        machine.add(&one("get", "/me", json!({})), "");
        machine.log_in();
        machine
            .run_with_input(&["login", "api", "--with-token"], "mistyped-token")
            .fails_saying(&["still in place"]);
        machine.call("api", "op", json!({})).ok();
    }
}

#[test]
fn a_secret_in_a_setting_is_stored_sealed_and_still_used() {
    let machine = Machine::with(Api::start(|_| Reply::json(shop())));
    let address = machine.api.url.trim_start_matches("http://");
    let url = format!("http://ann:hunter2@{address}/docs?group=a&api_key=hunter3");
    let more = "vars: {app_key: {}}\nfixed: {header.X-App: '{{vars.app_key}}'}";
    let source = machine.connector(&shop(), more);
    let add = ["connector", "add", "api", "--from", source, "--spec", &url];
    machine
        .run(&[&add[..], &["--set", "app_key=hunter4"]].concat())
        .ok();
    machine.run(&["connector", "update", "api"]).ok();
    assert_eq!(machine.api.last().target, "/docs?group=a&api_key=hunter3");
    for key in ["hunter4", "hunter5"] {
        machine.call("api", "list_orders", json!({})).ok();
        assert_eq!(machine.api.last().header("x-app"), key);
        assert!(!machine.stored_text().contains("hunter"));
        machine
            .run(&["connector", "set", "api", "--set", "app_key=hunter5"])
            .ok();
    }
}

#[test]
fn a_token_in_a_path_stays_out_of_the_audit_log() {
    let machine = Machine::new();
    let parameters = [
        parameter("id", "path", text()),
        parameter("token", "path", text()),
    ];
    let path = "/users/{id}/reset/{token}";
    machine.add(&one("post", path, json!({"parameters": parameters})), "");
    for policy in ["audit: {arguments: false}", "audit: {arguments: true}"] {
        machine.policy(policy);
        machine
            .call("api", "op", json!({"id": "7", "token": "once-1234567"}))
            .ok();
        let record = machine.records(&[]).pop().unwrap();
        let line = format!("POST {}/users/7/reset/***", machine.api.url);
        assert_eq!(record["requests"], json!([line]));
    }
    assert!(!machine.stored_text().contains("once-1234567"));
}
