//! Ids, paths and sentences, with the effect that each gives a GET.

use tenon_bundle::Effect::{self, *};

use super::{Wording, effect, rpc_effect};

#[track_caller]
fn assert_effects(cases: &[(&str, &str, &str, Effect)]) {
    for (id, path, sentence, expected) in cases {
        let mut wording = Wording::of(id, path);
        wording.add_sentence(sentence);
        assert_eq!(wording.effect("GET"), *expected, "{id} {path} {sentence}");
    }
}

#[test]
fn a_remote_procedure_writes_unless_its_last_word_says_more() {
    assert_eq!(rpc_effect("model.{model}.search_read"), Write);
    assert_eq!(rpc_effect("model.party.party.delete"), Destructive);
    assert_eq!(rpc_effect("res.partner.unlink"), Destructive);
    assert_eq!(rpc_effect("model.{model}.{method}"), Destructive);
}

#[test]
fn words_never_lower_an_effect() {
    assert_eq!(effect(Some("search"), "POST", "/search"), Write);
}

#[test]
fn the_first_verb_of_a_name_decides() {
    assert_effects(&[
        ("", "/user/deleteList", "", Destructive),
        ("", "/user/batchDeleteByIds", "", Destructive),
        ("", "/user/doDelete.action", "", Destructive),
        ("", "/user/delete/all", "", Destructive),
        ("", "/user/deleteuser", "", Destructive),
        ("", "/api.php?action=delete", "", Destructive),
        ("removeCheckUsingGET", "/x", "", Destructive),
        ("getOrCreateCart", "/cart", "", Write),
        ("", "/account/UnBind", "", Write),
        ("getDeleteRequests", "/delete-requests", "", Read),
        ("", "/deleted-items", "", Read),
        ("UpdateGroup_Get", "/groups/{id}", "", Read),
    ]);
}

#[test]
fn a_word_for_reading_outvotes_only_a_word_that_may_be_a_noun() {
    assert_effects(&[
        ("getApp", "/App/Delete", "", Destructive),
        ("exportBooks", "/books/createExport", "", Write),
        ("exportBooks", "/books", "Start the export", Write),
        ("", "/mirror/sync", "Get the state of the sync", Read),
        ("", "/mirror/sync", "", Write),
        ("", "/query/{id}/run", "", Write),
        ("getWorkflowRun", "/runs/{id}", "", Read),
        ("", "/voucher/{id}/post", "", Write),
        ("", "/post/{id}", "", Read),
        ("getCron", "/cron", "", Write),
        ("adminCronList", "/admin/cron", "List cron tasks", Read),
    ]);
    assert_eq!(effect(Some("releaseNotes"), "GET", ""), Read);
}

#[test]
fn a_sentence_acts_by_its_main_verb() {
    assert_effects(&[
        (
            "",
            "/x",
            "This endpoint allows you to void a cheque",
            Destructive,
        ),
        ("", "/x", "[Beta] Permanently removes a draft", Destructive),
        ("", "/x", "Lists new mail and marks it as read", Write),
        ("", "/x", "Bills the customer", Write),
        ("", "/x", "Get, update and delete an order", Read),
        ("", "/x", "Refunds of a payment", Read),
        ("", "/x", "Runs a saved query", Read),
        ("", "/x", "Order details", Read),
    ]);
}

#[test]
fn a_chinese_summary_acts_by_its_first_verb() {
    assert_effects(&[
        ("", "/x", "订单审核", Write),
        ("", "/x", "查询审核结果", Read),
        ("", "/x", "删除登录记录", Destructive),
        ("", "/x", "订单审核记录", Read),
        ("", "/x", "已删除订单列表", Read),
        ("", "/x", "查询方案-保存", Write),
        ("", "/x", "获取消息并标记", Write),
    ]);
}
