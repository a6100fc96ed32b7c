#!/usr/bin/env python3
"""Measures change sets beside the same edit by `run_write`, for docs/performance.md. Needs Linux.

$TENON names the binary (default: target/release/tenon). An argument divides the sizes, for a quick try.
"""

import asyncio
import json
import multiprocessing
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter

from client import Client, serving
from run import RUNS, TENON, header, row

SCALE = int(sys.argv[1]) if len(sys.argv) > 1 else 1
UPDATES = 1000 // SCALE
MOST_WRITES = 10_000 // SCALE
CONNECTOR = """
tools:
  get_part: {operation: "GET /parts/{id}"}
  update_part: {operation: "PATCH /parts/{id}", input_mapping: {id: path.id, price: body.price}}
"""


def reprice(parts: int, price: int) -> str:
    return f"for (let id = 1; id <= {parts}; id++) await api.update_part({{id, price: {price}}})"


async def serve_parts(listener: socket.socket, delay: float) -> None:
    prices: dict[int, int] = {}

    async def converse(requests: asyncio.StreamReader, replies: asyncio.StreamWriter) -> None:
        while line := await requests.readline():
            headers = (await requests.readuntil(b"\r\n\r\n")).lower()
            number = int(line.split()[1].rsplit(b"/", 1)[1])
            if line.startswith(b"PATCH"):
                length = int(headers.split(b"content-length:")[1].split()[0])
                prices[number] = json.loads(await requests.readexactly(length))["price"]
            if delay:
                await asyncio.sleep(delay)
            part = {"id": number, "name": f"Part {number}", "price": prices.get(number, 0), "note": "x" * 500}
            body = json.dumps(part).encode()
            head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
            replies.write(head.encode() + body)

    await (await asyncio.start_server(converse, sock=listener)).serve_forever()


@contextmanager
def tenon(delay: float) -> Iterator[Client]:
    """A server for a mock API of its own, which takes `delay` seconds for each answer."""
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        fork = multiprocessing.get_context("fork")
        api = fork.Process(target=lambda: asyncio.run(serve_parts(listener, delay)))
        api.start()
        connector = Path(folder, "connector.yaml")
        connector.write_text(f"base_url: http://127.0.0.1:{listener.getsockname()[1]}{CONNECTOR}")
        try:
            with serving([TENON, "serve", str(connector), "--scripts", "on"]) as client:
                client.list_tools()
                yield client
        finally:
            api.kill()


def plan_and_apply(client: Client, parts: int, price: int) -> tuple[float, float]:
    started = perf_counter()
    plan = client.call("plan_changes", {"title": "Prices", "code": reprice(parts, price)})["plan"]
    planned = perf_counter()
    assert client.call("apply_changes", {"plan": plan})["made"] == parts
    return planned - started, perf_counter() - planned


def beside_a_script() -> None:
    header(f"{UPDATES:,} updates", "`run_write`", "Plan", "Apply", "Both, in times `run_write`")
    for label, delay in (("An API that answers at once", 0.0), ("One that takes 5 ms", 0.005)):
        runs = []
        with tenon(delay) as client:
            for run in range(RUNS):
                script = client.time_call("run_write", {"code": reprice(UPDATES, 2 * run + 1)})
                runs.append((script, *plan_and_apply(client, UPDATES, 2 * run + 2)))
        script, plan, apply = (median(times) for times in zip(*runs, strict=True))
        row(label, *(f"{time:.2f} s" for time in (script, plan, apply)), f"{(plan + apply) / script:.1f}")


def the_biggest_plan() -> None:
    header("The biggest plan", "Plan", "Apply", "Peak memory")
    with tenon(0) as client:
        times = (f"{time:.1f} s" for time in plan_and_apply(client, MOST_WRITES, 1))
        row(f"{MOST_WRITES:,} updates", *times, f"{client.memory_mib():.0f} MiB")


if __name__ == "__main__":
    beside_a_script()
    the_biggest_plan()
