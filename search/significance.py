"""Exact tests of enrichment, and false-discovery rates."""

from collections.abc import Iterable
from math import comb

import numpy as np
from numpy.typing import ArrayLike, NDArray


def stratified_tail(observed: int, strata: Iterable[tuple[int, int, int]]) -> float:
    """The chance of at least `observed` marked draws, from urns of (size, marked, drawn) without return."""
    distribution = np.ones(1)
    for size, marked, drawn in strata:
        ways = comb(size, drawn)
        urn = [comb(marked, k) * comb(size - marked, drawn - k) / ways for k in range(min(marked, drawn) + 1)]
        distribution = np.convolve(distribution, urn)
    return min(float(distribution[observed:].sum()), 1.0)


def false_discovery_rates(p_values: ArrayLike, tests: int) -> NDArray[np.float64]:
    """Benjamini and Hochberg's adjustment. Tests beyond those given count as having p = 1."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    scaled = p[order] * tests / np.arange(1, len(p) + 1)
    rates = np.empty_like(p)
    rates[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return rates
