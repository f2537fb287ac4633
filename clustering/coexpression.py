"""Co-expression through time: sets of genes that share a cluster in each of some consecutive ranges."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from clustering.means import Integers

# What stands for a cluster where a gene has none.
APART = -1  # it was seen, and is unstained, ubiquitous or unplaced
NO_IMAGE = -2

LEAST_SEEN = 2  # ranges that a gene must be seen in, and must share with its set

Path = tuple[int, ...]


@dataclass(frozen=True)
class GeneSet:
    first: int  # the column of its first range
    path: Path  # its cluster in that range and the following; NO_IMAGE where no member was seen
    genes: frozenset[int]  # rows

    @property
    def columns(self) -> range:
        return range(self.first, self.first + len(self.path))


def coexpressed_sets(clusters: Integers, *, least_genes: int, least_ranges: int, gaps: int) -> list[GeneSet]:
    """From each gene's cluster in each range, (genes, ranges), to sets: the longest first, then the largest.

    A gene may lack an image in `gaps` of a set's ranges. A set is left out if it says little more than
    a longer one: if the genes that it adds are fewer than `least_genes`, and fewer than half of its own.
    """
    ranges = clusters.shape[1]
    sets: list[GeneSet] = []
    sets_of_gene: dict[int, list[int]] = defaultdict(list)

    def is_news(found: GeneSet) -> bool:
        shared = Counter(chain.from_iterable(sets_of_gene[gene] for gene in found.genes))
        too_many = len(found.genes) - min(least_genes, len(found.genes) / 2)
        return not any(
            sets[longer].first <= found.first and found.columns.stop <= sets[longer].columns.stop
            for longer, genes in shared.items()
            if genes > too_many
        )

    for length in range(ranges, least_ranges - 1, -1):
        candidates = [
            GeneSet(first, path, frozenset(genes))
            for first in range(ranges - length + 1)
            for path, genes in _paths(clusters[:, first : first + length], gaps)
            if len(genes) >= least_genes and _has_ends(clusters[genes, first : first + length], least_genes)
        ]
        new = sorted(filter(is_news, candidates), key=lambda one: (-len(one.genes), one.first, one.path))
        for place, found in enumerate(new, len(sets)):
            for gene in found.genes:
                sets_of_gene[gene].append(place)
        sets += new
    return sets


def _has_ends(window: Integers, least_genes: int) -> bool:
    """A gap may bridge two ranges, but a set begins and ends where enough of its genes were seen."""
    return bool((window[:, [0, -1]] != NO_IMAGE).sum(axis=0).min() >= least_genes)


def _paths(window: Integers, gaps: int) -> list[tuple[Path, list[int]]]:
    """The genes by the clusters that they pass through. One with a gap joins the largest path that fits."""
    most_missing = min(gaps, window.shape[1] - LEAST_SEEN)
    (rows,) = np.nonzero((window != APART).all(axis=1) & ((window == NO_IMAGE).sum(axis=1) <= most_missing))
    alike: dict[Path, list[int]] = defaultdict(list)
    for row, own in zip(rows.tolist(), window[rows].tolist(), strict=True):
        alike[tuple(own)].append(row)

    paths: list[Path] = []
    members: list[list[int]] = []
    passing: dict[tuple[tuple[int, int], ...], set[int]] = defaultdict(set)  # by two (column, cluster)
    for path in sorted(alike, key=lambda path: (path.count(NO_IMAGE), -len(alike[path]), path)):
        # A path that fits has few gaps, so it has two of this one's first steps.
        steps = _steps(path)[: LEAST_SEEN + most_missing] if NO_IMAGE in path else []
        near = {other for pair in combinations(steps, LEAST_SEEN) for other in passing[pair]}
        fitting = [other for other in sorted(near) if _fit(path, paths[other])]
        place = max(fitting, key=lambda other: len(members[other]), default=len(paths))
        if not fitting:
            paths.append(path)
            members.append([])
        paths[place] = tuple(map(max, path, paths[place]))  # which fills the gaps
        members[place] += alike[path]
        for pair in combinations(_steps(paths[place]), LEAST_SEEN):
            passing[pair].add(place)
    return list(zip(paths, members, strict=True))


def _steps(path: Path) -> list[tuple[int, int]]:
    return [step for step in enumerate(path) if step[1] != NO_IMAGE]


def _fit(one: Path, other: Path) -> bool:
    return all(ours == theirs or NO_IMAGE in (ours, theirs) for ours, theirs in zip(one, other, strict=True))
