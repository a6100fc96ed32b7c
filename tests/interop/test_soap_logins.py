"""The manual's SOAP logins against Spyne: a WS-Security UsernameToken, and a session header."""

from collections.abc import Iterator
from pathlib import Path

import httpx2
import pytest

from support import programs
from support.processes import PATIENCE, free_port, running
from support.recipes import recipe

SECRETS = {"username": "R&D", "password": "<open> & 'sésame'"}
WRONG = SECRETS | {"password": "a wrong guess"}


@pytest.fixture
def spyne() -> Iterator[str]:
    script, port = Path(__file__).parent / "support/soap_login_server.py", free_port()
    with running(
        [programs.pinned("spyne") / "python", "-P", script, str(port), *SECRETS.values()], port=port
    ):
        yield f"http://127.0.0.1:{port}"


def ask(url):
    return httpx2.get(url, timeout=PATIENCE, trust_env=False).raise_for_status().text


def add(user, wsdl, check, login):
    user.add("erp", {"spec": wsdl, "effects": {"read": ["*"]}, "check": {"tool": check}, **login})


@pytest.mark.parametrize(("kind", "named"), [("digest", "PasswordDigest"), ("text", "PasswordText")])
def test_a_username_token_is_zeeps_and_a_wrong_one_leaves_the_old_login(user, spyne, kind, named):
    add(user, f"{spyne}/wsse?wsdl", "password_type", recipe("wsse", spyne, password_type=kind))
    user.log_in("erp", SECRETS)

    said = user.log_in("erp", WRONG, status=1)

    assert "wrong name or password" in said
    assert user.call("erp", "password_type") == {"PasswordTypeResult": named}
    assert ask(f"{spyne}/wrong-passwords") == "1"


def test_a_session_header_is_hidden_and_is_renewed_after_its_fault(user, spyne):
    add(user, f"{spyne}/soap?wsdl", "count_sessions", recipe("soap_session", spyne))
    user.log_in("erp", SECRETS)

    ask(f"{spyne}/end-sessions")

    assert user.call("erp", "count_sessions") == {"CountSessionsResult": 1}
    assert "sessionId" not in user.run("tools", "erp", "--json").stdout


def test_a_wrong_password_for_a_session_is_tried_once_and_leaves_the_old_login(user, spyne):
    add(user, f"{spyne}/soap?wsdl", "count_sessions", recipe("soap_session", spyne))
    user.log_in("erp", SECRETS)

    said = user.log_in("erp", WRONG, status=1)

    assert "wrong name or password" in said
    assert user.call("erp", "count_sessions") == {"CountSessionsResult": 1}
    assert ask(f"{spyne}/wrong-passwords") == "1"
