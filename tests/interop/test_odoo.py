"""The catalogue's `odoo` connector against a real Odoo, with a password and with an API key.

TENON_TEST_ODOO=install installs and starts one. Or it is the URL of one that may be written to, with
the database `erp` and the login admin/admin; TENON_TEST_ODOO_KEY is then that account's API key.
"""

import json
import os
import secrets

import pytest

from support.clients import python_client
from support.odoo import ACCOUNT, DATABASE, PASSWORD, Odoo, running_odoo

pytestmark = pytest.mark.skipif(
    "TENON_TEST_ODOO" not in os.environ, reason="Odoo is large; set TENON_TEST_ODOO=install"
)

PARTNER = "res.partner"
BATCH = secrets.token_hex(4)
IN_BATCH = ["ref", "=", BATCH]
CUSTOMERS = [
    {"name": f"Buyer {number:02}", "ref": BATCH, "city": "Ghent" if number % 5 else "苏州", "color": number}
    for number in range(25)
]


@pytest.fixture(scope="module")
def server():
    if os.environ["TENON_TEST_ODOO"] == "install":
        with running_odoo() as odoo:
            yield odoo
    else:
        yield Odoo(os.environ["TENON_TEST_ODOO"], os.environ["TENON_TEST_ODOO_KEY"])


@pytest.fixture(scope="module")
def odoo(server):
    ids = server.rpc(PARTNER, "create", vals_list=CUSTOMERS)
    yield server
    server.rpc(PARTNER, "unlink", ids=ids)


@pytest.fixture(autouse=True, params=["password", "key"])
def logged_in(request, user, odoo):
    where = ("--set", f"url={odoo.url}", "--set", f"database={DATABASE}")
    user.run("connector", "add", "erp", "--from", "odoo", *where)
    secret = PASSWORD if request.param == "password" else odoo.api_key
    user.log_in("erp", {"username": ACCOUNT, "password": secret})


def new_name():
    return f"苏州 & Co {secrets.token_hex(4)}"


def test_models_and_their_fields_are_found(user):
    models = user.call("erp", "list_models", {"contains": "partner"})["items"]
    fields = user.call("erp", "describe_model", {"model": PARTNER})

    assert {"model": PARTNER, "label": "Contact"} in models
    assert (fields["name"]["type"], fields["country_id"]["relation"]) == ("char", "res.country")


def test_a_record_is_created_changed_archived_and_deleted(user, odoo, connect):
    first, second = new_name(), new_name()
    either, archived = ["name", "in", [first, second]], ["active", "=", False]

    with connect(user, "erp") as client:
        record = client.call("create_record", model=PARTNER, values={"name": first})["id"]
        assert odoo.partner_names(either) == [first]

        client.call("update_record", model=PARTNER, id=record, values={"name": second})
        assert odoo.partner_names(either) == [second]
        assert client.call("count_records", model=PARTNER, domain=[either]) == {"count": 1}

        client.call("call_method", model=PARTNER, method="action_archive", arguments=[[record]])
        assert odoo.partner_names(either, archived) == [second]

        client.call("delete_record", model=PARTNER, id=record)
        assert odoo.partner_names(either, archived) == []


def test_pages_come_by_cursor_or_all_at_once(user):
    search = {"model": PARTNER, "domain": [IN_BATCH], "fields": ["name"], "page_size": 10}

    pages = [user.call("erp", "search_records", search)]
    while cursor := pages[-1].get("next_cursor"):
        pages.append(user.call("erp", "search_records", search | {"cursor": cursor}))
    with python_client(user, "erp", "--tools", "search") as client:
        whole = client.call("call_read", name="search_records", arguments=search, all_pages=True)

    assert [len(page["items"]) for page in pages] == [10, 10, 5]
    assert whole["items"] == [item for page in pages for item in page["items"]]
    assert [item["name"] for item in whole["items"]] == [customer["name"] for customer in CUSTOMERS]


def test_odoo_counts_and_totals_by_group(user):
    grouping = {"model": PARTNER, "domain": [IN_BATCH], "group_by": ["city"], "aggregates": ["color:sum"]}

    groups = user.call("erp", "group_records", grouping)

    totals = {group["city"]: (group["__count"], group["color"]) for group in groups}
    assert totals == {"Ghent": (20, 250), "苏州": (5, 50)}


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "words"),
    [
        ("count_records", {"model": "res.nobody"}, "VALIDATION_ERROR", "res.nobody"),
        ("search_records", {"model": PARTNER, "fields": ["colour"]}, "VALIDATION_ERROR", "colour"),
        (
            "update_record",
            {"model": PARTNER, "id": 10**9, "values": {"name": "x"}},
            "RESOURCE_NOT_FOUND",
            "exist",
        ),
    ],
    ids=["model", "field", "record"],
)
def test_a_mistake_is_named_without_a_traceback(user, tool, arguments, code, words):
    error = user.failure("erp", tool, arguments)

    assert error["code"] == code
    assert words in error["message"]
    assert "Traceback" not in json.dumps(error)


def test_a_wrong_password_leaves_the_old_login(user):
    said = user.log_in("erp", {"username": ACCOUNT, "password": "a wrong guess"}, status=1)

    assert "refused" in said
    assert user.call("erp", "count_records", {"model": PARTNER, "domain": [IN_BATCH]}) == {"count": 25}


@pytest.mark.parametrize("denied", ["effect=write", "create_record"])
def test_call_method_is_no_way_round_a_denied_write(user, odoo, denied):
    user.set_role(allow=["*"], deny=[denied])
    name = new_name()

    create = {"model": PARTNER, "method": "create", "arguments": [{"name": name}]}
    error = user.failure("erp", "call_method", create)

    assert error["code"] == "PERMISSION_DENIED"
    assert odoo.partner_names(["name", "=", name]) == []
