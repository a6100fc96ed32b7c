//! Change sets: a plan shows its writes, sends each once, and only what it showed.

mod aftermath;
mod durability;
mod readers;
#[cfg(unix)] // Its browser is a shell script.
mod review;
mod store;
mod undo;

use store::*;

use crate::support::*;

#[test]
fn a_plan_shows_old_and_new_values_and_sends_nothing() {
    let store = Store::of(30);
    let planned = store.planned(&format!("{REPRICE}; return 'ready'"));
    assert_eq!(store.writes(), [""; 0]);
    assert_eq!(
        (&planned["writes"], &planned["result"]),
        (&json!(30), &json!("ready"))
    );
    assert_eq!(planned["cannot_undo"], json!([]));
    assert_eq!(
        planned["changes"][0],
        json!({"write": 1, "tool": "update_part", "record": "Part 1 (1)", "fields": {"price": {"old": 1001, "new": 1002}}})
    );
    assert_eq!(planned["changes"].as_array().unwrap().len(), 5);

    let plan = planned["plan"].as_str().unwrap();
    let shown = store.machine.run(&["changes", "show", plan]).ok().out;
    assert!(
        shown.contains("30\tupdate_part\tPart 30 (30)\tprice\t1030\t1031\tnot sent"),
        "{shown}"
    );
    let whole = store
        .call("list_changes", json!({"plan": plan}))
        .ok()
        .json();
    assert_eq!(whole["changes"][29]["fields"]["price"]["new"], 1031);
    let stored = store.machine.stored_text();
    assert!(!stored.contains("Part 30") && !stored.contains("New prices"));
}

#[test]
fn a_plan_shows_the_arguments_that_are_no_fields() {
    let store = Store::without_connector(1);
    let mut spec = parts_spec();
    spec["paths"]["/parts/{id}"]["delete"]["parameters"] = json!([
        parameter("id", "path", integer()),
        parameter("cascade", "query", json!({"type": "boolean"}))
    ]);
    store.machine.add(&spec, "include: all");
    let planned = store.planned("await api.delete_part({id: 1, cascade: true})");
    assert_eq!(planned["changes"][0]["record"], "Part 1 (1, cascade=true)");
}

#[test]
fn a_plan_is_sent_once_and_each_write_names_it_in_the_audit_log() {
    let store = Store::of(3);
    let plan = store.plan(REPRICE);
    for _ in 0..2 {
        let applied = store.apply(&plan).ok().json();
        assert_eq!(
            applied,
            json!({"plan": plan, "state": "applied", "writes": 3, "made": 3})
        );
    }
    assert_eq!(
        store.writes(),
        ["PATCH /parts/1", "PATCH /parts/2", "PATCH /parts/3"]
    );
    assert_eq!(store.prices(), [1002, 1003, 1004]);
    let records = store.machine.records(&["--tool", "update_part"]);
    assert_eq!(
        Vec::from_iter(records.iter().map(|it| &it["plan"])),
        [&json!(plan); 3]
    );
    let listed = store.call("list_changes", json!({})).ok().json();
    assert_eq!(listed["plans"][0]["state"], "applied");
}

#[test]
fn a_record_that_has_changed_stops_the_plan_before_its_first_write() {
    let store = Store::of(3);
    let plan = store.plan(REPRICE);
    store.set(3, "price", json!(5555));
    let error = store.apply(&plan).error("CONFLICT");
    assert_eq!(
        error["conflicts"],
        json!([{"write": 3, "record": "Part 3 (3)", "field": "price", "shown": 1003, "now": 5555}])
    );
    assert_eq!(store.writes(), [""; 0]);

    store.set(3, "price", json!(1003));
    store.set(3, "name", json!("A field that the plan leaves alone"));
    store.apply(&plan).ok();
}

#[test]
fn a_put_does_not_overwrite_a_field_that_changed_since_the_plan() {
    let store = Store::of(1);
    let plan = store.plan("await api.replace_part({...await api.get_part({id: 1}), price: 5})");
    store.set(1, "name", json!("Renamed"));
    let error = store.apply(&plan).error("CONFLICT");
    assert_eq!(error["conflicts"][0]["field"], "name");
    assert_eq!(store.writes(), [""; 0]);
}

#[test]
fn a_second_write_to_a_record_is_shown_against_the_first() {
    let store = Store::of(1);
    let planned =
        store.planned("for (const price of [5, 6]) await api.update_part({id: 1, price})");
    assert_eq!(
        planned["changes"][1]["fields"]["price"],
        json!({"old": 5, "new": 6})
    );
    store.apply_and_undo(planned["plan"].as_str().unwrap());
    assert_eq!(store.prices(), [1001]);
}

#[test]
fn a_later_write_takes_a_field_of_an_earlier_ones_result_and_nothing_else_can() {
    let store = Store::of(1);
    let made = "const made = await api.create_part({sku: 'NEW'});";
    store
        .apply(&store.plan(&format!("{made} await api.publish_part({{id: made.id}})")))
        .ok();
    assert_eq!(store.writes(), ["POST /parts", "POST /parts/2/publish"]);
    for misuse in [
        "await api.update_part({id: 1, name: `See ${made.id}`})",
        "await api.update_part({id: made.id + 1, price: 1})",
        "await api.update_part({id: 1, name: JSON.stringify(made.id)})",
        "await api.update_part({...made})",
        "await api.get_part({id: made.id})",
    ] {
        let code = json!({"title": "x", "code": format!("{made} {misuse}")});
        let error = store.call("plan_changes", code).error("SCRIPT_ERROR");
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .contains("the plan is applied"),
            "{error}"
        );
    }
}

