"""What every REST route shares: one shape of error, and capped pages."""

from typing import Any

from rest_framework import exceptions, status
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.response import Response

from flyexpress.errors import ConflictError, InputError


class Pages(LimitOffsetPagination):
    default_limit = 100
    max_limit = 1000

    def get_offset(self, request: Any) -> int:
        return min(super().get_offset(request), 2**62)


def handle_error(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error is `{"detail": sentence}`. One about named fields also lists them under `fields`."""
    from rest_framework.views import exception_handler  # it reads the settings that name this module

    if isinstance(error, InputError):
        code = status.HTTP_409_CONFLICT if isinstance(error, ConflictError) else status.HTTP_400_BAD_REQUEST
        return Response({"detail": str(error)}, status=code)
    response = exception_handler(error, context)
    if response is not None and isinstance(error, exceptions.ValidationError):
        fields = error.detail if isinstance(error.detail, dict) else {"request": error.detail}
        sentences = [f"{name}: {_first_message(messages)}" for name, messages in fields.items()]
        response.data = {"detail": " ".join(sentences), "fields": fields}
    return response


def _first_message(detail: Any) -> str:
    while not isinstance(detail, str):
        detail = next(iter(detail.values() if isinstance(detail, dict) else detail))
    return detail
