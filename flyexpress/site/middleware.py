from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]


def refuse_bad_requests(get_response: Handler) -> Handler:
    return get_response
