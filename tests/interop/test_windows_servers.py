"""What IIS asks of a client: NTLM bound to its certificate, and HTTP/1.1 in place of HTTP/2."""

import hashlib
import ssl
from pathlib import Path

import pytest

from support.judges import ntlm
from support.judges.server import SPEC
from support.processes import free_port, running
from support.tls import self_signed

LOOPBACK = "-addext subjectAltName=IP:127.0.0.1"


def add(user, url, identity):
    user.run("connector", "add", "erp", "--spec", SPEC, "--base-url", url, "--ca-file", identity.certificate)


@pytest.fixture
def add_http2(user, tmp_path):
    identity, port = self_signed(tmp_path / "server", LOOPBACK), free_port()
    script = Path(__file__).parent / "support/http2.mjs"
    with running(["node", script, str(port), identity.certificate, identity.key], port=port):
        yield lambda manner: add(user, f"https://127.0.0.1:{port}/{manner}", identity)


@pytest.mark.parametrize(("manner", "version"), [("old", "1.1"), ("busy", "2.0")])
def test_a_write_that_http2_turned_away_is_carried_out_once(user, add_http2, manner, version):
    add_http2(manner)

    assert user.call("erp", "create_order", {"note": "a"}) == [f"POST over {version}"]


def test_a_write_that_is_always_refused_is_known_not_to_have_happened(user, add_http2):
    add_http2("closed")

    assert user.failure("erp", "create_order", {"note": "a"})["code"] == "SERVICE_UNAVAILABLE"


@pytest.mark.parametrize("algorithm", ["sha256", "sha384"])
def test_ntlm_is_bound_to_the_servers_certificate(user, tmp_path, algorithm):
    identity = self_signed(tmp_path / "server", f"{LOOPBACK} -{algorithm}")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(identity.certificate, identity.key)
    digest = hashlib.new(algorithm, ssl.PEM_cert_to_DER_cert(identity.certificate.read_text())).digest()

    with ntlm.sitting_ntlm("NTLM", tls, b"tls-server-end-point:" + digest) as court:
        add(user, court.url, identity)
        user.log_in("erp", ntlm.SECRETS, "--method", "ntlm")

        assert user.call("erp", "list_orders") == {"accepted": True}
