"""The hits and their filters, as the pages of an image, an upload and a painting all show them."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from flyexpress.catalog.models import Collection
from flyexpress.catalog.moments import spans_name
from flyexpress.catalog.stages import StageRange, View
from flyexpress.errors import InputError
from flyexpress.site.hit_tables import exported, genes_of
from flyexpress.site.searching import reshaped
from search.bits import pack_mask
from search.enrichment import enriched_terms
from search.hits import Hit
from search.options import ANY, AUTO, MAX_LIMIT, NARROWING, Level, Options
from search.queries import Query
from search.services import similar_images

FILTERS = ("stage", "view", "method", "mask", "all_images", *NARROWING)
THIN = 8  # with fewer hits, the page offers a wider search
METHODS = {
    "best": "best: anatomy and stain",
    "overlap": "overlap of the masks",
    "eigen": "eigen-profiles",
    "wavelet": "wavelets",
    "blobs": "blobs",
}


def carried(request: HttpRequest, *without: str) -> list[tuple[str, Any]]:
    """What a form keeps of the page's address, besides its own fields."""
    return [(name, value) for name, value in request.GET.items() if name not in without and value]


def filters_context(request: HttpRequest) -> dict[str, Any]:
    return {
        "views": [*View, ANY],
        "methods": METHODS,
        "levels": list(Level),
        "ranges": list(StageRange),
        "collections": Collection.objects.visible_to(request.user),
        "beside_filters": carried(request, *FILTERS),
    }


def hits_context(hits: list[Hit]) -> dict[str, Any]:
    """For the enriched terms, and for the way on to sequences."""
    return {
        "hit_ids": ",".join(str(hit.image.pk) for hit in hits[:MAX_LIMIT]),
        "hit_genes": "\n".join(gene.fbgn or gene.symbol for gene in genes_of(hits)),
    }


def render_with_results(
    request: HttpRequest,
    template: str,
    context: dict[str, Any],
    query: Query,
    refinements: tuple[str | None, str | None] = (None, None),
) -> HttpResponse:
    """`refinements` are the query's sub-stage and fine stage."""
    replaced = any(map(request.GET.get, ("stage_range", "min_score", "max_score")))  # these stand for `auto`
    context |= filters_context(request) | {
        "stage_choices": _stage_choices(query, *refinements),
        "chosen_stage": request.GET.get("stage")
        or ("" if replaced else AUTO if query.spans or query.problem else ANY),
        "beside_region": carried(request, "region"),
        "reshapable": (reshapable := query.source is not None and query.masks.any()),
        "any_method": reshapable and not (request.GET.get("complement") or request.GET.get("region")),
    }
    try:
        options = Options.parse(request.GET)
        query = reshaped(query, request.GET)
        results = similar_images(query=query, options=options, viewer=request.user)
        if download := exported(results, request.GET):
            return download
    except InputError as error:
        return render(request, template, context | {"filter_error": error}, status=400)
    found = len(results.hits)
    context |= hits_context(results.hits) | {
        "options": options,
        "results": results,
        "overlay": "" if request.GET.get("show") == "pattern" else pack_mask(query.masks[1]),
        "more": min(options.limit * 4, MAX_LIMIT) if found == options.limit < MAX_LIMIT else None,
        "thin": results.searched is not None and found < min(THIN, options.limit),
        "wider_range": results.spans[0].stage_range if results.spans else None,
    }
    return render(request, template, context)


def _stage_choices(query: Query, substage: str | None, fine_stage: str | None) -> list[tuple[str, str]]:
    own = spans_name(query.spans)
    whole_range = str(query.spans[0].stage_range) if query.spans else ""
    choices = [
        (own and AUTO, f"Stage{'s' * (own == whole_range)} {own}"),
        (substage, f"Sub-stage {substage}"),
        (fine_stage, f"Fine stage {fine_stage}"),
        (whole_range != own and whole_range, f"Range {whole_range}"),
        (ANY, "Any stage"),
    ]
    return [(value, label) for value, label in choices if value]


@require_safe
def enrichment(request: HttpRequest) -> HttpResponse:
    """Fetched once the hits are on the page, so that they never wait for it."""
    ids = [
        int(text)
        for text in request.GET.get("images", "").split(",")[:MAX_LIMIT]
        if text.isdecimal() and len(text) < 18
    ]
    return render(request, "site/enrichment.html", {"enriched": enriched_terms(ids, request.user)})
