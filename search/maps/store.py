"""Stored maps: made when first asked for, and never handed out once their images or genes have changed."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby

from django.db import transaction
from django.db.models import BigIntegerField, F, Func, Max, Q, Sum
from django.db.models.expressions import Combinable
from django.utils import timezone

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import GeneLabel
from flyexpress.runtime.database import exclusive
from search.maps.building import build_maps, unstained_annotations
from search.maps.models import Map, MapBasis, MapNotice
from search.maps.periods import Level, Period, periods
from search.maps.selections import Selection

KEEP_OTHER_MAPS = timedelta(days=1)  # those of any selection but the default
LOCK = "maps"  # sweeping and making take turns, so no notice is swept while a map that it concerns is made


def get_maps(selection: Selection, wanted: Sequence[Period], *arrays: str) -> list[Map]:
    """The maps of some periods of one level, in order, with only the named arrays loaded."""
    if _has_news():
        with exclusive(LOCK):
            _sweep(annotations=False)
    found = _stored(selection, wanted, arrays)
    missing = [period for period in wanted if period not in found]
    for _, group in groupby(missing, lambda period: period.span.stage_range):
        found |= _make(selection, list(group), arrays)
    return [found[period] for period in wanted]


def refresh_maps() -> None:
    """Make the default maps ahead of their visitors, and drop old ones of other selections."""
    selection = Selection.default()
    with exclusive(LOCK):
        _sweep(annotations=True)
        expired = Map.objects.filter(built__lt=timezone.now() - KEEP_OTHER_MAPS)
        expired.exclude(selection=selection.digest).only("pk").delete()
    made = set(Map.objects.filter(selection=selection.digest).values_list("level", "period"))
    missing = [period for level in Level for period in periods(level) if (level, period.id) not in made]
    for _, group in groupby(
        sorted(missing, key=lambda period: period.span), lambda period: period.span.stage_range
    ):
        _make(selection, list(group), ())


def _stored(selection: Selection, wanted: Sequence[Period], arrays: Sequence[str]) -> dict[Period, Map]:
    by_key = {(period.level.value, period.id): period for period in wanted}
    levels, ids = (set(column) for column in zip(*by_key, strict=True))
    maps = Map.objects.filter(selection=selection.digest, level__in=levels, period__in=any_of(ids))
    loaded = maps.defer(*{"counts", "members", "gene_masks"}.difference(arrays))
    return {by_key[one.level, one.period]: one for one in loaded if (one.level, one.period) in by_key}


def _make(selection: Selection, wanted: list[Period], arrays: Sequence[str]) -> dict[Period, Map]:
    with exclusive(LOCK):
        _sweep(annotations=True)
        found = _stored(selection, wanted, arrays)
        if missing := [period for period in wanted if period not in found]:
            made = Map.objects.bulk_create(build_maps(selection, missing))
            found |= zip(missing, made, strict=True)
    return found


def _has_news() -> bool:
    basis = MapBasis.objects.first()
    return basis is None or MapNotice.objects.exists() or _label_checksum(basis.last_label) != basis.labels


@transaction.atomic
def _sweep(*, annotations: bool) -> None:
    """Delete the maps that are out of date. Call it under the lock.

    The annotations take too long to check for every visitor, so a change of those alone
    is found by the next `refresh_maps`.
    """
    basis = MapBasis.objects.first()
    known = basis or MapBasis(pk=1)
    last_label = GeneLabel.objects.aggregate(last=Max("pk", default=0))["last"]
    # The new checksum is read first, so that a change between the two is seen now or at the next sweep.
    labels = _label_checksum(last_label)
    unchanged = (
        labels if last_label == known.last_label else _label_checksum(known.last_label)
    ) == known.labels
    unstained = _unstained_checksum() if annotations or basis is None else known.unstained
    if not unchanged or unstained != known.unstained:
        Map.objects.only("pk").delete()
    if basis is None or (last_label, labels, unstained) != (known.last_label, known.labels, known.unstained):
        MapBasis(1, last_label, labels, unstained).save()
    if notices := list(MapNotice.objects.values_list("pk", "first_moment", "last_moment")):
        spans = {notice[1:] for notice in notices}
        touched = Q(
            *(Q(first_moment__lte=last, last_moment__gte=first) for first, last in spans), _connector=Q.OR
        )
        Map.objects.filter(touched).only("pk").delete()
        MapNotice.objects.filter(pk__in=any_of([notice[0] for notice in notices], "bigint")).delete()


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
