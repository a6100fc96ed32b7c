//! Databases as connectors. SQLite stands for all three here; `tests/interop` has the servers.

mod addresses;
mod guard;
mod parameters;
mod statements;

use crate::support::*;

const BOOKS: &str = r#"
create table customer (id bigint primary key, name text not null unique, salary integer, tenant_id integer);
create table invoice (
  id integer primary key, customer_id bigint references customer (id), amount decimal(20,2),
  due date, paid boolean, extra json, scan blob, deleted integer);
insert into customer values (1850000000000000123, '苏州 & O''Neil', 98765, 1), (2, 'Acme', 10, 1);
insert into invoice values
  (1, 1850000000000000123, 0.10, '2024-05-30', 0, '{"ref": 1850000000000000123, "rate": 1.10}', x'00ff', 0),
  (2, 2, 25, '2025-01-31', 1, null, null, 0);
"#;

/// A machine that has `books.db`.
fn with_books() -> Machine {
    let machine = Machine::new().env("TZ", "Asia/Shanghai");
    directly(&machine).execute_batch(BOOKS).unwrap();
    machine
}

fn directly(machine: &Machine) -> rusqlite::Connection {
    rusqlite::Connection::open(machine.folder().join("books.db")).unwrap()
}

fn count(machine: &Machine, rows: &str) -> i64 {
    let sql = format!("select count(*) from {rows}");
    directly(machine)
        .query_one(&sql, [], |row| row.get(0))
        .unwrap()
}

/// The same, with the database added as `db`.
fn connected() -> Machine {
    let machine = with_books();
    machine
        .run(&["connector", "add", "db", "--spec", "books.db"])
        .ok();
    machine
}

fn query(machine: &Machine, sql: &str, params: Value) -> Ran {
    machine.call("db", "query", json!({"sql": sql, "params": params}))
}

