"""A private PostgreSQL server."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support import programs
from support.processes import free_port, running, unprivileged, unprivileged_folder, wait_until


@contextmanager
def running_postgres(setup: str) -> Iterator[str]:
    """The URL of a database in which the SQL `setup` has run."""
    programs.apt("postgresql")
    binaries, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    url = f"postgres://app@127.0.0.1:{port}/postgres"
    with unprivileged_folder() as data:
        create = unprivileged(
            binaries / "initdb", "-D", data, "-U", "app", "-A", "trust", "-E", "UTF8", "--no-sync"
        )
        subprocess.run(create, cwd=data, check=True)
        serve = unprivileged(binaries / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "")
        with running(serve, port=port, cwd=data):
            is_ready = [binaries / "pg_isready", "--quiet", "--dbname", url]
            wait_until(lambda: subprocess.run(is_ready, check=False).returncode == 0, "PostgreSQL")
            subprocess.run([binaries / "psql", url, "--command", setup], check=True)
            yield url
