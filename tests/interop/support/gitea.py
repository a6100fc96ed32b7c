"""A Gitea server with one account."""

import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from playwright.sync_api import Page

from support import programs
from support.processes import PATIENCE, free_port, running, unprivileged, unprivileged_folder

ACCOUNT = "tester"


@dataclass(frozen=True)
class Gitea:
    url: str
    password: str
    token: str

    @property
    def spec_url(self) -> str:
        return f"{self.url}/swagger.v1.json"

    def connector(self, **keys: object) -> dict[str, object]:
        """A connector.yaml that takes a personal token, with `keys` added."""
        return {"spec": self.spec_url, "auth": {"pat": {"type": "token"}}, **keys}

    def api(self, method: str, path: str, body: object = None) -> Any:
        """Asks Gitea directly, to prepare a test or to see what really happened."""
        reply = httpx2.request(
            method,
            f"{self.url}/api/v1{path}",
            json=body,
            headers={"Authorization": f"token {self.token}"},
            timeout=PATIENCE,
            trust_env=False,
        )
        return reply.raise_for_status().json() if reply.status_code != 204 else None

    def sign_in_and_press(self, page: Page, address: str, button: str) -> None:
        page.goto(address)
        page.fill("[name=user_name]", ACCOUNT)
        page.fill("[name=password]", self.password)
        page.press("[name=password]", "Enter")
        page.get_by_role("button", name=button).click()
        page.wait_for_url("**/callback?*")

    def new_repository(self) -> str:
        name = f"repo-{secrets.token_hex(4)}"
        self.api("POST", "/user/repos", {"name": name, "private": True})
        return name

    def issue_titles(self, repository: str) -> list[str]:
        return [issue["title"] for issue in self.api("GET", f"/repos/{ACCOUNT}/{repository}/issues")]


@contextmanager
def running_gitea(oauth_token_seconds: int = 3600) -> Iterator[Gitea]:
    binaries, port, password = programs.conda("gitea=1.25.5"), free_port(), secrets.token_hex(12)
    with unprivileged_folder() as state:
        (state / "app.ini").write_text(_settings(state, port, oauth_token_seconds))
        # Gitea writes the secrets that it generates back into its settings.
        (state / "app.ini").chmod(0o666)
        command = unprivileged(binaries / "gitea", "--work-path", state, "--config", state / "app.ini")
        env = {"HOME": str(state), "USER": "gitea", "PATH": f"{binaries}:/usr/bin:/bin"}

        def gitea(arguments: str) -> str:
            return subprocess.check_output([*command, *arguments.split()], env=env, cwd=state, text=True)

        gitea("migrate")
        gitea(
            f"admin user create --username {ACCOUNT} --password {password} --email {ACCOUNT}@example.test"
            " --admin --must-change-password=false"
        )
        token = gitea(f"admin user generate-access-token --username {ACCOUNT} --scopes all --raw").split()[-1]
        with running([*command, "web"], port=port, env=env, cwd=state):
            yield Gitea(f"http://127.0.0.1:{port}", password, token)


def _settings(state: Path, port: int, oauth_token_seconds: int) -> str:
    """Everything that would reach beyond loopback is off."""
    return f"""
        [server]
        HTTP_ADDR = 127.0.0.1
        HTTP_PORT = {port}
        ROOT_URL = http://127.0.0.1:{port}/
        DISABLE_SSH = true
        OFFLINE_MODE = true
        [database]
        DB_TYPE = sqlite3
        PATH = {state}/gitea.db
        SQLITE_JOURNAL_MODE = WAL
        [security]
        INSTALL_LOCK = true
        [oauth2]
        JWT_SIGNING_ALGORITHM = ES256
        ACCESS_TOKEN_EXPIRATION_TIME = {oauth_token_seconds}
        INVALIDATE_REFRESH_TOKENS = true
        [cron.update_checker]
        ENABLED = false
        [log]
        LEVEL = Warn
    """
