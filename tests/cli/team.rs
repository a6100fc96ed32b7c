//! `tenon serve --http`, on files. `tests/interop/test_team.py` has the replicas and their database.

mod company;
mod neighbours;
mod personal;
mod review;
mod server;

use std::io::BufRead;

use company::{AUDIENCE, Provider};
use server::{Served, begin, request, send};

use crate::support::*;

const SHARED: &str = "the-team's-token";
const ROLES: &str = "roles:\n  clerk: {allow: ['*']}\n  reader: {allow: ['effect=read']}\n";

fn shop_machine(machine: Machine) -> Machine {
    machine.add(&shop(), "");
    machine.log_in();
    machine
}

fn shared_server(machine: Machine, words: &[&str]) -> (Machine, Served) {
    let machine = shop_machine(machine).env("TENON_HTTP_TOKEN", SHARED);
    let server = Served::start(&machine, &[&["api"], words].concat());
    (machine, server)
}

fn order() -> Value {
    json!({"orderNo": "OD1"})
}

/// One field of each call's record.
fn audited(machine: &Machine, field: &str) -> Vec<Value> {
    let mut records = machine.records(&[]);
    records.retain(|record| record["event"] != "login");
    records.iter().map(|record| record[field].clone()).collect()
}

#[test]
fn a_shared_token_opens_both_eras_and_stays_here() {
    let (machine, server) = shared_server(Machine::new(), &[]);
    assert_eq!(
        ["", "wrong", SHARED].map(|token| server.ping(token).status),
        [401, 401, 200]
    );
    let hello = hello("2025-06-18", json!({}));
    let greeting = server.post(SHARED, &[], &request("initialize", hello));
    assert_eq!(greeting.json()["result"]["protocolVersion"], "2025-06-18");
    assert!(!greeting.headers.contains_key("mcp-session-id"));

    assert_eq!(
        server.ask(SHARED, "get_order", order()),
        json!({"done": true})
    );
    let result =
        server.call_without_handshake(SHARED, json!({"name": "get_order", "arguments": order()}));
    assert_eq!(block(&result, 0), json!({"done": true}));
    assert_eq!(machine.api.last().header("x-api-key"), TOKEN);
    assert!(!format!("{:?}{}", machine.api.requests(), machine.stored_text()).contains(SHARED));
    assert_eq!(audited(&machine, "subject"), ["shared", "shared"]);
}

#[test]
fn a_server_that_would_be_open_does_not_start() {
    let machine = shop_machine(Machine::new());
    let serve = |words: &[&str]| machine.run(&[&["serve", "api", "--http"], words].concat());
    serve(&["0"]).fails_saying(&["TENON_HTTP_TOKEN", "--issuer"]);
    serve(&["0.0.0.0:0", "--no-auth"]).fails_saying(&["loopback only"]);
    serve(&[
        "0",
        "--issuer",
        "http://sso.example.test",
        "--audience",
        "a",
    ])
    .fails_saying(&["https"]);
    serve(&["0.0.0.0:0", "--issuer", &machine.api.url, "--audience", "a"])
        .fails_saying(&["--public-url"]);
    assert_eq!(serve(&["0", "--issuer", &machine.api.url]).code, 2);
    assert_ne!(
        serve(&["0", "--no-auth", "--logins", "personal", "--client-id", "a"]).code,
        0
    );
    machine.policy(ROLES);
    serve(&["0", "--no-auth"]).fails_saying(&["--role", "default_role"]);
}

#[test]
fn only_known_hosts_and_origins_are_answered() {
    let flags = [
        "--public-url",
        "https://mcp.example.test",
        "--allow-origin",
        "https://app.example.test",
    ];
    let (_machine, server) = shared_server(Machine::new(), &flags);
    let ping = |header| server.post(SHARED, &[header], &request("ping", json!({})));
    let hosts = [
        "MCP.example.test",
        "localhost:1",
        "[::1]",
        "other.example.test",
        "mcp.example.test.other.test",
        "",
    ];
    assert_eq!(
        hosts.map(|host| ping(("Host", host)).status),
        [200, 200, 200, 403, 403, 403]
    );
    let origins = [
        &server.url,
        "https://mcp.example.test",
        "http://app.example.test",
        "http://127.0.0.1:1",
        "null",
    ];
    assert_eq!(
        origins.map(|origin| ping(("Origin", origin)).status),
        [200, 200, 403, 403, 403]
    );

    let asking = [
        ("Origin", "https://app.example.test"),
        ("Access-Control-Request-Headers", "authorization"),
    ];
    let preflight = send("OPTIONS", &format!("{}/mcp", server.url), &asking, "");
    assert_eq!(
        preflight.headers["access-control-allow-origin"],
        "https://app.example.test"
    );
    assert_eq!(
        preflight.headers["access-control-allow-headers"],
        "authorization"
    );
}

