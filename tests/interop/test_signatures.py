"""Logins that sign each request, from the manual's recipes, against judges that sign it again."""

import base64

import pytest

from support.judges import oauth1, signatures
from support.judges.server import orders_connector, sitting
from support.recipes import recipe

AWKWARD = "a b+c&d=e/甲~*'%"
QUERY = {"q": AWKWARD, "Zone": "north"}
ORDER = {"note": AWKWARD, "memo": "", "count": 2**53 + 1, "lines": [{"sku": "刹车", "of": 2}]}
NOTE = {"note": AWKWARD, "memo": ""}
SCAN = bytes(range(256))

# The recipe, its judge, the right answers, and the one to get wrong.
LOGINS = {
    "header": ("signed_header", signatures.in_header, {"key": signatures.SECRET}, "key"),
    "query": (
        "signed_query",
        signatures.in_query,
        {"app_key": signatures.APP_KEY, "app_secret": signatures.SECRET},
        "app_secret",
    ),
    "body": ("signed_body", signatures.in_body, {"key": signatures.SECRET}, "key"),
    "oauth1": ("netsuite", oauth1.Oauth1("HMAC-SHA256"), oauth1.SECRETS, "token_secret"),
}


def log_in(user, court, method, secrets, **changes):
    # A signature in the body needs a request that has one.
    check = {"check": {"tool": "create_order"}, "effects": {"read": ["POST /orders"]}}
    own = check if method == "signed_body" else {}
    user.add("erp", orders_connector(court.url) | own | recipe(method, court.url, **changes))
    user.log_in("erp", secrets)


@pytest.mark.parametrize("login", LOGINS)
def test_json_and_forms_are_signed_as_they_arrive(user, login):
    method, judge, secrets, _ = LOGINS[login]
    with sitting(judge) as court:
        log_in(user, court, method, secrets)
        user.call("erp", "create_order", QUERY | ORDER)
        user.call("erp", "create_note", QUERY | NOTE)

    _, order, note = court.accepted
    assert QUERY.items() <= order.query.items()
    assert ORDER.items() <= order.fields.items()
    assert NOTE.items() <= note.fields.items()
    assert court.refused == []


@pytest.mark.parametrize("login", ["header", "query", "oauth1"])
def test_a_body_that_is_not_text_is_signed(user, login):
    method, judge, secrets, _ = LOGINS[login]
    with sitting(judge) as court:
        log_in(user, court, method, secrets)
        user.call("erp", "store_scan", {"body": base64.b64encode(SCAN).decode()})

    assert court.accepted[-1].body == SCAN


@pytest.mark.parametrize("login", LOGINS)
def test_a_wrong_secret_is_tried_once_and_leaves_the_old_login(user, login):
    method, judge, secrets, mistaken = LOGINS[login]
    with sitting(judge) as court:
        log_in(user, court, method, secrets)
        said = user.log_in("erp", secrets | {mistaken: "a wrong guess"}, status=1)
        assert user.call("erp", "create_order", ORDER) == {"accepted": True}

    assert "not accepted" in said
    assert "a wrong guess" not in said
    assert len(court.refused) == 1


def test_oauth1_signs_with_sha1_when_asked_and_names_its_realm(user):
    with sitting(oauth1.Oauth1("HMAC-SHA1")) as court:
        log_in(user, court, "netsuite", oauth1.SECRETS, algorithm="HMAC-SHA1")
        user.call("erp", "list_orders", QUERY)

    assert court.accepted[-1].query == QUERY
    assert 'realm="1234567_SB1"' in court.accepted[-1].headers["Authorization"]
