"""Gaussian mixtures on a line or a plane, many at once, each choosing its number of components.

A component is held as its moments: the weighted sums of 1, x, y, x², xy and y² over its points. Then an
EM step is two matrix products, and merging two components is an addition. Fitting starts with too many
components, merges the most alike pair again and again, and keeps the mixture with the best BIC.

Neighbouring points are pooled into cells, which keep their exact moments and share one responsibility.
Every mixture has the same number of cells and its own matrix products, so it comes out the same
whatever is fitted beside it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

MOMENTS = 7  # the six above, and the weighted sum of the points' marks
CHUNK = 32  # mixtures whose responsibilities fit in the processor's cache together
LEAST_LOG_DENSITY = -60.0  # keeps float32 clear of zero and of slow subnormal numbers
LEAST_MASS = 1e-12


@dataclass(frozen=True)
class Recipe:
    """How a family of mixtures is fitted."""

    most: int  # components in the result
    seeds: int  # components at the start
    cells: int
    added_variance: float  # on each axis; keeps a component from collapsing onto a row of points
    samples_per_weight: float  # for BIC: how many observations a weight of 1 stands for
    steps: tuple[int, int, int]  # of EM: from the seeds, after each merge, and on the chosen mixture
    seed_aspect: float = 1.0  # how much taller than wide the first components are


@dataclass(frozen=True)
class Mixture:
    """On a line, y is 0 throughout."""

    masses: Floats  # (k,): they sum to the points' weights
    means: Floats  # (k, 2)
    covariances: Floats  # (k, 3): xx, xy and yy
    marks: Floats  # (k,): the weighted mean mark of each component's points


def fit_mixtures(points: Floats, weights: Floats, marks: Floats, recipe: Recipe) -> list[Mixture]:
    """Fit a mixture to each row of (n, p) weights on the same (p, 1) or (p, 2) points.

    Cells are aligned runs of 1, 2, 4… points, so list the points with neighbours together. Keep them
    within some hundred standard deviations of the origin, for the sake of float32. Every row needs some
    weight. The (n, p) marks take no part in the fit, and are averaged over each component.
    """
    if not len(weights):
        return []
    dimensions = points.shape[1]
    x, y = points[:, 0], points[:, 1] if dimensions == 2 else np.zeros(len(points))
    terms = np.array([np.ones_like(x), x, y, x * x, x * y, y * y, np.zeros_like(x)], np.float32)
    pooled = np.stack([_pool(terms, *row, recipe.cells) for row in zip(weights, marks, strict=True)])
    cells = _Cells.of(pooled, recipe.added_variance)

    totals = pooled[:, 0].sum(axis=1)
    samples = np.maximum(totals * recipe.samples_per_weight, np.e)  # below e the penalty would fall again
    parameters = (dimensions + 1) * (dimensions + 2) / 2
    chosen = _choose(cells, parameters / 2 * np.log(samples) / samples, recipe)

    mixtures: dict[int, Mixture] = {}
    for size in {len(moments) for moments in chosen}:
        rows = [row for row, moments in enumerate(chosen) if len(moments) == size]
        moments, _ = cells.take(rows).improve(np.stack([chosen[row] for row in rows]), recipe.steps[2])
        _, *shape, mark = _gaussians(moments, recipe.added_variance)
        masses = moments[..., 0] * totals[rows, None]
        described = masses, np.stack(shape[:2], axis=-1), np.stack(shape[2:], axis=-1), mark
        mixtures |= {row: Mixture(*arrays) for row, *arrays in zip(rows, *described, strict=True)}
    return [mixtures[row] for row in range(len(weights))]


def _pool(terms: Floats, weights: Floats, marks: Floats, most: int) -> Floats:
    """The moments of the smallest cells of which at most `most` have weight, as (MOMENTS, most)."""
    present = np.flatnonzero(weights)
    apart = present[1:] ^ present[:-1]  # two points share an aligned run of any length above this
    run = 1
    while np.count_nonzero(apart >= run) >= most:
        run *= 2
    starts = np.concatenate([[0], np.flatnonzero(apart >= run) + 1])
    moments = terms.take(present, axis=1)
    moments[-1] = marks[present]
    pooled = np.zeros((MOMENTS, most), np.float32)
    pooled[:, : len(starts)] = np.add.reduceat(moments * weights[present], starts, axis=1)
    return pooled


@dataclass(frozen=True)
class _Cells:
    """The data of n mixtures."""

    shares: Floats  # (n, cells): each row sums to 1, and ends in zeros if it needs fewer cells
    terms: Floats  # (n, 6, cells): each cell's mean of 1, x, y, x², xy and y²
    moments: Floats  # (n, cells, MOMENTS), for a total weight of 1
    added_variance: float

    @classmethod
    def of(cls, pooled: Floats, added_variance: float) -> "_Cells":
        moments = pooled / pooled[:, :1].sum(axis=2, keepdims=True)
        terms = moments[:, :-1] / np.maximum(moments[:, :1], LEAST_MASS)
        return cls(moments[:, 0].copy(), terms, moments.transpose(0, 2, 1).copy(), added_variance)

    def take(self, rows: list[int] | NDArray[np.bool_]) -> "_Cells":
        return _Cells(self.shares[rows], self.terms[rows], self.moments[rows], self.added_variance)

    def seed(self, count: int, aspect: float) -> Floats:
        """(n, count, MOMENTS): parts around cells that are heavy and far from those picked before."""
        x, y = self.terms[:, 1].copy(), self.terms[:, 2] / np.float32(aspect)
        rows = np.arange(len(x))[:, None]
        nearest, owner = np.full_like(x, 1e12), np.zeros(x.shape, np.int8)
        for index in range(count):
            pick = rows, (nearest * self.shares).argmax(axis=1, keepdims=True)
            distance = (x - x[pick]) ** 2 + (y - y[pick]) ** 2
            owner = np.maximum(owner, (distance < nearest) * np.int8(index))
            nearest = np.minimum(nearest, distance)
        return (owner[:, None] == np.arange(count, dtype=np.int8)[:, None]).astype(np.float32) @ self.moments

    def improve(self, moments: Floats, steps: int) -> tuple[Floats, Floats]:
        """(n, k, MOMENTS) after some EM steps, and each mean log-likelihood before the last of them."""
        moments, totals = np.array(moments), np.empty_like(self.shares)
        for _ in range(steps):
            coefficients = _log_density(moments, self.added_variance)
            for start in range(0, len(moments), CHUNK):
                rows = slice(start, start + CHUNK)
                densities = coefficients[rows] @ self.terms[rows]
                np.exp(np.maximum(densities, LEAST_LOG_DENSITY, out=densities), out=densities)
                densities /= densities.sum(axis=1, out=totals[rows])[:, None]
                np.matmul(densities, self.moments[rows], out=moments[rows])
        return moments, (np.log(totals) * self.shares).sum(axis=1)


def _choose(cells: _Cells, penalties: Floats, recipe: Recipe) -> list[Floats]:
    """The moments of each row's best mixture, given the log-likelihood that a component must earn."""
    moments, _ = cells.improve(cells.seed(recipe.seeds, recipe.seed_aspect), recipe.steps[0])
    while moments.shape[1] > recipe.most:
        moments = _merge(moments, recipe.added_variance)
    chosen, best = list(moments), np.full(len(moments), -np.inf)
    for size in range(recipe.most, 0, -1):
        moments, likelihoods = cells.improve(moments, recipe.steps[1])
        scores = likelihoods - size * penalties
        for row in np.flatnonzero(scores > best):
            chosen[row], best[row] = moments[row], scores[row]
        if size > 1:
            moments = _merge(moments, recipe.added_variance)
    return chosen


