//! Tokens, passwords, cookies and signatures; and where a secret may and may not go.

mod secrets;
mod stored;

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::*;

#[test]
fn a_running_server_picks_up_a_login_and_a_logout() {
    let machine = Machine::with(Api::start(|request| {
        Reply::empty(if request.header("x-api-key") == TOKEN {
            204
        } else {
            401
        })
    }));
    machine.add(&shop(), "");
    let mut server = machine.serve(&["api"]);
    assert!(
        server.ask("list_orders", json!({}))["error"]["recovery_hint"]
            .as_str()
            .unwrap()
            .contains("`tenon login api --profile default`")
    );
    machine.log_in();
    assert_eq!(server.ask("list_orders", json!({}))["ok"], true);
    // With the key gone, only a login that is not read again can still work.
    std::fs::rename(
        machine.home().join("profiles/default/key"),
        machine.folder().join("key"),
    )
    .unwrap();
    assert_eq!(server.ask("list_orders", json!({}))["ok"], true);
    machine.run(&["logout", "api"]).ok();
    assert_eq!(
        server.ask("list_orders", json!({}))["error"]["code"],
        "AUTH_REQUIRED"
    );
}

#[test]
fn a_lost_key_is_reported_and_never_replaced_unasked() {
    let machine = Machine::new()
        .env("TENON_KEY_STORE", "env")
        .env("TENON_KEY", "first");
    machine.add(&shop(), "");
    machine.log_in();
    let machine = machine.env("TENON_KEY", "").env("TENON_KEY_STORE", "file");
    assert!(
        machine
            .call("api", "list_orders", json!({}))
            .error("AUTH_REQUIRED")["message"]
            .as_str()
            .unwrap()
            .contains("TENON_KEY")
    );
    machine
        .run_with_input(&["login", "api", "--with-token"], "other")
        .fails_saying(&["TENON_KEY"]);
    machine.run(&["logout", "--forget-key"]).ok();
    machine.log_in();
}

#[test]
fn a_token_is_taken_as_people_paste_it() {
    let machine = Machine::new();
    machine.add(&shop(), "auth:\n  pat: {type: token, prefix: token}");
    let utf16: Vec<u8> = "\u{feff}abc12345\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for pasted in [b" abc12345\n".to_vec(), b"token abc12345".to_vec(), utf16] {
        machine
            .run_with_input(&["login", "api", "--with-token"], pasted)
            .ok();
        machine.call("api", "list_orders", json!({})).ok();
        assert_eq!(machine.api.last().header("authorization"), "token abc12345");
    }
}

#[test]
fn the_profile_picks_the_method() {
    let machine = Machine::new()
        .env("TENON_SECRET_API_USERNAME", "u")
        .env("TENON_SECRET_API_TOKEN", "t");
    let source = machine.connector(
        &shop(),
        "auth: {user: {type: basic}, pat: {type: token}}\nauth_profile: {ci: pat}",
    );
    for (profile, method) in [("default", "user"), ("cli", "pat"), ("ci", "pat")] {
        machine
            .run(&[
                "connector",
                "add",
                "api",
                "--from",
                source,
                "--profile",
                profile,
            ])
            .ok();
        assert_eq!(
            machine
                .run(&["login", "--json", "--profile", profile])
                .json()["logins"][0]["login"]["method"],
            method
        );
    }
}

#[test]
fn a_csrf_token_and_its_cookies_are_fetched_again_when_refused() {
    let machine = Machine::with(Api::start(|request| {
        match (request.header("x-csrf-token"), request.header("cookie")) {
            ("Fetch", _) => Reply::empty(200)
                .header("x-csrf-token", &format!("csrf-{}", request.index))
                .header("Set-Cookie", &format!("sid=s{}; Path=/", request.index)),
            ("csrf-2", "sid=s2") => Reply::empty(204),
            _ => Reply::bytes("text/plain", "CSRF token validation failed")
                .status(403)
                .header("x-csrf-token", "Required"),
        }
    }));
    machine.add(
        &shop(),
        r#"
auth:
  sap:
    type: basic
    request: {path: /, headers: {x-csrf-token: Fetch}}
    capture: {csrf: "header('x-csrf-token')"}
    cookies: true
    send: {header.x-csrf-token: "{{session.csrf}}"}"#,
    );
    machine
        .run_with_input(&["login", "api", "--with-token"], "me:pass:word")
        .ok();
    machine.call("api", "cancel_order", json!({})).ok();
    assert_eq!(machine.api.targets(), ["/", "/cancel", "/", "/cancel"]);
    assert!(
        machine
            .api
            .requests()
            .iter()
            .all(|request| request.header("authorization") == "Basic bWU6cGFzczp3b3Jk")
    );
}

