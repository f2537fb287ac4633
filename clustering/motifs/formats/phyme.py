"""PhyME's output. Positions are 0-based and inclusive, and run backwards on the minus strand."""

import re
from pathlib import PurePosixPath

import numpy as np

from clustering.motifs.formats import fields
from clustering.motifs.formats.records import MotifFile, Site
from clustering.motifs.matrices import Motif
from flyexpress.errors import InputError

REFERENCE = "0"


def recognizes(head: str) -> bool:
    return bool(re.search(r"^#(Motif \d+: *Score|>MOTIF_\d+)", head, re.M))


def read(lines: list[str]) -> MotifFile:
    result = MotifFile("PhyME")
    motifs: dict[str, Motif] = {}  # by number; a later run in the same file takes the number over
    announced = False
    for index, line in enumerate(lines):
        with fields.at_line(index):
            if line.startswith("#Motif"):
                announced = True
            elif line.startswith("#>"):
                result.add_motif(_motif(lines[index : index + 6]))
                motifs[_number(line.split()[0])] = result.motifs[-1]
                announced = False
    if announced or not motifs or (lines[-1].startswith("#") and "#Motif".startswith(lines[-1])):
        raise fields.cut_off("a motif has no matrix")
    for index, line in enumerate(lines):
        if line.strip() and not line.startswith("#"):
            with fields.at_line(index):
                result.add_site(_site([cell.strip() for cell in line.rstrip().split("\t")], motifs))
    if unplaced := sum(site.start is None for site in result.sites):
        result.notes.append(
            f"Unaligned sites in other species ({unplaced}) are kept with no position: PhyME's is unreliable."
        )
    return result


def _number(name: str) -> str:
    return name.replace(" ", "_").rpartition("_")[2]


def _motif(block: list[str]) -> Motif:
    title, rows = block[0][2:].split(), [line[1:].split() for line in block[1:5]]
    if len(title) < 2 or len(block) < 6 or not block[5].startswith("#<"):
        raise fields.cut_off('a matrix needs four rows and then "#<"')
    if {len(row) for row in rows} != {fields.whole(title[1], "width")}:
        raise InputError(f"each row of {title[0][:40]} needs {title[1][:40]} frequencies")
    return Motif(title[0], np.array([[fields.number(cell, "frequency") for cell in row] for row in rows]).T)


def _site(cells: list[str], motifs: dict[str, Motif]) -> Site:
    if len(cells) != 8 or cells[7] not in ("Aligned", "Not Aligned"):
        raise InputError('a site has eight fields and ends in "Aligned": the file is damaged or cut off')
    flanked, source, number, first, last, posterior, strand, aligned = cells
    if not (parts := re.fullmatch(r">?[^_]+_(\d{1,3})_(.+)", source)):
        raise InputError(f'"{source[:40]}" does not name a species number and a gene')
    if _number(number) not in motifs:
        raise InputError(f'the file has no matrix for the motif "{number[:40]}"')
    species = str(int(parts[1]))
    sequence = re.sub(r"\.(fa|fas|fasta|fna|mfa|seq|txt)$", "", PurePosixPath(parts[2]).name)
    site = Site(
        motifs[_number(number)].name,
        sequence,
        None,
        None,
        "-" if strand.startswith("-") else "+",
        fields.number(posterior, "posterior probability"),
        text=fields.bases(re.sub(r"[^A-Z]", "", flanked)),
        species=species,
    )
    if species != REFERENCE and aligned != "Aligned":
        return site
    a, b = fields.whole(first, "start"), fields.whole(last, "end")
    return site._replace(start=min(a, b), end=max(a, b) + 1, strand="-" if a > b else site.strand)
