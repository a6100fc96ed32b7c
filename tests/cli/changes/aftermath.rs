//! What the API and other people do to a plan's records, while it is applied and afterwards.

use super::store::*;
use crate::support::*;

/// An API with one part, which keeps what `keep` makes of each price and answers a write with nothing.
fn keeping(first: Value, keep: fn(&Value, &Value) -> Value) -> Store {
    let (store, mut price) = (Store::of(1), first);
    store.trouble(move |request| {
        if request.method == "GET" {
            return Some(Reply::json(json!({"id": 1, "price": price})));
        }
        price = keep(&price, &request.json()["price"]);
        Some(Reply::empty(204))
    });
    store
}

fn planned_undo(store: &Store, plan: &str) -> Value {
    store
        .call("plan_changes", json!({"undo": plan}))
        .ok()
        .json()
}

#[test]
fn a_value_that_the_api_ignores_is_not_counted_as_made() {
    let store = keeping(json!(10), |old, _| old.clone());
    let plan = store.plan("await api.update_part({id: 1, price: 5})");
    let applied = store.apply(&plan).ok().json();
    assert_eq!(applied["state"], "partly_applied");
    assert_eq!([&applied["made"], &applied["not_taken"]], [0, 1]);
    assert_eq!(
        applied["not_taken_writes"][0]["reason"],
        "the API accepted it, but the new value of `price` did not take"
    );
}

#[test]
fn an_undo_that_the_api_ignores_leaves_its_plan_partly_undone() {
    let store = keeping(Value::Null, |old, new| {
        if new.is_null() { old } else { new }.clone()
    });
    store.apply_and_undo(&store.plan("await api.update_part({id: 1, price: 5})"));
    let listed = store.call("list_changes", json!({})).ok().json();
    assert_eq!(listed["plans"][1]["state"], "partly_undone");
}

#[test]
fn a_value_that_the_api_rounded_is_nobodys_edit() {
    let store = keeping(json!(10), |_, new| json!(new.as_f64().unwrap().round()));
    let plan = store.plan("await api.update_part({id: 1, price: 11.2})");
    assert_eq!(store.apply(&plan).ok().json()["made"], 1);
    let undo = planned_undo(&store, &plan);
    assert_eq!((&undo["writes"], undo.get("warnings")), (&json!(1), None));
}

