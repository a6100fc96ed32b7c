"""Fixtures that several suites share."""

from collections.abc import Iterator
from pathlib import Path

import pytest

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
def oidc() -> Iterator[Oidc]:
    with running_oidc() as provider:
        yield provider
