"""A Tryton ERP with its `party`, `company` and `product` modules, on SQLite.

TENON_TEST_TRYTON=7 takes the long-term series in place of the newest.
"""

import os
import secrets
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2

from support import programs
from support.processes import PATIENCE, free_port, running

DATABASE = "erp"
ACCOUNT = "admin"
IS_SERIES_7 = os.environ.get("TENON_TEST_TRYTON") == "7"


@dataclass(frozen=True)
class Tryton:
    url: str
    password: str
    database_file: Path

    def rpc(self, method: str, *params: object, **context: object) -> Any:
        """Asks Tryton directly, to prepare a test or to see what really happened."""
        reply = httpx2.post(
            f"{self.url}/{DATABASE}/{'' if IS_SERIES_7 else 'rpc/'}",
            json={"id": 1, "method": f"model.{method}", "params": [*params, context]},
            auth=(ACCOUNT, self.password),
            timeout=PATIENCE,
            trust_env=False,
        )
        answer = reply.raise_for_status().json()
        assert "error" not in answer, answer
        return answer["result"]

    def create(self, model: str, **values: object) -> int:
        [record] = self.rpc(f"{model}.create", [values])
        return int(record)

    def party_names(self, *domain: list[object]) -> list[str]:
        parties = self.rpc("party.party.search_read", domain, 0, None, [["id", "ASC"]], ["name"])
        return [party["name"] for party in parties]

    def offer_german(self) -> None:
        """Tryton's own way also loads every translation, which is slow."""
        self._sql("UPDATE ir_lang SET translatable = 1 WHERE code = 'de'")

    def age_sessions(self) -> None:
        """Has the effect of waiting until every session has expired."""
        self._sql("UPDATE ir_session SET create_date = '2001-01-01 00:00:00', write_date = NULL")

    def live_sessions(self) -> int:
        return len(self._sql("SELECT id FROM ir_session WHERE create_date > '2002-01-01'"))

    def failed_logins(self) -> int:
        """How many there have been since the last that succeeded."""
        return len(self._sql("SELECT id FROM res_user_login_attempt"))

    def _sql(self, statement: str) -> list[Any]:
        with closing(sqlite3.connect(self.database_file, timeout=PATIENCE)) as database, database:
            return database.execute(statement).fetchall()


@contextmanager
def running_tryton() -> Iterator[Tryton]:
    binaries = programs.pinned("tryton-7" if IS_SERIES_7 else "tryton")
    port, password = free_port(), secrets.token_hex(12)
    with tempfile.TemporaryDirectory(prefix="tenon-") as folder:
        state = Path(folder)
        database_file = state / f"{DATABASE}.sqlite"
        database_file.touch()
        (state / "password").write_text(password)
        (state / "trytond.conf").write_text(
            f"[database]\nuri = sqlite://\npath = {state}\n[web]\nlisten = 127.0.0.1:{port}\n"
        )
        where = ["--config", "trytond.conf", "--database", DATABASE]
        modules = ["--update", "product", "--activate-dependencies", "--email", "admin@example.test"]
        env = {**os.environ, "TRYTONPASSFILE": "password"}
        subprocess.run([binaries / "trytond-admin", *where, *modules], env=env, cwd=state, check=True)
        tryton = Tryton(f"http://127.0.0.1:{port}", password, database_file)
        tryton.offer_german()
        with running([binaries / "trytond", *where], port=port, cwd=state):
            yield tryton
