"""Which known motifs a set of genes has more often than chance allows."""

from collections.abc import Sequence
from typing import NamedTuple

from clustering.motifs.genesets import Orthologs
from clustering.motifs.matrices import Motif


class Enriched(NamedTuple):
    index: int  # type: ignore[assignment]
    known: Motif
    genes: int  # in the set that have a site
    expected: float
    species: int  # the least number of species in which a gene must have a site to count
    p_value: float  # for this motif alone
    corrected: float  # for all the motifs tried


def known_enrichment(
    known: Sequence[Motif], genes: Sequence[Orthologs], pool: Sequence[Orthologs] = (), *, seed: int = 0
) -> list[Enriched]:
    """A row for every known motif, the most enriched first. `index` is the place in `known`.

    The background is that of `discovery.discover`.
    """
    raise NotImplementedError
