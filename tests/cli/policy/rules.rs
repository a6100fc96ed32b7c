//! What a rule covers, and the policies that are refused because they would not hold.

use super::under;
use crate::support::*;

const TWIN: &str = "include: all\ntools: {drop_it: {operation: deleteOrder}}";

fn delete(machine: &Machine, tool: &str) -> Ran {
    machine.call("api", tool, json!({"orderNo": "1"}))
}

/// Asserts that no command which uses the policy starts, and that each says `words`.
#[track_caller]
fn assert_is_refused(machine: &Machine, words: &str) {
    for command in [
        ["call", "api", "list_orders"].as_slice(),
        &["serve", "api"],
        &["install", "cursor", "api"],
    ] {
        machine.run(command).fails_saying(&[words]);
    }
    let checks = machine.run(&["doctor", "--json"]).json()["checks"].take();
    let mut checks = checks.as_array().unwrap().iter();
    let check = checks.find(|check| check["check"] == "policy").unwrap();
    assert_eq!(check["status"], "failed");
    assert!(check.to_string().contains(words), "{words} in {check}");
}

#[test]
fn a_rule_that_would_protect_nothing_stops_tenon() {
    let machine = under("{allow: '*'}", "");
    for (rule, words) in [
        ("deny: api:delete_orders", "did you mean `delete_order`?"),
        ("deny: 'DELETE /orders/{id}'", "`DELETE /orders/{orderNo}`"),
        (
            "approve: 'apy:effect=write'",
            "no connector is called `apy`",
        ),
        ("deny: 'delete_*, cancel_*'", "write a list"),
        ("redact: 'name, phone'", "write a list"),
        ("redact: 'api：phone'", "full-width"),
        ("redact: '$.phone'", "its last keys"),
        ("redact: 'cbc:Phone'", "`*:cbc:Phone`"),
    ] {
        machine.policy(&format!(
            "default_role: r\nroles: {{r: {{allow: '*', {rule}}}}}"
        ));
        assert_is_refused(&machine, words);
    }
}

#[test]
fn a_rule_that_may_be_meant_for_later_is_only_a_warning() {
    let machine = under(
        "{allow: '*', deny: 'api:purge_*', redact: phone_number}",
        "",
    );
    let ran = machine.call("api", "list_orders", json!({})).ok();
    assert!(
        ran.err.contains("purge_*") && ran.err.contains("did you mean `phone`?"),
        "{ran:?}"
    );
}

#[test]
fn a_file_that_is_empty_misnamed_or_unreadable_stops_tenon_and_says_why() {
    let machine = under("{allow: '*'}", "");
    let good = "version: 1\ndefault_role: r\nroles:\n  r: {allow: '*'}\n";
    let mut path = machine.home().join("profiles/default/policy.yaml");
    for (text, words) in [
        ("# to do".into(), "has no roles"),
        (good.replace("  r", "\tr").into_bytes(), "not tabs"),
        (
            good.replace("role: ", "role:\u{a0}").into_bytes(),
            "no-break space",
        ),
        (format!("```yaml\n{good}```").into_bytes(), "remove the ```"),
        (good.replace('1', "'1'").into_bytes(), "remove the quotes"),
        (
            b"roles:\n  r: {redact: Verg\xfctung}".to_vec(),
            "policy.yaml:2: the file is not UTF-8",
        ),
    ] {
        machine.write(&path, text);
        assert_is_refused(&machine, words);
    }
    machine.policy(good);
    for near in ["policy.yaml.txt", "access.yaml", "../../policy.yaml"] {
        let moved = path.with_file_name(near);
        std::fs::rename(&path, &moved).unwrap();
        assert_is_refused(&machine, "is not read");
        path = moved;
    }
}

#[test]
fn a_caller_with_no_role_is_held_to_every_role() {
    let machine = under("{}", "");
    machine.policy(
        "roles: {admin: {allow: '*', redact: name}, support: {allow: effect=read, redact: phone}}",
    );
    let error = delete(&machine, "delete_order").error("PERMISSION_DENIED");
    assert!(error["message"].to_string().contains("--role"), "{error}");
    let order = machine.call("api", "list_orders", json!({})).ok().json();
    assert_eq!([&order["name"], &order["phone"]], ["[redacted]"; 2]);
    assert_eq!(machine.api.only().method, "GET");
}

#[test]
fn a_rule_holds_an_operation_under_any_of_its_names() {
    let script = ", wrapped: {uses: {it: drop_it}, script: 'return api.it({orderNo: 1})'}}";
    let machine = under(
        "{}",
        &format!("{}{script}", TWIN.strip_suffix('}').unwrap()),
    );
    for rule in [
        "api:delete_*",
        "api:deleteOrder",
        "DELETE /orders/{orderNo}",
        "api:/orders/*",
    ] {
        machine.policy(&format!(
            "default_role: r\nroles: {{r: {{allow: '*', deny: '{rule}'}}}}"
        ));
        for tool in ["delete_order", "drop_it", "wrapped"] {
            delete(&machine, tool).error("PERMISSION_DENIED");
        }
    }
    assert!(machine.api.requests().is_empty());
}

#[test]
fn a_narrower_twin_is_kept_only_by_its_exact_name() {
    let machine = under("{allow: ['*', drop_it], deny: delete_order}", TWIN);
    delete(&machine, "delete_order").error("PERMISSION_DENIED");
    delete(&machine, "drop_it").ok();
    assert_eq!(machine.api.only().method, "DELETE");
}

