"""JASPAR's format and plain count matrices: a row for each base, or a row for each position."""

import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.formats import fields
from clustering.motifs.formats.records import MOST_MOTIFS, MotifFile
from clustering.motifs.matrices import BASES, MOST_WIDTH, Motif
from flyexpress.errors import InputError

UNTESTED = "These were read as plain count matrices. PhyloCon's own output has not been tested."
MOST_COUNT = 500_000_000
_SEPARATORS = re.compile(r"[\s,;:|\[\]]+")


@dataclass
class _Block:
    line: int
    title: str
    order: str = ""  # the bases that head the columns
    rows: list[list[str]] = field(default_factory=list)

    @property
    def full(self) -> bool:
        return len(self.rows) == 4 and self.rows[0][0].isalpha()


def recognizes(head: str) -> bool:
    """The first line that is neither a title nor a comment holds numbers, or heads columns of them."""
    cells = _cells(next((line for line in head.split("\n") if line.strip()[:1] not in ">#"), ""))
    if cells and re.fullmatch("[A-Za-z]", cells[0]) and not _order(cells):
        cells = cells[1:]
    return bool(_order(cells)) or (bool(cells) and all(re.fullmatch(r"[\d.e+-]+", cell) for cell in cells))


def read(lines: list[str], stem: str) -> MotifFile:
    """A matrix with no title is named after the file."""
    jaspar = any("[" in line and not line.startswith((">", "#")) for line in lines)
    result = MotifFile("JASPAR") if jaspar else MotifFile("count matrices", notes=[UNTESTED])
    blocks = _blocks(lines)
    for place, block in enumerate(blocks, 1):
        name, factor, *_ = [*block.title.split(), "", ""]
        name = name or (stem if len(blocks) == 1 else f"{stem}-{place}")
        with fields.at_line(block.line):
            result.add_motif(Motif.from_counts(name, _counts(block), factor))
    return result


def _cells(line: str) -> list[str]:
    return [cell for cell in _SEPARATORS.split(line) if cell]


def _order(cells: list[str]) -> str:
    letters = "".join(cells[-4:]).upper()
    return letters if len(cells) in (4, 5) and sorted(letters) == list(BASES) else ""


def _blocks(lines: list[str]) -> list[_Block]:
    """A title, a blank line or a fourth lettered row ends a matrix."""
    blocks: list[_Block] = []
    ended = True
    for index, line in enumerate(lines):
        cells = _cells(line)
        if line.startswith(">"):
            blocks.append(_Block(index, line[1:]))
            ended = False
        elif not cells or line.startswith("#"):
            ended = ended or (not cells and bool(blocks[-1].rows))
        else:
            if line.count("[") > line.count("]"):
                raise fields.cut_off(f"line {index + 1} has no closing bracket")
            if ended or blocks[-1].full or (_order(cells) and blocks[-1].rows):
                blocks.append(_Block(index, ""))
            ended = False
            if _order(cells):
                blocks[-1].order = _order(cells)
            else:
                blocks[-1].rows.append(cells)
            if max(len(cells) - 1, len(blocks[-1].rows)) > MOST_WIDTH:
                raise InputError(f"line {index + 1}: a motif may be at most {MOST_WIDTH} bases wide")
        if len(blocks) > MOST_MOTIFS:
            break  # enough to be refused
    return blocks


def _counts(block: _Block) -> NDArray[np.float64]:
    rows, order = block.rows, block.order
    lettered = bool(rows) and rows[0][0].isalpha()
    if lettered:
        order, rows = "".join(row[0] for row in rows).upper(), [row[1:] for row in rows]
        if set(order) - set(BASES):
            raise InputError(fields.NOT_DNA)
        if sorted(order) != list(BASES):
            raise fields.cut_off("a matrix needs one row for each of A, C, G and T")
    elif order:
        rows = [row[1:] if len(row) == 5 else row for row in rows]  # after the position's number
    if len({len(row) for row in rows}) != 1 or not rows[0]:
        raise fields.cut_off("a matrix is empty, or its rows differ in length")
    counts = np.array([[fields.number(cell, "count", 0, MOST_COUNT) for cell in row] for row in rows])
    if lettered or (not order and _bases_in_rows(counts)):
        counts = counts.T
    if counts.shape[1] != 4:
        raise InputError("a matrix needs four rows or four columns, for A, C, G and T. Is it cut off?")
    return counts[:, [(order or BASES).index(base) for base in BASES]]


def _bases_in_rows(counts: NDArray[np.float64]) -> bool:
    """In a square matrix, the positions are the direction whose totals agree."""
    return len(counts) == 4 and (counts.shape[1] != 4 or counts.sum(axis=0).std() <= counts.sum(axis=1).std())
