"""Plain tables: a row for each nucleus, or for each point of a profile, and a column for each channel."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, filterfalse, pairwise
from pathlib import PurePath
from typing import Any

import numpy as np

from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.catalog.tables import Row, read_table
from flyexpress.errors import InputError
from staging.cycle14.channels import MOST_CHANNELS, is_eve
from staging.cycle14.columns import embryos_across, is_identifier, is_no_stain
from staging.cycle14.embryos import CLASSES, Embryo, Floats, Nuclei, Profiles
from staging.cycle14.furrow import FURROW, MINUTES, MOST_MINUTES, MOST_UM

PERCENTAGES = (
    *("ap_coordinate", "ap_position", "ap_percent", "ap_pct", "ap_axis", "ap_el", "percent_egg_length"),
    *("egg_length", "el", "percent_el", "pct_el", "x/l", "x_el", "position_el", "relative_position"),
    "ap_position_el",
)
UNITS = ("microns", "micron", "um", "µm", "mm", "pixels", "px", "inches")
DISTANCES = ("distance", *(f"{word}_{unit}" for word in ("distance", "position", "ap") for unit in UNITS))
COLUMNS = {
    "embryo": ("embryo_name", "embryo_id", "name"),
    "nucleus": ("nucleus_number", "nucleus_id"),
    "ap": (*PERCENTAGES, "position", *DISTANCES),
    "position": (),  # this and the next tell which kind of header `ap` was found under
    DISTANCES[0]: DISTANCES[1:],
    "dv": ("dv_coordinate", "dv_position", "dv_percent", "dv_pct", "dv_axis", "dv_ew", "dv_position_ew"),
    "cycle": ("cleavage_cycle", "nuclear_cycle", "nc"),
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
FEWEST_ROWS = 10  # of an embryo, on average, where a column such as `id` is to name it
BRIGHTEST = 1e12
NAME_THEM = "Give each embryo a name of its own in a column `embryo`"
_UNTITLED = re.compile(r"\(column \d+\)|unnamed: \d+", re.IGNORECASE)  # the row numbers of R and pandas


def stem_of(name: str) -> str:
    return PurePath(name.removesuffix(".gz")).stem


def read_plain(data: bytes, name: str, named: Sequence[str] = ()) -> list[Embryo]:
    """With a `dv` column the rows are nuclei. `named` are the user's names for the channels, if any."""
    rows = list(_rows(data, name))
    if not rows:
        raise InputError(f"{name} has a header but no rows")
    groups, naming = _groups(rows, name)
    numeric = [header for header in _numeric(rows, name) if header not in naming]
    asked = {channel.casefold() for channel in named}
    every = len(named) == len(numeric)
    channels = [c for c in numeric if every or c.casefold() in asked or not is_no_stain(c)]
    across = {} if every or any(row.cells["dv"] for row in rows) else embryos_across(channels)
    layouts = across or {"": {channel: channel for channel in channels}}
    used = {header for columns in layouts.values() for header in columns.values()}
    notes = [f"the column {header} was taken to name the embryos" for header in naming]
    if across:
        notes.append(f"the table's columns were taken for {len(across)} embryos")
    if passed := ", ".join(header for header in numeric if header not in used):
        notes.append(
            f"columns that seem to be no stains were passed over: {passed} (--channels can name them)"
        )
    count = max(map(len, layouts.values()))
    if not 1 <= count <= MOST_CHANNELS:
        raise InputError(
            f"{name} has {count} columns of intensities. It needs 1 to {MOST_CHANNELS}, such as eve"
            + "".join(f"; {note}" for note in notes)
        )
    _check_count(len(groups) * len(layouts), name)
    embryos = (
        _embryo(f"{embryo} {key}".strip(), own, columns, across=bool(across))
        for embryo, own in groups.items()
        for key, columns in layouts.items()
    )
    return [replace(embryo, notes=(*notes, *embryo.notes)) for embryo in embryos]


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
        raise InputError(f"{places[int(wrong.argmax())]}: the {axis} position {fault}")
    return positions * 100 if positions.max() <= 1 + OVERHANG / 100 else positions


def number_in(cell: str) -> float | None:
    """NaN for a cell that says that its value is missing, and None for other text."""
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return math.nan if cell.casefold() in MISSING else None
    return None if abs(number) > BRIGHTEST else number


def _rows(data: bytes, name: str) -> Iterator[Row]:
    try:
        rows = read_table(data, name, columns=COLUMNS, required=["ap"])
    except InputError as error:
        last = data[-4096:].strip().rpartition(b"\n")[2]
        if b" " not in last or re.search(rb"[\t;\0]|,\D|\D,", last):
            raise
        try:
            rows = read_table(_tabbed(data), name, columns=COLUMNS, required=["ap"])
        except InputError:
            raise error from None
    for row in rows:
        if row.problem:
            raise InputError(f"{row.where}: {row.problem}")
        yield row


def _tabbed(data: bytes) -> bytes:
    """A table with spaces between its cells. NumPy puts # before the header."""
    data = data.removeprefix(b"# ").replace(b"% EL", b"%EL").replace(b" (", b"(")
    return re.sub(rb" +", b"\t", re.sub(rb"(?m)^ +", b"", data))


def _check_count(embryos: int, name: str) -> None:
    if embryos > MOST_EMBRYOS:
        raise InputError(f"{name} holds more than {MOST_EMBRYOS:,} embryos. Split it into smaller files")


def _filled_down(cells: Iterable[str], first: str = "") -> list[str]:
    """A spreadsheet may name an embryo only in its first row."""
    return list(accumulate(cells, lambda above, cell: cell or above, initial=first))[1:]