#[test]
fn a_bad_or_big_body_is_refused() {
    let (machine, server) = shared_server(Machine::new(), &["--max-body-bytes", "1000"]);
    assert_eq!(
        server.post(SHARED, &[], "{").json()["error"]["code"],
        -32700
    );
    // The length is enough: no body follows.
    let refusal = server.post(SHARED, &[("Content-Length", "1001")], "");
    assert!(
        refusal.status == 413 && refusal.body.contains("--max-body-bytes"),
        "{refusal:?}"
    );
    assert!(machine.api.requests().is_empty());
}

#[test]
fn each_person_has_a_rate_limit_of_their_own() {
    let (machine, provider) = (shop_machine(Machine::new()), Provider::start());
    let server = provider.serve(&machine, &["--rate-limit", "1"]);
    let answers = ["ann", "ann", "bob"].map(|name| server.ping(&provider.token_of(name)));
    assert_eq!(
        answers.each_ref().map(|answer| answer.status),
        [200, 429, 200]
    );
    assert_eq!(
        answers[1].headers["retry-after"],
        answers[1].json()["error"]["retry_after"].to_string()
    );
}

#[test]
fn health_and_metrics_need_no_token() {
    let (_machine, server) = shared_server(Machine::new(), &[]);
    server.ask(SHARED, "get_order", order());
    server.ask(SHARED, "get_order", json!({}));
    server.ping("wrong");
    assert_eq!(
        ["/healthz", "/readyz", "/sse"].map(|path| server.get(path).status),
        [200, 200, 404]
    );
    let metrics = server.get("/metrics").body;
    for line in [
        r#"tenon_calls_total{outcome="ok"} 1"#,
        r#"tenon_calls_total{outcome="VALIDATION_ERROR"} 1"#,
        r#"tenon_http_responses_total{status="401"} 1"#,
        "tenon_call_duration_seconds_count 2",
        "tenon_calls_in_flight 0",
    ] {
        assert!(
            metrics.lines().any(|found| found == line),
            "{line} in {metrics}"
        );
    }
    assert_eq!(server.logged("call")["outcome"], "VALIDATION_ERROR");
}

#[test]
#[cfg(unix)] // Windows has no SIGTERM.
fn sigterm_lets_a_write_finish() {
    let meeting = std::sync::Arc::new(std::sync::Barrier::new(2));
    let at_the_api = meeting.clone();
    let api = Api::start(move |_| {
        at_the_api.wait();
        at_the_api.wait();
        Reply::json(json!({"done": true}))
    });
    let (machine, mut server) = shared_server(Machine::with(api), &[]);
    std::thread::scope(|scope| {
        let call = scope.spawn(|| server.ask(SHARED, "delete_order", order()));
        meeting.wait();
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {}", server.child.id())])
            .status()
            .unwrap();
        server.logged("draining");
        meeting.wait();
        assert_eq!(call.join().unwrap(), json!({"done": true}));
    });
    assert!(server.child.wait().unwrap().success());
    assert_eq!(audited(&machine, "outcome"), ["ok"]);
}

#[test]
fn a_jwt_must_be_signed_in_date_and_meant_for_us() {
    let (machine, provider) = (shop_machine(Machine::new()), Provider::start());
    let server = provider.serve(&machine, &[]);
    let (good, now) = (
        provider.token(json!({"aud": ["other", AUDIENCE]})),
        jiff::Timestamp::now().as_second(),
    );
    assert_eq!(server.ping(&good).status, 200);

    let (parts, other) = (
        good.split('.').collect::<Vec<_>>(),
        provider.token_of("bob"),
    );
    let with_algorithm = |name: &str| {
        let header = base64::Engine::encode(
            &base64::prelude::BASE64_URL_SAFE_NO_PAD,
            json!({"alg": name}).to_string(),
        );
        format!("{header}.{}.", parts[1])
    };
    for (token, reason) in [
        (provider.token(json!({"exp": now - 30})), "expired"),
        (provider.token(json!({"exp": null})), "`exp`"),
        (provider.token(json!({"nbf": now + 3000})), "not valid yet"),
        (provider.token(json!({"aud": "other"})), "another audience"),
        (provider.token(json!({"aud": null})), "`aud`"),
        (
            provider.token(json!({"iss": "https://other.example.test"})),
            "another issuer",
        ),
        (provider.token(json!({"sub": null})), "`sub`"),
        (provider.token(json!({"sub": "a\nb"})), "`sub`"),
        (with_algorithm("none"), "not a JWT signed"),
        (with_algorithm("HS256"), "not a JWT signed"),
        (with_algorithm("EdDSA"), "not signed by"),
        (
            [parts[0], other.split('.').nth(1).unwrap(), parts[2]].join("."),
            "not signed by",
        ),
    ] {
        let refusal = server.ping(&token);
        assert!(
            refusal.status == 401 && refusal.body.contains(reason),
            "{reason} in {refusal:?}"
        );
    }
}

