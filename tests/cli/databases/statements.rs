//! The statements that connector.yaml names.

use super::*;

const TOOLS: &str = "
spec: books.db
tools:
  staff:
    sql: select name, salary from customer where salary > :least and (:name is null or name = :name)
    inputs: {least: {type: integer}, name: {type: string, required: false}}
  names_like:
    sql: select name from customer where name like :part and tenant_id = :tenant
    inputs: {part: {type: string}}
    with: {body.part: \"join('', ['%', args.part, '%'])\"}
    fixed: {body.tenant: 1}
    output_mapping: items[].name
  rename:
    sql: update customer set name = :name where id > :after
    effect: write
";

fn with_tools(more: &str) -> Machine {
    let machine = with_books();
    machine.write("connector.yaml", format!("{TOOLS}{more}"));
    machine
        .run(&["connector", "add", "db", "--from", "connector.yaml"])
        .ok();
    machine
}

#[test]
fn named_statements_take_inputs_and_mappings_and_replace_the_free_query() {
    let machine = with_tools("");
    machine
        .run(&["validate", "connector.yaml", "--strict"])
        .ok();
    let total = |arguments| machine.call("db", "staff", arguments).ok().json()["total"].take();
    assert_eq!(total(json!({"least": "0"})), 2);
    assert_eq!(total(json!({"least": 0, "name": "Acme"})), 1);
    let names = machine.call("db", "names_like", json!({"part": "cm"})).ok();
    assert_eq!(names.json(), json!(["Acme"]));
    assert!(
        !machine
            .serve(&["db"])
            .tool_names()
            .contains(&"query".to_owned())
    );
}

#[test]
fn a_write_is_shown_judged_and_all_or_nothing() {
    let machine = with_tools("");
    let one = json!({"name": "it's", "after": 2});
    let shown = machine
        .call_with("db", "rename", one.clone(), &["--dry-run"])
        .ok()
        .json();
    assert_eq!(
        shown["sql"],
        "update customer set name = :name where id > :after"
    );
    assert_eq!(shown["params"], one);
    let ran = machine.call_with("db", "rename", one.clone(), &["--read-only"]);
    ran.error("PERMISSION_DENIED");
    let error = machine
        .call("db", "rename", json!({"name": "it's", "after": 0}))
        .error("CONFLICT");
    assert!(!error.to_string().contains("may have happened"), "{error}");
    machine.policy("default_role: r\nroles: {r: {allow: ['*'], approve: [rename]}}");
    machine
        .call("db", "rename", one.clone())
        .error("APPROVAL_REQUIRED");
    assert_eq!(count(&machine, "customer where name = 'it''s'"), 0);

    machine.policy("default_role: r\nroles: {r: {allow: ['*']}}");
    assert_eq!(
        machine.call("db", "rename", one).ok().json(),
        json!({"rows_affected": 1})
    );
    assert_eq!(count(&machine, "customer where name = 'it''s'"), 1);
    let records = json!(machine.records(&[])).to_string();
    assert!(
        records.contains("update customer set name = :name"),
        "{records}"
    );
}

#[test]
fn a_role_with_redact_gets_named_statements_only() {
    let machine = with_tools(
        "  twice: {sql: 'select salary, salary from customer'}
  scripted: {uses: {run: query}, script: \"return api.run({sql: 'select salary as x from customer'})\"}
include: all",
    );
    machine.policy("default_role: r\nroles: {r: {allow: ['*'], redact: [salary]}}");
    let staff = machine.call("db", "staff", json!({"least": 100})).ok();
    assert_eq!(staff.json()["items"][0]["salary"], "[redacted]");
    query(&machine, "select salary as x from customer", json!({})).error("PERMISSION_DENIED");
    assert!(
        !machine
            .serve(&["db"])
            .tool_names()
            .contains(&"query".to_owned())
    );
    for tool in ["twice", "scripted"] {
        let ran = machine.call("db", tool, json!({}));
        assert!(ran.code == 1 && !ran.out.contains("98765"), "{ran:?}");
    }
}

#[test]
fn a_statement_that_writes_must_say_so() {
    let machine = with_books();
    for (config, words) in [
        (
            "spec: books.db\ntools: {a: {sql: delete from invoice}}",
            "add `effect: write`",
        ),
        (
            "spec: books.db\ntools: {a: {sql: 'delete from a; delete from b', effect: write}}",
            "second statement",
        ),
        (
            "base_url: https://api.invalid\ntools: {a: {sql: select 1}}",
            "needs a database",
        ),
    ] {
        machine.write("connector.yaml", config);
        machine
            .run(&["validate", "connector.yaml"])
            .fails_saying(&[words]);
    }
}

#[test]
fn diff_and_doctor_see_what_has_changed() {
    let machine = with_tools("");
    let healthy = machine.run(&["doctor", "db"]).ok();
    assert!(
        healthy.out.contains("fits 3 named statements"),
        "{healthy:?}"
    );
    let renamed = "alter table customer rename salary to salary_eur";
    directly(&machine).execute_batch(renamed).unwrap();
    let ran = machine.run(&["doctor", "db"]);
    assert!(
        ran.code == 1 && ran.out.contains("`staff`: no such column: salary"),
        "{ran:?}"
    );

    machine.write("connector.yaml", TOOLS.replace("salary", "salary_eur"));
    let changes = machine.run(&["diff", "db"]).out;
    assert!(
        changes.contains("staff") && !changes.contains("rename"),
        "{changes}"
    );
}

#[test]
fn a_test_case_never_reaches_the_database() {
    let machine = with_tools("");
    let arguments = r#"{"name": "tested", "after": 2}"#;
    let record = [
        "test",
        "connector.yaml",
        "--record",
        "rename",
        "--args",
        arguments,
    ];
    machine.run(&record).fails_saying(&["cannot be recorded"]);
    assert_eq!(count(&machine, "customer where name = 'tested'"), 0);
}
