"""An HTTP server in the test's own process, which lets a function judge each request."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from ssl import SSLContext
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl, urlsplit

SPEC = Path(__file__).resolve().parents[2] / "specs/orders.yaml"


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: Message
    body: bytes
    # What a judge remembers between the requests of one connection.
    connection: dict[str, Any]

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query, keep_blank_values=True))

    @property
    def fields(self) -> dict[str, Any]:
        """Those of a JSON body or of a form."""
        match self.headers.get_content_type():
            case "application/json":
                return dict(json.loads(self.body))
            case "application/x-www-form-urlencoded":
                return dict(parse_qsl(self.body.decode(), keep_blank_values=True))
            case _:
                return {}


@dataclass(frozen=True)
class Reply:
    status: int
    body: object
    headers: dict[str, str] = field(default_factory=dict)
    # A wrong secret, as opposed to a step of a handshake or an ended token.
    is_refusal: bool = False


ACCEPTED = Reply(200, {"accepted": True})
REFUSED = Reply(401, {"message": "not accepted"}, is_refusal=True)

Judge = Callable[[Request], Reply]


@dataclass
class Court:
    """A running judge, and the record of its verdicts."""

    url: str
    accepted: list[Request] = field(default_factory=list)
    refused: list[Request] = field(default_factory=list)


def orders_connector(url: str) -> dict[str, object]:
    """A connector.yaml with no login, for the API that a judge guards."""
    return {"spec": str(SPEC), "base_url": url, "check": {"tool": "list_orders"}}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    judge: Judge
    court: Court


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def setup(self) -> None:
        super().setup()
        self.memory: dict[str, Any] = {}

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = f"http://{self.headers['Host']}{self.path}"
        request = Request(self.command, url, self.headers, body, self.memory)
        reply = self.server.judge(request)
        if reply is ACCEPTED:
            self.server.court.accepted.append(request)
        elif reply.is_refusal:
            self.server.court.refused.append(request)
        self._send(reply)

    do_POST = do_PUT = do_GET

    def _send(self, reply: Reply) -> None:
        content = json.dumps(reply.body).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@contextmanager
def sitting(judge: Judge, tls: SSLContext | None = None) -> Iterator[Court]:
    with _Server(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        scheme = "https" if tls else "http"
        server.judge, server.court = judge, Court(f"{scheme}://127.0.0.1:{server.server_port}")
        Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield server.court
        finally:
            server.shutdown()
