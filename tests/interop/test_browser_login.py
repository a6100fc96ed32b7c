"""Gitea's authorization-code flow, clicked through in Chromium."""

import json
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from support.browser import printed_address
from support.gitea import ACCOUNT, running_gitea
from support.processes import PATIENCE, wait_until


@pytest.fixture(scope="module")
def gitea():
    with running_gitea(oauth_token_seconds=6) as server:
        yield server


@pytest.fixture(autouse=True)
def forge(user, gitea):
    application = {
        "name": "Tenon",
        "confidential_client": False,
        "redirect_uris": ["http://127.0.0.1/callback"],
    }
    oauth = {
        "type": "oauth2",
        "flow": "browser",
        "issuer": gitea.url,
        "client_id": gitea.api("POST", "/user/applications/oauth2", application)["client_id"],
        "scopes": ["read:user"],
    }
    reads = {"operations": ["userGetCurrent", "notifyGetList"]}
    user.env["TENON_PROFILE"] = "web"
    user.add("forge", gitea.connector(auth={"pat": {"type": "token"}, "oauth": oauth}, include=reads))


def expiry(user):
    shown = json.loads(user.run("connector", "show", "forge", "--json").stdout)
    return datetime.fromisoformat(shown["login"]["expires_at"])


def test_login_opens_the_browser_and_then_renews_itself(user, gitea, page):
    opened = user.home / "opened"
    browser = user.write("browser", f'#!/bin/sh\necho "$1" > {opened}.part && mv {opened}.part {opened}\n')
    browser.chmod(0o700)
    user.env["BROWSER"] = str(browser)

    with user.start("login") as login:
        wait_until(opened.exists, "the browser to be opened")
        gitea.sign_in_and_press(page, opened.read_text().strip(), "Authorize")
        assert page.inner_text("h1") == "Logged in to forge"
        assert login.wait(PATIENCE) == 0
    page.screenshot(path=user.home / "logged-in.png")

    assert user.call("forge", "user_get_current")["login"] == ACCOUNT
    assert user.failure("forge", "notify_get_list")["code"] == "PERMISSION_DENIED"
    # Gitea takes a refresh token once, so the second round shows that the new one was stored.
    for _ in range(2):
        end = expiry(user)
        wait_until(lambda end=end: datetime.now(UTC) > end, "the access token to expire")
        assert user.call("forge", "user_get_current")["login"] == ACCOUNT
        assert expiry(user) > end


def test_denied_consent_is_explained_in_both_places(user, gitea, page):
    with user.start("login", "--no-browser") as login:
        gitea.sign_in_and_press(page, printed_address(login), "Cancel")
        assert "access was not granted" in page.inner_text("body")
        assert login.wait(PATIENCE) == 1
        assert "allow access" in login.stderr.read()
    page.screenshot(path=user.home / "denied.png")

    assert user.failure("forge", "user_get_current")["code"] == "AUTH_REQUIRED"


def test_a_stray_visit_is_ignored_and_the_providers_text_stays_text(user, page):
    markup = "<img src=x><b>no</b>"

    with user.start("login", "--no-browser") as login:
        asked = parse_qs(urlsplit(printed_address(login)).query)
        [callback], [state] = asked["redirect_uri"], asked["state"]
        page.goto(f"{callback}?code=stray&state=another")
        assert page.inner_text("h1") == "Not this login"
        page.goto(f"{callback}?{urlencode({'state': state, 'error': 'denied', 'error_description': markup})}")

    assert markup in page.inner_text("body")
    assert page.locator("img, b").count() == 0
