"""GraphQL, gRPC and OData, each compiled from what a server says of itself and called against it."""

import base64
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import programs
from support.postgres import running_postgres
from support.processes import free_port, running, wait_until

AWKWARD = 'O\'Neil & "Sons" }'


@pytest.fixture
def postgraphile() -> Iterator[str]:
    script, port = programs.npm("postgraphile@4.14.1") / "node_modules/postgraphile/cli.js", free_port()
    with running_postgres(
        "create table supplier(id serial primary key, name text not null unique)"
    ) as database:
        with running(["node", script, "-c", database, "--host", "127.0.0.1", "--port", str(port)], port=port):
            yield f"http://127.0.0.1:{port}/graphql"


@pytest.fixture
def temporal(tmp_path: Path) -> Iterator[str]:
    program, port = programs.conda("temporalio-cli=1.7.0") / "temporal", free_port()
    command = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    offline = ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
    env = {"HOME": str(tmp_path), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with running([*command, *offline], port=port, env=env):
        yield f"grpc://127.0.0.1:{port}"


@pytest.fixture
def odatapy() -> Iterator[str]:
    python, port = programs.pip("odatapy==5.3.0") / "python", free_port()
    with running([python, Path(__file__).parent / "support/odata_server.py", str(port)], port=port):
        yield f"http://127.0.0.1:{port}/$metadata"


@pytest.fixture
def mock_sap() -> Iterator[str]:
    program, port = programs.pip("mock-sap==0.22.0") / "mock-sap", free_port()
    with running([program, "--port", str(port), "--auth", "ann:sesame", "--require-if-match"], port=port):
        yield f"http://127.0.0.1:{port}/sap/opu/odata/sap/API_SALES_ORDER_SRV/$metadata"


def test_postgraphile_is_written_to_and_paged(user, postgraphile):
    user.run("connector", "add", "db", "--spec", postgraphile)

    for name in ("Acme", "Bolt", AWKWARD):
        assert (
            user.call("db", "create_supplier", {"input": {"supplier": {"name": name}}})["supplier"]["name"]
            == name
        )
    assert (
        "duplicate key"
        in user.failure("db", "create_supplier", {"input": {"supplier": {"name": "Acme"}}})["message"]
    )

    first = user.call("db", "all_suppliers", {"first": 2})
    last = user.call("db", "all_suppliers", {"cursor": first["next_cursor"]})
    assert [item["name"] for item in first["items"] + last["items"]] == ["Acme", "Bolt", AWKWARD]
    assert (first["total"], last["next_cursor"]) == (3, None)


def test_postgraphile_runs_a_written_document(user, postgraphile):
    document = "mutation($name: String!) { made: createSupplier(input: {supplier: {name: $name}}) { supplier { id } } }"
    tool = {"document": document, "output_mapping": "made.supplier.id"}
    user.add("db", {"spec": postgraphile, "tools": {"add": tool}, "include": "all"})

    number = user.call("db", "add", {"name": AWKWARD})

    assert user.call("db", "supplier_by_id", {"id": number})["name"] == AWKWARD


def test_temporal_is_reflected_written_to_and_read(user, temporal):
    user.run("connector", "add", "flows", "--spec", temporal)
    health = {"service": "temporal.api.workflowservice.v1.WorkflowService"}
    wait_until(lambda: user.call("flows", "health_check", health)["status"] == "SERVING", "Temporal")
    namespace = {"namespace": "orders", "description": AWKWARD, "workflowExecutionRetentionPeriod": "86400s"}

    user.call("flows", "workflow_register_namespace", namespace)

    found = user.call("flows", "workflow_describe_namespace", {"namespace": "orders"}, "--read-only")
    assert found["namespaceInfo"]["description"] == AWKWARD
    assert found["config"]["workflowExecutionRetentionTtl"] == "86400s"
    assert user.failure("flows", "workflow_register_namespace", namespace)["code"] == "CONFLICT"
    assert (
        user.failure("flows", "workflow_describe_namespace", {"namespace": "none"})["code"]
        == "RESOURCE_NOT_FOUND"
    )
    watched = user.call("flows", "health_watch", health, "--timeout", "5")
    assert watched == {"messages": [{"status": "SERVING"}], "complete": False}


def test_odata_4_entities_are_created_listed_changed_and_deleted(user, odatapy):
    user.run("connector", "add", "stock", "--spec", odatapy)
    for row in range(4):
        user.call("stock", "create_bins", {"Site": AWKWARD, "Row": row, "Weight": 1.5})

    first = user.call("stock", "list_bins", {"filter": "Row ge 1", "count": True})
    last = user.call("stock", "list_bins", {"cursor": first["next_cursor"]})
    assert ([item["Row"] for item in first["items"] + last["items"]], first["total"]) == ([1, 2, 3], 3)

    key = {"Site": AWKWARD, "Row": 2}
    user.call("stock", "update_bins", {**key, "Weight": 7})
    assert user.call("stock", "get_bins", key)["Weight"] == 7
    user.call("stock", "delete_bins", key)
    assert user.failure("stock", "get_bins", key)["code"] == "RESOURCE_NOT_FOUND"
    for arguments in ({}, {"Note": AWKWARD}):
        assert user.call("stock", "all_bins", arguments)["items"][0]["Row"] == 0


def test_odata_2_takes_sap_s_login_a_deep_insert_and_an_etag(user, mock_sap):
    basic = base64.b64encode(b"ann:sesame").decode()
    user.run("connector", "add", "sap", "--spec", mock_sap, "--spec-header", f"Authorization: Basic {basic}")
    user.env |= {"TENON_SECRET_SAP_USERNAME": "ann", "TENON_SECRET_SAP_PASSWORD": "sesame"}
    head = {"SalesOrderType": "OR", "SalesOrganization": "1710", "SoldToParty": "1000004"}
    item = {"Material": "TG11", "RequestedQuantity": "2"}

    key = {"SalesOrder": user.call("sap", "create_a_sales_order", {**head, "to_Item": [item]})["SalesOrder"]}

    order = user.call("sap", "get_a_sales_order", {**key, "expand": "to_Item"})
    assert [line["Material"] for line in order["to_Item"]["results"]] == ["TG11"]
    change = {**key, "If-Match": order["__metadata"]["etag"], "PurchaseOrderByCustomer": "O'Neil"}
    user.call("sap", "update_a_sales_order", change)
    assert user.failure("sap", "update_a_sales_order", change)["code"] == "CONFLICT"
    found = user.call(
        "sap",
        "list_a_sales_order",
        {"filter": "PurchaseOrderByCustomer eq 'O''Neil'", "inlinecount": "allpages"},
    )
    assert (found["total"], found["items"][0]["SalesOrder"]) == (1, key["SalesOrder"])
