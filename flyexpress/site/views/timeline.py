"""A gene across time."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from flyexpress.catalog.models import Gene
from flyexpress.errors import InputError
from search.across_time import Step, genes_across_time
from search.options import Options, parse_choice


@require_safe
def across_time(request: HttpRequest, pk: int) -> HttpResponse:
    gene = get_object_or_404(Gene.objects.visible_to(request.user), pk=pk)
    try:
        step = parse_choice("step", request.GET.get("step", ""), Step)
        timeline = genes_across_time(
            gene=gene, step=step, options=Options.parse(request.GET), viewer=request.user
        )
    except InputError as error:
        return render(request, "site/message.html", {"message": error}, status=400)
    return render(
        request,
        "site/across_time.html",
        {"gene": gene, "timeline": timeline, "step": step, "steps": list(Step)},
    )
