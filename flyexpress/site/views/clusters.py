"""The pages of cluster runs and of their clusters."""

from typing import Any

from django.contrib.auth.decorators import permission_required
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.cache import patch_cache_control
from django.views.decorators.http import require_POST, require_safe

from clustering import members
from clustering.exports import first_genes
from clustering.models import Cluster, Run
from clustering.parameters import Parameters
from clustering.pictures import mean_pattern
from clustering.runs import comparison, new_repeat, start
from flyexpress.catalog.resolver import resolve
from flyexpress.errors import InputError
from flyexpress.site.comparison import MOST_GENES
from flyexpress.site.drawing import data_url, encode
from flyexpress.site.limits import sender_of
from flyexpress.site.templatetags.embryos import sentence
from flyexpress.site.views import cluster_figures as figures
from flyexpress.site.views.errors import refusal
from search.enrichment import MOST_FALSE
from search.maps.pictures import scale_picture

RUNS_A_PAGE = 25
SETS_A_PAGE = 9
GENES_A_PAGE = 30
OF_A_GENE = 30  # clusters, from the newest runs
NAMED_GENES = 6  # beside a mean pattern
COMPANIONS = 3  # for each other period
AROUND = 5  # periods on either side of a cluster's own, in the table of its members


@require_safe
def runs(request: HttpRequest) -> HttpResponse:
    visible = Run.objects.visible_to(request.user).select_related("job").prefetch_related("collections")
    counted = visible.annotate(
        sets=Count("clusters", filter=Q(clusters__period="")),
        found=Count("clusters", filter=Q(clusters__period__gt="")),
    )
    page = Paginator(counted.order_by("-pk"), RUNS_A_PAGE).get_page(request.GET.get("page"))
    listed = [(one, Parameters.parse(one.parameters)) for one in page]
    context: dict[str, Any] = {"page": page, "runs": listed}
    if name := request.GET.get("gene", "").strip():
        (found,) = resolve([name], request.user)
        context |= {"name": name, "found": found}
        if found.gene:
            of_gene = Cluster.objects.visible_to(request.user).filter(genes=found.gene).defer("patterns")
            context["of_gene"] = of_gene.select_related("run").order_by("-run_id", "pk")[:OF_A_GENE]
    return render(request, "site/cluster_runs.html", context)


@require_safe
def run(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Run.objects.visible_to(request.user).select_related("job", "repeats"), pk=pk)
    context = {
        "run": shown,
        "parameters": Parameters.parse(shown.parameters),
        "collections": list(shown.collections.all()),
        "comparison": comparison(shown),
    }
    if shown.finished:
        context |= _overview(request, shown)
    return render(request, "site/cluster_run.html", context)


def _overview(request: HttpRequest, run: Run) -> dict[str, Any]:
    trees = list(run.trees.all())
    clusters = list(run.clusters.of_one_period().defer("patterns"))
    wanted = request.GET.get("stage")
    if wanted and wanted not in [tree.period for tree in trees]:
        raise Http404
    # By default, the earliest that was cut at all.
    tree = min(trees, key=lambda tree: (tree.period != wanted, tree.k < 2), default=None)
    page = Paginator(run.clusters.through_time().defer("patterns"), SETS_A_PAGE).get_page(
        request.GET.get("page")
    )
    in_tree = [one for one in clusters if tree and one.period == tree.period]
    names = first_genes([*page, *in_tree], NAMED_GENES)
    return {
        "trees": [(one, sum(cluster.period == one.period for cluster in clusters)) for one in trees],
        "tree": tree,
        "dendrogram": tree and figures.dendrogram(tree, in_tree, names),
        "curve": tree and figures.merit_curve(tree),
        "flow": figures.flow(trees, clusters),
        "page": page,
        "sets": [(one, _patterns(one), names[one.pk]) for one in page],
        "scale": data_url(scale_picture(), "png"),
    }


@require_POST
@permission_required("clustering.add_run", raise_exception=True)
def repeat(request: Any, pk: int) -> HttpResponse:
    try:
        first = get_object_or_404(Run.objects.visible_to(request.user), pk=pk)
        return redirect(start(new_repeat(first, user=request.user)))
    except InputError as error:
        return refusal(request, sentence(error), 400)


@require_safe
def cluster(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Cluster.objects.visible_to(request.user).select_related("run"), pk=pk)
    page = Paginator(shown.members.select_related("gene"), GENES_A_PAGE).get_page(request.GET.get("page"))
    own = periods = members.own_periods(shown)
    of_run = list(shown.run.trees.values_list("period", flat=True))
    if shown.period in of_run and request.GET.get("members") == "all":
        place = of_run.index(shown.period)
        periods = of_run[max(place - AROUND, 0) : place + AROUND + 1]
    context = {
        "cluster": shown,
        "run": shown.run,
        "private": shown.run.collections.filter(public=False).exists(),
        "patterns": _patterns(shown),
        "scale": data_url(scale_picture(), "png"),
        "page": page,
        "renamed": max(shown.size - page.paginator.count, 0),
        "own": own,
        "periods": periods,
        "can_widen": bool(shown.period) and len(of_run) > 1,
        "courses": members.courses(shown, list(page), periods, request.user),
        "compared": list(page)[:MOST_GENES],
        "companions": members.companions(shown, COMPANIONS),
    }
    return render(request, "site/cluster.html", context)


@require_safe
def terms(request: HttpRequest, pk: int) -> HttpResponse:
    """Fetched after the cluster's page, since each period is tested against all of its annotations."""
    shown = get_object_or_404(Cluster.objects.visible_to(request.user), pk=pk)
    found = [
        (period, one) for period, some in members.terms_by_period(shown, request.user).items() for one in some
    ]
    return render(
        request, "site/cluster_terms.html", {"cluster": shown, "terms": found, "most_false": MOST_FALSE}
    )


@require_safe
def pattern(request: HttpRequest, pk: int, stage_range: str) -> HttpResponse:
    shown = get_object_or_404(Cluster.objects.visible_to(sender_of(request)), pk=pk)
    if stage_range not in shown.stage_ranges:
        raise Http404
    response = HttpResponse(encode(mean_pattern(shown, stage_range), "jpeg"), "image/jpeg")
    patch_cache_control(response, private=True, max_age=3600)
    return response


def _patterns(cluster: Cluster) -> list[tuple[str, str]]:
    """Each of its periods, with the address of its mean pattern there."""
    addresses = map(cluster.pattern_url, cluster.stage_ranges)
    return list(zip(members.own_periods(cluster), addresses, strict=True))
