"""The pages of motifs, their sets and their genome scans, and the buttons that start that work."""

from typing import Any, cast

from django.contrib.auth.decorators import permission_required
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import Count, Min, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from clustering.motifs import jobs, tracks
from clustering.motifs.checks import MOST_RETRIEVED, TOP
from clustering.motifs.factors import with_factor
from clustering.motifs.finding import regions_of, set_for
from clustering.motifs.genome import is_current
from clustering.motifs.hits import ranked_genes
from clustering.motifs.models import Motif, MotifSet, PatternCheck, Region, Scan, Sequence
from clustering.motifs.scanning import P_VALUE
from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.stages import StageRange
from flyexpress.errors import InputError
from flyexpress.site.motifs import SIGNIFICANT, enrichment_rows, named
from flyexpress.site.views.errors import refusal
from flyexpress.site.views.sequences import chosen, sequences

A_PAGE = 36  # motifs, sets, or genes of a scan
TRACKS_A_PAGE = 66
MOST_ENRICHED = 12
MOST_FILE_SITES = 1000  # on one page
SIDE_BY_SIDE = 24  # embryos on each side, shared out among the ranges


def _number(request: HttpRequest, name: str) -> int | None:
    text = request.POST.get(name) or request.GET.get(name, "")
    if text and not (text.isdecimal() and len(text) < 18):
        raise Http404
    return int(text) if text else None


def _sets(request: HttpRequest) -> Any:
    return (
        MotifSet.objects.visible_to(request.user)
        .select_related("cluster__run", "job")
        .defer("cluster__patterns")
    )


def _motif_and_set(request: HttpRequest, pk: int) -> tuple[Motif, MotifSet]:
    """`?set=` shows a motif in another set's genes, as when a known one is enriched there."""
    shown = get_object_or_404(Motif.objects.visible_to(request.user).select_related("set"), pk=pk)
    return shown, get_object_or_404(_sets(request), pk=_number(request, "set") or shown.set_id)


@require_safe
def motifs(request: HttpRequest) -> HttpResponse:
    text = request.GET.get("q", "").strip()[:200]
    sets = _sets(request).annotate(count=Count("motifs")).order_by("-pk")
    context: dict[str, Any] = {"text": text, "has_sequences": Sequence.objects.exists()}
    if text:
        found = with_factor(Motif.objects.visible_to(request.user), text).order_by("pk")
        page = Paginator(found, A_PAGE).get_page(request.GET.get("page"))
        context |= {"page": page, "named": named(page)}
    else:
        library = Q(origin=MotifSet.Origin.LIBRARY)
        page = Paginator(sets.exclude(library), A_PAGE).get_page(request.GET.get("page"))
        context |= {"page": page, "libraries": sets.filter(library)}
    return render(request, "site/motifs.html", context)


