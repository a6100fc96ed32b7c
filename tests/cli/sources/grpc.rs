use super::{
    add,
    grpc_server::{Answer, GrpcServer, field, framed},
};
use crate::support::*;

const STOCK: &str = r#"syntax = "proto3";
package acme;
import "google/protobuf/any.proto";
import "google/protobuf/duration.proto";
service Stock {
  rpc Put(Item) returns (Item);
  rpc Get(Item) returns (Item) { option idempotency_level = NO_SIDE_EFFECTS; }
  rpc Watch(Item) returns (stream Item) { option idempotency_level = NO_SIDE_EFFECTS; }
}
message Item { string item_name = 1; int64 count = 2; optional double weight = 3; Extra extra = 4; }
message Extra { google.protobuf.Any any = 1; google.protobuf.Duration age = 2; }"#;

fn stock(
    more: &str,
    answer: impl Fn(&Request) -> Answer + Send + Sync + 'static,
) -> (Machine, GrpcServer) {
    let (machine, server) = (Machine::new(), GrpcServer::start(answer));
    add(&machine, STOCK, &server.url, more);
    (machine, server)
}

fn echo(request: &Request) -> Answer {
    Answer::ok(vec![request.body[5..].to_vec()])
}

#[test]
fn a_call_is_protobuf_with_metadata_and_a_deadline() {
    let (machine, server) = stock("fixed: {header.x-site: north, body.site: north}", echo);
    machine.log_in();
    let arguments =
        serde_json::from_str(r#"{"itemName": "é", "count": "9007199254740993", "weight": 1.50}"#)
            .unwrap();
    let result = machine
        .call_with("api", "stock_put", arguments, &["--timeout", "20"])
        .json();
    assert_eq!(
        result,
        json!({"itemName": "é", "count": "9007199254740993", "weight": 1.5})
    );

    let sent = server.requests().remove(0);
    let count = [0x10, 0x81, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x10];
    assert_eq!(
        sent.body,
        framed(&[&field(1, "é")[..], &count, &[0x19], &1.5_f64.to_le_bytes()].concat())
    );
    assert_eq!(
        (sent.path(), sent.header("content-type"), sent.header("te")),
        ("/acme.Stock/Put", "application/grpc", "trailers")
    );
    assert_eq!(
        (sent.header("authorization"), sent.header("x-site")),
        (&*format!("Bearer {TOKEN}"), "north")
    );
    let milliseconds: u32 = sent
        .header("grpc-timeout")
        .trim_end_matches('m')
        .parse()
        .unwrap();
    assert!((1..=20_000).contains(&milliseconds));
}

#[test]
fn what_cannot_be_encoded_is_refused_unsent() {
    let (machine, server) = stock("", echo);
    let failure = machine
        .call("api", "stock_put", json!({"extra": {"age": "a day"}}))
        .error("VALIDATION_ERROR");
    assert!(
        failure["message"].as_str().unwrap().contains("`extra.age`"),
        "{failure}"
    );
    assert!(server.requests().is_empty());
}

#[test]
fn a_status_becomes_our_code() {
    let (machine, server) = stock("", |request| Answer::status(request.body[6], "caf%C3%A9"));
    let codes = [
        (3, "VALIDATION_ERROR"),
        (4, "OUTCOME_UNKNOWN"),
        (5, "RESOURCE_NOT_FOUND"),
        (6, "CONFLICT"),
        (7, "PERMISSION_DENIED"),
        (8, "RATE_LIMIT_EXCEEDED"),
        (13, "UPSTREAM_ERROR"),
        (14, "SERVICE_UNAVAILABLE"),
        (16, "AUTH_REQUIRED"),
        (99, "UPSTREAM_ERROR"),
    ];
    for (status, code) in codes {
        assert_eq!(
            machine
                .call("api", "stock_put", json!({"count": status}))
                .error(code)["details"]["message"],
            "café"
        );
    }
    assert_eq!(
        server.requests().len(),
        codes.len(),
        "a write is never sent again"
    );
}

#[test]
fn a_read_is_retried_and_its_reply_is_masked() {
    let (machine, _server) = stock("", |request| match request.index {
        0 => Answer::status(14, "starting"),
        _ => Answer::ok(vec![field(1, TOKEN)]),
    });
    machine.log_in();
    assert_eq!(
        machine.call("api", "stock_get", json!({})).json(),
        json!({"itemName": "***", "count": "0"})
    );
}

#[test]
fn an_unknown_payload_costs_only_itself() {
    let any = [field(1, "type.googleapis.com/other.Thing"), field(2, "abc")].concat();
    let (machine, _server) = stock("", move |_| {
        Answer::ok(vec![[field(1, "x"), field(4, field(1, &any))].concat()])
    });
    let result = machine.call("api", "stock_get", json!({})).json();
    assert_eq!(
        (&result["itemName"], &result["extra"]["any"]["value"]),
        (&json!("x"), &json!("YWJj")),
        "{result}"
    );
}

#[test]
fn payloads_inside_payloads_are_unpacked_only_so_far() {
    let wrap = |inner: Vec<u8>, _| [field(1, "a/google.protobuf.Any"), field(2, inner)].concat();
    let nested = (0..500).fold(Vec::new(), wrap);
    let (machine, _server) = stock("", move |_| Answer::ok(vec![field(4, field(1, &nested))]));
    let result = machine.call("api", "stock_get", json!({})).ok().out;
    assert!(
        result.contains("BytesValue") && result.matches("@type").count() < 30,
        "{result}"
    );
}

#[test]
fn a_stream_is_gathered_within_bounds() {
    let tool = "tools: {watch: {operation: acme.Stock/Watch, output_mapping: '[length(messages), complete]'}}";
    let (machine, _server) = stock(tool, |request| match request.index {
        0 => Answer::ok(vec![field(1, "a"); 3]),
        1 => Answer::ok(Vec::new()),
        2 => Answer {
            messages: vec![field(1, "a"); 1200],
            trailers: Vec::new(),
        },
        _ => Answer {
            messages: vec![field(1, "a")],
            trailers: Vec::new(),
        },
    });
    for expected in [json!([3, true]), json!([0, true]), json!([1000, false])] {
        assert_eq!(machine.call("api", "watch", json!({})).json(), expected);
    }
    assert_eq!(
        machine
            .call_with("api", "watch", json!({}), &["--timeout", "4"])
            .json(),
        json!([1, false])
    );
}

#[test]
fn a_write_with_no_answer_has_an_unknown_outcome() {
    let (machine, _server) = stock("", |_| Answer {
        messages: Vec::new(),
        trailers: Vec::new(),
    });
    machine
        .call_with("api", "stock_put", json!({}), &["--timeout", "2"])
        .error("OUTCOME_UNKNOWN");
}

#[test]
fn a_dry_run_and_a_recorded_test_are_json() {
    let (machine, server) = stock("", echo);
    let shown = machine
        .call_with("api", "stock_put", json!({"count": 2}), &["--dry-run"])
        .json();
    assert_eq!(shown["body"], json!({"count": 2}));
    machine
        .run(&[
            "test",
            "connector.yaml",
            "--record",
            "stock_get",
            "--args",
            r#"{"itemName": "bolt"}"#,
        ])
        .ok();
    machine.run(&["test", "connector.yaml"]).ok();
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn reflection_falls_back_to_v1alpha_and_asks_for_imports() {
    let method = [field(1, "Ping"), field(2, ".Nothing"), field(3, ".Nothing")].concat();
    let service = [
        field(1, "a.proto"),
        field(3, "b.proto"),
        field(6, [field(1, "Pinger"), field(2, method)].concat()),
    ]
    .concat();
    let message = [field(1, "b.proto"), field(4, field(1, "Nothing"))].concat();
    let server = GrpcServer::start(move |request| match (request.path(), &request.body[5..]) {
        ("/Pinger/Ping", _) => Answer::ok(vec![Vec::new()]),
        (path, _) if !path.contains("v1alpha") => Answer::status(12, ""),
        (_, asked) if asked == field(4, "Pinger") => Answer::ok(vec![field(4, field(1, &service))]),
        (_, asked) if asked == field(3, "b.proto") => {
            Answer::ok(vec![field(4, field(1, &message))])
        }
        _ => Answer::ok(vec![field(6, field(1, field(1, "Pinger")))]),
    });
    let (machine, spec) = (Machine::new(), server.url.replace("http", "grpc"));
    machine
        .run(&[
            "connector",
            "add",
            "api",
            "--spec",
            &spec,
            "--spec-header",
            "X-Key: k",
        ])
        .ok();
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.header("x-key") == "k")
    );
    assert_eq!(
        machine.call("api", "pinger_ping", json!({})).json(),
        json!({})
    );
}

#[test]
fn a_server_without_reflection_asks_for_the_file() {
    let server = GrpcServer::start(|_| Answer::status(12, ""));
    let spec = server.url.replace("http", "grpc");
    Machine::new()
        .run(&["validate", &spec])
        .fails_saying(&["does not offer reflection", ".proto file"]);
}
