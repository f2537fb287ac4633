"""The page of expression maps, and its list of the genes at a spot."""

from functools import cache
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from flyexpress.catalog.stages import View
from flyexpress.errors import InputError
from flyexpress.site.api.maps import picture_address
from flyexpress.site.drawing import data_url
from search.maps import films
from search.maps.periods import Level, Period, parse_level, parse_period
from search.maps.pictures import scale_picture
from search.maps.selections import Selection, Strength, pictured_collections, selection_query
from search.maps.spots import Spot, SpotGenes

GENES_A_PAGE = 20
COMPARED = 3  # of the first genes at a spot, in the link to the comparison
FIRST_STAGE = "5"  # the blastoderm, where the first patterns appear


@require_safe
def maps(request: HttpRequest) -> HttpResponse:
    try:
        selection, period = _selection(request), _period(request)
        stills = films.film(selection, period.level, shared_scale=films.parse_scale(request.GET))
    except InputError as error:
        return render(request, "site/maps.html", {"error": error}, status=400)
    base, query = reverse("api-map-list"), selection_query(request.GET)
    position = [still.period for still in stills].index(period)
    if not request.GET.get("stage") and not stills[position].map.images:
        position = next((index for index, still in enumerate(stills) if still.map.images), position)
    kept = request.GET.copy()
    for name in ("stage", "page", "x", "y"):
        kept.pop(name, None)
    kept["level"] = period.level
    frames = [
        {
            "id": still.period.id,
            "title": str(still.period),
            "caption": still.caption,
            "top": still.top,
            "images": still.map.images,
            "picture": picture_address(still, query, base),
        }
        for still in stills
    ]
    collections = pictured_collections(request.user)
    context = {
        "selection": selection,
        "level": period.level,
        "frames": frames,
        "position": position,
        "shown": frames[position],
        "pace": films.FRAME_MILLISECONDS[period.level],
        "images": sum(still.map.images for still in stills),
        "simulated": any(still.map.simulated for still in stills),
        "lagging": any(still.map.lagging for still in stills),
        "unnamed": sum(still.map.unnamed for still in stills),
        "base": base,
        "query": kept.urlencode(),
        "kept": [(name, value) for name, values in kept.lists() for value in values],
        "scale": _scale(),
        "levels": list(Level),
        "views": list(View),
        "strengths": list(Strength),
        "collections": collections,
        "all_visible": [one.name for one in collections],
        "left_out": [one for one in collections if not one.public and one not in selection.collections],
    }
    if request.GET.get("x") or request.GET.get("y"):
        context |= _spot_context(request, stills[position].period, selection)
    return render(request, "site/maps.html", context, status=400 if "spot_error" in context else 200)


@require_safe
def spot(request: HttpRequest) -> HttpResponse:
    context = _spot_context(request)
    return render(request, "site/maps_spot.html", context, status=400 if "spot_error" in context else 200)


def _selection(request: HttpRequest) -> Selection:
    return Selection.parse(request.GET, request.user, may_lag=True)


def _period(request: HttpRequest) -> Period:
    level = parse_level(text) if (text := request.GET.get("level")) else None
    return parse_period(request.GET.get("stage") or FIRST_STAGE, level)


def _spot_context(
    request: HttpRequest, period: Period | None = None, selection: Selection | None = None
) -> dict[str, Any]:
    try:
        period, where = period or _period(request), Spot.parse(request.GET)
        found = SpotGenes(selection or _selection(request), period, where)
    except InputError as error:
        return {"spot_error": error}
    page = Paginator(found, GENES_A_PAGE).get_page(request.GET.get("page"))
    return {
        "spot": where,
        "period": period,
        "total": found.map.genes,
        "page": page,
        "compared": [one.gene for one in page[:COMPARED]],
    }


@cache
def _scale() -> str:
    return data_url(scale_picture(), "png")
