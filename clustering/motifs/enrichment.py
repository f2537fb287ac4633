"""Which known motifs a set of genes has more often than chance allows."""

from collections.abc import Sequence
from typing import NamedTuple

from clustering.motifs.genesets import Orthologs
from clustering.motifs.matrices import Motif
from clustering.motifs.scanning import scan
from clustering.motifs.study import Study


class Enriched(NamedTuple):
    index: int  # type: ignore[assignment]
    known: Motif
    genes: int  # in the set that have a site
    expected: float
    species: int  # the least number of species in which a gene must have a site to count
    p_value: float  # for this motif alone
    corrected: float  # for all the motifs tried
    copies: int = 1  # the least number of sites in each of those species


def known_enrichment(
    known: Sequence[Motif], genes: Sequence[Orthologs], pool: Sequence[Orthologs] = (), *, seed: int = 0
) -> list[Enriched]:
    """A row for every known motif, the most enriched first. `index` is the place in `known`.

    The background is that of `discovery.discover`. Imitations cannot judge a simple repeat: its p is 1.
    """
    study = Study.of(genes, pool, seed)
    dna = study.genes.dna
    rows = []
    for index, (motif, hits) in enumerate(zip(known, scan(known, dna), strict=True)):
        candidate = study.candidate(dna.offsets[hits.sequence] + hits.start, motif.width)
        level, count, expected, p_value = study.test(candidate)
        if not study.can_judge(motif.common_bases):
            p_value = 1
        corrected = min(p_value * len(known), 1)
        rows.append(Enriched(index, motif, count, expected, level.species, p_value, corrected, level.copies))
    return sorted(rows, key=lambda row: row.p_value)
