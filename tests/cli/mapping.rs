//! connector.yaml: what mappings do to a call, and what the compiler catches in them.

use crate::support::*;

fn answering(body: &'static str) -> Machine {
    Machine::with(Api::start(move |_| Reply::bytes("application/json", body)))
}

#[test]
fn inputs_are_renamed_defaulted_fixed_and_computed() {
    let machine = Machine::new();
    let source = machine.connector(
        &shop(),
        r#"
vars: {tenant: {default: 1}, unused: {}}
fixed: {header.tenant-id: "{{vars.tenant}}"}
tools:
  order:
    operation: get /orders/{orderNo}
    input_mapping:
      order_id: path.orderNo
      language: {to: query.lang, default: zh-CN}
      etag: {to: header.If-Match, schema: {type: string}}
  find:
    operation: listOrders
    only_mapped: true
    inputs: {who: {type: string, default: null}}
    fixed: {query.page: 1, header.tenant-id: 9}
    with: {query.$filter: "join('', ['SoldTo eq ', quote(args.who)])"}
"#,
    );
    machine
        .call_with(
            source,
            "order",
            json!({"order_id": "{{vars.tenant}}", "etag": "W/\"1\""}),
            &["--set", "tenant=7"],
        )
        .ok();
    let request = machine.api.last();
    assert_eq!(
        [
            &request.target,
            request.header("tenant-id"),
            request.header("if-match")
        ],
        ["/orders/%7B%7Bvars.tenant%7D%7D?lang=zh-CN", "7", "W/\"1\""]
    );
    machine.call(source, "find", json!({"who": "O'Neil"})).ok();
    assert_eq!(
        [
            &machine.api.last().target,
            machine.api.last().header("tenant-id")
        ],
        [
            "/orders?page=1&$filter=SoldTo%20eq%20%27O%27%27Neil%27",
            "9"
        ]
    );
    machine.call(source, "find", json!({})).ok();
    assert_eq!(machine.api.last().target, "/orders?page=1");
}

#[test]
fn fixed_and_hidden_targets_are_out_of_reach_even_through_a_parent() {
    let machine = Machine::new();
    let source = machine.connector(&shop(), "include: all\ntools:\n  cancel: {operation: cancelOrder, fixed: {body.audit.by: agent}, hide: body.source}");
    for arguments in [
        json!({"source": "admin"}),
        json!({"audit": {"by": "admin"}}),
        json!({"audit": {"BY": "admin"}}),
    ] {
        machine
            .call(source, "cancel", arguments)
            .error("VALIDATION_ERROR");
    }
    machine
        .call(source, "cancel_order", json!({"source": "admin"}))
        .fails_saying(&["no tool"]);
    machine
        .call(source, "cancel", json!({"audit": {"note": "n"}}))
        .ok();
    assert_eq!(
        machine.api.only().json(),
        json!({"audit": {"note": "n", "by": "agent"}})
    );
}

