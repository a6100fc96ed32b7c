#!/usr/bin/env python3
"""Packs a built `tenon` into a release archive, with its manual, completions and checksum."""

import argparse
import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPLETIONS = {"bash": "tenon.bash", "fish": "tenon.fish", "powershell": "_tenon.ps1", "zsh": "_tenon"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a tenon that runs on this machine")
    parser.add_argument("target", help="its target triple, such as x86_64-unknown-linux-gnu")
    parser.add_argument("--output", type=Path, default=Path("dist"), help="the folder to write in")
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        parser.error(f"there is no {arguments.binary}; build it with `cargo build --release`")
    print(pack(arguments.binary.resolve(), arguments.target, arguments.output.resolve()))


def pack(binary: Path, target: str, output: Path) -> Path:
    version = subprocess.check_output([binary, "--version"], text=True).split()[-1]
    name, kind = f"tenon-{version}-{target}", "zip" if "windows" in target else "gztar"
    output.mkdir(parents=True, exist_ok=True)
    # Beside the output, so that a rename puts the finished archive in place.
    with tempfile.TemporaryDirectory(dir=output) as scratch:
        folder = Path(scratch, name)
        fill(folder, binary)
        packed = Path(shutil.make_archive(str(folder), kind, scratch, name, owner="root", group="root"))
        archive = packed.replace(output / packed.name)
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    Path(f"{archive}.sha256").write_bytes(f"{digest}  {archive.name}\n".encode())
    return archive


def fill(folder: Path, binary: Path) -> None:
    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copy(binary, folder / f"tenon{binary.suffix}")
    for text in [*ROOT.glob("*.md"), *ROOT.glob("LICENSE-*")]:
        shutil.copy(text, folder)
    (folder / "completions").mkdir()
    for shell, file in COMPLETIONS.items():
        (folder / "completions" / file).write_bytes(subprocess.check_output([binary, "completions", shell]))


if __name__ == "__main__":
    main()
