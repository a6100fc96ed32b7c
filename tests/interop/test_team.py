"""Two replicas behind nginx, sharing PostgreSQL, with oidc-provider for identity and Gitea as the API."""

import base64
import hashlib
import json
import re
import secrets
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx2
import jwt
import pytest

from support.browser import blank_page
from support.gitea import ACCOUNT, running_gitea
from support.postgres import running_postgres
from support.processes import PATIENCE, free_port, wait_until
from support.team import crash, first_block, http_client, post_call, replica, running_nginx, sql
from support.user import User
from test_approval import approve_at_a_terminal

PASSWORD = "a-long-enough-password"
OPERATIONS = ["userGetCurrent", "userCurrentListRepos", "repoGet", "issueCreateIssue", "issueCreateLabel"]
POLICY = {
    "audit": {"arguments": True},
    "roles": {
        "writer": {"allow": ["forge:*"], "approve": ["forge:issue_create_issue"]},
        "reader": {"allow": ["forge:effect=read"]},
    },
}


class Company:
    """The whole deployment. Each replica has a home of its own, as it would have a node."""

    def __init__(self, stack, folder, gitea, oidc, browser):
        self.stack, self.gitea, self.oidc, self.browser = stack, gitea, oidc, browser
        self.database = stack.enter_context(running_postgres("SELECT"))
        port, self.ports = free_port(), [free_port(), free_port()]
        self.origin = f"http://127.0.0.1:{port}"
        self.url = f"{self.origin}/mcp"
        self.replica_urls = [f"http://127.0.0.1:{port}/mcp" for port in self.ports]

        application = {
            "name": "Tenon",
            "confidential_client": True,
            "redirect_uris": [f"{self.origin}/callback"],
        }
        client = gitea.api("POST", "/user/applications/oauth2", application)
        oauth = {"type": "oauth2", "flow": "browser", "issuer": gitea.url, "ask": ["client_secret"]}
        connector = gitea.connector(
            auth={"oauth": oauth | {"client_id": client["client_id"]}}, include={"operations": OPERATIONS}
        )
        self.nodes = [User(folder / name) for name in ("first", "second")]
        for node in self.nodes:
            node.env |= {"TENON_STORE": self.database, "TENON_KEY": "the company's key"}
            node.env["TENON_SECRET_FORGE_CLIENT_SECRET"] = client["client_secret"]
            node.add("forge", connector)
            node.write(".tenon/profiles/default/policy.yaml", POLICY)
        self.operator = self.nodes[0]
        self.replicas = [self.start_replica(0), self.start_replica(1)]
        stack.enter_context(running_nginx(port, self.ports))

    def start_replica(self, index):
        flags = {
            "--public-url": self.origin,
            "--issuer": self.oidc.url,
            "--audience": self.url,
            "--logins": "personal",
            "--client-id": "person",
            "--max-result-bytes": "1000",
            "--ticket": "T-1",
        }
        words = [word for pair in flags.items() for word in pair]
        return self.stack.enter_context(
            replica(self.nodes[index], self.ports[index], "forge", "--legacy-sse", *words)
        )

    def hire(self, role):
        """A new person with a private repository. The provider reads their role from their name."""
        name = f"p{secrets.token_hex(4)}.{role}"
        account = {"username": name, "email": f"{name}@example.test", "password": PASSWORD}
        self.gitea.api("POST", "/admin/users", account | {"must_change_password": False})
        self.gitea.api("POST", f"/admin/users/{name}/repos", {"name": "own", "private": True})
        return Person(name, self.access_token(name, self.url), self.browser)

    def access_token(self, name, audience, seconds=3600):
        """Signs in as an MCP client would have its user do."""
        verifier = secrets.token_urlsafe(48)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
        client = {"client_id": "person", "redirect_uri": f"{self.origin}/callback", "resource": audience}
        asking = {"response_type": "code", "scope": "api", "code_challenge_method": "S256"}
        with self.browser.new_page() as page:
            page.set_default_timeout(PATIENCE * 1000)
            page.goto(f"{self.oidc.url}/auth?{urlencode(client | asking | {'code_challenge': challenge})}")
            sign_in_at_the_provider(page, name)
            page.wait_for_url("**/callback?*")
            code = parse_qs(urlsplit(page.url).query)["code"][0]
        form = client | {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        headers = {"Test-Token-Seconds": str(seconds)}
        reply = httpx2.post(
            f"{self.oidc.url}/token", data=form, headers=headers, timeout=PATIENCE, trust_env=False
        )
        return reply.raise_for_status().json()["access_token"]

    def link_for(self, person):
        error = first_block(post_call(self.url, person.token, "user_get_current"))["error"]
        assert error["code"] == "AUTH_REQUIRED"
        return re.search(r"http\S+", error["recovery_hint"])[0]

    def logged_in(self, role):
        person = self.hire(role)
        assert person.follow(self.link_for(person)) == "Logged in to forge"
        return person

    def whose(self, person, url=None):
        """Who Gitea takes the person for, or the error's code."""
        answer = first_block(post_call(url or self.url, person.token, "user_get_current"))
        return answer.get("login") or answer["error"]["code"]


@dataclass
class Person:
    name: str
    token: str
    browser: object

    def follow(self, link):
        """Opens a link in a new browser and agrees to all. Gives the heading of the last page."""
        with self.browser.new_page() as page:
            page.set_default_timeout(PATIENCE * 1000)
            page.goto(link)
            sign_in_at_the_provider(page, self.name)
            page.wait_for_url(re.compile(r"/callback\?|/user/login"))
            if "/user/login" in page.url:
                page.fill("[name=user_name]", self.name)
                page.fill("[name=password]", PASSWORD)
                page.press("[name=password]", "Enter")
                page.get_by_role("button", name="Authorize").click()
                page.wait_for_url("**/callback?*")
            return page.inner_text("h1")


def sign_in_at_the_provider(page, name):
    page.fill("[name=login]", name)
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.get_by_role("button", name="Continue").click()


@pytest.fixture(scope="module")
def company(tmp_path_factory, gitea, oidc):
    with ExitStack() as stack:
        browser = stack.enter_context(blank_page()).context.browser
        yield Company(stack, tmp_path_factory.mktemp("company"), gitea, oidc, browser)


@pytest.fixture(scope="module")
def ann(company):
    return company.logged_in("writer")


@pytest.fixture(scope="module")
def bob(company):
    return company.logged_in("writer")


def titles(company, person):
    return [issue["title"] for issue in company.gitea.api("GET", f"/repos/{person.name}/own/issues")]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_two_people_each_see_only_their_own_data(company, ann, bob, mode):
    for person, other in [(ann, bob), (bob, ann)]:
        with http_client(company.url, person.token, mode=mode) as client:
            assert [client.call("user_get_current")["login"] for _ in company.replicas] == [person.name] * 2
            assert client.call_tool("repo_get", {"owner": person.name, "repo": "own"})["isError"] is False
            assert client.failure("repo_get", owner=other.name, repo="own")["code"] == "RESOURCE_NOT_FOUND"


def test_the_older_transport_works_on_one_node(company, ann):
    with http_client(company.replica_urls[0].replace("/mcp", "/sse"), ann.token, mode="legacy") as client:
        assert client.call("user_get_current")["login"] == ann.name


def test_the_tokens_role_decides_what_is_listed(company):
    with http_client(company.url, company.hire("reader").token) as client:
        assert "repo_get" in client.tools()
        assert "issue_create_issue" not in client.tools()
    assert post_call(company.url, company.hire("visitor").token, "user_get_current").status_code == 403


def test_a_bad_token_gets_401(company, ann):
    brief = company.access_token(ann.name, company.url, seconds=1)
    claims = jwt.decode(brief, options={"verify_signature": False})
    wait_until(lambda: time.time() > claims["exp"] + 7, "the token to expire, clock skew included")
    tokens = {
        "expired": brief,
        "not a JWT signed": jwt.encode(claims | {"exp": claims["exp"] + 3600}, None, "none"),
        "another audience": company.access_token(ann.name, "https://other.example.test/"),
    }
    for reason, token in tokens.items():
        reply = post_call(company.url, token, "user_get_current")
        assert reply.status_code == 401
        assert reason in reply.text


def test_a_forwarded_link_attaches_nothing(company, bob):
    person = company.hire("reader")
    link = company.link_for(person)

    assert bob.follow(link) == "The login failed"
    assert company.whose(person) == "AUTH_REQUIRED"
    assert person.follow(link) == "Logged in to forge"
    assert company.whose(person) == person.name

    company.operator.run("logout", "forge", "--subject", person.name)
    assert [company.whose(person), company.whose(bob)] == ["AUTH_REQUIRED", bob.name]


def test_the_client_opens_the_link_and_the_call_goes_on(company):
    person, links = company.hire("reader"), []
    with (
        http_client(company.url, person.token, on_question=lambda asked: links.append(asked.url)) as client,
        ThreadPoolExecutor() as thread,
    ):
        call = thread.submit(client.call_tool, "user_get_current", {})
        wait_until(lambda: links or call.done(), "the link")
        assert person.follow(links[0]) == "Logged in to forge"
        # A slow browser outlasts the first call's wait, and then the next call has the login.
        assert not call.result()["isError"] or client.call("user_get_current")
    assert company.whose(person) == person.name


def test_a_handle_works_on_the_other_replica_for_its_owner_alone(company, ann, bob):
    first, second = company.replica_urls
    shortened = post_call(first, ann.token, "user_current_list_repos").json()["result"]
    part = {"handle": json.loads(shortened["content"][1]["text"])["handle"], "select": "[].full_name"}

    assert first_block(post_call(second, ann.token, "read_result", **part)) == [f"{ann.name}/own"]
    for token, arguments in [(bob.token, part), (ann.token, {"handle": "\0'"})]:
        error = first_block(post_call(second, token, "read_result", **arguments))["error"]
        assert error["code"] == "RESOURCE_NOT_FOUND"


def test_an_approval_works_on_the_other_replica_for_its_owner_alone(company, ann, bob):
    first, second = company.replica_urls
    issue = {"owner": ann.name, "repo": "own", "title": "Approved at a terminal"}

    def create(url, person):
        return first_block(post_call(url, person.token, "issue_create_issue", **issue)).get("error", {})

    status, screen = approve_at_a_terminal(company.operator, create(first, ann)["approval_id"], b"y\n")
    assert (status, f"user:{ann.name}" in screen) == (0, True)
    assert create(second, bob)["code"] == "APPROVAL_REQUIRED"
    with ThreadPoolExecutor() as threads:
        errors = list(threads.map(create, [second, first] * 3, [ann] * 6))
    assert errors.count({}) == 1
    assert titles(company, ann) == [issue["title"]]


def test_the_client_approves_on_one_replica_what_the_other_asked(company, bob):
    questions = []
    with http_client(company.url, bob.token, on_question=questions.append) as client:
        client.call("issue_create_issue", owner=bob.name, repo="own", title="Approved in the client")
    assert len(questions) == 1
    assert titles(company, bob) == ["Approved in the client"]


def test_killing_a_replica_under_load_loses_no_login_and_no_record_of_a_write(company, ann, bob):
    answered, stop = [], threading.Event()

    def write(person):
        while not stop.is_set():
            label = {"owner": person.name, "repo": "own", "name": secrets.token_hex(8), "color": "#00aabb"}
            if post_call(company.url, person.token, "issue_create_label", **label).is_success:
                answered.append(label["name"])

    with ThreadPoolExecutor(8) as threads:
        writers = [threads.submit(write, person) for person in [ann, bob] * 4]
        try:
            wait_until(lambda: len(answered) > 40, "writes before the kill")
            company.replicas[0].kill()
            company.replicas[0].wait()
            before = len(answered)
            wait_until(lambda: len(answered) > before + 40, "writes after the kill")
        finally:
            stop.set()
    company.replicas[0] = company.start_replica(0)

    assert [writer.exception() for writer in writers] == [None] * 8
    pages = [
        f"/repos/{person.name}/own/labels?limit=50&page={n}" for person in (ann, bob) for n in range(1, 9)
    ]
    written = {label["name"] for page in pages for label in company.gitea.api("GET", page)}
    records = json.loads(company.operator.run("audit", "show", "--tool", "*_label", "--json").stdout)[
        "records"
    ]
    assert set(answered) <= written <= {record["arguments"]["name"] for record in records}
    company.operator.run("audit", "verify")
    for url in company.replica_urls:
        assert [company.whose(ann, url), company.whose(bob, url)] == [ann.name, bob.name]


def test_calls_fail_closed_while_the_database_is_down_and_then_recover(company, ann):
    def status(path):
        return httpx2.get(company.origin + path, timeout=PATIENCE, trust_env=False).status_code

    label = {"owner": ann.name, "repo": "own", "name": "0-never", "color": "#00aabb"}
    restart = crash(company.database)
    try:
        assert [company.whose(ann, url) for url in company.replica_urls] == ["SERVICE_UNAVAILABLE"] * 2
        error = first_block(post_call(company.url, ann.token, "issue_create_label", **label))["error"]
        assert error["code"] == "SERVICE_UNAVAILABLE"
        assert [status("/healthz"), status("/readyz")] == [200, 503]
    finally:
        company.stack.enter_context(restart)

    for url in company.replica_urls:
        wait_until(lambda url=url: company.whose(ann, url) == ann.name, "the replica to recover")
    assert "0-never" not in json.dumps(company.gitea.api("GET", f"/repos/{ann.name}/own/labels"))
    company.operator.run("audit", "verify")


def test_evidence_comes_from_the_database_and_needs_no_key(company, ann, user):
    company.whose(ann)
    user.run("audit", "evidence", "T-1", "-o", "T-1.zip", "--store", company.database)
    with zipfile.ZipFile(user.home / "T-1.zip") as archive:
        assert {name.split("/")[0] for name in archive.namelist()} >= {"manifests", "policies"}
        assert f"user:{ann.name}" in archive.read("records.jsonl").decode()


def test_replicas_take_turns_at_a_refresh_token_that_works_once(tmp_path, oidc, company):
    with ExitStack() as stack:
        gitea = stack.enter_context(running_gitea(oauth_token_seconds=6))
        hasty = Company(stack, tmp_path, gitea, oidc, company.browser)
        person, logins = hasty.logged_in("reader"), set()

        def is_renewed_twice():
            with ThreadPoolExecutor(8) as threads:
                assert set(threads.map(hasty.whose, [person] * 8, hasty.replica_urls * 4)) == {person.name}
            logins.add(sql(hasty.database, "SELECT sealed FROM tenon_logins"))
            return len(logins) > 2

        wait_until(is_renewed_twice, "two renewals")


class TestAServiceAccount:
    @pytest.fixture
    def database(self, user, gitea):
        with running_postgres("SELECT") as database:
            user.env |= {"TENON_STORE": database, "TENON_KEY": "a key"}
            user.add("forge", gitea.connector(include={"operations": ["userGetCurrent"]}))
            user.run("login", "forge", "--with-token", stdin=gitea.token)
            yield database

    def test_its_login_is_sealed_shared_and_forgotten(self, user, gitea, database):
        user.env["TENON_HTTP_TOKEN"], port = "the team's token", free_port()
        url = f"http://127.0.0.1:{port}/mcp"
        assert gitea.token not in sql(database, "TABLE tenon_logins")
        assert not list(user.home.rglob("credentials"))
        with replica(user, port, "forge"), http_client(url, "the team's token") as client:
            assert client.call("user_get_current")["login"] == ACCOUNT
            user.run("logout", "forge")
            assert "operator" in client.failure("user_get_current")["recovery_hint"]

    def test_a_wrong_key_or_a_newer_format_stops_the_start(self, user, gitea, database):
        serve = ("serve", "forge", "--http", "0", "--no-auth")
        user.env["TENON_KEY"] = "another key"
        assert "--forget-key" in user.run(*serve, status=1).stderr
        user.run("logout", "--forget-key")
        user.run("login", "forge", "--with-token", stdin=gitea.token)
        assert user.call("forge", "user_get_current")["login"] == ACCOUNT

        sql(database, "INSERT INTO tenon_migrations (version) VALUES (99)")
        assert "Upgrade Tenon" in user.run(*serve, status=1).stderr

    def test_retention_keeps_the_chain_whole_and_tampering_breaks_it(self, user, database):
        user.write(".tenon/profiles/default/policy.yaml", {"audit": {"retention_days": 30}})
        for _ in range(3):
            user.call("forge", "user_get_current")
        # The first record is the call that tried the token.
        assert '"event":"login"' in sql(database, "SELECT line FROM tenon_audit WHERE number = 2")
        sql(database, "UPDATE tenon_audit SET added_at = now() - interval '31 days' WHERE number < 5")
        user.call("forge", "user_get_current")
        assert json.loads(user.run("audit", "verify", "--json").stdout)["records"] == 2

        sql(database, "DELETE FROM tenon_audit WHERE number = 6")
        assert "last records were removed" in user.run("audit", "verify", status=1).stderr
        sql(database, "UPDATE tenon_audit SET line = replace(line, 'local', 'other')")
        assert "tenon_audit:5: the record was changed" in user.run("audit", "verify", status=1).stderr
