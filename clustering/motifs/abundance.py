"""Ranking sequences, or the genes that own them, by how many more sites they hold than expected."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clustering.motifs.dna import Dna
from clustering.motifs.matrices import Motif
from clustering.motifs.scanning import Hits


class Abundance(NamedTuple):
    """Parallel arrays over the owners that have a site, the most abundant first."""

    owner: NDArray[np.int64]
    sites: NDArray[np.int64]  # overlapping hits count once
    expected: NDArray[np.float64]  # for the owner's length and composition
    p_value: NDArray[np.float64]  # of so many sites or more; a ranking score, not corrected


def rank_by_abundance(motif: Motif, hits: Hits, dna: Dna, owners: ArrayLike | None = None) -> Abundance:
    """`owners` numbers each sequence's gene from 0. Without it, each sequence stands alone."""
    raise NotImplementedError
