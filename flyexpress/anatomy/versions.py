"""The anatomy model's versions, and training one on this site."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db.models import Q

from flyexpress.anatomy.annotator import SHIPPED, Annotator
from flyexpress.catalog import examples
from flyexpress.catalog.examples import Labelled, Labels
from flyexpress.catalog.models import Annotation, Image, Job
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.spelling import term_key
from flyexpress.catalog.versions import Family
from flyexpress.catalog.vocabulary import shown_name

if TYPE_CHECKING:  # training is slow to import
    from flyexpress.anatomy.training import Example

ANATOMY = Family("anatomy", SHIPPED, Annotator.load)


def curated_labels() -> Labels:
    """Wild-type RNA in situs, with their genes' terms in their range and the curators' verdicts."""
    annotated = defaultdict(set)
    for gene, stage_range, name in Annotation.objects.live().values_list(
        "label__gene", "stage_range", "term__name"
    ):
        annotated[gene, stage_range].add(name)

    def terms(image: Image) -> tuple[str, ...]:
        names = {name for gene in image.genes for name in annotated[gene.pk, image.term_range]}
        rejected = set(map(term_key, image.rejected_terms))
        return tuple(
            sorted(name for name in names | set(image.accepted_terms) if term_key(name) not in rejected)
        )

    dated = ~Q(stage_range="") | Q(curated_stage__isnull=False)
    return examples.labels_of(examples.learnable().wild_type_rna().filter(dated), terms)


def to_examples(images: Sequence[Labelled]) -> list["Example"]:
    from flyexpress.anatomy.training import Example

    return [
        Example(
            frame=image.frame,
            stage=image.stage,
            stage_range=image.stage_range,
            terms=tuple(dict.fromkeys(map(shown_name, image.terms))),
            group=image.group,
            gene=image.gene,
            fold=image.fold,
            view=image.view,
        )
        for image in images
        if image.stage or image.stage_range
    ]


def train_annotator(labels: Labels, *, progress: Progress) -> Annotator:
    from flyexpress.anatomy.training import train

    return train(to_examples(labels.images), data=labels.data, credit=labels.credit, progress=progress)


def train_from_curators(job: Job, progress: Progress) -> Report:
    return ANATOMY.add_and_report(train_annotator(curated_labels(), progress=progress))
