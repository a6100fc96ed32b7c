"""The built-in connectors against their vendors' specs, and Gitea's against a real Gitea."""

import base64
import hashlib
import json
import os
from pathlib import Path

import pytest
import yaml

from support import programs
from support.browser import printed_address
from support.gitea import ACCOUNT
from support.processes import PATIENCE

CONNECTORS = Path(__file__).resolve().parents[2] / "connectors"
# Vendors' specs are not ours to keep. These are their names in the folder TENON_TEST_SPECS.
SPECS = {
    "figma": "figma.yaml",
    "notion": "notion.json",
    "sap-sales-orders": "erp-sap-s4-sales-order-odata2.json",
    "slack": "slack.swagger2.json",
    "yudao": "zh-yudao-ruoyi-springdoc.json",
}


def assert_builds_and_passes(user, name, spec):
    pin = yaml.safe_load((CONNECTORS / name / "connector.yaml").read_text()).get("spec")
    if isinstance(pin, dict):
        assert hashlib.sha256(spec.read_bytes()).hexdigest() == pin["sha256"]
    user.run("validate", name, "--strict", "--spec", spec)
    assert json.loads(user.run("test", name, "--spec", spec, "--json").stdout)["passed"] >= 5


@pytest.mark.skipif("TENON_TEST_SPECS" not in os.environ, reason="TENON_TEST_SPECS names no folder of specs")
@pytest.mark.parametrize("name", SPECS)
def test_a_connector_fits_its_spec(user, name):
    assert_builds_and_passes(user, name, Path(os.environ["TENON_TEST_SPECS"], SPECS[name]))


def test_github_fits_the_published_package(user):
    package = programs.npm("@octokit/openapi@24.0.0") / "node_modules/@octokit/openapi"
    assert_builds_and_passes(user, "github", package / "generated/api.github.com.json")


def test_gitea_fits_the_spec_that_it_serves(user, gitea):
    assert_builds_and_passes(user, "gitea", gitea.spec_url)


def test_each_gitea_tool_works_and_doctor_agrees(user, gitea):
    user.run("connector", "add", "gitea", "--set", f"url={gitea.url}")
    user.run("login", "gitea", "--with-token", stdin=gitea.token)
    repo = {"owner": ACCOUNT, "repo": gitea.new_repository()}
    guide = {"content": base64.b64encode("# 指南".encode()).decode()}
    gitea.api("POST", f"/repos/{ACCOUNT}/{repo['repo']}/contents/docs/guide.md", guide)

    label = user.call("gitea", "issue_create_label", repo | {"name": "bug", "color": "#ff0000"})
    late = {"title": "Late", "labels": [label["id"]], "assignees": [ACCOUNT]}
    issue = repo | {"number": user.call("gitea", "create_issue", repo | late)["number"]}
    user.call("gitea", "add_comment", issue | {"body": "By a day"})

    read_back = user.call("gitea", "get_issue", issue)
    assert read_back["comments"] == [{"author": ACCOUNT, "body": "By a day"}]
    assert (read_back["labels"], read_back["assignees"]) == (["bug"], [ACCOUNT])
    listed = user.call("gitea", "list_issues", repo)
    assert (listed["total"], listed["items"][0]["title"]) == (1, "Late")
    [found] = user.call("gitea", "search_repositories", {"query": repo["repo"]})["items"]
    assert found["open_issues"] == 1
    read = user.run("call", "gitea", "read_file", "--args", json.dumps(repo | {"path": "docs/guide.md"}))
    assert read.stdout == "# 指南\n"
    assert "`whoami` works" in user.run("doctor").stdout


def test_giteas_oauth_login_needs_only_a_client_id(user, gitea, page):
    application = {
        "name": "Tenon",
        "confidential_client": False,
        "redirect_uris": ["http://127.0.0.1/callback"],
    }
    client_id = gitea.api("POST", "/user/applications/oauth2", application)["client_id"]
    user.env |= {"TENON_PROFILE": "web", "TENON_SECRET_GITEA_CLIENT_ID": client_id}
    user.run("connector", "add", "gitea", "--set", f"url={gitea.url}")

    with user.start("login", "--no-browser") as login:
        gitea.sign_in_and_press(page, printed_address(login), "Authorize")
        assert login.wait(PATIENCE) == 0

    assert user.call("gitea", "whoami")["login"] == ACCOUNT
