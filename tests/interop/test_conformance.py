"""The official MCP conformance suite, against `tenon serve --http` with tools of the names it asks for."""

import json
import re
import subprocess
import threading
import time
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import programs
from support.processes import PATIENCE, free_port
from support.team import replica
from support.user import User

# Status, media type and body, by the name of the tool without the connector's `test_`.
DONE = (200, "text/plain", b"Done.")
REPLIES = {
    "simple_text": (200, "text/plain", b"This is a simple text response for testing."),
    "image_content": (200, "image/png", b"\x89PNG\r\n\x1a\n" + bytes(32)),
    "embedded_resource": (200, "application/octet-stream", bytes(range(256))),
    "error_handling": (400, "text/plain", b"This tool always fails."),
    "tool_with_progress": DONE,
    "logging_tool": DONE,
    "streaming_elicitation": DONE,
    "input_required_result_elicitation": DONE,
    "input_required_result_request_state": DONE,
    "input_required_result_tampered_state": DONE,
}
ROLE = {"allow": ["*"], "approve": ["input_required_*", "streaming_elicitation"]}

# Globs over `SCENARIO/CHECK`, by the reason that they do not apply. docs/testing.md has the same list.
NOT_APPLICABLE = {
    "Tenon offers tools only": [
        "prompts-*",
        "resources-*",
        "completion-*",
        "logging-*",
        "tools-call-with-logging/*",
        "sep-2164-resource-not-found/*",
        "caching/sep-2549-prompts-*",
        "caching/sep-2549-resources-*",
        "input-required-result-non-tool-request/*",
    ],
    "it never asks for sampling or roots, and needs no capability of a client": [
        "*-sampling/*",
        "*-list-roots/*",
        "input-required-result-capability-check/*",
        "server-stateless/sep-2575-server-rejects-undeclared-capability",
        "server-stateless/sep-2575-missing-capability-http-400",
    ],
    "it asks only for an approval or a login, never the suite's own questions": [
        "tools-call-elicitation/*",
        "elicitation-sep*",
        "input-required-result-basic-elicitation/*",
        "input-required-result-ignore-extra-params/*",
        "input-required-result-multi*",
    ],
    "one reply is one block, and audio is an embedded resource": [
        "tools-call-audio/*",
        "tools-call-mixed-content/*",
    ],
    "schemas are kept portable: no $defs, root unions or x-mcp-header": [
        "json-schema-2020-12/*",
        "http-custom-header-server-validation/*",
    ],
    "there are no sessions": ["server-sse-*/*-session"],
}
# Tenon reports progress every two seconds, and the suite wants three reports.
SLOW_REPLY_SECONDS = 8


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        status, media_type, body = REPLIES[self.path[1:]]
        if self.path.endswith("progress"):
            time.sleep(SLOW_REPLY_SECONDS)
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    user, port = User(tmp_path_factory.mktemp("conformance") / "home"), free_port()
    paths = {f"/{name}": {"get": {"operationId": name, "summary": f"Calls {name}"}} for name in REPLIES}
    user.write("api.yaml", {"openapi": "3.0.3", "info": {"title": "API", "version": "1"}, "paths": paths})
    user.write(".tenon/profiles/default/policy.yaml", {"roles": {"tester": ROLE}})
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        user.add("test", {"spec": "api.yaml", "base_url": f"http://127.0.0.1:{api.server_port}"})
        with replica(user, port, "--no-auth", "--role", "tester"):
            yield f"http://127.0.0.1:{port}/mcp"
        api.shutdown()


@pytest.mark.parametrize(("revision", "passing"), [("2025-11-25", 19), ("2026-07-28", 61)])
def test_every_check_that_applies_passes(server, revision, passing, tmp_path):
    node = programs.conda("nodejs=22.22.3") / "node"
    suite = programs.npm("@modelcontextprotocol/conformance@0.2.0-alpha.12") / "node_modules/.bin/conformance"
    flags = ["--suite", "all", "--spec-version", revision, "--timeout", str(PATIENCE * 1000)]
    subprocess.run([node, suite, "server", "--url", server, *flags, "--output-dir", tmp_path], check=False)

    excused = [glob for globs in NOT_APPLICABLE.values() for glob in globs]
    passed, failed = set(), {}
    for report in tmp_path.glob("server-*/checks.json"):
        scenario = re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.+", report.parent.name)[1]
        for check in json.loads(report.read_text()):
            name = f"{scenario}/{check['id']}"
            if any(fnmatch(name, glob) for glob in excused):
                continue
            if check["status"] == "SUCCESS":
                passed.add(name)
            elif check["status"] in ("FAILURE", "WARNING"):
                failed[name] = check.get("errorMessage")
    assert failed == {}
    assert len(passed) == passing
