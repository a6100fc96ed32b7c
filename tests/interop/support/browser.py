"""Headless Chromium, and the way from a login's printed address into it."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from support import programs
from support.processes import PATIENCE

LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def blank_page() -> Iterator[Page]:
    """A tab in a new browser that can reach nothing but loopback."""
    programs.apt("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path="/usr/bin/chromium", args=LOOPBACK_ONLY, timeout=0
        ) as browser,
    ):
        page = browser.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        yield page


def printed_address(login: subprocess.Popen[str]) -> str:
    """The address that a running `tenon login` asks the person to open."""
    said = ""
    for line in login.stderr or ():
        if re.fullmatch(r"\s+http\S+\s*", line):
            return line.strip()
        said += line
    raise AssertionError(f"the login ended with no address to open:\n{said}")
