#!/usr/bin/env python3
"""Measures SOAP beside zeep, and prints a table for docs/performance.md. Needs Linux and zeep.

    bench/soap.py WSDL [--operation NAME --arguments JSON --reply FILE]

The defaults call `get` of NetSuite's WSDL. The WSDL and its schemas must be files: nothing is
downloaded, and each call goes to a mock on loopback. $TENON names the binary (default:
target/release/tenon).
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from typing import Any

import zeep  # type: ignore[import-not-found,unused-ignore]

from client import serving

TENON = os.environ.get("TENON", str(Path(__file__).resolve().parent.parent / "target/release/tenon"))
LOADS = 5
WARM_UP = 20
CALLS = 500

NETSUITE_ARGUMENTS = {"baseRef": {"xsi_type": "RecordRef", "internalId": "42", "type": "customer"}}
NETSUITE_REPLY = """<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"
  xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><e:Body>
<getResponse xmlns="urn:messages_2019_2.platform.webservices.netsuite.com"
  xmlns:c="urn:core_2019_2.platform.webservices.netsuite.com"
  xmlns:r="urn:relationships_2019_2.lists.webservices.netsuite.com"><readResponse>
<c:status isSuccess="true"/><record i:type="r:Customer" internalId="42">
<r:entityId>C-42</r:entityId><r:isPerson>false</r:isPerson><r:companyName>R&amp;D Ltd</r:companyName>
<r:phone>555 0100</r:phone><r:email>office@example.com</r:email><r:isInactive>false</r:isInactive>
<r:dateCreated>2030-01-31T09:00:00Z</r:dateCreated><r:creditLimit>2500.5</r:creditLimit>
</record></readResponse></getResponse></e:Body></e:Envelope>"""


class FilesOnly(zeep.Transport):  # type: ignore[misc,unused-ignore]
    def _load_remote_data(self, url: str) -> bytes:
        raise SystemExit(f"the WSDL imports {url}; save that file beside it, and name it there")


@contextmanager
def answering(reply: bytes) -> Iterator[str]:
    """Starts a mock that gives every request the same reply, and gives its URL."""
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/xml\r\nContent-Length: {len(reply)}\r\n\r\n"

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(head.encode() + reply)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def seconds_to_run(work: Callable[[], object]) -> float:
    times = []
    for _ in range(LOADS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def cpu_for_a_call(call: Callable[[], object], cpu_seconds: Callable[[], float]) -> float:
    for _ in range(WARM_UP):
        call()
    before = cpu_seconds()
    for _ in range(CALLS):
        call()
    return (cpu_seconds() - before) / CALLS


def process_cpu(pid: int) -> float:
    """The time that all of a process's threads have run."""
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def tenon_call(bundle: str, url: str, operation: str, arguments: Any) -> float:
    listed = subprocess.check_output([TENON, "tools", bundle], text=True)
    rows = [line.split("\t") for line in listed.splitlines()]
    tool = next(row[0] for row in rows if row[2] == operation)
    with serving([TENON, "serve", bundle, "--tools", "direct", "--base-url", url]) as client:
        client.list_tools()

        def call() -> None:
            client.send("tools/call", {"name": tool, "arguments": arguments})
            client.receive()

        return cpu_for_a_call(call, lambda: process_cpu(client.pid))


def for_zeep(client: Any, value: Any) -> Any:
    """zeep takes an object of a type where Tenon takes `xsi_type`."""
    if isinstance(value, list):
        return [for_zeep(client, item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: for_zeep(client, item) for key, item in value.items() if key != "xsi_type"}
    if "xsi_type" not in value:
        return fields
    return next(kind for kind in client.wsdl.types.types if kind.name == value["xsi_type"])(**fields)


def zeep_call(client: Any, url: str, operation: str, arguments: Any) -> float:
    client.transport.session.trust_env = False
    call = client.create_service(next(iter(client.wsdl.bindings)), url)[operation]
    values = for_zeep(client, arguments)
    # The mock runs in other threads, so this one's time is zeep's alone.
    return cpu_for_a_call(lambda: call(**values), time.thread_time)


def row(measure: str, tenon_seconds: float, zeep_seconds: float) -> None:
    ratio = zeep_seconds / tenon_seconds
    print(f"| {measure} | {tenon_seconds * 1000:.2f} ms | {zeep_seconds * 1000:.2f} ms | {ratio:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wsdl")
    parser.add_argument("--operation", default="get")
    parser.add_argument("--arguments", type=json.loads, default=NETSUITE_ARGUMENTS)
    parser.add_argument("--reply", type=Path, help="a file with the envelope that the mock answers")
    given = parser.parse_args()
    reply = given.reply.read_bytes() if given.reply else NETSUITE_REPLY.encode()

    def load() -> Any:
        return zeep.Client(given.wsdl, transport=FilesOnly())

    print(f"| | Tenon | zeep {zeep.__version__} | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, answering(reply) as url:
        bundle = f"{folder}/soap.tenon"
        build = [TENON, "build", given.wsdl, "-o", bundle]
        compiling = seconds_to_run(lambda: subprocess.run(build, check=True, capture_output=True))
        row("Compile or load the WSDL", compiling, seconds_to_run(load))
        theirs = zeep_call(load(), url, given.operation, given.arguments)
        # A write costs more, since its audit record is on the disk before it is sent.
        for effect in ("read", "write"):
            connector = Path(folder, "connector.yaml")
            settings = {"spec": os.path.abspath(given.wsdl), "effects": {effect: [given.operation]}}
            connector.write_text(json.dumps(settings))
            subprocess.run([TENON, "build", connector, "-o", bundle], check=True, capture_output=True)
            ours = tenon_call(bundle, url, given.operation, given.arguments)
            row(f"CPU for one call, as a {effect}", ours, theirs)


if __name__ == "__main__":
    main()
