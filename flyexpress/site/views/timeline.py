"""A gene across time."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from flyexpress.catalog.models import Gene
from flyexpress.errors import InputError
from flyexpress.site.hit_tables import exported
from flyexpress.site.views.results import filters_context, hits_context
from search.across_time import Step, genes_across_time
from search.bits import pack_mask, to_masks
from search.options import Options, parse_choice


@require_safe
def across_time(request: HttpRequest, pk: int) -> HttpResponse:
    gene = get_object_or_404(Gene.objects.visible_to(request.user), pk=pk)
    context = filters_context(request) | {"gene": gene, "steps": list(Step), "any_method": True}
    try:
        step, options = parse_choice("step", request.GET.get("step", ""), Step), Options.parse(request.GET)
        timeline = genes_across_time(gene=gene, step=step, options=options, viewer=request.user)
        if download := exported(timeline, request.GET):
            return download
    except InputError as error:
        return render(request, "site/across_time.html", context | {"filter_error": error}, status=400)
    overlays = [pack_mask(to_masks(moment.image.pattern.masks)[1]) for moment in timeline.moments]
    context |= hits_context(timeline.hits) | {
        "timeline": timeline,
        "step": step,
        "options": options,
        "rows": [(one, zip(one.hits, overlays, strict=True)) for one in timeline.followers],
    }
    return render(request, "site/across_time.html", context)
