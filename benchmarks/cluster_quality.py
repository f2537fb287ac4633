"""Term agreement within clusters: MSTCUT beside other methods, on the same genes and at equal K.

A gene's agreement is the mean Jaccard index between its spatial terms and those of each other gene in its
cluster, or 0 if no other has terms. Clustering sees pixels only. MSTCUT's constants were tuned on the genes
of folds 0 to 2, so the figure to go by is that of folds 3 and 4.
"""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import AgglomerativeClustering, KMeans, SpectralClustering

from benchmarks.cluster_data import Genes, genes_by_range
from benchmarks.imaging_data import embryos_folder
from clustering import mstcut
from clustering.means import Floats, Integers
from clustering.partitions import UNPLACED, combine, partition
from clustering.spaces import pattern_points

LEAST = 3
KS = (5, 10, 20, None)  # None is the K that MSTCUT proposes in each range
FIRST_JUDGED_FOLD = 3
SEEDS = 5  # of the methods that draw random numbers, whose figures are means

Method = Callable[[Genes, int, int], Integers]  # from the genes, K and a seed to each gene's cluster


def _plain_mstcut(points: Floats, k: int) -> Integers:
    return mstcut.parts_after(
        mstcut.greedy_cuts(mstcut.spanning_tree(points), points, k - 1, LEAST), len(points)
    )


def _others(name: str, points: Callable[[Genes], Floats]) -> dict[str, Method]:
    return {
        f"k-means{name}": lambda genes, k, seed: KMeans(k, n_init=10, random_state=seed).fit_predict(
            points(genes)
        ),
        f"Ward{name}": lambda genes, k, _: AgglomerativeClustering(k).fit_predict(points(genes)),
        f"spectral{name}": lambda genes, k, seed: SpectralClustering(
            k, affinity="nearest_neighbors", random_state=seed
        ).fit_predict(points(genes)),
        f"single linkage{name}": lambda genes, k, _: AgglomerativeClustering(k, linkage="single").fit_predict(
            points(genes)
        ),
    }


def _points(genes: Genes) -> Floats:
    return pattern_points(genes.profiles)


METHODS: dict[str, Method] = {
    "MSTCUT": lambda genes, k, _: partition(_points(genes), k=k, least=LEAST).parts,
    **_others("", _points),
    "random": lambda genes, k, seed: np.random.default_rng(seed).permutation(len(genes.terms)) % k,
    **_others(", uncentred", lambda genes: genes.profiles),
    "MSTCUT, unsmoothed": lambda genes, k, _: _plain_mstcut(_points(genes), k),
    "MSTCUT, unsmoothed, uncentred": lambda genes, k, _: _plain_mstcut(genes.profiles, k),
    "MSTCUT on blobs": lambda genes, k, _: partition(pattern_points(genes.blobs), k=k, least=LEAST).parts,
    "MSTCUT on images": lambda genes, k, _: partition(genes.image_points, k=k, least=LEAST).parts,
}


def agreements(terms: Sequence[set[str]], clusters: Integers) -> NDArray[np.float64]:
    """For each gene that has terms."""
    vocabulary = sorted(set().union(*terms))
    marks = np.array([[term in own for term in vocabulary] for own in terms if own], float)
    labels = clusters[[bool(own) for own in terms]]
    shared = marks @ marks.T
    jaccard = shared / (marks.sum(axis=1) + marks.sum(axis=1)[:, None] - shared)
    together = (labels[:, None] == labels) & ~np.eye(len(labels), dtype=bool)
    return (jaccard * together).sum(axis=1) / np.maximum(together.sum(axis=1), 1)


def judge(
    name: str, ranges: Sequence[Genes], proposed: Sequence[int]
) -> tuple[NDArray[np.float64], Integers]:
    """(KS, genes with terms), and the clusters' sizes at the proposed K."""
    seeds = range(SEEDS if name.startswith(("k-means", "spectral", "random")) else 1)
    scores = []
    for k in KS:
        found = [
            [METHODS[name](genes, k or own, seed) for seed in seeds]
            for genes, own in zip(ranges, proposed, strict=True)
        ]
        means = [
            np.mean([agreements(genes.terms, one) for one in tries], axis=0)
            for genes, tries in zip(ranges, found, strict=True)
        ]
        scores.append(np.concatenate(means))
    return np.array(scores), np.concatenate([np.bincount(tries[0]) for tries in found])


def combination(ranges: Sequence[Genes], judged: NDArray[np.bool_]) -> None:
    """The paper's combination leaves some genes out, so it is judged on those that it places."""
    both, alone, finer, placed, count = [], [], [], [], 0
    for genes in ranges:
        trees = [partition(points, least=LEAST) for points in (_points(genes), genes.image_points)]
        clusters = combine(trees, LEAST)
        count += clusters.max() + 1
        both.append(agreements(genes.terms, clusters))
        alone.append(agreements(genes.terms, trees[0].parts))
        finer.append(
            agreements(genes.terms, partition(_points(genes), k=clusters.max() + 1, least=LEAST).parts)
        )
        placed.append(clusters[[bool(own) for own in genes.terms]] != UNPLACED)
    counted = judged & np.concatenate(placed)
    share = counted.sum() / judged.sum()
    print(f"\nPatterns and images combined: {count} clusters, which place {share:.0%} of the judged genes.")
    for name, scores in (
        ("combined", both),
        ("patterns alone", alone),
        ("patterns alone, in as many clusters", finer),
    ):
        print(f"  {name}: {np.concatenate(scores)[counted].mean():.3f}")


def main() -> None:
    warnings.filterwarnings("ignore", "Graph is not fully connected")
    ranges = list(genes_by_range(embryos_folder(__doc__)))
    proposed = [partition(_points(genes), least=LEAST).k for genes in ranges]
    for genes, k in zip(ranges, proposed, strict=True):
        print(f"Range {genes.stage_range}: {len(genes.terms)} patterned genes, proposed K = {k}")
    judged = (
        np.concatenate([genes.folds[[bool(own) for own in genes.terms]] for genes in ranges])
        >= FIRST_JUDGED_FOLD
    )
    print(f"Genes with terms, counted once a range: {judged.sum()} judged, {(~judged).sum()} tuned on.\n")
    heads = "".join(f"{f'K={k}' if k else 'proposed':>9}" for k in KS)
    print(f"{'Folds 3 and 4':30}{heads}     mean  less MSTCUT's (SE)  folds 0-2  sizes: least, median, most")
    ours = None
    for name in METHODS:
        scores, sizes = judge(name, ranges, proposed)
        means = scores.mean(axis=0)
        ours = means if ours is None else ours
        gaps = (means - ours)[judged]
        cells = "".join(f"{score:9.3f}" for score in [*scores[:, judged].mean(axis=1), means[judged].mean()])
        print(
            f"{name:30}{cells}    {gaps.mean():+.3f} ({gaps.std() / len(gaps) ** 0.5:.3f})"
            f"  {means[~judged].mean():11.3f}  {sizes.min()}, {np.median(sizes):.0f}, {sizes.max()}",
            flush=True,
        )
    combination(ranges, judged)


if __name__ == "__main__":
    main()