#[test]
fn a_refusal_leads_to_the_identity_provider() {
    let (machine, provider) = (shop_machine(Machine::new()), Provider::start());
    let server = provider.serve(&machine, &[]);
    let challenge = server.ping("").headers["www-authenticate"].clone();
    let metadata = send("GET", challenge.rsplit('"').nth(1).unwrap(), &[], "").json();
    assert_eq!(metadata["resource"], format!("{}/mcp", server.url));
    assert_eq!(metadata["authorization_servers"], json!([provider.api.url]));
}

#[test]
fn a_new_key_is_fetched_and_the_old_one_dropped() {
    let (machine, provider) = (shop_machine(Machine::new()), Provider::start());
    let (server, old) = (provider.serve(&machine, &[]), provider.token_of("ann"));
    assert_eq!(server.ping(&old).status, 200);
    provider.rotate_key();
    assert_eq!(
        [provider.token_of("ann"), old].map(|token| server.ping(&token).status),
        [200, 401]
    );
}

#[test]
fn without_the_providers_keys_nobody_gets_in() {
    let (machine, broken) = (
        shop_machine(Machine::new()),
        Api::start(|_| Reply::empty(500)),
    );
    let server = Served::start(
        &machine,
        &["api", "--issuer", &broken.url, "--audience", AUDIENCE],
    );
    assert_eq!(
        server
            .ping(&Provider::start().token(json!({"iss": broken.url})))
            .status,
        503
    );
}

#[test]
fn a_claim_gives_the_role_and_no_role_gives_nothing() {
    let (machine, provider) = (shop_machine(Machine::new()), Provider::start());
    machine.policy(ROLES);
    let token = |roles: Value| provider.token(json!({"realm": {"roles": roles}}));
    let server = provider.serve(&machine, &["--role-claim", "realm.roles"]);
    let unusable = [json!(null), json!("boss"), json!([]), json!(7)];
    assert_eq!(
        unusable.map(|roles| server.ping(&token(roles)).status),
        [403; 4]
    );
    assert_eq!(
        server.ask(&token(json!("reader")), "delete_order", order())["error"]["code"],
        "PERMISSION_DENIED"
    );
    assert_eq!(
        server.ask(
            &token(json!(["x", "reader", "clerk"])),
            "delete_order",
            order()
        )["done"],
        true
    );

    machine.policy(&format!("{ROLES}default_role: reader"));
    provider.serve(&machine, &[]).ask(
        &provider.token(json!({"role": "boss"})),
        "delete_order",
        order(),
    );
    assert_eq!(audited(&machine, "role"), ["reader", "clerk", "reader"]);
    assert_eq!(machine.api.only().header("authorization"), "");
}

#[test]
fn a_handle_and_an_approval_are_their_callers_alone() {
    let machine = shop_machine(Machine::with(Api::start(|_| {
        Reply::json((0..500).collect())
    })));
    machine.policy("default_role: a\nroles:\n  a: {allow: ['*'], approve: ['delete_*']}");
    let provider = Provider::start();
    let server = provider.serve(&machine, &["--max-result-bytes", "300"]);
    let [ann, bob] = ["ann", "bob"].map(|name| provider.token_of(name));

    let handle = block(&server.call(&ann, "list_orders", json!({})), 1)["handle"].take();
    let rest = json!({"handle": handle, "offset": 499});
    assert_eq!(
        server.ask(&bob, "read_result", rest.clone())["error"]["code"],
        "RESOURCE_NOT_FOUND"
    );
    assert_eq!(server.ask(&ann, "read_result", rest), json!([499]));

    let mut call = json!({"name": "delete_order", "arguments": order()});
    call["requestState"] = server.call_without_handshake(&ann, call.clone())["requestState"].take();
    call["inputResponses"] = json!({"approval": {"action": "accept"}});
    let answered =
        [&bob, &ann, &ann].map(|token| server.call_without_handshake(token, call.clone()));
    assert_eq!(
        answered.map(|mut result| result["resultType"].take()),
        [json!(null), json!("complete"), json!("input_required")]
    );
    assert_eq!(machine.api.targets(), ["/orders", "/orders/OD1"]);
}

