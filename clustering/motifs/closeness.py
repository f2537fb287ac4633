"""Whether the genes that a motif retrieves are more like a cluster's own than random genes are.

Peng et al. 2007 compare them by eye. Here each gene outside the cluster gets a closeness to it, and the
retrieved genes' mean is set against that of as many genes drawn at random.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PERMUTATIONS = 9_999
FEWEST = 3  # retrieved genes, and genes that were not retrieved

Vectors = tuple[NDArray[np.int64], NDArray[np.floating]]  # one range's genes, and a unit vector for each


class Outcome(NamedTuple):
    observed: float
    expected: float
    p_value: float
    draws: NDArray[np.float64]  # each random group's mean


def closeness(ranges: Iterable[Vectors], own: Collection[int], others: Collection[int]) -> dict[int, float]:
    """Each of the `others`' mean cosine to the `own` genes, less what is usual, over the ranges that it has.

    Cosines run higher in some ranges than in others. Taking off each range's mean keeps a gene from
    seeming close only for the ranges that it was imaged in.
    """
    found = defaultdict(list)
    for genes, vectors in ranges:
        inside = np.isin(genes, list(own))
        outside = np.isin(genes, list(others)) & ~inside
        if inside.any() and outside.any():
            cosines = vectors[outside] @ vectors[inside].mean(axis=0)
            for gene, value in zip(genes[outside].tolist(), (cosines - cosines.mean()).tolist(), strict=True):
                found[gene].append(value)
    return {gene: sum(values) / len(values) for gene, values in sorted(found.items())}


def permutation_test(
    values: Mapping[int, float], retrieved: Sequence[int], *, seed: int = 0
) -> Outcome | None:
    """One-sided, and never 0: the observed group counts as one of the draws. None with too few genes."""
    if min(len(retrieved), len(values) - len(retrieved)) < FEWEST:
        return None
    everyone = np.fromiter(values.values(), float)
    observed = float(np.mean([values[gene] for gene in retrieved]))
    draws = everyone[_groups(len(everyone), len(retrieved), np.random.default_rng(seed))].mean(axis=0)
    as_close = int((draws >= observed - 1e-9).sum())  # a tie must count, however its sum was rounded
    return Outcome(observed, float(everyone.mean()), (as_close + 1) / (PERMUTATIONS + 1), draws)


def _groups(among: int, size: int, rng: np.random.Generator) -> NDArray[np.int32]:
    """(size, PERMUTATIONS): draws without replacement, all at once, by Floyd's algorithm."""
    groups = np.empty((size, PERMUTATIONS), np.int32)
    for done, last in enumerate(range(among - size, among)):
        drawn = rng.integers(0, last, PERMUTATIONS, np.int32, endpoint=True)
        groups[done] = np.where((groups[:done] == drawn).any(axis=0), last, drawn)
    return groups


def term_vectors(pairs: Iterable[tuple[int, int]]) -> Vectors:
    """From (gene, term) pairs, each gene's terms as a unit vector."""
    table = np.array(sorted(set(pairs)), np.int64).reshape(-1, 2)
    (genes, rows), (terms, columns) = (np.unique(column, return_inverse=True) for column in table.T)
    vectors = np.zeros((len(genes), len(terms)), np.float32)
    vectors[rows, columns] = 1
    return genes, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
