"""MSTCUT (Peng et al. 2007): a Euclidean minimum spanning tree, parted by greedy cuts.

The paper asks for parts that are tight inside and far apart, and gives no score. Ours is Ward's: a cut that
leaves a and b points, with means that lie d apart, gains d²·ab/(a+b). That is both what the sum of squares
within the parts loses and what the sum of squares between them wins.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clustering.means import Floats, Integers

MOST_K = 200
LEAST_GAIN = 1e-9  # copies of one point are never parted


@dataclass(frozen=True)
class Cut:
    """The nth cut, from 1, takes `points` out of `part` and makes them part n."""

    part: int
    points: Integers
    gain: float


def spanning_tree(points: Floats) -> Integers:
    """Each point's parent in the exact minimum spanning tree. The first point is the root, with -1.

    Prim's algorithm, which needs one row of distances at a time, so memory grows only with the points.
    """
    count = len(points)
    parents = np.full(count, -1, np.int64)
    if count < 2:
        return parents
    # The points outside the tree are kept in the first `left` rows of these.
    outside = np.asarray(points - points.mean(axis=0), np.float32, order="F")
    names, nearest = np.arange(count), np.zeros(count, np.int64)
    halves = np.einsum("ij,ij->i", outside, outside) / 2  # like the distances: half of the square
    distances = np.full(count, np.inf, np.float32)
    place = 0
    for left in range(count - 1, 0, -1):
        point, name, half = outside[place].copy(), names[place], halves[place]
        for column in (outside, names, nearest, halves, distances):
            column[place] = column[left]
        offered = halves[:left] - outside[:left] @ point
        offered += half
        (closer,) = (offered < distances[:left]).nonzero()
        distances[closer], nearest[closer] = offered[closer], name
        place = int(distances[:left].argmin())
        parents[names[place]] = nearest[place]
    return parents


def greedy_cuts(parents: Integers, points: Floats, most: int, least: int = 1) -> list[Cut]:
    """Up to `most` cuts, each the best of all that are left, none leaving fewer than `least` points."""
    order, ends = _preorder(parents)
    ordered = np.asarray(points[order], np.float64)
    waiting: list[tuple[float, int, Integers, Integers]] = []

    def offer(part: int, places: Integers) -> None:
        """In preorder, what hangs below an edge is one slice of its part, and sums to one difference."""
        size = len(places)
        if size < 2 * least:
            return
        sums = np.zeros((size + 1, ordered.shape[1]))
        centred = ordered[places]
        np.cumsum(centred - centred.mean(axis=0), axis=0, out=sums[1:])
        stops = np.searchsorted(places, ends[places])
        below = stops - np.arange(size)
        (starts,) = np.nonzero((below >= least) & (size - below >= least))
        totals = sums[stops[starts]] - sums[starts]
        gains = np.einsum("ij,ij->i", totals, totals) * size / (below * (size - below))[starts]
        if gains.max(initial=0) > LEAST_GAIN:
            start = starts[gains.argmax()]
            taken = slice(start, stops[start])
            heapq.heappush(waiting, (-float(gains.max()), part, places[taken], np.delete(places, taken)))

    offer(0, np.arange(len(order)))
    cuts: list[Cut] = []
    while waiting and len(cuts) < most:
        loss, part, taken, kept = heapq.heappop(waiting)
        cuts.append(Cut(part, order[taken], -loss))
        offer(part, kept)
        offer(len(cuts), taken)
    return cuts


def _preorder(parents: Integers) -> tuple[Integers, Integers]:
    """The points in depth-first order and, for each place in it, where that point's subtree ends."""
    above = parents.tolist()
    children: list[list[int]] = [[] for _ in above]
    stack: list[int] = []
    for point, parent in enumerate(above):
        (stack if parent < 0 else children[parent]).append(point)
    order = []
    while stack:
        order.append(stack.pop())
        stack += children[order[-1]]
    sizes = [1] * len(above)
    for point in order[:0:-1]:
        sizes[above[point]] += sizes[point]
    places = np.array(order, np.int64)
    return places, np.arange(len(order)) + np.array(sizes, np.int64)[places]


def parts_after(cuts: Sequence[Cut], count: int) -> Integers:
    """Each of `count` points' part, from 0."""
    parts = np.zeros(count, np.int64)
    for number, cut in enumerate(cuts, 1):
        parts[cut.points] = number
    return parts


def merits(cuts: Sequence[Cut], count: int) -> NDArray[np.float64]:
    """For K from 1: the cuts' gains, less ½ ln n for each, as in BIC. The best K is the one to propose.

    For points at unit length, where taking out one unrelated point gains about 1.
    """
    price = math.log(max(count, 1)) / 2
    return np.cumsum([0.0, *(cut.gain - price for cut in cuts)])
