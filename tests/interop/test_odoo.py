"""The catalogue's two Odoo connectors against a real Odoo, as an ordinary employee.

TENON_TEST_ODOO=install installs and starts one.
"""

import json
import os
import secrets

import pytest

from support.clients import python_client
from support.odoo import ACCOUNT, DATABASE, PASSWORD, running_odoo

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
# PostgreSQL keeps the order of ties in a small table.
TIED = [{"name": f"Tied {number}", "ref": "tied", "color": number % 3} for number in range(700)]


@pytest.fixture(scope="module")
def odoo():
    with running_odoo() as server:
        server.rpc(PARTNER, "create", vals_list=CUSTOMERS + TIED)
        yield server


@pytest.fixture(autouse=True, params=["password", "key", "json2"])
def logged_in(request, user, odoo):
    where = ("--set", f"url={odoo.url}", "--set", f"database={DATABASE}")
    connector, answers = {
        "password": ("odoo", {"username": ACCOUNT, "password": PASSWORD}),
        "key": ("odoo", {"username": ACCOUNT, "password": odoo.clerk_key}),
        "json2": ("odoo-json2", {"token": odoo.clerk_key}),
    }[request.param]
    user.run("connector", "add", "erp", "--from", connector, *where)
    user.log_in("erp", answers)
    return answers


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


def test_two_totals_of_one_field_both_come_in_the_order_that_is_asked_for(user):
    grouping = {"model": PARTNER, "domain": [IN_BATCH], "group_by": ["city"], "limit": 1}
    grouping |= {"aggregates": ["color:sum", "color:avg"]}

    least = user.call("erp", "group_records", grouping | {"order": "color:sum"})
    most = user.call("erp", "group_records", grouping | {"order": "__count desc"})

    assert least == [{"city": "苏州", "__count": 5, "color:sum": 50, "color:avg": 10}]
    assert most == [{"city": "Ghent", "__count": 20, "color:sum": 250, "color:avg": 12.5}]


def test_an_order_with_ties_gives_each_row_once(user):
    search = {"model": PARTNER, "domain": [["ref", "=", "tied"]], "order": "color desc", "page_size": 50}
    code = f"return new Set((await api.search_records.all({json.dumps(search)})).map(row => row.id)).size"

    assert user.call("erp", "run_read", {"code": code}) == len(TIED)


def test_names_are_in_the_users_language_unless_the_call_says_otherwise(user, odoo):
    [tag] = odoo.rpc("res.partner.category", "create", vals_list=[{"name": "Screw"}])
    odoo.rpc("res.partner.category", "write", ids=[tag], vals={"name": "Schraube"}, context={"lang": "de_DE"})
    search = {"model": "res.partner.category", "domain": [["id", "=", tag], ["name", "ilike", "Schraube"]]}

    assert user.call("erp", "search_records", search)["items"] == [{"id": tag, "display_name": "Schraube"}]
    assert user.call("erp", "count_records", search | {"context": {"lang": "en_US"}}) == {"count": 0}


def test_a_day_starts_at_the_users_midnight(user):
    grouping = {"model": PARTNER, "domain": [IN_BATCH], "group_by": ["create_date:day"]}

    [day] = user.call("erp", "group_records", grouping)

    assert isinstance(day["create_date:day"], str)
    assert [end[-8:] for end in day["__range"]["create_date:day"].values()] == ["15:00:00", "15:00:00"]


def test_a_value_of_a_company_is_that_of_the_users_own(user, odoo):
    [branch] = odoo.rpc("res.company", "search", domain=[["name", "=", "Branch"]])
    [record] = odoo.rpc(PARTNER, "create", vals_list=[{"name": new_name(), "barcode": new_name()}])
    code = new_name()
    odoo.rpc(
        PARTNER, "write", ids=[record], vals={"barcode": code}, context={"allowed_company_ids": [branch]}
    )

    search = {"model": PARTNER, "domain": [["id", "=", record]], "fields": ["barcode"]}

    assert user.call("erp", "search_records", search)["items"] == [{"id": record, "barcode": code}]


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "words"),
    [
        ("count_records", {"model": "res.nobody"}, "VALIDATION_ERROR", "res.nobody"),
        ("search_records", {"model": PARTNER, "fields": ["colour"]}, "VALIDATION_ERROR", "colour"),
        ("create_record", {"model": PARTNER, "values": {"colour": 1}}, "VALIDATION_ERROR", "colour"),
        ("update_record", {"model": PARTNER, "id": 10**9, "values": {}}, "RESOURCE_NOT_FOUND", "record"),
        ("delete_record", {"model": PARTNER, "id": 10**9}, "RESOURCE_NOT_FOUND", "record"),
        ("count_records", {"model": "ir.cron"}, "PERMISSION_DENIED", "ir.cron"),
    ],
    ids=["model", "field", "value", "update", "delete", "rights"],
)
def test_a_mistake_is_named_without_a_traceback(user, tool, arguments, code, words):
    error = user.failure("erp", tool, arguments)

    assert error["code"] == code
    assert words in error["message"]
    assert "Traceback" not in json.dumps(error)


def test_a_wrong_password_leaves_the_old_login(user, logged_in):
    said = user.log_in("erp", dict.fromkeys(logged_in, "a wrong guess"), status=1)

    assert "refused" in said
    assert user.call("erp", "count_records", {"model": PARTNER, "domain": [IN_BATCH]}) == {"count": 25}


@pytest.mark.parametrize("denied", ["effect=write", "create_record"])
def test_call_method_is_no_way_round_a_denied_write(user, odoo, denied):
    user.set_role(allow=["*"], deny=[denied])
    name = new_name()

    create = {"model": PARTNER, "method": "create", "named_arguments": {"vals_list": [{"name": name}]}}
    error = user.failure("erp", "call_method", create)

    assert error["code"] == "PERMISSION_DENIED"
    assert odoo.partner_names(["name", "=", name]) == []


def test_a_plan_is_applied_and_undone_and_a_relation_goes_back_as_its_id(user, odoo):
    name, made = new_name(), new_name()
    first, second = odoo.rpc("res.country", "search", domain=[], limit=2)
    [partner] = odoo.rpc(PARTNER, "create", vals_list=[{"name": name, "country_id": first}])
    values = json.dumps({"country_id": second, "city": "Ghent"})
    code = f"""await api.update_record({{model: '{PARTNER}', id: {partner}, values: {values}}});
        await api.create_record({{model: '{PARTNER}', values: {{name: '{made}'}}}})"""

    def state():
        [row] = odoo.rpc(PARTNER, "read", ids=[partner], fields=["country_id", "city"])
        return row["country_id"][0], row["city"], odoo.partner_names(["name", "=", made])

    planned = user.call("erp", "plan_changes", {"title": "Move", "code": code})
    assert (planned["changes"][0]["fields"]["country_id"]["old"][0], planned["cannot_undo"]) == (first, [])

    user.run("changes", "apply", planned["plan"])
    assert state() == (second, "Ghent", [made])

    user.run("changes", "apply", user.call("erp", "plan_changes", {"undo": planned["plan"]})["plan"])
    assert state() == (first, False, [])
