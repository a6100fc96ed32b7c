"""The official MCP SDKs' clients behind one interface. Each starts `tenon serve` in its own way."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, Protocol

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, types

from support import programs
from support.processes import PATIENCE
from support.user import TENON, User

Answer = Literal["accept", "decline"]


@dataclass
class Session:
    """A connected client. Results are in the protocol's own JSON."""

    list_tools: Callable[[str | None], Any]
    call_tool: Callable[[str, dict[str, Any]], Any]
    # What the server has had the client ask its user.
    questions: list[str] = field(default_factory=list)

    def tools(self) -> dict[str, Any]:
        pages = [self.list_tools(None)]
        while cursor := pages[-1].get("nextCursor"):
            pages.append(self.list_tools(cursor))
        return {tool["name"]: tool for page in pages for tool in page["tools"]}

    def call(self, tool: str, /, **arguments: object) -> Any:
        """The result of a call that must succeed."""
        result = self.call_tool(tool, arguments)
        assert not result.get("isError"), result
        return json.loads(result["content"][0]["text"])

    def call_with_note(self, tool: str, /, **arguments: object) -> tuple[Any, Any]:
        """The result of a call that must succeed, and the second block that comes with it."""
        result = self.call_tool(tool, arguments)
        assert not result.get("isError"), result
        first, second = result["content"]
        return json.loads(first["text"]), json.loads(second["text"])

    def failure(self, tool: str, /, **arguments: object) -> Any:
        """The error of a call that must fail."""
        result = self.call_tool(tool, arguments)
        assert result.get("isError"), result
        return json.loads(result["content"][0]["text"])["error"]


class Connect(Protocol):
    def __call__(
        self, user: User, *args: str, answer: Answer | None = None
    ) -> AbstractContextManager[Session]:
        """Serves `args`. The client gives `answer` to every question; without one it cannot ask."""


@contextmanager
def python_client(
    user: User, *args: str, answer: Answer | None = None, mode: Literal["auto", "legacy"] = "auto"
) -> Iterator[Session]:
    questions: list[str] = []

    async def ask(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        questions.append(params.message)
        return types.ElicitResult(action=answer or "cancel")

    server = StdioServerParameters(command=str(TENON), args=["serve", *args], env={"HOME": str(user.home)})
    client = Client(
        server, mode=mode, elicitation_callback=ask if answer else None, read_timeout_seconds=PATIENCE
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Session(
            lambda cursor: portal.call(partial(client.list_tools, cursor=cursor)).model_dump(by_alias=True),
            lambda tool, arguments: portal.call(client.call_tool, tool, arguments).model_dump(by_alias=True),
            questions,
        )


@contextmanager
def typescript_client(user: User, *args: str, answer: Answer | None = None) -> Iterator[Session]:
    script = programs.node_script(Path(__file__).with_name("client.mjs"), "@modelcontextprotocol/sdk@1.32.3")
    command = [*script, answer or "", TENON, "serve", *args]
    questions: list[str] = []
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=user.env, text=True, stdin=pipe, stdout=pipe) as node:

        def invoke(method: str, params: object) -> Any:
            assert node.stdout
            print(json.dumps([method, params]), file=node.stdin, flush=True)
            reply = json.loads(node.stdout.readline())
            questions.extend(reply["questions"])
            return reply["result"]

        yield Session(
            lambda cursor: invoke("listTools", {"cursor": cursor} if cursor else {}),
            lambda tool, arguments: invoke("callTool", {"name": tool, "arguments": arguments}),
            questions,
        )


# The Python client starts with the revision that has no `initialize`; the others use the handshake.
CLIENTS: dict[str, Connect] = {
    "python": python_client,
    "python-handshake": partial(python_client, mode="legacy"),
    "typescript": typescript_client,
}
