"""MEME's text report and its minimal format, which STREME, DREME, JASPAR and FlyFactorSurvey also write."""

import re
from itertools import pairwise

import numpy as np

from clustering.motifs.formats import fields
from clustering.motifs.formats.records import MotifFile, Site
from clustering.motifs.matrices import MOST_WIDTH, Motif
from flyexpress.errors import InputError

SUM_TOLERANCE = 0.03  # of four probabilities rounded to two places


def recognizes(head: str) -> bool:
    return bool(
        re.search(r"^(MEME version|MEME - Motif|STREME - |# DREME |letter-probability m)", head, re.M)
    )


def read(lines: list[str]) -> MotifFile:
    starts = [index for index, line in enumerate(lines) if line.split(maxsplit=1)[:1] == ["MOTIF"]]
    preamble = lines[: starts[0]] if starts else lines
    result = MotifFile(_format(preamble))
    _check_alphabet(preamble)
    if result.format in ("MEME text", "STREME text"):
        if not any(line.startswith("Stopped because") for line in lines[starts[-1] if starts else 0 :]):
            raise fields.cut_off('the closing line "Stopped because…" is missing')
    elif not starts and not any(line.startswith("# Stopping reason") for line in lines):
        raise fields.cut_off("it has no MOTIF line")
    elif lines[-1] and "MOTIF".startswith(lines[-1]):
        raise fields.cut_off("it ends within a word")
    for start, end in pairwise([*starts, len(lines)]):
        motif = _motif(lines, start, end)
        _add_sites(result, result.add_motif(motif), motif, lines, start, end)
    return result


def _format(preamble: list[str]) -> str:
    titles = {"MEME - Motif": "MEME text", "STREME - ": "STREME text", "# DREME": "DREME text"}
    found = (name for line in preamble for title, name in titles.items() if line.startswith(title))
    return next(found, "MEME minimal")


def _check_alphabet(preamble: list[str]) -> None:
    """A custom alphabet that is like DNA but has more letters is caught by the width of its rows."""
    for line in preamble:
        if listed := re.match(r"ALPHABET ?= *(\S+)", line):
            if not "ACGT".startswith(listed[1].upper()):
                raise InputError(fields.NOT_DNA)
        elif re.match(r"ALPHABET .*(PROTEIN|RNA)", line.upper()):
            raise InputError(fields.NOT_DNA)


def _motif(lines: list[str], start: int, end: int) -> Motif:
    title: str = re.split(r"\swidth ?=", lines[start])[0]
    name, factor, *_ = [*title.split()[1:], "", ""]
    header = next((i for i in range(start, end) if lines[i].lstrip().startswith("letter-probability")), None)
    if header is None:
        if end == len(lines):
            raise fields.cut_off(f'motif "{name[:40]}" has no letter-probability matrix')
        raise InputError(f'line {start + 1}: motif "{name[:40]}" has no letter-probability matrix')
    given = dict(re.findall(r"\b(alength|w|nsites|E) ?= *(\S+)", lines[header]))
    rows: list[list[float]] = []
    for index in range(header + 1, end):
        cells = lines[index].split()
        if cells and cells[0][0] in "0123456789." and len(rows) <= MOST_WIDTH:
            with fields.at_line(index):
                rows.append(_row(cells))
        elif cells:
            break
    with fields.at_line(header):
        if not rows or ("w" in given and len(rows) < min(fields.whole(given["w"], "width"), MOST_WIDTH)):
            raise fields.cut_off(f'the matrix of motif "{name[:40]}" stops after {len(rows)} rows')
        sites, e_value = fields.site_count(given.get("nsites")), fields.e_value(given.get("E"))
        if re.fullmatch(r"0(\.0*(e\+0+)?)?", given.get("E", "")):
            e_value = None  # how the format says that there is none
        motif = Motif(name, np.array(rows), factor, sites, e_value)
        if "w" in given and motif.width != fields.whole(given["w"], "width"):
            raise InputError(f'motif "{name[:40]}" has {motif.width} rows, but says w= {given["w"]}')
    return motif


def _row(cells: list[str]) -> list[float]:
    if len(cells) > 4:
        raise InputError(fields.NOT_DNA if len(cells) >= 20 else "a row has more than A, C, G and T")
    if len(cells) < 4:
        raise fields.cut_off("a row has fewer than four numbers")
    row = [fields.number(cell, "probability", 0) for cell in cells]
    if abs(sum(row) - 1) > SUM_TOLERANCE:
        raise InputError(f"the probabilities sum to {sum(row):.3g}, not 1: the file is damaged or cut off")
    return row


def _add_sites(result: MotifFile, name: str, motif: Motif, lines: list[str], start: int, end: int) -> None:
    title = next((i for i in range(start, end) if "sites sorted by position p-value" in lines[i]), None)
    if title is None:
        return
    before = len(result.sites)
    for index in range(title + 4, end):  # past a rule, the header and its underlining
        cells = lines[index].split()
        if not cells or lines[index].startswith("-----"):
            break
        with fields.at_line(index):
            strand = cells.pop(1) if cells[1:2] in (["+"], ["-"]) else "+"
            if len(cells) < 4:
                raise InputError("a site needs a sequence name, a start, a p-value and its bases")
            first = fields.whole(cells[1], "start") - 1
            text = fields.bases(cells[4] if len(cells) > 4 else cells[3])  # after the left flank, or a dot
            p_value = fields.probability(cells[2])
            result.add_site(
                Site(name, cells[0], first, first + motif.width, strand, p_value=p_value, text=text)
            )
    if (listed := len(result.sites) - before) < (motif.site_count or 0):
        result.notes.append(
            f'Motif "{name}" was built from {motif.site_count} sites; the file lists {listed}.'
        )
