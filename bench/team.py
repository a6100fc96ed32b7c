#!/usr/bin/env python3
"""Measures `tenon serve --http` beside rmcp-openapi-server, and prints a table for docs/performance.md.

Needs Linux. $TENON names the binary (default: target/release/tenon) and $PEER the peer's, from
`cargo install rmcp-openapi-server --version 0.32.1 --locked`. With $TENON_STORE and $TENON_KEY set,
Tenon is measured on PostgreSQL too.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter

import api
from client import HELLO
from run import TENON, header, row

ROUNDS = 5
SECONDS = 3
TOKEN = "bench-token"


@dataclass
class Server:
    label: str
    port: int
    pid: int

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


class Caller:
    """One connection, with its own handshake. `quick_ack` hides a server's Nagle stall."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, quick_ack: bool) -> None:
        self.reader, self.writer, self.quick_ack = reader, writer, quick_ack
        self.last_id = 0
        self.head = (
            f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\n"
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
            f"MCP-Protocol-Version: {HELLO['protocolVersion']}\r\n"
        )

    async def shake_hands(self) -> None:
        headers, _ = await self.post({"id": 0, "method": "initialize", "params": HELLO})
        if session := headers.get("mcp-session-id"):
            self.head += f"Mcp-Session-Id: {session}\r\n"
        await self.post({"method": "notifications/initialized"})

    async def call(self) -> bool:
        self.last_id += 1
        params = {"name": "small", "arguments": {}}
        _, body = await self.post({"id": self.last_id, "method": "tools/call", "params": params})
        return b"item-0000019" in body and b'"isError":true' not in body

    async def post(self, message: dict[str, object]) -> tuple[dict[str, str], bytes]:
        text = json.dumps({"jsonrpc": "2.0", **message})
        self.writer.write(f"{self.head}Content-Length: {len(text)}\r\n\r\n{text}".encode())
        if self.quick_ack:
            self.writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().splitlines()
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
        if "transfer-encoding" in headers:
            body = b""
            while size := int(await self.reader.readline(), 16):
                body += (await self.reader.readexactly(size + 2))[:-2]
            await self.reader.readline()
            return headers, body
        return headers, await self.reader.readexactly(int(headers.get("content-length", 0)))


@dataclass
class Load:
    calls_a_second: float
    median_ms: float
    cpu_ms_a_call: float
    errors: int


async def load(server: Server, count: int, quick_ack: bool) -> Load:
    """`count` callers, each of which calls again as soon as it has its answer."""

    async def connect() -> Caller:
        caller = Caller(*await asyncio.open_connection("127.0.0.1", server.port), quick_ack)
        await caller.shake_hands()
        return caller

    async def keep_calling(caller: Caller) -> None:
        while (sent := perf_counter()) < started + SECONDS:
            outcomes.append(await caller.call())
            times.append(perf_counter() - sent)
        caller.writer.close()

    outcomes: list[bool] = []
    times: list[float] = []
    async with asyncio.timeout(120):
        callers = await asyncio.gather(*(connect() for _ in range(count)))
        started, cpu_before = perf_counter(), server.cpu_seconds()
        await asyncio.gather(*map(keep_calling, callers))
    seconds, cpu = perf_counter() - started, server.cpu_seconds() - cpu_before
    return Load(len(times) / seconds, median(times) * 1000, cpu / len(times) * 1000, outcomes.count(False))


@contextmanager
def started(label: str, command: list[str], env: dict[str, str]) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words, nowhere = [word.replace("{port}", str(port)) for word in command], subprocess.DEVNULL
    with subprocess.Popen(words, env=env, stdout=nowhere, stderr=nowhere) as process:
        try:
            while not is_listening(port):
                if process.poll() is not None:
                    sys.exit(f"failed: {words}")
            yield Server(label, port, process.pid)
        finally:
            process.kill()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def compare(servers: list[Server]) -> None:
    """The servers take turns, so that a change in the machine's load falls on each."""
    header("Callers", "Server", "Calls a second", "Median call", "CPU a call", "Errors", "Peak memory")
    for count, quick_ack in [(1, False), (1, True), (32, True), (500, True)]:
        rounds = [[asyncio.run(load(server, count, quick_ack)) for server in servers] for _ in range(ROUNDS)]
        for server, loads in zip(servers, zip(*rounds, strict=True), strict=True):
            row(
                count if quick_ack else f"{count}, delayed ACKs",
                server.label,
                f"{median(one.calls_a_second for one in loads):,.0f}",
                f"{median(one.median_ms for one in loads):.2f} ms",
                f"{median(one.cpu_ms_a_call for one in loads):.2f} ms",
                sum(one.errors for one in loads),
                f"{server.peak_mib():.0f} MiB",
            )


def main() -> None:
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        spec = Path(home, "api.json")
        spec.write_text(json.dumps(api.spec()))
        source = [str(spec), "--base-url", stack.enter_context(api.running())]
        tenon = [TENON, "serve", *source, "--http", "127.0.0.1:{port}"]
        peer = [os.environ.get("PEER", "rmcp-openapi-server"), *source, "--port", "{port}"]
        env = {"PATH": os.environ["PATH"], "HOME": home, "TENON_HTTP_TOKEN": TOKEN}
        store = {name: os.environ[name] for name in ("TENON_STORE", "TENON_KEY") if name in os.environ}
        servers = [started("Tenon", tenon, env), started("rmcp-openapi-server", peer, env)]
        if "TENON_STORE" in store:
            servers.append(started("Tenon on PostgreSQL", tenon, env | store))
        print(f"Load average before: {os.getloadavg()[0]:.1f}")
        compare([stack.enter_context(server) for server in servers])
        print(f"\nLoad average after: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
