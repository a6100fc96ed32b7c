"""A stand-in for DingTalk's OAuth, whose person consents at once."""

import secrets
from dataclasses import dataclass, field
from urllib.parse import urlencode

from support.judges.server import ACCEPTED, Reply, Request

SECRETS = {"client_id": "ding-4711", "client_secret": "a secret:+/%"}


@dataclass
class DingTalk:
    code: str = field(default_factory=secrets.token_hex)
    access_token: str | None = None
    refresh_token: str | None = None
    grant_types: list[str] = field(default_factory=list)

    def __call__(self, request: Request) -> Reply:
        if request.path == "/oauth2/auth":
            answer = urlencode({"authCode": self.code, "state": request.query["state"]})
            return Reply(302, {}, {"Location": f"{request.query['redirect_uri']}?{answer}"})
        if request.path == "/v1.0/oauth2/userAccessToken":
            return self._grant(request)
        token = request.headers["x-acs-dingtalk-access-token"]
        return ACCEPTED if token and token == self.access_token else Reply(401, {})

    def _grant(self, request: Request) -> Reply:
        grant_type = request.fields.get("grantType", "")
        expected = {"clientId": SECRETS["client_id"], "clientSecret": SECRETS["client_secret"]}
        if grant_type == "authorization_code":
            expected["code"] = self.code
        else:
            expected |= {"grantType": "refresh_token", "refreshToken": self.refresh_token}
        is_json = request.headers.get_content_type() == "application/json"
        if not is_json or not expected.items() <= request.fields.items():
            error = {"code": "invalidClientIdOrSecret", "message": "无效的clientId或者clientSecret"}
            return Reply(400, error, is_refusal=True)
        self.grant_types.append(grant_type)
        self.access_token, self.refresh_token = secrets.token_hex(), secrets.token_hex()
        tokens = {"accessToken": self.access_token, "refreshToken": self.refresh_token, "expireIn": 7200}
        return Reply(200, tokens)
