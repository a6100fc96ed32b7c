"""The manual's login recipes, so that the tests run what it shows."""

import re
from pathlib import Path
from typing import Any

import yaml

DOCS = Path(__file__).resolve().parents[3] / "docs"
PAGES = (DOCS / "logins.md").read_text() + (DOCS / "login-recipes.md").read_text()
ORIGIN = re.compile(r"https://[\w.-]+")


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\b.*?\n(.*?)^```", PAGES, re.MULTILINE | re.DOTALL)


def recipe(method: str, origin: str, /, **changes: object) -> dict[str, Any]:
    """The part of connector.yaml that has `method` and no other. Every host in it becomes `origin`."""
    parts = [yaml.safe_load(ORIGIN.sub(origin, block)) for block in blocks("yaml")]
    [part] = [part for part in parts if method in part.get("auth", {})]
    return {**part, "auth": {method: part["auth"][method] | changes}}
