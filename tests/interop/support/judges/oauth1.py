"""OAuth 1.0a, as oauthlib verifies it. A nonce works once."""

from oauthlib.oauth1 import RequestValidator, SignatureOnlyEndpoint

from support.judges.server import ACCEPTED, REFUSED, Reply, Request

SECRETS = {
    "consumer_key": "consumer0123456789abcdef",
    "consumer_secret": "consumer & secret+/",
    "token": "token0123456789abcdef0",
    "token_secret": "token=secret~é",
}


class Oauth1(RequestValidator):
    enforce_ssl = False
    dummy_client = "nobody"

    def __init__(self, algorithm: str) -> None:
        super().__init__()
        self.algorithm = algorithm
        self.nonces: set[str] = set()

    def __call__(self, request: Request) -> Reply:
        is_valid, _ = SignatureOnlyEndpoint(self).validate_request(
            request.url, request.method, request.body.decode("latin-1"), dict(request.headers)
        )
        return ACCEPTED if is_valid else REFUSED

    @property
    def allowed_signature_methods(self) -> list[str]:
        return [self.algorithm]

    def validate_client_key(self, client_key: str, request: object) -> bool:
        return client_key == SECRETS["consumer_key"]

    def get_client_secret(self, client_key: str, request: object) -> str:
        return SECRETS["consumer_secret"]

    def get_access_token_secret(self, client_key: str, token: str, request: object) -> str:
        return SECRETS["token_secret"] if token == SECRETS["token"] else "unknown"

    def validate_timestamp_and_nonce(
        self, client_key: str, timestamp: str, nonce: str, *_: object, **__: object
    ) -> bool:
        is_new = nonce not in self.nonces
        self.nonces.add(nonce)
        return is_new
