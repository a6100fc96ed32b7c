use serde_json::json;

use super::*;

#[test]
fn a_verdict_with_no_data_is_a_failure_in_any_spelling() {
    for body in [
        json!({"success": false, "code": 500, "msg": "why"}),
        json!({"IsSuccess": "false", "Message": "why", "Data": null}),
        json!({"code": 401, "msg": "why", "data": {"list": [], "total": 0}}),
        json!({"error": "why"}),
        json!({"code": 401, "msg": "why", "total": 0, "rows": [], "pageNum": 1, "pageSize": 10}),
        json!({"errcode": 88, "errmsg": "why", "sub_code": "40014"}),
        json!({"d": {"success": false, "message": "why"}}),
        json!([[{"Result": {"ResponseStatus": {"IsSuccess": false, "Errors": [{"Message": "why"}]}}}]]),
        json!({"status": "error", "message": "why", "data": {"available": 3}}),
        json!({"code": "E1001", "message": "why"}),
        json!({"ExceptionMessage": "why", "ExceptionType": "System.Exception", "StackTrace": "at"}),
        json!({"RETURN": [{"TYPE": "W", "MESSAGE": "late"}, {"TYPE": "E", "MESSAGE": "why"}], "ITEMS": []}),
        json!({"errors": [{"message": "why"}], "requestId": "r-1"}),
        json!({"errcode": 40001, "errmsg": "why"}),
        json!({"status": "error", "message": "why"}),
        json!(r#"{"code": 500, "msg": "why"}"#),
        json!({"d": r#"{"success": false, "message": "why"}"#}),
        json!({"ok": false, "error": "why", "needed": "chat:write"}),
        json!({"meta": {"result_code": "-1", "result_msg": "why"}}),
        json!({"PayResult": {"Success": false, "ErrorMessage": "why"}}),
    ] {
        let complaint = complaint_in(&body, Effect::Read);
        assert_eq!(
            complaint.and_then(|it| it.reason).unwrap_or_default(),
            "why",
            "{body}"
        );
    }
}

#[test]
fn a_record_that_has_such_a_field_is_data() {
    for body in [
        json!({"code": 401, "name": "Payables"}),
        json!({"code": "401", "description": "Payables"}),
        json!({"id": 7, "status": "error", "message": "disk full"}),
        json!({"id": 7, "success": false, "error": "wrong password"}),
        json!({"code": 0, "data": {"status": "error", "message": "disk full"}}),
        json!({"code": 1, "msg": "success", "data": null}),
        json!({"errcode": 0, "errmsg": "ok"}),
        json!({"valid": false, "errors": ["no VAT number"]}),
        json!({"data": [1], "errors": ["one row was skipped"]}),
        json!({"result": false}),
        json!({"error": "false", "message": "Updated"}),
        json!({"code": "E1001", "name": "Exports"}),
        json!({"RETURN": {"TYPE": "S", "MESSAGE": "Saved"}}),
        json!({"note": r#"{"error": "a text that a record holds"}"#}),
        json!({"success": 0, "failed": 0}),
        json!({"error": 0.02}),
        json!([{"code": 401, "message": "a row of a list"}]),
        json!({"error": null, "errors": []}),
    ] {
        assert!(complaint_in(&body, Effect::Read).is_none(), "{body}");
    }
}

#[test]
fn an_empty_list_is_believed_only_beside_what_is_known() {
    assert!(is_doubtful(
        &json!({"code": 7, "msg": "Wartung", "data": []})
    ));
    assert!(is_doubtful(
        &json!({"code": 0, "msg": "请先登录", "data": []})
    ));
    assert!(!is_doubtful(
        &json!({"code": 0, "msg": "查询完成", "data": []})
    ));
    assert!(!is_doubtful(
        &json!({"message": "No records found", "data": []})
    ));
}
