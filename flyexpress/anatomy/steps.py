"""The pipeline's anatomy step. It follows staging, since a term exists only at some stages."""

from collections.abc import Sequence

from django.db.models import Q

from flyexpress.anatomy.annotator import Annotator
from flyexpress.anatomy.models import TermPrediction
from flyexpress.anatomy.services import LIKELY, named_probabilities, possible_stages
from flyexpress.anatomy.versions import ANATOMY
from flyexpress.catalog.models import Doubt
from flyexpress.catalog.pipeline import Sample
from flyexpress.catalog.spelling import term_key
from staging.obstacles import obstacle

FAMILY = ANATOMY


def current(annotator: Annotator) -> Q:
    return Q(term_prediction__version=annotator.version)


def derive(annotator: Annotator, samples: Sequence[Sample]) -> list[TermPrediction]:
    descriptions = annotator.describe(
        [sample.grey for sample in samples],
        [sample.stain for sample in samples],
        [possible_stages(sample.image) for sample in samples],
    )
    rows = []
    for sample, description in zip(samples, descriptions, strict=True):
        image = sample.image
        sample.found["description"] = (annotator.version, description.vector)
        blocked = obstacle(image.problem, image.fluorescent)
        probabilities = {} if blocked else named_probabilities(annotator, description)
        probable = {term_key(name) for name, probability in probabilities.items() if probability >= LIKELY}
        accepted, rejected = (
            set(map(term_key, names)) for names in (image.accepted_terms, image.rejected_terms)
        )
        if probable - accepted - rejected:
            image.doubt(Doubt.TERMS, 0)  # a queue of its own, as nearly every stained image has some
        likely = sorted((probable | accepted) - rejected)
        rows.append(
            TermPrediction(image=image, version=annotator.version, probabilities=probabilities, likely=likely)
        )
    return rows
