use apollo_compiler::{ExecutableDocument, Schema};

use super::add;
use crate::support::*;

const SHOP: &str = include_str!("../../../compiler/tests/sources/shop.graphql");

/// A page that is no connection, and a mutation that gives a record or an error.
const DESK: &str = "
    type Query { tickets(skip: Int): TicketList, report(fields: [String]): Ticket }
    type Mutation { close(id: ID!): Closed }
    type TicketList { items: [Ticket!]!, totalItems: Int! }
    type Ticket { id: ID!, title: String, state: String }
    union Closed = Ticket | Locked
    type Locked { errorCode: String!, message: String!, since: String }";

fn serving(schema: &str, more: &str, data: Value) -> Machine {
    let machine = Machine::with(Api::start(move |_| Reply::json(json!({"data": data}))));
    add(&machine, schema, &machine.api.url, more);
    machine
}

/// The document that a call sends, which must be valid.
#[track_caller]
fn document(schema: &str, tool: &str, arguments: Value) -> String {
    let machine = serving(schema, "", json!({}));
    machine.call("api", tool, arguments);
    let sent = machine.api.only().json();
    assert_eq!(sent["variables"].get("__fields"), None);
    let text = sent["query"].as_str().unwrap();
    let schema = Schema::parse_and_validate(schema, "").unwrap();
    ExecutableDocument::parse_and_validate(&schema, text, "").unwrap();
    text.to_owned()
}

#[test]
fn fields_replace_the_default_selection() {
    let fields = ["code", "lines[].quantity", "lines.id", "customer", "legacy"];
    assert_eq!(
        document(SHOP, "order", json!({"id": 1, "fields": fields})),
        "query order($id: ID!) { order(id: $id) { code lines { quantity id } \
         customer { id code name email } legacy } }"
    );
}

#[test]
fn a_page_takes_its_rows_fields_and_still_says_if_there_is_more() {
    let position = "pageInfo { hasNextPage endCursor } totalCount }";
    for path in ["code", "items.code", "edges.node.code"] {
        let sent = document(SHOP, "orders", json!({"fields": [path]}));
        assert!(
            sent.ends_with(&format!("{{ edges {{ node {{ code }} }} {position} }}")),
            "{sent}"
        );
    }
    let nested = document(SHOP, "order", json!({"id": 1, "fields": ["related.id"]}));
    assert!(nested.contains(&format!(
        "related(first: 50) {{ edges {{ node {{ id }} }} {position}"
    )));
    let plain = document(DESK, "tickets", json!({"fields": ["title"]}));
    assert!(
        plain.ends_with("{ items { title } totalItems } }"),
        "{plain}"
    );
}

#[test]
fn a_mutation_still_asks_why_it_failed() {
    let create = json!({"input": {"customerId": 1}, "fields": ["order.id"]});
    let payload = document(SHOP, "create_order", create);
    assert!(
        payload.ends_with("{ order { id } errors { field message } } }"),
        "{payload}"
    );
    let union = document(DESK, "close", json!({"id": 1, "fields": ["state"]}));
    assert!(
        union.ends_with(
            "{ __typename ... on Ticket { state } ... on Locked { errorCode message } } }"
        ),
        "{union}"
    );
}

#[test]
fn a_member_of_a_union_can_be_named() {
    let search = json!({"text": "a", "fields": ["id", "Customer.code"]});
    assert!(
        document(SHOP, "search", search)
            .ends_with("{ __typename ... on Order { id } ... on Customer { id code } } }")
    );
}

