"""The manual's OAuth recipes that oidc-provider cannot judge: the JWT grant, Salesforce and DingTalk."""

import httpx2
import pytest
from cryptography.hazmat.primitives.serialization import PrivateFormat

from support.browser import printed_address
from support.judges import dingtalk
from support.judges.jwt_bearer import JwtBearer
from support.judges.server import ACCEPTED, orders_connector, sitting
from support.keys import new_key, pem
from support.processes import PATIENCE
from support.recipes import recipe


@pytest.mark.parametrize(
    ("algorithm", "form", "changes"),
    [
        ("RS256", PrivateFormat.PKCS8, {}),
        ("RS256", PrivateFormat.TraditionalOpenSSL, {}),
        ("PS256", PrivateFormat.PKCS8, {"algorithm": "PS256"}),
        ("ES256", PrivateFormat.PKCS8, {}),
        ("ES256", PrivateFormat.TraditionalOpenSSL, {}),
    ],
    ids=["rsa", "rsa-pkcs1", "rsa-pss", "p256", "p256-sec1"],
)
def test_a_jwt_is_the_grant_and_is_signed_anew_when_the_token_ends(user, algorithm, form, changes):
    provider = JwtBearer(new_key(algorithm), algorithm)
    with sitting(provider) as court:
        user.add("erp", orders_connector(court.url) | recipe("service_account", court.url, **changes))
        user.log_in("erp", {"private_key": pem(provider.key, form)})
        provider.live_tokens.clear()
        assert user.call("erp", "list_orders") == {"accepted": True}

    expected = {"iss": "robot@example.com", "aud": f"{court.url}/token", "scope": "orders"}
    assert [{name: claims[name] for name in expected} for claims in provider.grants] == [expected] * 2


@pytest.mark.parametrize("line_break", ["", r"\n"], ids=["lost", "escaped"])
def test_a_key_may_be_on_one_line(user, line_break):
    provider = JwtBearer(new_key())
    with sitting(provider) as court:
        user.add("erp", orders_connector(court.url) | recipe("service_account", court.url))
        user.log_in("erp", {"private_key": pem(provider.key).replace("\n", line_break)})

    assert len(provider.grants) == 1


def test_a_wrong_key_is_tried_once_and_leaves_the_old_login(user):
    provider = JwtBearer(new_key())
    with sitting(provider) as court:
        user.add("erp", orders_connector(court.url) | recipe("service_account", court.url))
        user.log_in("erp", {"private_key": pem(provider.key)})

        said = user.log_in("erp", {"private_key": pem(new_key())}, status=1)
        provider.live_tokens.clear()

        assert user.call("erp", "list_orders") == {"accepted": True}
    assert "invalid_grant" in said
    assert len(court.refused) == 1


def log_in_to_salesforce(user, provider, login_url, permitted_url, status=0):
    endpoints = {"endpoints": [f"{permitted_url}/*"]}
    user.add("crm", orders_connector(login_url) | recipe("salesforce", login_url) | endpoints)
    secrets = {"client_id": "3MVG9", "username": "ann@example.com", "private_key": pem(provider.key)}
    return user.log_in("crm", secrets, status=status)


def test_calls_go_to_the_instance_that_salesforce_names(user):
    provider = JwtBearer(new_key())
    with sitting(provider) as login, sitting(provider) as instance:
        provider.extras["instance_url"] = instance.url
        log_in_to_salesforce(user, provider, login.url, instance.url)
        user.call("crm", "create_order", {"note": "Urgent"})

    [claims] = provider.grants
    assert (claims["iss"], claims["sub"], claims["aud"]) == ("3MVG9", "ann@example.com", login.url)
    assert [request.path for request in instance.accepted] == ["/services/data/v62.0/orders"] * 2
    assert login.accepted == []


def test_an_instance_outside_the_endpoints_gets_nothing(user):
    provider = JwtBearer(new_key())
    with sitting(provider) as login, sitting(lambda _: ACCEPTED) as elsewhere:
        provider.extras["instance_url"] = elsewhere.url
        said = log_in_to_salesforce(user, provider, login.url, login.url, status=1)

    assert f"add `{elsewhere.url}/*` to `endpoints`" in said
    assert elsewhere.accepted == []


def log_in_to_dingtalk(user, secrets, status=0):
    user.env |= {f"TENON_SECRET_DING_{name.upper()}": value for name, value in secrets.items()}
    with user.start("login", "--no-browser") as login:
        httpx2.get(printed_address(login), follow_redirects=True, timeout=PATIENCE, trust_env=False)
        assert login.wait(PATIENCE) == status, login.stderr.read()
        return login.stderr.read()


def test_dingtalks_own_field_names_serve_the_code_and_the_refresh(user):
    provider = dingtalk.DingTalk()
    with sitting(provider) as court:
        user.add("ding", orders_connector(court.url) | recipe("dingtalk", court.url))
        log_in_to_dingtalk(user, dingtalk.SECRETS)
        provider.access_token = None

        assert user.call("ding", "list_orders") == {"accepted": True}
    assert provider.grant_types == ["authorization_code", "refresh_token"]


def test_dingtalks_own_reason_for_a_refusal_is_shown(user):
    with sitting(dingtalk.DingTalk()) as court:
        user.add("ding", orders_connector(court.url) | recipe("dingtalk", court.url))
        said = log_in_to_dingtalk(user, dingtalk.SECRETS | {"client_secret": "a wrong guess"}, status=1)

    assert "无效的clientId或者clientSecret" in said
    assert len(court.refused) == 1
