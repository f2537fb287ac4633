"""Finding every site of many motifs in many sequences, on both strands."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.dna import Dna
from clustering.motifs.matrices import Motif

P_VALUE = 1e-4


class Hits(NamedTuple):
    """One motif's sites as parallel arrays, ordered by sequence, then start, then strand."""

    sequence: NDArray[np.int32]  # index into the Dna
    start: NDArray[np.int32]  # 0-based, on the forward strand, gaps not counted; the end is start + width
    reverse: NDArray[np.bool_]  # on the minus strand
    score: NDArray[np.float32]  # bits
    p_value: NDArray[np.float64]


def scan(
    motifs: Iterable[Motif],
    dna: Dna,
    *,
    p_value: float = P_VALUE,
    background: NDArray[np.float64] | None = None,
) -> Iterator[Hits]:
    """Each motif's hits in turn. The background is the sequences' own composition unless given.

    A motif too short to reach the p-value gives its best word's sites, each with its true p-value.
    """
    raise NotImplementedError
