"""Generated GraphQL tools against a real Vendure. TENON_TEST_VENDURE=install installs and starts one."""

import json
import os

import pytest

from support.vendure import LOG_IN, running_vendure

pytestmark = pytest.mark.skipif(
    "TENON_TEST_VENDURE" not in os.environ, reason="Vendure is large; set TENON_TEST_VENDURE=install"
)

ORDERS = 24
PAID = range(1, ORDERS + 1, 3)


@pytest.fixture(scope="module")
def vendure():
    with running_vendure() as shop:
        shop.add_orders(ORDERS, PAID)
        yield shop


@pytest.fixture(autouse=True)
def logged_in(user, vendure):
    login = {
        "type": "custom",
        "ask": ["password"],
        "request": {"path": "", "json": {"query": LOG_IN, "variables": {"password": "{{secret.password}}"}}},
        "capture": {"token": "header('vendure-auth-token')"},
        "send": {"header.Authorization": "Bearer {{session.token}}"},
    }
    user.add("shop", {"spec": f"graphql+{vendure.url}", "auth": {"admin": login}})
    user.log_in("shop", {"password": vendure.password})


def test_an_order_comes_with_its_payments_and_says_what_it_lacks(user):
    done = user.run("call", "shop", "order", "--arg", "id=4")

    order = json.loads(done.stdout)
    assert (order["totalQuantity"], len(order["payments"])) == (4, 1)
    assert "items" not in order["history"]
    assert "history.items" in done.stderr


def test_fields_are_all_that_comes(user):
    order = user.call("shop", "order", {"id": "4", "fields": ["state", "lines.productVariant.sku"]})

    assert order == {"state": "PaymentSettled", "lines": [{"productVariant": {"sku": "BRK"}}]}


def test_a_script_counts_the_paid_orders_of_every_page(user):
    code = """
        let paid = 0;
        for (let skip = 0, total = 1; skip < total; skip += 10) {
          const page = await api.orders({options: {skip, take: 10}, fields: ['payments.amount']});
          paid += page.items.filter(order => order.payments.length).length;
          total = page.totalItems;
        }
        return paid"""

    assert user.call("shop", "run_read", {"code": code}) == len(PAID)


def test_a_refused_change_gives_its_reason_whatever_fields_were_asked_for(user):
    change = {"id": "2", "state": "Delivered", "fields": ["code"]}

    error = user.run("call", "shop", "transition_order_to_state", "--args", json.dumps(change), status=1)

    assert "Cannot transition" in error.stdout


def test_the_endpoint_as_a_plain_url_gets_a_hint(user, vendure):
    done = user.run("connector", "add", "other", "--spec", vendure.url, status=1)

    assert "graphql+" in done.stderr