def _split(rows: Sequence[Row], names: Sequence[str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for name, row in zip(names, rows, strict=True):
        groups[name].append(row)
    return groups


def _groups(rows: Sequence[Row], name: str) -> tuple[dict[str, list[Row]], list[str]]:
    """Each embryo's rows, and the headers that stood in for `embryo`."""
    names = _filled_down((row.cells["embryo"] for row in rows), stem_of(name))
    naming: list[str] = []
    if not any(row.cells["embryo"] for row in rows):
        for header in filter(is_identifier, list(rows[0].extra)[:MOST_CHANNELS]):
            cells = _filled_down(row.extra.get(header, "") for row in rows)
            joined = [f"{one} {cell}" for one, cell in zip(names, cells, strict=True)] if naming else cells
            if len(set(joined)) > len(set(names)) and _are_embryos(rows, joined):
                names = joined
                naming.append(header)
    return _split(rows, names), naming


def _are_embryos(rows: Sequence[Row], names: Sequence[str]) -> bool:
    """Names of embryos, unlike those of nuclei or stripes, each cover much of the egg in many rows."""
    in_blocks = sum(a != b for a, b in pairwise(names)) < len(rows) / FEWEST_ROWS
    if not in_blocks and (rows[0].cells["dv"] or len(set(names)) > len(rows) / FEWEST_ROWS):
        return False
    spans = [np.ptp(_known(own, "ap")) for own in _split(rows, names).values()]
    return bool(np.median(spans) > np.ptp(_known(rows, "ap")) / 2)


def _repeats(ap: Floats) -> bool:
    """Whether most positions come again, or the rows walk the egg more than once. Shuffled rows do not."""
    steps, length = np.abs(np.diff(ap)), np.ptp(ap)
    if len(np.unique(ap)) < 0.6 * len(ap):
        return True
    walks = len(ap) > FEWEST_ROWS and np.median(steps) < length / 15
    return bool(walks and steps[steps < length / 4].sum() > 1.4 * length)


def _check_single(name: str, rows: Sequence[Row], ap: Floats) -> None:
    """Profiles that are sorted into each other give a confident and wrong age."""
    if not _repeats(ap):
        return
    advice = NAME_THEM
    for header in filterfalse(is_eve, list(rows[0].extra)[:MOST_CHANNELS]):
        groups = _split(rows, _filled_down(row.extra.get(header, "") for row in rows)).values()
        if len(groups) <= len(rows) / FEWEST_ROWS and not any(_repeats(_known(own, "ap")) for own in groups):
            advice = f"If the column `{header}` tells the embryos apart, name it `embryo`"
            break
    raise InputError(f"{rows[0].where}: the positions of {name} run through the egg more than once. {advice}")


def _is_distance(rows: Sequence[Row], ap: Floats) -> bool:
    def found_under(column: str) -> bool:
        return all(row.cells[column] == row.cells["ap"] for row in rows)

    stated = found_under("distance") or (found_under("position") and ap.max() > 100 + OVERHANG)
    return bool(stated and np.isfinite(ap).all() and np.ptp(ap) > 0)


def _numeric(rows: Sequence[Row], name: str) -> list[str]:
    """The other columns that hold mostly numbers, in the order of the fullest row."""
    headers = dict.fromkeys(max(rows, key=lambda row: len(row.extra)).extra)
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
    return channels


def _column(rows: Sequence[Row], cells: Sequence[str], title: str) -> Floats:
    numbers = list(map(number_in, cells))
    if None in numbers:
        at = numbers.index(None)
        raise InputError(f'{rows[at].where}: {title} "{cells[at][:40]}" is not a number')
    return np.array(numbers, dtype=np.float64)


def _known(rows: Sequence[Row], column: str) -> Floats:
    return _column(rows, [row.cells[column].removesuffix("%") for row in rows], column)


def _embryo(name: str, rows: Sequence[Row], columns: Mapping[str, str], *, across: bool) -> Embryo:
    """`columns` gives each channel's header. `across` says that other embryos share the rows."""
    places = [row.where for row in rows]
    ap, dv = _known(rows, "ap"), _known(rows, "dv")
    values = np.column_stack([_column(rows, [r.extra.get(c, "") for r in rows], c) for c in columns.values()])
    notes = []
    if np.isnan(dv).all() and _is_distance(rows, ap):
        filled = np.isfinite(values).any(axis=1)
        if across and len(set(ap[filled])) > 1:  # a shorter embryo's column ends sooner
            rows = [rows[at] for at in np.flatnonzero(filled).tolist()]
            ap, values = ap[filled], values[filled]
        ap = 100 * (ap - ap.min()) / np.ptp(ap)
        notes.append(
            "its distances were taken to run from pole to pole, and rescaled to 0–100% of egg length"
        )
    else:
        ap = in_percent(ap, "A-P", places)
    labels = _labels(name, rows)
    if np.isnan(dv).all():
        _check_single(name, rows, ap)
        order = np.argsort(ap, kind="stable")
        measured: dict[str, Any] = {"profiles": Profiles(ap[order], values[order])}
    else:
        stated = [row.cells["nucleus"] for row in rows]
        whole = all(cell.isdecimal() and len(cell) < 10 for cell in stated)
        numbers = np.array(list(map(int, stated))) if whole else np.arange(len(rows))
        if len(np.unique(numbers)) < 0.6 * len(numbers):
            raise InputError(f"{places[0]}: the numbers of the nuclei of {name} repeat. {NAME_THEM}")
        measured = {"nuclei": Nuclei(numbers, ap, in_percent(dv, "D-V", places), values)}
    return Embryo(name, tuple(columns), **measured, **labels, notes=tuple(notes))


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
                    f"embryo {name} has two values of {label}, {values[0]} and {values[1]}. {NAME_THEM}"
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
