//! Tokens, passwords, cookies and signatures; and where a secret may and may not go.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::*;

#[test]
fn a_running_server_picks_up_a_login_and_a_logout() {
    let desk = Desk::with(Api::start(|request| {
        Reply::empty(if request.header("x-api-key") == TOKEN {
            204
        } else {
            401
        })
    }));
    desk.add(&shop(), "");
    let mut server = desk.serve(&["api"]);
    assert!(
        server.ask("list_orders", json!({}))["error"]["recovery_hint"]
            .as_str()
            .unwrap()
            .contains("`tenon login api --profile default`")
    );
    desk.log_in();
    assert_eq!(server.ask("list_orders", json!({}))["ok"], true);
    // With the key gone, only a login that is not read again can still work.
    std::fs::rename(
        desk.home().join("profiles/default/key"),
        desk.folder().join("key"),
    )
    .unwrap();
    assert_eq!(server.ask("list_orders", json!({}))["ok"], true);
    desk.run(&["logout", "api"]).ok();
    assert_eq!(
        server.ask("list_orders", json!({}))["error"]["code"],
        "AUTH_REQUIRED"
    );
}

#[test]
fn a_lost_key_is_reported_and_never_replaced_unasked() {
    let desk = Desk::new()
        .env("TENON_KEY_STORE", "env")
        .env("TENON_KEY", "first");
    desk.add(&shop(), "");
    desk.log_in();
    let desk = desk.env("TENON_KEY", "").env("TENON_KEY_STORE", "file");
    assert!(
        desk.call("api", "list_orders", json!({}))
            .error("AUTH_REQUIRED")["message"]
            .as_str()
            .unwrap()
            .contains("TENON_KEY")
    );
    desk.run_with_input(&["login", "api", "--with-token"], "other")
        .fails_saying(&["TENON_KEY"]);
    desk.run(&["logout", "--forget-key"]).ok();
    desk.log_in();
}

#[test]
fn a_token_is_taken_as_people_paste_it() {
    let desk = Desk::new();
    desk.add(&shop(), "auth:\n  pat: {type: token, prefix: token}");
    let utf16: Vec<u8> = "\u{feff}abc12345\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for pasted in [b" abc12345\n".to_vec(), b"token abc12345".to_vec(), utf16] {
        desk.run_with_input(&["login", "api", "--with-token"], pasted)
            .ok();
        desk.call("api", "list_orders", json!({})).ok();
        assert_eq!(desk.api.last().header("authorization"), "token abc12345");
    }
}

