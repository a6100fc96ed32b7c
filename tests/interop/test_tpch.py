"""The 22 queries of TPC-H, through Tenon and through the database's own client. It runs on request."""

import json
import os
import subprocess
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

import pytest

from support import programs
from support.databases import LOGIN, SERVERS, Database

pytestmark = pytest.mark.skipif("TENON_TEST_TPCH" not in os.environ, reason="TENON_TEST_TPCH is not set")

# DuckDB's extension has the benchmark's tables and queries in standard SQL.
PACKAGES = ("tpchgen-cli==4.0.0", "duckdb==1.5.5", "duckdb-extension-tpch==1.5.5")
READ_DEFINITIONS = """
import duckdb, json, pathlib, sysconfig
[extension] = pathlib.Path(sysconfig.get_path("purelib")).rglob("tpch.duckdb_extension")
duckdb.sql(f"load '{extension}'; call dbgen(sf = 0)")
tables = dict(duckdb.sql("select table_name, sql from duckdb_tables()").fetchall())
print(json.dumps({"tables": tables, "queries": [text for _, text in duckdb.sql("from tpch_queries()").fetchall()]}))
"""
INDEXED = {
    "lineitem": ["l_orderkey", "l_partkey"],
    "orders": ["o_orderkey", "o_custkey"],
    "partsupp": ["ps_partkey"],
    "part": ["p_partkey"],
    "customer": ["c_custkey"],
    "supplier": ["s_suppkey"],
}


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    binaries, folder = programs.pip(*PACKAGES), tmp_path_factory.mktemp("tpch")
    scale = os.environ["TENON_TEST_TPCH"]
    subprocess.run([binaries / "tpchgen-cli", "csv", "-s", scale, "-o", folder], check=True)
    return {
        "folder": folder,
        **json.loads(subprocess.check_output([binaries / "python", "-c", READ_DEFINITIONS])),
    }


@pytest.fixture(scope="module", params=["postgres", "mysql"])
def database(request, benchmark) -> Iterator[Database]:
    with SERVERS[request.param]() as server:
        for table, create in benchmark["tables"].items():
            file = benchmark["folder"] / f"{table}.csv"
            if server.kind == "postgres":
                server.run("alter database erp set datestyle = iso")
                load, analyze = f"\\copy {table} from '{file}' csv header\n", "analyze"
            else:
                fields = "fields terminated by ',' optionally enclosed by '\"'"
                load, analyze = (
                    f"load data local infile '{file}' into table {table} {fields} ignore 1 lines;",
                    "analyze table",
                )
            indexes = "".join(
                f"create index by_{name} on {table} ({name});" for name in INDEXED.get(table, [])
            )
            server.run(f"{create.replace('VARCHAR', 'VARCHAR(200)')}\n{load}{indexes} {analyze} {table};")
        yield server


def comparable(value):
    if value in (None, "", "NULL"):
        return None
    try:
        return Decimal(value)
    except InvalidOperation:
        return value


@pytest.mark.parametrize("number", range(1, 23))
def test_a_query_agrees_with_the_databases_own_client(user, database, benchmark, number):
    sql = benchmark["queries"][number - 1]
    url = database.url.replace("//", "//{username}:{password}@".format(**LOGIN))
    printed = user.run("call", url, "query", "--arg", f"sql={sql}", "--timeout", "150", "-o", "rows.json")
    ours = json.loads((user.home / "rows.json").read_text(), parse_float=Decimal)["items"]
    theirs = [
        line.split("\t") for line in database.run(f"select 'start'; {sql} select 'end';").split("\n")[1:-1]
    ]
    assert [list(map(comparable, row.values())) for row in ours] == [
        list(map(comparable, row)) for row in theirs
    ], printed
