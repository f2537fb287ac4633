"""Terms that came with images: they follow an image that is corrected, and leave with the last one."""

from collections.abc import Iterable
from typing import TypedDict

from django.db.models import Exists, OuterRef, Q, QuerySet

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Annotation, Image
from flyexpress.catalog.models.images import RANGE_IN_FORCE

PLACING = frozenset({"genes", "collection", "stage_range", "curated_stage"})  # whose terms an image has


class Carried(TypedDict):
    """An image's terms before a change. The history keeps this, so that a revert is exact."""

    collection: int
    stage_range: str
    labels: list[int]
    terms: list[list[int]]  # pairs of a label and a term
    added: list[int]  # the annotations that the change made


def carried_by(image: Image) -> Carried:
    labels = [label.pk for label in image.labels.all()]
    own = _of_images(labels).filter(collection=image.collection_id, stage_range=image.term_range)
    return Carried(
        collection=image.collection_id,
        stage_range=str(image.term_range),
        labels=labels,
        terms=list(map(list, own.values_list("label", "term"))),
        added=[],
    )


def deliver(image: Image, carried: Carried) -> list[int]:
    """Give the terms to a saved image where it is now, and return the annotations that are new.

    A name that replaces another takes over its terms. They go to another range only with their last image.
    """
    if not (carried["terms"] and image.term_range):
        return []
    labels = {label.pk for label in image.labels.all()}
    staying = set()
    if image.term_range != carried["stage_range"]:
        place = {"collection": carried["collection"], "stage_range": carried["stage_range"]}
        staying = set(_of_images(carried["labels"]).filter(_shown(), **place).values_list("label", flat=True))
    added = []
    for label, term in carried["terms"]:
        heirs = [] if label in staying else [label] if label in labels else labels - set(carried["labels"])
        for heir in heirs:
            annotation, new = image.collection.annotations.get_or_create(
                label_id=heir, stage_range=image.term_range, term_id=term, defaults={"of_images": True}
            )
            added += [annotation.pk] * new
    return added


def take_back(carried: Carried) -> None:
    Annotation.objects.live().filter(pk__in=carried["added"]).delete()


def drop_terms_without_images(labels: Iterable[int]) -> None:
    _of_images(labels).filter(~_shown()).delete()


def _of_images(labels: Iterable[int]) -> QuerySet[Annotation]:
    return Annotation.objects.live().filter(of_images=True, label__in=any_of(labels, "bigint"))


def _shown() -> Exists:
    """Whether an annotation has an image in its range, or one whose range no curator has given yet."""
    images = Image.objects.filter(collection=OuterRef("collection"), labels=OuterRef("label"))
    in_range = Q(in_force=OuterRef("stage_range")) | Q(stage_range="", curated_stage=None)
    return Exists(images.alias(in_force=RANGE_IN_FORCE).filter(in_range))
