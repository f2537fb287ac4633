"""The one reader of tables, as people, spreadsheets and databases write them."""

import codecs
import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from flyexpress.catalog.reports import Report
from flyexpress.catalog.spreadsheets import unguard
from flyexpress.catalog.workbooks import MOST_CELLS, Sheet, read_workbook
from flyexpress.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".csv.gz", ".tsv.gz", ".tab.gz", ".txt.gz")
MOST_BYTES = 200 * 10**6  # of a file, packed or unpacked
MOST_LINES = 2_000_000
LONGEST_LINE = 1_000_000  # characters
MOST_COLUMNS = 16_384  # as in Excel
HEADER_WITHIN = 50  # filled rows
DELIMITERS = ",\t;"

Parsed = TypeVar("Parsed")
Columns = Mapping[str, Sequence[str]]  # a column's name in the code, and other spellings of its header


@dataclass(frozen=True, slots=True)
class Row:
    number: int  # the line or sheet row that the user sees
    where: str  # "stages.csv, row 14"
    cells: dict[str, str]  # every column that was asked for; "" when empty or absent
    extra: dict[str, str]  # the other filled cells, under their headers as written
    problem: str = ""  # why the row cannot be trusted


class _Record(NamedTuple):
    number: int
    cells: list[str]
    problem: str = ""


_Reading = Callable[[], Iterator[_Record]]  # one way to split a sheet or a text into cells


def read_table(
    data: bytes,
    name: str,
    *,
    columns: Columns,
    required: Sequence[str],
    encoding: str = "utf-8",
    most_lines: int = MOST_LINES,
) -> Iterator[Row]:
    """Read the rows below a header, which is matched without regard to case, spaces and punctuation.

    Every visible sheet of a workbook that has the header is read. A fault of the whole file raises InputError
    at once; a fault of one row is that row's `problem`.
    """
    sheets = _sheets(data, name, encoding, most_lines)
    headers = {title: _best_header(readings, columns, required) for title, readings in sheets.items()}
    found = {title: header for title, header in headers.items() if header}
    if not found:
        raise InputError(_no_header(name, sheets, columns, required))
    tables = []
    for title, (reading, header) in found.items():
        label = name if len(found) == 1 else f"{name}, sheet {title}"
        _check_header(header, label, columns)
        below = _below(header, reading)
        tables.append(_rows(below, label, header.cells, _positions(header.cells, columns), columns))
    return itertools.chain.from_iterable(tables)


def read_headerless(data: bytes, name: str, *, columns: Sequence[str], encoding: str) -> Iterator[Row]:
    """Read a table that has these columns in this order, and no header. Of a workbook, the first sheet."""

    def fit(reading: _Reading) -> int:
        return sum(min(len(record.cells), len(columns)) for record in _top(reading))

    reading = max(next(iter(_sheets(data, name, encoding).values())), key=fit)
    below_title = itertools.dropwhile(lambda record: len(record.cells) == 1, reading())
    return _rows(below_title, name, columns, {column: at for at, column in enumerate(columns)}, columns)


def has_columns(data: bytes, name: str, columns: Columns) -> bool:
    """Whether the table has a header with all of these columns, in whatever encoding its rows are."""
    sheets = _sheets(data, name, "latin-1")
    return any(_best_header(readings, columns, list(columns)) for readings in sheets.values())


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return _within_limit(file.read(MOST_BYTES + 1), path.name)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_files(paths: Sequence[Path], *, marks: Sequence[str]) -> list[tuple[str, bytes]]:
    """The name and content of each file. Of a folder, the files with one of `marks` in their names."""
    files = []
    for path in paths:
        found = [path]
        if path.is_dir():
            inside = (file for file in sorted(path.iterdir()) if not file.name.startswith((".", "~$")))
            found = [
                file for file in inside if file.is_file() and any(mark in file.name.lower() for mark in marks)
            ]
        if not found:
            raise InputError(f"{path} holds no file with {' or '.join(marks)} in its name")
        files += [(file.name, read_file(file)) for file in found]
    return files


