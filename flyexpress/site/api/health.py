"""The route that monitors and load balancers ask."""

import logging
from typing import Any

from django.core.files.storage import default_storage
from django.db import connection
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from flyexpress.site.views.errors import unavailable

logger = logging.getLogger(__name__)


class HealthSerializer(serializers.Serializer[Any]):
    status = serializers.CharField(help_text="`ok`.")


class HealthView(APIView):
    authentication_classes = []
    permission_classes = [AllowAny]

    @extend_schema(responses=HealthSerializer)
    def get(self, request: Request) -> HttpResponse:
        """200 if the database and the file store answer. Otherwise 503, which names the one that does not."""
        for part, ask in {"database": _ask_database, "file store": _ask_file_store}.items():
            try:
                ask()
            except Exception as error:  # each kind of store has errors of its own
                logger.error("The %s does not answer: %s", part, error)
                return unavailable(request, f"The {part} is not available")
        return Response({"status": "ok"}, headers={"Cache-Control": "no-store"})


def _ask_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def _ask_file_store() -> None:
    default_storage.exists("health")
