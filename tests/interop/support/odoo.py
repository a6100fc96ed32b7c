"""Odoo 19 Community with its base module, on a PostgreSQL of its own."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2

from support import programs
from support.postgres import running_postgres
from support.processes import PATIENCE, free_port, running

DATABASE = "erp"
ACCOUNT = "admin"
PASSWORD = "admin"

# For `odoo shell`: no remote call may make a key without a person's confirmation.
MAKE_KEY = """
from datetime import datetime, timedelta
keys = env(user=env.ref("base.user_admin"))["res.users.apikeys"]
print(keys._generate(None, "tests", datetime.now() + timedelta(days=1)))
env.cr.commit()
"""


@dataclass(frozen=True)
class Odoo:
    url: str
    api_key: str

    def rpc(self, model: str, method: str, **arguments: object) -> Any:
        """Asks Odoo directly, through another interface than the connector's."""
        reply = httpx2.post(
            f"{self.url}/json/2/{model}/{method}",
            json=arguments,
            headers={"Authorization": f"Bearer {self.api_key}", "X-Odoo-Database": DATABASE},
            timeout=PATIENCE,
            trust_env=False,
        )
        return reply.raise_for_status().json()

    def partner_names(self, *domain: list[object]) -> list[str]:
        partners = self.rpc("res.partner", "search_read", domain=domain, fields=["name"], order="id")
        return [partner["name"] for partner in partners]


@contextmanager
def running_odoo() -> Iterator[Odoo]:
    port = free_port()
    with running_postgres("SELECT") as postgres, tempfile.TemporaryDirectory(prefix="tenon-") as state:
        packages = programs.unpacked_from_sid("odoo-19") / "usr/lib/python3/dist-packages"
        odoo = [programs.pinned("odoo") / "python", "-m", "odoo"]
        settings = _settings(packages, Path(state), postgres, port)
        env = {"HOME": state, "PATH": os.environ["PATH"], "PYTHONPATH": str(packages)}
        subprocess.run([*odoo, *settings, "--init=base", "--stop-after-init"], env=env, check=True)
        shell = [*odoo, "shell", *settings, "--no-http"]
        api_key = subprocess.check_output(shell, input=MAKE_KEY, env=env, text=True).split()[-1]
        with running([*odoo, *settings], port=port, env=env):
            yield Odoo(f"http://127.0.0.1:{port}", api_key)


def _settings(packages: Path, state: Path, postgres_url: str, port: int) -> list[str]:
    """Scheduled jobs are off, since some reach beyond loopback."""
    postgres = urlsplit(postgres_url)
    return [
        f"--database={DATABASE}",
        f"--db_host={postgres.hostname}",
        f"--db_port={postgres.port}",
        f"--db_user={postgres.username}",
        f"--data-dir={state}",
        f"--addons-path={packages}/addons,{packages}/odoo/addons",
        "--http-interface=127.0.0.1",
        f"--http-port={port}",
        "--max-cron-threads=0",
        "--log-level=warn",
    ]