const PASSWORD_LOGIN: &str = r#"
fixed: {header.tenant-id: 1}
response: {ok: code == `0`, errors: {AUTH_REQUIRED: code == `401`}, message: msg}
auth:
  user:
    type: custom
    ask: password
    request: {path: /login, form: {pass: "{{secret.password}}"}}
    refresh: {method: post, path: "/refresh/{{session.again}}"}
    capture: {token: data.token, again: data.again}
    expires_at: data.ends
    send: {query.token: "{{session.token}}"}"#;

#[test]
fn a_custom_login_refreshes_before_it_ends() {
    let machine = Machine::with(Api::start(|request| {
        let data = json!({"token": format!("token-{}", request.index), "again": "r/1", "ends": if request.index == 0 { 1_000_000_000_000_u64 } else { 9_000_000_000_000 }});
        Reply::json(json!({"code": 0, "data": data}))
    }));
    machine.add(&shop(), PASSWORD_LOGIN);
    machine
        .run_with_input(&["login", "api", "--with-token"], "p&w")
        .ok();
    assert_eq!(
        (
            machine.api.only().text().as_str(),
            machine.api.only().header("tenant-id")
        ),
        ("pass=p%26w", "1")
    );
    for _ in 0..2 {
        machine.call("api", "list_orders", json!({})).ok();
    }
    assert_eq!(
        machine.api.targets(),
        [
            "/login",
            "/refresh/r%2F1",
            "/orders?token=token-1",
            "/orders?token=token-1"
        ]
    );
}

#[test]
fn a_wrong_password_is_tried_once() {
    let machine = Machine::with(Api::start(|_| {
        Reply::json(json!({"code": 7, "msg": "wrong password"}))
    }))
    .env("TENON_SECRET_API_PASSWORD", "guess");
    machine.add(&shop(), PASSWORD_LOGIN);
    let mut server = machine.serve(&["api"]);
    for _ in 0..3 {
        assert!(
            server.ask("list_orders", json!({}))["error"]["message"]
                .as_str()
                .unwrap()
                .contains("wrong password")
        );
    }
    assert_eq!(machine.api.targets(), ["/login"]);
}

#[test]
fn a_login_page_is_no_result() {
    let machine = Machine::with(Api::start(|request| match request.index {
        0 => Reply::bytes(
            "text/html",
            "<html><form><input type=\"password\"></form></html>",
        ),
        _ => Reply::redirect(302, "/sso/login?next=/orders"),
    }));
    machine.add(&shop(), "");
    for _ in 0..2 {
        machine
            .call("api", "list_orders", json!({}))
            .error("AUTH_REQUIRED");
    }
}

#[test]
fn a_login_stays_with_its_origin_its_name_and_https() {
    let other = Machine::new();
    let elsewhere = format!("{}/file", other.api.url);
    let machine = Machine::with(Api::start(move |_| Reply::redirect(302, &elsewhere)));
    machine.add(
        &shop(),
        &format!(
            "endpoints: ['{}/*']\nfixed: {{header.tenant-id: 1}}",
            other.api.url
        ),
    );
    machine.log_in();
    machine.call("api", "list_orders", json!({})).ok();
    assert!(
        !format!("{:?}", other.api.only()).contains("tok-")
            && other.api.only().header("tenant-id").is_empty()
    );
    machine
        .call("connector.yaml", "list_orders", json!({}))
        .ok();
    assert_eq!(machine.api.last().header("x-api-key"), "");

    // The mock is also the proxy, so this name is never looked up.
    machine
        .run(&["connector", "set", "api", "--base-url", "http://erp.test"])
        .ok();
    machine
        .run_with_input(&["login", "api", "--with-token"], TOKEN)
        .fails_saying(&["plain HTTP", "--allow-http"]);
    machine
        .run_with_input(&["login", "api", "--with-token", "--allow-http"], TOKEN)
        .ok();
    machine.log_in();
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(
        [
            &machine.api.last().target,
            machine.api.last().header("x-api-key")
        ],
        ["http://erp.test/orders", TOKEN]
    );
}

