"""NTLM, as pyspnego verifies it. A handshake that changes connection halfway fails."""

import base64
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from ssl import SSLContext
from typing import Literal
from unittest.mock import patch

import spnego
from spnego.channel_bindings import GssChannelBindings
from spnego.exceptions import SpnegoError

from support.judges.server import ACCEPTED, REFUSED, Court, Reply, Request, sitting

Scheme = Literal["NTLM", "Negotiate"]

SECRETS = {"username": "CORP\\alice", "password": "wonder länd"}


@contextmanager
def sitting_ntlm(scheme: Scheme, tls: SSLContext | None = None, channel: bytes = b"") -> Iterator[Court]:
    """A server that offers `scheme` and no other. Over `tls`, it demands a binding to that `channel`."""
    with tempfile.NamedTemporaryFile() as accounts, patch.dict(os.environ, NTLM_USER_FILE=accounts.name):
        change_password(SECRETS["password"])
        with sitting(partial(_judge, scheme, channel), tls) as court:
            yield court


def change_password(password: str) -> None:
    Path(os.environ["NTLM_USER_FILE"]).write_text(f"CORP:alice:{password}\n", encoding="utf-8")


def _judge(scheme: Scheme, channel: bytes, request: Request) -> Reply:
    offer = Reply(401, {}, {"WWW-Authenticate": scheme})
    used, _, token = request.headers.get("Authorization", "").partition(" ")
    if used != scheme:
        return offer
    context = request.connection.pop("handshake", None) or _new_context(scheme, channel)
    try:
        challenge = context.step(base64.b64decode(token))
    except SpnegoError:
        return replace(REFUSED, headers=offer.headers)
    if context.complete:
        return ACCEPTED
    request.connection["handshake"] = context
    return Reply(401, {}, {"WWW-Authenticate": f"{scheme} {base64.b64encode(challenge).decode()}"})


def _new_context(scheme: Scheme, channel: bytes) -> spnego.ContextProxy:
    """The options pick pyspnego's own code over any of the system's."""
    options = spnego.NegotiateOptions
    own_code = options.use_ntlm if scheme == "NTLM" else options.use_negotiate
    bindings = GssChannelBindings(application_data=channel) if channel else None
    return spnego.server(protocol=scheme.lower(), options=own_code, channel_bindings=bindings)
