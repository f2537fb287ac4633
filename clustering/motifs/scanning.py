"""Finding every site of many motifs in many sequences, on both strands."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.dna import Dna
from clustering.motifs.matching import Matcher
from clustering.motifs.matrices import Motif
from clustering.motifs.thresholds import ScoreDistribution
from flyexpress.catalog.threads import THREADS, batches

P_VALUE = 1e-4
INDEX_FROM = 6  # motifs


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
    motifs = list(motifs)
    shares = dna.composition if background is None else background
    matcher = Matcher(dna.bases, indexed=len(motifs) >= INDEX_FROM)

    def hits(motif: Motif) -> Hits:
        scores = ScoreDistribution(motif, shares)
        starts, reverse, score = matcher.find(scores.log_odds, scores.threshold(p_value))
        losses = scores.losses[np.arange(motif.width), dna.sites(starts, reverse, motif.width)].sum(axis=1)
        sequence = dna.sequence_at(starts)
        return Hits(
            sequence.astype(np.int32),
            (starts - dna.offsets[sequence]).astype(np.int32),
            reverse,
            score.astype(np.float32),
            scores.p_values[losses],
        )

    with ThreadPoolExecutor(THREADS) as pool:
        for batch in batches(motifs, 8 * THREADS):
            yield from pool.map(hits, batch)
