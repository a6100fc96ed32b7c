"""The contract that the file store keeps in `cargo test`, against a real PostgreSQL."""

import os
import subprocess
from pathlib import Path

from support.postgres import running_postgres


def test_postgresql_keeps_the_contract_of_a_store():
    # The whole workspace, so that Cargo can use what the README's test command has built.
    command = ["cargo", "test", "--workspace", "--locked", "--lib", "postgres_keeps", "--", "--ignored"]
    with running_postgres("SELECT") as database:
        env = os.environ | {"TENON_STORE": database, "TENON_KEY": "a key"}
        ran = subprocess.run(
            command, cwd=Path(__file__).parent, env=env, capture_output=True, text=True, check=False
        )
    assert "postgres_keeps_the_contract ... ok" in ran.stdout, ran.stdout + ran.stderr
