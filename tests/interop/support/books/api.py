"""The API, from which drf-spectacular writes the spec."""

from functools import cache
from random import Random

from books.models import Customer, Export, Invoice
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import api_view
from rest_framework.request import Request


class CustomerSerializer(serializers.ModelSerializer):
    class Meta:
        model = Customer
        fields = ("id", "name")


class InvoiceSerializer(serializers.ModelSerializer):
    class Meta:
        model = Invoice
        fields = ("id", "customer", "amount", "status")


class ExportSerializer(serializers.ModelSerializer):
    class Meta:
        model = Export
        fields = ("id", "month", "state")


class Customers(viewsets.ModelViewSet):
    queryset = Customer.objects.order_by("id")
    serializer_class = CustomerSerializer


class Invoices(viewsets.ReadOnlyModelViewSet):
    queryset = Invoice.objects.order_by("id")
    serializer_class = InvoiceSerializer
    filterset_fields = ("status",)


class Exports(mixins.CreateModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    queryset = Export.objects.all()
    serializer_class = ExportSerializer

    def get_object(self) -> Export:
        export = super().get_object()
        export.polls += 1
        export.save()
        return export


@cache
def report_bytes() -> bytes:
    return b"%PDF-1.4\n" + Random(0).randbytes(20_000_000)


@extend_schema(responses={(200, "application/pdf"): OpenApiTypes.BINARY})
@api_view()
def report(request: Request) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="report.pdf"'}
    return HttpResponse(report_bytes(), "application/pdf", headers=headers)
