"""The cells of an .xlsx workbook, read in a process of its own.

A few kilobytes can make calamine ask for terabytes, in more ways than can be foreseen, and it then aborts.
"""

import datetime
import io
import marshal
import re
import resource
import subprocess
import sys
import zipfile
from contextlib import suppress
from typing import TYPE_CHECKING

from flyexpress.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MOST_CELLS = 10_000_000  # from A1 to a sheet's last filled row and column, which are all held in memory
MOST_MEMORY = 10**9  # bytes
MOST_SECONDS = 60  # of the processor
DAMAGED = "is not an .xlsx workbook, or is damaged. Save it again as .xlsx or CSV"
WAY_OUT = "Delete stray cells, or save it as CSV"

Sheet = list[tuple[int, list[str]]]  # each filled row's number and cells

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')


def read_workbook(data: bytes, name: str, most_bytes: int) -> dict[str, Sheet]:
    """The visible sheets, by title. `most_bytes` holds for the unpacked file."""
    command = [sys.executable, "-P", "-m", __name__, str(most_bytes)]
    child = subprocess.run(command, input=data, capture_output=True, check=False)
    if child.returncode:
        raise InputError(f"{name} takes too much memory or time to read. {WAY_OUT}")
    found = marshal.loads(child.stdout)
    if isinstance(found, str):
        raise InputError(f"{name} {found}")
    return found


def sheets_or_refusal(data: bytes, most_bytes: int) -> dict[str, Sheet] | str:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    try:
        _check(data, most_bytes)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {title: _sheet(book.get_sheet_by_name(title, load_merged_cells=True)) for title in titles}
    except InputError as error:
        return str(error)
    except MemoryError:
        raise
    except BaseException:  # a panic in calamine is no Exception
        return DAMAGED
    return sheets or DAMAGED


def _check(data: bytes, most_bytes: int) -> None:
    """The two faults that people's own files have, found at once and named."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        archive.getinfo("xl/workbook.xml")
        if sum(member.file_size for member in archive.infolist()) > most_bytes:
            raise InputError(f"holds more than {most_bytes // 10**6} MB. Split it into smaller files")
        cells = 0
        for member in archive.infolist():
            letters, height = set(), 0
            with archive.open(member) as file:
                for cell in _FILLED_CELL.finditer(file.read(member.file_size + 1)):
                    letters.add(cell[1])
                    height = max(height, int(cell[2]))
            cells += height * max(map(_column_number, letters), default=0)
    _check_cells(cells)


def _check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"spans more than {MOST_CELLS:,} cells. {WAY_OUT}")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _sheet(sheet: "CalamineSheet") -> Sheet:
    """A cell that is merged down a column, such as one gene beside its images, counts for each filled row."""
    rows = [list(map(_cell_text, values)) for values in sheet.to_python(skip_empty_area=False)]
    merged = sheet.merged_cell_ranges
    _check_cells(sum(len(range(top, min(bottom, len(rows)))) for (top, _), (bottom, _) in merged))
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and any(row):
                row[column] = rows[top][column]
    return [(number, row) for number, row in enumerate(rows, 1) if any(row)]


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(value).replace("\0", "")


if __name__ == "__main__":
    limits = {resource.RLIMIT_AS: MOST_MEMORY, resource.RLIMIT_CPU: MOST_SECONDS, resource.RLIMIT_CORE: 0}
    for kind, most in limits.items():
        with suppress(ValueError):  # a lower one is in force, or this is macOS, which caps no memory
            resource.setrlimit(kind, (most, most))
    sys.stdout.buffer.write(marshal.dumps(sheets_or_refusal(sys.stdin.buffer.read(), int(sys.argv[1]))))
