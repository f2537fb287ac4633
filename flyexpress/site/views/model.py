"""The page about the trained models."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from flyexpress.anatomy.versions import ANATOMY
from flyexpress.catalog.models.collections import sees_everything
from flyexpress.catalog.versions import Family
from flyexpress.site.confocal_figures import class_charts
from flyexpress.site.drawing import stage_pictures
from staging.cycle14.versions import AGE
from staging.versions import STAGING


@require_safe
def model(request: HttpRequest) -> HttpResponse:
    # A model trained here holds averages and counts of images that may be private.
    families: tuple[Family[Any], ...] = (STAGING, ANATOMY, AGE)
    withheld = not sees_everything(request.user) and any(family.active_version() for family in families)
    stager, annotator, age = (family.shipped if withheld else family.active() for family in families)
    context = {
        "stager": stager,
        "annotator": annotator,
        "age": age,
        "class_charts": class_charts(age),
        "pictures": stage_pictures(stager),
        "withheld": withheld,
    }
    return render(request, "site/model.html", context)
