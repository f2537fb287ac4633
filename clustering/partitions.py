"""From the genes' profiles to their clusters in one period."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clustering import mstcut
from clustering.dendrogram import leaves
from clustering.means import Floats, Integers
from clustering.spaces import drawn_together

UNPLACED = -1


@dataclass(frozen=True)
class Partition:
    cuts: list[mstcut.Cut]
    parts: Integers  # each gene's, from 0
    merits: NDArray[np.float64]  # of each K, from 1

    @property
    def k(self) -> int:
        return len(self.cuts) + 1

    @property
    def proposed_k(self) -> int:
        return int(self.merits.argmax()) + 1


def partition(points: Floats, *, k: int | None = None, least: int) -> Partition:
    """MSTCUT of points at unit length, into K parts or else the proposed number.

    There are fewer parts where no further cut would leave `least` genes on each side.
    """
    cuts = mstcut.greedy_cuts(mstcut.spanning_tree(drawn_together(points)), points, mstcut.MOST_K - 1, least)
    merits = mstcut.merits(cuts, len(points))
    made = cuts[: merits.argmax() if k is None else k - 1]
    return Partition(made, mstcut.parts_after(made, len(points)), merits)


def combine(partitions: Sequence[Partition], least: int) -> Integers:
    """Each gene's cluster, from 0: the genes that every partition keeps together, in the first one's order.

    A gene with too few such companions is UNPLACED.
    """
    places = np.column_stack(
        [np.argsort(leaves(cut.part for cut in each.cuts))[each.parts] for each in partitions]
    )
    _, cells, sizes = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    kept = sizes >= least
    return np.where(kept, np.cumsum(kept) - 1, UNPLACED)[cells.ravel()]


def likenesses(profiles: Floats) -> NDArray[np.float64]:
    """Each of two or more unit vectors' mean cosine with the others."""
    total = profiles.sum(axis=0, dtype=np.float64)
    return (profiles @ total - np.einsum("ij,ij->i", profiles, profiles)) / (len(profiles) - 1)
