"""The home page, and the pages of genes and terms."""

from itertools import groupby

from django.contrib.auth.decorators import permission_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from flyexpress.anatomy.services import genes_predicted_in
from flyexpress.catalog import genes, terms
from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Gene, GeneLabel, Image, Job, Term
from flyexpress.catalog.spelling import term_key
from flyexpress.catalog.stages import StageRange

LATEST_IMAGES = 12
IMAGES_A_PAGE = 120
GENES_A_PAGE = 300
LONGEST_NAME = 300


def home(request: HttpRequest, error: object = "") -> HttpResponse:
    visible = Image.objects.visible_to(request.user)
    latest = list(visible.filter(problem="").with_genes().order_by("-pk")[:LATEST_IMAGES])
    empty = not latest and not visible.exists()
    context = {
        "latest": latest,
        "empty": empty,
        "has_private": empty and Image.objects.exists(),
        "needs_genes": request.user.has_perm("catalog.add_job")
        and not Gene.objects.exclude(fbgn="").exists(),
        "error": error,
    }
    return render(request, "site/home.html", context, status=400 if error else 200)


@require_POST
@permission_required("catalog.add_job")
def download(request: HttpRequest, what: str) -> HttpResponse:
    kind = f"download {what}"
    under_way = Job.objects.filter(kind=kind, state__in=Job.UNFINISHED).first()
    return redirect(under_way or start_job(kind, user=request.user))  # type: ignore[arg-type]


def _typed(request: HttpRequest) -> str:
    return request.GET.get("q", "").strip()[:LONGEST_NAME]


@require_safe
def suggest(request: HttpRequest) -> HttpResponse:
    text = _typed(request)
    context = {
        "matches": genes.suggest(text, request.user, 8),
        "terms": terms.find_terms(text, request.user, 4),
    }
    return render(request, "site/suggestions.html", context if text else {})


@require_safe
def find(request: HttpRequest) -> HttpResponse:
    text = _typed(request)
    if not text:
        return redirect("home")
    (found,) = genes.resolve([text], request.user)
    named = terms.find_terms(text, request.user, 30)
    exact = named[0] if named and named[0].key == term_key(text) else None
    if found.gene and not found.message and not exact:
        return redirect(found.gene)
    context = {
        "text": text,
        "found": found,
        "matches": found.matches or ([] if exact else genes.suggest(text, request.user, 20)),
        "terms": named,
    }
    return render(request, "site/find.html", context)


def _range_of(image: Image) -> str:
    """The range that the image's place in developmental order falls in."""
    return image.span.stage_range if image.span else ""


@require_safe
def gene(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Gene.objects.visible_to(request.user), pk=pk)
    images = Image.objects.visible_to(request.user).of_genes([shown]).with_genes().in_developmental_order()
    page = Paginator(images, IMAGES_A_PAGE).get_page(request.GET.get("page"))
    pictured = {name: list(group) for name, group in groupby(page, _range_of)}
    annotated = terms.terms_by_range([shown], request.user)
    sections = [
        {"range": name, "images": pictured.get(name, []), "terms": annotated.get(name, [])}
        for name in (*StageRange, "")
        if name in pictured or name in annotated
    ]
    waiting = None if shown.fbgn else shown.labels.filter(status__in=GeneLabel.WAITING).first()
    context = {
        "gene": shown,
        "page": page,
        "sections": sections,
        "waiting": waiting and genes.explain(waiting),
    }
    return render(request, "site/gene.html", context)


@require_safe
def term(request: HttpRequest, pk: int) -> HttpResponse:
    visible = Term.objects.visible_to(request.user)
    shown = get_object_or_404(visible, pk=pk)
    expressed = dict(terms.genes_expressed_in(shown, request.user).values_list("pk", "symbol"))
    likely = genes_predicted_in(shown, request.user).values_list("pk", "symbol")
    predicted = [gene for gene in likely if gene[0] not in expressed]
    context = {
        "term": shown,
        "parts": terms.parts(shown)
        .filter(pk__in=visible)
        .exclude(pk=pk)
        .filter(annotations__isnull=False)
        .distinct()
        .order_by("name"),
        "page": Paginator(list(expressed.items()), GENES_A_PAGE).get_page(request.GET.get("page")),
        "predicted": predicted[:GENES_A_PAGE],
        "predicted_count": len(predicted),
    }
    return render(request, "site/term.html", context)
