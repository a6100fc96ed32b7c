"""The routes. The two logins are REST Framework's own."""

from books import api, inspection
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.authtoken.views import obtain_auth_token
from rest_framework.routers import SimpleRouter

router = SimpleRouter()
router.register("customers", api.Customers)
router.register("exports", api.Exports)
router.register("invoices", api.Invoices)

urlpatterns = [
    path("api/", include(router.urls)),
    path("api/report/", api.report),
    path("api/schema/", SpectacularAPIView.as_view()),
    path("api/token/", obtain_auth_token),
    path("api-auth/", include("rest_framework.urls")),
    path("test/state", inspection.state),
    path("test/end-sessions", inspection.end_sessions),
]
