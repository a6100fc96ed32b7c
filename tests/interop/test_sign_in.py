"""The `browser` login: Tenon starts Chromium, and a person signs in there."""

import secrets
import shlex
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from support import drf, programs
from support.browser import LOOPBACK_ONLY
from support.gitea import ACCOUNT
from support.processes import PATIENCE, free_port, is_listening, wait_until
from support.recipes import recipe
from support.single_sign_on import running_company


@contextmanager
def signing_in(user, *command, status=0):
    """Gives the tab that `command` opens. The test reaches it by a port that the wrapper adds."""
    programs.apt("chromium")
    port = free_port()
    flags = shlex.join(["--headless", f"--remote-debugging-port={port}", *LOOPBACK_ONLY])
    wrapper = user.write("chromium", f'#!/bin/sh\nexec chromium {flags} "$@"\n')
    wrapper.chmod(0o700)
    user.env |= {"TENON_BROWSER": str(wrapper), "DISPLAY": ":0"}
    with user.start(*command) as tenon, sync_playwright() as playwright:
        wait_until(lambda: is_listening(port) or tenon.poll() is not None, "the browser")
        [context] = playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}").contexts
        page = context.pages[0] if context.pages else context.wait_for_event("page")
        page.set_default_timeout(PATIENCE * 1000)
        yield page, tenon
        assert tenon.wait(PATIENCE) == status, tenon.stderr.read()
    # An MCP client passes on neither.
    del user.env["TENON_BROWSER"], user.env["DISPLAY"]
    wait_until(lambda: not browser_is_running(user), "the browser to end")


def browser_is_running(user):
    listed = subprocess.check_output(["sh", "-c", "cat /proc/[0-9]*/cmdline 2>/dev/null; true"])
    return f"--user-data-dir={user.home}".encode() in listed


def submit(page, **fields):
    for name, value in fields.items():
        page.fill(f"[name={name}]", value)
    page.keyboard.press("Enter")


def reads(user, url, **paths):
    """A connector with a GET for each tool, the first of which is its check."""
    operations = {path: {"get": {"operationId": tool}} for tool, path in paths.items()}
    spec = {"openapi": "3.0.3", "info": {"title": "Reads", "version": "1"}, "paths": operations}
    check = {"tool": next(iter(paths))}
    return {"spec": str(user.write("spec.yaml", spec)), "base_url": url, "check": check}


def test_gitea_shows_a_private_repository_after_its_own_form(user, gitea):
    name = gitea.new_repository()
    connector = reads(user, gitea.url, unread="/notifications/new", repositories=f"/repo/search?q={name}")
    user.add("forge", connector | recipe("sso", gitea.url, url="/user/login"))

    with signing_in(user, "login", "forge") as (page, _):
        submit(page, user_name=ACCOUNT, password=gitea.password)

    assert name in str(user.call("forge", "repositories"))


def test_django_takes_a_write_with_its_csrf_token(user, books):
    form = recipe("sso", books.url, url="/api-auth/login/?next=/api/customers/?format=json")
    user.add("books", {"spec": books.spec_url, **form})

    with signing_in(user, "login", "books") as (page, tenon):
        submit(page, username=drf.ACCOUNT, password=books.password)
        page.wait_for_url("**/api/customers/*")
        print(file=tenon.stdin, flush=True)

    user.call("books", "customers_create", {"name": "By browser"})
    assert books.state()["customers"][-1] == "By browser"


@pytest.mark.parametrize("uses_a_header", [False, True])
def test_a_session_is_renewed_unseen_while_the_provider_knows_the_browser(user, uses_a_header):
    with running_company(uses_a_header=uses_a_header) as company:
        user.add("erp", reads(user, f"{company.erp_url}/api", me="/me"))
        with signing_in(user, "login", "erp", "--method", "browser") as (page, _):
            submit(page, password="any")

        company.session = secrets.token_hex()
        assert user.call("erp", "me") == {"user": "ann"}
        assert "provider" not in company.last_cookies

        company.session, company.provider_session = secrets.token_hex(), secrets.token_hex()
        assert user.failure("erp", "me")["code"] == "AUTH_REQUIRED"


def test_a_killed_tenon_leaves_no_browser(user):
    with running_company(uses_a_header=False) as company:
        user.add("erp", reads(user, f"{company.erp_url}/api", me="/me"))
        with signing_in(user, "login", "erp", "--method", "browser", status=-9) as (page, tenon):
            page.wait_for_selector("[name=password]")
            assert browser_is_running(user)
            tenon.kill()
