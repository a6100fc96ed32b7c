"""Starts servers on loopback, waits for them, and stops them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

# Only a hang takes this long; no test measures time.
PATIENCE = 180


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)


@contextmanager
def running(
    command: Sequence[str | Path],
    *,
    port: int | None = None,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs `command` and its children for the length of the block, which starts once `port` is open.

    Its output joins the test's, which pytest shows on a failure.
    """
    process = subprocess.Popen(command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        if port is not None:
            wait_until(lambda: process.poll() is not None or is_listening(port), f"port {port}")
            if process.returncode is not None:
                raise subprocess.CalledProcessError(process.returncode, command)
        yield process
    finally:
        _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    for request in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, request)
            process.wait(timeout=10)


def unprivileged(*command: str | Path) -> list[str | Path]:
    """`command` as `nobody` if we are root, as whom some servers refuse to run."""
    drop = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
    return [*drop, *command]


@contextmanager
def unprivileged_folder() -> Iterator[Path]:
    """A temporary folder that an `unprivileged` command can write."""
    with tempfile.TemporaryDirectory(prefix="tenon-") as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody", "nogroup")
        yield Path(folder)
