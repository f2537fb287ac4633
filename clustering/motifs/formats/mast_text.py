"""MAST's text report. Positions come from the diagrams of section II, and the rest from section III."""

import re
from dataclasses import dataclass, field, replace

from clustering.motifs.formats import fields
from clustering.motifs.formats.records import Mention, MotifFile, Site
from flyexpress.errors import InputError

_DIAGRAM_PART = re.compile(r"[\[<]([+-]?)(\d+)(?:\([^)]{1,20}\))?[\]>]|(\d+)|[_\\-]|(.)")


@dataclass
class _Annotated:
    """The printed stretches of one sequence: by start, the bases and the p-values written above them."""

    name: str
    stretches: dict[int, tuple[str, str]] = field(default_factory=dict)
    step: int = 1  # bases in a full line

    def at(self, start: int, width: int) -> tuple[str, float | None]:
        step = self.step
        first = start - start % step
        shown = [self.stretches.get(at, ("", "")) for at in range(first, start + width + step, step)]
        letters, above = ("".join(row[k].ljust(step) for row in shown)[start - first :] for k in (0, 1))
        p_value = re.match(r"\d\.\de-\d{2,3}(?!\.)", above)
        return letters[:width] if letters[:width].isalpha() else "", float(p_value[0]) if p_value else None


def recognizes(head: str) -> bool:
    return "MAST - Motif Alignment and Search Tool" in head


def read(lines: list[str]) -> MotifFile:
    if any(line.lstrip().startswith("MOTIFS ") and line.rstrip().endswith("(peptide)") for line in lines):
        raise InputError(fields.NOT_DNA)
    diagrams = _find(lines, "SEQUENCE NAME", _find(lines, "SECTION II:"))
    end = _find(lines, "CPU:", diagrams)
    result = MotifFile("MAST text")
    motifs = _motifs(result, lines)
    rows = _rows(lines, diagrams + 2)
    annotated = _annotated(lines[diagrams:end])
    for place, (index, name, diagram) in enumerate(rows):
        shown = _Annotated(name)
        if place < len(annotated) and annotated[place].name.startswith(name):
            shown = annotated[place]  # it has the whole name, which section II cuts short
        with fields.at_line(index):
            _add_sites(result, motifs, diagram, shown)
    return result


def _find(lines: list[str], opening: str, start: int = 0) -> int:
    for index in range(start, len(lines)):
        if lines[index].strip().startswith(opening):
            return index
    raise fields.cut_off(f'the line "{opening}" is missing')


def _motifs(result: MotifFile, lines: list[str]) -> dict[str, tuple[str, int]]:
    """Names and widths by number. A row is: number, [id, [alternative id,]] width, best match."""
    motifs = {}
    for index in range(_find(lines, "MOTIF ", _find(lines, "MOTIFS ")) + 2, len(lines)):
        cells = lines[index].split()
        if len(cells) < 3 or not cells[0].isdecimal():
            break
        with fields.at_line(index):
            name, factor, *_ = [*(cell for cell in cells[1:-2] if cell != "-"), "", ""]
            width = len(fields.bases(cells[-1]))
            motifs[cells[0]] = result.add_motif(Mention(name or cells[0], factor, width)), width
    return motifs


def _rows(lines: list[str], start: int) -> list[tuple[int, str, str]]:
    """The line, the sequence and the whole diagram, which may run on over indented lines."""
    rows: list[tuple[int, str, list[str]]] = []
    for index in range(start, len(lines)):
        cells = lines[index].split()
        if not cells or lines[index].startswith("*****"):
            break
        if lines[index][0].isspace() and rows:
            rows[-1][2].append(cells[-1])
        else:
            rows.append((index, cells[0], [cells[-1]]))
    return [(index, name, "".join(parts)) for index, name, parts in rows]


def _annotated(lines: list[str]) -> list[_Annotated]:
    found: list[_Annotated] = []
    name, step = "", 1
    for index, line in enumerate(lines):
        if line.startswith("  LENGTH = "):
            found.append(_Annotated(name))
        elif found and (row := re.fullmatch(r"(\d{1,10}) +([A-Za-z]{1,200}) *", line)):
            found[-1].stretches[int(row[1]) - 1] = row[2], lines[index - 3][row.start(2) : row.end(2)]
            step = max(step, len(row[2]))
        elif line[:1].strip():
            name = line.split()[0]
    return [replace(each, step=step) for each in found]


def _add_sites(
    result: MotifFile, motifs: dict[str, tuple[str, int]], diagram: str, shown: _Annotated
) -> None:
    start = 0
    for part in _DIAGRAM_PART.finditer(diagram):
        sign, motif, spacer, stray = part.groups()
        if stray or (motif and motif not in motifs):
            raise InputError(f'the diagram "{diagram[:40]}" cannot be read')
        if spacer:
            start += fields.whole(spacer, "spacer")
        elif motif:
            (name, width), strand = motifs[motif], sign or "+"
            letters, p_value = shown.at(start, width)
            text = fields.along_motif(letters, strand)
            result.add_site(Site(name, shown.name, start, start + width, strand, p_value=p_value, text=text))
            start += width
