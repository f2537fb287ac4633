"""Writing tables that a spreadsheet opens safely, and that read back unchanged."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

# Text that a spreadsheet would run. Leading apostrophes count, so that guarding can be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_lines(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    for row in itertools.chain([columns], rows):
        line = io.StringIO()
        csv.writer(line).writerow(map(guard, row))
        yield line.getvalue().removesuffix("\r\n") + "\n"
