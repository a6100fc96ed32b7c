"""The data that the server starts with: one account, 40 customers and 5,000 invoices."""

from decimal import Decimal
from random import Random

from books.models import Customer, Invoice
from django.contrib.auth.models import User


def seed(username: str, password: str) -> None:
    User.objects.create_user(username, password=password)
    customers = Customer.objects.bulk_create(Customer(name=f"Customer {number}") for number in range(40))
    random = Random(0)
    Invoice.objects.bulk_create(
        Invoice(
            customer=random.choice(customers),
            amount=Decimal(random.randrange(1_000_000)) / 100,
            status="unpaid" if number % 3 else "paid",
        )
        for number in range(5000)
    )