#[test]
fn a_path_that_the_schema_does_not_allow_sends_nothing() {
    let machine = serving(SHOP, "", json!({}));
    let order = |path: &str| ("order", json!({"id": 1, "fields": [path]}));
    let create = json!({"input": {"customerId": 1}, "fields": ["query.version"]});
    for ((tool, arguments), words) in [
        (order("lines.quantiy"), "did you mean `quantity`"),
        (order("id } secret {"), "has no field"),
        (order("code.digits"), "single value"),
        (order("note"), "needs arguments"),
        (order("total"), "`gross`"),
        (order(&"customer.lastOrder.".repeat(9)), "deep"),
        (
            ("search", json!({"text": "a", "fields": ["code"]})),
            "`Order.code`",
        ),
        (("create_order", create), "other operations"),
    ] {
        let error = machine
            .call("api", tool, arguments)
            .error("VALIDATION_ERROR");
        assert!(
            error["message"].as_str().unwrap().contains(words),
            "{error}"
        );
    }
    assert!(machine.api.requests().is_empty());
}

#[test]
fn what_the_default_leaves_out_is_named_before_and_after_the_call() {
    let left_out =
        "legacy, note, margin, related, customer.email, customer.lastOrder, lines.order.*";
    let machine = serving(SHOP, "", json!({"order": {"id": "1"}}));
    let signature = machine.call("api", "describe_tool", json!({"names": ["order"]}));
    assert!(signature.out.contains(left_out), "{signature:?}");

    let mut client = machine.serve(&["api"]);
    let usual = client.call("order", json!({"id": 1}));
    assert_eq!(block(&usual, 1)["not_fetched"]["fields"], left_out);
    let chosen = client.call("order", json!({"id": 1, "fields": ["id"]}));
    assert_eq!(chosen["content"].as_array().unwrap().len(), 1);

    let code = "return (await api.order({id: 1})).related ?? 0";
    assert!(
        machine
            .call("api", "run_read", json!({"code": code}))
            .err
            .contains(left_out)
    );
}

#[test]
fn a_wide_record_has_every_scalar_and_something_of_its_last_list() {
    let fields = |prefix: &str, kind: &str, count| -> String {
        (0..count)
            .map(|n| format!("{prefix}{n}: {kind} "))
            .collect()
    };
    for scalars in [20, 300] {
        let schema = format!(
            "type Query {{ order: Order, page: Page, either: Either }} type Page {{ items: [Order] }}
             type Order {{ id: ID {} {} payments: [Payment] }} type Part {{ {} }}
             type Payment {{ id: ID, amount: Int }} union Either = Order | Payment",
            fields("n", "Int", scalars),
            fields("part", "[Part]", 18),
            fields("p", "Int", 12),
        );
        for tool in ["order", "page", "either"] {
            let sent = document(&schema, tool, json!({}));
            assert!(sent.contains(&format!(" n{} ", scalars - 1)), "{sent}");
            assert!(sent.contains("payments { id amount }"), "{sent}");
        }
    }
}

#[test]
fn an_argument_called_fields_keeps_its_name_and_a_mapping_keeps_its_selection() {
    let both = json!({"fields": ["a"], "result_fields": ["title"]});
    assert!(document(DESK, "report", both).ends_with("report(fields: $fields) { title } }"));

    let mapped = "tools: {code: {operation: query.order, output_mapping: code}}";
    let machine = serving(SHOP, mapped, json!({"order": {"code": 7}}));
    assert_eq!(machine.call("api", "code", json!({"id": 1})).ok().err, "");
    machine
        .call("api", "code", json!({"id": 1, "fields": ["id"]}))
        .error("VALIDATION_ERROR");
}

#[test]
fn a_url_that_answers_like_graphql_gets_a_hint() {
    let answers: [fn() -> Reply; 4] = [
        || Reply::json(json!({"errors": [{"message": "Must provide query string."}]})),
        || Reply::json(json!({"errors": [{"message": "Only POST is allowed"}]})).status(405),
        || Reply::bytes("text/plain", "GET query missing.").status(400),
        || {
            Reply::bytes(
                "text/html",
                "<!DOCTYPE html><html><title>GraphiQL</title></html>",
            )
        },
    ];
    for answer in answers {
        let machine = Machine::with(Api::start(move |_| answer()));
        let url = format!("{}/admin-api", machine.api.url);
        machine.run(&["validate", &url]).fails_saying(&["graphql+"]);
        assert!(machine.api.requests().iter().all(|it| it.method == "GET"));
    }
}
