"""PostgreSQL and MySQL, and on request MariaDB. The login has every right, so only Tenon holds it back."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal

import pytest

from support.databases import LOGIN, SERVERS, Database
from support.processes import wait_until

BIG = 1850000000000000123
TABLES = f"""
    create table t_ar01 (id bigint primary key, no varchar(20) unique, amount decimal(24,2), due date, tenant_id int);
    insert into t_ar01 values ({BIG}, 'O''Neil 苏州', 12345678901234567890.12, '2024-05-30', 1),
        (2, 'b', 12345678901234567890.13, '2025-01-01', 1);
    create table t_ar02 (id int primary key, invoice_id bigint, foreign key (invoice_id) references t_ar01 (id));
"""
POSTGRES = """
    comment on table t_ar01 is '应收发票'; comment on column t_ar01.due is 'When payment falls due';
    create type mood as enum ('calm'); create domain cents as numeric(9,2);
    create function wipe() returns int language sql as 'delete from t_ar02; select 1';
    create function leave_traces() returns text language sql
        as $$ select pg_advisory_lock(7); select set_config('timezone', 'UTC', false) $$;
"""
MYSQL = """
    alter table t_ar01 comment '应收发票', modify due date comment 'When payment falls due';
    delimiter //
    create function wipe() returns int deterministic begin delete from t_ar02; return 1; end //
    create function leave_traces() returns int deterministic
        begin set time_zone = '+00:00'; return get_lock('seven', 0); end //
"""
# A type, a literal, and the JSON that it must become.
POSTGRES_VALUES = [
    ("bigint", "-9223372036854775808", "-9223372036854775808"),
    ("numeric", "123456789012345678901234567890.10", "123456789012345678901234567890.10"),
    ("numeric", "'NaN'", '"NaN"'),
    ("real", "0.1", "0.1"),
    ("float8", "'-infinity'", '"-Infinity"'),
    ("money", "1234.5", "1234.50"),
    ("cents", "1.5", "1.50"),
    ("boolean", "true", "true"),
    ("date", "'2024-05-30'", '"2024-05-30"'),
    ("date", "null", "null"),
    ("timestamp", "'2024-05-30 00:30:00.123456'", '"2024-05-30T00:30:00.123456"'),
    ("timestamptz", "'2024-05-29 16:30Z'", '"2024-05-30T00:30:00+08:00"'),
    ("time", "'09:00'", '"09:00:00"'),
    ("interval", "'1 month 2 hours'", '"1 mon 02:00:00"'),
    ("mood", "'calm'", '"calm"'),
    ("bigint[]", f"'{{{{{BIG},null}}}}'", f"[[{BIG},null]]"),
    ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", '"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"'),
    ("jsonb", f"""'{{"id": {BIG}, "r": 1.10}}'""", f'{{"r":1.10,"id":{BIG}}}'),
    ("bytea", r"'\x00ff'", '"AP8="'),
    ("inet", "'10.0.0.1'", '"10.0.0.1"'),
    ("int4range", "'[1,3]'", '"[1,4)"'),
    ("tsvector", "'b a'", "\"'a' 'b'\""),
]
MYSQL_VALUES = [
    ("bigint unsigned", "18446744073709551615", "18446744073709551615"),
    ("mediumint", "-5", "-5"),
    ("decimal(40,2)", "123456789012345678901234567890.10", "123456789012345678901234567890.10"),
    ("decimal(6,2) zerofill", "0.5", "0.50"),
    ("float", "0.1", "0.1"),
    ("bit(1)", "1", "true"),
    ("bit(1)", "0", "false"),
    ("bit(12)", "2049", "2049"),
    ("year", "2024", "2024"),
    ("date", "'2024-05-30'", '"2024-05-30"'),
    ("date", "'0000-00-00'", '"0000-00-00"'),
    ("datetime", "'0000-00-00'", '"0000-00-00T00:00:00"'),
    ("datetime(6)", "'2024-05-30 00:30:00.123456'", '"2024-05-30T00:30:00.123456"'),
    ("timestamp null", "'2024-05-30 00:30:00'", '"2024-05-30T00:30:00"'),
    ("time", "'-838:00:10'", '"-838:00:10"'),
    ("enum('calm')", "'calm'", '"calm"'),
    ("set('a','b')", "'a,b'", '"a,b"'),
    ("text collate utf8mb4_bin", "'苏州😀'", '"苏州😀"'),
    ("varchar(9) character set gbk", "'苏州'", '"苏州"'),
    ("blob", "x'00ff'", '"AP8="'),
]
MYSQL_JSON = ("json", f"""'{{"id": {BIG}}}'""", f'{{"id":{BIG}}}')

on_request = pytest.mark.skipif(
    "TENON_TEST_MARIADB" not in os.environ, reason="TENON_TEST_MARIADB is not set"
)


@pytest.fixture(scope="module", params=["postgres", "mysql", pytest.param("mariadb", marks=on_request)])
def database(request) -> Iterator[Database]:
    with SERVERS[request.param]() as server:
        server.run(TABLES + (POSTGRES if server.kind == "postgres" else MYSQL))
        yield server


@pytest.fixture
def clerk(user, database):
    user.env["TZ"] = "America/Los_Angeles"
    tools = {
        "retenant": {"sql": "update t_ar01 set tenant_id = :tenant", "effect": "write"},
        "renumber": {"sql": "update t_ar01 set no = :no", "effect": "write"},
        "due": {"sql": "select id from t_ar01 where :day is null or due < :day"},
    }
    user.add("db", {"spec": database.url, "include": "all", "tools": tools})
    user.log_in("db", LOGIN)
    return user


def rows(user, sql, **params):
    printed = user.run("call", "db", "query", "--args", json.dumps({"sql": sql, "params": params})).stdout
    return json.loads(printed, parse_float=Decimal)["items"]


@contextmanager
def serving(user):
    """One server, and so one pool, for several calls."""
    with user.start("serve", "db") as server:

        def call(tool, **arguments):
            params = {"name": tool, "arguments": arguments}
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}),
                file=server.stdin,
                flush=True,
            )
            return json.loads(json.loads(server.stdout.readline())["result"]["content"][0]["text"])

        yield call


def sessions(database, condition="true"):
    """The ids of the clerk's connections."""
    if database.kind == "postgres":
        return database.run(
            f"select pid from (select *, query as info from pg_stat_activity) a where usename = 'clerk' and {condition}"
        ).split()
    return database.run(
        f"select id from information_schema.processlist where user = 'clerk' and {condition}"
    ).split()


