"""The transcription factor behind a known motif, under the name that biologists use today."""

import re
from collections.abc import Collection

from clustering.motifs.models import Motif
from flyexpress.catalog.resolver import resolve
from flyexpress.catalog.spelling import is_identifier

# The databases still use this factor's first name, which few know, even on a site with no gene table.
RENAMED = {"vfl": "Zelda", "zld": "Zelda", "FBgn0259789": "Zelda"}


def factor_names(motifs: Collection[Motif]) -> dict[int, str]:
    """By motif's id: `Zelda` for JASPAR's `vfl`, and `Twist` for FlyFactorSurvey's `FBgn0003900_2`."""
    written = {motif.pk: _written(motif) for motif in motifs}
    parts = list({part for names in written.values() for part in names} - RENAMED.keys())
    names = dict(RENAMED)
    for found in resolve(parts, None) if parts else ():
        if found.gene and found.gene.fbgn:
            full = found.gene.name
            # A long name describes the protein, and its symbol is what people say.
            short = full and len(full) <= 16 and not full.startswith("uncharacterized")
            names[found.query] = f"{full[0].upper()}{full[1:]}" if short else found.gene.symbol
    stems = {motif.pk: motif.name.partition("_")[0] for motif in motifs}
    return {
        pk: "::".join(names.get(part, stems[pk] if is_identifier(part) else part) for part in parts)
        for pk, parts in written.items()
    }


def _written(motif: Motif) -> list[str]:
    return re.sub(r"^(FBgn\d{7})_\d+$", r"\1", motif.factor or motif.name).split("::")
