"""What `install` and `export` write, read by the programs that it is for."""

import json
import subprocess
import tomllib

import pytest

from support import programs
from support.gitea import ACCOUNT
from support.processes import PATIENCE

INSPECTOR = "@modelcontextprotocol/inspector@2.12.0"
MCPB = "@anthropic-ai/mcpb@2.1.2"
# Fills in an extension's form as a desktop client does, with the library that it uses.
FILL_FORM = """
    import {getMcpConfigForManifest} from "@anthropic-ai/mcpb";
    const options = {...JSON.parse(process.argv[1]), systemDirs: {}, pathSeparator: "/"};
    console.log(JSON.stringify(await getMcpConfigForManifest(options)));
"""


@pytest.fixture(autouse=True)
def forge(user, gitea):
    user.run("connector", "add", "gitea", "--set", f"url={gitea.url}")
    user.run("login", "gitea", "--with-token", stdin=gitea.token)


def run(user, *command, cwd=None):
    env = user.env | {"PATH": f"{programs.conda('nodejs=22.22.3')}:{user.env['PATH']}"}
    return subprocess.check_output(command, cwd=cwd or user.home, env=env, text=True, timeout=PATIENCE)


def inspect(user, config, method, *more):
    inspector = programs.npm(INSPECTOR) / "node_modules/.bin/mcp-inspector"
    server = ("--config", config, "--server", "gitea")
    return json.loads(run(user, inspector, "--cli", *server, "--method", method, *more))


def whoami(user, config):
    result = inspect(user, config, "tools/call", "--tool-name", "whoami")
    return json.loads(result["content"][0]["text"])["login"]


def test_the_inspector_lists_strictly_and_calls_from_an_installed_entry(user):
    user.run("install", "claude-code", "gitea", "--scope", "project")

    tools = inspect(user, ".mcp.json", "tools/list", "--strict")["tools"]

    assert {"whoami", "list_issues", "search_tools"} <= {tool["name"] for tool in tools}
    assert whoami(user, ".mcp.json") == ACCOUNT


def test_every_raw_tool_passes_the_inspectors_strict_check(user):
    config = json.loads(user.run("install", "cursor", "gitea", "--print").stdout)
    config["mcpServers"]["gitea"]["args"] += ["--tools", "direct"]

    tools = inspect(user, user.write("all.json", json.dumps(config)), "tools/list", "--strict")["tools"]

    assert len(tools) > 400


def test_the_codex_entry_is_toml_that_starts_the_same_server(user):
    user.run("install", "codex", "gitea")
    servers = tomllib.loads((user.home / ".codex/config.toml").read_text())["mcp_servers"]

    assert whoami(user, user.write("codex.json", json.dumps({"mcpServers": servers}))) == ACCOUNT


def test_an_extension_passes_the_validator_and_logs_in_from_its_form(user, gitea):
    user.run("export", "mcpb", "gitea", "-o", "gitea.mcpb")
    user.run("profile", "remove", "default", "--yes")
    package, unpacked = programs.npm(MCPB), user.home / "extension"
    mcpb = package / "node_modules/.bin/mcpb"

    run(user, mcpb, "unpack", "gitea.mcpb", unpacked)
    assert "passes" in run(user, mcpb, "validate", unpacked / "manifest.json")

    manifest = json.loads((unpacked / "manifest.json").read_text())
    form = {"manifest": manifest, "extensionPath": str(unpacked), "userConfig": {"token": gitea.token}}
    server = json.loads(
        run(user, "node", "--input-type=module", "-e", FILL_FORM, json.dumps(form), cwd=package)
    )
    assert whoami(user, user.write("desktop.json", json.dumps({"mcpServers": {"gitea": server}}))) == ACCOUNT


def test_a_skill_passes_the_reference_validator(user):
    user.run("export", "skill", "gitea", "-o", "skills")

    validator = programs.pip("skills-ref==0.1.1") / "agentskills"

    assert "Valid skill" in run(user, validator, "validate", "skills/gitea")
