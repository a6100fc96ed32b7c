"""OAuth against oidc-provider, which ends a whole grant when a refresh token is used twice."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.browser import printed_address
from support.clients import python_client
from support.keys import new_key, pem
from support.oidc import CLIENT_SECRET
from support.processes import PATIENCE
from support.recipes import recipe

SUBJECT = "tester"


def add_connector(user, oidc, method, **changes):
    paths = {
        "/me": {"get": {"operationId": "person", "responses": {}}},
        "/test/service": {"get": {"operationId": "service", "responses": {}}},
    }
    spec = user.write(
        "spec.yaml", {"openapi": "3.0.3", "info": {"title": "Id", "version": "1"}, "paths": paths}
    )
    user.add("id", {"spec": spec.name, "base_url": oidc.url, **recipe(method, oidc.url, **changes)})


def add_for_a_person(user, oidc, flow):
    add_connector(user, oidc, flow, client_id="person")


def sign_in_and_consent(page):
    page.fill("[name=login]", SUBJECT)
    page.fill("[name=password]", "any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()


@pytest.fixture
def logged_in(user, oidc, page):
    add_for_a_person(user, oidc, "browser")
    with user.start("login", "--no-browser") as login:
        page.goto(printed_address(login))
        sign_in_and_consent(page)
        assert login.wait(PATIENCE) == 0, login.stderr.read()


def test_the_device_flow(user, oidc, page):
    add_for_a_person(user, oidc, "device")

    with user.start("login", "--no-browser") as login:
        page.goto(printed_address(login))
        assert page.inner_text("code") in login.stderr.readline()
        page.get_by_role("button", name="Continue").click()
        sign_in_and_consent(page)
        assert login.wait(PATIENCE) == 0, login.stderr.read()

    assert user.call("id", "person") == {"sub": SUBJECT}


def test_an_aborted_device_flow_ends_the_login(user, oidc, page):
    add_for_a_person(user, oidc, "device")

    with user.start("login", "--no-browser") as login:
        page.goto(printed_address(login))
        page.get_by_role("button", name="Abort").click()
        assert login.wait(PATIENCE) == 1
        assert "access_denied" in login.stderr.read()


@pytest.mark.parametrize(("client", "client_auth"), [("service-basic", "basic"), ("service-post", "body")])
def test_client_credentials_are_used_again_when_the_token_ends(user, oidc, client, client_auth):
    add_connector(user, oidc, "service", client_id=client, client_auth=client_auth)
    before = oidc.grants("client_credentials")

    user.run("login", "--with-secrets", stdin=f"client_secret={CLIENT_SECRET}\n")
    assert user.call("id", "service") == {"client": client, "scope": "api"}
    oidc.end_access_tokens()
    assert user.call("id", "service") == {"client": client, "scope": "api"}

    assert oidc.grants("client_credentials") == before + 2
    assert "revoked" in user.run("logout").stdout


def test_a_secret_in_the_environment_needs_no_login(user, oidc):
    add_connector(user, oidc, "service", client_id="service-basic")
    user.env["TENON_SECRET_ID_CLIENT_SECRET"] = CLIENT_SECRET

    assert user.call("id", "service")["client"] == "service-basic"


def test_a_wrong_secret_says_what_to_check(user, oidc):
    add_connector(user, oidc, "service", client_id="service-basic")

    said = user.run("login", "--with-secrets", stdin="client_secret=mistaken\n", status=1).stderr

    assert "invalid_client" in said
    assert "id and secret" in said
    assert "mistaken" not in said


def test_a_private_key_stands_in_for_the_secret_and_signs_anew_for_each_token(user, oidc):
    add_connector(user, oidc, "keyed_service", client_id="service-key")
    before = oidc.grants("client_credentials")

    user.log_in("id", {"private_key": pem(oidc.client_key)})
    oidc.end_access_tokens()

    assert user.call("id", "service") == {"client": "service-key", "scope": "api"}
    assert oidc.grants("client_credentials") == before + 2


def test_a_wrong_private_key_is_tried_once_and_leaves_the_old_login(user, oidc):
    add_connector(user, oidc, "keyed_service", client_id="service-key")
    user.log_in("id", {"private_key": pem(oidc.client_key)})
    before = oidc.refusals()

    said = user.log_in("id", {"private_key": pem(new_key())}, status=1)
    oidc.end_access_tokens()

    assert "invalid_client" in said
    assert user.call("id", "service")["client"] == "service-key"
    assert oidc.refusals() == before + 1


@pytest.mark.usefixtures("logged_in")
def test_logout_revokes_the_grant(user, oidc):
    before = oidc.live_refresh_tokens()

    user.run("logout")

    assert oidc.live_refresh_tokens() == before - 1
    assert user.failure("id", "person")["code"] == "AUTH_REQUIRED"


@pytest.mark.usefixtures("logged_in")
def test_twenty_servers_share_one_rotating_refresh_token(user, oidc):
    with ExitStack() as stack, ThreadPoolExecutor(20) as threads:
        clients = [stack.enter_context(python_client(user, "id")) for _ in range(20)]
        before = oidc.grants("refresh_token")
        # The first round leaves each server holding the token that the next round finds dead.
        for refreshes in range(5):
            assert list(threads.map(lambda client: client.call("person"), clients)) == [{"sub": SUBJECT}] * 20
            assert oidc.grants("refresh_token") == before + refreshes
            oidc.end_access_tokens()

    assert user.call("id", "person") == {"sub": SUBJECT}