#[test]
fn the_profile_picks_the_method() {
    let desk = Desk::new()
        .env("TENON_SECRET_API_USERNAME", "u")
        .env("TENON_SECRET_API_TOKEN", "t");
    let source = desk.connector(
        &shop(),
        "auth: {user: {type: basic}, pat: {type: token}}\nauth_profile: {ci: pat}",
    );
    for (profile, method) in [("default", "user"), ("cli", "pat"), ("ci", "pat")] {
        desk.run(&[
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
            desk.run(&["login", "--json", "--profile", profile]).json()["logins"][0]["login"]["method"],
            method
        );
    }
}

#[test]
fn a_csrf_token_and_its_cookies_are_fetched_again_when_refused() {
    let desk = Desk::with(Api::start(|request| {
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
    desk.add(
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
    desk.run_with_input(&["login", "api", "--with-token"], "me:pass:word")
        .ok();
    desk.call("api", "cancel_order", json!({})).ok();
    assert_eq!(desk.api.targets(), ["/", "/cancel", "/", "/cancel"]);
    assert!(
        desk.api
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
    let desk = Desk::with(Api::start(|request| {
        let data = json!({"token": format!("token-{}", request.index), "again": "r/1", "ends": if request.index == 0 { 1_000_000_000_000_u64 } else { 9_000_000_000_000 }});
        Reply::json(json!({"code": 0, "data": data}))
    }));
    desk.add(&shop(), PASSWORD_LOGIN);
    desk.run_with_input(&["login", "api", "--with-token"], "p&w")
        .ok();
    assert_eq!(
        (
            desk.api.only().text().as_str(),
            desk.api.only().header("tenant-id")
        ),
        ("pass=p%26w", "1")
    );
    for _ in 0..2 {
        desk.call("api", "list_orders", json!({})).ok();
    }
    assert_eq!(
        desk.api.targets(),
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
    let desk = Desk::with(Api::start(|_| {
        Reply::json(json!({"code": 7, "msg": "wrong password"}))
    }))
    .env("TENON_SECRET_API_PASSWORD", "guess");
    desk.add(&shop(), PASSWORD_LOGIN);
    let mut server = desk.serve(&["api"]);
    for _ in 0..3 {
        assert!(
            server.ask("list_orders", json!({}))["error"]["message"]
                .as_str()
                .unwrap()
                .contains("wrong password")
        );
    }
    assert_eq!(desk.api.targets(), ["/login"]);
}

#[test]
fn a_login_page_is_no_result() {
    let desk = Desk::with(Api::start(|request| match request.index {
        0 => Reply::bytes(
            "text/html",
            "<html><form><input type=\"password\"></form></html>",
        ),
        _ => Reply::redirect(302, "/sso/login?next=/orders"),
    }));
    desk.add(&shop(), "");
    for _ in 0..2 {
        desk.call("api", "list_orders", json!({}))
            .error("AUTH_REQUIRED");
    }
}

#[test]
fn a_login_stays_with_its_origin_its_name_and_https() {
    let other = Desk::new();
    let elsewhere = format!("{}/file", other.api.url);
    let desk = Desk::with(Api::start(move |_| Reply::redirect(302, &elsewhere)));
    desk.add(
        &shop(),
        &format!(
            "endpoints: ['{}/*']\nfixed: {{header.tenant-id: 1}}",
            other.api.url
        ),
    );
    desk.log_in();
    desk.call("api", "list_orders", json!({})).ok();
    assert!(
        !format!("{:?}", other.api.only()).contains("tok-")
            && other.api.only().header("tenant-id").is_empty()
    );
    desk.call("connector.yaml", "list_orders", json!({})).ok();
    assert_eq!(desk.api.last().header("x-api-key"), "");

    // The mock is also the proxy, so this name is never looked up.
    desk.run(&["connector", "set", "api", "--base-url", "http://erp.test"])
        .ok();
    desk.run_with_input(&["login", "api", "--with-token"], TOKEN)
        .fails_saying(&["plain HTTP", "--allow-http"]);
    desk.run_with_input(&["login", "api", "--with-token", "--allow-http"], TOKEN)
        .ok();
    desk.log_in();
    desk.call("api", "list_orders", json!({})).ok();
    assert_eq!(
        [&desk.api.last().target, desk.api.last().header("x-api-key")],
        ["http://erp.test/orders", TOKEN]
    );
}

#[test]
fn a_login_in_the_body_does_not_follow_a_redirect_elsewhere() {
    let other = Desk::new();
    let elsewhere = other.api.url.clone();
    let desk = Desk::with(Api::start(move |_| Reply::redirect(307, &elsewhere)))
        .env("TENON_SECRET_API_KEY", TOKEN);
    let auth = "auth: {own: {type: custom, ask: key, send: {body.key: '{{secret.key}}'}}}";
    desk.add(
        &shop(),
        &format!("endpoints: ['{}/*']\n{auth}", other.api.url),
    );
    desk.call("api", "cancel_order", json!({}))
        .error("UPSTREAM_ERROR");
    assert_eq!(
        (desk.api.only().json(), other.api.requests().len()),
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
    let desk = Desk::new();
    desk.run(&["profile", "set", "--proxy", &proxy.url]).ok();
    desk.run(&[
        "connector",
        "add",
        "api",
        "--from",
        desk.connector(&shop(), PASSWORD_LOGIN),
        "--spec",
        &format!("{}/spec", desk.api.url),
    ])
    .ok();
    desk.log_in();
    desk.call("api", "list_orders", json!({})).ok();
    assert_eq!((proxy.requests().len(), desk.api.requests().len()), (3, 0));
}

#[test]
fn planted_secrets_appear_in_no_output_and_no_file() {
    let desk = Desk::with(Api::start(|request| {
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
    desk.add(&shop(), "auth: {key: {type: token, in: query, name: key}}");
    desk.policy("audit: {arguments: true}");
    let mut said = format!(
        "{:?}",
        desk.run_with_input(&["login", "api", "--with-token", "--verbose"], TOKEN)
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
            desk.call_with("api", "list_orders", json!({}), flags)
        );
    }
    for words in [
        ["connector", "show", "api"],
        ["audit", "show", "--json"],
        ["profile", "show", "--json"],
    ] {
        said += &format!("{:?}", desk.run(&words).ok());
    }
    said += &desk.stored_text();
    assert!(desk.api.last().query()["key"] == TOKEN && said.contains("***"));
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
        let desk = Desk::with(Api::start(move |request| {
            match (request.method.as_str(), request.path()) {
                (_, "/cancel") => Reply::redirect(303, place),
                (_, "/refused") => Reply::empty(401),
                _ => Reply::json(json!({"code": 0, "data": {"token": "token-long", "again": "r"}})),
            }
        }));
        desk.add(&shop(), PASSWORD_LOGIN);
        desk.log_in();
        assert_eq!(
            desk.call("api", "cancel_order", json!({})).code,
            i32::from(place == "/refused")
        );
        assert_eq!(
            desk.api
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
    let desk = Desk::with(Api::start(|request| match request.index {
        0 => Reply::json(json!({"code": 0, "data": {"token": "token-long", "again": "1001"}})),
        1 => Reply::json(json!({"code": 0, "amount": "123456.00", "order": "SO-1001"})),
        _ => Reply::json(json!({"code": 9, "msg": "123456 is too weak"})),
    }));
    desk.add(&shop(), PASSWORD_LOGIN);
    desk.run_with_input(&["login", "api", "--with-token"], "123456")
        .ok();
    assert_eq!(
        desk.call("api", "list_orders", json!({})).json(),
        json!({"code": 0, "amount": "123456.00", "order": "SO-1001"})
    );
    assert!(
        !desk
            .call("api", "list_orders", json!({}))
            .error("UPSTREAM_ERROR")
            .to_string()
            .contains("123456")
    );
}

#[test]
fn a_login_that_did_not_work_is_not_stored() {
    let desk = Desk::with(Api::start(|request| match request.index {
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
        desk.add(&shop(), method);
        desk.run_with_input(&["login", "api", "--with-token"], "guess")
            .fails_saying(&["refused", words]);
    }
}

#[test]
fn a_password_that_has_changed_is_tried_by_one_process_only() {
    let desk = Desk::with(Api::start(|request| match request.index {
        0 => Reply::json(json!({"code": 0, "data": {"token": "token-long", "again": "r"}})),
        _ => Reply::json(
            json!({"code": 401, "msg": if request.path() == "/login" { "bad password" } else { "" }}),
        ),
    }));
    desk.add(&shop(), PASSWORD_LOGIN);
    desk.log_in();
    for _ in 0..3 {
        assert!(
            desk.call("api", "list_orders", json!({}))
                .error("AUTH_REQUIRED")
                .to_string()
                .contains("bad password")
        );
    }
    assert_eq!(
        desk.api
            .targets()
            .iter()
            .filter(|target| *target == "/login")
            .count(),
        2
    );
}

#[test]
fn a_key_that_the_spec_lists_as_a_parameter_becomes_the_login() {
    let (desk, keyed) = (
        Desk::new(),
        json!({"parameters": [parameter("X-Access-Token", "header", text())]}),
    );
    desk.add(
        &json!({"openapi": "3.0.0", "paths": {"/a": {"get": keyed}, "/b": {"get": keyed}}}),
        "fixed: {header.Authorization: Bearer app-key}",
    );
    desk.log_in();
    desk.call("api", "get_a", json!({"X-Access-Token": "mine"}))
        .error("VALIDATION_ERROR");
    desk.call("api", "get_a", json!({})).ok();
    assert_eq!(desk.api.only().header("x-access-token"), TOKEN);
    assert!(
        !desk
            .call_with("api", "get_a", json!({}), &["--dry-run"])
            .ok()
            .out
            .contains("app-key")
    );
}
