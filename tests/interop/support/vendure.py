"""A Vendure shop, whose admin API is a large GraphQL schema, on a PostgreSQL of its own."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

from support import programs
from support.postgres import running_postgres
from support.processes import PATIENCE, free_port, running, wait_until

PACKAGES = ("@vendure/core@3.4.4", "pg@8.23.1")
# Vendure asks for a bcrypt that downloads its binary in an install script; this one brings it along.
OVERRIDES = {"bcrypt": "6.0.0"}
LOG_IN = 'mutation ($password: String!) { login(username: "admin", password: $password) { __typename } }'


class Vendure:
    def __init__(self, url: str, password: str) -> None:
        self.url = url
        self.password = password
        self._headers: dict[str, str] = {}
        token = self._post(LOG_IN, {"password": password}).headers["vendure-auth-token"]
        self._headers["Authorization"] = f"Bearer {token}"

    def add_orders(self, count: int, paid: range) -> None:
        """Order N, counted from 1, is for N brackets. Those in `paid` have a payment."""
        name = '{languageCode: en, name: "Bracket", slug: "bracket", description: ""}'
        self._change(f"createProduct(input: {{translations: [{name}]}})")
        variant = 'productId: 1, sku: "BRK", price: 1290, stockOnHand: 9000'
        name = '{languageCode: en, name: "Bracket"}'
        self._change(f"createProductVariants(input: [{{{variant}, translations: [{name}]}}])")
        self._change('createCustomer(input: {firstName: "A", lastName: "B", emailAddress: "a@example.test"})')
        for order in range(1, count + 1):
            self._change("createDraftOrder")
            self._change(f"setCustomerForDraftOrder(orderId: {order}, customerId: 1)")
            line = f"{{productVariantId: 1, quantity: {order}}}"
            self._change(f"addItemToDraftOrder(orderId: {order}, input: {line})")
            self._change(f"setDraftOrderShippingMethod(orderId: {order}, shippingMethodId: 1)")
            self._change(f'transitionOrderToState(id: {order}, state: "ArrangingPayment")')
            if order in paid:
                payment = f'{{orderId: {order}, method: "cash", metadata: {{}}}}'
                self._change(f"addManualPaymentToOrder(input: {payment})")

    def _change(self, field: str) -> None:
        answer = self._post(f"mutation {{ done: {field} {{ __typename }} }}", {}).json()
        assert "errors" not in answer and "Error" not in str(answer["data"]), answer

    def _post(self, query: str, variables: dict[str, Any]) -> httpx2.Response:
        body = {"query": query, "variables": variables}
        return httpx2.post(self.url, json=body, headers=self._headers, timeout=PATIENCE, trust_env=False)


@contextmanager
def running_vendure() -> Iterator[Vendure]:
    port, password = free_port(), secrets.token_hex(12)
    modules = programs.npm(*PACKAGES, overrides=OVERRIDES) / "node_modules"
    env = {"PATH": os.environ["PATH"], "NODE_PATH": str(modules), "VENDURE_DISABLE_TELEMETRY": "true"}
    with running_postgres("SELECT") as database, tempfile.TemporaryDirectory(prefix="tenon-") as folder:
        command: list[str | Path] = [
            "node",
            Path(__file__).with_suffix(".cjs"),
            str(port),
            database,
            password,
        ]
        with running(command, port=port, env=env, cwd=Path(folder)):
            wait_until(Path(folder, "ready").exists, "the shop's first data")
            yield Vendure(f"http://127.0.0.1:{port}/admin-api", password)
