"""Fixtures that several suites share."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page

from support.browser import blank_page
from support.clients import CLIENTS, Connect
from support.drf import Books, running_books
from support.gitea import Gitea, running_gitea
from support.oidc import Oidc, running_oidc
from support.user import User


@pytest.fixture
def user(tmp_path: Path) -> User:
    return User(tmp_path / "home")


@pytest.fixture(scope="session")
def gitea() -> Iterator[Gitea]:
    with running_gitea() as server:
        yield server


@pytest.fixture(scope="session")
def books() -> Iterator[Books]:
    with running_books() as server:
        yield server


@pytest.fixture(scope="session")
def oidc() -> Iterator[Oidc]:
    with running_oidc() as provider:
        yield provider


@pytest.fixture(params=CLIENTS)
def connect(request: pytest.FixtureRequest) -> Connect:
    """Runs the test once with each official SDK's client."""
    return CLIENTS[request.param]


@pytest.fixture
def page() -> Iterator[Page]:
    with blank_page() as page:
        yield page
