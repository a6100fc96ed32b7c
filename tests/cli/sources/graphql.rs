use super::add;
use crate::support::*;

const SHOP: &str = include_str!("../../../compiler/tests/sources/shop.graphql");

fn shop(more: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Machine {
    let machine = Machine::with(Api::start(answer));
    add(
        &machine,
        SHOP,
        &format!("{}/graphql/", machine.api.url),
        more,
    );
    machine
}

fn answering(body: Value) -> Machine {
    shop("", move |_| Reply::json(body.clone()))
}

#[test]
fn arguments_travel_only_as_variables() {
    let machine = answering(json!({"data": {"order": {"id": "1"}}}));
    machine.log_in();
    let id = "1\") { secret } #";
    assert_eq!(
        machine.call("api", "order", json!({"id": id})).json(),
        json!({"id": "1"})
    );
    let sent = machine.api.only();
    assert_eq!((&*sent.method, &*sent.target), ("POST", "/graphql/"));
    assert_eq!(sent.header("authorization"), format!("Bearer {TOKEN}"));
    assert_eq!(sent.json()["variables"], json!({"id": id}));
    assert!(!sent.json()["query"].as_str().unwrap().contains("secret"));
}

#[test]
fn errors_without_data_fail_with_the_code_that_they_name() {
    for (error, code) in [
        (
            json!({"message": "no", "extensions": {"code": "UNAUTHENTICATED"}}),
            "AUTH_REQUIRED",
        ),
        (
            json!({"message": "no", "extensions": {"code": "BAD_USER_INPUT"}}),
            "VALIDATION_ERROR",
        ),
        (
            json!({"message": "no", "type": "NOT_FOUND"}),
            "RESOURCE_NOT_FOUND",
        ),
        (json!({"message": "no"}), "UPSTREAM_ERROR"),
    ] {
        let machine = answering(json!({"data": {"deleteOrder": null}, "errors": [error]}));
        let failure = machine
            .call("api", "delete_order", json!({"id": 1}))
            .error(code);
        assert_eq!(failure["message"], "the API reported a failure: no");
        assert_eq!(machine.api.requests().len(), 1);
    }
}

#[test]
fn a_null_or_false_value_is_a_result() {
    assert_eq!(
        answering(json!({"data": {"order": null}}))
            .call("api", "order", json!({"id": 1}))
            .ok()
            .json(),
        json!(null)
    );
    let machine =
        answering(json!({"data": {"deleteOrder": false}, "errors": [{"message": "kept"}]}));
    assert_eq!(
        machine
            .call("api", "delete_order", json!({"id": 1}))
            .ok()
            .json(),
        json!(false)
    );
}

#[test]
fn partial_data_comes_with_its_errors_masked() {
    let error =
        json!({"message": format!("{TOKEN} may not"), "path": ["order", "total"], "locations": []});
    let machine =
        answering(json!({"data": {"order": {"id": "1", "total": null}}, "errors": [error]}));
    machine.log_in();
    let result = machine.serve(&["api"]).call("order", json!({"id": "1"}));
    assert_eq!(block(&result, 0), json!({"id": "1", "total": null}));
    assert_eq!(
        block(&result, 1)["partial_errors"],
        json!([{"message": "*** may not", "path": ["order", "total"]}])
    );
}

#[test]
fn an_answer_that_is_not_graphql_fails() {
    let machine = shop("", |_| Reply::bytes("text/html", "<html>Welcome</html>"));
    let failure = machine
        .call("api", "version", json!({}))
        .error("UPSTREAM_ERROR");
    assert!(
        failure["recovery_hint"]
            .as_str()
            .unwrap()
            .contains("whole endpoint")
    );
    answering(json!({"status": "up"}))
        .call("api", "version", json!({}))
        .error("UPSTREAM_ERROR");
}

#[test]
fn a_throttled_query_is_retried() {
    let machine = shop("", |request| match request.index {
        0 => Reply::json(
            json!({"errors": [{"message": "wait", "extensions": {"code": "THROTTLED"}}]}),
        ),
        _ => Reply::json(json!({"data": {"version": "7"}})),
    });
    assert_eq!(machine.call("api", "version", json!({})).json(), "7");
}

#[test]
fn a_connection_is_paged_and_mapped_by_item() {
    let machine = shop(
        "tools: {codes: {operation: query.orders, output_mapping: code}}",
        |request| {
            let (code, more) = if request.json()["variables"]["after"] == "c1" {
                (2, false)
            } else {
                (1, true)
            };
            let page = json!({"hasNextPage": more, "endCursor": format!("c{code}")});
            Reply::json(
                json!({"data": {"orders": {"totalCount": 2, "edges": [{"node": {"code": code}}], "pageInfo": page}}}),
            )
        },
    );
    assert_eq!(
        machine.call("api", "codes", json!({})).json(),
        json!({"items": [1], "total": 2, "next_cursor": "c1"})
    );
    let last = machine.call("api", "codes", json!({"cursor": "c1"})).json();
    assert_eq!(last, json!({"items": [2], "total": 2, "next_cursor": null}));
}

#[test]
fn a_written_document_is_sent_with_fixed_variables() {
    let tool = "tools:\n  note:\n    document: 'query($id: ID!, $in: String!) { order(id: $id) { note(language: $in) } }'\n    \
                fixed: {body.in: de}\n    output_mapping: order.note";
    let machine = shop(tool, |_| {
        Reply::json(json!({"data": {"order": {"note": "Eilig"}}}))
    });
    assert_eq!(
        machine.call("api", "note", json!({"id": "7"})).json(),
        "Eilig"
    );
    assert_eq!(
        machine.api.only().json()["variables"],
        json!({"id": "7", "in": "de"})
    );
    assert!(
        machine.api.only().json()["query"]
            .as_str()
            .unwrap()
            .contains("note(language: $in)")
    );
}

#[test]
fn a_read_only_server_sends_no_mutation() {
    let machine = answering(json!({}));
    machine
        .call_with("api", "delete_order", json!({"id": 1}), &["--read-only"])
        .error("PERMISSION_DENIED");
    assert!(machine.api.requests().is_empty());
}

#[test]
fn an_endpoint_is_introspected_with_the_spec_header() {
    let version = json!({"name": "version", "type": {"kind": "SCALAR", "name": "String"}});
    let schema = json!({"queryType": {"name": "Root"}, "types": [{"kind": "OBJECT", "name": "Root", "fields": [version]}]});
    let machine = Machine::with(Api::start(move |request| {
        match (request.text().contains("__schema"), request.header("x-key")) {
            (true, "k") => Reply::json(json!({"data": {"__schema": schema}})),
            (true, _) => Reply::empty(401),
            _ => Reply::json(json!({"data": {"version": "7"}})),
        }
    }));
    let add = [
        "connector",
        "add",
        "api",
        "--spec",
        &format!("{}/graphql", machine.api.url),
    ];
    machine.run(&add).fails_saying(&["401", "--spec-header"]);
    machine
        .run(&[&add[..], &["--spec-header", "X-Key: k"]].concat())
        .ok();
    assert_eq!(machine.call("api", "version", json!({})).json(), "7");
    assert_eq!(
        (
            machine.api.last().path(),
            machine.api.last().header("x-key")
        ),
        ("/graphql", "")
    );
}

#[test]
fn a_recorded_test_replays() {
    let machine = answering(json!({"data": {"version": "7"}}));
    let endpoint = format!("{}/graphql", machine.api.url);
    machine
        .run(&[
            "test",
            "connector.yaml",
            "--record",
            "version",
            "--base-url",
            &endpoint,
        ])
        .ok();
    machine.run(&["test", "connector.yaml"]).ok();
    assert_eq!(machine.api.only().target, "/graphql");
}

#[test]
fn diff_sees_a_lost_field() {
    let machine = Machine::new();
    machine.write("old.graphql", SHOP);
    machine.write("new.graphql", SHOP.replace("  placed: DateTime\n", ""));
    let ran = machine.run(&["diff", "old.graphql", "new.graphql"]);
    assert!(
        ran.code == 1 && ran.out.contains("`placed` is gone"),
        "{ran:?}"
    );
}
