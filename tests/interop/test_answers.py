"""Whole answers from bare specs: paging that nobody configured, an exact total, and a large file."""

import json
from decimal import Decimal
from hashlib import sha256
from pathlib import Path

import pytest

from support.clients import python_client
from support.gitea import ACCOUNT
from support.recipes import recipe

TITLES = [f"Issue {number:02}" for number in range(36)]


@pytest.fixture(scope="module")
def busy_repository(gitea):
    """It has more issues than Gitea's page of 30 holds."""
    name = gitea.new_repository()
    for title in TITLES:
        gitea.api("POST", f"/repos/{ACCOUNT}/{name}/issues", {"title": title})
    return {"owner": ACCOUNT, "repo": name}


@pytest.fixture
def forge(user, gitea):
    user.add("forge", gitea.connector())
    user.run("login", "forge", "--with-token", stdin=gitea.token)


@pytest.fixture
def ledger(user, books):
    user.add("books", {"spec": books.spec_url, **recipe("drf", books.url)})
    user.log_in("books", books.secrets)


@pytest.mark.usefixtures("forge")
def test_a_count_of_one_page_says_that_there_is_another(user, busy_repository, connect):
    with connect(user, "forge") as client:
        count, note = client.call_with_note(
            "call_read", name="issue_list_issues", arguments=busy_repository, select="length(@)"
        )

    assert count == 30
    assert note["page"].items() >= {"shown": 30, "total": 36, "next": {"page": 2}}.items()
    assert "all_pages" in note["page"]["hint"]


@pytest.mark.usefixtures("forge")
@pytest.mark.parametrize("size", [{}, {"limit": 7}], ids=["default", "small"])
def test_all_pages_gives_every_issue_once(user, busy_repository, size):
    with python_client(user, "forge") as client:
        whole = client.call(
            "call_read",
            name="issue_list_issues",
            arguments=busy_repository | size,
            all_pages=True,
            select="{total: total, titles: sort(items[].title)}",
        )

    assert whole == {"total": len(TITLES), "titles": TITLES}


@pytest.mark.usefixtures("ledger")
def test_a_page_in_an_envelope_says_how_many_there_are(user):
    with python_client(user, "books") as client:
        page, note = client.call_with_note("invoices_list", status="unpaid")

    assert len(page["results"]) == 100
    assert note["page"].items() >= {"shown": 100, "total": 3333, "next": {"page": 2}}.items()


@pytest.mark.usefixtures("ledger")
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        (
            "call_read",
            {
                "name": "invoices_list",
                "arguments": {"status": "unpaid"},
                "all_pages": True,
                "select": "sum(items[].to_number(amount))",
            },
        ),
        (
            "run_read",
            {"code": "return sum((await api.invoices_list.all({status: 'unpaid'})).map(i => i.amount))"},
        ),
    ],
    ids=["select", "script"],
)
def test_the_unpaid_total_of_34_pages_is_exact(user, books, tool, arguments):
    with python_client(user, "books", "--tools", "search") as client:
        [block] = client.call_tool(tool, arguments)["content"]

    assert json.loads(block["text"], parse_float=Decimal) == Decimal(books.state()["unpaid_total"])


@pytest.mark.usefixtures("ledger")
def test_20_megabytes_go_to_the_downloads_folder_and_overwrite_nothing(user, books, connect):
    earlier = user.write("downloads/report.pdf", "last month's")

    with connect(user, "books", "--downloads", str(earlier.parent)) as client:
        saved = client.call("report_retrieve")

    path = Path(saved["path"])
    assert (path.parent, saved["bytes"], saved["media_type"]) == (
        earlier.parent,
        20_000_009,
        "application/pdf",
    )
    assert sha256(path.read_bytes()).hexdigest() == books.state()["report_sha256"]
    assert earlier.read_text() == "last month's"


@pytest.mark.usefixtures("ledger")
def test_a_person_saves_the_same_file_by_name(user, books):
    user.run("call", "books", "report_retrieve", "-o", "may.pdf")

    assert sha256((user.home / "may.pdf").read_bytes()).hexdigest() == books.state()["report_sha256"]