def _merge(moments: Floats, added_variance: float) -> Floats:
    """Join the pair in each mixture whose union adds the least entropy."""

    def entropy(parts: Floats) -> Floats:
        mass, _, _, xx, xy, yy, _ = _gaussians(parts, added_variance)
        return mass * np.log(xx * yy - xy * xy)

    rows, (firsts, seconds) = np.arange(len(moments)), _pairs(moments.shape[1])
    unions, own = moments[:, firsts] + moments[:, seconds], entropy(moments)
    pairs = (entropy(unions) - own[:, firsts] - own[:, seconds]).argmin(axis=1)
    merged = moments.copy()
    merged[rows, firsts[pairs]] = unions[rows, pairs]
    merged[rows, seconds[pairs]] = moments[:, -1]
    return merged[:, :-1]


@cache
def _pairs(count: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(count, 1)


def _gaussians(moments: Floats, added_variance: float) -> tuple[Floats, ...]:
    """Mass, mean x and y, covariance xx, xy and yy, and mean mark, each (n, k)."""
    sums = np.ascontiguousarray(moments.transpose(2, 0, 1))
    mass = np.maximum(sums[0], LEAST_MASS)
    x, y, xx, xy, yy, mark = sums[1:] / mass
    return mass, x, y, xx - x * x + added_variance, xy - x * y, yy - y * y + added_variance, mark


def _log_density(moments: Floats, added_variance: float) -> Floats:
    """(n, k, 6): each component's log of mass times density, as a polynomial in the cells' terms."""
    mass, x, y, xx, xy, yy, _ = _gaussians(moments, added_variance)
    determinant = xx * yy - xy * xy
    along_x, along_y = (yy * x - xy * y) / determinant, (xx * y - xy * x) / determinant
    constant = np.log(mass / (2 * np.pi * np.sqrt(determinant))) - (along_x * x + along_y * y) / 2
    squares = yy / (-2 * determinant), xy / determinant, xx / (-2 * determinant)
    return np.array([constant, along_x, along_y, *squares]).transpose(1, 2, 0).copy()