#[test]
fn a_script_that_throws_leaves_no_plan_and_neither_does_a_dry_run() {
    let store = Store::of(2);
    let throws = json!({"title": "x", "code": format!("{REPRICE}; throw new Error('no')")});
    store.call("plan_changes", throws).error("SCRIPT_ERROR");
    let invalid = json!({"title": "x", "code": "await api.update_part({id: 1, price: 'dear'})"});
    store.call("plan_changes", invalid).error("SCRIPT_ERROR");

    let dry = store
        .machine
        .call_with("api", "run_write", json!({"code": REPRICE}), &["--dry-run"]);
    let dry = dry.ok().json();
    assert_eq!(
        dry["changes"][1]["request"],
        format!("PATCH {}/parts/2", store.machine.api.url)
    );
    assert_eq!(
        store.call("list_changes", json!({})).ok().json(),
        json!({"plans": []})
    );

    let plan = json!({"plan": store.plan(REPRICE)});
    store
        .machine
        .call_with("api", "apply_changes", plan, &["--dry-run"])
        .ok();
    assert_eq!(store.writes(), [""; 0]);
}

#[test]
fn a_plan_asks_one_question_and_obeys_the_policy_of_the_moment() {
    let store = Store::of(30);
    store.machine.policy(ASKS);
    let plan = store.plan(REPRICE);
    let mut client = Mcp::start(store.machine.command(&["serve", "api"]))
        .initialized(json!({"elicitation": {}}));
    let question = client.request(
        "tools/call",
        json!({"name": "apply_changes", "arguments": {"plan": plan}}),
    );
    let words = question["params"]["message"].as_str().unwrap();
    assert!(
        words.contains("30 updates") && words.contains("price 1001 → 1002"),
        "{words}"
    );
    assert_eq!(store.writes(), [""; 0]);
    client.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept", "content": {}}}));
    assert_eq!(block(&client.receive()["result"], 0)["made"], 30);

    let plan = store.plan(&format!("await api.publish_part({{id: 1}}); {REPRICE}"));
    store
        .machine
        .policy("default_role: r\nroles: {r: {allow: ['*'], deny: ['api:update_part']}}");
    store.apply(&plan).error("PERMISSION_DENIED");
    assert_eq!(store.writes().len(), 30);
}

#[test]
fn many_deletions_need_a_person_whatever_the_policy() {
    let store = Store::of(26);
    let planned = store.planned("for (let id = 1; id <= 26; id++) await api.delete_part({id})");
    assert_eq!(planned["needs_approval"], true);
    let plan = planned["plan"].as_str().unwrap();
    store.apply(plan).error("APPROVAL_REQUIRED");
    store
        .machine
        .run(&["changes", "apply", plan])
        .fails_saying(&["bulk_limit: 25"]);
    assert_eq!(store.writes(), [""; 0]);
}

#[test]
fn a_plan_belongs_to_its_role_which_sees_no_redacted_old_value() {
    let store = Store::of(1);
    let roles = "default_role: clerk\nroles: {clerk: {allow: ['*'], redact: ['api:price']}, boss: {allow: ['*']}}";
    store.machine.policy(roles);
    let planned = store.planned("await api.update_part({id: 1, price: 5})");
    assert_eq!(
        planned["changes"][0]["fields"]["price"]["old"],
        "[redacted]"
    );
    assert_eq!(
        planned["cannot_undo"][0]["why"],
        "`price` has a hidden old value"
    );
    let plan = json!({"plan": planned["plan"]});
    let as_boss = |tool, arguments| {
        store
            .machine
            .call_with("api", tool, arguments, &["--role", "boss"])
    };
    as_boss("apply_changes", plan.clone()).error("PERMISSION_DENIED");
    as_boss("list_changes", plan).error("PERMISSION_DENIED");
    assert_eq!(
        as_boss("list_changes", json!({})).ok().json(),
        json!({"plans": []})
    );
}

#[test]
fn a_plan_goes_only_where_it_was_made_for() {
    let (store, other) = (Store::of(1), Store::of(1));
    let plan = json!({"plan": store.plan(REPRICE)});
    let elsewhere = ["--base-url", &other.machine.api.url];
    store
        .machine
        .call_with("api", "apply_changes", plan, &elsewhere)
        .error("CONFLICT");
    assert_eq!(other.machine.api.requests().len(), 0);
}

#[test]
fn the_tools_are_listed_wherever_run_write_is() {
    let store = Store::of(1);
    let ours = |flags: &[&str]| {
        let mut names = store
            .machine
            .serve(&[&["api"], flags].concat())
            .tool_names();
        names.retain(|name| name.ends_with("_changes"));
        names
    };
    assert_eq!(ours(&[]), ["plan_changes", "apply_changes", "list_changes"]);
    assert_eq!(ours(&["--read-only"]), [""; 0]);
    assert_eq!(ours(&["--scripts", "off"]), [""; 0]);
}
