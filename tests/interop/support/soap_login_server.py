"""Spyne services behind logins. Arguments: PORT USERNAME PASSWORD.

/soap wants a session header, which its `login` gives. /wsse wants a WS-Security UsernameToken.
"""

import base64
import logging
import secrets
import sys
from datetime import datetime
from typing import Any
from wsgiref.simple_server import make_server

from lxml import etree
from spyne import Application, ComplexModel, Fault, Integer, Service, Unicode, rpc
from spyne.protocol.soap import Soap11
from spyne.server.wsgi import WsgiApplication
from spyne.util.wsgi_wrapper import WsgiMounter
from zeep.wsse.username import UsernameToken

PORT, USERNAME, PASSWORD = sys.argv[1:]

sessions: set[str] = set()
nonces: set[str] = set()
wrong_passwords: list[str] = []


class SessionHeader(ComplexModel):
    __namespace__ = "urn:erp"
    sessionId = Unicode


class Sessions(Service):
    @rpc(Unicode, Unicode, _returns=Unicode)
    def login(context: Any, username: str, password: str) -> str:
        if (username, password) != (USERNAME, PASSWORD):
            wrong_passwords.append(password)
            raise Fault("Client.INVALID_LOGIN", "wrong name or password")
        session = secrets.token_hex()
        sessions.add(session)
        return session

    @rpc(_returns=Integer, _in_header=(SessionHeader,))
    def CountSessions(context: Any) -> int:
        if getattr(context.in_header, "sessionId", None) not in sessions:
            raise Fault("Client.INVALID_SESSION_ID", "the session has ended")
        return len(sessions)


class Secured(Service):
    @rpc(_returns=Unicode)
    def PasswordType(context: Any) -> str:
        token = context.in_document.find("{*}Header/{*}Security/{*}UsernameToken")
        if token is None or not is_right(token):
            wrong_passwords.append("")
            raise Fault("FailedAuthentication", "wrong name or password")
        return token.find("{*}Password").get("Type").partition("#")[2]


def is_right(token: etree.ElementBase) -> bool:
    """Whether zeep writes the same name and password, given the same nonce and time."""
    nonce, created = token.findtext("{*}Nonce"), token.findtext("{*}Created")
    if nonce in nonces:
        return False
    reference = UsernameToken(USERNAME, PASSWORD, use_digest=nonce is not None)
    if nonce:
        nonces.add(nonce)
        reference.nonce = base64.b64decode(nonce).decode()
        reference.created = datetime.fromisoformat(created)
        reference.zulu_timestamp = True
    envelope, _ = reference.apply(etree.Element("{http://schemas.xmlsoap.org/soap/envelope/}Envelope"), {})
    expected = envelope.find(".//{*}UsernameToken")
    return token.tag == expected.tag and all(
        token.findtext(part.tag) == part.text and token.find(part.tag).attrib == part.attrib
        for part in expected
    )


def report_wrong_passwords(environ: object, start_response: Any) -> list[bytes]:
    start_response("200 OK", [])
    return [str(len(wrong_passwords)).encode()]


def end_sessions(environ: object, start_response: Any) -> list[bytes]:
    sessions.clear()
    start_response("200 OK", [])
    return []


def application(service: type[Service]) -> WsgiApplication:
    protocols = {"in_protocol": Soap11(validator="lxml"), "out_protocol": Soap11()}
    return WsgiApplication(Application([service], "urn:erp", name=service.__name__, **protocols))


logging.disable()
routes = {
    "soap": application(Sessions),
    "wsse": application(Secured),
    "wrong-passwords": report_wrong_passwords,
    "end-sessions": end_sessions,
}
make_server("127.0.0.1", int(PORT), WsgiMounter(routes)).serve_forever()
