"""Plain tables: a row for each nucleus, or for each point of a profile, and a column for each channel."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.catalog.tables import Row, read_table
from flyexpress.errors import InputError
from staging.cycle14.channels import MOST_CHANNELS
from staging.cycle14.embryos import CLASSES, Embryo, Floats, Nuclei, Profiles
from staging.cycle14.furrow import FURROW, MINUTES, MOST_MINUTES, MOST_UM

COLUMNS = {
    "embryo": ("embryo_name", "embryo_id", "name"),
    "nucleus": ("nucleus_number", "nucleus_id"),
    "ap": ("ap_coordinate", "ap_position", "ap_percent", "percent_egg_length", "egg_length", "position"),
    "dv": ("dv_coordinate", "dv_position", "dv_percent"),
    "cycle": ("cleavage_cycle", "nuclear_cycle"),
    "genotype": (),
    "temporal_class": (),
    "minutes": MINUTES,
    "furrow_um": FURROW,
    "fold": (),
}
LABELS = ("cycle", "genotype", "temporal_class", "minutes", "furrow_um", "fold")
MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "null", "none", "-"})
MOST_EMBRYOS = 5_000
OVERHANG = 5  # percent by which a position may lie beyond a pole
BRIGHTEST = 1e12
_UNTITLED = re.compile(r"\(column \d+\)|unnamed: \d+", re.IGNORECASE)  # the row numbers of R and pandas


def stem_of(name: str) -> str:
    return PurePath(name.removesuffix(".gz")).stem


def read_plain(data: bytes, name: str) -> list[Embryo]:
    """With a `dv` column the rows are nuclei. Without an `embryo` column they are of one embryo."""
    groups: dict[str, list[Row]] = defaultdict(list)
    embryo = stem_of(name)
    for row in read_table(data, name, columns=COLUMNS, required=["ap"]):
        if row.problem:
            raise InputError(f"{row.where}: {row.problem}")
        embryo = row.cells["embryo"] or embryo  # a spreadsheet may name it only in its first row
        groups[embryo].append(row)
        if len(groups) > MOST_EMBRYOS:
            raise InputError(f"{name} holds more than {MOST_EMBRYOS:,} embryos. Split it into smaller files")
    if not groups:
        raise InputError(f"{name} has a header but no rows")
    channels = _channels([row for rows in groups.values() for row in rows], name)
    return [_embryo(embryo, rows, channels) for embryo, rows in groups.items()]


def write_plain(embryo: Embryo) -> str:
    """An embryo's nuclei as CSV that `read_plain` reads, with the cycle and genotype if they are known."""
    nuclei = embryo.nuclei
    assert nuclei is not None
    labels = {label: value for label in ("cycle", "genotype") if (value := getattr(embryo, label))}
    table = np.column_stack([nuclei.ap, nuclei.dv, nuclei.intensities])
    rows = (
        [embryo.name, *labels.values(), number, *(float(f"{value:.6g}") for value in values)]
        for number, values in zip(nuclei.numbers.tolist(), table, strict=True)
    )
    return "".join(csv_lines(["embryo", *labels, "nucleus", "ap", "dv", *embryo.channels], rows))


def in_percent(positions: Floats, axis: str, places: Sequence[str]) -> Floats:
    """Positions from 0 to 1 are fractions. `places` says where in the file each one stands."""
    wrong = ~(np.abs(positions - 50) <= 50 + OVERHANG)
    if wrong.any():
        value = positions[wrong.argmax()]
        fault = "is missing" if np.isnan(value) else f"{value:g} is not a percentage from 0 to 100"
        raise InputError(f"{places[wrong.argmax()]}: the {axis} position {fault}")
    return positions * 100 if positions.max() <= 1 + OVERHANG / 100 else positions


def number_in(cell: str) -> float | None:
    """NaN for a cell that says that its value is missing, and None for other text."""
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return math.nan if cell.casefold() in MISSING else None
    return None if abs(number) > BRIGHTEST else number


def _channels(rows: Sequence[Row], name: str) -> list[str]:
    """The other columns that hold mostly numbers, in the order of the fullest row."""
    headers = dict.fromkeys(max((row.extra for row in rows), key=len))
    for row in rows:
        headers.update(row.extra)
    if len(headers) > 10 * MOST_CHANNELS:
        raise InputError(
            f"{name} has {len(headers):,} columns. Give each position a row, each channel a column"
        )
    channels = []
    for header in headers:
        cells = [row.extra[header] for row in rows if header in row.extra]
        sample = [number_in(cell) for cell in cells[:: len(cells) // 100 + 1]]
        if sample.count(None) < len(sample) / 2 and not _UNTITLED.fullmatch(header):
            channels.append(header)
    if not 1 <= len(channels) <= MOST_CHANNELS:
        raise InputError(
            f"{name} has {len(channels)} columns of intensities. It needs 1 to {MOST_CHANNELS}, such as eve"
        )
    return channels


def _column(rows: Sequence[Row], cells: Sequence[str], title: str) -> Floats:
    numbers = list(map(number_in, cells))
    if None in numbers:
        at = numbers.index(None)
        raise InputError(f'{rows[at].where}: {title} "{cells[at][:40]}" is not a number')
    return np.array(numbers, dtype=np.float64)


def _embryo(name: str, rows: Sequence[Row], channels: Sequence[str]) -> Embryo:
    def known(column: str) -> Floats:
        return _column(rows, [row.cells[column].removesuffix("%") for row in rows], column)

    places = [row.where for row in rows]
    ap, dv = in_percent(known("ap"), "A-P", places), known("dv")
    values = np.column_stack([_column(rows, [row.extra.get(c, "") for row in rows], c) for c in channels])
    if np.isnan(dv).all():
        order = np.argsort(ap, kind="stable")
        measured: dict[str, Any] = {"profiles": Profiles(ap[order], values[order])}
    else:
        stated = [row.cells["nucleus"] for row in rows]
        whole = all(cell.isdecimal() and len(cell) < 10 for cell in stated)
        numbers = np.array(list(map(int, stated))) if whole else np.arange(len(rows))
        measured = {"nuclei": Nuclei(numbers, ap, in_percent(dv, "D-V", places), values)}
    return Embryo(name, tuple(channels), **measured, **_labels(name, rows))


def _labels(name: str, rows: Sequence[Row]) -> dict[str, Any]:
    labels: dict[str, Any] = {}
    for label in LABELS:
        stated = {row.cells[label]: row for row in reversed(rows)}
        found = sorted(
            ((row.number, cell, row.where) for cell, row in stated.items() if cell.casefold() not in MISSING)
        )
        try:
            values = list({_label(label, cell): None for _, cell, _ in found[:100]})
            if len(values) > 1:
                raise InputError(
                    f"embryo {name} has two values of {label}, {values[0]} and {values[1]}. "
                    "Give each embryo a name of its own in a column `embryo`"
                )
        except InputError as error:
            raise InputError(f"{found[:2][-1][2]}: {error}") from None
        if values:
            labels[label] = values[0]
    return labels


def _label(label: str, cell: str) -> str | float | None:
    if label in ("cycle", "genotype"):
        return cell
    if label in ("minutes", "furrow_um"):
        return parse_number(label, cell, 0, MOST_MINUTES if label == "minutes" else MOST_UM)
    least, most = (0, 1000) if label == "fold" else (1, CLASSES)
    return parse_number(label, re.sub(r"(?i)^(14A-)?T|[.,]0+$", "", cell), least, most, whole=True)
