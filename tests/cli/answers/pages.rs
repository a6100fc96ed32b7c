//! Paging that no connector describes.

use super::searching;
use crate::support::*;

const ROWS: usize = 23;
const PAGE: usize = 10;

/// One convention: its parameters, and how it wraps a page.
struct Convention {
    parameters: [&'static str; 2],
    /// The row at which a page starts, given the first parameter.
    start: fn(Option<usize>) -> usize,
    wrap: fn(Vec<Value>, usize, &str) -> Reply,
}

fn from_one(page: Option<usize>) -> usize {
    (page.unwrap_or(1) - 1) * PAGE
}

fn next_link(start: usize, url: &str) -> Option<String> {
    let next = start / PAGE + 2;
    (start + PAGE < ROWS).then(|| format!("{url}/invoices?page={next}"))
}

const CONVENTIONS: [Convention; 7] = [
    // Django REST Framework, behind a proxy that hides its own host.
    Convention {
        parameters: ["page", "page_size"],
        start: from_one,
        wrap: |rows, start, _| {
            let next = next_link(start, "http://app.internal:8000");
            Reply::json(json!({"count": ROWS, "next": next, "previous": null, "results": rows}))
        },
    },
    // Spring Data.
    Convention {
        parameters: ["page", "size"],
        start: |page| page.unwrap_or(0) * PAGE,
        wrap: |rows, start, _| {
            let is_last = start + PAGE >= ROWS;
            Reply::json(
                json!({"content": rows, "number": start / PAGE, "totalElements": ROWS, "last": is_last}),
            )
        },
    },
    // MyBatis-Plus, in an envelope.
    Convention {
        parameters: ["current", "size"],
        start: from_one,
        wrap: |rows, _, _| {
            Reply::json(json!({"code": 0, "data": {"records": rows, "total": ROWS}}))
        },
    },
    // Laravel.
    Convention {
        parameters: ["page", "per_page"],
        start: from_one,
        wrap: |rows, start, url| {
            let meta = json!({"current_page": start / PAGE + 1, "last_page": 3, "total": ROWS});
            Reply::json(
                json!({"data": rows, "links": {"next": next_link(start, url)}, "meta": meta}),
            )
        },
    },
    // A bare list, with headers.
    Convention {
        parameters: ["page", "limit"],
        start: from_one,
        wrap: |rows, start, url| {
            let reply = Reply::json(json!(rows)).header("X-Total-Count", &ROWS.to_string());
            match next_link(start, url) {
                Some(link) => reply.header("Link", &format!("<{link}>; rel=\"next\"")),
                None => reply,
            }
        },
    },
    // A bare list that says nothing, and caps its limit.
    Convention {
        parameters: ["offset", "limit"],
        start: |offset| offset.unwrap_or(0),
        wrap: |rows, _, _| Reply::json(json!(rows)),
    },
    // A cursor.
    Convention {
        parameters: ["pageToken", "pageSize"],
        start: |token| token.unwrap_or(0),
        wrap: |rows, start, _| {
            let token = (start + PAGE < ROWS).then(|| (start + PAGE).to_string());
            Reply::json(json!({"invoices": rows, "nextPageToken": token}))
        },
    },
];

fn serving(convention: &'static Convention) -> Machine {
    Machine::with(Api::start(|request| {
        let asked = request.query()[convention.parameters[0]].take();
        let start = (convention.start)(asked.as_str().map(|text| text.parse().unwrap()));
        let mut rows = Vec::new();
        for id in start..ROWS.min(start + PAGE) {
            rows.push(json!({"id": id, "amount": 0.1}));
        }
        (convention.wrap)(rows, start, &format!("http://{}", request.header("host")))
    }))
}

fn invoices([position, size]: [&str; 2]) -> Value {
    let kind = if position == "pageToken" {
        text()
    } else {
        integer()
    };
    let parameters = [
        parameter(position, "query", kind),
        parameter(size, "query", integer()),
    ];
    one("get", "/invoices", json!({"parameters": parameters}))
}

#[test]
fn all_pages_reads_each_convention_to_its_end_and_adds_exactly() {
    for convention in &CONVENTIONS {
        let machine = serving(convention);
        let mut server = searching(&machine, &invoices(convention.parameters), "");
        let select = "{ids: items[].id, total: total, sum: sum(items[].amount)}";
        let call = json!({"name": "op", "all_pages": true, "select": select});
        let whole = json!({"ids": Vec::from_iter(0..ROWS), "total": ROWS, "sum": 2.3});
        assert_eq!(
            server.ask("call_read", call),
            whole,
            "{:?}",
            convention.parameters
        );
    }
}

#[test]
fn one_page_says_so_even_under_select_and_names_the_next() {
    for convention in &CONVENTIONS {
        let machine = serving(convention);
        let mut server = searching(&machine, &invoices(convention.parameters), "");
        let first = server.call("call_read", json!({"name": "op", "select": "length(@)"}));
        let page = block(&first, 1)["page"].take();
        assert_eq!(page["shown"], PAGE, "{page}");
        let second = server.ask(
            "call_read",
            json!({"name": "op", "arguments": page["next"]}),
        );
        assert!(
            second.to_string().contains(r#"[{"id":10,"#),
            "{page} gave {second}"
        );
    }
}

#[test]
fn a_server_that_repeats_its_first_page_is_an_error_and_not_a_total() {
    let rows: Vec<_> = (0..PAGE).map(|id| json!({"id": id})).collect();
    let machine = Machine::with(Api::start(move |_| {
        Reply::json(json!({"list": rows, "total": 30}))
    }));
    let mut server = searching(&machine, &invoices(["page", "size"]), "");
    let answer = server.ask("call_read", json!({"name": "op", "all_pages": true}));
    assert_eq!(answer["error"]["code"], "UPSTREAM_ERROR", "{answer}");
    assert!(machine.api.requests().len() <= 3);
}

#[test]
fn tools_and_init_show_the_paging_that_was_inferred() {
    let machine = Machine::new();
    let source = machine.connector(&invoices(["offset", "limit"]), "");
    let listed = machine.run(&["tools", source]).ok();
    assert!(listed.out.contains("by offset in `offset`"), "{listed:?}");
    machine.run(&["init", "api.json", "--force"]).ok();
    assert!(
        machine
            .read("connector.yaml")
            .contains("by offset in `offset`")
    );
    machine.run(&["validate", "connector.yaml"]).ok();
}

/// The ids that `all_pages` gives, or its error, from an API that makes each reply from its query.
fn all_ids(arguments: Value, reply: fn(&Value, &[Value]) -> Value) -> Value {
    let rows: Vec<_> = (0..ROWS).map(|id| json!({"id": id})).collect();
    let api = Api::start(move |request| Reply::json(reply(&request.query(), &rows)));
    let machine = Machine::with(api);
    let mut server = searching(&machine, &invoices(["page", "status"]), "");
    let call =
        json!({"name": "op", "arguments": arguments, "all_pages": true, "select": "items[].id"});
    server.ask("call_read", call)
}

/// The rows of the page that a query names, counting from 1.
fn page_of<'r>(rows: &'r [Value], query: &Value) -> &'r [Value] {
    let page: usize = query["page"].as_str().unwrap_or("1").parse().unwrap();
    rows.chunks(PAGE).nth(page - 1).unwrap_or_default()
}

