from collections.abc import Callable

from django.contrib.auth import SESSION_KEY
from django.http import HttpRequest, HttpResponse
from rest_framework.authtoken.models import Token

from flyexpress.catalog.batches import MAX_UPLOAD_BYTES
from flyexpress.imaging.decode import MAX_BYTES
from flyexpress.site.views.errors import refusal

Handler = Callable[[HttpRequest], HttpResponse]
FORM_BYTES = 1 << 20  # room for the fields that come with a file


def refuse_bad_requests(get_response: Handler) -> Handler:
    """Turn away, before reading its body, a request that is too large, and text that Postgres cannot hold."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH") or "0"
        if length.isdecimal() and int(length) > MAX_BYTES + FORM_BYTES:
            limit = MAX_UPLOAD_BYTES if _signed_in(request) else MAX_BYTES
            if int(length) > limit + FORM_BYTES:
                return refusal(request, f"The upload is larger than the limit of {limit >> 20:,} MB.", 413)
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return refusal(request, "The address holds a NUL character.", 400)
        return get_response(request)

    return middleware


def _signed_in(request: HttpRequest) -> bool:
    key = request.headers.get("Authorization", "").removeprefix("Token ")
    return SESSION_KEY in request.session or Token.objects.filter(key=key).exists()
