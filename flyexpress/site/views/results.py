"""The hits, and their filters, as the image page and the upload page both show them."""

from typing import Any

from django.http import HttpRequest

from flyexpress.catalog.stages import StageRange, View
from flyexpress.errors import InputError
from search.queries import ANY, AUTO, MAX_LIMIT, Options, Query
from search.services import similar_images

FILTERS = ("stage", "view", "method", "all_images")


def results_context(
    request: HttpRequest, query: Query, *, stage: int | None, substage: str | None, fine_stage: str | None
) -> dict[str, Any]:
    own = " or ".join(map(str, query.spans))
    whole_range = str(StageRange.of(stage)) if stage else None
    choices = [
        (AUTO if own else None, f"Stage {own}" if stage else f"Range {own}"),
        (substage, f"Sub-stage {substage}"),
        (fine_stage, f"Fine stage {fine_stage}"),
        (whole_range if whole_range != own else None, f"Range {whole_range}"),
        (ANY, "Any stage"),
    ]
    context: dict[str, Any] = {
        "stage_choices": [choice for choice in choices if choice[0]],
        "chosen_stage": request.GET.get("stage") or (AUTO if own or query.problem else ANY),
        "views": [*View, ANY],
        "corrections": [(name, value) for name, value in request.GET.items() if name not in FILTERS],
    }
    try:
        options = Options.parse(request.GET)
    except InputError as error:
        return context | {"filter_error": error}
    results = similar_images(query=query, options=options, viewer=request.user)
    more = min(options.limit * 4, MAX_LIMIT) if len(results.hits) == options.limit < MAX_LIMIT else None
    return context | {"options": options, "results": results, "more": more}
