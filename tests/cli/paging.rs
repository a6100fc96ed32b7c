//! The four styles of paging, behind one cursor.

mod evidence;
mod generated;

use crate::support::*;

const ROWS: usize = 7;
const PAGE: usize = 3;

/// The first row that a query asks for.
type Position = fn(&Value) -> usize;

/// Seven rows, three at a time, by whichever way the request asks.
fn paged_api(position: Position) -> Api {
    Api::start(move |request| {
        let from = position(&request.query());
        let rows: Vec<_> = (from..ROWS.min(from + PAGE))
            .map(|id| json!({"id": id, "pad": "x".repeat(60)}))
            .collect();
        let next = (from + PAGE < ROWS).then(|| (from + PAGE).to_string());
        let reply = Reply::json(
            json!({"list": rows, "total": ROWS, "next": next.clone().unwrap_or_default()}),
        );
        next.into_iter().fold(reply, |reply, next| {
            reply.header(
                "Link",
                &format!("</orders>; rel=\"first\", </orders?a=1,2&after={next}>; rel=\"next\""),
            )
        })
    })
}

fn number(query: &Value, name: &str) -> usize {
    query[name].as_str().map_or(0, |text| text.parse().unwrap())
}

/// The ids that a model gets by following the cursor to its end, and how many calls that took.
fn follow(machine: &Machine, paginate: &str, flags: &[&str]) -> (Vec<u64>, usize) {
    let source = machine.connector(
        &shop(),
        &format!(
            "tools: {{orders: {{operation: listOrders, paginate: {{items: list, {paginate}}}}}}}"
        ),
    );
    let (mut ids, mut cursor) = (Vec::new(), Value::Null);
    for calls in 1..20 {
        let mut page = machine
            .call_with(source, "orders", json!({"cursor": cursor}), flags)
            .ok()
            .json();
        ids.extend(
            page["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row["id"].as_u64().unwrap()),
        );
        cursor = page["next_cursor"].take();
        if cursor.is_null() {
            return (ids, calls);
        }
    }
    panic!("the cursor never ends");
}

#[test]
fn each_style_gives_every_row_once_whatever_the_budget() {
    let styles: [(&str, Position); 4] = [
        ("style: page, param: query.page, total: total", |query| {
            (number(query, "page") - 1) * PAGE
        }),
        ("style: offset, param: query.page, total: total", |query| {
            number(query, "page")
        }),
        ("style: cursor, param: query.after, next: next", |query| {
            number(query, "after")
        }),
        ("style: link", |query| number(query, "after")),
    ];
    let all: Vec<u64> = (0..ROWS as u64).collect();
    for (style, position) in styles {
        let machine = Machine::with(paged_api(position));
        assert_eq!(follow(&machine, style, &[]), (all.clone(), 3), "{style}");
        assert_eq!(
            follow(&machine, &format!("{style}, max_pages: 5"), &[]),
            (all.clone(), 1),
            "{style}"
        );
        assert_eq!(
            follow(
                &machine,
                &format!("{style}, max_pages: 5"),
                &["--max-result-bytes", "330"]
            )
            .0,
            all,
            "{style}"
        );
    }
}

#[test]
fn a_next_link_cannot_be_forged_or_lead_elsewhere() {
    let other = Machine::new();
    let elsewhere = format!("{}/orders?page=2", other.api.url);
    let machine = Machine::with(Api::start(move |_| {
        Reply::json(json!({"list": [1], "next": elsewhere}))
    }))
    .env("TENON_TOKEN", TOKEN);
    let source = machine.connector(
        &shop(),
        "tools: {orders: {operation: listOrders, paginate: {style: link, items: list, next: next}}}",
    );
    let cursor = machine.call(source, "orders", json!({})).json()["next_cursor"].take();
    machine
        .call(source, "orders", json!({"cursor": cursor}))
        .ok();
    let followed = machine.api.last();
    assert_eq!(followed.target, "/orders?page=2");
    assert_eq!(followed.header("x-api-key"), TOKEN);
    machine
        .call(
            source,
            "orders",
            json!({"cursor": format!("{}/admin", machine.api.url)}),
        )
        .error("VALIDATION_ERROR");
    assert_eq!(
        (other.api.requests().len(), machine.api.requests().len()),
        (0, 2)
    );
}

#[test]
fn a_list_ends_where_it_really_does() {
    let machine = Machine::with(Api::start(|request| {
        Reply::json(
            json!({"list": if request.target.ends_with("=3") { json!([]) } else { json!([{"id": 1}]) }, "total": 0, "all": 5, "next": 0}),
        )
    }));
    assert_eq!(
        follow(
            &machine,
            "style: page, param: query.page, total: total",
            &[]
        ),
        (vec![1, 1], 3)
    );
    assert_eq!(
        follow(
            &machine,
            "style: cursor, param: query.after, next: next",
            &[]
        ),
        (vec![1], 1)
    );
    let misnamed = "tools: {orders: {operation: listOrders, paginate: {style: page, param: query.page, items: rows, total: all}}}";
    machine
        .call(machine.connector(&shop(), misnamed), "orders", json!({}))
        .error("MAPPING_ERROR");
}