def parse_rows(rows: Iterable[Row], parse: Callable[[Row], Parsed], report: Report) -> Iterator[Parsed]:
    """Count the rows, and report and leave out those that are broken or that `parse` refuses."""
    for row in rows:
        report.counts["rows read"] += 1
        try:
            if row.problem:
                raise InputError(row.problem)
            parsed = parse(row)
        except InputError as error:
            report.skip(row.where, error)
        else:
            yield parsed


def unpack(data: bytes, name: str) -> bytes:
    """Undo gzip, which is told by the content, since browsers unpack files and keep their names."""
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError(f"{name}: the gzip file is damaged or cut off. Fetch it again") from None
    return _within_limit(data, name)


def decode(data: bytes, name: str, encoding: str = "utf-8") -> str:
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\0" in data:
        raise InputError(f'{name} is not {encoding.upper()} text. Save it as "CSV UTF-8" or as .xlsx')
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'{name}, row {line}: this is not {encoding.upper()} text. Save it as "CSV UTF-8" or as .xlsx'
        ) from None


def lines_of(data: bytes, name: str, encoding: str = "utf-8", most: int = MOST_LINES) -> list[str]:
    """With their ends. Each is an object of its own, so a small packed file could hold too many."""
    _check_lines(data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n"), name, most)
    decode(data, name, encoding)  # for its refusals
    text = io.TextIOWrapper(io.BytesIO(data.removeprefix(codecs.BOM_UTF8)), encoding, newline="")
    lines = list(iter(partial(text.readline, LONGEST_LINE + 1), ""))
    if max(map(len, lines), default=0) > LONGEST_LINE:
        raise InputError(f"{name} has a line longer than {LONGEST_LINE:,} characters. Is it the right file?")
    return lines


def _check_lines(count: int, name: str, most: int) -> None:
    if count > most:
        raise InputError(f"{name} has more than {most:,} lines. Split it into smaller files")


def _within_limit(data: bytes, name: str) -> bytes:
    if len(data) > MOST_BYTES:
        raise InputError(f"{name} holds more than {MOST_BYTES // 10**6} MB. Split it into smaller files")
    return data


def _sheets(data: bytes, name: str, encoding: str, most_lines: int = MOST_LINES) -> dict[str, list[_Reading]]:
    data = unpack(data, name)
    if data.startswith(b"PK\x03\x04"):
        sheets = read_workbook(data, name, MOST_BYTES)
        _check_lines(sum(map(len, sheets.values())), name, most_lines)
        return {title: [partial(_of_sheet, rows)] for title, rows in sheets.items()}
    if max(map(data.count, DELIMITERS.encode())) > MOST_CELLS:
        raise InputError(f"{name} has more than {MOST_CELLS:,} cells. Split it into smaller files")
    lines = lines_of(data, name, encoding, most_lines)
    return {"": [partial(_delimited, lines, delimiter) for delimiter in DELIMITERS]}


def _of_sheet(rows: Sheet) -> Iterator[_Record]:
    return (_Record(number, cells) for number, row in rows if (cells := _tidy(row)))


def _delimited(lines: list[str], delimiter: str) -> Iterator[_Record]:
    split = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader = split(lines, strict=True)
    while (first := reader.line_num + 1) <= len(lines):
        try:
            cells = next(reader)
        except csv.Error:
            line, last = lines[first - 1], reader.line_num
            if len(line) > csv.field_size_limit():
                yield _Record(first, [], f"a cell is longer than {csv.field_size_limit():,} characters")
                continue
            if last > first or line.count('"') % 2:
                lost = f", which takes in the rows down to {last}" if last > first else ""
                yield _Record(first, [], f"a quotation mark is not closed{lost}")
                continue
            cells = next(split([line]))  # only text after a closing mark, such as a space
        if cells := _tidy(cells):
            yield _Record(first, cells)


def _tidy(cells: Iterable[str]) -> list[str]:
    """Strip the cells, and drop the empty ones at the end."""
    tidied = [cell.strip() for cell in cells]
    while tidied and not tidied[-1]:
        tidied.pop()
    return tidied


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def _positions(header: Sequence[str], columns: Columns) -> dict[str, int]:
    """Where each column stands. Of two spellings in one header, the one listed first is taken."""
    at = {_plain(cell): position for position, cell in enumerate(header)}
    positions = {}
    for column, others in columns.items():
        if present := [at[plain] for plain in map(_plain, (column, *others)) if plain in at]:
            positions[column] = present[0]
    return positions


def _top(reading: _Reading) -> Iterator[_Record]:
    return itertools.islice(reading(), HEADER_WITHIN)


def _best_header(
    readings: Sequence[_Reading], columns: Columns, required: Sequence[str]
) -> tuple[_Reading, _Record] | None:
    """The delimiter and the row that name most columns. A title above it names fewer."""
    best, most = None, 0
    for reading in readings:
        for record in _top(reading):
            named = _positions(record.cells, columns)
            if len(named) > most and all(column in named for column in required):
                best, most = (reading, record), len(named)
    return best


def _below(header: _Record, reading: _Reading) -> Iterator[_Record]:
    """The header comes again where files were joined end to end."""
    return (record for record in reading() if record.number > header.number and record.cells != header.cells)


def _no_header(
    name: str, sheets: dict[str, list[_Reading]], columns: Columns, required: Sequence[str]
) -> str:
    readings = [reading for sheet in sheets.values() for reading in sheet]
    first = next((record for reading in readings for record in reading()), None)
    if first is None:
        return f"{name} is empty"
    header = nearest[1] if (nearest := _best_header(readings, columns, ())) else first
    missing = [column for column in required if column not in _positions(header.cells, columns)]
    return (
        f"{name} has no column named {' or '.join(missing or columns)}. "
        f'Row {header.number} reads "{", ".join(header.cells)[:120]}". Add or rename the header'
    )


def _check_header(header: _Record, name: str, columns: Columns) -> None:
    if len(header.cells) > MOST_COLUMNS:
        raise InputError(f"{name} has more than {MOST_COLUMNS:,} columns. Keep those that matter")
    plain = [_plain(cell) for cell in header.cells]
    for position in _positions(header.cells, columns).values():
        if plain.count(plain[position]) > 1:
            raise InputError(
                f'{name}, row {header.number}: two columns are named "{header.cells[position]}". '
                "Rename or remove one"
            )


def _rows(
    records: Iterable[_Record],
    name: str,
    header: Sequence[str],
    positions: Mapping[str, int],
    columns: Iterable[str],
) -> Iterator[Row]:
    others: dict[str, int] = {}
    for position, written in enumerate(map(unguard, header)):
        if position not in positions.values():
            unusable = not written or written in others
            others[f"{written} (column {position + 1})".strip() if unusable else written] = position
    other_headers = {position: written for written, position in others.items()}
    absent = dict.fromkeys(columns, "")
    for number, cells, problem in records:
        if cells and (cells[0].startswith("## ") or (len(cells) == 1 and cells[0].startswith("# "))):
            continue  # a remark, as FlyBase ends its tables with
        if len(cells) > len(header):
            problem = (
                f"it has {len(cells)} cells, but the table has {len(header)} columns. "
                "Put quotation marks around a value that holds the separator"
            )
        cells = [unguard(cell) for cell in cells]
        yield Row(
            number,
            f"{name}, row {number}",
            absent | {column: cells[at] for column, at in positions.items() if at < len(cells)},
            {other_headers[at]: cell for at, cell in enumerate(cells) if cell and at in other_headers},
            problem,
        )
