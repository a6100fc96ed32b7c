"""Replicas of `tenon serve --http`, nginx before them, and the official Python client over HTTP."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from support import programs
from support.clients import Session
from support.processes import PATIENCE, running, unprivileged, unprivileged_folder, wait_until
from support.user import TENON, User


def replica(user: User, port: int, *args: str) -> AbstractContextManager[subprocess.Popen[bytes]]:
    command: list[str | Path] = [TENON, "serve", "--http", f"127.0.0.1:{port}", *args]
    return running(command, port=port, env=user.env, cwd=user.home)


@contextmanager
def running_nginx(port: int, replica_ports: Sequence[int]) -> Iterator[None]:
    """Sends each request to the next replica in turn."""
    programs.apt("nginx")
    servers = " ".join(f"server 127.0.0.1:{replica} max_fails=0;" for replica in replica_ports)
    temporary = " ".join(
        f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    with unprivileged_folder() as folder:
        (folder / "nginx.conf").write_text(f"""
            daemon off; pid nginx.pid; events {{}}
            http {{
                access_log off; {temporary}
                upstream tenon {{ {servers} }}
                server {{
                    listen 127.0.0.1:{port};
                    location / {{ proxy_pass http://tenon; proxy_set_header Host $http_host; }}
                }}
            }}
        """)
        command = unprivileged("/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log")
        with running(command, port=port):
            yield


@contextmanager
def http_client(
    url: str,
    token: str,
    *,
    mode: Literal["auto", "legacy"] = "auto",
    on_question: Callable[[types.ElicitRequestParams], object] | None = None,
) -> Iterator[Session]:
    """A client for `/mcp` or `/sse`. With `on_question` it can ask its user, who accepts."""

    async def ask(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        assert on_question
        on_question(params)
        return types.ElicitResult(action="accept")

    headers = {"Authorization": f"Bearer {token}"}
    http = httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False)
    transport = (
        sse_client(url, headers, PATIENCE)
        if url.endswith("/sse")
        else streamable_http_client(url, http_client=http)
    )
    client = Client(
        transport, mode=mode, elicitation_callback=ask if on_question else None, read_timeout_seconds=PATIENCE
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(http),
        portal.wrap_async_context_manager(client),
    ):
        yield Session(
            lambda cursor: portal.call(partial(client.list_tools, cursor=cursor)).model_dump(by_alias=True),
            lambda tool, arguments: portal.call(client.call_tool, tool, arguments).model_dump(by_alias=True),
        )


def post_call(url: str, token: str, tool: str, **arguments: object) -> httpx2.Response:
    """One bare request, for tests in which HTTP itself may fail."""
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    return httpx2.post(url, json=call, headers=headers, timeout=PATIENCE, trust_env=False)


def first_block(reply: httpx2.Response) -> Any:
    return json.loads(reply.raise_for_status().json()["result"]["content"][0]["text"])


def sql(database: str, statement: str) -> str:
    command = ["psql", database, "--no-psqlrc", "--tuples-only", "--no-align", "--command", statement]
    return subprocess.check_output(command, text=True).strip()


def crash(database: str) -> AbstractContextManager[None]:
    """Stops PostgreSQL at once, with no checkpoint. Gives the way to run it again."""
    data = Path(sql(database, "SHOW data_directory"))
    command = (data / "postmaster.opts").read_text().strip().replace('"', "").split(" ")
    os.kill(int((data / "postmaster.pid").read_text().split()[0]), signal.SIGQUIT)
    wait_until(lambda: not (data / "postmaster.pid").exists(), "PostgreSQL to stop")

    @contextmanager
    def restart() -> Iterator[None]:
        with running(unprivileged(*command), cwd=data):
            yield

    return restart()