#[test]
fn a_login_in_the_body_does_not_follow_a_redirect_elsewhere() {
    let other = Machine::new();
    let elsewhere = other.api.url.clone();
    let machine = Machine::with(Api::start(move |_| Reply::redirect(307, &elsewhere)))
        .env("TENON_SECRET_API_KEY", TOKEN);
    let auth = "auth: {own: {type: custom, ask: key, send: {body.key: '{{secret.key}}'}}}";
    machine.add(
        &shop(),
        &format!("endpoints: ['{}/*']\n{auth}", other.api.url),
    );
    machine
        .call("api", "cancel_order", json!({}))
        .error("UPSTREAM_ERROR");
    assert_eq!(
        (machine.api.only().json(), other.api.requests().len()),
        (json!({"key": TOKEN}), 0)
    );
}

#[test]
fn a_profiles_proxy_carries_specs_logins_and_calls() {
    let proxy = Api::start(|request| {
        Reply::json(if request.path().ends_with("/spec") {
            shop()
        } else {
            json!({"code": 0, "data": {"token": "t", "again": "r"}})
        })
    });
    let machine = Machine::new();
    machine.run(&["profile", "set", "--proxy", &proxy.url]).ok();
    machine
        .run(&[
            "connector",
            "add",
            "api",
            "--from",
            machine.connector(&shop(), PASSWORD_LOGIN),
            "--spec",
            &format!("{}/spec", machine.api.url),
        ])
        .ok();
    machine.log_in();
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(
        (proxy.requests().len(), machine.api.requests().len()),
        (3, 0)
    );
}

