"""Noticing the changes of reference data that alter maps: labels' genes, and `no staining` annotations."""

from django.db import transaction
from django.db.models import BigIntegerField, F, Func, Max, Sum
from django.db.models.expressions import Combinable

from flyexpress.catalog.models import GeneLabel
from flyexpress.catalog.moments import Span
from flyexpress.catalog.stages import StageRange
from search.maps.building import unstained_annotations
from search.maps.models import MapBasis
from search.maps.notices import note_change


def labels_have_changed() -> bool:
    basis = MapBasis.objects.first()
    return basis is None or _label_checksum(basis.last_label) != basis.labels


@transaction.atomic
def check_basis() -> None:
    """Leave a notice for every range if the reference data have changed. Call it under the maps' lock."""
    basis = MapBasis.objects.first()
    known = basis or MapBasis(pk=1)
    last_label = GeneLabel.objects.aggregate(last=Max("pk", default=0))["last"]
    # The new checksum is read first, so that a change between the two is seen now or at the next check.
    labels = _label_checksum(last_label)
    old_labels = labels if last_label == known.last_label else _label_checksum(known.last_label)
    unstained = _unstained_checksum()
    if (old_labels, unstained) != (known.labels, known.unstained):
        note_change(map(Span.of_range, StageRange))
    if basis is None or (last_label, labels, unstained) != (known.last_label, known.labels, known.unstained):
        MapBasis(1, last_label, labels, unstained).save()


def _checksum(function: str, value: str, seed: Combinable) -> Sum:
    """Of a set of rows, in any order. Forty bits of each hash leave room for the sum."""
    hashed = Func(F(value), seed, function=function, output_field=BigIntegerField())
    return Sum(hashed.bitrightshift(24), default=0)


def _label_checksum(last_label: int) -> int:
    checksum = _checksum("hashint8extended", "gene", F("pk"))
    return GeneLabel.objects.filter(pk__lte=last_label).aggregate(sum=checksum)["sum"]


def _unstained_checksum() -> int:
    checksum = _checksum("hashtextextended", "stage_range", F("label") * 2**24 + F("collection"))
    return unstained_annotations().aggregate(sum=checksum)["sum"]
