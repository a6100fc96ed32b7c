//! `query` only reads. A dry run judges a statement without a server, so every dialect is here.

use super::*;

const POSTGRES: &str = "postgres://127.0.0.1:1/erp";
const MYSQL: &str = "mysql://127.0.0.1:1/erp";

fn judged(machine: &Machine, database: &str, sql: &str) -> Ran {
    machine.call_with(database, "query", json!({"sql": sql}), &["--dry-run"])
}

#[track_caller]
fn assert_refused(machine: &Machine, database: &str, cases: &[(&str, &str)]) {
    for (sql, part) in cases {
        let ran = judged(machine, database, sql);
        assert!(ran.code == 1 && ran.out.contains(part), "{sql}: {ran:?}");
    }
}

#[test]
fn a_refusal_names_the_part_that_does_more_than_read() {
    let machine = with_books();
    for database in [POSTGRES, MYSQL, "books.db"] {
        let cases = [
            ("delete from invoice", "DELETE"),
            ("select 1; drop table invoice", "second statement"),
            ("with a as (select 1) update invoice set paid = 1", "UPDATE"),
            ("explain delete from invoice", "EXPLAIN of a write"),
            ("select * into copied from invoice", "INTO"),
            (
                "select * from (select 1 from invoice for update) a",
                "locking rows",
            ),
            ("selec 1", "cannot be read"),
            (" -- nothing", "empty"),
        ];
        assert_refused(&machine, database, &cases);
    }
    let cases = [
        (
            "with a as (delete from t returning 1) select * from a",
            "DELETE",
        ),
        (
            "select * from pg_catalog.\"pg_read_file\" /**/ ('f')",
            "`pg_read_file`",
        ),
        ("select (1::bigint).pg_advisory_lock", "`pg_advisory_lock`"),
        ("select U&\"pg_read_fil\\0065\"('f')", "Unicode escapes"),
        (
            "select 1 order by SET_CONFIG('a', 'b', false)",
            "`set_config`",
        ),
        (
            "select query_to_xml('select 1', true, true, '')",
            "`query_to_xml`",
        ),
        (
            "select pg_some_future_function()",
            "`pg_some_future_function`",
        ),
    ];
    assert_refused(&machine, POSTGRES, &cases);
    let cases = [
        ("select 1 into outfile 'f'", "INTO"),
        (
            "select 1 /*!50000 , 2 */",
            "comment that the database would run",
        ),
        (
            "select 1 /*M! , 2 */",
            "comment that the database would run",
        ),
        ("select load_file('f'), 1", "`load_file`"),
        ("select @a := 1", ":="),
        ("select 1 from t lock in share mode", "locking rows"),
    ];
    assert_refused(&machine, MYSQL, &cases);
    let cases = [
        ("attach 'other.db' as other", "ATTACH"),
        ("vacuum into 'other.db'", "VACUUM"),
    ];
    assert_refused(&machine, "books.db", &cases);
}

#[test]
fn ordinary_reads_pass() {
    let machine = with_books();
    let everywhere = [
        "select 'delete; drop' as a; -- update",
        "select replace(lower(name), 'a', 'b') /* insert */ from customer",
        "select n, sum(n) over (order by n rows between 1 preceding and current row) from (select 1 as n) a",
        "explain select 1 union all select 2",
    ];
    let in_postgres = [
        "select distinct on (a) a::text, b->>'c', d[1:n], $$it's$$, t.lo_orderkey from pg_catalog.pg_class t",
        "select pg_size_pretty(pg_total_relation_size('t')), substring(a from 1 for 2) from t where a like 'x' escape '\\'",
        "select a, count(*) filter (where b > now() - interval '1 day') from t group by rollup (a)",
    ];
    let in_mysql = [
        "select `a b`, 'it\\'s', insert('abc', 1, 1, 'x'), date_format(d, '%H:%i') from t limit 5, 10 # end",
        "select group_concat(distinct a order by a separator ','), 7 div 2 from t group by b with rollup",
        "show tables",
    ];
    for (database, own) in [
        (POSTGRES, &in_postgres[..]),
        (MYSQL, &in_mysql),
        ("books.db", &[]),
    ] {
        for sql in everywhere.iter().chain(own) {
            judged(&machine, database, sql).ok();
        }
    }
}

#[test]
fn a_statement_too_deep_or_too_long_is_refused() {
    let machine = connected();
    let deep = format!("select {}1{}", "(".repeat(5000), ")".repeat(5000));
    let long = format!("select 1{}", "+1".repeat(60_000));
    let chained = format!("select 1{}", "+1".repeat(45_000));
    for sql in [deep, long, chained] {
        let arguments = json!({"sql": sql}).to_string();
        let ran = machine.run_with_input(&["call", "db", "query", "--args", "-"], arguments);
        ran.error("VALIDATION_ERROR");
    }
}
