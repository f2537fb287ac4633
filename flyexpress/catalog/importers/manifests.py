"""The manifest: a table that lists images, with what is known about each."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, cast

from django.core.exceptions import ValidationError
from django.db.models import Field

from flyexpress.catalog.genes import check_spelling
from flyexpress.catalog.importers.entries import Entry
from flyexpress.catalog.models import Image
from flyexpress.catalog.photographs import Choice
from flyexpress.catalog.reports import Report
from flyexpress.catalog.stages import parse_stage, parse_stage_range, parse_view
from flyexpress.catalog.tables import parse_rows, read_table
from flyexpress.catalog.terms import check_term
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Flip

Finder = Callable[[str], Callable[[], bytes]]  # from a path in the manifest to a reader of that file

MOST_LINES = 500_000  # each becomes an entry in memory; all of BDGP has 140,000 images

# Cells that programs and people write for "no value". Not `nan`, which is a gene, nor `none`, a flip.
_NO_VALUE = {"", "-", "?", "na", "n/a", "nan", "null", "unknown"}


def parse_flip(text: str) -> Flip:
    """Read our spellings, and BDGP's `AP_inverted`, `DV_inverted` and `AP_DV_inverted`."""
    letters = re.sub(r"inverted|[\s_+/-]", "", text.lower())
    try:
        return Flip("ap_dv" if letters in ("apdv", "dvap") else letters)
    except ValueError:
        raise InputError(f'flip "{text}" is not one of {", ".join(Flip)}') from None


def _parse_yes(text: str) -> bool:
    if text.lower() not in ("yes", "true", "1", "no", "false", "0"):
        raise InputError(f'"{text}" is neither yes nor no')
    return text.lower() in ("yes", "true", "1")


def _parse_number(column: str, text: str) -> int | None:
    if text.lower() in _NO_VALUE:
        return None
    if not (match := re.fullmatch(r"0*([1-9][0-9]{0,3})([.,]0+)?", text)):
        raise InputError(f'{column} "{text}" is not a whole number from 1 up')
    return int(match[1])


# The columns that hold a curated value: the image's field, and how the text is read.
VALUES: dict[str, tuple[str, Callable[[str], Any]]] = {
    "stage": ("curated_stage", parse_stage),
    "stage_range": ("stage_range", parse_stage_range),
    "view": ("curated_view", parse_view),
    "flip": ("curated_flip", parse_flip),
    "threshold": ("threshold", str.lower),
    **{name: (name, str) for name in ("genotype", "assay", "probe", "source", "link", "credit")},
    **{name: (name, lambda text: sorted(parse_terms(text))) for name in ("accepted_terms", "rejected_terms")},
    **{name: (name, _parse_yes) for name in ("reviewed", "simulated")},
}
COLUMNS: dict[str, tuple[str, ...]] = {
    "image": ("file", "file name", "image file", "image name", "image path", "path"),
    "gene": ("gene symbol", "symbol", "gene name", "genes"),
    "fbgn": ("flybase id", "gene id"),
    "cg": ("cg number", "annotation id"),
    "terms": ("term",),
    "embryo": (),
    "plane": (),
    **dict.fromkeys(VALUES, ()),
    "stage_range": ("range",),
}


def parse_values(cells: Mapping[str, str]) -> dict[str, Any]:
    """The curated fields that the cells give. An empty cell gives nothing."""
    values = {}
    for column, (field, parse) in VALUES.items():
        text = cells.get(column, "")
        if text and (parse is str or text.lower() not in _NO_VALUE):
            values[field] = _checked(field, column, parse(text))
    return values


def _checked(field: str, column: str, value: Any) -> Any:
    try:
        cast(Field, Image._meta.get_field(field)).clean(value, None)
    except ValidationError as error:
        raise InputError(f'{column} "{str(value)[:60]}": {error.messages[0].rstrip(".")}') from None
    return value


def split_names(text: str) -> list[str]:
    return list(dict.fromkeys(name for part in text.split("|") if (name := part.strip())))


def parse_genes(names: str, identifier: str = "") -> tuple[tuple[str, str], ...]:
    spellings = tuple((name, identifier if names else "") for name in split_names(names or identifier))
    if len(spellings) > 1 and names and identifier:
        raise InputError("one gene id cannot stand for several genes. Give each gene a row of its own")
    for spelling in spellings:
        check_spelling(spelling)
    return spellings


def parse_terms(text: str) -> tuple[str, ...]:
    names = tuple(split_names(text))
    for name in names:
        check_term(name)
    return names


def entry_from_cells(
    where: str, cells: Mapping[str, str], extra: Mapping[str, str], find: Finder, default_embryo: Choice
) -> Entry:
    path = cells["image"].replace("\\", "/")
    if not path:
        raise InputError("the image cell is empty")
    if any("\0" in text for text in (*cells.values(), *extra, *extra.values())):
        raise InputError("a cell holds a NUL character, so the table is damaged")
    name = _checked("name", "image", PurePosixPath(path).name)
    embryo = cells.get("embryo", "").lower()
    return Entry(
        where=where,
        name=name,
        read=find(path),
        genes=parse_genes(cells.get("gene", ""), cells.get("fbgn") or cells.get("cg") or ""),
        terms=parse_terms(cells.get("terms", "")),
        values=parse_values(cells) | ({"metadata": dict(extra)} if extra else {}),
        embryo="all" if embryo == "all" else _parse_number("embryo", embryo) or default_embryo,
        plane=_parse_number("plane", cells.get("plane", "")),
    )


def read_manifest(
    data: bytes, name: str, *, find: Finder, report: Report, default_embryo: Choice = None
) -> list[Entry]:
    rows = read_table(data, name, columns=COLUMNS, required=["image"], most_lines=MOST_LINES)
    named = (replace(row, where=f"{row.where} ({row.cells['image'][:200] or 'no image'})") for row in rows)
    return list(
        parse_rows(
            named, lambda row: entry_from_cells(row.where, row.cells, row.extra, find, default_embryo), report
        )
    )
