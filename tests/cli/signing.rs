//! Logins that are computed for each request, and what they must not show. `tests/interop` has an
//! independent judge of each scheme.

use crate::support::*;

fn logged_in(machine: &Machine, spec: &Value, method: &str, secrets: &str) {
    machine.add(spec, &format!("auth:\n  it: {method}"));
    machine
        .run_with_input(&["login", "api", "--with-secrets"], secrets)
        .ok();
}

#[test]
fn sorted_parameters_hold_the_query_the_body_and_earlier_lines() {
    let machine = Machine::new();
    let method = r#"{type: custom, ask: [key], send: {query.app: "{{secret.key}}", header.X-Signed: '{{sorted_params "=" "&"}}'}}"#;
    logged_in(&machine, &shop(), method, "key=k-1");
    let order = json!({"source": "a b&c", "orderNo": "7"});
    machine.call("api", "cancel_order", order).ok();
    assert_eq!(
        machine.api.only().header("x-signed"),
        "app=k-1&orderNo=7&source=a b&c"
    );
}

#[test]
fn a_signature_covers_the_bytes_of_a_binary_body() {
    let machine = Machine::new();
    let file = body(
        "application/octet-stream",
        json!({"type": "string", "format": "binary"}),
    );
    let method = "{type: custom, send: {header.X-Digest: '{{md5 request.body}}'}}";
    logged_in(
        &machine,
        &one("put", "/file", json!({"requestBody": file})),
        method,
        "",
    );
    machine
        .call("api", "op", json!({"body": {"base64": "/w=="}}))
        .ok();
    let request = machine.api.only();
    assert_eq!(request.body, [0xff]);
    assert_eq!(
        request.header("x-digest"),
        "00594fd4f42ba43fc1ca0427a0576295"
    );
}

#[test]
fn a_template_that_cannot_work_fails_the_build() {
    let machine = Machine::new();
    for (line, code) in [
        (
            "header.X-Sign: '{{hmac_sha256 request.path}}'",
            "invalid-template",
        ),
        ("header.X-Sign: '{{secrets.key}}'", "unknown-root"),
        ("body.sign: '{{md5 request.body}}'", "request.body"),
    ] {
        let method = format!("auth: {{it: {{type: custom, send: {{{line}}}}}}}");
        let ran = machine.run(&["validate", machine.connector(&shop(), &method)]);
        ran.fails_saying(&[code]);
    }
}

#[test]
fn a_form_login_takes_several_requests_and_a_cookie_that_rotates_is_saved() {
    let machine = Machine::with(Api::start(|request| {
        let session = |n: usize| format!("session=value-of-session-{n}; Path=/; HttpOnly");
        match (request.method.as_str(), request.path()) {
            ("GET", "/login") => {
                Reply::bytes("text/html", "<form><input name=csrf value=c-1></form>")
            }
            ("POST", _) => Reply::redirect(302, "/home").header("Set-Cookie", &session(1)),
            (_, "/home") => Reply::empty(204).header("Set-Cookie", "owner=Administrator"),
            _ => Reply::json(json!({"owner": "Administrator", "cookie": request.header("cookie")}))
                .header("Set-Cookie", &session(request.index)),
        }
    }));
    let method = r#"
    type: custom
    ask: [password]
    cookies: true
    request:
      - {path: /login, capture: {csrf: "form_field('csrf')"}}
      - {path: /login, form: {csrf: "{{session.csrf}}", password: "{{secret.password}}"}}"#;
    logged_in(&machine, &shop(), method, "password=open sesame");
    assert_eq!(
        machine.api.requests()[1].form(),
        json!({"csrf": "c-1", "password": "open sesame"})
    );

    let first = machine
        .call("api", "get_order", json!({"orderNo": "1"}))
        .ok();
    assert_eq!(first.json()["owner"], "Administrator");
    assert!(first.out.contains("session=***"), "{first:?}");
    machine
        .call("api", "get_order", json!({"orderNo": "1"}))
        .ok();
    assert!(
        machine
            .api
            .last()
            .header("cookie")
            .contains("value-of-session-3")
    );
}

