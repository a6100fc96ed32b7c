"""The signatures of the manual's recipes, worked out again from what arrives."""

import base64
import hashlib
import hmac
import json
import time
from datetime import datetime
from typing import Any

from support.judges.server import ACCEPTED, REFUSED, Reply, Request
from support.processes import PATIENCE

APP_KEY = "app-4711"
SECRET = "s3cret & 密钥+/="


def in_header(request: Request) -> Reply:
    moment = request.headers["X-Time"]
    message = f"{request.method}{request.path}{moment}".encode() + request.body
    expected = base64.b64encode(hmac.digest(SECRET.encode(), message, "sha256")).decode()
    return ACCEPTED if request.headers["X-Sign"] == expected and _is_recent(int(moment)) else REFUSED


def in_query(request: Request) -> Reply:
    params = _params(request)
    signature = params.pop("sign")
    message = SECRET + "".join(name + value for name, value in sorted(params.items())) + SECRET
    is_signed = signature == hashlib.md5(message.encode()).hexdigest().upper()
    moment = datetime.fromisoformat(request.query["timestamp"] + "+08:00").timestamp()
    return ACCEPTED if is_signed and params["app_key"] == APP_KEY and _is_recent(moment) else REFUSED


def in_body(request: Request) -> Reply:
    params = _params(request)
    del params["sign"]
    message = "&".join(f"{name}={value}" for name, value in sorted(params.items()) if value)
    expected = hmac.digest(SECRET.encode(), message.encode(), "sha256").hex().upper()
    return ACCEPTED if request.fields["sign"] == expected and request.fields["nonce"] else REFUSED


def _params(request: Request) -> dict[str, str]:
    return {name: _as_text(value) for name, value in (request.query | request.fields).items()}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _is_recent(moment: float) -> bool:
    """Wide enough for any delay, and too narrow for a wrong unit or zone."""
    return abs(time.time() - moment) < PATIENCE
