"""The one-time sign-in link, and tokens for programs."""

from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods
from rest_framework.authtoken.models import Token

from flyexpress.site.curators import OWNER, sign_in_tokens


@require_GET
@never_cache
@transaction.atomic
def sign_in(request: HttpRequest, token: str) -> HttpResponse:
    owner = User.objects.select_for_update().filter(username=OWNER, is_active=True).first()
    if sign_in_tokens.check_token(owner, token):
        login(request, owner)
    elif not request.user.is_authenticated:
        message = "This link has been used or has expired. Run “flyexpress signin” for a new one."
        return render(request, "site/message.html", {"message": message}, status=403)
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
