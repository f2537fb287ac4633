"""MAST's `-hit_list`: sequence, signed motif number, [id, alternative id,] start, end, score, p-value."""

import re

from clustering.motifs.formats import fields
from clustering.motifs.formats.records import Mention, MotifFile, Site
from flyexpress.errors import InputError

_TITLE = re.compile(r"# (All non-overlapping hits|Best single \(non-overlapping\) hit)")
_ROW = re.compile(r"\S+ +[+-]\d+ +(\S+ +){0,2}\d+ +\d+ +-?[\d.]+ +[\d.]+e[+-]\d+")


def recognizes(head: str) -> bool:
    return bool(_TITLE.match(head) or head.startswith("# sequence_name ") or _ROW.match(head))


def read(lines: list[str]) -> MotifFile:
    if any(map(_TITLE.match, lines[:5])) and not any(re.match(r"# +\S*mast\b", line) for line in lines):
        raise fields.cut_off('the closing line "# mast…" is missing')
    result = MotifFile("MAST hit list")
    names: dict[str, str] = {}
    for index, line in enumerate(lines):
        cells = line.split()
        if not cells or cells[0] == "#":
            continue
        with fields.at_line(index):
            if not 6 <= len(cells) <= 8:
                raise InputError(f"a hit has 6 to 8 fields, not {len(cells)}: the file is damaged or cut off")
            if not re.fullmatch(r"[+-]\d+", cells[1]):  # a protein has no strand, a translation has a frame
                raise InputError(fields.NOT_DNA)
            strand, motif = cells[1][0], cells[1][1:]
            start, end = fields.whole(cells[-4], "start") - 1, fields.whole(cells[-3], "end")
            if motif not in names:
                name, factor, *_ = [*(cell for cell in cells[2:-4] if cell != "-"), "", ""]
                names[motif] = result.add_motif(Mention(name or motif, factor, end - start))
            score, p_value = fields.number(cells[-2], "score"), fields.probability(cells[-1])
            result.add_site(Site(names[motif], cells[0], start, end, strand, score, p_value))
    return result
