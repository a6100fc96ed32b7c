"""Prism, a mock server that refuses any request that its spec does not describe."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support import programs
from support.processes import free_port, running


@contextmanager
def running_prism(spec: Path) -> Iterator[str]:
    prism, port = programs.npm("@stoplight/prism-cli@5.14.2") / "node_modules/.bin/prism", free_port()
    with running([prism, "mock", "--host", "127.0.0.1", "--port", str(port), spec], port=port):
        yield f"http://127.0.0.1:{port}"
