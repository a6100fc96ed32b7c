"""Digest against Apache and lighttpd, and NTLM against pyspnego, from the manual's recipes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.clients import python_client
from support.judges import digest, ntlm
from support.judges.server import SPEC, orders_connector
from support.processes import wait_until
from support.recipes import recipe

NOTES = [f"Order {number}" for number in range(32)]


@pytest.fixture(params=[digest.running_apache, digest.running_lighttpd], ids=["md5", "sha-256"])
def guard(request):
    with request.param() as guard:
        yield guard


@pytest.fixture(params=["NTLM", "Negotiate"])
def windows(request):
    with ntlm.sitting_ntlm(request.param) as court:
        yield court


def add(user, url, method):
    user.add("erp", orders_connector(url) | recipe(method, url))


def create_all_at_once(client):
    with ThreadPoolExecutor(len(NOTES)) as threads:
        return list(threads.map(lambda note: client.call_tool("create_order", {"note": note}), NOTES))


def notes_in(court):
    return [request.fields["note"] for request in court.accepted if request.method == "POST"]


def test_digest_covers_an_escaped_query(user, guard):
    add(user, guard.url, "digest")
    user.log_in("erp", digest.SECRETS)

    user.call("erp", "list_orders", {"q": 'a b,"甲"&c'})

    assert guard.behind.accepted[-1].query == {"q": 'a b,"甲"&c'}


def test_digest_makes_each_of_32_concurrent_writes_once(user, guard):
    add(user, guard.url, "digest")
    user.log_in("erp", digest.SECRETS)

    with python_client(user, "erp") as client:
        results = create_all_at_once(client)

    assert [result for result in results if result["isError"]] == []
    assert sorted(notes_in(guard.behind)) == sorted(NOTES)


def test_a_stale_nonce_is_replaced_and_no_write_is_lost_or_repeated(user):
    with digest.running_apache(nonce_seconds=3) as guard:
        add(user, guard.url, "digest")
        user.log_in("erp", digest.SECRETS)
        sent = []

        with python_client(user, "erp") as client:

            def has_met_a_stale_nonce():
                sent.append(f"Order {len(sent)}")
                client.call("create_order", note=sent[-1])
                return guard.stale_nonces() > 0

            wait_until(has_met_a_stale_nonce, "the nonce to go stale")

        assert notes_in(guard.behind) == sent


def test_a_wrong_digest_password_is_tried_once_and_leaves_the_old_login(user, guard):
    add(user, guard.url, "digest")
    user.log_in("erp", digest.SECRETS)

    said = user.log_in("erp", digest.SECRETS | {"password": "a wrong guess"}, status=1)

    assert "refused the user name and password" in said
    assert user.call("erp", "list_orders") == {"accepted": True}
    assert guard.wrong_passwords() == 1


def test_ntlm_makes_each_of_32_concurrent_writes_once(user, windows):
    add(user, windows.url, "windows")
    user.log_in("erp", ntlm.SECRETS)

    with python_client(user, "erp") as client:
        results = create_all_at_once(client)

    assert [result for result in results if result["isError"]] == []
    assert sorted(notes_in(windows)) == sorted(NOTES)
    assert windows.refused == []


def test_a_wrong_ntlm_password_is_tried_once_and_leaves_the_old_login(user, windows):
    add(user, windows.url, "windows")
    user.log_in("erp", ntlm.SECRETS)

    said = user.log_in("erp", ntlm.SECRETS | {"password": "a wrong guess"}, status=1)

    assert "refused the user name and password" in said
    assert user.call("erp", "list_orders") == {"accepted": True}
    assert len(windows.refused) == 1


def test_32_concurrent_calls_try_a_password_that_has_changed_only_once(user, windows):
    add(user, windows.url, "windows")
    user.log_in("erp", ntlm.SECRETS)
    ntlm.change_password("a newer one")

    with python_client(user, "erp") as client:
        results = create_all_at_once(client)

    assert all("AUTH_REQUIRED" in result["content"][0]["text"] for result in results)
    assert (len(windows.refused), notes_in(windows)) == (1, [])


def test_ntlm_needs_no_yaml_and_is_tried_without_a_check(user, windows):
    user.run("connector", "add", "erp", "--spec", SPEC, "--base-url", windows.url)

    user.log_in("erp", ntlm.SECRETS | {"password": "a wrong guess"}, "--method", "ntlm", status=1)
    user.log_in("erp", ntlm.SECRETS, "--method", "ntlm")

    assert user.call("erp", "list_orders") == {"accepted": True}
