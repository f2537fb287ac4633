"""The page about the staging model."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from flyexpress.catalog.models.collections import sees_everything
from flyexpress.site.drawing import stage_pictures
from staging.versions import active_stager, active_version, load_stager


@require_safe
def model(request: HttpRequest) -> HttpResponse:
    # A pool trained here holds averages and counts of images that may be private.
    withheld = active_version() is not None and not sees_everything(request.user)
    stager = load_stager() if withheld else active_stager()
    context = {
        "stager": stager,
        "card": stager.card,
        "pictures": stage_pictures(stager),
        "withheld": withheld,
    }
    return render(request, "site/model.html", context)
