"""Change sets against a real Gitea: from a client, from PostgreSQL, and on the review page in Chromium."""

import json
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from support.gitea import ACCOUNT
from support.postgres import running_postgres
from support.processes import PATIENCE, wait_until

NAMES = ["bug", "<b>feature</b>", "question"]


@pytest.fixture
def repository(gitea):
    name = gitea.new_repository()
    for label in NAMES:
        gitea.api("POST", f"/repos/{ACCOUNT}/{name}/labels", {"name": label, "color": "#111111"})
    return name


def log_in(user, gitea):
    user.add("forge", gitea.connector())
    user.run("login", "forge", "--with-token", stdin=gitea.token)


def colours(gitea, repository):
    labels = gitea.api("GET", f"/repos/{ACCOUNT}/{repository}/labels")
    return {label["name"]: label["color"] for label in labels}


def recolouring(repository):
    code = f"""const where = {json.dumps({"owner": ACCOUNT, "repo": repository})};
        for (const label of await api.issue_list_labels.all(where))
          await api.issue_edit_label({{...where, id: label.id, color: '00aabb'}});
        await api.issue_create_label({{...where, name: 'new', color: '00aabb'}})"""
    return {"title": "New colours", "code": code}


BEFORE = dict.fromkeys(NAMES, "111111")
AFTER = dict.fromkeys([*NAMES, "new"], "00aabb")


def test_a_plan_is_applied_and_undone(user, gitea, repository, connect):
    log_in(user, gitea)

    with connect(user, "forge") as client:
        planned = client.call("plan_changes", **recolouring(repository))
        assert planned["changes"][0]["fields"] == {"color": {"old": "111111", "new": "00aabb"}}
        assert (planned["cannot_undo"], colours(gitea, repository)) == ([], BEFORE)

        client.call("apply_changes", plan=planned["plan"])
        assert colours(gitea, repository) == AFTER

        client.call("apply_changes", plan=client.call("plan_changes", undo=planned["plan"])["plan"])
        assert colours(gitea, repository) == BEFORE


def test_processes_that_share_postgresql_send_each_write_once(user, gitea, repository):
    with running_postgres("SELECT") as database:
        user.env |= {"TENON_STORE": database, "TENON_KEY": "the company's key"}
        log_in(user, gitea)
        where = json.dumps({"owner": ACCOUNT, "repo": repository})
        create = f"api.issue_create_issue({{...{where}, title: `No. ${{n}}`}})"
        code = f"for (let n = 0; n < 5; n++) await {create}"
        plan = user.call("forge", "plan_changes", {"title": "Issues", "code": code})["plan"]

        with user.start("changes", "apply", plan) as one, user.start("changes", "apply", plan) as other:
            assert (one.wait(PATIENCE), other.wait(PATIENCE)) == (0, 0)

        assert user.call("forge", "list_changes")["plans"][0]["state"] == "applied"
    assert sorted(gitea.issue_titles(repository)) == [f"No. {number}" for number in range(5)]


@contextmanager
def review_link(user, *words):
    opened = user.write("opened", "")
    browser = user.write("browser", f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o755)
    user.env["BROWSER"] = str(browser)
    with user.start("review", *words):
        wait_until(lambda: opened.read_text().endswith("\n"), "the browser to open")
        yield opened.read_text().strip()


def test_a_person_approves_and_undoes_with_the_keyboard_alone(user, gitea, repository, page):
    log_in(user, gitea)
    user.set_role(allow=["*"], approve=["forge:effect=write"])
    plan = user.call("forge", "plan_changes", recolouring(repository))["plan"]
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def press(name):
        button = page.get_by_role("button", name=name)
        button.wait_for()
        for _ in range(12):
            page.keyboard.press("Tab")
            if button.evaluate("it => it === document.activeElement"):
                return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reaches {name}")

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    with review_link(user, plan) as link:
        page.goto(link)
        expect(page.get_by_role("row").filter(has_text="<b>feature</b>")).to_contain_text("111111")
        light = background()
        page.emulate_media(color_scheme="dark")
        assert background() != light

        press("Approve")
        page.get_by_role("button", name="Undo").wait_for()
        page.get_by_text("Applied", exact=True).wait_for()
        assert colours(gitea, repository) == AFTER
        press("Undo")
        press("Approve")
        page.get_by_text("Applied", exact=True).wait_for()
        assert colours(gitea, repository) == BEFORE

        page.get_by_role("link", name="History").click()
        expect(page.get_by_role("main")).to_contain_text("Applied Undo: New colours")
        assert all(url.startswith(link.split("/plans/")[0]) for url in requested if "favicon" not in url)
        assert not [text for text in complaints if "Content Security Policy" in text]

        page.goto("about:blank")
        page.set_content(f'<iframe src="{link}"></iframe>')
        assert "New colours" not in page.frames[1].content()
