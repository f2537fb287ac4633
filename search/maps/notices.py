"""Telling the maps that images have changed."""

from collections.abc import Iterable
from typing import Any

from flyexpress.catalog.moments import Span
from search.maps.models import MapNotice


def note_change(spans: Iterable[Span | None], **signal: Any) -> None:
    """Only adds rows, so that imports never wait for one another, nor for a map that is being made.

    Deleting the maps here would not do: one made before this transaction commits would miss the change.
    """
    MapNotice.objects.bulk_create(
        MapNotice(first_moment=span.first, last_moment=span.last) for span in spans if span
    )