#[test]
fn a_glob_over_names_does_not_allow_operations_by_their_method() {
    let machine = under("{allow: 'post*'}", "");
    machine
        .call("api", "cancel_order", json!({}))
        .error("PERMISSION_DENIED");
    machine.policy("default_role: r\nroles: {r: {allow: 'POST /*'}}");
    machine.call("api", "cancel_order", json!({})).ok();
}

#[test]
fn a_refusal_names_all_that_a_script_tool_still_needs() {
    let tool = "tools: {both: {uses: {a: listOrders, b: cancelOrder}, script: 'return 1'}}";
    let machine = under("{allow: both}", tool);
    let error = machine
        .call("api", "both", json!({}))
        .error("PERMISSION_DENIED");
    let message = error["message"].as_str().unwrap();
    assert!(
        message.contains(r#"add "api:list_orders", "api:cancel_order" to `allow`"#),
        "{message}"
    );
}

#[test]
fn a_redaction_covers_xml_attributes() {
    let order = r#"<order><line sku="A" cost="7771"/></order>"#;
    let machine = Machine::with(Api::start(move |_| Reply::bytes("text/xml", order)));
    machine.add(&shop(), "response: {xml: true}");
    machine.policy("default_role: r\nroles: {r: {allow: '*', redact: line.cost}}");
    let shown = machine.call("api", "list_orders", json!({})).ok().out;
    assert!(shown.contains(r#""@cost":"[redacted]""#), "{shown}");
}

#[test]
fn a_server_refuses_writes_while_its_policy_is_broken() {
    let machine = under("{allow: '*'}", "");
    let mut server = machine.serve(&["api"]);
    for (rules, code) in [
        ("deny: delete_orders", json!("PERMISSION_DENIED")),
        ("", Value::Null),
    ] {
        machine.policy(&format!(
            "default_role: agent\nroles: {{agent: {{allow: '*', {rules}}}}}"
        ));
        assert_eq!(
            server.receive()["method"],
            "notifications/tools/list_changed"
        );
        assert_eq!(server.ask("cancel_order", json!({}))["error"]["code"], code);
        assert_eq!(server.ask("list_orders", json!({}))["name"], "n");
    }
}

#[test]
fn a_rule_for_a_remote_method_holds_or_says_what_to_write() {
    let machine = Machine::with(Api::start(|_| Reply::json(json!({"id": 1, "result": 1}))));
    let tool = "tools: {drop: {operation: 'RPC model.{model}.delete', input_mapping: {model: path.model}}}";
    machine.write(
        "connector.yaml",
        format!("base_url: {}\n{tool}", machine.api.url),
    );
    machine
        .run(&["connector", "add", "api", "--from", "connector.yaml"])
        .ok();
    let drop_under = |rule: &str, model: &str| {
        machine.policy(&format!(
            "default_role: r\nroles: {{r: {{allow: '*', deny: 'api:{rule}'}}}}"
        ));
        machine.call("api", "drop", json!({"model": model}))
    };
    for (rule, meant) in [
        ("party.party.*", "`api:model.party.party.*`"),
        ("party.party.delete", "`api:model.party.party.delete`"),
        (
            "RPC model.party.party.delete",
            "`api:model.party.party.delete`",
        ),
    ] {
        drop_under(rule, "party.party").fails_saying(&[meant]);
    }
    for rule in ["model.party.party.*", "*.party.delete", "model.party.party"] {
        drop_under(rule, "party.party").error("PERMISSION_DENIED");
    }
    assert!(machine.api.requests().is_empty());
    drop_under("model.party.party", "party.party.category").ok();
}

#[test]
fn a_redaction_covers_a_relation_and_a_fields_label() {
    let machine = Machine::with(Api::start(|_| {
        Reply::json(
            json!({"party.": {"id": 7, "name": "Ann"}, "pay:string": "High", "pay@odata.text": "9"}),
        )
    }));
    machine.add(&shop(), "");
    machine.policy("default_role: r\nroles: {r: {allow: '*', redact: [party.name, pay]}}");
    assert_eq!(
        machine.call("api", "list_orders", json!({})).ok().json(),
        json!({"party.": {"id": 7, "name": "[redacted]"}, "pay:string": "[redacted]", "pay@odata.text": "[redacted]"})
    );
}

#[test]
fn a_redaction_covers_a_graphql_alias() {
    let machine = Machine::with(Api::start(|_| {
        Reply::json(json!({"data": {"who": {"id": 1, "pay": 9000, "tel": "555"}}}))
    }));
    machine.write(
        "api.graphql",
        "type Query { person(id: String): Person } type Person { id: Int, salary: Int, phone: String }",
    );
    let document = r#"{ who: person(id: ") id: salary") { id pay: salary tel: phone } }"#;
    let tools = json!({"pay": {"document": document}});
    let url = &machine.api.url;
    machine.write(
        "connector.yaml",
        format!("spec: api.graphql\nbase_url: {url}\ntools: {tools}"),
    );
    machine.policy("default_role: r\nroles: {r: {allow: '*', redact: [salary, person.phone]}}");
    let shown = machine.call("connector.yaml", "pay", json!({})).ok().out;
    let expected = r#"{"id":1,"pay":"[redacted]","tel":"[redacted]"}"#;
    assert!(shown.contains(expected), "{shown}");
}
