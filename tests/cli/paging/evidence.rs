//! Lists whose first page looks whole, and is not.

use crate::support::*;

fn orders(parameters: Value, yaml: &str, answer: fn(&Value) -> Value) -> Machine {
    let machine = Machine::with(Api::start(move |request| {
        Reply::json(answer(&request.query()))
    }));
    let operation = json!({"operationId": "listOrders", "parameters": parameters});
    machine.add(&spec(json!({"/orders": {"get": operation}})), yaml);
    machine
}

fn query(name: &str, schema: Value) -> Value {
    json!([parameter(name, "query", schema)])
}

fn number(query: &Value, name: &str, usual: usize) -> usize {
    query[name]
        .as_str()
        .map_or(usual, |text| text.parse().unwrap())
}

/// Some of 23 rows.
fn rows(from: usize, count: usize) -> Vec<Value> {
    (0..23)
        .skip(from)
        .take(count)
        .map(|id| json!({"id": id}))
        .collect()
}

fn all(machine: &Machine) -> Ran {
    let call = json!({"name": "list_orders", "all_pages": true, "select": "items[].id"});
    machine.call("api", "call_read", call)
}

#[track_caller]
fn assert_whole(machine: &Machine) {
    let ran = all(machine).ok();
    assert_eq!(
        (ran.json(), ran.err.as_str()),
        (json!(Vec::from_iter(0..23)), "")
    );
}

#[test]
fn a_list_as_long_as_its_limit_is_asked_for_again_with_a_higher_one() {
    let limit = query("limit", json!({"type": "integer", "default": 20}));
    let machine = orders(limit, "", |query| {
        rows(0, number(query, "limit", 20)).into()
    });
    assert_whole(&machine);
    assert_eq!(machine.api.last().query()["limit"], "1000");
}

#[test]
fn the_envelope_is_read_before_response_data_takes_it_off() {
    assert_whole(&orders(
        query("cursor", text()),
        "response: {data: data}",
        |query| {
            let from = number(query, "cursor", 0);
            json!({"data": rows(from, 10), "next_cursor": (from < 20).then(|| (from + 10).to_string())})
        },
    ));
}

#[test]
fn a_total_of_one_page_or_of_the_pages_does_not_end_the_list() {
    let page = || query("page", json!({"type": "integer", "default": 1}));
    assert_whole(&orders(page(), "", |query| {
        let rows = rows(number(query, "page", 1) * 10 - 10, 10);
        json!({"total": rows.len(), "list": rows})
    }));
    assert_whole(&orders(
        page(),
        "",
        |query| json!({"total": 5, "records": 23, "rows": rows(number(query, "page", 1) * 5 - 5, 5)}),
    ));
}

#[test]
fn the_first_position_is_the_one_that_the_spec_describes() {
    let index = json!({"type": "integer", "description": "The 1-based index of the first result."});
    assert_whole(&orders(
        query("startIndex", index),
        "",
        |query| json!({"Resources": rows(number(query, "startIndex", 1).max(1) - 1, 10)}),
    ));
    let page = json!({"type": "integer", "description": "Results stop at 10000."});
    assert_whole(&orders(query("page", page), "", |query| {
        rows(number(query, "page", 0) * 10, 10).into()
    }));
}

#[test]
fn a_longer_list_beside_the_rows_is_not_taken_for_them() {
    assert_whole(&orders(
        query("offset", integer()),
        "",
        |query| json!({"products": rows(0, 23), "orders": rows(number(query, "offset", 0), 10)}),
    ));
}

#[test]
fn a_cursor_with_a_doubtful_name_is_followed_once_the_reply_gives_one() {
    assert_whole(&orders(query("after", text()), "", |query| {
        let from = number(query, "after", 0);
        json!({"items": rows(from, 10), "after": (from < 20).then(|| (from + 10).to_string())})
    }));
}

