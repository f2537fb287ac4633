"""The transcription factor behind a known motif, under the name that biologists use today."""

import re
from collections.abc import Collection

from django.db.models import CharField, Func, Q, QuerySet, Value
from django.db.models.functions import Lower

from clustering.motifs.models import Motif, Resemblance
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


def with_factor(motifs: QuerySet[Motif], text: str) -> QuerySet[Motif]:
    """The motifs with the text in their names or of the gene that it names, and those that resemble them."""
    spellings = {text.casefold()}
    today = RENAMED.get(text, text).casefold()
    spellings |= {old.casefold() for old, new in RENAMED.items() if new.casefold() == today}
    if (gene := resolve([text])[0].gene) and gene.fbgn:
        spellings |= set(gene.names.values_list("key", flat=True))
    stem = Lower(Func("factor", Value("_"), Value(1), function="split_part", output_field=CharField()))
    found = Motif.objects.alias(stem=stem).filter(Q(name__icontains=text) | Q(stem__in=spellings))
    near = Resemblance.objects.filter(known__in=found, significant=True)
    return motifs.filter(Q(pk__in=found) | Q(pk__in=near.values("motif")))


def _written(motif: Motif) -> list[str]:
    return re.sub(r"^(FBgn\d{7})_\d+$", r"\1", motif.factor or motif.name).split("::")
