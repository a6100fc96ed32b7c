"""The manual's tokens and passwords: its opening example, and its recipes against Gitea and Django."""

import os
import subprocess

import pytest

from support.gitea import ACCOUNT
from support.processes import PATIENCE, free_port, running
from support.recipes import blocks, recipe
from support.user import TENON


def test_the_opening_example_works_word_for_word(user):
    port = free_port()
    user.write("connector.yaml", blocks("yaml")[0].replace("8080", str(port)))
    (user.home / "tenon").symlink_to(TENON)
    env = user.env | {"PATH": f"{user.home}:{os.environ['PATH']}", "TMPDIR": str(user.home)}

    with running([TENON, "demo", "--keep-running", "--port", str(port)], port=port, env=env):
        commands = ["sh", "-ec", blocks("sh")[0]]
        said = subprocess.check_output(commands, cwd=user.home, env=env, text=True, timeout=PATIENCE)

    assert '"orderNo":"OD20240530001"' in said


@pytest.mark.parametrize("method", ["pat", "key", "forge", "basic"])
def test_gitea_takes_the_right_secret_and_a_wrong_one_leaves_it_in_place(user, gitea, method):
    whoami = {"include": {"operations": ["userGetCurrent"]}, "check": {"tool": "user_get_current"}}
    user.add("forge", gitea.connector(**whoami, **recipe(method, gitea.url)))
    right = f"{ACCOUNT}:{gitea.password}" if method == "basic" else gitea.token
    user.run("login", "--with-token", stdin=right)

    said = user.run("login", "--with-token", stdin=f"{right}0", status=1).stderr

    assert "not accepted" in said
    assert user.call("forge", "user_get_current")["login"] == ACCOUNT


@pytest.mark.parametrize("method", ["drf", "django"])
def test_django_takes_a_write_and_a_wrong_password_leaves_the_login_in_place(user, books, method):
    user.add("books", {"spec": books.spec_url, **recipe(method, books.url)})
    user.log_in("books", books.secrets)
    before = books.state()

    said = user.log_in("books", books.secrets | {"password": "a wrong guess"}, status=1)
    user.call("books", "customers_create", {"name": "苏州 & Co"})

    after = books.state()
    assert "the login was refused" in said
    assert "a wrong guess" not in said
    assert after["failed_logins"] == before["failed_logins"] + 1
    assert after["customers"] == [*before["customers"], "苏州 & Co"]


def test_an_ended_django_session_is_renewed_and_the_write_is_made_once(user, books):
    user.add("books", {"spec": books.spec_url, **recipe("django", books.url)})
    user.log_in("books", books.secrets)
    books.end_sessions()
    before = books.state()

    user.call("books", "customers_create", {"name": "Latecomer"})

    after = books.state()
    assert (after["sessions"], after["customers"]) == (1, [*before["customers"], "Latecomer"])


def test_the_form_passes_the_stricter_csrf_check_of_https(user, books):
    form = recipe("django", books.url.replace("http:", "https:"))
    # As a proxy that ends TLS tells Django.
    form["fixed"]["header.X-Forwarded-Proto"] = "https"
    user.add("books", {"spec": books.spec_url, **form})
    user.log_in("books", books.secrets)

    user.call("books", "customers_create", {"name": "Secure"})

    assert books.state()["customers"][-1] == "Secure"
