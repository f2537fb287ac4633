"""Browsing by stage and by anatomy."""

from collections.abc import Callable
from functools import wraps
from itertools import groupby
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Gene, Term
from flyexpress.catalog.models.images import ImageQuerySet
from flyexpress.catalog.moments import Span, TemporalClasses, parse_span
from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.stages import REFINED_STAGES, StageRange, View
from flyexpress.errors import InputError
from flyexpress.site import galleries
from flyexpress.site.anatomy_tree import AnatomyTree, parse_range
from flyexpress.site.drawing import stage_pictures
from flyexpress.site.galleries import Census, TermGallery
from flyexpress.site.views.errors import refusal
from search.maps.periods import Level, periods
from search.maps.selections import pictured_collections
from staging.versions import STAGING

IMAGES_A_PAGE = 40
GENES_A_PAGE = 24
NAMES_A_PAGE = 200
NO_STAGE = "none"


def _explained(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For views whose parameters only links set, so that there is no form to show again."""

    @wraps(view)
    def guarded(request: HttpRequest, **route: int) -> HttpResponse:
        try:
            return view(request, **route)
        except InputError as error:
            return refusal(request, str(error), 400)

    return guarded


@require_safe
def stages(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"views": list(View), "collections": pictured_collections(request.user)}
    try:
        images = galleries.browsable(request.GET, request.user)
        stage = request.GET.get("stage", "").strip()
        if stage.lower() in ("", "any"):
            context |= _overview(images)
        elif classes := TemporalClasses.parse(stage):
            aged = images.filter(temporal_class__range=classes)
            context |= _gallery(aged, classes.span, request.GET.get("page"))
            context |= {"span": str(classes), "finer": [], "vague": 0, "mapped": False}
        else:
            context |= _gallery(
                images, None if stage == NO_STAGE else parse_span(stage), request.GET.get("page")
            )
    except InputError as error:
        return render(request, "site/browse.html", context | {"error": error}, status=400)
    return render(request, "site/browse.html", context)


def _overview(images: ImageQuerySet) -> dict[str, Any]:
    census = Census(images)
    cards = [
        {
            **picture,
            "event": galleries.EVENTS[picture["stage"]],
            "images": census.within(Span.of(picture["stage"])),
        }
        for picture in stage_pictures(STAGING.shipped)
    ]
    ranges = [
        {"name": name.value, "images": census.within(Span.of_range(name)), "stages": list(own)}
        for name, own in groupby(cards, lambda card: StageRange.of(card["stage"]))
    ]
    return {
        "ranges": ranges,
        "census": census,
        "total": census.sizes.total(),
        "unstaged": census.within(None),
    }


def _gallery(images: ImageQuerySet, span: Span | None, number: str | None) -> dict[str, Any]:
    around = span and Span.of_range(span.stage_range).join(Span.of_range(StageRange.of(span.stages[-1])))
    census = Census(galleries.within(images, around))
    ids = galleries.within(images, span).in_developmental_order().values_list("pk", flat=True)
    paginator = Paginator(ids, IMAGES_A_PAGE)
    paginator.count = census.within(span)
    page = paginator.get_page(number)
    context = {"span": span and str(span), "page": page, "images": galleries.in_order(list(page))}
    if span is None:
        return context
    only = span.stages[0] if len(span.stages) == 1 else None
    finer: list[Span] = []
    if only and only in REFINED_STAGES:
        finer = [Span.of(only, late, third) for late in (False, True) for third in (None, 0, 1, 2)]
    return context | {
        "several": only is None,
        "event": only and galleries.EVENTS[only],
        "stages": [(period.id, period.span.stages[0] in span.stages) for period in periods(Level.STAGE)],
        "finer": [(str(one), census.within(one)) for one in finer],
        "vague": census.perhaps_in(span),
        "around": str(around),
        "mapped": any(period.span == span for level in Level for period in periods(level)),
    }


@require_safe
@_explained
def anatomy(request: HttpRequest) -> HttpResponse:
    chosen = parse_number("term", request.GET.get("term"), 1, 2**62, whole=True)
    tree = _tree(request, None)
    top = tree.top()
    listed = not top or "list" in request.GET
    annotated = tree.annotated() if listed else tree.outside()
    context = {
        "term": _term(request, chosen) if chosen else None,
        "range": tree.stage_range,
        "ranges": [name.value for name in StageRange],
        "landmarks": [] if listed else tree.landmarks(),
        "top": top,
        "listed": listed,
        "structures": [branch for branch in annotated if branch.term.kind == Term.Kind.ANATOMY],
        "patterns": [branch for branch in annotated if branch.term.kind == Term.Kind.PATTERN],
    }
    return render(request, "site/browse_anatomy.html", context)


@require_safe
@_explained
def branches(request: HttpRequest, pk: int) -> HttpResponse:
    term = _term(request, pk)
    tree = _tree(request, term)
    context = {"branches": tree.below(term), "range": tree.stage_range, "tree": True}
    return render(request, "site/browse_branches.html", context)


@require_safe
@_explained
def term_genes(request: HttpRequest, pk: int) -> HttpResponse:
    term = _term(request, pk)
    return render(request, "site/browse_genes.html", _genes(request, _tree(request, term), term))


def _term(request: HttpRequest, pk: float) -> Term:
    return get_object_or_404(Term.objects.visible_to(request.user), pk=pk)


def _tree(request: HttpRequest, term: Term | None) -> AnatomyTree:
    return AnatomyTree(request.user, parse_range(request.GET), under=term)


def _genes(request: HttpRequest, tree: AnatomyTree, term: Term) -> dict[str, Any]:
    """Pictures of the term's genes or, when a page of names is asked for or there is no picture, names."""
    gallery = TermGallery(tree, term)
    context = {"term": term, "range": tree.stage_range, "total": len(gallery.genes)}
    if "page" not in request.GET:
        start = int(parse_number("start", request.GET.get("start"), 0, 2**31, whole=True) or 0)
        pictured, further = gallery.pictured(start, GENES_A_PAGE)
        if pictured:
            return context | {"pictured": pictured, "start": start, "further": further}
    page = Paginator(gallery.genes, NAMES_A_PAGE).get_page(request.GET.get("page"))
    symbols = dict(Gene.objects.filter(pk__in=any_of(page, "bigint")).values_list("pk", "symbol"))
    return context | {"page": page, "names": [(pk, symbols[pk]) for pk in page if pk in symbols]}