@require_safe
def motif_set(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(_sets(request), pk=pk)
    page = Paginator(shown.motifs.all(), A_PAGE).get_page(request.GET.get("page"))
    enriched = list(shown.enrichments.select_related("known")[:MOST_ENRICHED])
    context = {
        "set": shown,
        "page": page,
        "named": named(page),
        "enriched": list(zip(enriched, enrichment_rows(enriched), strict=True)),
        "any_enriched": any(one.corrected < SIGNIFICANT for one in enriched),
        "significant": SIGNIFICANT,
        "regions": shown.regions.count(),
        "has_matrices": shown.motifs.with_matrix().exists(),
        "has_library": Motif.objects.known().exists(),
    }
    return render(request, "site/motif_set.html", context)


def _about(request: HttpRequest, pk: int) -> dict[str, Any]:
    shown, against = _motif_and_set(request, pk)
    stored = Scan.objects.defer("packed_hits", "packed_ranking").filter(motif=shown).first()
    checks = PatternCheck.objects.visible_to(request.user).filter(scan=shown.pk, set=against)
    return {
        "motif": shown,
        "named": named([shown])[0],
        "set": against,
        "in_set": "" if against.pk == shown.set_id else f"?set={against.pk}",
        "scan": stored,
        "checks": list(checks),
        "significant": SIGNIFICANT,
        "threshold": P_VALUE,
    }


@require_safe
def motif(request: HttpRequest, pk: int) -> HttpResponse:
    context = _about(request, pk)
    shown, number = context["motif"], request.GET.get("page")
    regions = regions_of(context["set"]) if shown.matrix else []
    context["sites"] = shown.sites.count()
    context["regions"], context["most"] = len(regions), tracks.MOST_MAPPED
    regions = regions[: tracks.MOST_MAPPED]
    if context["sites"] and not (regions and (request.GET.get("map") == "scan" or context["in_set"])):
        sites = shown.sites.select_related("sequence", "gene").defer("sequence__bases")
        names = shown.sites.values_list("sequence_name", flat=True).alias(first=Min("pk")).order_by("first")
        context["page"] = page = Paginator(names, TRACKS_A_PAGE).get_page(number)
        context["file_tracks"] = tracks.file_tracks(
            list(sites.filter(sequence_name__in=list(page))[:MOST_FILE_SITES])
        )
    if regions:
        context["conservation"] = rows = tracks.conservation_in(shown.matrix, regions)
        if "page" not in context:
            maps = tracks.SiteMaps(shown.matrix, regions)
            page = Paginator(maps.regions, TRACKS_A_PAGE // max(len(rows), 1)).get_page(number)
            context |= {"page": page, "maps": [(region, maps.tracks(region)) for region in page]}
            context["linked"] = _linked(request, list(page))
    return render(request, "site/motif.html", context)


def _linked(request: HttpRequest, regions: list[Region]) -> set[int]:
    """The genes that have a page for this viewer."""
    ids = any_of([region.gene.pk for region in regions if region.gene], "bigint")
    return set(Gene.objects.visible_to(request.user).filter(pk__in=ids).values_list("pk", flat=True))


@require_safe
def scan(request: HttpRequest, pk: int) -> HttpResponse:
    context = _about(request, pk)
    context |= {"top": TOP, "most": MOST_RETRIEVED, "ranges": list(StageRange)}
    if stored := context["scan"]:
        page = Paginator(range(stored.genes), A_PAGE).get_page(request.GET.get("page"))
        ranked = ranked_genes(stored, page.start_index() - 1, page.end_index())
        maps = tracks.scan_tracks(stored, context["motif"].matrix.width, [one.sequence for one in ranked])
        regions = [one.region for one in ranked]
        checked = PatternCheck.objects.visible_to(request.user).filter(scan=stored).values("set")
        context |= {
            "others": MotifSet.objects.filter(pk__in=checked).exclude(pk=context["set"].pk)[:A_PAGE],
            "page": page,
            "ranked": list(zip(ranked, maps, strict=True)),
            "linked": _linked(request, regions),
            "own": {region.gene.pk for region in regions_of(context["set"]) if region.gene},
            "outdated": not is_current(stored),
            "placed": any(one.sequence.contig for one in ranked),
        }
    for check in context["checks"]:
        if check.measure == PatternCheck.Measure.PATTERNS:
            context["sides"] = _sides(request, check)
    return render(request, "site/motif_scan.html", context)


def _sides(request: HttpRequest, check: PatternCheck) -> list[tuple[str, list[list[tuple[Gene, Image]]]]]:
    """For each range, embryos of the set's own genes and of the retrieved ones, in the scan's order."""

    def pictured(genes: list[int], stage_range: str) -> list[tuple[int, int]]:
        pairs = [(gene, check.images[str(gene)].get(stage_range)) for gene in genes]
        return [pair for pair in pairs if pair[1]][: max(SIDE_BY_SIDE // len(check.stage_ranges), 6)]

    sides = {
        name: [pictured(check.own, name), pictured(check.retrieved, name)] for name in check.stage_ranges
    }
    pairs = [pair for both in sides.values() for side in both for pair in side]
    genes = Gene.objects.in_bulk({gene for gene, _ in pairs})
    images = (
        Image.objects.visible_to(request.user).select_related("collection").in_bulk({pk for _, pk in pairs})
    )
    return [
        (
            name,
            [
                [(genes[gene], images[pk]) for gene, pk in side if gene in genes and pk in images]
                for side in both
            ],
        )
        for name, both in sides.items()
    ]


@require_POST
@permission_required("motifs.add_motifset")
def find(request: HttpRequest) -> HttpResponse:
    """In what the form chose or, once more, in the regions of the set that `again` names."""
    what, again = request.POST.get("what", "new"), _number(request, "again")
    try:
        if again:
            place = get_object_or_404(_sets(request), pk=again, origin=MotifSet.Origin.DISCOVERY)
        else:
            place = set_for(chosen(request.POST, request.user), user=cast(User, request.user))
        jobs.start_finding(place, user=cast(User, request.user), new=what != "known", known=what != "new")
    except InputError as error:
        return sequences(request, error)
    return redirect(place)


@require_POST
@permission_required("motifs.add_scan")
def start_scan(request: HttpRequest, pk: int) -> HttpResponse:
    shown, against = _motif_and_set(request, pk)
    try:
        top = parse_number("the number of genes", request.POST.get("top"), 3, MOST_RETRIEVED, whole=True)
        p_value = parse_number("the p-value", request.POST.get("p_value"), 0, 1)
        options: dict[str, Any] = {"top": top or TOP, "p_value": P_VALUE if p_value is None else p_value}
        jobs.start_scan(
            [shown], against, user=cast(User, request.user), ranges=request.POST.getlist("range"), **options
        )
    except InputError as error:
        return refusal(request, str(error), 400)
    return redirect(
        reverse("motif-scan", args=[pk], query={"set": against.pk} if against != shown.set else None)
    )
