"""BDGP's two tables, which have no header: its annotations and its images."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from flyexpress.catalog.genes import check_spelling
from flyexpress.catalog.importers.entries import Spelling
from flyexpress.catalog.stages import StageRange
from flyexpress.catalog.tables import HEADER_WITHIN, Row, read_headerless
from flyexpress.errors import InputError

COLLECTION = "BDGP"
ANNOTATION_COLUMNS = ("cg", "symbol", "fbgn", "range", "term")
IMAGE_COLUMNS = (
    "cg",
    "symbol",
    "other symbol",
    "fbgn",
    "clone",
    "path",
    "range",
    "view",
    "flip",
    "magnification",
)
_RANGES = list(StageRange)


@dataclass(frozen=True, slots=True)
class RowGene:
    """The gene of a row."""

    spelling: Spelling
    names: frozenset[str]


def rows(data: bytes, name: str, columns: tuple[str, ...]) -> Iterator[Row]:
    """`\\N` is how MySQL's dumps write an empty cell."""
    for row in read_headerless(data, name, columns=columns, encoding="latin-1"):
        if r"\N" in row.cells.values():
            row.cells.update({column: "" for column, cell in row.cells.items() if cell == r"\N"})
        yield row


def has_layout(data: bytes, name: str, columns: tuple[str, ...]) -> bool:
    """Whether any of the first rows is one of BDGP's."""
    return any(
        not row.problem
        and _range_number(row)
        and re.match("FBgn|$", row.cells["fbgn"])
        and gene_of(row).names
        for row in itertools.islice(rows(data, name, columns), HEADER_WITHIN)
    )


def gene_of(row: Row) -> RowGene:
    cells = row.cells
    return _gene(cells["symbol"], cells.get("other symbol", ""), cells["cg"], cells["fbgn"])


def checked_gene(row: Row) -> Spelling:
    return _checked(gene_of(row).spelling)


@lru_cache(maxsize=256)  # a gene's rows follow each other
def _gene(symbol: str, other_symbol: str, cg: str, fbgn: str) -> RowGene:
    text, identifier = symbol or other_symbol or cg or fbgn, fbgn or cg
    names = frozenset(filter(None, (symbol, other_symbol, cg, fbgn)))
    return RowGene((text, "" if identifier == text else identifier), names)


@lru_cache(maxsize=256)
def _checked(spelling: Spelling) -> Spelling:
    check_spelling(spelling)
    return spelling


def range_of(row: Row) -> StageRange:
    if number := _range_number(row):
        return _RANGES[number - 1]
    raise InputError(f'the range "{row.cells["range"][:40]}" is not one of BDGP\'s numbers, 1 to 6')


def _range_number(row: Row) -> int | None:
    match = re.fullmatch(r"0*([1-6])([.,]0+)?", row.cells["range"])
    return int(match[1]) if match else None
