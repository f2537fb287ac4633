"""The page that gives a visitor's confocal embryo its age, and the pages of stored ones."""

import base64
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from flyexpress.catalog.models import Gene
from flyexpress.catalog.models.images import CLASS_CHOICES
from flyexpress.catalog.numbers import parse_number
from flyexpress.errors import InputError
from flyexpress.site.confocal import Clock, ages_text, analyse_upload, stored_analysis, table_text
from flyexpress.site.confocal_figures import age_scale, channel_figures, class_chart
from flyexpress.site.views.errors import refusal
from staging.cycle14.embryos import Analysis
from staging.cycle14.models import ConfocalEmbryo
from staging.cycle14.services import channels_of, embryo_with

EMBRYOS_A_PAGE = 60


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def upload(request: HttpRequest) -> HttpResponse:
    """The file stays in the visitor's form, which sends it again with each change of mind."""
    context: dict[str, Any] = {"stored": ConfocalEmbryo.objects.visible_to(request.user).exists()}
    if request.method == "POST":
        try:
            context |= _uploaded(request)
        except InputError as error:
            context["error"] = error
    return render(request, "site/confocal.html", context, status=400 if "error" in context else 200)


def _uploaded(request: HttpRequest) -> dict[str, Any]:
    file, given = request.FILES.get("file"), request.POST
    if file is None:
        raise InputError("choose a file first")
    clock = Clock.of(request.user)
    analyses = analyse_upload(file, clock.model, channels=given.get("channels", ""), eve=given.get("eve", ""))
    chosen = int(parse_number("embryo", given.get("embryo"), 1, len(analyses), whole=True) or 1)
    found = analyses[chosen - 1]
    tables = [table_text(found, corrected=False), table_text(found, corrected=True), ages_text(analyses)]
    return {
        **_figures(found, found.age.temporal_class if found.age else None, None, clock),
        "file_name": file.name,
        "analyses": analyses,
        "chosen": chosen,
        "tables": [f"data:text/csv;base64,{base64.b64encode(table.encode()).decode()}" for table in tables],
    }


def _figures(
    found: Analysis, temporal_class: int | None, curated: float | None, clock: Clock
) -> dict[str, Any]:
    return {
        "analysis": found,
        "clock": clock,
        "temporal_class": temporal_class,
        "scale": temporal_class and age_scale(found, curated, clock),
        "class_chart": class_chart(found, temporal_class, clock),
        "figures": channel_figures(found),
        "eve": None if found.eve is None else found.embryo.channels[found.eve],
    }


@require_safe
def embryos(request: HttpRequest) -> HttpResponse:
    rows, gene = ConfocalEmbryo.objects.visible_to(request.user), None
    try:
        if pk := parse_number("gene", request.GET.get("gene"), 1, 10**18, whole=True):
            gene = get_object_or_404(Gene.objects.visible_to(request.user), pk=pk)
            rows = rows.showing([gene])
        rows = rows.in_stage(request.GET.get("stage", ""))
    except InputError as error:
        return refusal(request, str(error), 400)
    page = Paginator(rows.listed().in_developmental_order(), EMBRYOS_A_PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "gene": gene, "classes": [name for _, name in CLASS_CHOICES]}
    return render(request, "site/confocal_embryos.html", context)


@require_safe
def embryo(request: HttpRequest, pk: int) -> HttpResponse:
    shown = embryo_with(pk, request.user)
    if shown is None:
        raise Http404
    clock, channels = Clock.of(request.user), channels_of(shown)
    found = stored_analysis(shown, channels, clock.model)
    context = _figures(found, shown.temporal_class, shown.curated_minutes, clock)
    for image in channels:
        context["figures"][image.plane - 1]["image"] = image
    return render(request, "site/confocal_embryo.html", {**context, "embryo": shown})
