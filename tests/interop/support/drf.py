"""Django REST Framework under the small bookkeeping app in `books/`."""

import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2

from support import programs
from support.processes import PATIENCE, free_port, running

ACCOUNT = "alice"


@dataclass(frozen=True)
class Books:
    url: str
    password: str

    @property
    def spec_url(self) -> str:
        return f"{self.url}/api/schema/"

    @property
    def secrets(self) -> dict[str, str]:
        return {"username": ACCOUNT, "password": self.password}

    def state(self) -> Any:
        """What really happened, as `books.inspection` reports it."""
        return self._ask("GET", "/test/state")

    def end_sessions(self) -> None:
        self._ask("POST", "/test/end-sessions")

    def _ask(self, method: str, path: str) -> Any:
        reply = httpx2.request(method, self.url + path, timeout=PATIENCE, trust_env=False)
        return reply.raise_for_status().json()


@contextmanager
def running_books() -> Iterator[Books]:
    admin, port = programs.pinned("django") / "django-admin", free_port()
    password = f"{secrets.token_hex(8)} &+é"
    with tempfile.TemporaryDirectory(prefix="tenon-") as folder:
        state = Path(folder)
        env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(Path(__file__).parent),
            "PYTHONDONTWRITEBYTECODE": "1",
            "DJANGO_SETTINGS_MODULE": "books.settings",
        }
        seed = f"from books.seed import seed; seed({ACCOUNT!r}, {password!r})"
        for command in (["migrate", "--run-syncdb"], ["shell", "--command", seed]):
            subprocess.run([admin, *command, "--verbosity=0"], env=env, cwd=state, check=True)
        with running([admin, "runserver", "--noreload", f"127.0.0.1:{port}"], port=port, env=env, cwd=state):
            yield Books(f"http://127.0.0.1:{port}", password)