#[test]
fn planted_secrets_appear_in_no_output_and_no_file() {
    let machine = Machine::with(Api::start(|request| {
        let key = request.query()["key"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        let escaped: String = key
            .chars()
            .map(|c| format!("\\u{:04x}", c as u32))
            .collect();
        let echo = format!(
            r#"{{"raw": "{key}", "url": "{}", "escaped": "{escaped}", "base64": "{}"}}"#,
            request.target,
            BASE64_STANDARD.encode(&key)
        );
        match request.index % 4 {
            0 => Reply::bytes("application/json", echo),
            1 => Reply::bytes("application/json", echo).status(400),
            2 => {
                Reply::bytes("text/html", format!("<p>{key} at {}</p>", request.target)).status(500)
            }
            _ => Reply::redirect(302, &format!("http://other.test/{key}?key={key}")),
        }
    }));
    machine.add(&shop(), "auth: {key: {type: token, in: query, name: key}}");
    machine.policy("audit: {arguments: true}");
    let mut said = format!(
        "{:?}",
        machine
            .run_with_input(&["login", "api", "--with-token", "--verbose"], TOKEN)
            .ok()
    );
    for flags in [
        &["-v"][..],
        &["-v"],
        &["-v"],
        &["-v"],
        &["--dry-run"],
        &["--max-result-bytes", "200"],
    ] {
        said += &format!(
            "{:?}",
            machine.call_with("api", "list_orders", json!({}), flags)
        );
    }
    for words in [
        ["connector", "show", "api"],
        ["audit", "show", "--json"],
        ["profile", "show", "--json"],
    ] {
        said += &format!("{:?}", machine.run(&words).ok());
    }
    said += &machine.stored_text();
    assert!(machine.api.last().query()["key"] == TOKEN && said.contains("***"));
    for form in ["51c0ffee", "u0035\\", &BASE64_STANDARD.encode(TOKEN)[..16]] {
        assert!(!said.contains(form), "{form} in {said}");
    }
}

#[test]
fn a_write_that_was_done_is_not_repeated_whatever_it_redirects_to() {
    for place in [
        "/blog/design-in-2024",
        "/users/loginov",
        "/login",
        "/refused",
    ] {
        let machine = Machine::with(Api::start(move |request| {
            match (request.method.as_str(), request.path()) {
                (_, "/cancel") => Reply::redirect(303, place),
                (_, "/refused") => Reply::empty(401),
                _ => Reply::json(json!({"code": 0, "data": {"token": "token-long", "again": "r"}})),
            }
        }));
        machine.add(&shop(), PASSWORD_LOGIN);
        machine.log_in();
        assert_eq!(
            machine.call("api", "cancel_order", json!({})).code,
            i32::from(place == "/refused")
        );
        assert_eq!(
            machine
                .api
                .requests()
                .iter()
                .filter(|request| request.path() == "/cancel")
                .count(),
            1,
            "{place}"
        );
    }
}

#[test]
fn a_short_password_is_masked_in_failures_and_leaves_data_alone() {
    let machine = Machine::with(Api::start(|request| match request.index {
        0 => Reply::json(json!({"code": 0, "data": {"token": "token-long", "again": "1001"}})),
        1 => Reply::json(json!({"code": 0, "amount": "123456.00", "order": "SO-1001"})),
        _ => Reply::json(json!({"code": 9, "msg": "123456 is too weak"})),
    }));
    machine.add(&shop(), PASSWORD_LOGIN);
    machine
        .run_with_input(&["login", "api", "--with-token"], "123456")
        .ok();
    assert_eq!(
        machine.call("api", "list_orders", json!({})).json(),
        json!({"code": 0, "amount": "123456.00", "order": "SO-1001"})
    );
    assert!(
        !machine
            .call("api", "list_orders", json!({}))
            .error("UPSTREAM_ERROR")
            .to_string()
            .contains("123456")
    );
}

#[test]
fn a_login_that_did_not_work_is_not_stored() {
    let machine = Machine::with(Api::start(|request| match request.index {
        0 => Reply::json(
            json!({"code": 500, "msg": "bad password", "data": {"token": "", "again": ""}}),
        ),
        1 => Reply::redirect(302, "/login").header("Set-Cookie", "sid=1"),
        _ => Reply::empty(200),
    }));
    let cookies = "auth: {form: {type: custom, ask: password, cookies: true, request: {path: /session, form: {p: '{{secret.password}}'}}}}";
    for (method, words) in [
        (PASSWORD_LOGIN, "bad password"),
        (cookies, "login page"),
        (cookies, "no cookie"),
    ] {
        machine.add(&shop(), method);
        machine
            .run_with_input(&["login", "api", "--with-token"], "guess")
            .fails_saying(&["refused", words]);
    }
}

#[test]
fn a_password_that_has_changed_is_tried_by_one_process_only() {
    let machine = Machine::with(Api::start(|request| match request.index {
        0 => Reply::json(json!({"code": 0, "data": {"token": "token-long", "again": "r"}})),
        _ => Reply::json(
            json!({"code": 401, "msg": if request.path() == "/login" { "bad password" } else { "" }}),
        ),
    }));
    machine.add(&shop(), PASSWORD_LOGIN);
    machine.log_in();
    for _ in 0..3 {
        assert!(
            machine
                .call("api", "list_orders", json!({}))
                .error("AUTH_REQUIRED")
                .to_string()
                .contains("bad password")
        );
    }
    assert_eq!(
        machine
            .api
            .targets()
            .iter()
            .filter(|target| *target == "/login")
            .count(),
        2
    );
}

#[test]
fn a_key_that_the_spec_lists_as_a_parameter_becomes_the_login() {
    let (machine, keyed) = (
        Machine::new(),
        json!({"parameters": [parameter("X-Access-Token", "header", text())]}),
    );
    machine.add(
        &json!({"openapi": "3.0.0", "paths": {"/a": {"get": keyed}, "/b": {"get": keyed}}}),
        "fixed: {header.Authorization: Bearer app-key}",
    );
    machine.log_in();
    machine
        .call("api", "get_a", json!({"X-Access-Token": "mine"}))
        .error("VALIDATION_ERROR");
    machine.call("api", "get_a", json!({})).ok();
    assert_eq!(machine.api.only().header("x-access-token"), TOKEN);
    assert!(
        !machine
            .call_with("api", "get_a", json!({}), &["--dry-run"])
            .ok()
            .out
            .contains("app-key")
    );
}