#[test]
fn a_next_link_that_drops_the_filter_does_not_widen_the_list() {
    let ids = all_ids(json!({"status": 1}), |query, rows| {
        let rows = if query["status"] == "1" {
            &rows[..12]
        } else {
            rows
        };
        let next = query["page"].is_null().then_some("?page=2");
        json!({"data": page_of(rows, query), "next_page_url": next})
    });
    assert_eq!(ids, json!(Vec::from_iter(0..12)));
}

#[test]
fn an_api_that_gives_every_row_until_it_is_asked_for_a_page_is_not_counted_twice() {
    let ids = all_ids(json!({}), |query, rows| match query.get("page") {
        Some(_) => json!(page_of(rows, query)),
        None => json!(rows),
    });
    assert_eq!(ids, json!(Vec::from_iter(0..ROWS)));
}

#[test]
fn an_error_inside_200_is_not_the_last_page() {
    let answer = all_ids(json!({}), |query, rows| match query["page"].as_str() {
        Some("2") => json!({"ok": false, "error": "ratelimited"}),
        _ => json!({"ok": true, "rows": page_of(rows, query)}),
    });
    let message = answer["error"]["message"].as_str().unwrap();
    assert!(message.contains("after 10 items") && message.contains("ratelimited"));
}

#[test]
fn a_total_beside_the_rows_is_heeded_with_no_page_argument_but_not_in_a_record() {
    let machine = Machine::with(Api::start(|request| match request.path() {
        "/shipments/all" => Reply::json(json!({"code": 200, "total": 47, "rows": [{"id": 1}]})),
        _ => Reply::json(json!({"customer": "Acme", "total": 47, "items": [{"id": 1}]})),
    }));
    let mut server = searching(&machine, &shop(), "");
    let mut get = |id| {
        server.call(
            "call_read",
            json!({"name": "get_shipment", "arguments": {"id": id}}),
        )
    };
    assert_eq!(block(&get("all"), 1)["page"]["total"], 47);
    assert_eq!(get("7")["content"].as_array().unwrap().len(), 1);
}
