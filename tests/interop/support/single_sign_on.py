"""A small ERP and its identity provider, on two ports of one host."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

Answer = tuple[int, dict[str, str], str]
HTML = {"Content-Type": "text/html"}
JSON = {"Content-Type": "application/json"}
FORM = '<form action="/done"><input type="password" name="password"></form>'


@dataclass
class Company:
    """The ERP's session is a cookie, or with `uses_a_header` a token that its page sends."""

    uses_a_header: bool
    erp_url: str = ""
    provider_url: str = ""
    session: str = field(default_factory=secrets.token_hex)
    provider_session: str = field(default_factory=secrets.token_hex)
    last_cookies: str = ""

    def erp(self, request: BaseHTTPRequestHandler) -> Answer:
        self.last_cookies = request.headers.get("Cookie", "")
        is_known = self.session in self.last_cookies + request.headers.get("Authorization", "")
        if request.path == "/back" and self.uses_a_header:
            headers = json.dumps({"Authorization": f"Bearer {self.session}"})
            return 200, HTML, f"<script>fetch('/api/me', {{headers: {headers}}})</script>"
        if request.path == "/back":
            return 302, {"Location": "/", "Set-Cookie": f"sid={self.session}; HttpOnly"}, ""
        if request.path.startswith("/api"):
            return (200, JSON, '{"user": "ann"}') if is_known else (401, JSON, "{}")
        return (200, HTML, "Welcome") if is_known else (302, {"Location": self.provider_url}, "")

    def provider(self, request: BaseHTTPRequestHandler) -> Answer:
        back = {"Location": f"{self.erp_url}/back"}
        if request.path.startswith("/done"):
            # It has no end, so a browser would drop it on quitting.
            return 302, back | {"Set-Cookie": f"provider={self.provider_session}; HttpOnly"}, ""
        if request.path == "/" and self.provider_session in request.headers.get("Cookie", ""):
            return 302, back, ""
        return 200, HTML, FORM


@contextmanager
def running_company(*, uses_a_header: bool) -> Iterator[Company]:
    company = Company(uses_a_header)
    with _serving(company.erp) as company.erp_url, _serving(company.provider) as company.provider_url:
        yield company


@contextmanager
def _serving(answer: Callable[[BaseHTTPRequestHandler], Answer]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
