"""The catalogue's `tryton` connector against a real Tryton."""

import json
import secrets

import pytest

from support.clients import python_client
from support.tryton import ACCOUNT, DATABASE, running_tryton

PARTY = "party.party"
CUSTOMERS = [f"Customer {number:03}" for number in range(250)]
IS_CUSTOMER = ["name", "like", "Customer %"]


@pytest.fixture(scope="module")
def tryton():
    with running_tryton() as server:
        server.rpc(f"{PARTY}.create", [{"name": name} for name in CUSTOMERS])
        yield server


@pytest.fixture(autouse=True)
def logged_in(user, tryton):
    where = ("--set", f"url={tryton.url}", "--set", f"database={DATABASE}")
    user.run("connector", "add", "erp", "--from", "tryton", *where)
    user.log_in("erp", {"username": ACCOUNT, "password": tryton.password})


def new_name():
    return f"苏州 & Co {secrets.token_hex(4)}"


def test_the_third_command_gives_an_answer(user):
    assert user.call("erp", "count_records", {"model": PARTY, "domain": [IS_CUSTOMER]}) == {"count": 250}


def test_models_and_their_fields_are_found(user, connect):
    with connect(user, "erp") as client:
        models = client.call("list_models", contains="party")["items"]
        fields = {field["name"]: field for field in client.call("describe_model", model=PARTY)}

    assert {"model": PARTY, "label": "Party"} in models
    assert (fields["name"]["type"], fields["addresses"]["relation"]) == ("char", "party.address")


def test_a_record_is_created_changed_copied_and_deleted(user, tryton, connect):
    first, second = new_name(), new_name()
    either = ["name", "in", [first, second]]

    with connect(user, "erp") as client:
        record = client.call("create_record", model=PARTY, values={"name": first})["id"]
        assert tryton.party_names(either) == [first]

        client.call("update_record", model=PARTY, id=record, values={"name": second})
        assert tryton.party_names(either) == [second]

        [copy] = client.call("call_method", model=PARTY, method="copy", arguments=[[record]])
        assert tryton.party_names(either) == [second, second]
        assert client.call("count_records", model=PARTY, domain=[either]) == {"count": 2}

        client.call("delete_record", model=PARTY, id=record)
        assert tryton.party_names(["id", "=", record]) == []
        found = client.call("search_records", model=PARTY, domain=[either], fields=["name"])

    assert found["items"] == [{"id": copy, "name": second}]


def test_cursors_lead_through_every_page(user, connect):
    search = {"model": PARTY, "domain": [IS_CUSTOMER], "fields": ["name"], "page_size": 100}

    with connect(user, "erp") as client:
        pages = [client.call("search_records", **search)]
        while cursor := pages[-1].get("next_cursor"):
            pages.append(client.call("search_records", **search, cursor=cursor))

    assert [len(page["items"]) for page in pages] == [100, 100, 50]
    assert [item["name"] for page in pages for item in page["items"]] == CUSTOMERS


def test_all_pages_come_in_one_call(user):
    search = {"model": PARTY, "domain": [IS_CUSTOMER], "fields": ["name"], "page_size": 60}

    with python_client(user, "erp", "--tools", "search") as client:
        whole = client.call("call_read", name="search_records", arguments=search, all_pages=True)

    assert whole["total"] == len(CUSTOMERS)
    assert [item["name"] for item in whole["items"]] == CUSTOMERS


def test_a_null_argument_keeps_its_place(user, tryton):
    arguments = [[IS_CUSTOMER], 248, None, [["name", "DESC"]]]

    found = user.call("erp", "call_method", {"model": PARTY, "method": "search", "arguments": arguments})

    assert found == tryton.rpc(f"{PARTY}.search", *arguments)
    assert len(found) == 2


def test_an_employee_sees_the_price_of_their_company_in_their_language(user, tryton):
    currency = tryton.create("currency.currency", name="Euro", code="EUR", symbol="€")
    company = tryton.create("company.company", party=tryton.create(PARTY, name="Branch"), currency=currency)
    [german] = tryton.rpc("ir.lang.search", [["code", "=", "de"]], 0, None, None)
    clerk = {"username": "clerk", "password": secrets.token_hex(12)}
    own = {"companies": [["add", [company]]], "company": company, "language": german}
    tryton.create("res.user", name="Clerk", login="clerk", password=clerk["password"], **own)
    [unit] = tryton.rpc("product.uom.search", [["name", "=", "Unit"]], 0, None, None)
    screw = tryton.create("product.template", name="Screw", default_uom=unit)
    price = {"__class__": "Decimal", "decimal": "12.90"}
    tryton.rpc("product.template.write", [screw], {"list_price": price}, company=company)
    tryton.rpc("product.template.write", [screw], {"name": "Schraube"}, language="de")

    user.log_in("erp", clerk)
    found = user.call(
        "erp", "search_records", {"model": "product.template", "fields": ["name", "list_price"]}
    )
    models = user.call("erp", "list_models", {"contains": "product.template"})["items"]

    [row] = found["items"]
    assert (row["name"], float(row["list_price"]["decimal"])) == ("Schraube", 12.9)
    assert "product.template" in [model["model"] for model in models]


