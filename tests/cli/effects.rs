//! GETs that act, and the globs that hold operations back.

use crate::support::*;

#[test]
fn a_get_that_any_of_its_words_show_to_act_is_not_served_read_only() {
    let action = |required: bool, values: Value| json!([{"name": "action", "in": "query", "required": required, "schema": {"enum": values}}]);
    let api = spec(json!({
        "/books/createExport": {"get": {"operationId": "exportBooks"}},
        "/a": {"get": {"operationId": "getA", "summary": "Locks the voucher"}},
        "/b": {"get": {"operationId": "getB", "description": "Cancels the order. It is final."}},
        "/c": {"get": {"operationId": "getC", "summary": "删除操作记录"}},
        "/d": {"get": {"operationId": "getD", "parameters": action(true, json!(["show", "void"]))}},
        "/log": {"get": {"operationId": "getLog", "parameters": action(false, json!(["delete"]))}},
        "/release": {"get": {"operationId": "getRelease", "summary": "Get the latest release"}},
    }));
    let machine = Machine::new();
    let mut server = machine.serve(&[machine.connector(&api, ""), "--read-only"]);
    assert_eq!(
        server.tool_names(),
        ["get_log", "get_release", "read_result"]
    );
}

#[test]
fn a_misspelt_glob_fails_the_build_where_it_would_leave_an_operation_open() {
    let machine = Machine::new();
    for rule in [
        "exclude: {tags: [shipment]}",
        "exclude: {paths: [/shipment/*]}",
        "effects: {destructive: [cancelOrders]}",
    ] {
        machine
            .run(&["validate", machine.connector(&shop(), rule)])
            .fails_saying(&[
                "error[unused-filter]",
                "did you mean",
                "allow: [unused-filter]",
            ]);
        let allowed = format!("{rule}\nallow: [unused-filter]");
        machine
            .run(&["validate", machine.connector(&shop(), &allowed)])
            .ok();
    }
}
