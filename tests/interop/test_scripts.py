"""Scripts against Gitea through the official clients, and a connector's own script against Django."""

import base64
import json

import pytest

from support.gitea import ACCOUNT
from support.recipes import recipe


@pytest.fixture
def repository(user, gitea):
    user.add("forge", gitea.connector())
    user.run("login", "forge", "--with-token", stdin=gitea.token)
    return gitea.new_repository()


def script_in(repository, code):
    return f"const where = {json.dumps({'owner': ACCOUNT, 'repo': repository})};\n{code}"


def open_issues(gitea, repository, titles):
    for title in titles:
        gitea.api("POST", f"/repos/{ACCOUNT}/{repository}/issues", {"title": title})


def test_a_script_joins_every_page_of_issues_with_their_comments(user, gitea, repository, connect):
    comments = {"Late": ["By a day", "By 两天"], "Lost": [], "Broken": ["In transit"]}
    open_issues(gitea, repository, comments)
    for number, bodies in enumerate(comments.values(), start=1):
        for body in bodies:
            gitea.api("POST", f"/repos/{ACCOUNT}/{repository}/issues/{number}/comments", {"body": body})
    join = """
        const issues = await api.issue_list_issues.all({...where, limit: 2});
        return Object.fromEntries(await Promise.all(issues.map(async issue => {
          const comments = await api.issue_get_comments({...where, index: issue.number});
          return [issue.title, comments.map(comment => comment.body)];
        })));
    """

    with connect(user, "forge") as client:
        assert client.tools()["run_read"]["annotations"]["readOnlyHint"]
        assert client.call("run_read", code=script_in(repository, join)) == comments


def test_a_bulk_edit_needs_run_write_and_each_edit_is_audited(user, gitea, repository, connect):
    open_issues(gitea, repository, ["Old 1", "New", "Old 2", "Old 3"])
    close_old = """
        const old = (await api.issue_list_issues.all(where)).filter(issue => issue.title.startsWith("Old"));
        for (const issue of old) await api.issue_edit_issue({...where, index: issue.number, state: "closed"});
        return old.length;
    """

    with connect(user, "forge") as client:
        refused = client.failure("run_read", code=script_in(repository, close_old))
        assert len(gitea.issue_titles(repository)) == 4
        closed = client.call("run_write", code=script_in(repository, close_old))

    assert refused["code"] == "SCRIPT_ERROR"
    assert "run_write" in json.dumps(refused)
    assert (closed, gitea.issue_titles(repository)) == (3, ["New"])
    records = json.loads(user.run("audit", "show", "--tool", "issue_edit_issue", "--json").stdout)["records"]
    assert [record["event"] for record in records if record.get("outcome") == "ok"] == ["call"] * 3


def test_a_script_edits_one_line_of_a_file(user, gitea, repository, connect):
    path = f"/repos/{ACCOUNT}/{repository}/contents/docs/价格.md"
    gitea.api("POST", path, {"content": base64.b64encode("# 价格 🧾\nBolt: 1.20\n".encode()).decode()})
    edit = """
        const place = {...where, filepath: "docs/价格.md"};
        const file = await api.repo_get_contents(place);
        const content = base64(text(file.content).replace("1.20", "1.35"));
        const done = await api.repo_update_file({...place, sha: file.sha, content, message: "Raise a price"});
        return {commit: done.commit.sha};
    """

    with connect(user, "forge") as client:
        done = client.call("run_write", code=script_in(repository, edit))

    stored = gitea.api("GET", path)
    assert base64.b64decode(stored["content"]).decode() == "# 价格 🧾\nBolt: 1.35\n"
    assert stored["last_commit_sha"] == done["commit"]


def test_a_script_that_fails_halfway_says_which_writes_happened(user, gitea, repository):
    code = 'for (const title of ["First", "", "Third"]) await api.issue_create_issue({...where, title});'

    error = user.failure("forge", "run_write", {"code": script_in(repository, code)})

    assert error["code"] == "SCRIPT_ERROR"
    assert len(error["completed_writes"]) == 1
    assert gitea.issue_titles(repository) == ["First"]


EXPORT_MONTH = {
    "description": "Export a month's invoices, and wait until that is done.",
    "inputs": {"month": {"type": "string"}},
    "uses": {"start": "POST /api/exports/", "check": "GET /api/exports/{id}/"},
    "script": """
        let job = await api.start({month: args.month});
        while (job.state !== "done") {
          await sleep(10);
          job = await api.check({id: job.id});
        }
        return job;
    """,
}


def test_a_connectors_script_starts_an_export_once_and_polls_it(user, books, connect):
    tools = {"export_month": EXPORT_MONTH}
    user.add("books", {"spec": books.spec_url, "tools": tools, **recipe("drf", books.url)})
    user.log_in("books", books.secrets)
    before = books.state()["exports"]

    with connect(user, "books") as client:
        assert not client.tools()["export_month"]["annotations"]["readOnlyHint"]
        job = client.call("export_month", month="2026-05")

    assert job["state"] == "done"
    assert books.state()["exports"] == [*before, {"id": job["id"], "month": "2026-05", "polls": 3}]
