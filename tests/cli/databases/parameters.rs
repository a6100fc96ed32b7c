//! Values that must be converted to fit their place, and the functions that SQLite is given.

use super::*;

fn found(machine: &Machine, sql: &str, value: &str) -> Value {
    query(machine, sql, json!({"v": value})).ok().json()["total"].take()
}

#[test]
fn bytes_go_back_as_they_came() {
    let machine = connected();
    for condition in [
        "scan = :v",
        ":v = i.scan",
        "i.scan in (:v)",
        "coalesce(scan, '') = from_base64(:v)",
    ] {
        let sql = format!("select id from invoice i where {condition}");
        assert_eq!(found(&machine, &sql, "AP8="), 1, "{condition}");
    }
    assert_eq!(
        found(&machine, "select id from customer where name = :v", "Acme"),
        1
    );
    let sql = "select id from invoice where scan = :v";
    let error = query(&machine, sql, json!({"v": "no bytes"})).error("VALIDATION_ERROR");
    assert!(error.to_string().contains("not base64"), "{error}");
}

#[test]
fn a_write_stores_bytes_and_gives_what_it_returns() {
    for sql in [
        "update invoice set paid = 1, scan = :v where id = 2",
        "insert into invoice (amount, scan) values (round(1.5, 0), :v)",
        "insert into invoice values (null, 2, 1, null, 0, null, :v, 0)",
    ] {
        let machine = with_books();
        let tool = json!({"sql": format!("{sql} returning scan"), "effect": "write"});
        let config = json!({"spec": "books.db", "tools": {"keep": tool}});
        machine.write("connector.yaml", config.to_string());
        let kept = machine.call("connector.yaml", "keep", json!({"v": "AQI="}));
        assert_eq!(
            kept.ok().json(),
            json!({"items": [{"scan": "AQI="}], "total": 1, "rows_affected": 1})
        );
        assert_eq!(count(&machine, "invoice where scan = x'0102'"), 1, "{sql}");
    }
}

#[test]
fn digits_are_a_number_beside_a_number_and_text_beside_text() {
    let machine = connected();
    let codes = "insert into customer (id, name) values (3, '007'), (4, '7')";
    directly(&machine).execute_batch(codes).unwrap();
    for (sql, value, total) in [
        (
            "select 1 from invoice group by id having count(*) >= :v",
            "1",
            2,
        ),
        (
            "select sum(amount) as owed from invoice having owed > :v",
            "9.5",
            1,
        ),
        (
            "select 1 from invoice where amount * 2 between 1 and :v",
            "10",
            0,
        ),
        (
            "select 1 from invoice where strftime('%Y', due) = :v",
            "2024",
            1,
        ),
        (
            "select 1 from invoice where strftime('%Y-%m', due) >= :v",
            "2025",
            1,
        ),
        ("select 1 from customer where name = :v", "7", 1),
        (
            "select 1 from (select name as n from customer) where n = :v",
            "7",
            1,
        ),
    ] {
        assert_eq!(found(&machine, sql, value), total, "{sql}");
    }
}

#[test]
fn sqlite_has_the_usual_mathematics() {
    let sql = "select floor(-1.5) a, ceil(1850000000000000123) b, sqrt(9) c, power(2, '3') d,
        ln(1) e, mod(1850000000000000123, 10) f, ln(0) g, mod(1, 0) h, floor(null) i";
    let row = r#"{"a":-2.0,"b":1850000000000000123,"c":3.0,"d":8.0,"e":0.0,"f":3,"g":null,"h":null,"i":null}"#;
    let ran = query(&connected(), sql, json!({})).ok();
    assert_eq!(ran.out.trim(), format!(r#"{{"items":[{row}],"total":1}}"#));
}
