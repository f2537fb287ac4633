"""Ranking sequences, or the genes that own them, by how many more sites they hold than expected."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clustering.motifs.dna import Dna, separate
from clustering.motifs.matrices import Motif
from clustering.motifs.scanning import Hits


class Abundance(NamedTuple):
    """Parallel arrays over the owners that have a site, the most abundant first."""

    owner: NDArray[np.int64]
    sites: NDArray[np.int64]  # overlapping hits count once
    expected: NDArray[np.float64]  # for the owner's length and composition
    p_value: NDArray[np.float64]  # of so many sites or more; a ranking score, not corrected


def rank_by_abundance(motif: Motif, hits: Hits, dna: Dna, owners: ArrayLike | None = None) -> Abundance:
    """`owners` numbers each sequence's gene from 0. Without it, each sequence stands alone.

    The sites found are shared out among the sequences as their lengths and GC contents predict, and each
    owner's count is set against a Poisson distribution with its share as the mean.
    """
    from scipy.special import pdtrc

    owner = np.arange(len(dna)) if owners is None else np.asarray(owners, np.int64)
    size = int(owner.max(initial=-1)) + 1
    starts = dna.offsets[hits.sequence] + hits.start
    apart = separate(starts, motif.width)
    bases = dna.sites(starts[apart], hits.reverse[apart], motif.width)
    sites_by_gc = np.bincount(((bases == 1) | (bases == 2)).sum(axis=1))

    gc, known = dna.gc_counts.T
    share = (gc + 10 * 2 * dna.composition[1]) / (known + 10)  # a very short sequence says little
    windows = np.maximum(known - motif.width + 1, 0)
    by_sequence = np.zeros(len(dna))
    for strong in np.flatnonzero(sites_by_gc):
        chances = windows * share**strong * (1 - share) ** (motif.width - strong)
        by_sequence += sites_by_gc[strong] * chances / chances.sum()

    sites = np.bincount(owner[hits.sequence[apart]], minlength=size)
    expected = np.bincount(owner, by_sequence, size).astype(np.float64)
    having = np.flatnonzero(sites)
    p_values = pdtrc(sites[having] - 1, expected[having])
    order = np.lexsort((-sites[having], p_values))
    return Abundance(having[order], sites[having[order]], expected[having[order]], p_values[order])
