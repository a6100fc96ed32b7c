#!/usr/bin/env python3
"""Measures writing and reading spreadsheets beside openpyxl, and prints a table for docs/performance.md.

Needs Linux and `pip install openpyxl`. $TENON names the binary (default: target/release/tenon).
The arguments are the numbers of rows (default: 10000 100000).
"""

import json
import multiprocessing
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import parse_qs, urlsplit

import openpyxl  # type: ignore[import-untyped,unused-ignore]

from client import serving
from run import TENON, header, row

RUNS = 3
PAGE_ROWS = 5000
COLUMNS = {
    "id": "number",
    "code": "text",
    "customer": "text",
    "city": "text",
    "state": "text",
    "issued": "date",
    "due": "date",
    "quantity": "number",
    "net": "number",
    "tax": "number",
}


@dataclass
class Cost:
    seconds: float
    memory_mib: float


def invoice(number: int) -> dict[str, Any]:
    issued = date(2026, 1, 1) + timedelta(number % 365)
    return {
        "id": number,
        "code": f"INV-{number:07}",
        "customer": f"Customer {number % 997}",
        "city": ["Köln", "苏州", "Lyon"][number % 3],
        "state": "open" if number % 4 else "paid",
        "issued": issued.isoformat(),
        "due": (issued + timedelta(30)).isoformat(),
        "quantity": number % 50,
        "net": number % 9000 / 4,
        "tax": number % 700 / 2,
    }


def net_total(rows: int) -> float:
    return sum(number % 9000 / 4 for number in range(rows))


@cache
def page(number: int, rows: int) -> bytes:
    items = [invoice(n) for n in range((number - 1) * PAGE_ROWS, min(number * PAGE_ROWS, rows))]
    return json.dumps({"total": rows, "items": items}, ensure_ascii=False).encode()


def pages(rows: int) -> list[bytes]:
    return [page(start // PAGE_ROWS + 1, rows) for start in range(0, rows, PAGE_ROWS)]


class Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        query = {name: int(values[0]) for name, values in parse_qs(urlsplit(self.path).query).items()}
        body = page(query.get("page", 1), query["count"])
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def mock_api(folder: Path, sizes: list[int]) -> Iterator[Path]:
    """Serves the invoices from another process, and gives a spec for them."""
    for rows in sizes:
        pages(rows)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    parameters = [
        {"name": "count", "in": "query", "required": True, "schema": {"type": "integer"}},
        {"name": "page", "in": "query", "schema": {"type": "integer", "default": 1}},
    ]
    operation = {"operationId": "invoices", "parameters": parameters, "responses": {}}
    spec = {
        "openapi": "3.0.3",
        "info": {"title": "bench", "version": "1"},
        "servers": [{"url": f"http://127.0.0.1:{server.server_port}"}],
        "paths": {"/invoices": {"get": operation}},
    }
    (folder / "spec.json").write_text(json.dumps(spec))
    process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
    process.start()
    try:
        yield folder / "spec.json"
    finally:
        process.kill()


def tenon(spec: Path, tool: str, arguments: dict[str, Any]) -> tuple[Any, Cost]:
    with serving([str(TENON), "serve", str(spec), "--downloads", str(spec.parent)]) as server:
        server.list_tools()
        started = perf_counter()
        answer = server.call(tool, arguments)
        return answer, Cost(perf_counter() - started, server.memory_mib())


def tenon_writes(spec: Path, rows: int, file: Path) -> Cost:
    """The time includes fetching every page."""
    file.unlink(missing_ok=True)
    call = {"name": "invoices", "arguments": {"count": rows}, "save_as": file.name}
    saved, cost = tenon(spec, "call_read", call)
    assert saved["rows"] == rows, saved
    return cost


def tenon_reads(spec: Path, rows: int, file: Path) -> Cost:
    """The time includes making the rows into a script's objects, and adding a column."""
    code = f"""const rows = await files.rows('{file.name}', {json.dumps({"columns": COLUMNS})});
        return rows.reduce((total, row) => total + row.net, 0)"""
    total, cost = tenon(spec, "run_read", {"code": code})
    assert total == net_total(rows), total
    return cost


def own_cost(started: float) -> Cost:
    return Cost(perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def openpyxl_writes(_: Path, rows: int, file: Path) -> Cost:
    """In its streaming mode, from pages that are already in memory."""
    replies = pages(rows)
    started = perf_counter()
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(list(COLUMNS))
    for reply in replies:
        for item in json.loads(reply)["items"]:
            item |= {name: date.fromisoformat(item[name]) for name in ("issued", "due")}
            sheet.append(list(item.values()))
    book.save(file.with_stem("openpyxl"))
    return own_cost(started)


def openpyxl_reads(_: Path, rows: int, file: Path) -> Cost:
    """In its streaming mode, from the file that Tenon wrote."""
    started = perf_counter()
    lines = openpyxl.load_workbook(file, read_only=True).worksheets[0].values
    names = next(lines)
    items = [dict(zip(names, line, strict=True)) for line in lines]
    assert sum(item["net"] for item in items) == net_total(rows)
    return own_cost(started)


def best(job: Callable[[Path, int, Path], Cost], spec: Path, rows: int, file: Path) -> Cost:
    """The quickest of a few runs, each in a fresh process."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        costs = [pool.submit(job, spec, rows, file).result() for _ in range(RUNS)]
    return min(costs, key=lambda cost: cost.seconds)


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [10_000, 100_000]
    jobs = [
        ("Write", ".xlsx", tenon_writes, openpyxl_writes),
        ("Read", ".xlsx", tenon_reads, openpyxl_reads),
        ("Write", ".csv", tenon_writes, None),
        ("Read", ".csv", tenon_reads, None),
    ]
    with tempfile.TemporaryDirectory() as folder, mock_api(Path(folder), sizes) as spec:
        header("10 columns", "Rows", "Tenon", "Peak memory", "openpyxl", "Times faster")
        for verb, ending, ours, theirs in jobs:
            for rows in sizes:
                file = Path(folder, f"invoices-{rows}{ending}")
                cost = best(ours, spec, rows, file)
                beside = ["", ""]
                if theirs:
                    seconds = best(theirs, spec, rows, file).seconds
                    beside = [f"{seconds:.2f} s", f"{seconds / cost.seconds:.1f}"]
                measured = [f"{cost.seconds:.2f} s", f"{cost.memory_mib:.0f} MiB"]
                row(f"{verb} {ending[1:].upper()}", f"{rows:,}", *measured, *beside)


if __name__ == "__main__":
    main()
