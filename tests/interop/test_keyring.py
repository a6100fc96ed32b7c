"""The profile's key in gnome-keyring: unlocked, locked and absent."""

import pytest

from support.gitea import ACCOUNT
from support.keyring import running_desktop


@pytest.fixture
def desktop(user, gitea):
    user.add("forge", gitea.connector(include={"operations": ["userGetCurrent"]}))
    with running_desktop() as desktop:
        user.env["DBUS_SESSION_BUS_ADDRESS"] = desktop.bus
        yield desktop


def log_in(user, gitea, status=0):
    return user.run("login", "forge", "--with-token", stdin=gitea.token, status=status).stderr


def stored(user):
    """The profile's files, apart from its audit log and its empty locks."""
    files = (path for path in (user.home / ".tenon").rglob("*") if path.is_file() and path.stat().st_size)
    return {path.name: path.read_bytes() for path in files if "audit" not in path.parts}


def test_the_key_is_in_the_keyring_and_no_secret_is_on_disk(user, gitea, desktop):
    with desktop.keyring():
        log_in(user, gitea)
        assert user.call("forge", "user_get_current")["login"] == ACCOUNT

        [key] = desktop.secrets("tenon")
        on_disk = b"".join(stored(user).values())
        assert key.encode() not in on_disk
        assert gitea.token.encode() not in on_disk

        user.run("logout", "--forget-key")
        assert desktop.secrets("tenon") == []


def test_a_server_with_a_stripped_environment_finds_the_keyring(user, gitea, desktop, connect):
    with desktop.keyring():
        log_in(user, gitea)
        with connect(user, "forge") as client:
            assert client.call("user_get_current")["login"] == ACCOUNT
            desktop.lock()
            # The key is read once, so a screen lock does not stop a running server.
            assert client.call("user_get_current")["login"] == ACCOUNT


def test_a_server_that_started_before_the_first_login_finds_the_keyring(user, gitea, desktop, connect):
    with desktop.keyring(), connect(user, "forge") as client:
        assert client.failure("user_get_current")["code"] == "AUTH_REQUIRED"
        log_in(user, gitea)
        assert client.call("user_get_current")["login"] == ACCOUNT


def test_a_locked_keyring_is_reported_and_nothing_is_overwritten(user, gitea, desktop):
    with desktop.keyring():
        log_in(user, gitea)
        files, keys = stored(user), desktop.secrets("tenon")
        desktop.lock()

        assert "locked" in user.failure("forge", "user_get_current")["message"]
        assert "locked" in log_in(user, gitea, status=1)

    with desktop.keyring():
        assert (stored(user), desktop.secrets("tenon")) == (files, keys)
        assert user.call("forge", "user_get_current")["login"] == ACCOUNT


def test_a_running_server_recovers_once_the_keyring_is_unlocked(user, gitea, desktop, connect):
    with desktop.keyring():
        log_in(user, gitea)

    with connect(user, "forge") as client:
        with desktop.keyring():
            desktop.lock()
            assert "locked" in client.failure("user_get_current")["message"]
        with desktop.keyring():
            assert client.call("user_get_current")["login"] == ACCOUNT


def test_a_first_login_does_not_go_around_a_locked_keyring(user, gitea, desktop):
    before = stored(user)

    with desktop.keyring():
        desktop.lock()
        assert "locked" in log_in(user, gitea, status=1)

    assert stored(user) == before


def test_without_a_keyring_the_key_is_an_owner_only_file(user, gitea, desktop, connect):
    assert "key file" in log_in(user, gitea)
    assert (user.home / ".tenon/profiles/default/key").stat().st_mode & 0o777 == 0o600

    # The profile keeps to its choice when a keyring turns up.
    with desktop.keyring(), connect(user, "forge") as client:
        assert client.call("user_get_current")["login"] == ACCOUNT


def test_a_keyring_that_has_gone_is_reported_until_it_is_back(user, gitea, desktop, connect):
    with desktop.keyring():
        log_in(user, gitea)
    before = stored(user)

    with connect(user, "forge") as client:
        assert "cannot be reached" in client.failure("user_get_current")["message"]
        assert "cannot be reached" in log_in(user, gitea, status=1)
        assert stored(user) == before
        with desktop.keyring():
            assert client.call("user_get_current")["login"] == ACCOUNT
