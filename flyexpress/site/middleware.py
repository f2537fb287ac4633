"""Rules that hold for every route, so that a new one needs nothing of its own."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware
from django.utils.cache import get_conditional_response, set_response_etag
from django.utils.deprecation import MiddlewareMixin

from flyexpress.catalog.batches import MAX_UPLOAD_BYTES
from flyexpress.imaging.decode import MAX_BYTES
from flyexpress.site.limits import LimitReached, sender_of, spend_upload
from flyexpress.site.views.errors import refusal, too_many

VISITOR_BYTES = 300 * 10**6  # a confocal stack of 1024×1024, three channels, 16 bits and 45 slices fits
FORM_BYTES = 1 << 20  # room for the fields that come with a file


class Limits(MiddlewareMixin):
    """Turns a request away by its headers, before its body is read."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return refusal(request, "The address holds a NUL character.", 400)
        length = request.META.get("CONTENT_LENGTH")
        if not length:
            if "HTTP_TRANSFER_ENCODING" in request.META:  # Django would take the body for empty
                return refusal(request, "Send the body with a Content-Length, and not in chunks.", 411)
            return None
        try:
            size = int(length)
        except ValueError:
            return refusal(request, "The Content-Length is not a number.", 400)
        if request.content_type == "multipart/form-data":
            return _refuse_upload(request, size)
        if size > (most := settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
            return refusal(request, f"The request is larger than the limit of {most // 10**6} MB.", 413)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return too_many(request, error) if isinstance(error, LimitReached) else None


def _refuse_upload(request: HttpRequest, size: int) -> HttpResponse | None:
    sender = sender_of(request)
    if size > VISITOR_BYTES + FORM_BYTES:
        most, advice = VISITOR_BYTES, "Send a smaller copy, or sign in"
        if sender.is_authenticated:
            most = MAX_UPLOAD_BYTES if sender.has_perm("catalog.add_image") else MAX_BYTES
            advice = "Send less at a time"
        if size > most + FORM_BYTES:
            message = f"The upload is larger than the limit of {most // 10**6:,} MB. {advice}."
            return refusal(request, message, 413)
    try:
        spend_upload(request, sender.pk)
    except LimitReached as reached:
        return too_many(request, reached)
    return None


class Caching(MiddlewareMixin):
    """No shared cache may keep a reply unless its view says so, and a picture is not sent twice."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse | None:
        response.setdefault("Cache-Control", "private, no-cache")
        picture = response.get("Content-Type", "").startswith("image/") and not response.streaming
        if picture and request.method in ("GET", "HEAD"):
            if "ETag" not in response:
                set_response_etag(response)
            return get_conditional_response(request, response.get("ETag"), response=response)
        return response


class _Redirect(HttpResponsePermanentRedirect):
    status_code = 308


class Slashes(CommonMiddleware):
    """A POST to an address that lacks its last slash stays a POST."""

    response_redirect_class = _Redirect