def test_every_ordinary_type_arrives_right(clerk, database):
    values = {"postgres": POSTGRES_VALUES, "mysql": [*MYSQL_VALUES, MYSQL_JSON], "mariadb": MYSQL_VALUES}[
        database.kind
    ]
    columns = ", ".join(f"c{index} {kind}" for index, (kind, _, _) in enumerate(values))
    literals = ", ".join(literal for _, literal, _ in values)
    lenient = "" if database.kind == "postgres" else "set sql_mode = '';"
    database.run(f"{lenient} create table kinds ({columns}); insert into kinds values ({literals});")
    fields = ",".join(f'"c{index}":{expected}' for index, (_, _, expected) in enumerate(values))
    printed = clerk.run("call", "db", "query", "--arg", "sql=select * from kinds").stdout
    assert printed.strip() == f'{{"items":[{{{fields}}}],"total":1}}'


def test_binary_values_are_spelt_as_the_server_would(clerk, database):
    if database.kind != "postgres":
        database.run("create table flags (flag bit(1)); insert into flags values (1)")
        assert rows(
            clerk, "select if(true, flag, 0) as picked, max(flag) as most from flags group by flag"
        ) == [{"picked": 1, "most": True}]
        return
    numbers = [
        "0",
        "0.00",
        "-1",
        "10000",
        "100000000.00001",
        "0.000012340",
        "-0.5",
        "1e40",
        "9999.9999",
        "1e-20",
        "infinity",
    ]
    moments = [
        "0044-03-15 12:00 BC",
        "0001-01-01",
        "1900-03-01 23:59:59.5",
        "1988-07-01",
        "1999-12-31 23:59:59.999999",
    ]
    moments += ["2000-02-29", "2400-12-31 00:00:00.00001", "9999-12-31 23:00", "20000-01-01", "-infinity"]
    for kind, literals in [
        ("numeric", numbers),
        ("date", moments),
        ("timestamp", moments),
        ("timestamptz", moments),
    ]:
        sql = f"select v::{kind} as ours, to_json(v::{kind}) as theirs from unnest(array{literals}) v"
        found = rows(clerk, sql)
        assert [str(row["ours"]) for row in found] == [str(row["theirs"]) for row in found]