def test_a_plain_number_is_an_exact_amount_and_still_a_float(user, tryton):
    def count(model, field, number):
        return user.call("erp", "count_records", {"model": model, "domain": [[field, "=", number]]})["count"]

    values = {"name": "Mark", "code": "XTS", "symbol": "M", "rounding": 0.05}
    currency = user.call("erp", "create_record", {"model": "currency.currency", "values": values})["id"]
    assert count("currency.currency", "rounding", 0.05) == 1

    change = {"model": "currency.currency", "id": currency, "values": {"rounding": 0.07}}
    user.call("erp", "update_record", change)
    assert count("currency.currency", "rounding", 0.07) == 1

    [unit] = tryton.rpc("product.uom.search", [["name", "=", "Meter"]], 0, None, None)
    user.call("erp", "update_record", {"model": "product.uom", "id": unit, "values": {"rounding": 0.25}})
    assert count("product.uom", "rounding", 0.25) == 1


@pytest.mark.parametrize(
    ("tool", "more"), [("update_record", {"values": {"name": "x"}}), ("delete_record", {})]
)
def test_a_record_that_does_not_exist_is_not_found(user, tool, more):
    assert user.failure("erp", tool, {"model": PARTY, "id": 10**6} | more)["code"] == "RESOURCE_NOT_FOUND"


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("count_records", {"model": "party.nobody"}, "party.nobody"),
        ("search_records", {"model": PARTY, "domain": [["colour", "=", "red"]]}, "colour"),
        ("create_record", {"model": "party.category", "values": {}}, "required"),
    ],
    ids=["model", "field", "value"],
)
def test_a_mistake_is_named_without_a_traceback(user, tool, arguments, words):
    error = user.failure("erp", tool, arguments)

    assert error["code"] == "VALIDATION_ERROR"
    assert words in error["message"]
    assert "Traceback" not in json.dumps(error)


def test_a_wrong_password_is_tried_once_and_leaves_the_old_login(user, tryton):
    said = user.log_in("erp", {"username": ACCOUNT, "password": "a wrong guess"}, status=1)

    assert "refused" in said
    assert tryton.failed_logins() == 1
    assert user.call("erp", "count_records", {"model": PARTY, "domain": [IS_CUSTOMER]}) == {"count": 250}


def test_an_expired_session_renews_itself_and_the_write_is_made_once(user, tryton):
    name = new_name()

    with python_client(user, "erp") as client:
        client.call("count_records", model=PARTY)
        tryton.age_sessions()
        client.call("create_record", model=PARTY, values={"name": name})

    assert tryton.live_sessions() == 1
    assert tryton.party_names(["name", "=", name]) == [name]


@pytest.mark.parametrize(
    "rules",
    [
        {"allow": ["*"], "deny": ["effect=write"]},
        {"allow": ["effect=read", "update_record"]},
        {"allow": ["*"], "deny": ["create_record"]},
    ],
    ids=["by-effect", "not-allowed", "by-name"],
)
def test_call_method_is_no_way_round_a_denied_write(user, tryton, rules):
    user.set_role(**rules)
    name = new_name()

    direct = user.failure("erp", "create_record", {"model": PARTY, "values": {"name": name}})
    create = {"model": PARTY, "method": "create", "arguments": [[{"name": name}]]}
    indirect = user.failure("erp", "call_method", create)

    assert direct["code"] == indirect["code"] == "PERMISSION_DENIED"
    assert tryton.party_names(["name", "=", name]) == []
    assert user.call("erp", "count_records", {"model": PARTY, "domain": [IS_CUSTOMER]}) == {"count": 250}


def test_a_plan_is_applied_and_undone(user, tryton):
    old, new, made = new_name(), new_name(), new_name()
    [party] = tryton.rpc(f"{PARTY}.create", [{"name": old}])
    code = f"""for (const values of [{{name: '{new}'}}, {{active: false}}])
          await api.update_record({{model: '{PARTY}', id: {party}, values}});
        await api.create_record({{model: '{PARTY}', values: {{name: '{made}'}}}})"""

    def parties():
        query = [["name", "in", [old, new, made]]], 0, None, [["id", "ASC"]], ["name", "active"]
        found = tryton.rpc(f"{PARTY}.search_read", *query, active_test=False)
        return [(row["name"], row["active"]) for row in found]

    planned = user.call("erp", "plan_changes", {"title": "Rename", "code": code})
    assert planned["changes"][0]["fields"]["name"] == {"old": old, "new": new}
    assert (planned["cannot_undo"], parties()) == ([], [(old, True)])

    user.run("changes", "apply", planned["plan"])
    assert parties() == [(new, False), (made, True)]

    user.run("changes", "apply", user.call("erp", "plan_changes", {"undo": planned["plan"]})["plan"])
    assert parties() == [(old, True)]