#[test]
fn a_digest_challenge_is_answered_with_no_yaml_and_carries_the_write_once() {
    let machine = Machine::with(Api::start(|request| {
        if request
            .header("authorization")
            .starts_with(r#"Digest username="ann""#)
        {
            return Reply::json(json!({"done": true}));
        }
        Reply::empty(401).header(
            "WWW-Authenticate",
            r#"Digest realm="erp", nonce="n", qop="auth""#,
        )
    }));
    machine.add(&shop(), "");
    let log_in = ["login", "api", "--method", "digest", "--with-token"];
    machine.run_with_input(&log_in, "ann:open sesame").ok();
    machine.call("api", "cancel_order", json!({})).ok();
    let mut writes = machine.api.requests();
    writes.retain(|it| it.method == "POST" && !it.header("authorization").is_empty());
    assert_eq!(writes.len(), 1);
}

#[test]
fn a_token_is_masked_however_it_is_echoed() {
    let echoes = [
        "tok-51c0ffee%2b%2f%3d",
        "tok-51c0ffee%252B%252F%253D",
        "tok-51c0ffee&#43;&#x2F;&#61;",
        r#"{"token":"tok-51c0ffee\u002b\/="}"#,
        "tok-51c0ffee /=",
    ];
    let machine = Machine::with(Api::start(move |_| Reply::json(json!(echoes))));
    machine.add(&shop(), "");
    machine.log_in();
    let ran = machine
        .call("api", "get_order", json!({"orderNo": "1"}))
        .ok();
    assert!(!ran.out.contains("51c0ffee"), "{}", ran.out);
}

#[test]
fn a_key_that_nearly_every_body_takes_becomes_the_login_and_may_still_be_passed() {
    let mut paths = json!({});
    for index in 0..10 {
        let form = body(
            "application/json",
            object(json!({"key": text(), "to": text()})),
        );
        paths[format!("/send{index}")] =
            json!({"post": {"operationId": format!("send{index}"), "requestBody": form}});
    }
    let machine = Machine::new();
    machine.add(&json!({"openapi": "3.0.3", "paths": paths}), "");
    machine.log_in();
    machine.call("api", "send0", json!({"to": "a"})).ok();
    assert_eq!(machine.api.last().json(), json!({"to": "a", "key": TOKEN}));
    machine.call("api", "send0", json!({"key": "own"})).ok();
    assert_eq!(machine.api.last().json(), json!({"key": "own"}));
}

#[test]
fn a_403_to_a_stranger_asks_for_a_login() {
    let machine = Machine::with(Api::start(|_| Reply::empty(403)));
    machine.add(&shop(), "");
    machine
        .call("api", "list_orders", json!({}))
        .error("AUTH_REQUIRED");
    machine.log_in();
    machine
        .call("api", "list_orders", json!({}))
        .error("PERMISSION_DENIED");
}

#[test]
fn a_base_url_from_the_login_is_used_and_is_no_secret() {
    let instance = Api::start(|request| {
        Reply::json(json!({"at": format!("http://{}", request.header("host"))}))
    });
    let address = instance.url.clone();
    let machine = Machine::with(Api::start(move |_| Reply::json(json!({"home": address}))));
    let method = format!(
        "{{type: custom, request: {{path: /session}}, capture: {{home: home}}, base_url: '{{{{session.home}}}}', send: {{header.X-App: a}}}}\nendpoints: ['{}/*']",
        instance.url
    );
    logged_in(&machine, &shop(), &method, "");
    let ran = machine
        .call("api", "get_order", json!({"orderNo": "1"}))
        .ok();
    assert_eq!(ran.json()["at"], instance.url);
    assert_eq!(instance.only().target, "/orders/1");
}
