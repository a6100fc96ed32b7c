"""Each way of installing Tenon, tried outside the checkout."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import programs
from support.user import TENON

ROOT = Path(__file__).resolve().parents[2]
BUILD_ENV = {"CARGO_TARGET_DIR": str(programs.CACHE / "target"), **os.environ}

compiles = pytest.mark.skipif(
    "TENON_TEST_BUILDS" not in os.environ, reason="it compiles Tenon; set TENON_TEST_BUILDS=1"
)


def assert_demo_runs(user, *command):
    shown = subprocess.check_output([*command, "demo"], cwd=user.home, env=user.env, text=True)
    assert "Order OD20240530001 is" in shown


def test_the_archive_runs_and_bash_completes_from_it(user):
    pack = [sys.executable, ROOT / "scripts/archive.py", TENON, "local", "--output", user.home]
    archive = Path(subprocess.check_output(pack, text=True).strip())
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert Path(f"{archive}.sha256").read_text().split() == [digest, archive.name]

    subprocess.run(["tar", "xzf", archive], cwd=user.home, check=True)
    folder = user.home / archive.name.removesuffix(".tar.gz")
    assert (folder / "LICENSE-MIT").exists()
    assert_demo_runs(user, folder / "tenon")

    complete = """
        source completions/tenon.bash
        COMP_WORDS=(tenon install cl) COMP_CWORD=2
        _tenon tenon cl install
        echo "${COMPREPLY[@]}"
    """
    offered = subprocess.check_output(["bash", "-c", complete], cwd=folder, text=True)
    assert offered.split() == ["claude-code", "claude-desktop"]


@compiles
def test_the_wheel_runs_through_uvx_and_pipx(user):
    tools = programs.pip("maturin==1.17.0", "uv==0.13.15", "pipx==1.21.8")
    build = [tools / "maturin", "build", "--profile", "dev", "--out", user.home]
    subprocess.run(build, cwd=ROOT, env=BUILD_ENV, check=True)
    [wheel] = user.home.glob("*.whl")
    user.env |= {"UV_OFFLINE": "1", "UV_PYTHON": sys.executable, "PATH": f"{tools}:{user.env['PATH']}"}
    uvx, installed = [tools / "uvx", "--from", wheel, "tenon"], [user.home / ".local/bin/tenon"]
    subprocess.run([tools / "pipx", "install", wheel], env=user.env, check=True)

    user.run("connector", "add", "erp", "--from", ROOT / "examples/erp")
    for command, is_temporary in [(uvx, True), (installed, False)]:
        assert_demo_runs(user, *command)
        done = subprocess.run([*command, "install", "cursor"], env=user.env, capture_output=True, check=True)
        assert (b"in a cache" in done.stderr) == is_temporary


@compiles
def test_cargo_installs_the_last_commit(user):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    source = ["--git", ROOT.as_uri(), "--rev", commit, "tenon-mcp"]
    install = ["cargo", "install", "--locked", "--debug", "--root", user.home, *source]
    subprocess.run(install, cwd=user.home, env=BUILD_ENV, check=True)

    assert_demo_runs(user, user.home / "bin/tenon")
