//! Bad networks, bad replies and bad clients. The server answers each, and lives.

use std::{
    io::{Read, Write},
    sync::{Mutex, mpsc},
};

use crate::support::*;

fn serving(
    answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    flags: &[&str],
) -> (Machine, Mcp) {
    let machine = Machine::with(Api::start(answer));
    let server = machine.serve(&[&[machine.connector(&shop(), "")], flags].concat());
    (machine, server)
}

fn raw(bytes: &'static str) -> Reply {
    Reply::Raw(Box::new(move |stream| {
        drop(stream.write_all(bytes.as_bytes()))
    }))
}

fn code(server: &mut Mcp, tool: &str) -> Value {
    server.ask(tool, json!({}))["error"]["code"].take()
}

#[test]
fn each_status_has_its_code() {
    let (_machine, mut server) = serving(
        |request| {
            Reply::json(json!({"message": "why"}))
                .status(request.json()["orderNo"].as_str().unwrap().parse().unwrap())
        },
        &[],
    );
    for (status, expected) in [
        (400, "VALIDATION_ERROR"),
        (401, "AUTH_REQUIRED"),
        // The call carries no login.
        (403, "AUTH_REQUIRED"),
        (404, "RESOURCE_NOT_FOUND"),
        (412, "CONFLICT"),
        (429, "RATE_LIMIT_EXCEEDED"),
        (500, "UPSTREAM_ERROR"),
        (503, "SERVICE_UNAVAILABLE"),
        (504, "OUTCOME_UNKNOWN"),
    ] {
        let error =
            server.ask("cancel_order", json!({"orderNo": status.to_string()}))["error"].take();
        assert_eq!(
            (&error["code"], &error["status"], &error["details"]),
            (&json!(expected), &json!(status), &json!({"message": "why"}))
        );
    }
}

#[test]
fn a_read_is_retried_and_a_write_is_not() {
    let cut_off = "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{\"a\":";
    let (machine, mut server) = serving(
        move |request| {
            [
                Reply::empty(503),
                raw(cut_off),
                Reply::empty(204),
                raw(cut_off),
            ]
            .into_iter()
            .nth(request.index)
            .unwrap()
        },
        &[],
    );
    assert_eq!(server.ask("list_orders", json!({}))["ok"], true);
    assert_eq!(code(&mut server, "cancel_order"), "OUTCOME_UNKNOWN");
    assert_eq!(machine.api.requests().len(), 4);
}

#[test]
fn a_wait_past_the_deadline_comes_back_as_retry_after() {
    let (machine, mut server) = serving(|_| Reply::empty(429).header("Retry-After", "120"), &[]);
    assert_eq!(
        (
            &server.ask("list_orders", json!({}))["error"]["retry_after"],
            machine.api.requests().len()
        ),
        (&json!(120), 1)
    );
}

#[test]
fn a_slow_drip_meets_the_deadline() {
    let drip = |stream: &mut std::net::TcpStream| {
        stream
            .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
            .ok();
        while stream.write_all(b" ").is_ok() {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    };
    let (_machine, mut server) = serving(move |_| Reply::Raw(Box::new(drip)), &["--timeout", "2"]);
    assert_eq!(
        [
            code(&mut server, "list_orders"),
            code(&mut server, "cancel_order")
        ],
        ["TIMEOUT", "OUTCOME_UNKNOWN"]
    );
}

#[test]
fn a_reply_that_inflates_past_the_limit_is_refused() {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&vec![b' '; 65 << 20]).unwrap();
    let packed = packer.finish().unwrap();
    let (_machine, mut server) = serving(
        move |_| {
            Reply::bytes("application/json", packed.clone()).header("Content-Encoding", "gzip")
        },
        &["--timeout", "300"],
    );
    assert_eq!(code(&mut server, "list_orders"), "RESPONSE_TOO_LARGE");
}

#[test]
fn redirects_are_followed_within_the_api_and_not_for_ever() {
    let (machine, mut server) = serving(
        |request| match request.path() {
            "/cancel" => Reply::redirect(307, "/cancel/"),
            "/cancel/" => Reply::json(request.json()),
            _ => Reply::redirect(302, "/orders"),
        },
        &[],
    );
    assert_eq!(
        server.ask("cancel_order", json!({"orderNo": "1"})),
        json!({"orderNo": "1"})
    );
    assert_eq!(
        (
            code(&mut server, "list_orders"),
            machine.api.requests().len()
        ),
        (json!("UPSTREAM_ERROR"), 8)
    );
}

#[test]
fn an_endless_event_stream_is_gathered_up_to_the_budget() {
    let flood = |stream: &mut std::net::TcpStream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n: hello\n\nevent: start\ndata: a\ndata: b\n\n").ok();
        while stream.write_all(b"data: {\"n\": 1}\n\n").is_ok() {}
    };
    let (_machine, mut server) = serving(
        move |_| Reply::Raw(Box::new(flood)),
        &["--max-result-bytes", "1000"],
    );
    let events = server.ask("list_orders", json!({}));
    assert_eq!(
        (&events[0], &events[9]),
        (&json!({"event": "start", "data": "a\nb"}), &json!({"n": 1}))
    );
}

