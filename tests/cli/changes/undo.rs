//! An undo puts back what its plan changed, keeps what others have changed, and says what it cannot.

use super::store::*;
use crate::support::*;

#[test]
fn an_undo_restores_changed_fields_and_deletes_what_was_made_last_first() {
    let store = Store::of(2);
    let plan = store.plan(&format!(
        "{REPRICE}; await api.create_part({{sku: 'NEW', price: 1}})"
    ));
    store.apply(&plan).ok();
    store.set(2, "name", json!("Renamed since"));
    let undo = store
        .machine
        .run(&["changes", "undo", &plan, "--json"])
        .ok()
        .json();
    assert_eq!(store.writes().len(), 3);
    store
        .machine
        .run(&["changes", "apply", undo["plan"].as_str().unwrap()])
        .ok();
    assert_eq!(
        store.writes()[3..],
        ["DELETE /parts/3", "PATCH /parts/2", "PATCH /parts/1"]
    );
    assert_eq!(store.machine.api.last().json(), json!({"price": 1001}));
    assert_eq!(store.prices(), [1001, 1002]);
    assert_eq!(store.part(2)["name"], "Renamed since");

    let listed = store
        .machine
        .run(&["changes", "list", "--json"])
        .ok()
        .json();
    assert_eq!(listed["plans"][0]["title"], "Undo: New prices");
    assert_eq!(listed["plans"][1]["state"], "undone");
    store
        .call("plan_changes", json!({"undo": plan}))
        .error("CONFLICT");
}

#[test]
fn the_undo_of_a_put_sends_the_whole_current_record_and_brings_back_what_was_left_out() {
    let store = Store::of(1);
    let planned = store.planned("await api.replace_part({id: 1, name: 'Part 1', price: 5})");
    let left_out = json!({"old": "P-1", "left_out": "the API may clear it"});
    assert_eq!(planned["changes"][0]["fields"]["sku"], left_out);
    let plan = planned["plan"].as_str().unwrap();
    store.apply(plan).ok();
    store.set(1, "name", json!("Renamed since"));
    store.set(1, "tags", json!(["added since"]));
    store.undo(plan);
    assert_eq!(
        store.part(1),
        json!({"id": 1, "sku": "P-1", "name": "Renamed since", "price": 1001, "tags": ["added since"]})
    );
}

#[test]
fn an_inner_object_that_the_api_replaced_comes_back_whole() {
    let store = Store::of(1);
    store.set(1, "size", json!({"width": 2, "height": 3}));
    let planned = store.planned("await api.update_part({id: 1, size: {width: 9}})");
    assert_eq!(
        planned["changes"][0]["fields"],
        json!({"size.width": {"old": 2, "new": 9}})
    );
    store.apply_and_undo(planned["plan"].as_str().unwrap());
    assert_eq!(store.part(1)["size"], json!({"width": 2, "height": 3}));
}

#[test]
fn what_cannot_be_undone_is_said_beforehand_and_left_alone() {
    let store = Store::of(2);
    store.set(1, "lines", json!([{"qty": 1}]));
    let planned = store.planned(
        "await api.update_part({id: 1, price: 5, lines: [{qty: 2}]});
         await api.publish_part({id: 1}); await api.delete_part({id: 2})",
    );
    let reasons = json!([
        {"tool": "update_part", "writes": 1, "first": 1, "why": "`lines` is a list of child rows"},
        {"tool": "publish_part", "writes": 1, "first": 2, "why": "it is an action"},
        {"tool": "delete_part", "writes": 1, "first": 3, "why": "a deleted record cannot be brought back"},
    ]);
    assert_eq!(planned["cannot_undo"], reasons);
    assert_eq!(
        planned["changes"][2]["fields"]["price"],
        json!({"old": 1002})
    );
    let undo = store.apply_and_undo(planned["plan"].as_str().unwrap());
    assert_eq!(undo["cannot_undo"], reasons);
    assert_eq!(store.machine.api.last().json(), json!({"price": 1001}));
}

#[test]
fn a_plan_from_before_the_first_policy_can_still_be_undone() {
    let store = Store::of(1);
    let plan = store.plan(REPRICE);
    store.apply(&plan).ok();
    let roles =
        "default_role: r\nroles: {r: {allow: ['*']}, clerk: {allow: ['*'], redact: ['api:price']}}";
    store.machine.policy(roles);
    let as_clerk = ["changes", "undo", &plan, "--role", "clerk"];
    store.machine.run(&as_clerk).fails_saying(&["with no role"]);
    store.undo(&plan);
    assert_eq!(store.prices(), [1001]);
}

#[test]
fn an_undo_warns_before_it_overwrites_a_later_edit() {
    let store = Store::of(1);
    let plan = store.plan(REPRICE);
    store
        .call("plan_changes", json!({"undo": plan}))
        .error("CONFLICT");
    store.apply(&plan).ok();
    store.set(1, "price", json!(5555));
    let undo = store
        .call("plan_changes", json!({"undo": plan}))
        .ok()
        .json();
    assert_eq!(
        undo["changes"][0]["fields"]["price"],
        json!({"old": 5555, "new": 1001})
    );
    assert_eq!(undo["warnings"], 1);
}

#[test]
fn a_new_record_is_not_deleted_by_a_key_that_may_be_anothers() {
    let store = Store::without_connector(1);
    let spec = parts_spec()
        .to_string()
        .replace("{id}", "{index}")
        .replace(r#""name":"id""#, r#""name":"index""#);
    store.machine.add(&spec.parse().unwrap(), "include: all");
    let planned = store.planned("await api.create_part({sku: 'NEW'})");
    assert_eq!(
        planned["cannot_undo"][0]["why"],
        "no tool is known to delete what it makes"
    );
}

#[test]
fn a_plan_that_was_undone_is_not_reported_as_made() {
    let store = Store::of(1);
    let plan = store.plan(REPRICE);
    store.apply_and_undo(&plan);
    store.apply(&plan).error("CONFLICT");
}

#[test]
fn a_put_says_beforehand_that_it_may_clear_a_field_that_the_spec_lacks() {
    let store = Store::without_connector(1);
    let mut spec = parts_spec();
    spec["paths"]["/parts/{id}"]["put"]["requestBody"]["content"]["application/json"]["schema"]["additionalProperties"] =
        false.into();
    store.machine.add(&spec, "include: all");
    store.set(1, "shelf", json!("A4"));
    store.set(1, "updated_at", json!("2026-01-05"));
    let planned =
        store.planned("await api.replace_part({id: 1, sku: 'P-1', name: 'Part 1', price: 5})");
    assert_eq!(
        planned["cannot_undo"][0]["why"],
        "the API may clear `shelf`, which the spec does not list and the tool cannot send"
    );
}

#[test]
fn a_record_that_gets_another_key_is_not_restored_at_its_old_one() {
    let store = Store::without_connector(0);
    store.trouble(|_| Some(Reply::json(json!({"sku": "A", "price": 1}))));
    let mut spec = parts_spec();
    for method in ["get", "patch"] {
        spec["paths"]["/parts/{id}"][method]["parameters"][0]["schema"] = text();
    }
    store.machine.add(&spec, "include: all");
    let planned = store.planned("await api.update_part({id: 'A', sku: 'B', price: 2})");
    assert_eq!(
        planned["cannot_undo"][0]["why"],
        "it changes the key by which its record is found"
    );
    assert_eq!(
        store.planned("await api.update_part({id: 'A', price: 2})")["cannot_undo"],
        json!([])
    );
}
