"""Search by a pattern painted on a stage's reference embryo."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from flyexpress.catalog.stages import parse_stage
from flyexpress.errors import InputError
from flyexpress.site.drawing import stage_pictures
from flyexpress.site.views.results import carried, render_with_results
from search.bits import unpack_mask
from search.queries import Query
from staging.versions import STAGING

FIRST_STAGE = 5  # the blastoderm, where most people start


@require_safe
def paint(request: HttpRequest) -> HttpResponse:
    context = {
        "pictures": stage_pictures(STAGING.shipped),
        "own_stage": FIRST_STAGE,
        "beside_painting": carried(request, "paint", "avoid", "own_stage", "limit"),
    }
    try:
        context["own_stage"] = stage = parse_stage(request.GET.get("own_stage") or str(FIRST_STAGE))
        masks = [unpack_mask(name, request.GET.get(name, "")) for name in ("paint", "avoid")]
    except InputError as error:
        return render(request, "site/paint.html", context | {"error": error}, status=400)
    if "paint" not in request.GET:
        return render(request, "site/paint.html", context)
    return render_with_results(request, "site/paint.html", context, Query.of_painting(*masks, stage=stage))
