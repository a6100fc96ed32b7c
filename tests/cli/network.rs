//! Retries, deadlines, redirects and limits, against a bad network or a bad API.

use std::{
    io::{Read, Write},
    sync::{Mutex, mpsc},
};

use crate::support::*;

pub fn serving(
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
