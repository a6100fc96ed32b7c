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
ACCOUNT = "clerk"
PASSWORD = "clerk-pass-1"

# For `odoo shell`: no remote call may make a key without a person's confirmation. The clerk is an
# ordinary employee of a second company, who speaks German and lives in Tokyo.
MAKE_USERS = f"""
from datetime import datetime, timedelta
env["res.lang"]._activate_lang("de_DE")
branch = env["res.company"].create(dict(name="Branch"))
groups = env.ref("base.group_user") + env.ref("base.group_partner_manager")
clerk = env["res.users"].create(dict(
    name="Clerk", login={ACCOUNT!r}, password={PASSWORD!r}, lang="de_DE", tz="Asia/Tokyo",
    company_id=branch.id, company_ids=branch.ids, group_ids=groups.ids))
admin = env.ref("base.user_admin")
admin.company_ids += branch
for user in (admin, clerk):
    print(env(user=user)["res.users.apikeys"]._generate(None, "tests", datetime.now() + timedelta(hours=9)))
env.cr.commit()
"""


@dataclass(frozen=True)
class Odoo:
    url: str
    admin_key: str
    clerk_key: str

    def rpc(self, model: str, method: str, **arguments: object) -> Any:
        """Asks Odoo directly, as its administrator."""
        reply = httpx2.post(
            f"{self.url}/json/2/{model}/{method}",
            json=arguments,
            headers={"Authorization": f"Bearer {self.admin_key}", "X-Odoo-Database": DATABASE},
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
        keys = subprocess.check_output(shell, input=MAKE_USERS, env=env, text=True).split()[-2:]
        with running([*odoo, *settings], port=port, env=env):
            yield Odoo(f"http://127.0.0.1:{port}", *keys)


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
