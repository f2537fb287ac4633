"""What every REST route shares: one shape of error, capped pages, and no parameter passed over in silence."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import TooManyFieldsSent, TooManyFilesSent
from django.http import HttpResponse, JsonResponse, QueryDict
from rest_framework import exceptions, status
from rest_framework.fields import Field, ListField
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request

from flyexpress.catalog.numbers import NO_BOUND, parse_number
from flyexpress.errors import ConflictError, InputError
from flyexpress.site.limits import BAD_KEYS, client_address

VERSION = "v"  # in a picture's address, so that browsers fetch a changed picture again
MOST_NAMED = 10  # unknown parameters in one error


class Pages(LimitOffsetPagination):
    default_limit = 100
    max_limit = 1000
    limit_query_description = f"How many: {default_limit} by default, and never more than {max_limit}."

    def get_limit(self, request: Request) -> int:
        return min(_whole(request, "limit", 1) or self.default_limit, self.max_limit)

    def get_offset(self, request: Request) -> int:
        return _whole(request, "offset", 0)


def _whole(request: Request, name: str, least: int) -> int:
    return int(parse_number(name, request.query_params.get(name), least, NO_BOUND, whole=True) or 0)


class Negotiation(DefaultContentNegotiation):
    """The first thing that every view does with a request."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        _refuse_unknown_parameters(request)
        try:
            return super().select_renderer(request, renderers, format_suffix)
        except exceptions.NotAcceptable:  # pictures and tables pass the renderers by
            return renderers[0], renderers[0].media_type


def _refuse_unknown_parameters(request: Request) -> None:
    """A misspelt filter would otherwise give every row, as if they had all passed it."""
    from flyexpress.site.api.schema import declared_names  # it reads the settings that name this module

    given = [name for name, value in request.query_params.items() if (name, value) != ("format", "json")]
    method = str(request.method).lower().replace("head", "get")
    view = request.parser_context["view"]
    if not (given and request.resolver_match and method in view.http_method_names):
        return
    if request.headers.get("Referer", "").startswith(request.build_absolute_uri("/")):
        return  # the download links of our pages carry all that is in the page's address
    if (declared := declared_names(request.resolver_match.func, method)) is None:
        return
    known, repeatable, fields = declared
    if hasattr(view, "checked"):  # a search, which takes its body's fields from the address too
        known = known | fields
    if unknown := [name for name in given if name not in known and name != VERSION]:
        raise exceptions.ValidationError({name: [_hint(name, known)] for name in unknown[:MOST_NAMED]})
    _refuse_repeats(request.query_params, repeatable)


def check_fields(
    given: Mapping[str, Any], fields: Mapping[str, "Field[Any, Any, Any, Any]"], *passed_over: str
) -> None:
    """A misspelt or repeated field is an error, as its value would be lost."""
    if unknown := sorted(set(given).difference(fields, passed_over, ["csrfmiddlewaretoken"])):
        raise exceptions.ValidationError(
            dict.fromkeys(unknown[:MOST_NAMED], ("There is no such field to set.",))
        )
    if isinstance(given, QueryDict):
        _refuse_repeats(given, [name for name, field in fields.items() if isinstance(field, ListField)])


def _refuse_repeats(given: QueryDict, repeatable: Collection[str]) -> None:
    """All values but the last would be passed over."""
    for name, values in given.lists():
        if len(set(values)) > 1 and name not in repeatable:
            advice = " Separate the names with commas." * (name == "genes")
            raise exceptions.ValidationError(
                {name: [f"It was given {len(values)} times, and takes one value.{advice}"]}
            )


def _hint(name: str, known: set[str]) -> str:
    if close := difflib.get_close_matches(name.lower(), known, 1):
        return f"There is no such parameter. Did you mean {close[0]}?"
    return f"There is no such parameter. This route takes {', '.join(sorted(known)) or 'none'}."


def handle_error(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    """Every error is `{"detail": sentence}`. One about named fields also lists them under `fields`."""
    from rest_framework.views import exception_handler  # it reads the settings that name this module

    if isinstance(error, InputError):
        code = status.HTTP_409_CONFLICT if isinstance(error, ConflictError) else status.HTTP_400_BAD_REQUEST
        return JsonResponse({"detail": str(error)}, status=code)
    if isinstance(error, exceptions.AuthenticationFailed):
        BAD_KEYS.spend(client_address(context["request"]))
    elif isinstance(error, RecursionError):
        error = exceptions.ParseError("The request is nested too deeply.")
    elif isinstance(error, TooManyFieldsSent | TooManyFilesSent):
        error = exceptions.ParseError("The request has more than 1,000 files or fields.")
    if (response := exception_handler(error, context)) is None:
        return None
    body = response.data
    if isinstance(error, exceptions.ValidationError):
        fields = error.detail if isinstance(error.detail, dict) else {"request": error.detail}
        sentences = [f"{name}: {_first_message(messages)}" for name, messages in fields.items()]
        body = {"detail": " ".join(sentences), "fields": fields}
    headers = {name: value for name, value in response.items() if name != "Content-Type"}
    return JsonResponse(body, status=response.status_code, headers=headers)


def _first_message(detail: Any) -> str:
    while not isinstance(detail, str):  # a list of rows has an empty entry for each good one
        detail = next(filter(None, detail.values() if isinstance(detail, dict) else detail), "")
    return detail
