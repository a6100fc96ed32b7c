"""An OpenID provider, from the `oidc-provider` package. `oidc.mjs` lists its clients."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from jwt.algorithms import RSAAlgorithm

from support import programs
from support.keys import PrivateKey, new_key
from support.processes import PATIENCE, free_port, running

# Each of these characters changes when it is form-encoded, as Basic client authentication demands.
CLIENT_SECRET = "a secret:+/%"


@dataclass(frozen=True)
class Oidc:
    url: str
    # The key of the client `service-key`, whose id is `first`.
    client_key: PrivateKey

    def post(self, path: str, **form: str) -> Any:
        """Asks the provider directly, as the client `service-post`."""
        form = {"client_id": "service-post", "client_secret": CLIENT_SECRET, **form}
        reply = httpx2.post(self.url + path, data=form, timeout=PATIENCE, trust_env=False)
        return reply.raise_for_status().json()

    def end_access_tokens(self) -> None:
        """Has the effect of waiting until every access token has expired."""
        self.post("/test/end-access-tokens")

    def grants(self, grant_type: str) -> int:
        """How many requests with this `grant_type` the token endpoint has granted."""
        return int(self.post("/test/grants").count(grant_type))

    def refusals(self) -> int:
        """How many requests the token endpoint has refused."""
        return int(self.post("/test/refusals"))

    def live_refresh_tokens(self) -> int:
        return int(self.post("/test/live-refresh-tokens"))


@contextmanager
def running_oidc() -> Iterator[Oidc]:
    port, key = free_port(), new_key()
    jwk = RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "first"}
    command = programs.node_script(Path(__file__).with_suffix(".mjs"), "oidc-provider@8.8.1")
    env = {**os.environ, "PORT": str(port), "CLIENT_SECRET": CLIENT_SECRET, "CLIENT_JWK": json.dumps(jwk)}
    with running(command, port=port, env=env):
        yield Oidc(f"http://127.0.0.1:{port}", key)
