#!/usr/bin/env python3
"""Rewrites cli/hot.ld, which gathers the functions that a stdio server runs. Needs x86-64 Linux and Valgrind.

Linux maps a program 64 KiB at a time, so scattered functions bring most of the file into memory.
Those that every call runs sit closest together, since each page that they span costs a TLB miss.
"""

import json
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import api
from client import serving

ROOT = Path(__file__).resolve().parent.parent
TENON = ROOT / "target/release/tenon"
LAYOUT = ROOT / "cli/hot.ld"
HEADING = "/* Written by bench/order.py, which says why. A name that matches nothing is ignored. */"
# A line of LLD's map: the address, the object's crate unless it is C, and the function's section.
PLACED = re.compile(r"^ *(\w+) .*?(?:(\.\w+\.)\w+-cgu\S+)?\.o\)?:\((\.text\.\S+)\)$", re.MULTILINE)
TRACED = re.compile(r"^0x(\w+) \d+ (\d+)$", re.MULTILINE)
CALLS = 2000
# The hash that ends a Rust symbol changes with every dependency; the rest stays.
HASH = re.compile(r"(?<=17h)[0-9a-f]{16}E.*|\.llvm\..*")


def times_run(bundle: Path, url: str, mode: str, calls: int) -> Counter[str]:
    """How often the instruction at each address runs."""
    trace = bundle.with_suffix(".trace")
    valgrind = ["valgrind", "--tool=callgrind", "--dump-instr=yes", "--compress-pos=no"]
    server = [str(TENON), "serve", str(bundle), "--base-url", url, "--tools", mode]
    with serving([*valgrind, f"--callgrind-out-file={trace}", *server]) as client:
        client.list_tools()
        for _ in range(calls):
            client.time_call("small")
        client.finish()
    counts: Counter[str] = Counter()
    for address, count in TRACED.findall(trace.read_text()):
        counts[address] += int(count)
    return counts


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
        starting = set(times_run(bundle, url, "search", 0))
        calling = times_run(bundle, url, "direct", CALLS)
        placed = link_map.read_text()
    repeating = {address for address, count in calling.items() if count >= CALLS}
    # The linker takes the first rule that fits, so the functions that matter most come first.
    tiers = (repeating, starting - repeating, set(calling) - starting - repeating)
    body = [rule for tier in tiers for rule in rules(tier, placed)]
    script = [HEADING, "SECTIONS { .text.hot : {", *body, "} } INSERT BEFORE .text;", ""]
    LAYOUT.write_text("\n".join(script))


if __name__ == "__main__":
    main()
