//! Search in place of a long list, and handles in place of a long result.

use crate::support::*;

/// The shop, with enough other operations to need search.
fn big_shop(others: usize) -> Value {
    let mut api = shop();
    for index in 0..others {
        api["paths"][format!("/report/{index}")] = json!({"get": {"operationId": format!("report{index}"), "description": "Figures. ".repeat(100)}});
    }
    api
}

#[test]
fn past_forty_tools_a_small_search_is_listed_beside_the_named_ones() {
    let machine = Machine::new();
    let mut server = machine.serve(&[machine.connector(
        &big_shop(40),
        "include: all\ntools: {order: {operation: getOrder}}",
    )]);
    assert_eq!(
        server.tool_names(),
        [
            "order",
            "search_tools",
            "describe_tool",
            "call_read",
            "call_write",
            "run_read",
            "run_write",
            "plan_changes",
            "apply_changes",
            "list_changes",
            "read_result"
        ]
    );
    assert!(json!(server.tools()).to_string().len() < 6500);
    for (query, name) in [
        ("cancelling orders", "cancel_order"),
        ("remove an order", "delete_order"),
        ("发货单在哪里", "get_shipment"),
        ("report7", "report7"),
    ] {
        assert_eq!(
            server.ask("search_tools", json!({"query": query, "limit": "1"}))["tools"][0]["name"],
            name,
            "{query}"
        );
    }
    assert_eq!(
        server.ask("call_read", json!({"name": "cancel_order"}))["error"]["code"],
        "PERMISSION_DENIED"
    );
    assert_eq!(
        server.ask(
            "call_write",
            json!({"name": "cancel_order", "arguments": "{\"orderNo\": \"1\"}", "select": "done"})
        ),
        true
    );
    assert_eq!(machine.api.only().json(), json!({"orderNo": "1"}));
}

#[test]
fn a_long_direct_list_comes_in_pages() {
    let machine = Machine::new();
    let mut server = machine.serve(&[machine.connector(&big_shop(1400), ""), "--tools", "direct"]);
    assert!(server.request("tools/list", json!({}))["result"]["nextCursor"].is_string());
    assert_eq!(
        server
            .tool_names()
            .into_iter()
            .collect::<std::collections::HashSet<_>>()
            .len(),
        1406
    );
}

#[test]
fn describe_tool_shows_the_reply_and_opens_what_was_cut() {
    let machine = Machine::new();
    let node = json!({"$ref": "#/components/schemas/Node"});
    let mut api = one(
        "post",
        "/x",
        json!({"requestBody": body("application/json", object(json!({"tree": node}))), "responses": gives(object(json!({"id": integer()})))}),
    );
    api["components"]["schemas"] =
        json!({"Node": object(json!({"label": text(), "children": list(node)}))});
    let mut server = machine.serve(&[machine.connector(&api, ""), "--tools", "search"]);
    let described = server.ask("describe_tool", json!({"name": "op"}));
    assert!(
        described["inputSchema"].to_string().contains("[cut:")
            && described["result"]["properties"]["id"] == integer()
    );
    let part = server.ask(
        "describe_tool",
        json!({"name": "op", "part": "arguments.tree.children.children.label"}),
    );
    assert_eq!(part["schema"], text());
}

#[test]
fn following_the_notes_reads_all_of_a_long_result() {
    let rows: Vec<_> = (0..500)
        .map(|id| json!({"id": id, "name": "订单"}))
        .collect();
    let whole = json!({"total": 500, "the rows": rows});
    let machine = Machine::with(Api::start(move |_| Reply::json(whole.clone())));
    let mut server = machine.serve(&[machine.connector(&shop(), ""), "--max-result-bytes", "3000"]);
    let mut result = server.call("list_orders", json!({}));
    assert_eq!(block(&result, 0)["total"], 500);
    let mut seen = block(&result, 0)["the rows"].as_array().unwrap().clone();
    while result["content"][1].is_object() {
        let note = block(&result, 1);
        result = server.call("read_result", json!({"handle": note["handle"], "select": note["left_out"][0]["select"], "offset": note["left_out"][0]["shown"]}));
        assert!(result["content"][0]["text"].as_str().unwrap().len() <= 3000);
        seen.extend(block(&result, 0).as_array().unwrap().clone());
    }
    assert_eq!(seen, rows);
    assert_eq!(
        server.ask("read_result", json!({"handle": "guess"}))["error"]["code"],
        "RESOURCE_NOT_FOUND"
    );
}
