"""Predicted terms with their evidence, for the pages of an image, an upload and the review queue."""

from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest

from flyexpress.anatomy.services import Selection, possible_stages, predicted_terms
from flyexpress.catalog.models import Image
from flyexpress.catalog.stages import View
from flyexpress.errors import InputError
from flyexpress.site.drawing import data_url, evidence_picture
from flyexpress.site.searching import evidence_for
from flyexpress.site.views.results import carried
from search.queries import Query, Source

MOST_PICTURES = 12


def terms_context(
    request: HttpRequest,
    probabilities: Mapping[str, float],
    source: Source | None,
    stages: tuple[int, ...],
    image: Image | None = None,
) -> dict[str, Any]:
    context: dict[str, Any] = {
        "beside_terms": carried(request, "min_probability", "top", "branch"),
        "any_terms": bool(probabilities),
    }
    try:
        selection = Selection.parse(request.GET, request.user)
    except InputError as error:
        return context | {"terms_error": error}
    found = predicted_terms(probabilities, selection, request.user, image)
    maps = evidence_for([one.name for one in found[:MOST_PICTURES]], source, stages)
    pictures = {
        name: data_url(evidence_picture(source.frame(), each), "jpeg")
        for name, each in maps.items()
        if source
    }
    return context | {"selection": selection, "predicted": [(one, pictures.get(one.name)) for one in found]}


def image_terms_context(request: HttpRequest, image: Image, query: Query) -> dict[str, Any]:
    return {"lateral": image.view == View.LATERAL and not image.prediction.doubtful_view} | terms_context(
        request, image.term_prediction.probabilities, query.source, possible_stages(image), image
    )
