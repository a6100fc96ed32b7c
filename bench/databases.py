#!/usr/bin/env python3
"""Measures a PostgreSQL connector beside Google's Toolbox and psql, and prints a table for docs/performance.md.

    bench/databases.py postgres://USER:PASSWORD@127.0.0.1:PORT/DATABASE [--calls N] [--rows N] [--tables N]

It needs Linux, `psql`, and `toolbox-server` from PyPI. It makes a schema `tenon_bench` in that
database, and drops it at the end. $TENON names the binary (default: target/release/tenon).
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from urllib.parse import unquote, urlsplit

from client import serving

TENON = os.environ.get("TENON", str(Path(__file__).resolve().parent.parent / "target/release/tenon"))
WARM_UP = 50
EXPORTS = 7
SMALL = "select * from tenon_bench.line where id between 100 and 104"
WHOLE = "select * from tenon_bench.line"

LINES = """
create schema tenon_bench;
create table tenon_bench.line as
  select n as id, 1850000000000000000 + n as order_id, (n * 0.37)::numeric(14, 2) as amount,
    date '2024-01-01' + n % 365 as due, 'an ordinary description of line ' || n as note
  from generate_series(1, {rows}) n;
alter table tenon_bench.line add primary key (id);
analyze tenon_bench.line;
"""
TABLES = """
select format('create table tenon_bench.t%s (id bigint, %s)', n,
    (select string_agg(format('field_%s_%s int', n % 97, c), ', ') from generate_series(1, 15) c)),
  format('comment on table tenon_bench.t%s is %L', n, case n when 7 then '应收发票' else '业务表 ' || n end)
from generate_series(1, {tables}) n \\gexec
"""
# One transaction cannot hold a lock on every table.
CLEAN = """
select format('drop table tenon_bench.%I', tablename) from pg_tables where schemaname = 'tenon_bench' \\gexec
drop schema if exists tenon_bench;
"""


def psql(url: str, script: str) -> None:
    subprocess.run(["psql", "-Xq", "-vON_ERROR_STOP=1", url], input=script, text=True, check=True)


def toolbox_command(url: str) -> list[str]:
    parts = urlsplit(url)
    settings = {
        "HOST": parts.hostname,
        "PORT": parts.port or 5432,
        "DATABASE": parts.path[1:],
        "USER": unquote(parts.username or ""),
        "PASSWORD": unquote(parts.password or ""),
    }
    variables = [f"POSTGRES_{name}={value}" for name, value in settings.items()]
    return [
        "env",
        *variables,
        "toolbox-server",
        "--stdio",
        "--prebuilt",
        "postgres",
        "--disable-version-check",
    ]


def small_queries(command: list[str], tool: str, calls: int) -> list[str]:
    """The CPU and the time of one query, and the server's peak memory."""
    with serving(command) as client:
        client.list_tools()
        # The command from PyPI is a script, and its child is the program to measure.
        children = Path(f"/proc/{client.pid}/task/{client.pid}/children").read_text().split()
        client.pid = int(children[0]) if children else client.pid
        for _ in range(WARM_UP):
            client.time_call(tool, {"sql": SMALL})
        before = client.cpu_seconds()
        times = [client.time_call(tool, {"sql": SMALL}) for _ in range(calls)]
        cpu = (client.cpu_seconds() - before) / calls
        figures = [f"{cpu * 1000:.2f} ms", f"{median(times) * 1000:.2f} ms", f"{client.memory_mib():.0f} MiB"]
        client.finish()
        return figures


def export_seconds(command: Callable[[Path], list[str]]) -> float:
    times = []
    for _ in range(EXPORTS):
        with tempfile.TemporaryDirectory() as home:
            env = {"PATH": os.environ["PATH"], "HOME": home}
            started = perf_counter()
            subprocess.run(command(Path(home, "rows")), env=env, stdout=subprocess.DEVNULL, check=True)
            times.append(perf_counter() - started)
    return median(times)


def searches(url: str) -> tuple[float, float]:
    """The first search, which reads the schema, and a later one."""
    with serving([TENON, "serve", url]) as client:
        client.list_tools()
        first, later = (client.time_call("search_tables", {"queries": ["发票"]}) for _ in range(2))
        assert client.call("search_tables", {"queries": ["发票"]})["tables"][0]["name"] == "tenon_bench.t7"
        return first, later


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("--calls", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--tables", type=int, default=5000)
    args = parser.parse_args()
    url, whole = args.url, json.dumps({"sql": WHOLE})
    psql(url, LINES.format(rows=args.rows))
    try:
        ours = small_queries([TENON, "serve", url], "query", args.calls)
        theirs = small_queries(toolbox_command(url), "execute_sql", args.calls)
        saved = export_seconds(
            lambda file: [TENON, "call", url, "query", "--args", whole, "-o", f"{file}.json"]
        )
        printed = export_seconds(lambda file: ["psql", "-X", "--csv", "-c", WHOLE, "-o", str(file), url])
        psql(url, TABLES.format(tables=args.tables))
        first, later = searches(url)
    finally:
        psql(url, CLEAN)
    print("| | Tenon | Toolbox | psql |\n|---|---|---|---|")
    for name, own, other in zip(
        ["CPU of a small query", "Its median time", "Peak memory"], ours, theirs, strict=True
    ):
        print(f"| {name} | {own} | {other} | |")
    print(f"| {args.rows:,} rows to a file | {saved * 1000:.0f} ms | | {printed * 1000:.0f} ms |")
    print(
        f"| Searching {args.tables:,} tables: at first; again | {first * 1000:.0f} ms; {later * 1000:.1f} ms | | |"
    )


if __name__ == "__main__":
    main()
