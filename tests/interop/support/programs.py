"""Installs third-party programs into the cache, each on first use."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ["TENON_TEST_CACHE"])


def npm(*packages: str, overrides: Mapping[str, str] | None = None) -> Path:
    """The folder whose `node_modules` holds the `NAME@VERSION` packages."""

    def install(folder: Path) -> None:
        folder.mkdir()
        (folder / "package.json").write_text(json.dumps({"private": True, "overrides": overrides or {}}))
        _run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *packages)

    return _cached(packages, install)


def node_script(script: Path, *packages: str) -> list[str | Path]:
    """The command that runs one of our scripts, from a place where it can import `packages`."""
    source = script.read_bytes()
    copy = npm(*packages) / f"{_digest(source)}-{script.name}"
    with _turn(copy.name):
        if not copy.exists():
            copy.write_bytes(source)
    return ["node", copy]


def conda(*packages: str) -> Path:
    """The `bin` folder of an environment with conda-forge's `NAME=VERSION` packages."""

    def install(folder: Path) -> None:
        where = ("--root-prefix", CACHE / "mamba", "--prefix", folder)
        _run("micromamba", "create", "--yes", *where, "--override-channels", "-c", "conda-forge", *packages)

    return _cached(packages, install) / "bin"


def pip(*packages: str) -> Path:
    """The `bin` folder of a virtual environment with PyPI's `NAME==VERSION` packages."""

    def install(folder: Path) -> None:
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *packages)

    return _cached(packages, install) / "bin"


def pinned(name: str) -> Path:
    """As `pip`, with the packages that `pins/NAME.txt` lists."""
    lines = (Path(__file__).parent / "pins" / f"{name}.txt").read_text().splitlines()
    return pip(*(line for line in lines if line and not line.startswith("#")))


def unpacked_from_sid(package: str) -> Path:
    """The files of a package of Debian unstable, which keeps only its newest version.

    The package is not installed, and the system's own sources and lists stay as they are.
    """

    def install(folder: Path) -> None:
        for part in ("lists/partial", "cache/archives/partial", "files"):
            (folder / part).mkdir(parents=True)
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (folder / "sources.list").write_text(f"deb [signed-by={keyring}] {_debian_mirror()} sid main\n")
        apt_get = [
            "apt-get",
            f"-oDir::Etc::SourceList={folder}/sources.list",
            "-oDir::Etc::SourceParts=-",
            f"-oDir::State::Lists={folder}/lists",
            f"-oDir::Cache={folder}/cache",
        ]
        _run(*apt_get, "update")
        _run(*apt_get, "download", package, cwd=folder)
        [archive] = folder.glob("*.deb")
        # Translations are most of such a package's size.
        unpack = 'dpkg-deb --fsys-tarfile "$0" | tar --extract --exclude="*.po"'
        _run("bash", "-o", "pipefail", "-c", unpack, archive, cwd=folder / "files")
        archive.unlink()

    return _cached([package, "sid"], install) / "files"


def _debian_mirror() -> str:
    query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    mirrors = subprocess.check_output(query, text=True).split()
    return next(mirror for mirror in mirrors if mirror.rstrip("/").endswith("/debian"))


def apt(*packages: str) -> None:
    """Installs those of Debian's `packages` that the system lacks. The release pins their versions."""
    with _turn("apt"):
        missing = [package for package in packages if not _has_debian_package(package)]
        if missing:
            as_root = [] if os.geteuid() == 0 else ["sudo"]
            apt_get = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
            _run(*apt_get, "update")
            _run(*apt_get, "-oDPkg::Lock::Timeout=300", "install", "-y", "--no-install-recommends", *missing)


def _has_debian_package(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True, check=False).stdout == "installed"


def _cached(packages: Sequence[str], install: Callable[[Path], None]) -> Path:
    label = re.sub(r"[^\w.]+", "-", packages[0]).strip("-")
    folder = CACHE / f"{label}-{_digest(' '.join(packages).encode())}"
    with _turn(folder.name):
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / "installed").touch()
    return folder


@contextmanager
def _turn(name: str) -> Iterator[None]:
    """Several runs may share the cache."""
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _run(*command: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(command, check=True, cwd=cwd, stdin=subprocess.DEVNULL, stdout=sys.stderr)


if __name__ == "__main__":
    print({"conda": conda, "npm": npm}[sys.argv[1]](*sys.argv[2:]))