#[test]
fn false_is_the_same_as_the_zero_that_it_is_read_as() {
    let store = Store::without_connector(1);
    let spec = parts_spec()
        .to_string()
        .replace(r#""number""#, r#""boolean""#);
    store.machine.add(&spec.parse().unwrap(), "include: all");
    store.set(1, "price", json!(true));
    let plan = store.plan("await api.update_part({id: 1, price: false})");
    store.apply(&plan).ok();
    store.set(1, "price", json!(0));
    let undo = planned_undo(&store, &plan);
    assert_eq!((&undo["writes"], undo.get("warnings")), (&json!(1), None));
}

#[test]
fn a_record_that_is_edited_while_the_plan_is_applied_is_not_overwritten() {
    let store = Store::of(3);
    let plan = store.plan(REPRICE);
    let mut has_begun = false;
    store.trouble(move |request| {
        has_begun |= request.method == "PATCH";
        (has_begun && request.method == "GET" && request.path() == "/parts/2")
            .then(|| Reply::json(json!({"id": 2, "price": 77})))
    });
    let message = store.apply(&plan).error("CONFLICT")["message"].to_string();
    assert!(message.contains("was 1002, and is now 77"), "{message}");
    store
        .call("apply_changes", json!({"plan": plan, "skip_failed": true}))
        .ok();
    assert_eq!(store.writes(), ["PATCH /parts/1", "PATCH /parts/3"]);
}

#[test]
fn a_single_update_whose_reply_shows_its_value_costs_one_read() {
    let store = Store::of(1);
    let plan = store.plan(REPRICE);
    let before = store.machine.api.requests().len();
    store.apply(&plan).ok();
    assert_eq!(store.machine.api.requests().len() - before, 2);
}

#[test]
fn an_undo_warns_before_it_deletes_a_record_that_someone_has_edited() {
    let store = Store::of(1);
    let plan = store.plan(
        "const made = await api.create_part({sku: 'NEW'}); await api.update_part({id: made.id, price: 1})",
    );
    store.apply(&plan).ok();
    assert_eq!(planned_undo(&store, &plan).get("warnings"), None);
    store.set(2, "name", json!("A colleague's work"));
    assert_eq!(
        planned_undo(&store, &plan)["changes"][0]["warning"],
        "`name` changed after the plan made this record, and deleting it loses that"
    );
}

#[test]
fn a_plan_warns_of_what_it_leaves_out_of_an_inner_object() {
    let store = Store::of(1);
    store.set(1, "size", json!({"width": 2, "height": 3}));
    assert_eq!(
        store.planned("await api.update_part({id: 1, size: {width: 9}})")["changes"][0]["warning"],
        "it gives only a part of an object, so the API may clear `size.height`"
    );
    let whole = store.planned("await api.update_part({id: 1, size: {width: 9, height: 3}})");
    assert_eq!(whole.get("warnings"), None);
}

/// Part 1 exists, and every write gets this reply and changes nothing.
fn answering_writes_with(status: u16, reply: Value) -> Store {
    let store = Store::of(1);
    store.trouble(move |request| {
        (request.method != "GET").then(|| Reply::json(reply.clone()).status(status))
    });
    store
}

#[test]
fn an_undo_deletes_no_record_that_the_plan_did_not_make() {
    for (status, reply, why) in [
        (202, json!({"id": 1, "status": "queued"}), "only queued"),
        (200, json!({"id": 1, "created": false}), "there before"),
        (
            201,
            json!({"id": 1, "lines": [{"sku": "NEW"}]}),
            "does not hold what was sent",
        ),
    ] {
        let store = answering_writes_with(status, reply);
        let plan = store.plan("await api.create_part({sku: 'NEW', price: 5})");
        store.apply(&plan).ok();
        let undo = planned_undo(&store, &plan);
        assert_eq!(undo["writes"], 0, "{undo}");
        assert!(undo["cannot_undo"].to_string().contains(why), "{undo}");
    }
}

#[test]
fn an_undo_warns_before_it_deletes_a_record_that_is_older_than_the_plan() {
    let store = answering_writes_with(200, json!({"id": 1, "sku": "P-1"}));
    store.set(1, "created_at", json!("2019-03-01T08:00:00Z"));
    let plan = store.plan("await api.create_part({sku: 'P-1'})");
    store.apply(&plan).ok();
    let warning = planned_undo(&store, &plan)["changes"][0]["warning"].to_string();
    assert!(warning.contains("older than the plan"), "{warning}");
}

#[test]
fn a_write_whose_reply_may_be_a_refusal_is_unknown() {
    let store = answering_writes_with(
        200,
        json!({"success": false, "message": "SKU exists", "id": 1}),
    );
    let plan = store.plan("await api.create_part({sku: 'P-1'})");
    let error = store.apply(&plan).error("OUTCOME_UNKNOWN");
    assert!(
        error["message"].to_string().contains("SKU exists"),
        "{error}"
    );
    assert_eq!(planned_undo(&store, &plan)["writes"], 0);
}

#[test]
fn a_deletion_that_the_api_declines_is_not_made() {
    for reply in [
        json!(false),
        json!({"deleted": false}),
        json!({"status": "in_use"}),
    ] {
        let store = answering_writes_with(200, reply);
        let plan = store.plan("await api.delete_part({id: 1})");
        let ran = store.machine.run(&["changes", "apply", &plan]);
        ran.fails_saying(&["the record is still there", "made 0 of 1 write"]);
    }
}

#[test]
fn a_value_that_the_api_capped_is_not_counted_as_made() {
    let store = keeping(json!(10), |_, _| json!(100));
    let plan = store.plan("await api.update_part({id: 1, price: 999})");
    assert_eq!(store.apply(&plan).ok().json()["not_taken"], 1);
    assert_eq!(
        planned_undo(&store, &plan)["changes"][0]["fields"]["price"],
        json!({"old": 100, "new": 10})
    );
}

#[test]
fn a_new_record_of_a_failure_is_made() {
    let store = answering_writes_with(
        201,
        json!({"id": 1, "sku": "P-1", "status": "failed", "reason": "declined"}),
    );
    let plan = store.plan("await api.create_part({sku: 'P-1'})");
    assert_eq!(store.apply(&plan).ok().json()["made"], 1);
}
