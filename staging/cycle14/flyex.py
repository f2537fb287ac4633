"""FlyEx's tables of nuclei (Poustelnikova et al. 2004)."""

import re

import numpy as np

from flyexpress.catalog.tables import lines_of
from flyexpress.errors import InputError
from staging.cycle14.channels import MOST_CHANNELS, numbered
from staging.cycle14.embryos import Embryo, Nuclei
from staging.cycle14.tables import in_percent, number_in, stem_of

TITLES = "#<Embryo name> <Cleavage cycle> <Temporal class> <Genes>"
POSITION_TITLES = "#<Nucleus number> <A-P coordinate> <D-V coordinate>"
MOST_NUCLEI = 100_000

_MARK = re.compile(rb"#\s*<(embryo\sname|nucleus\snumber)>", re.IGNORECASE)
_CHANNEL = re.compile(r"channel\s*(\d{1,3})\s*[-–:]\s*([^,>]*)", re.IGNORECASE)
_CYCLE = re.compile(r"\d{1,2}[AB]?|-", re.IGNORECASE)
_CLASS = re.compile(r"T?([1-8])|-", re.IGNORECASE)


def is_flyex(data: bytes) -> bool:
    return _MARK.search(data[:4096]) is not None


def read_flyex(data: bytes, name: str) -> list[Embryo]:
    """One embryo, or several whose files were joined end to end."""
    blocks: list[list[tuple[int, str]]] = [[]]
    for number, line in enumerate(lines_of(data, name), 1):
        line = line.replace("\t", " ").strip('\r\n \t\xa0"\ufeff')
        if "<embryo name>" in line.casefold() and any(text[0] == "#" for _, text in blocks[-1]):
            blocks.append([])
        if line:
            blocks[-1].append((number, line))
    return [_embryo(block, name) for block in blocks]


def write_flyex(embryo: Embryo) -> str:
    """The embryo needs nuclei. For those without background, pass `replace(embryo, nuclei=corrected)`."""
    nuclei = embryo.nuclei
    if nuclei is None:
        raise InputError(f"embryo {embryo.name} has only profiles, and a FlyEx table lists nuclei")
    name, *genes = (re.sub(r"[\s,<>#]+", "_", text) for text in (embryo.name, *embryo.channels))
    cycle = embryo.cycle if _CYCLE.fullmatch(embryo.cycle) else "-"
    channels = ", ".join(f"channel {number} - {gene}" for number, gene in enumerate(genes, 1))
    digits = ".2f" if np.nan_to_num(nuclei.intensities).max(initial=0) > 10 else ".6f"
    lines = [
        TITLES,
        f"{name} {cycle}  {embryo.temporal_class or '-'} {' '.join(genes)}",
        "",
        "#Quantitative data",
        f"{POSITION_TITLES} <Fluorescence intensity: {channels}>",
    ]
    for number, ap, dv, values in zip(nuclei.numbers, nuclei.ap, nuclei.dv, nuclei.intensities, strict=True):
        lines.append(f"{number} {ap:.2f} {dv:.2f} {' '.join(format(value, digits) for value in values)}")
    return "\n".join(lines) + "\n\n"


def _embryo(lines: list[tuple[int, str]], name: str) -> Embryo:
    words: list[str] = []
    named: dict[int, str] = {}
    rows: list[tuple[str, list[str]]] = []
    before, begun = "", False
    for number, line in lines:
        if line.startswith("#"):
            named |= {int(at): gene.strip() for at, gene in _CHANNEL.findall(line)}
            begun = True
        elif "<embryo name>" in before.casefold():
            words = line.split()
        elif begun:
            rows.append((f"{name}, row {number}", line.split()))
        before = line
    if not 0 < len(rows) <= MOST_NUCLEI:
        raise InputError(f"{name} lists {len(rows):,} nuclei for an embryo. It needs 1 to {MOST_NUCLEI:,}")

    embryo, *genes = words or [stem_of(name)]
    cycle = genes.pop(0).strip("-") if genes and _CYCLE.fullmatch(genes[0]) else ""
    stated = _CLASS.fullmatch(genes[0]) if genes else None
    genes = genes[bool(stated) :]
    count = max(named, default=0) or len(genes) or len(rows[0][1]) - 3
    if not 1 <= count <= MOST_CHANNELS:
        raise InputError(f"{name} has {max(count, 0)} channels. It needs 1 to {MOST_CHANNELS}")
    channels = (named.get(at, own).replace("channel_", "channel ") for at, own in _fallbacks(genes, count))
    return Embryo(
        embryo,
        tuple(channels),
        nuclei=_nuclei(rows, count),
        cycle=cycle,
        temporal_class=int(stated[1]) if stated and stated[1] else None,
    )


def _fallbacks(genes: list[str], count: int) -> enumerate[str]:
    return enumerate(genes if len(genes) == count else numbered(count), 1)


def _nuclei(rows: list[tuple[str, list[str]]], channels: int) -> Nuclei:
    values = []
    for where, cells in rows:
        numbers = list(map(number_in, cells))
        if len(cells) != channels + 3 or None in numbers or not cells[0].isdecimal():
            raise InputError(
                f'{where}: "{" ".join(cells)[:80]}" is not a nucleus: its number, two coordinates and '
                f"{channels} intensities, with spaces between them"
            )
        values.append(numbers)
    table, places = np.array(values, dtype=np.float64), [where for where, _ in rows]
    ap, dv = in_percent(table[:, 1], "A-P", places), in_percent(table[:, 2], "D-V", places)
    return Nuclei(table[:, 0].astype(np.int64), ap, dv, table[:, 3:])
