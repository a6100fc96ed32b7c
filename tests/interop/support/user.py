"""A person with an empty home folder and the `tenon` command."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from support.processes import PATIENCE

TENON = Path(os.environ["TENON"])


class User:
    def __init__(self, home: Path) -> None:
        home.mkdir(parents=True)
        self.home = home
        # The bus address leads nowhere, so that no test touches the keyring of whoever runs it.
        self.env = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={home}/no-bus",
        }

    def write(self, name: str, content: str | Mapping[str, Any]) -> Path:
        """Writes a file under the home folder: text as it is, and a mapping as YAML."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return path

    def run(self, *args: str | Path, stdin: str = "", status: int = 0) -> subprocess.CompletedProcess[str]:
        """Runs `tenon`, which must exit with `status`."""
        with self.start(*args) as process:
            stdout, stderr = process.communicate(stdin, timeout=PATIENCE)
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    @contextmanager
    def start(self, *args: str | Path) -> Iterator[subprocess.Popen[str]]:
        """Runs `tenon` for at most the length of the block, with a pipe for each stream."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [TENON, *args], cwd=self.home, env=self.env, text=True, stdin=pipe, stdout=pipe, stderr=pipe
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def add(self, name: str, connector: Mapping[str, Any], *flags: str | Path) -> None:
        """Adds a connector from the content of its connector.yaml."""
        self.run("connector", "add", name, "--from", self.write(f"{name}.yaml", connector), *flags)

    def log_in(self, name: str, secrets: Mapping[str, str], *flags: str, status: int = 0) -> str:
        """Answers a login's questions on standard input, and gives what the command says."""
        lines = "".join(f"{key}={value}\n" for key, value in secrets.items())
        done = self.run("login", name, "--with-secrets", *flags, stdin=lines, status=status)
        return done.stdout + done.stderr

    def set_role(self, **rules: list[str]) -> None:
        """Has every call of the default profile judged by a role with these rules."""
        policy = {"version": 1, "default_role": "clerk", "roles": {"clerk": rules}}
        self.write(".tenon/profiles/default/policy.yaml", policy)

    def call(self, target: str | Path, tool: str, arguments: object = None, *flags: str | Path) -> Any:
        """The result of a call that must succeed."""
        return json.loads(
            self.run("call", target, tool, "--args", json.dumps(arguments or {}), *flags).stdout
        )

    def failure(self, target: str | Path, tool: str, arguments: object = None, *flags: str | Path) -> Any:
        """The error of a call that must fail."""
        done = self.run("call", target, tool, "--args", json.dumps(arguments or {}), *flags, status=1)
        return json.loads(done.stdout)["error"]
