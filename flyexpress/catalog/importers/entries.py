"""What every source of images hands to the importer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from flyexpress.catalog.photographs import Choice

Spelling = tuple[str, str]  # a gene's name as written, and an FBgn or CG number beside it, or ""


@dataclass(frozen=True)
class Entry:
    where: str  # names it in messages: "stages.csv, row 14"
    name: str  # the original file's name
    read: Callable[[], bytes]  # called from a thread; raises InputError
    genes: tuple[Spelling, ...] = ()
    terms: tuple[str, ...] = ()
    values: dict[str, Any] = field(default_factory=dict)  # curated fields of Image that the source gives
    embryo: Choice = None
    plane: int | None = None  # counted from 1; None is the most informative one