#[test]
fn values_arrive_as_they_are_stored() {
    let sql = "select c.id, i.id, name, amount, due, paid, extra, scan, 9e999 as big, null as id_2
        from customer c join invoice i on i.customer_id = c.id where i.id = 1";
    let row = r#"{"id":1850000000000000123,"id_3":1,"name":"苏州 & O'Neil","amount":0.1,"due":"2024-05-30","paid":false,"extra":{"ref":1850000000000000123,"rate":1.10},"scan":"AP8=","big":"Infinity","id_2":null}"#;
    let ran = query(&connected(), sql, json!({})).ok();
    assert_eq!(ran.out.trim(), format!(r#"{{"items":[{row}],"total":1}}"#));
    assert_eq!(ran.err, "");
}

#[test]
fn parameters_stay_values() {
    let machine = connected();
    let ids = |condition: &str, params| {
        let sql = format!("select id from customer where {condition} order by id");
        query(&machine, &sql, params).ok().json()["items"].take()
    };
    let big = json!([{"id": 1_850_000_000_000_000_123_i64}]);
    assert_eq!(ids("name = :name", json!({"name": "苏州 & O'Neil"})), big);
    assert_eq!(ids("name = :name", json!({"name": "' or ''='"})), json!([]));
    assert_eq!(ids("id = :id", big[0].clone()), big);
    assert_eq!(
        ids("id in (:ids) and ':x' <> ''", json!({"ids": [2, 3]})),
        json!([{"id": 2}])
    );
    assert_eq!(
        ids(":a is null and salary > :b", json!({"a": null, "b": 10.5})),
        big
    );
}

#[test]
fn a_value_and_its_parameter_must_both_be_there() {
    let machine = connected();
    for (sql, params, words) in [
        ("select :a", json!({}), "has no `a`"),
        ("select 1", json!({"a": 1}), "has no `:a`"),
        ("select ?", json!({}), "`:name`"),
        ("select @a", json!({}), "`:name`"),
        ("select 1 in (:a)", json!({"a": []}), "empty list"),
    ] {
        let error = query(&machine, sql, params).error("VALIDATION_ERROR");
        assert!(
            error["message"].as_str().unwrap().contains(words),
            "{error}"
        );
    }
}

#[test]
fn an_unknown_name_gets_the_nearest() {
    let machine = connected();
    for (sql, meant) in [
        ("select amont from invoice", "`amount`"),
        ("select \"amont\" from invoice", "`amount`"),
        ("select c.nmae from customer c order by 1", "`name`"),
        ("select * from invoices", "`invoice`"),
    ] {
        let error = query(&machine, sql, json!({})).error("VALIDATION_ERROR");
        assert!(
            error["message"].as_str().unwrap().contains(meant),
            "{error}"
        );
    }
}

#[test]
fn tables_are_found_and_described() {
    let machine = connected();
    let broken = "create table gone (a); create view stale as select a from gone; drop table gone";
    directly(&machine).execute_batch(broken).unwrap();
    let found = machine.call("db", "search_tables", json!({"queries": ["amounts due"]}));
    assert_eq!(found.ok().json()["tables"][0]["name"], "invoice");
    let all = machine.call("db", "search_tables", json!({})).ok().json();
    assert_eq!(all["tables"], json!(["customer", "invoice", "stale"]));

    let names = json!({"names": ["INVOICE", "customer", "custmer"]});
    let described = machine.call("db", "describe_tables", names).ok().json();
    let (invoice, customer) = (&described["tables"][0], &described["tables"][1]);
    assert_eq!(invoice["rows"], "2");
    assert_eq!(invoice["columns"][2], "amount decimal(20,2)");
    let keys = [
        "PRIMARY KEY (id)",
        "FOREIGN KEY (customer_id) REFERENCES customer(id)",
    ];
    assert_eq!(invoice["keys"], json!(keys));
    assert_eq!(
        customer["keys"],
        json!(["PRIMARY KEY (id)", "UNIQUE (name)"])
    );
    assert!(invoice["notes"].to_string().contains("soft delete"));
    assert!(
        customer["notes"]
            .to_string()
            .contains("`tenant_id` looks like a tenant")
    );
    assert!(
        described["not_found"]
            .to_string()
            .contains("did you mean `customer`")
    );
}

#[test]
fn a_query_ends_at_its_deadline_and_at_a_million_rows() {
    let machine = connected();
    let endless = "with recursive up(n) as (select 1 union all select n + 1 from up) select";
    let mut server = machine.serve(&["db", "--timeout", "0.5"]);
    let slow = server.call(
        "query",
        json!({"sql": format!("{endless} max(n) from up, invoice")}),
    );
    assert_eq!(block(&slow, 0)["error"]["code"], "TIMEOUT");
    // A statement that ran on would keep its lock on the file.
    directly(&machine)
        .execute_batch("delete from invoice")
        .unwrap();

    let all = json!({"sql": format!("{endless} n from up")});
    let ran = machine.call_with("db", "query", all, &["--timeout", "120"]);
    ran.error("RESPONSE_TOO_LARGE");
}

#[test]
fn a_running_server_sees_a_file_that_was_replaced() {
    let machine = connected();
    let mut server = machine.serve(&["db"]);
    let sql = json!({"sql": "select count(*) as n from invoice"});
    assert_eq!(server.ask("query", sql.clone())["items"][0]["n"], 2);
    let newer = machine.folder().join("newer.db");
    let export = rusqlite::Connection::open(&newer).unwrap();
    export.execute_batch("create table invoice (id)").unwrap();
    drop(export);
    // Windows lets nobody replace a file that is open.
    if std::fs::rename(newer, machine.folder().join("books.db")).is_ok() {
        assert_eq!(server.ask("query", sql)["items"][0]["n"], 0);
    }
}

#[test]
fn one_script_joins_a_database_with_an_api() {
    let machine = connected();
    machine.write(
        "api.yaml",
        format!(
            "base_url: {}\ntools:\n  status: {{operation: GET /status}}",
            machine.api.url
        ),
    );
    machine
        .run(&["connector", "add", "shop", "--from", "api.yaml"])
        .ok();
    let mut server = machine.serve(&[]);
    assert!(server.tool_names().contains(&"run_read".to_owned()));
    let code = "const {items} = await api.db_query({sql: 'select amount from invoice'});
        return [sum(items.map(row => row.amount)), (await api.shop_status({})).done]";
    assert_eq!(
        server.ask("run_read", json!({"code": code})),
        json!([25.1, true])
    );
}

#[test]
fn all_pages_of_a_query_are_its_rows() {
    let machine = connected();
    let mut server = machine.serve(&["db", "--tools", "search"]);
    let arguments = json!({"sql": "select id as total, 1 as next from invoice"});
    let call = json!({"name": "query", "arguments": arguments, "all_pages": true});
    assert_eq!(server.ask("call_read", call)["total"], 2);
}
