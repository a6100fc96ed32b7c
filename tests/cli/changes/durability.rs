//! No write of a plan is sent twice, whatever happens to the process or to the plan's files.

use std::{path::Path, sync::mpsc};

use super::store::*;
use crate::support::*;

const PUBLISH: &str = "for (let id = 1; id <= 6; id++) await api.publish_part({id})";

fn published(store: &Store) -> Vec<String> {
    let sent = store.machine.api.requests().into_iter();
    Vec::from_iter(sent.map(|it| it.path().replace("/parts/", "").replace("/publish", "")))
}

#[test]
fn a_failed_write_stops_the_plan_until_it_is_skipped() {
    let store = Store::of(6);
    let plan = store.plan(PUBLISH);
    let refusal = || Reply::json(json!({"message": "locked"})).status(422);
    store.trouble(move |request| request.path().contains('3').then(refusal));
    for _ in 0..2 {
        let error = store.apply(&plan).error("VALIDATION_ERROR");
        assert_eq!(
            [&error["made"], &error["failed"], &error["not_sent"]],
            [2, 1, 3]
        );
    }
    let rest = store
        .call("apply_changes", json!({"plan": plan, "skip_failed": true}))
        .ok()
        .json();
    assert_eq!(
        (&rest["state"], &rest["made"]),
        (&json!("partly_applied"), &json!(5))
    );
    assert_eq!(rest["failed_writes"][0]["write"], 3);
    assert_eq!(published(&store), ["1", "2", "3", "4", "5", "6"]);
}

#[test]
fn after_a_kill_the_write_under_way_is_unknown_and_the_rest_can_go_on() {
    let store = Store::of(6);
    let plan = store.plan(PUBLISH);
    let (arrived, arrival) = mpsc::channel();
    store.trouble(move |request| {
        request
            .path()
            .contains('3')
            .then(|| arrived.send(()).unwrap())?;
        Some(Reply::silence())
    });
    let mut child = store
        .machine
        .command(&["changes", "apply", &plan])
        .spawn()
        .unwrap();
    arrival.recv_timeout(PATIENCE).unwrap();
    let state = || store.call("list_changes", json!({})).ok().json()["plans"][0]["state"].take();
    assert_eq!(state(), "applying");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(state(), "stopped");

    assert_eq!(
        store.apply(&plan).error("OUTCOME_UNKNOWN")["unknown_writes"][0]["write"],
        3
    );
    store
        .machine
        .run(&["changes", "apply", &plan, "--skip-failed"])
        .ok();
    assert_eq!(published(&store), ["1", "2", "3", "4", "5", "6"]);
}

#[test]
fn processes_that_apply_one_plan_at_once_send_each_write_once() {
    let store = Store::of(6);
    let plan = store.plan(PUBLISH);
    let start = |_| {
        store
            .machine
            .command(&["changes", "apply", &plan])
            .spawn()
            .unwrap()
    };
    for child in [1, 2, 3].map(start) {
        Ran::of(child).ok();
    }
    assert_eq!(published(&store), ["1", "2", "3", "4", "5", "6"]);
}

#[test]
fn an_unknown_expired_or_damaged_plan_sends_nothing() {
    let store = Store::of(6);
    for id in ["0123456789ab", "../../key", ""] {
        store.apply(id).error("RESOURCE_NOT_FOUND");
    }
    let file = |plan: &str, name| {
        store
            .machine
            .home()
            .join("profiles/default/plans")
            .join(plan)
            .join(name)
    };
    let expired = store.plan(PUBLISH);
    let mut summary: Value = store
        .machine
        .read(file(&expired, "summary.json"))
        .parse()
        .unwrap();
    summary["expires_at"] = "2020-01-01T00:00:00Z".into();
    store
        .machine
        .write(file(&expired, "summary.json"), summary.to_string());
    store.apply(&expired).error("RESOURCE_NOT_FOUND");

    for name in ["summary.json", "writes", "log"] {
        let plan = store.plan(PUBLISH);
        store.machine.write(file(&plan, name), "other\n");
        store
            .machine
            .run(&["changes", "apply", &plan])
            .fails_saying(&["is damaged"]);
        store.machine.run(&["changes", "discard", &plan]).ok();
        store.apply(&plan).error("RESOURCE_NOT_FOUND");
    }
    assert_eq!(store.writes(), [""; 0]);

    let applied = store.plan(PUBLISH);
    store.apply(&applied).ok();
    store.machine.write(file(&applied, "log"), "");
    store
        .machine
        .run(&["changes", "apply", &applied])
        .fails_saying(&["is damaged"]);
    assert_eq!(store.writes().len(), 6);
}

/// The fixture's plan raised three prices and made a part, and was stopped by its second write.
#[test]
fn a_plan_in_format_1_opens_goes_on_and_is_undone() {
    let store = Store::without_connector(4);
    store.set(1, "price", json!(1002));
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/plan-format-1");
    crate::stored_data::copy(
        &fixture,
        &store.machine,
        store.machine.home().parent().unwrap(),
    );
    let listed = store.call("list_changes", json!({})).ok().json()["plans"][0].take();
    assert_eq!(
        (&listed["state"], &listed["made"]),
        (&json!("stopped"), &json!(1))
    );
    let plan = listed["plan"].as_str().unwrap();
    store
        .machine
        .run(&["changes", "apply", plan, "--skip-failed"])
        .ok();
    assert_eq!(
        store.writes(),
        ["PATCH /parts/3", "POST /parts", "POST /parts/5/publish"]
    );
    store.undo(plan);
    assert_eq!(store.prices(), [1001, 1002, 1003, 1004]);
}
