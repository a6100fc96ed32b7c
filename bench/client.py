"""A blocking MCP client that does as little as it can, so that the server is what is timed."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import IO, Any

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


class Client:
    def __init__(self, pid: int, requests: IO[bytes], answers: IO[bytes]) -> None:
        self.pid, self.requests, self.answers = pid, requests, answers
        self.last_id = 0

    def send(self, method: str, params: dict[str, Any]) -> None:
        self.last_id += 1
        identity = {} if method.startswith("notifications/") else {"id": self.last_id}
        message = {"jsonrpc": "2.0", **identity, "method": method, "params": params}
        self.requests.write(json.dumps(message).encode() + b"\n")
        self.requests.flush()

    def receive(self) -> bytes:
        line = self.answers.readline()
        if b'"result"' not in line[:60] or b'"isError":true' in line[-80:]:
            raise RuntimeError(f"the server failed: {line[:300]!r}")
        return line

    def list_tools(self) -> int:
        """Shakes hands, reads every page, and gives the number of tools."""
        self.send("initialize", HELLO)
        self.receive()
        self.send("notifications/initialized", {})
        count, cursor = 0, None
        while True:
            self.send("tools/list", {"cursor": cursor} if cursor else {})
            page = json.loads(self.receive())["result"]
            count, cursor = count + len(page["tools"]), page.get("nextCursor")
            if not cursor:
                return count

    def call(self, tool: str, arguments: dict[str, Any]) -> Any:
        """The first block of the result, as JSON."""
        self.send("tools/call", {"name": tool, "arguments": arguments})
        return json.loads(json.loads(self.receive())["result"]["content"][0]["text"])

    def time_call(self, tool: str, arguments: dict[str, Any] | None = None) -> float:
        started = perf_counter()
        self.send("tools/call", {"name": tool, "arguments": arguments or {}})
        self.receive()
        return perf_counter() - started

    def calls_a_second(self, tool: str, calls: int, in_flight: int = 32) -> float:
        started = perf_counter()
        for index in range(calls + in_flight):
            if index >= in_flight:
                self.receive()
            if index < calls:
                self.send("tools/call", {"name": tool, "arguments": {}})
        return calls / (perf_counter() - started)

    def finish(self) -> None:
        """Ends the input, and waits for the server to leave by itself."""
        self.requests.close()
        self.answers.read()

    def memory_mib(self, field: str = "VmHWM") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        """What all the server's threads have used so far, those that have ended included."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(command: list[str]) -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "TENON_TOKEN": "bench-token"}
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, env=env) as server:
            assert server.stdin and server.stdout
            try:
                yield Client(server.pid, server.stdin, server.stdout)
            finally:
                server.kill()
