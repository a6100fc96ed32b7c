"""Tools compiled from the spec that Gitea serves, called against that Gitea."""

from support.gitea import ACCOUNT


def test_a_token_login_reaches_the_account(user, gitea):
    user.add("forge", {"spec": gitea.spec_url, "auth": {"pat": {"type": "token"}}})
    assert user.failure("forge", "user_get_current")["code"] == "AUTH_REQUIRED"

    user.run("login", "forge", "--with-token", stdin=gitea.token)

    assert user.call("forge", "user_get_current")["login"] == ACCOUNT
