//! Where old values come from: the GET on a write's path, or `before`.

use super::store::*;
use crate::support::*;

const RECORDS: &str = r#"
tools:
  find:
    operation: RPC search
    effect: read
    only_mapped: true
    inputs: {ids: {type: array}}
    with: {body: "[args.ids]"}
  change:
    operation: RPC write
    only_mapped: true
    inputs: {id: {type: integer}, values: {type: object}}
    with: {body: "[args.id, args.values]"}
    before: {tool: find, with: {ids: "[args.id]"}, record: "[0]", values: values}
  make:
    operation: RPC create
    only_mapped: true
    inputs: {values: {type: object}}
    with: {body: "[args.values]"}
    undo: {tool: remove, with: {id: result}}
  remove:
    operation: RPC delete
    only_mapped: true
    inputs: {id: {type: integer}}
    with: {body: "[args.id]"}
"#;

#[test]
fn a_stated_reader_gives_old_values_and_a_relation_goes_back_as_its_id() {
    let store = Store::without_connector(0);
    store.machine.add(&parts_spec(), RECORDS);
    let mut owner = json!([3, "Ann"]);
    store.trouble(move |request| {
        let call = request.json();
        let result = match call["method"].as_str().unwrap() {
            "search" => json!([{"id": 7, "name": "Bolt", "owner": owner}]),
            "create" => json!(8),
            "write" => {
                owner = json!([call["params"][1]["owner"], "Someone"]);
                json!(true)
            }
            _ => json!(true),
        };
        Some(Reply::json(
            json!({"jsonrpc": "2.0", "id": call["id"], "result": result}),
        ))
    });
    let planned = store.planned(
        "await api.change({id: 7, values: {owner: 4}}); await api.make({values: {name: 'Nut'}})",
    );
    assert_eq!(planned["changes"][0]["record"], "Bolt (7)");
    assert_eq!(
        planned["changes"][0]["fields"]["owner"],
        json!({"old": [3, "Ann"], "new": 4})
    );
    assert_eq!(planned["cannot_undo"], json!([]));
    store.apply_and_undo(planned["plan"].as_str().unwrap());
    let calls = store.machine.api.requests().into_iter().map(|it| it.json());
    let writes = Vec::from_iter(
        calls
            .filter(|it| it["method"] != "search")
            .map(|it| json!([it["method"], it["params"]])),
    );
    assert_eq!(
        writes[2..],
        [json!(["delete", [8]]), json!(["write", [7, {"owner": 3}]])]
    );
}

#[test]
fn before_and_undo_are_checked_when_the_connector_is_built() {
    let machine = Machine::new();
    for (right, wrong, words) in [
        ("tool: find,", "tool: fnd,", "there is no tool `fnd`"),
        ("tool: find,", "tool: remove,", "is not a tool that reads"),
        ("tool: find,", "tool: change,", "is not a tool that reads"),
        ("{ids: \"[args.id]\"}", "{ids: \"[args.di]\"}", "di"),
        ("{ids: \"[args.id]\"}", "{}", "needs `ids`"),
        (
            "values: values}",
            "values: valeus}",
            "has no argument `valeus`",
        ),
        (
            "tool: remove,",
            "tool: find,",
            "is not a served tool that writes",
        ),
    ] {
        let connector = machine.connector(&parts_spec(), &RECORDS.replace(right, wrong));
        machine
            .run(&["validate", connector, "--strict"])
            .fails_saying(&[words]);
    }
}

#[test]
fn the_get_on_a_tools_path_is_its_reader_unless_it_is_excluded() {
    let tool = "tools: {set_price: {operation: updatePart, only_mapped: true, input_mapping: {part: path.id, amount: body.price}}}";
    let code = "await api.set_price({part: 1, amount: 5})";
    let store = Store::without_connector(1);
    store.machine.add(&parts_spec(), tool);
    let planned = store.planned(code);
    assert_eq!(
        planned["changes"][0]["fields"],
        json!({"price": {"old": 1001, "new": 5}})
    );
    assert!(!planned.to_string().contains("Part 1"));
    store.apply_and_undo(planned["plan"].as_str().unwrap());
    assert_eq!(store.prices(), [1001]);

    let store = Store::without_connector(1);
    store.machine.add(
        &parts_spec(),
        &format!("exclude: {{operations: [getPart]}}\n{tool}"),
    );
    let planned = store.planned(code);
    assert_eq!(planned["cannot_undo"][0]["tool"], "set_price");
    assert_eq!(store.machine.api.requests().len(), 0);
}

#[test]
fn an_etag_goes_as_if_match_and_is_read_anew_after_the_plans_own_write() {
    let store = Store::of(1);
    let (mut version, mut price) = (1, json!(10));
    store.trouble(move |request| {
        let etag = format!("\"v{version}\"");
        if request.method == "GET" {
            return Some(
                Reply::json(json!({"data": {"id": 1, "price": price}})).header("ETag", &etag),
            );
        }
        if request.header("if-match") != etag {
            return Some(Reply::empty(412));
        }
        (version, price) = (version + 1, request.json()["price"].take());
        Some(Reply::empty(204))
    });
    let planned =
        store.planned("for (const price of [5, 6]) await api.update_part({id: 1, price})");
    assert_eq!(planned["changes"][0]["fields"]["price"]["old"], 10);
    store.apply(planned["plan"].as_str().unwrap()).ok();
    let requests = store.machine.api.requests();
    let last_write = requests.iter().rfind(|it| it.method == "PATCH").unwrap();
    assert_eq!(last_write.header("if-match"), "\"v2\"");
}

#[test]
fn a_reader_that_is_down_fails_the_plan_and_one_that_is_denied_costs_the_undo() {
    let store = Store::of(1);
    let code = "await api.update_part({id: 1, price: 5})";
    store.trouble(|_| Some(Reply::empty(503)));
    store
        .call("plan_changes", json!({"title": "x", "code": code}))
        .error("SERVICE_UNAVAILABLE");
    store
        .machine
        .policy("default_role: r\nroles: {r: {allow: ['*'], deny: ['api:get_part']}}");
    let why = &store.planned(code)["cannot_undo"][0]["why"];
    assert_eq!(
        why,
        "its old values are not known: the policy holds back `get_part`"
    );
}
