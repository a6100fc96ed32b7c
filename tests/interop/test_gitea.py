"""Tools compiled from the spec that Gitea serves, called against that Gitea by the official clients."""

import base64
import secrets

import pytest

from support.gitea import ACCOUNT

ISSUES = "/repos/{owner}/{repo}/issues"


@pytest.fixture
def log_in(user, gitea):
    def log_in(**connector):
        user.add("forge", gitea.connector(**connector))
        user.run("login", "forge", "--with-token", stdin=gitea.token)

    return log_in


def test_a_repository_and_an_issue_are_created_and_read_back(user, gitea, log_in, connect):
    log_in()
    name, title = f"made-{secrets.token_hex(4)}", 'Ship "订单" & more'

    with connect(user, "forge", "--tools", "direct") as client:
        tools = client.tools()
        client.call("create_current_user_repo", name=name, private=True)
        number = client.call("issue_create_issue", owner=ACCOUNT, repo=name, title=title)["number"]
        repository = client.call("repo_get", owner=ACCOUNT, repo=name)
        issue = client.call("issue_get_issue", owner=ACCOUNT, repo=name, index=number)

    assert tools["repo_get"]["annotations"]["readOnlyHint"]
    assert tools["repo_delete"]["annotations"]["destructiveHint"]
    assert (repository["full_name"], repository["private"]) == (f"{ACCOUNT}/{name}", True)
    assert issue["title"] == title
    assert gitea.issue_titles(name) == [title]


def test_a_tool_is_found_by_search_and_then_called(user, gitea, log_in, connect):
    log_in()
    repository = gitea.new_repository()
    arguments = {"owner": ACCOUNT, "repo": repository, "title": "Found"}

    with connect(user, "forge") as client:
        found = client.call("search_tools", query="create an issue")["tools"]
        name = next(tool["name"] for tool in found if tool["operation"] == f"POST {ISSUES}")
        client.failure("call_read", name=name, arguments=arguments)
        client.call("call_write", name=name, arguments=arguments)

    assert gitea.issue_titles(repository) == ["Found"]


def test_a_running_server_picks_up_a_login_and_a_logout(user, gitea, connect):
    user.add("forge", gitea.connector(include={"operations": ["userGetCurrent"]}), "--profile", "cli")

    with connect(user, "forge", "--profile", "cli") as client:
        assert "tenon login forge --profile cli" in client.failure("user_get_current")["recovery_hint"]
        user.run("login", "forge", "--profile", "cli", "--with-token", stdin=gitea.token)
        assert client.call("user_get_current")["login"] == ACCOUNT
        user.run("logout", "forge", "--profile", "cli")
        assert client.failure("user_get_current")["code"] == "AUTH_REQUIRED"


def test_the_spec_alone_is_enough_to_log_in_with_a_token(user, gitea):
    user.run("connector", "add", "forge", "--spec", gitea.spec_url, "--profile", "cli")
    user.run("login", "--profile", "cli", "--with-token", stdin=gitea.token)

    assert user.call("forge", "user_get_current", {}, "--profile", "cli")["login"] == ACCOUNT


def test_refusals_get_their_codes(user, gitea, log_in):
    log_in()

    taken = user.failure("forge", "create_current_user_repo", {"name": gitea.new_repository()})
    missing = user.failure("forge", "repo_get", {"owner": ACCOUNT, "repo": "missing"})
    invalid = user.failure("forge", "create_current_user_repo", {"name": "not a name"})

    assert (taken["code"], taken["status"]) == ("CONFLICT", 409)
    assert (missing["code"], missing["status"]) == ("RESOURCE_NOT_FOUND", 404)
    assert (invalid["code"], invalid["status"]) == ("VALIDATION_ERROR", 422)


def test_an_upload_arrives_whole(user, gitea, log_in):
    log_in()
    repository, content = gitea.new_repository(), bytes(range(256))
    issues = ISSUES.format(owner=ACCOUNT, repo=repository)
    number = gitea.api("POST", issues, {"title": "Evidence"})["number"]

    upload = {"name": "bytes.zip", "attachment": base64.b64encode(content).decode()}
    where = {"owner": ACCOUNT, "repo": repository, "index": number}
    user.call("forge", "issue_create_issue_attachment", where | upload)

    [stored] = gitea.api("GET", f"{issues}/{number}/assets")
    assert (stored["name"], stored["size"]) == ("bytes.zip", len(content))


@pytest.mark.parametrize(("max_pages", "sizes"), [(1, [2, 2, 1]), (2, [4, 1])])
def test_paging_follows_the_link_header(user, gitea, log_in, max_pages, sizes):
    repository, titles = gitea.new_repository(), [f"Issue {number}" for number in range(5)]
    for title in titles:
        gitea.api("POST", ISSUES.format(owner=ACCOUNT, repo=repository), {"title": title})
    list_issues = {
        "operation": f"GET {ISSUES}",
        "fixed": {"path.owner": ACCOUNT, "query.limit": 2},
        "paginate": {"style": "link", "total": "to_number(header('x-total-count'))", "max_pages": max_pages},
        "output_mapping": {"title": "title"},
    }
    log_in(tools={"list_issues": list_issues})

    pages = [user.call("forge", "list_issues", {"repo": repository})]
    while cursor := pages[-1].get("next_cursor"):
        pages.append(user.call("forge", "list_issues", {"repo": repository, "cursor": cursor}))

    assert [len(page["items"]) for page in pages] == sizes
    assert {page["total"] for page in pages} == {len(titles)}
    assert sorted(item["title"] for page in pages for item in page["items"]) == titles


REPORT = {
    "inputs": {name: {"type": "string"} for name in ("repo", "title", "comment")},
    "steps": [
        {
            "id": "issue",
            "operation": f"POST {ISSUES}",
            "fixed": {"path.owner": ACCOUNT},
            "with": {"path.repo": "args.repo", "body.title": "args.title"},
        },
        {
            "id": "comment",
            "operation": f"POST {ISSUES}/{{index}}/comments",
            "fixed": {"path.owner": ACCOUNT},
            "with": {
                "path.repo": "args.repo",
                "path.index": "steps.issue.number",
                "body.body": "args.comment",
            },
        },
    ],
    "output_mapping": {"issue": "steps.issue.number", "comment": "steps.comment.id"},
    "output_schema": True,
}


def test_a_second_step_uses_what_the_first_one_made(user, gitea, log_in, connect):
    log_in(tools={"report": REPORT})
    repository = gitea.new_repository()

    with connect(user, "forge") as client:
        # Once it has listed a tool, a client holds its results to the output schema.
        assert client.tools()["report"]["outputSchema"]
        made = client.call("report", repo=repository, title="Late", comment="By two days")

    [comment] = gitea.api("GET", f"/repos/{ACCOUNT}/{repository}/issues/{made['issue']}/comments")
    assert (comment["id"], comment["body"]) == (made["comment"], "By two days")


def test_a_failed_second_step_reports_that_the_first_one_happened(user, gitea, log_in):
    log_in(tools={"report": REPORT})
    repository = gitea.new_repository()

    error = user.failure("forge", "report", {"repo": repository, "title": "Late", "comment": ""})

    assert (error["status"], error["completed_steps"]) == (422, ["issue"])
    assert gitea.issue_titles(repository) == ["Late"]
