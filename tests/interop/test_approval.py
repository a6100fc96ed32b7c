"""A write to Gitea that a person must approve, in the client or at a terminal."""

import json
import os
import pty
import subprocess

import pytest

from support.gitea import ACCOUNT
from support.processes import PATIENCE
from support.user import TENON

TITLE = "Needs a yes"


@pytest.fixture
def issue(user, gitea):
    """The arguments of `issue_create_issue`, which the user's role must have approved."""
    user.add("forge", gitea.connector(include={"operations": ["issueCreateIssue"]}))
    user.run("login", "forge", "--with-token", stdin=gitea.token)
    policy = {"default_role": "support", "roles": {"support": {"approve": ["forge:effect=write"]}}}
    user.write(".tenon/profiles/default/policy.yaml", policy)
    return {"owner": ACCOUNT, "repo": gitea.new_repository(), "title": TITLE}


def audited_answers(user):
    user.run("audit", "verify")
    records = json.loads(user.run("audit", "show", "--json").stdout)["records"]
    return [record["outcome"] for record in records if record["event"] == "approval"]


def approve_at_a_terminal(user, approval_id, typed):
    """Gives the exit status of `tenon approve`, and the screen at the moment that it asked."""
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with (
        subprocess.Popen([TENON, "approve", approval_id], env=user.env, **streams) as process,
        open(keyboard, "r+b", buffering=0) as person,
    ):
        os.close(terminal)
        screen = b""
        while b"Allow it once?" not in screen:
            screen += person.read(4096)
        person.write(typed)
        return process.wait(PATIENCE), screen.decode()


def test_the_client_approves_each_write(user, gitea, issue, connect):
    with connect(user, "forge", answer="accept") as client:
        client.call("issue_create_issue", **issue)
        assert gitea.issue_titles(issue["repo"]) == [TITLE]
        client.call("issue_create_issue", **issue)

    assert len(client.questions) == 2
    assert f"POST {gitea.url}/api/v1/repos/{ACCOUNT}/{issue['repo']}/issues" in client.questions[0]
    assert TITLE in client.questions[0]
    assert gitea.token not in client.questions[0]
    assert audited_answers(user) == ["approved in the client"] * 2


def test_the_client_declines(user, gitea, issue, connect):
    with connect(user, "forge", answer="decline") as client:
        assert client.failure("issue_create_issue", **issue)["code"] == "PERMISSION_DENIED"

    assert gitea.issue_titles(issue["repo"]) == []
    assert audited_answers(user) == ["declined in the client"]


def test_a_client_that_cannot_ask_gets_one_approval_from_a_terminal(user, gitea, issue, connect):
    with connect(user, "forge") as client:
        waiting = client.failure("issue_create_issue", **issue)
        status, screen = approve_at_a_terminal(user, waiting["approval_id"], b"y\n")
        assert status == 0
        assert TITLE in screen
        assert gitea.issue_titles(issue["repo"]) == []

        changed = client.failure("issue_create_issue", **issue | {"title": "Something else"})
        client.call("issue_create_issue", **issue)
        again = client.failure("issue_create_issue", **issue)

    assert {error["code"] for error in (waiting, changed, again)} == {"APPROVAL_REQUIRED"}
    assert gitea.issue_titles(issue["repo"]) == [TITLE]
    assert audited_answers(user) == ["approved at a terminal"]


@pytest.mark.parametrize("typed", [b"n\n", b"\n", b"\x04"], ids=["no", "enter", "end-of-input"])
def test_anything_but_yes_declines_at_a_terminal(user, gitea, issue, typed):
    waiting = user.failure("forge", "issue_create_issue", issue)

    status, _ = approve_at_a_terminal(user, waiting["approval_id"], typed)

    assert status == 1
    assert user.failure("forge", "issue_create_issue", issue)["code"] == "APPROVAL_REQUIRED"
    assert gitea.issue_titles(issue["repo"]) == []


def test_a_pipe_cannot_approve(user, issue):
    waiting = user.failure("forge", "issue_create_issue", issue)

    assert "terminal" in user.run("approve", waiting["approval_id"], stdin="y\n", status=1).stderr
    assert user.failure("forge", "issue_create_issue", issue)["code"] == "APPROVAL_REQUIRED"