#[test]
fn more_pages_with_no_way_to_ask_is_an_error_that_names_paginate() {
    let machine = orders(
        query("blatt", integer()),
        "",
        |_| json!({"list": rows(0, 7), "totalPages": 4}),
    );
    let error = all(&machine).error("UPSTREAM_ERROR");
    let hint = error["recovery_hint"].as_str().unwrap();
    assert!(
        hint.contains("paginate: {style: page, param: query.blatt, items: list}"),
        "{hint}"
    );
}

#[test]
fn rows_that_do_not_add_up_to_the_total_are_incomplete() {
    let machine = orders(
        query("offset", integer()),
        "",
        |query| json!({"totalCount": 40, "items": rows(number(query, "offset", 0), 10)}),
    );
    let ran = all(&machine).ok();
    assert!(
        ran.err
            .contains("incomplete: The API counts 40 items, but its pages held only 23."),
        "{ran:?}"
    );
}

#[test]
fn pages_without_end_stop_once_they_outnumber_the_total() {
    let page = query("page", json!({"type": "integer", "default": 1}));
    let machine = orders(page, "", |query| {
        let page = number(query, "page", 1);
        json!({"total": 6, "list": [{"id": 2 * page}, {"id": 2 * page + 1}]})
    });
    assert!(all(&machine).err.contains("incomplete"));
    assert_eq!(machine.api.last().query()["page"], "7");
}

#[test]
fn different_rows_that_share_an_id_are_both_kept() {
    let machine = orders(query("offset", integer()), "", |query| {
        let line =
            |row: &Value| json!({"id": row["id"].as_u64().unwrap().min(9), "line": row["id"]});
        rows(number(query, "offset", 0), 10)
            .iter()
            .take_while(|row| row["id"] != 11)
            .map(line)
            .collect()
    });
    let call = json!({"name": "list_orders", "all_pages": true, "select": "items[].line"});
    let lines = machine.call("api", "call_read", call).ok().json();
    assert_eq!(lines, json!(Vec::from_iter(0..11)));
}

#[test]
fn an_empty_page_before_the_last_is_not_the_end() {
    assert_whole(&orders(query("page", integer()), "", |query| {
        let pages = [rows(0, 10), Vec::new(), rows(10, 13), Vec::new()];
        json!({"data": pages[number(query, "page", 1) - 1], "total_pages": 3})
    }));
}

#[test]
fn an_api_that_admits_a_gap_is_incomplete() {
    let machine = orders(
        query("offset", integer()),
        "",
        |query| json!({"timed_out": true, "hits": rows(number(query, "offset", 0), 10)}),
    );
    assert!(
        all(&machine)
            .ok()
            .err
            .contains("incomplete: The API says, in `timed_out`")
    );
}

#[test]
fn a_slip_in_paginate_is_not_an_empty_or_a_whole_list() {
    for keys in ["items: list, next: next_cursor", "items: data, next: nxt"] {
        let yaml = format!(
            "tools: {{list_orders: {{operation: listOrders, paginate: {{style: cursor, param: query.cursor, {keys}}}}}}}"
        );
        let machine = orders(
            query("cursor", text()),
            &yaml,
            |_| json!({"data": rows(0, 10), "next_cursor": "a"}),
        );
        let ran = all(&machine);
        assert!(ran.code == 1 && ran.out.contains("paginate"), "{ran:?}");
    }
}

#[test]
fn a_list_goes_on_after_the_last_id() {
    assert_whole(&orders(query("lastId", integer()), "", |query| {
        let from = query["lastId"]
            .as_str()
            .map_or(0, |_| number(query, "lastId", 0) + 1);
        json!({"data": rows(from, 10)})
    }));
}

#[test]
fn a_header_of_json_can_say_that_there_is_more() {
    let machine = Machine::with(Api::start(|_| {
        Reply::json(rows(0, 10).into())
            .header("X-Pagination", r#"{"TotalCount":23,"HasNext":true}"#)
    }));
    machine.add(
        &spec(json!({"/orders": {"get": {"operationId": "listOrders"}}})),
        "",
    );
    let ran = all(&machine);
    assert!(ran.code == 1 && ran.out.contains("paginate"), "{ran:?}");
}
