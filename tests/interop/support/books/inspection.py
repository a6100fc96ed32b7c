"""The server's state, for tests. These views are outside the API and its spec."""

from hashlib import sha256

from books.api import report_bytes
from books.models import Customer, Export, Invoice
from django.contrib.auth.signals import user_login_failed
from django.contrib.sessions.models import Session
from django.dispatch import receiver
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt

failed_logins: list[str] = []


@receiver(user_login_failed)
def note_failed_login(credentials: dict[str, str], **_: object) -> None:
    failed_logins.append(credentials["username"])


def state(request: HttpRequest) -> JsonResponse:
    unpaid = Invoice.objects.filter(status="unpaid").values_list("amount", flat=True)
    return JsonResponse(
        {
            "customers": list(Customer.objects.values_list("name", flat=True)),
            "exports": list(Export.objects.values("id", "month", "polls")),
            "failed_logins": len(failed_logins),
            "report_sha256": sha256(report_bytes()).hexdigest(),
            "sessions": Session.objects.count(),
            "unpaid_total": sum(unpaid),
        }
    )


@csrf_exempt
def end_sessions(request: HttpRequest) -> JsonResponse:
    Session.objects.all().delete()
    return JsonResponse({})
