//! What names a database, and what becomes of a password in its URL.

use super::*;

/// A port on which nothing listens.
fn closed_port() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

#[test]
fn a_server_is_added_without_a_connection_and_asks_for_a_login() {
    let machine = Machine::new();
    for (typed, stored) in [
        ("postgresql://db.invalid/erp", "postgres://db.invalid/erp"),
        (
            "jdbc:mysql://db.invalid:3307/erp?useSSL=false",
            "mysql://db.invalid:3307/erp",
        ),
    ] {
        let added = machine
            .run(&["connector", "add", "db", "--spec", typed, "--yes"])
            .ok();
        assert!(added.out.contains("Next: tenon login db"), "{added:?}");
        let shown = machine.run(&["connector", "show", "db", "--json"]).ok();
        assert_eq!(shown.json()["base_url"], stored);
        query(&machine, "select 1", json!({})).error("AUTH_REQUIRED");
    }
}

#[test]
fn a_password_in_the_url_becomes_the_login() {
    const PASSWORD: &str = "p@ss#w/rd-81";
    for scheme in ["postgres", "mysql"] {
        let machine = Machine::new();
        let url = format!(
            "{scheme}://clerk:{PASSWORD}@127.0.0.1:{}/erp",
            closed_port()
        );
        machine.write("connector.yaml", json!({"spec": url}).to_string());
        for (name, flag, source) in [
            ("db", "--spec", url.as_str()),
            ("file", "--from", "connector.yaml"),
        ] {
            let added = machine.run(&["connector", "add", name, flag, source]).ok();
            assert!(added.err.contains("could not be tried"), "{added:?}");
            let shown = machine.run(&["connector", "show", name, "--json"]).ok();
            assert_eq!(shown.json()["login"]["method"], "password");
            assert!(!format!("{added:?}{shown:?}").contains("rd-81"));
        }
        assert!(!machine.stored_text().contains("rd-81"));
        let error = query(&machine, "select 1", json!({})).error("SERVICE_UNAVAILABLE");
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .starts_with("cannot open"),
            "{error}"
        );

        let elsewhere = format!("{scheme}://127.0.0.1:1/erp");
        let moved = ["--base-url", elsewhere.as_str()];
        let ran = machine.call_with("db", "query", json!({"sql": "select 1"}), &moved);
        assert!(
            ran.error("AUTH_REQUIRED")
                .to_string()
                .contains("is not sent to")
        );
    }
}

#[test]
fn what_is_no_usable_database_is_refused_by_name() {
    let machine = with_books();
    machine.write("notes.db", "not a database at all");
    for (spec, words) in [
        ("notes.db", "is not a SQLite database"),
        ("missing.db", "cannot read"),
        (
            "mssql://sa:s3cret@db.invalid/erp",
            "SQL Server is not supported",
        ),
        (
            "jdbc:sqlserver://db.invalid;password=s3cret",
            "SQL Server is not supported",
        ),
        ("mysql://db.invalid", "names no database"),
        ("postgres://a:s3cret@db.invalid:port/erp", "malformed"),
    ] {
        let ran = machine.run(&["connector", "add", "db", "--spec", spec]);
        assert!(!ran.fails_saying(&[words]).err.contains("s3cret"));
    }
    machine
        .run(&["connector", "add", "db", "--spec", "sqlite:books.db"])
        .ok();
    machine.write("books.db", "overwritten with something else");
    let error = query(&machine, "select 1", json!({})).error("MAPPING_ERROR");
    assert!(error.to_string().contains("not a database"), "{error}");
}

#[test]
fn init_proposes_a_statement_and_leaves_the_password_out() {
    let machine = Machine::new();
    machine
        .run(&["init", "mysql://clerk:s3cret@db.invalid/erp"])
        .ok();
    let written = machine.read("connector.yaml");
    assert!(
        written.contains("sql:") && !written.contains("s3cret"),
        "{written}"
    );
    machine
        .run(&["validate", "connector.yaml", "--strict"])
        .ok();
}

#[test]
fn no_error_repeats_the_password_of_an_address() {
    let machine = connected();
    for address in [
        "host=db.invalid user=a password=s3cret dbname=erp",
        "Server=db;Uid=a;Pwd=s3cret;",
        "a:s3cret@tcp(db.invalid:3306)/erp",
        "postgress://a:s3cret@db.invalid/erp",
        "mysql://db.invalid?password=s3cret",
    ] {
        for words in [
            &["connector", "add", "other", "--spec", address][..],
            &["tools", "db", "--base-url", address],
            &["install", "claude-code", address],
            &["tools", "db", address],
        ] {
            let ran = machine.run(words);
            assert!(!ran.err.is_empty(), "{words:?}");
            assert!(
                !format!("{}{}", ran.out, ran.err).contains("s3cret"),
                "{ran:?}"
            );
        }
    }
}

#[test]
fn a_database_is_offered_no_token() {
    let machine = Machine::new();
    let url = format!("mysql://127.0.0.1:{}/erp", closed_port());
    let ran = machine.call(&url, "query", json!({"sql": "select 1"}));
    assert!(
        !ran.error("AUTH_REQUIRED")
            .to_string()
            .contains("TENON_TOKEN")
    );
    machine
        .run(&["connector", "add", "db", "--spec", &url])
        .ok();
    let shown = machine.run(&["connector", "show", "db"]).ok();
    assert!(!shown.out.contains("token"), "{shown:?}");
}
