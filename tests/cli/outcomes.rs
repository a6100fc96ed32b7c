//! Failures that come inside HTTP 200, and records that only look like one.

use crate::support::*;

fn answering(reply: Value, yaml: &str) -> Machine {
    let machine = Machine::with(Api::start(move |_| Reply::json(reply.clone())));
    machine.add(&shop(), yaml);
    machine
}

#[test]
fn a_plain_failure_needs_no_rule_and_is_one_in_the_log() {
    for reply in [
        json!({"success": false, "message": "credit limit reached"}),
        json!({"code": 401, "msg": "credit limit reached", "data": null}),
        json!({"errcode": 40001, "errmsg": "credit limit reached"}),
        json!({"Status": "ERROR", "ErrorMessage": "credit limit reached"}),
        json!({"error": {"message": "credit limit reached"}}),
        json!(r#"{"success": false, "message": "credit limit reached"}"#),
    ] {
        let machine = answering(reply, "");
        let ran = machine.call("api", "cancel_order", json!({"orderNo": "7"}));
        assert!(
            ran.code == 1 && ran.out.contains("credit limit reached"),
            "{ran:?}"
        );
        assert_ne!(machine.records(&[])[0]["outcome"], "ok");
    }
}

#[test]
fn xml_fails_by_the_same_signs_and_is_otherwise_text() {
    let answer = |xml: &'static str| {
        let machine = Machine::with(Api::start(move |_| Reply::bytes("application/xml", xml)));
        machine.add(&shop(), "");
        machine.call("api", "get_order", json!({"orderNo": "7"}))
    };
    for xml in [
        "<xml><return_code>FAIL</return_code><return_msg>period closed</return_msg></xml>",
        r#"<Response status="error"><Message>period closed</Message></Response>"#,
        "<error>period closed</error>",
        "<Order><success>false</success><message>period closed</message></Order>",
    ] {
        let ran = answer(xml);
        assert!(
            ran.code == 1 && ran.out.contains("period closed"),
            "{ran:?}"
        );
    }
    let job = "<job><id>7</id><status>error</status><message>disk full</message></job>";
    assert_eq!(answer(job).ok().out.trim(), job);
}

#[test]
fn a_record_that_has_such_a_field_is_data() {
    for record in [
        json!({"code": 401, "name": "Suppliers", "balance": 12}),
        json!({"id": 9, "status": "error", "message": "disk full"}),
    ] {
        let ran = answering(record.clone(), "").call("api", "get_order", json!({"orderNo": "7"}));
        assert_eq!(ran.ok().json(), record);
    }
}

#[test]
fn a_script_does_not_count_a_refused_write() {
    let machine = Machine::with(Api::start(|request| {
        Reply::json(json!({"success": request.index < 2}))
    }));
    machine.add(&shop(), "");
    let code = "for (const note of [1, 2, 3]) \
                await api.cancel_order({audit: {by: 'x'.repeat(80), note: `no. ${note}`}})";
    let error = machine
        .call("api", "run_write", json!({"code": code}))
        .json()["error"]
        .take();
    let written = error["completed_writes"].as_array().unwrap();
    assert_eq!(written.len(), 2, "{error}");
    assert!(written[1].to_string().contains("no. 2"), "{error}");
}

#[test]
fn a_failure_on_the_first_page_is_not_an_empty_list() {
    let machine = answering(json!({"code": 401, "msg": "not logged in", "data": []}), "");
    let call = json!({"name": "list_orders", "all_pages": true});
    let error = machine
        .call("api", "call_read", call)
        .error("AUTH_REQUIRED");
    assert!(error["message"].as_str().unwrap().contains("not logged in"));
}

#[test]
fn a_mapping_that_finds_nothing_names_the_fields_and_not_their_values() {
    let tool = "tools: {orders: {operation: listOrders, output_mapping: {count: total}}}";
    let machine = answering(json!({"salary": 4200, "grade": "B"}), tool);
    let ran = machine.call("api", "orders", json!({}));
    assert!(
        ran.err.contains("salary") && !format!("{ran:?}").contains("4200"),
        "{ran:?}"
    );
}

#[test]
fn an_etag_is_noted_only_where_a_tool_can_send_it_back() {
    for (parameters, is_noted) in [
        (json!([]), false),
        (json!([parameter("If-Match", "header", text())]), true),
    ] {
        let machine = Machine::with(Api::start(|_| {
            Reply::json(json!({"id": 1})).header("ETag", "\"v7\"")
        }));
        let operations = json!({"get": {"operationId": "read"}, "put": {"parameters": parameters}});
        machine.add(&spec(json!({"/order": operations})), "");
        assert_eq!(
            machine
                .call("api", "read", json!({}))
                .ok()
                .err
                .contains("v7"),
            is_noted
        );
    }
}

#[test]
fn a_refused_write_may_name_its_record_and_a_refused_row_gets_a_warning() {
    let cancel = |reply| answering(reply, "").call("api", "cancel_order", json!({"orderNo": "17"}));
    assert_eq!(
        cancel(json!({"success": false, "message": "locked", "orderId": 17})).code,
        1
    );
    let ran =
        cancel(json!([{"id": 1, "success": true}, {"success": false, "errors": ["no name"]}])).ok();
    assert!(ran.err.contains("a failure in 1 place"), "{ran:?}");
}

#[test]
fn a_read_that_has_data_and_denies_success_gets_a_warning() {
    let machine = answering(json!({"success": false, "data": {"message": "nonce"}}), "");
    let ran = machine.call("api", "list_orders", json!({})).ok();
    assert!(ran.err.contains("did not succeed"), "{ran:?}");
}

#[test]
fn an_envelope_that_is_not_there_is_noted() {
    let machine = answering(json!({"code": 0, "result": [1]}), "response: {data: data}");
    let ran = machine.call("api", "list_orders", json!({})).ok();
    assert!(ran.err.contains("has data in `result`"), "{ran:?}");
}

#[test]
fn an_error_page_is_not_saved_as_rows() {
    let machine = Machine::with(Api::start(|_| {
        Reply::bytes("text/html", "<html><h1>Server Error</h1></html>")
    }));
    machine.add(&shop(), "");
    let ran = machine.call_with(
        "api",
        "get_order",
        json!({"orderNo": "7"}),
        &["-o", "order.csv"],
    );
    assert!(ran.code == 1 && ran.out.contains("Server Error"), "{ran:?}");
    assert!(!machine.folder().join("order.csv").exists());
}

#[test]
fn an_empty_file_is_pointed_out() {
    let machine = Machine::with(Api::start(|_| {
        Reply::bytes("application/pdf", "")
            .header("Content-Disposition", "attachment; filename=a.pdf")
    }));
    machine.add(&shop(), "");
    for flags in [&[][..], &["-o", "a.pdf"]] {
        let ran = machine.call_with("api", "get_order", json!({"orderNo": "7"}), flags);
        assert!(ran.err.contains("nothing in it"), "{ran:?}");
    }
}