def test_a_repeated_statement_follows_a_change_of_its_table(clerk, database):
    database.run("create table moving (a int); insert into moving values (1)")
    retyped = "alter a type int[] using array[a]" if database.kind == "postgres" else "modify a text"
    clerk.run("connector", "set", "db", "--concurrency", "1")
    with serving(clerk) as call:
        for _ in range(2):
            assert call("query", sql="select * from moving")["items"] == [{"a": 1}]
        database.run(f"alter table moving {retyped}, add b int")
        expected = {"a": [1] if database.kind == "postgres" else "1", "b": None}
        assert call("query", sql="select * from moving")["items"] == [expected]


def test_parameters_keep_their_values(clerk):
    def ids(condition, **params):
        return [
            row["id"]
            for row in rows(
                clerk, f"select id, due from t_ar01 where {condition} order by due desc", **params
            )
        ]

    assert (
        ids("no = :no", no="O'Neil 苏州") == ids("id = :id", id=BIG) == ids("id = :id", id=str(BIG)) == [BIG]
    )
    assert ids("no like concat('%', :part, '%')", part="苏") == ids("due < :day", day="2025-01-01") == [BIG]
    assert ids("id in (:ids) and (:no is null or no = :no)", ids=[2, BIG], no=None) == [2, BIG]
    assert ids("no = :no", no="\\' or 1=1 -- ") == ids("id = :id", id=BIG + 1) == []
    exact = '{"sql": "select id from t_ar01 where amount = :a limit :n", "params": {"a": 12345678901234567890.13, "n": 5}}'
    assert json.loads(clerk.run("call", "db", "query", "--args", exact).stdout)["items"] == [{"id": 2}]


def test_what_the_parser_cannot_see_is_stopped_or_undone(clerk, database):
    database.run("insert into t_ar02 values (1, 2)")
    is_postgres = database.kind == "postgres"
    zone = "select current_setting('timezone') as zone" if is_postgres else "select @@time_zone as zone"
    held = (
        "select count(*) from pg_locks where objid = 7" if is_postgres else "select 1 - is_free_lock('seven')"
    )
    clerk.run("connector", "set", "db", "--concurrency", "1")
    with serving(clerk) as call:
        before = call("query", sql=zone)
        assert call("retenant", tenant=1) == {"rows_affected": 2}
        # The second time, a statement takes a shorter way.
        for _ in range(2):
            assert call("query", sql="select wipe()")["error"]["code"] == "PERMISSION_DENIED"
            assert call("query", sql="select leave_traces()")["total"] == 1
        assert call("query", sql=zone) == before
        assert (database.run(held), database.run("select count(*) from t_ar02")) == ("0", "1")


def test_a_closed_connection_is_replaced(clerk, database):
    end = "select pg_terminate_backend({}, 5000)" if database.kind == "postgres" else "kill {}"
    wait_until(lambda: not sessions(database), "earlier connections to end")
    with serving(clerk) as call:
        for tool, arguments in [("due", {"day": "2025-01-01"}), ("retenant", {"tenant": 1})] * 2:
            assert "error" not in call(tool, **arguments)
            for session in sessions(database):
                database.run(end.format(session))


def test_a_deadline_stops_the_statement(clerk, database):
    sleep = "pg_sleep" if database.kind == "postgres" else "sleep"
    error = clerk.failure("db", "query", {"sql": f"select {sleep}(900) as slow"}, "--timeout", "1")
    assert error["code"] == "TIMEOUT"
    wait_until(lambda: not sessions(database, "info like '%as slow%'"), "the statement to stop")


def test_a_refused_write_changes_nothing_or_says_that_it_may_have(clerk, database):
    assert clerk.failure("db", "renumber", {"no": "same"})["code"] == "CONFLICT"
    assert database.run("select count(*) from t_ar01 where no = 'same'") == "0"
    if database.kind != "postgres":
        database.run("create table old (no int unique) engine = myisam; insert into old values (1), (2)")
        clerk.add(
            "old",
            {"spec": database.url, "tools": {"same": {"sql": "update old set no = 9", "effect": "write"}}},
        )
        clerk.log_in("old", LOGIN)
        assert clerk.failure("old", "same")["code"] == "OUTCOME_UNKNOWN"


def test_tables_are_found_described_and_corrected(clerk):
    assert clerk.call("db", "search_tables", {"queries": ["发票"]})["tables"][0]["name"] == "t_ar01"
    invoices, lines = clerk.call("db", "describe_tables", {"names": ["t_ar01", "t_ar02"]})["tables"]
    assert "due date -- When payment falls due" in invoices["columns"]
    assert invoices["keys"] == ["PRIMARY KEY (id)", "UNIQUE (no)"]
    assert "FOREIGN KEY (invoice_id) REFERENCES t_ar01(id)" in lines["keys"]
    for sql, meant in [
        ("select amont from t_ar01 order by 1", "`amount`"),
        ("select * from tar_01", "`t_ar01`"),
    ]:
        assert meant in clerk.failure("db", "query", {"sql": sql})["message"]


