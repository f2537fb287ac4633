"""Signing in, by password or by the one-time link, and tokens for programs."""

import unicodedata
from collections.abc import Callable
from datetime import timedelta
from functools import wraps

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.crypto import salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods
from rest_framework.authtoken.models import Token

from flyexpress.site.curators import OWNER, sign_in_tokens
from flyexpress.site.limits import BAD_KEYS, GUESSES, GUESSES_AT_NAME, client_address
from flyexpress.site.views.errors import refusal

KNOWN_FOR = timedelta(days=365)

View = Callable[..., HttpResponseBase]


def limit_guesses(password_form: View) -> View:
    """Count wrong passwords by address, so that nobody elsewhere can lock an account.

    A browser that has signed in under the name before is counted apart, so nobody at the same address can.
    """

    @require_http_methods(["GET", "HEAD", "POST"])
    @wraps(password_form)
    def view(request: HttpRequest) -> HttpResponseBase:
        if request.method != "POST":
            return password_form(request)
        name, cookie = _digest(request.POST.get("username", "")), f"{settings.SESSION_COOKIE_NAME}-known"
        if request.get_signed_cookie(cookie, None, max_age=KNOWN_FOR) == name:
            charges = [(GUESSES_AT_NAME, f"{name} in its own browsers")]
        else:
            address = client_address(request)
            charges = [(GUESSES_AT_NAME, f"{name} at {address}"), (GUESSES, address)]
        with transaction.atomic():  # paid beforehand, or guesses sent at the same moment would all be tried
            for limit, client in charges:
                limit.spend(client)
        response = password_form(request)
        if response.status_code == 302:
            for limit, client in charges:
                limit.refund(client)
            secure = settings.SESSION_COOKIE_SECURE
            response.set_signed_cookie(
                cookie, name, max_age=KNOWN_FOR, secure=secure, httponly=True, samesite="Strict"
            )
        return response

    return view


def _digest(typed: str) -> str:
    """Of the name as the form reads it. It is not kept as typed, since passwords land in that box too."""
    name = unicodedata.normalize("NFKC", typed.strip())
    return salted_hmac("flyexpress.guesses", name, algorithm="sha256").hexdigest()[:24]


@require_GET
@never_cache
@transaction.atomic
def sign_in(request: HttpRequest, token: str) -> HttpResponse:
    owner = User.objects.select_for_update().filter(username=OWNER, is_active=True).first()
    if sign_in_tokens.check_token(owner, token):
        login(request, owner)
    elif not request.user.is_authenticated:
        BAD_KEYS.spend(client_address(request))
        message = "This link has been used or has expired. Run “flyexpress signin” for a new one."
        return refusal(request, message, 403)
    return redirect("home")


@require_http_methods(["GET", "POST"])
@never_cache
@login_required
def account(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    tokens = Token.objects.filter(user=request.user)
    made = None
    if request.method == "POST":
        tokens.delete()
        made = Token.objects.create(user=request.user)
    return render(request, "site/account.html", {"made": made, "token": tokens.first()})
