"""FIMO's table, under any of its headers. Positions are 1-based and inclusive."""

import csv
import re

from clustering.motifs.formats import fields
from clustering.motifs.formats.records import Mention, MotifFile, Site
from flyexpress.errors import InputError

_HEADER = re.compile(r"^(?=.*\bstop\b)(?=.*\bstart\b)(?=.*\bp.value\b).*?([\t,;])", re.I | re.M)
_FOOTER = "# FIMO (Find Individual Motif Occurrences)"
_SPELLINGS = {
    "pattern_name": "motif_id",
    "motif": "motif_id",
    "seq": "sequence_name",
    "log_odds": "score",
    "site": "matched_sequence",
}
_NEEDED = ("motif_id", "sequence_name", "start", "stop", "p_value")


def recognizes(head: str) -> bool:
    """With no hits, FIMO 5 writes its footer and no header."""
    return bool(_HEADER.search(head)) or head.startswith(_FOOTER)


def read(lines: list[str]) -> MotifFile:
    result = MotifFile("FIMO")
    names: dict[tuple[str, str], str] = {}
    columns: list[str] = []
    delimiter = "\t"
    for index, line in enumerate(lines):
        try:
            if header := _HEADER.match(line):  # again, where several runs were joined
                delimiter = header[1]
                columns = _columns(line, delimiter)
                if index == len(lines) - 1 and "matched_sequence" not in columns:
                    raise fields.cut_off("it ends within its header")
            elif columns and line.strip(' \t,;"') and not re.match(r'"?#( |$)', line):
                cells = _cells(line, delimiter)
                if index == len(lines) - 1:
                    _check_last(cells, columns, result)
                if not columns.index("p_value") < len(cells) <= len(columns):
                    raise InputError(f"the row has {len(cells)} fields, and the header has {len(columns)}")
                _add(result, names, dict(zip(columns, cells, strict=False)))
        except InputError as error:
            raise InputError(f"line {index + 1}: {error}") from None
    has_footer = any(_FOOTER in line for line in lines)
    if lines[0].startswith("motif_id") and any(site.q_value for site in result.sites) and not has_footer:
        result.notes.append("FIMO's closing lines are missing, so the table was filtered or cut short.")
    return result


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter)) if '"' in line else line.split(delimiter)
    except csv.Error:
        raise InputError("the row is too long") from None
    return [cell.strip() for cell in cells]


def _columns(line: str, delimiter: str) -> list[str]:
    spelled = (re.sub(r"\W", "_", cell.lower()) for cell in _cells(line.lstrip("# "), delimiter))
    columns = [_SPELLINGS.get(column, column) for column in spelled]
    if missing := [column for column in _NEEDED if column not in columns]:
        raise InputError(f"the header lacks {', '.join(missing)}: the file is cut off, or not FIMO's")
    return columns


def _check_last(cells: list[str], columns: list[str], result: MotifFile) -> None:
    """A last row with no line break after it must be as full as the one before."""
    if len(cells) < len(columns) or (result.sites and result.sites[-1].text and not cells[-1]):
        raise fields.cut_off("its last row is incomplete")


def _add(result: MotifFile, names: dict[tuple[str, str], str], row: dict[str, str]) -> None:
    motif, strand = row.get("motif_id", ""), row.get("strand")
    first, last = fields.whole(row.get("start"), "start"), fields.whole(row.get("stop"), "stop")
    if strand is None:  # early versions sign the motif, or give the positions backwards
        strand = "-" if first > last or motif.startswith("-") else "+"
        motif = motif.lstrip("+-")
    if strand not in ("+", "-", ".", ""):
        raise InputError(f'the strand "{strand[:40]}" is neither + nor -')
    start, end = min(first, last) - 1, max(first, last)
    key = motif, row.get("motif_alt_id", "")
    if key not in names:
        names[key] = result.add_motif(Mention(*key, end - start))
    result.add_site(
        Site(
            names[key],
            row.get("sequence_name", ""),
            start,
            end,
            "-" if strand == "-" else "+",
            fields.number(row["score"], "score") if row.get("score") else None,
            fields.probability(row["p_value"]),
            fields.probability(row.get("q_value"), "q-value"),
            fields.bases(row.get("matched_sequence", "")),
        )
    )
