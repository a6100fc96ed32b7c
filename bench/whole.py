#!/usr/bin/env python3
"""Measures whole answers and scripts, and prints tables for docs/performance.md. Needs Linux.

$TENON names the binary (default: target/release/tenon).
"""

import http.client
import json
import multiprocessing
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from time import perf_counter
from urllib.parse import parse_qs, urlsplit

from client import Client, serving
from run import RUNS, TENON, header, row

ROWS = 100_000
PAGE_ROWS = 100
GIGABYTE = 1 << 30
CALLS = 2000
CONNECTOR = """
tools:
  invoices: {operation: GET /invoices, input_mapping: {rows: query.rows, page: query.page}}
  one: {operation: GET /one}
  export: {operation: GET /export}
  wrapped: {operation: GET /wrapped, response: {ok: "code == `0`", message: msg, data: data}}
"""


def invoices(start: int, end: int) -> list[dict[str, object]]:
    return [{"id": n, "customer": f"Customer {n % 97}", "amount": n % 9000 / 4} for n in range(start, end)]


@cache
def page(number: int, rows: int) -> bytes:
    end = min(number * PAGE_ROWS, rows)
    link = f"/invoices?rows={rows}&page={number + 1}" if end < rows else None
    results = invoices((number - 1) * PAGE_ROWS, end)
    return json.dumps({"count": rows, "next": link, "results": results}).encode()


class Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = {name: int(values[0]) for name, values in parse_qs(url.query).items()}
        if url.path == "/invoices":
            self.answer("application/json", [page(query.get("page", 1), query["rows"])])
        elif url.path == "/wrapped":
            self.answer("application/json", [json.dumps({"code": 0, "data": invoices(0, 255_000)}).encode()])
        elif url.path == "/export":
            self.answer("application/pdf", [bytes(1 << 20)] * (GIGABYTE >> 20))
        else:
            self.answer("application/json", [json.dumps(invoices(0, 15)).encode()])

    def answer(self, media_type: str, parts: list[bytes]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(sum(map(len, parts))))
        self.end_headers()
        for part in parts:
            self.wfile.write(part)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def running_api() -> Iterator[str]:
    """Starts the mock in a process of its own, and gives its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        process.start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            process.kill()


@contextmanager
def tenon(address: str) -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as folder:
        connector = Path(folder, "connector.yaml")
        connector.write_text(f"base_url: http://{address}{CONNECTOR}")
        with serving([TENON, "serve", str(connector), "--tools", "search", "--downloads", folder]) as client:
            client.list_tools()
            yield client


def total_by_loop(address: str, rows: int) -> float:
    connection = http.client.HTTPConnection(address)
    items = []
    link = f"/invoices?rows={rows}"
    while link:
        connection.request("GET", link)
        reply = json.loads(connection.getresponse().read(), parse_float=Decimal)
        items += reply["results"]
        link = reply["next"]
    return float(sum(item["amount"] for item in items))


def total_by_all_pages(client: Client, rows: int) -> float:
    call = {"name": "invoices", "arguments": {"rows": rows}, "all_pages": True}
    return float(client.call("call_read", {**call, "select": "sum(items[].amount)"}))


def total_by_script(client: Client, rows: int) -> float:
    code = f"return sum((await api.invoices.all({{rows: {rows}}})).map(row => row.amount))"
    return float(client.call("run_read", {"code": code}))


def median_time(total: Callable[[], float], expected: float) -> str:
    seconds = []
    for _ in range(RUNS):
        started = perf_counter()
        if total() != expected:
            raise RuntimeError("the total is wrong")
        seconds.append(perf_counter() - started)
    return f"{median(seconds) * 1000:,.0f} ms"


def totalling(address: str) -> None:
    def peak(total: Callable[[Client, int], float], rows: int) -> str:
        with tenon(address) as client:
            total(client, rows)
            return f"{client.memory_mib():.0f} MiB"

    def by_tenon(label: str, total: Callable[[Client, int], float]) -> None:
        with tenon(address) as client:
            time = median_time(lambda: total(client, ROWS), expected)
        row(label, time, peak(total, ROWS // 4), peak(total, ROWS))

    expected = total_by_loop(address, ROWS)
    header(f"A total over {ROWS:,} rows", "Time", "Peak memory, a quarter of them", "Peak memory")
    row("A plain HTTP loop in Python", median_time(lambda: total_by_loop(address, ROWS), expected), "", "")
    by_tenon("`all_pages` and `select`", total_by_all_pages)
    by_tenon("A script", total_by_script)


def scripting(address: str) -> None:
    def cpu_for_each_call(work: Callable[[], object]) -> str:
        before = client.cpu_seconds()
        for _ in range(RUNS):
            work()
        return f"{(client.cpu_seconds() - before) / RUNS / CALLS * 1e6:.0f} µs"

    header("Scripts", "")
    with tenon(address) as client:
        times = [client.time_call("run_read", {"code": ""}) for _ in range(500)]
        row("An empty script, p50", f"{median(times) * 1000:.2f} ms")
        loop = {"code": f"for (let n = 0; n < {CALLS}; n++) await api.one({{}})"}
        row(
            "CPU of a direct call", cpu_for_each_call(lambda: [client.time_call("one") for _ in range(CALLS)])
        )
        row("CPU of a call from a script", cpu_for_each_call(lambda: client.time_call("run_read", loop)))


def big_replies(address: str) -> None:
    header("One big reply", "Time", "Peak memory")
    total = {"name": "wrapped", "select": "sum([].amount)"}
    for label, tool, arguments in (
        ("1 GiB, to disk", "export", {}),
        ("16 MB of JSON under `response` rules", "wrapped", {}),
        ("The same, with a total in `select`", "call_read", total),
    ):
        with tenon(address) as client:
            seconds = client.time_call(tool, arguments)
            row(label, f"{seconds:.1f} s", f"{client.memory_mib():.0f} MiB")


def main() -> None:
    with running_api() as address:
        totalling(address)
        scripting(address)
        big_replies(address)


if __name__ == "__main__":
    main()
