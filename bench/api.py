"""The mock API, as a process of its own. It prints its port and serves until it is killed."""

import asyncio
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast


def reply(size: int) -> bytes:
    rows = [{"id": n, "name": f"item-{n:07}", "open": n % 2 == 0} for n in range(size // 48)]
    body = json.dumps({"total": len(rows), "items": rows}, separators=(",", ":")).encode()
    head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


SMALL, LARGE = reply(1_000), reply(1_000_000)


def spec() -> dict[str, Any]:
    responses = {"200": {"description": "ok"}}
    paths = {
        f"/{name}": {"get": {"operationId": name, "responses": responses}} for name in ("small", "large")
    }
    return {"openapi": "3.0.3", "info": {"title": "bench", "version": "1"}, "paths": paths}


class Connection(asyncio.Protocol):
    """Every request is a GET, so a blank line ends it."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.unread = b""

    def data_received(self, data: bytes) -> None:
        *requests, self.unread = (self.unread + data).split(b"\r\n\r\n")
        for request in requests:
            self.transport.write(LARGE if request.startswith(b"GET /large") else SMALL)


async def serve() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


@contextmanager
def running() -> Iterator[str]:
    """Starts the mock, and gives its URL."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as mock:
        assert mock.stdout
        try:
            yield f"http://127.0.0.1:{int(mock.stdout.readline())}"
        finally:
            mock.kill()


if __name__ == "__main__":
    asyncio.run(serve())
