"""A provider of RFC 7523's grant, which PyJWT verifies, and the API that its tokens open."""

import secrets
from dataclasses import dataclass, field
from typing import Any

import jwt

from support.judges.server import ACCEPTED, Reply, Request
from support.keys import PrivateKey

GRANT_TYPE = "urn:ietf:params:oauth:grant-type:jwt-bearer"
INVALID_GRANT = Reply(400, {"error": "invalid_grant"}, is_refusal=True)


@dataclass
class JwtBearer:
    key: PrivateKey
    algorithm: str = "RS256"
    # What its token replies hold beside the token.
    extras: dict[str, str] = field(default_factory=dict)
    # The claims of each grant that it has accepted.
    grants: list[dict[str, Any]] = field(default_factory=list)
    live_tokens: set[str] = field(default_factory=set)

    def __call__(self, request: Request) -> Reply:
        if request.path.endswith("/token"):
            return self._grant(request.fields)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return ACCEPTED if token in self.live_tokens else Reply(401, {})

    def _grant(self, form: dict[str, str]) -> Reply:
        # The tests look at the audience themselves, since providers want different ones.
        options = {"require": ["iss", "sub", "aud", "exp", "jti"], "verify_aud": False}
        try:
            claims = jwt.decode(form["assertion"], self.key.public_key(), [self.algorithm], options)
        except jwt.InvalidTokenError:
            return INVALID_GRANT
        if form["grant_type"] != GRANT_TYPE or any(claims["jti"] == used["jti"] for used in self.grants):
            return INVALID_GRANT
        self.grants.append(claims)
        token = secrets.token_urlsafe()
        self.live_tokens.add(token)
        return Reply(200, {"access_token": token, "token_type": "Bearer", **self.extras})