#[test]
fn a_legacy_sse_session_serves_only_whoever_opened_it() {
    let (machine, provider) = (shop_machine(Machine::new()), Provider::start());
    let server = provider.serve(&machine, &["--legacy-sse"]);
    let [ann, bob] = ["ann", "bob"].map(|name| provider.token_of(name));
    assert_eq!(server.get("/sse").status, 401);
    let stream = begin(
        "GET",
        &format!("{}/sse", server.url),
        &[("Authorization", &format!("Bearer {ann}"))],
        "",
    );
    let mut events = stream
        .lines()
        .filter_map(|line| Some(line.unwrap().strip_prefix("data: ")?.to_owned()));
    let endpoint = events.next().unwrap();

    let call = request(
        "tools/call",
        json!({"name": "get_order", "arguments": order()}),
    );
    assert_eq!(
        ["", &bob, &ann].map(|token| server.post_to(&endpoint, token, &[], &call).status),
        [401, 404, 202]
    );
    let answer: Value = serde_json::from_str(&events.next().unwrap()).unwrap();
    assert_eq!(block(&answer["result"], 0), json!({"done": true}));
    assert_eq!(audited(&machine, "subject"), ["user:ann"]);
}

#[test]
fn no_message_repeats_the_stores_password() {
    let machine =
        shop_machine(Machine::new()).env("TENON_STORE", "postgres://app:hunter2@127.0.0.1:port/db");
    let hangs_up = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "postgres://app:hunter2@{}/db",
        hangs_up.local_addr().unwrap()
    );
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    for ran in [
        machine.run(&["serve", "--help"]).ok(),
        machine
            .run(&["audit", "show"])
            .fails_saying(&["not a PostgreSQL URL"]),
        machine
            .run(&["audit", "verify", "--store", &url])
            .fails_saying(&["cannot use the database"]),
        machine
            .run(&["serve", "api", "--http", "0", "--no-auth", "--store", &url])
            .fails_saying(&["TENON_KEY"]),
        machine
            .run(&["login", "api", "--profile", "other", "--store", &url])
            .fails_saying(&["--profile default"]),
    ] {
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[test]
fn the_scopes_are_in_the_challenge_and_the_metadata() {
    let provider = Provider::start();
    let machine = shop_machine(Machine::new());
    let server = provider.serve(&machine, &["--scope", "api://tenon/mcp offline_access"]);
    let challenge = &server.ping("").headers["www-authenticate"];
    assert!(
        challenge.ends_with(r#"scope="api://tenon/mcp offline_access""#),
        "{challenge}"
    );
    let metadata = server
        .get("/.well-known/oauth-protected-resource/mcp")
        .json();
    assert_eq!(
        metadata["scopes_supported"],
        json!(["api://tenon/mcp", "offline_access"])
    );
}

#[test]
fn a_batch_is_answered_as_one_and_counts_as_many() {
    let (machine, server) = shared_server(Machine::new(), &["--rate-limit", "6"]);
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let call = |id: u8| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "list_orders"}});
    let batch = format!("{:#}", json!([call(1), notice, call(2)]));
    let answers = server.post(SHARED, &[], &batch).json();
    assert_eq!(answers.as_array().unwrap().len(), 2);
    assert_eq!(block(&answers[1]["result"], 0), json!({"done": true}));
    assert_eq!(
        server
            .post(SHARED, &[], &json!([notice]).to_string())
            .status,
        202
    );

    let newer = [("MCP-Protocol-Version", "2025-06-18")];
    assert_ne!(server.post(SHARED, &newer, &batch).status, 200);
    let many = Value::from_iter((0..50).map(call));
    assert_eq!(server.post(SHARED, &[], &many.to_string()).status, 429);
    assert_eq!(machine.api.requests().len(), 2);
}

#[test]
fn a_changed_policy_reaches_callers_who_share_a_token() {
    let machine = Machine::new();
    machine.policy(&format!("{ROLES}default_role: clerk"));
    let (machine, server) = shared_server(machine, &[]);
    assert_eq!(server.ask(SHARED, "cancel_order", json!({}))["done"], true);
    machine.policy(&format!("{ROLES}default_role: reader"));
    server.logged("reloaded");
    let refusal = server.ask(SHARED, "cancel_order", json!({}));
    assert_eq!(refusal["error"]["code"], "PERMISSION_DENIED");
    assert_eq!(machine.api.requests().len(), 1);
}
