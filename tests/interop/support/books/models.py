"""The app's tables."""

from django.db import models


class Customer(models.Model):
    name = models.CharField(max_length=80)


class Invoice(models.Model):
    customer = models.ForeignKey(Customer, models.PROTECT)
    amount = models.DecimalField(max_digits=12, decimal_places=2)
    status = models.CharField(max_length=6, choices=[("paid", "paid"), ("unpaid", "unpaid")])


class Export(models.Model):
    """A job that is done when it is asked about for the third time, so that no clock decides."""

    month = models.CharField(max_length=7)
    polls = models.IntegerField(default=0)

    def state(self) -> str:
        return "done" if self.polls >= 3 else "running"
