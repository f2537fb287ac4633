"""Stored maps: made when first asked for, and again once their images or genes have changed."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby

from django.db import transaction
from django.db.models import Min, Q
from django.utils import timezone

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.moments import Span
from flyexpress.catalog.stages import StageRange
from flyexpress.runtime.database import exclusive
from search.maps.basis import check_basis, labels_have_changed
from search.maps.building import build_maps
from search.maps.models import Map, MapNotice
from search.maps.periods import Level, Period, periods
from search.maps.selections import Selection

KEEP_OTHER_MAPS = timedelta(days=1)  # those of any selection but the default
LOCK = "maps"  # sweeping and making take turns, so no notice is swept while a map that it concerns is made
LAGS_FROM = 2000  # images in a range; the maps of fewer are made while the visitor waits
LONGEST_LAG = timedelta(minutes=2)  # after this, the worker is not waited for


def get_maps(selection: Selection, wanted: Sequence[Period], *arrays: str) -> list[Map]:
    """The maps of some periods in the order of development, with only the named arrays loaded.

    The annotations take too long to check for every visitor, so a change of those alone is found by the
    next `refresh_maps`.
    """
    if labels_have_changed():
        with exclusive(LOCK):
            check_basis()
    changes = _changes()  # before the maps, or a sweep between the two would pass an old map as current
    found = _stored(selection, wanted, arrays)
    outdated = {period for period in found for span in changes if _overlap(period.span, span)}
    lagging = _left_to_worker(selection, changes) if outdated and selection.may_lag else set()
    for period in outdated:
        if period.span.stage_range in lagging:
            found[period].lagging = True
        else:
            del found[period]
    missing = [period for period in wanted if period not in found]
    for stage_range, group in groupby(missing, lambda period: period.span.stage_range):
        found |= _make(selection, stage_range, list(group), arrays)
    return [found[period] for period in wanted]


def refresh_maps() -> None:
    """Make the default maps ahead of their visitors, and drop old ones of other selections."""
    selection = Selection.default()
    with exclusive(LOCK):
        check_basis()
        expired = Map.objects.filter(built__lt=timezone.now() - KEEP_OTHER_MAPS)
        expired.exclude(selection=selection.digest).only("pk").delete()
    get_maps(selection, sorted((one for level in Level for one in periods(level)), key=lambda one: one.span))


def _changes() -> dict[Span, datetime]:
    """Where images have changed, and since when."""
    notices = MapNotice.objects.values_list("first_moment", "last_moment").annotate(since=Min("created"))
    return {Span(first, last): since for first, last, since in notices}


def _overlap(one: Span, other: Span) -> bool:
    return one.first <= other.last and other.first <= one.last


def _left_to_worker(selection: Selection, changes: dict[Span, datetime]) -> set[StageRange]:
    """The ranges whose maps take long to make, and which the worker is about to make anyway."""
    if selection.digest != Selection.default().digest:
        return set()
    large = Map.objects.filter(selection=selection.digest, level=Level.RANGE, images__gte=LAGS_FROM)
    overdue = {span.stage_range for span, since in changes.items() if timezone.now() - since > LONGEST_LAG}
    return set(map(StageRange, large.values_list("period", flat=True))) - overdue


def _stored(selection: Selection, wanted: Sequence[Period], arrays: Sequence[str]) -> dict[Period, Map]:
    by_key = {(period.level.value, period.id): period for period in wanted}
    levels, ids = (set(column) for column in zip(*by_key, strict=True))
    maps = Map.objects.filter(selection=selection.digest, level__in=levels, period__in=any_of(ids))
    loaded = maps.defer(*{"counts", "members", "gene_masks"}.difference(arrays))
    return {by_key[one.level, one.period]: one for one in loaded if (one.level, one.period) in by_key}


def _make(
    selection: Selection, stage_range: StageRange, wanted: list[Period], arrays: Sequence[str]
) -> dict[Period, Map]:
    """In one transaction, so that others see the old maps until the new ones are there."""
    with exclusive(LOCK), transaction.atomic():
        check_basis()
        _sweep(stage_range)
        found = _stored(selection, wanted, arrays)
        if missing := [period for period in wanted if period not in found]:
            made = Map.objects.bulk_create(build_maps(selection, missing))
            found |= zip(missing, made, strict=True)
    return found


def _sweep(stage_range: StageRange) -> None:
    """Delete a range's notices, and the maps that they concern. An image's span never leaves its range."""
    within = MapNotice.objects.filter(first_moment__range=Span.of_range(stage_range))
    if notices := list(within.values_list("pk", "first_moment", "last_moment")):
        spans = {notice[1:] for notice in notices}
        touched = Q(
            *(Q(first_moment__lte=last, last_moment__gte=first) for first, last in spans), _connector=Q.OR
        )
        Map.objects.filter(touched).only("pk").delete()
        MapNotice.objects.filter(pk__in=any_of([notice[0] for notice in notices], "bigint")).delete()
