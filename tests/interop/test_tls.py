"""Gitea and a token endpoint behind a gateway with a private CA, which demands a client certificate."""

import pytest

from support.gitea import ACCOUNT
from support.oidc import CLIENT_SECRET
from support.tls import CLIENT, EC_KEY, SERVER, Identity, expired_copy, running_gateway, self_signed

ACCOUNT_ONLY = {"operations": ["userGetCurrent"]}


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls") / "company")


@pytest.fixture(scope="module")
def gateway(authority, gitea, oidc):
    with running_gateway(
        authority.issue("gateway", SERVER), authority, {"/": gitea.url, "/token": oidc.url}
    ) as url:
        yield url


@pytest.fixture
def forge(gitea, gateway):
    """A connector whose calls, though not its spec, go through the gateway."""
    return gitea.connector(base_url=f"{gateway}/api/v1", include=ACCOUNT_ONLY)


def flags(authority, client):
    return [
        "--ca-file",
        authority.certificate,
        "--client-cert",
        client.certificate,
        "--client-key",
        client.key,
    ]


def test_the_spec_and_a_clients_calls_pass_the_gateway(user, gitea, authority, gateway, connect):
    connector = gitea.connector(spec=f"{gateway}/swagger.v1.json", include=ACCOUNT_ONLY)
    user.add("forge", connector, *flags(authority, authority.issue("laptop", CLIENT)))
    assert gateway in user.run("login", "--with-token", stdin=gitea.token).stderr

    with connect(user, "forge") as client:
        assert client.call("user_get_current")["login"] == ACCOUNT


def test_a_token_request_passes_the_gateway(user, oidc, authority, gateway, forge):
    oauth = {
        "type": "oauth2",
        "flow": "client_credentials",
        "client_id": "service-basic",
        "token_url": f"{gateway}/token",
    }
    user.add(
        "forge", forge | {"auth": {"oauth": oauth}}, *flags(authority, authority.issue("laptop", CLIENT))
    )
    before = oidc.grants("client_credentials")

    user.run("login", "--with-secrets", stdin=f"client_secret={CLIENT_SECRET}\n")

    assert oidc.grants("client_credentials") == before + 1


@pytest.mark.parametrize("key_command", [EC_KEY, "genrsa -traditional", "genpkey -algorithm ed25519"])
def test_one_file_can_hold_the_certificate_and_a_key_in_each_format(
    user, gitea, authority, forge, key_command
):
    client = authority.issue("laptop", CLIENT, key_command)
    both = user.write("both.pem", client.key.read_text() + client.certificate.read_text())
    user.add("forge", forge, "--ca-file", authority.certificate, "--client-cert", both)
    user.env["TENON_TOKEN"] = gitea.token

    assert user.call("forge", "user_get_current")["login"] == ACCOUNT


def test_an_unknown_authority_is_refused_with_the_flag_that_trusts_it(user, gateway, forge):
    download = user.run("connector", "add", "forge", "--spec", f"{gateway}/swagger.v1.json", status=1)
    assert "--ca-file" in download.stderr

    user.add("forge", forge)
    assert "--ca-file" in user.failure("forge", "user_get_current")["recovery_hint"]


def test_a_missing_client_certificate_is_named_and_can_be_set_later(user, gitea, authority, gateway, forge):
    trust, spec = ["--ca-file", authority.certificate], f"{gateway}/swagger.v1.json"
    assert "--client-cert" in user.run("connector", "add", "forge", "--spec", spec, *trust, status=1).stderr

    user.add("forge", forge, *trust)
    user.env["TENON_TOKEN"] = gitea.token
    assert "--client-cert" in user.failure("forge", "user_get_current")["recovery_hint"]

    user.run("connector", "set", "forge", *flags(authority, authority.issue("laptop", CLIENT)))
    assert user.call("forge", "user_get_current")["login"] == ACCOUNT


def test_a_client_certificate_from_another_authority_is_named(user, authority, forge):
    stranger = self_signed(user.home / "other").issue("stranger", CLIENT)
    user.add("forge", forge, *flags(authority, stranger))

    assert "--client-cert" in user.failure("forge", "user_get_current")["recovery_hint"]


def test_a_version_1_client_certificate_is_shown(user, gitea, authority, forge):
    user.add("forge", forge, *flags(authority, authority.issue_version_1("old")))
    user.env["TENON_TOKEN"] = gitea.token

    assert user.call("forge", "user_get_current")["login"] == ACCOUNT


def test_another_certificates_key_is_refused_at_once(user, authority, forge):
    mixed = Identity(authority.issue("laptop", CLIENT).certificate, authority.key)
    add = ["connector", "add", "forge", "--from", user.write("forge.yaml", forge)]

    assert "is not the key of" in user.run(*add, *flags(authority, mixed), status=1).stderr


@pytest.mark.parametrize("fault", [None, "not valid for name", "expired", "CaUsedAsEndEntity"])
def test_a_self_signed_server_must_be_the_trusted_one_in_date_and_named(user, gitea, authority, fault):
    name = "DNS:elsewhere.test" if fault == "not valid for name" else "IP:127.0.0.1"
    server = self_signed(user.home / "server", f"-addext subjectAltName={name}")
    server = expired_copy(server) if fault == "expired" else server
    trusted = authority if fault == "CaUsedAsEndEntity" else server
    user.env["TENON_TOKEN"] = gitea.token

    with running_gateway(server, authority, {"/": gitea.url}) as url:
        forge = gitea.connector(base_url=f"{url}/api/v1", include=ACCOUNT_ONLY)
        user.add("forge", forge, *flags(trusted, authority.issue("laptop", CLIENT)))
        if fault:
            assert fault.lower() in user.failure("forge", "user_get_current")["message"].lower()
        else:
            assert user.call("forge", "user_get_current")["login"] == ACCOUNT


@pytest.mark.parametrize("common_name", ["127.0.0.1", "elsewhere.test"])
def test_a_pinned_server_with_no_alternative_name_goes_by_its_common_name(
    user, gitea, authority, common_name
):
    server = self_signed(user.home / "server", f"-subj /CN={common_name}")
    user.env["TENON_TOKEN"] = gitea.token

    with running_gateway(server, authority, {"/": gitea.url}) as url:
        forge = gitea.connector(base_url=f"{url}/api/v1", include=ACCOUNT_ONLY)
        user.add("forge", forge, *flags(server, authority.issue("laptop", CLIENT)))
        if common_name == "127.0.0.1":
            assert user.call("forge", "user_get_current")["login"] == ACCOUNT
        else:
            assert "not valid for name" in user.failure("forge", "user_get_current")["message"]