def test_each_way_of_not_connecting_has_its_error(clerk, database):
    assert "not accepted" in clerk.log_in("db", {**LOGIN, "password": "wrong-one"}, status=1)
    one = {"sql": "select 1 as a"}
    error = clerk.failure("db", "query", one, "--base-url", database.url + "_typo")
    assert error["code"] == "MAPPING_ERROR" and "erp_typo" in error["message"]
    secure = ("--base-url", database.url + "?sslmode=require")
    assert "--ca-file" in clerk.failure("db", "query", one, *secure)["recovery_hint"]
    assert clerk.call("db", "query", one, *secure, "--ca-file", database.authority)["total"] == 1


def test_doctor_checks_statements_and_rights(clerk, database):
    said = clerk.run("doctor", "db").stdout
    assert "fits 3 named statements" in said and "more rights than it needs: " in said
    if database.kind == "postgres":
        database.run("create role reader login password 'reader-pass'; grant select on t_ar01 to reader")
    else:
        database.run("create user reader identified by 'reader-pass'; grant select on t_ar01 to reader")
    url = database.url.replace("//", "//reader:reader-pass@")
    clerk.add("narrow", {"spec": url, "tools": {"owed": {"sql": "select amont from t_ar01"}}})
    said = clerk.run("doctor", "narrow", status=1).stdout
    assert "did you mean `amount`" in said and "no more rights" in said


def test_rows_that_hold_the_password_stay_whole(clerk):
    text = f"a {LOGIN['password']}"
    assert rows(clerk, f"select '{text}' as note") == [{"note": text}]


def add_writes(user, database, **statements):
    tools = {name: {"sql": sql, "effect": "write"} for name, sql in statements.items()}
    user.add("writer", {"spec": database.url, "tools": tools})
    user.log_in("writer", LOGIN)


def test_bytes_go_back_as_they_came(clerk, database):
    database.run(f"create table scans (id {'bytea' if database.kind == 'postgres' else 'binary(2)'})")
    add_writes(clerk, database, keep="insert into scans (id) values (:id)")
    assert clerk.call("writer", "keep", {"id": "AP8="}) == {"rows_affected": 1}
    assert clerk.failure("writer", "keep", {"id": "no"})["code"] == "VALIDATION_ERROR"
    with serving(clerk) as call:
        for _ in range(2):
            found = call("query", sql="select id from scans where id = :id", params={"id": "AP8="})
            assert found["items"] == [{"id": "AP8="}]


def test_a_write_gives_its_rows(clerk, database):
    if database.kind == "postgres":
        add_writes(clerk, database, act="update t_ar01 set due = due where id = 2 returning id, 'calm'::mood")
        expected = {"items": [{"id": 2, "mood": "calm"}], "total": 1, "rows_affected": 1}
    else:
        database.run("delimiter //\ncreate procedure report() begin select 1 as a; select 2 as b; end //")
        add_writes(clerk, database, act="call report()")
        more = [{"items": [{"b": 2}], "total": 1}]
        expected = {"items": [{"a": 1}], "total": 1, "more": more, "rows_affected": 0}
    assert clerk.call("writer", "act", {}) == expected


def test_no_value_is_cut_in_silence(clerk, database):
    if database.kind == "postgres":
        database.run("alter role clerk set extra_float_digits = 0")
        assert rows(clerk, "select array[1234567::real] as r") == [{"r": [1234567]}]
        return
    assert "(1292)" in clerk.run("call", "db", "query", "--arg", "sql=select 1 + '2x' as a").stderr
    database.run("create table short (code varchar(2))")
    add_writes(clerk, database, keep="insert ignore into short values (:code)")
    assert "(1265)" in clerk.run("call", "writer", "keep", "--arg", "code=long").stderr
    if database.kind == "mysql":
        database.run(
            "create table times (ts timestamp); insert into times values ('2024-01-01 02:00:00+00:00')"
        )
        assert rows(clerk, "select 1 as a from times where ts = :t", t="2024-01-01T02:00:00Z") == [{"a": 1}]
        literal = "sql=select 1 from times where ts = '2024-01-01T02:00:00Z'"
        assert "(1292)" in clerk.run("call", "db", "query", "--arg", literal).stderr
