#!/usr/bin/env python3
"""Rewrites cli/hot.ld, which gathers the functions that a stdio server runs. Needs x86-64 Linux and Valgrind.

Linux maps a program 64 KiB at a time, so scattered functions bring most of the file into memory.
"""

import json
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import api
from client import serving

ROOT = Path(__file__).resolve().parent.parent
TENON = ROOT / "target/release/tenon"
LAYOUT = ROOT / "cli/hot.ld"
HEADING = "/* Written by bench/order.py, which says why. A name that matches nothing is ignored. */"
# A line of LLD's map: the address, the object's crate unless it is C, and the function's section.
PLACED = re.compile(r"^ *(\w+) .*?(?:(\.\w+\.)\w+-cgu\S+)?\.o\)?:\((\.text\.\S+)\)$", re.MULTILINE)
TRACED = re.compile(r"^0x(\w+) ", re.MULTILINE)
# The hash that ends a Rust symbol changes with every dependency; the rest stays.
HASH = re.compile(r"(?<=17h)[0-9a-f]{16}E.*|\.llvm\..*")


def addresses_run(bundle: Path, url: str, mode: str) -> set[str]:
    trace = bundle.with_suffix(".trace")
    valgrind = ["valgrind", "--tool=callgrind", "--dump-instr=yes", "--compress-pos=no"]
    server = [str(TENON), "serve", str(bundle), "--base-url", url, "--tools", mode]
    with serving([*valgrind, f"--callgrind-out-file={trace}", *server]) as client:
        client.list_tools()
        if mode == "direct":
            client.time_call("small")
        client.finish()
    return set(TRACED.findall(trace.read_text()))


def rules(addresses: set[str], link_map: str) -> list[str]:
    """A generic function has a copy in many crates, so each rule names its crate."""
    by_object: dict[str, set[str]] = defaultdict(set)
    for address, crate, section in PLACED.findall(link_map):
        if address in addresses:
            by_object[f"*{crate}*" if crate else "*"].add(HASH.sub("*", section))
    return ["\n".join([f"{files}(", *sorted(names), ")"]) for files, names in sorted(by_object.items())]


def main() -> None:
    # Valgrind gives file addresses only within .text, so the traced binary must have no layout.
    LAYOUT.write_text(HEADING)
    with api.running() as url, tempfile.TemporaryDirectory() as folder:
        spec, bundle, link_map = (Path(folder, name) for name in ("small.json", "small.tenon", "map"))
        with_names = ["-Cstrip=none", f"-Clink-arg=-Wl,-Map={link_map}"]
        subprocess.run(
            ["cargo", "rustc", "--release", "--bin=tenon", "--", *with_names], cwd=ROOT, check=True
        )
        spec.write_text(json.dumps(api.spec()))
        subprocess.run([TENON, "build", spec, "-o", bundle], check=True, capture_output=True)
        starting = addresses_run(bundle, url, "search")
        calling = addresses_run(bundle, url, "direct") - starting
        placed = link_map.read_text()
    body = [*rules(starting, placed), *rules(calling, placed)]
    script = [HEADING, "SECTIONS { .text.hot : {", *body, "} } INSERT BEFORE .text;", ""]
    LAYOUT.write_text("\n".join(script))


if __name__ == "__main__":
    main()
