from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render


def refusal(request: HttpRequest, message: str, status: int) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    return render(request, "site/message.html", {"message": message}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, "The request is malformed, or has too many files or fields.", 400)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(
        request, "There is nothing at this address, or it is private and you need to sign in.", 404
    )