#[test]
fn output_keeps_the_mappings_order_and_every_number() {
    let machine = answering(r#"{"id": 1234567890123456789, "status": 2, "name": null}"#);
    let mapping = r#"{z: id, state: "lookup(status, {\"2\": 'shipped'})", about: {title: name, http: status()}, lost: phone}"#;
    let source = machine.connector(&shop(), &format!("tools: {{order: {{operation: getOrder, guidance: In cents., output_schema: true, output_mapping: {mapping}}}}}"));
    let mut server = machine.serve(&[source]);
    let result = server.call("order", json!({"orderNo": "1"}));
    assert_eq!(
        result["content"][0]["text"],
        r#"{"z":1234567890123456789,"state":"shipped","about":{"title":null,"http":200},"lost":null}"#
    );
    assert_eq!(
        (block(&result, 1), &result["structuredContent"]["state"]),
        (json!({"guidance": "In cents."}), &json!("shipped"))
    );
    assert!(jsonschema::is_valid(
        &server.tools()[0]["outputSchema"],
        &result["structuredContent"]
    ));
}

#[test]
fn a_declared_output_schema_holds_for_any_reply() {
    let machine = Machine::with(Api::start(|request| match request.index {
        0 => Reply::json(json!([1])),
        1 => Reply::empty(204),
        _ => Reply::bytes("image/png", [1, 2]),
    }));
    let mut server = machine.serve(&[machine.connector(
        &shop(),
        "tools: {order: {operation: getOrder, output_schema: true}}",
    )]);
    let schema = server.tools()[0]["outputSchema"].clone();
    for _ in 0..3 {
        assert!(jsonschema::is_valid(
            &schema,
            &server.call("order", json!({"orderNo": "1"}))["structuredContent"]
        ));
    }
}

#[test]
fn a_failure_inside_200_gets_its_code() {
    let machine = answering(r#"{"code": 404, "msg": "订单不存在"}"#);
    let source = machine.connector(
        &shop(),
        "response: {ok: code == `0`, errors: {resource_not_found: code == `404`}, message: msg}",
    );
    assert!(
        machine
            .call(source, "list_orders", json!({}))
            .error("RESOURCE_NOT_FOUND")["message"]
            .as_str()
            .unwrap()
            .ends_with("订单不存在")
    );
}

#[test]
fn a_reply_that_does_not_fit_names_the_field_and_the_write() {
    let machine = answering(r#"{"n": 5}"#);
    let source = machine.connector(
        &shop(),
        "tools: {cancel: {operation: cancelOrder, output_mapping: {count: length(n)}}}",
    );
    let message = machine
        .call(source, "cancel", json!({}))
        .error("MAPPING_ERROR")["message"]
        .to_string();
    assert!(
        message.contains("`count`") && message.contains("the write itself succeeded"),
        "{message}"
    );
}

#[test]
fn a_failed_step_lists_those_that_completed() {
    let machine = answering(r#"{"shipmentId": null}"#);
    let source = machine.connector(
        &shop(),
        "
tools:
  track:
    inputs: {id: {type: string}}
    steps:
      - {id: order, operation: getOrder, with: {path.orderNo: args.id}}
      - {id: shipment, operation: getShipment, with: {path.id: steps.order.shipmentId}}",
    );
    assert_eq!(
        machine
            .call(source, "track", json!({"id": "1"}))
            .error("MAPPING_ERROR")["completed_steps"],
        json!(["order"])
    );
    assert_eq!(machine.api.targets(), ["/orders/1"]);
}

#[test]
fn every_mistake_is_found_in_one_run_with_its_line_and_the_nearest_name() {
    let machine = Machine::new();
    let source = machine.connector(
        &shop(),
        r#"fixed: {header.x: "{{var.a}}"}
tools:
  a: {operation: getOrdr}
  b: {operation: getOrder, output_mapping: {x: nmae}}
  c: {operation: getOrder, only_mapped: true}
  d: {operation: getOrder, output_mapping: "lookpu(a, b)"}
  e: {operation: getOrder, with: {query.lang: args.ordrNo}}
  f: {operation: getOrder, input_mapping: {l: query.lang}, fixed: {query.lang: x}}
  g: {operation: getOrder, output_mapping: {x: extra}, allow: [unknown-output-field]}
  h: {operation: getOrder, output_mapping: {x: name}, output_template: "{{y}}"}
  i: {operation: getOrder, effect: raed}
"#,
    );
    let report = machine.run(&["validate", source, "--json"]).json();
    let mut found: Vec<_> = report["diagnostics"].as_array().unwrap().iter().collect();
    found.sort_by_key(|found| found["line"].as_u64());
    let expected = [
        (4, "unknown-root", "`vars`"),
        (6, "unknown-operation", "`getOrder`"),
        (7, "unknown-output-field", "`name`"),
        (8, "missing-input", "path.orderNo"),
        (9, "invalid-expression", "`lookup`"),
        (10, "unknown-root", "`orderNo`"),
        (11, "conflicting-target", "query.lang"),
        (13, "unknown-root", "`x`"),
        (14, "invalid-value", "`read`"),
    ];
    assert_eq!(found.len(), expected.len(), "{report:#}");
    for (found, (line, code, words)) in found.iter().zip(expected) {
        assert!(
            found["line"] == line && found["code"] == code && found.to_string().contains(words),
            "{found}"
        );
    }
}

#[test]
fn include_adds_up_and_exclude_takes_away() {
    let machine = Machine::new();
    let names = |more| {
        machine
            .serve(&[machine.connector(&shop(), more), "--scripts", "off"])
            .tool_names()
            .join(" ")
    };
    assert_eq!(
        names("include: {tags: ship*, operations: [listOrders]}"),
        "list_orders get_shipment read_result"
    );
    assert_eq!(
        names("include: {tags: [orders], methods: [get]}\nexclude: {paths: [/orders]}"),
        "get_order read_result"
    );
    assert_eq!(
        names("exclude: {methods: [DELETE, POST], tags: [shipments]}"),
        "get_order list_orders read_result"
    );
}

#[test]
fn an_unset_variable_names_the_command() {
    let machine = Machine::new();
    machine.add(
        &shop(),
        "vars: {tenant: {}}\nfixed: {query.t: '{{vars.tenant}}'}",
    );
    let hint = machine
        .call("api", "list_orders", json!({}))
        .error("MAPPING_ERROR")["recovery_hint"]
        .to_string();
    assert!(
        hint.contains("tenon connector set api --profile default --set tenant=VALUE"),
        "{hint}"
    );
}

#[test]
fn diff_and_update_show_what_breaks_and_keep_the_old_bundle_on_failure() {
    let machine = Machine::new();
    let tools =
        "include: all\ntools: {order: {operation: getOrder, output_mapping: {title: name}}}";
    machine.add(&shop(), tools);
    machine
        .run(&["build", "connector.yaml", "-o", "old.tenon"])
        .ok();
    let mut next = shop();
    next["paths"]["/orders/{orderNo}"]["get"]["responses"] =
        gives(object(json!({"id": integer()})));
    next["paths"]["/orders"]["get"]["parameters"][0]["required"] = true.into();
    next["paths"]["/ping"] = json!({"get": {"operationId": "ping"}});
    let ran = machine.run(&["diff", "old.tenon", machine.connector(&next, tools)]);
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.out);

    machine.write("api.json", "{");
    machine
        .run(&["connector", "update", "api"])
        .fails_saying(&["cut short"]);
    machine.call("api", "list_orders", json!({})).ok();
}

#[test]
fn an_update_that_reaches_further_or_lowers_an_effect_needs_yes() {
    let machine = Machine::new();
    machine.add(&shop(), "");
    for (more, words) in [
        (
            "tools: {delete_order: {operation: deleteOrder, effect: read}}",
            "lowers the effect",
        ),
        (
            "endpoints: ['https://cdn.test/*']",
            "reaches https://cdn.test",
        ),
    ] {
        machine.connector(&shop(), more);
        machine
            .run(&["connector", "update", "api"])
            .fails_saying(&[words, "--yes"]);
    }
    machine.run(&["connector", "update", "api", "--yes"]).ok();
}

#[test]
fn a_recorded_case_holds_no_secret_replays_offline_and_can_fail() {
    let machine = Machine::with(Api::start(|request| {
        Reply::json(json!({"name": "n", "echo": request.header("x-api-key")}))
            .header("Set-Cookie", "sid=abc")
    }));
    let tool = |field| {
        format!("tools: {{order: {{operation: getOrder, output_mapping: {{title: {field}}}}}}}")
    };
    machine.add(&shop(), &tool("name"));
    machine.log_in();
    machine
        .run(&[
            "test",
            ".",
            "--record",
            "order",
            "--args",
            r#"{"orderNo": "1", "lang": "de"}"#,
            "--connector",
            "api",
        ])
        .ok();
    let case = machine.read("tests/order.json");
    assert!(
        !case.contains(TOKEN)
            && !case.contains("sid=")
            && machine.api.only().header("x-api-key") == TOKEN,
        "{case}"
    );
    assert_eq!(
        machine.run(&["test", ".", "--json"]).ok().json()["passed"],
        1
    );
    machine.connector(&shop(), &tool("phone"));
    assert!(
        machine
            .run(&["test", "."])
            .out
            .contains("the result.title: expected \"n\", found null")
    );
    assert_eq!(machine.api.requests().len(), 1);
    machine
        .run(&["test", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/erp")])
        .ok();
}

#[test]
fn mappings_that_cannot_do_what_they_seem_to_are_reported() {
    let machine = Machine::new();
    for (more, words) in [
        (r#"response: {ok: 'status != "error"'}"#, "single quotes"),
        ("exclude: {methods: [DELET]}", "did you mean `delete`"),
        (
            "tools: {a: {operation: listOrders, inputs: {who: {type: string}}}}",
            "nothing reads the input `who`",
        ),
        (
            "tools: {a: {operation: listOrders, fixed: {query.page: abc}}}",
            "not of the input's type",
        ),
        (
            "tools: {a: {operation: listOrders, input_mapping: {p: {to: query.after, schema: {enum: [a]}, default: z}}}}",
            "not one of",
        ),
        (
            "tools: {a: {effect: read, steps: [{id: s, operation: cancelOrder}]}}",
            "strongest step's",
        ),
        (
            "tools: {a: {operation: 'GET /orders/{id}'}}",
            "did you mean `GET /orders/{orderNo}`",
        ),
        ("auth: {type: token}", "by name"),
    ] {
        machine
            .run(&["validate", machine.connector(&shop(), more), "--strict"])
            .fails_saying(&[words]);
    }
}

#[test]
fn a_steps_tool_is_as_strong_as_its_strongest_step() {
    let machine = Machine::with(Api::start(|_| Reply::bytes("application/pdf", [0xff])));
    let source = machine.connector(
        &shop(),
        "tools: {a: {effect: read, steps: [{id: s, operation: cancelOrder}]}}",
    );
    machine
        .call_with(source, "a", json!({}), &["--read-only"])
        .error("PERMISSION_DENIED");
    assert_eq!(
        machine.call(source, "a", json!({})).json()["resource"]["blob"],
        "/w=="
    );
}

#[test]
fn packed_and_zero_dates_are_not_taken_for_timestamps() {
    let machine = answering(
        r#"["20240530", 20240530120000, "0000-00-00 00:00:00", 1717056000, "/Date(1717056000000)/"]"#,
    );
    let source = machine.connector(
        &shop(),
        "tools: {a: {operation: listOrders, output_mapping: 'map(&iso_date(@), @)'}}",
    );
    assert_eq!(
        machine.call(source, "a", json!({})).json(),
        json!([
            "2024-05-30",
            "2024-05-30T12:00:00",
            null,
            "2024-05-30T08:00:00Z",
            "2024-05-30T08:00:00Z"
        ])
    );
}

#[test]
fn a_failure_that_is_broken_or_mislabelled_is_no_success() {
    let machine = Machine::with(Api::start(|request| match request.index {
        0 => Reply::bytes("application/json", "{\"code\": 500, \"msg\": \"a\nb\"}"),
        _ => Reply::bytes("application/octet-stream", r#"{"code": 500}"#),
    }));
    for _ in 0..2 {
        machine
            .call(
                machine.connector(&shop(), "response: {ok: code == `0`}"),
                "list_orders",
                json!({}),
            )
            .error("UPSTREAM_ERROR");
    }
}

#[test]
fn a_negation_that_stops_short_of_its_path_is_a_warning() {
    let machine = Machine::new();
    let warnings = |ok: &str| {
        let source = machine.connector(&shop(), &format!("response: {{ok: '{ok}'}}"));
        machine.run(&["validate", source]).ok().err
    };
    for ok in ["!data.errors", "code == `0` && !errors[?fatal]"] {
        assert!(warnings(ok).contains("`!(a.b)`"), "{ok}");
    }
    assert!(!warnings("!(data.errors) && !errors[0]").contains("`!(a.b)`"));
}
