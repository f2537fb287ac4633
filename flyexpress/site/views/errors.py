"""Refusals and faults: a page for people, and under /api/ the one shape of error."""

import errno
import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from flyexpress.runtime.stores import StoreError
from flyexpress.site.limits import LimitReached

OUTAGE_SECONDS = 5  # about what Postgres takes to start again


def refusal(request: HttpRequest, message: str, status: int, *, retry_after: int = 0) -> HttpResponse:
    response: HttpResponse
    if request.path_info.startswith("/api/"):
        response = JsonResponse({"detail": message}, status=status)
    elif status >= 500:  # without the request, whose user is in the database
        response = HttpResponse(render_to_string("site/message.html", {"message": message}), status=status)
    else:
        response = render(request, "site/message.html", {"message": message}, status=status)
    if retry_after:
        response["Retry-After"] = retry_after
    return response


def too_many(request: HttpRequest, reached: LimitReached) -> HttpResponse:
    return refusal(request, str(reached), 429, retry_after=reached.seconds)


def unavailable(request: HttpRequest, cause: str) -> HttpResponse:
    return refusal(request, f"{cause}. Try again in a moment.", 503, retry_after=OUTAGE_SECONDS)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request is malformed, has too many files or fields, or is meant for another host."
    return refusal(request, message, 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, "Your account has no permission to do this.", 403)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "The form has expired, or came from another site. Allow cookies, reload its page and try again."
    return refusal(request, message, 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(
        request, "There is nothing at this address, or it is private and you need to sign in.", 404
    )


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if isinstance(error, OperationalError | InterfaceError):
        return unavailable(request, "The database is not available")
    if isinstance(error, StoreError):
        return unavailable(request, "The file store is full or out of reach")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return unavailable(request, "The server's disk is full")
    return refusal(request, "The server failed. Its log has the cause.", 500)
