"""SOAP, compiled from the WSDL that a real Spyne server publishes and called against that server."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from support import programs
from support.processes import free_port, running

DELIVERY = {
    "serial": 2**53 + 1,
    "parts": {
        "Part": [
            {"unit": 'k"g', "number": "R&D <刹车>", "weight": 1.25},
            {"xsi_type": "Kit", "number": "007", "assembled": False},
        ]
    },
    "label": "AP8=",
}


@pytest.fixture(scope="module")
def spyne() -> Iterator[str]:
    python = programs.pinned("spyne") / "python"
    port = free_port()
    with running([python, Path(__file__).parent / "support/soap_server.py", str(port)], port=port):
        yield f"http://127.0.0.1:{port}"


@pytest.mark.parametrize("version", ["11", "12"])
def test_a_delivery_comes_back_as_it_was_sent(user, spyne, version):
    user.run("connector", "add", "stock", "--spec", f"{spyne}/{version}?wsdl")

    booked = user.call("stock", "book_delivery", {"delivery": DELIVERY, "Ticket": {"key": "open & sesame"}})
    assert booked == {"BookDeliveryResult": DELIVERY}

    refused = user.failure("stock", "book_delivery", {"delivery": DELIVERY})
    assert refused["code"] == "VALIDATION_ERROR"
    assert "the ticket has expired" in refused["message"]


def test_a_login_fills_the_header_and_its_fault_asks_for_another(user, spyne):
    login = {"type": "custom", "ask": ["key"], "send": {"soap.Ticket.key": "{{secret.key}}"}}
    errors = {"AUTH_REQUIRED": "code == 'Client.Ticket'"}
    user.add("stock", {"spec": f"{spyne}/11?wsdl", "auth": {"ticket": login}, "response": {"errors": errors}})
    assert "Ticket" not in user.run("tools", "stock", "--json").stdout

    user.env["TENON_SECRET_STOCK_KEY"] = "open & sesame"
    assert user.call("stock", "book_delivery", {"delivery": {"serial": 1}})["BookDeliveryResult"] == {
        "serial": 1
    }

    user.env["TENON_SECRET_STOCK_KEY"] = "an old ticket"
    assert user.failure("stock", "book_delivery", {"delivery": {}})["code"] == "AUTH_REQUIRED"