#[test]
fn a_long_call_sends_progress_and_cancelling_it_hangs_up() {
    let (hung_up, noticed) = mpsc::channel();
    let wait = move |_: &Request| {
        let hung_up = hung_up.clone();
        Reply::Raw(Box::new(move |stream| {
            hung_up
                .send(stream.read_to_end(&mut Vec::new()).is_ok())
                .unwrap()
        }))
    };
    let (machine, mut server) = serving(wait, &["--timeout", "600"]);
    let id = server.begin(
        "tools/call",
        json!({"name": "list_orders", "_meta": {"progressToken": "p"}}),
    );
    assert_eq!(server.receive()["params"]["progressToken"], "p");
    server.send(
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
    );
    assert!(
        noticed
            .recv_timeout(std::time::Duration::from_secs(120))
            .unwrap()
    );

    // It gets no answer, but is on record.
    assert_eq!(
        server
            .finish()
            .iter()
            .filter(|message| message["id"] == id)
            .count(),
        0
    );
    assert_eq!(
        machine.run(&["audit", "show", "--json"]).ok().json()["records"][0]["outcome"],
        "TIMEOUT"
    );
}

#[test]
fn a_call_is_understood_however_its_json_is_spelt() {
    let (machine, mut server) = serving(|_| Reply::empty(204), &[]);
    server.send(concat!(
        "\u{feff} ",
        r#"{"params": {"arguments": {"orderNo": "\u0041"}, "_meta": null, "name": "get_order"}, "#,
        r#""method": "tools\/call", "id": "first", "jsonrpc": "2.0"}"#,
        "\r",
    ));
    assert_eq!(server.receive()["id"], "first");
    assert_eq!(
        machine
            .api
            .requests()
            .iter()
            .map(|request| &request.target)
            .collect::<Vec<_>>(),
        ["/orders/A"]
    );
}

#[test]
fn a_script_that_writes_everything_at_once_gets_its_answers_in_order() {
    let machine = Machine::new();
    let mut server = Mcp::start(machine.command(&["serve", machine.connector(&shop(), "")]));
    let requests = [
        ("initialize", hello("2025-11-25", json!({}))),
        ("tools/list", json!({})),
        ("tools/call", json!({"name": "nope"})),
        ("ping", json!({})),
    ];
    let lines = (0..).zip(requests).map(|(id, (method, params))| {
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
    });
    server.send(lines.collect::<Vec<_>>().join("\n"));
    assert_eq!(
        server
            .finish()
            .iter()
            .map(|answer| &answer["id"])
            .collect::<Vec<_>>(),
        [0, 1, 2, 3]
    );
}

#[test]
fn malformed_messages_are_answered() {
    let (_machine, mut server) = serving(|_| Reply::empty(204), &[]);
    for (line, code, id) in [
        ("{not json", -32700, Value::Null),
        ("[]", -32600, Value::Null),
        (r#"{"id": 41}"#, -32600, json!(41)),
        (
            r#"{"jsonrpc": "2.0", "id": 42, "method": "tools/call", "params": {"name": "get_order", "arguments": {"orderNo": "\ud800"}}}"#,
            -32600,
            json!(42),
        ),
        (
            r#"{"jsonrpc": "2.0", "id": 43, "method": "tools/call", "params": {"name": "nope"}}"#,
            -32602,
            json!(43),
        ),
        (
            r#"{"jsonrpc": "2.0", "id": 44, "method": "tools/call", "params": {"name": 1}}"#,
            -32602,
            json!(44),
        ),
        (
            r#"{"jsonrpc": "1.0", "id": 45, "method": "tools/call", "params": {"name": "list_orders"}}"#,
            -32600,
            json!(45),
        ),
        (
            r#"{"jsonrpc": "2.0", "id": 46, "method": "tools/call", "params": [null, "list_orders"]}"#,
            -32600,
            json!(46),
        ),
        (
            r#"["2.0", "tools/call", 47, {"name": "list_orders"}]"#,
            -32600,
            Value::Null,
        ),
    ] {
        server.send(line);
        let answer = server.receive();
        assert_eq!(
            (&answer["error"]["code"], &answer["id"]),
            (&json!(code), &id),
            "{line}"
        );
    }
    assert_eq!(server.ask("list_orders", json!({}))["ok"], true);
}

#[test]
fn calls_in_flight_finish_after_the_end_of_input() {
    let slow = |_: &Request| {
        // Longer than the SDK would wait by itself.
        std::thread::sleep(std::time::Duration::from_secs(6));
        Reply::empty(204)
    };
    let (_machine, mut server) = serving(slow, &["--timeout", "600"]);
    server.begin("tools/call", json!({"name": "cancel_order"}));
    assert_eq!(block(&server.finish()[0]["result"], 0)["ok"], true);
}

#[test]
fn concurrency_and_rate_are_capped() {
    let in_flight = Mutex::new((0, 0));
    let machine = Machine::with(Api::start(move |_| {
        let change = |by: i32| {
            let (now, most) = &mut *in_flight.lock().unwrap();
            (*now, *most) = (*now + by, (*now + by).max(*most));
            *most
        };
        change(1);
        std::thread::sleep(std::time::Duration::from_millis(100));
        Reply::json(json!(change(-1)))
    }));
    let mut server = machine.serve(&[machine.connector(&shop(), "limits: {concurrency: 2}")]);
    (0..8).for_each(|_| _ = server.begin("tools/call", json!({"name": "list_orders"})));
    assert!((0..8).all(|_| block(&server.receive()["result"], 0).as_i64().unwrap() <= 2));

    let mut server = machine.serve(&[
        machine.connector(&shop(), "limits: {requests_per_minute: 1}"),
        "--timeout",
        "10",
    ]);
    assert_eq!(
        [
            server.ask("list_orders", json!({})).is_number(),
            code(&mut server, "list_orders") == "RATE_LIMIT_EXCEEDED"
        ],
        [true; 2]
    );
}
