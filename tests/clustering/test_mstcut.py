from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score

from clustering.dendrogram import forks, leaves
from clustering.mstcut import greedy_cuts, parts_after, spanning_tree
from clustering.partitions import UNPLACED, combine, likenesses, partition
from search.wavelet_profiles import unit_length

seeds = st.integers(0, 10**6)


def cloud(seed, count, size=3):
    return np.random.default_rng(seed).normal(size=(count, size)).astype(np.float32)


def groups(sizes, seed=0, noise=0.05):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = unit_length(random.normal(size=(len(sizes), 64)))
    return unit_length(centres[labels] + random.normal(scale=noise, size=(len(labels), 64))), labels


def parts_without(parents, removed):
    kept = [point for point in range(1, len(parents)) if point not in removed]
    edges = coo_array((np.ones(len(kept)), (np.array(kept, int), parents[kept])), (len(parents),) * 2)
    return connected_components(edges, directed=False)[1]


def squares_within(points, parts):
    """From the distances between all pairs, with no mean."""
    members = [points[parts == part].astype(float) for part in set(parts)]
    return sum(pdist(each, "sqeuclidean").sum() / len(each) for each in members)


@given(seeds, st.integers(2, 60), st.integers(2, 30))
def test_the_tree_is_as_short_as_scipys(seed, count, size):
    points = cloud(seed, count, size) + 100
    parents = spanning_tree(points)
    assert parents[0] == -1
    assert len(set(parts_without(parents, ()))) == 1
    length = np.linalg.norm(points[1:] - points[parents[1:]], axis=1).sum()
    assert length == pytest.approx(minimum_spanning_tree(cdist(points, points)).sum(), rel=1e-4)


@given(seeds, st.integers(2, 11), st.integers(1, 3))
def test_each_cut_is_the_best_that_brute_force_finds(seed, count, least):
    points = cloud(seed, count)
    parents = spanning_tree(points)
    cuts, removed = greedy_cuts(parents, points, count, least), set()
    for number in range(1, count + 1):
        tried = {edge: parts_without(parents, removed | {edge}) for edge in set(range(1, count)) - removed}
        allowed = [edge for edge, parts in tried.items() if np.bincount(parts).min() >= least]
        if not allowed:
            assert len(cuts) == number - 1
            return
        best = min(allowed, key=lambda edge: squares_within(points, tried[edge]))
        gain = squares_within(points, parts_without(parents, removed)) - squares_within(points, tried[best])
        assert cuts[number - 1].gain == pytest.approx(gain, rel=1e-4)
        ours = parts_after(cuts[:number], count)
        assert np.array_equal(ours[:, None] == ours, tried[best][:, None] == tried[best])
        removed.add(best)


def test_greedy_cuts_come_close_to_the_best_of_all_sets_of_cuts():
    shares = []
    for seed in range(25):
        points = cloud(seed, 9)
        parents = spanning_tree(points)
        least = min(
            squares_within(points, parts_without(parents, edges)) for edges in combinations(range(1, 9), 3)
        )
        gained = sum(cut.gain for cut in greedy_cuts(parents, points, 3))
        shares.append(gained / (squares_within(points, np.zeros(9, int)) - least))
    assert 0.85 < min(shares) <= max(shares) < 1.0001
    assert np.mean(shares) > 0.98


def test_it_parts_two_groups_where_the_longest_edge_leads_to_an_outlier():
    points = np.array([*np.arange(10) / 10, *(3 + np.arange(10) / 10), 8], np.float32)[:, None]
    (cut,) = greedy_cuts(spanning_tree(points), points, 1)
    assert sorted(cut.points) == list(range(10, 21))


@pytest.mark.parametrize("sizes", [[40], [3, 3], [4] * 5, [200, 30, 8, 8], [12] * 40])
def test_the_proposed_k_is_the_number_of_groups(sizes):
    points, labels = groups(sizes)
    found = partition(points, least=3)
    assert found.k == found.proposed_k == len(sizes)
    assert adjusted_rand_score(labels, found.parts) == 1


def test_a_given_k_is_met_as_far_as_the_least_size_allows():
    points, _ = groups([20, 20, 20])
    found = partition(points, k=5, least=3)
    assert (len(set(found.parts)), found.proposed_k) == (5, 3)
    assert sorted(np.bincount(partition(points, k=50, least=11).parts)) == [20, 20, 20]


@pytest.mark.parametrize("count", [0, 1, 2, 30])
def test_copies_of_one_point_and_tiny_inputs_stay_whole(count):
    found = partition(np.tile(unit_length([1, 2, 3]), (count, 1)), k=4, least=2)
    assert found.k == 1
    assert found.parts.tolist() == [0] * count


@given(seeds, st.integers(2, 4))
def test_combined_genes_are_those_that_both_trees_keep_together(seed, least):
    trees = [partition(unit_length(cloud(seed + shift, 40)), k=4, least=least) for shift in (0, 1)]
    clusters = combine(trees, least)
    agreed = np.logical_and(*(tree.parts[:, None] == tree.parts for tree in trees))
    placed = clusters != UNPLACED
    assert np.array_equal(placed, agreed.sum(axis=1) >= least)
    assert np.array_equal((clusters[:, None] == clusters)[placed], agreed[placed])
    assert sorted(set(clusters[placed])) == list(range(clusters.max() + 1))


def test_likeness_is_the_mean_cosine_with_the_others():
    points = unit_length(cloud(0, 6))
    expected = [np.delete(1 - row, own).mean() for own, row in enumerate(cdist(points, points, "cosine"))]
    assert likenesses(points) == pytest.approx(expected, abs=1e-5)


def test_the_dendrogram_keeps_a_part_beside_the_one_that_it_left():
    splits = [(0, 10.0), (0, 4.0), (1, 2.0)]
    assert leaves(part for part, _ in splits) == [0, 2, 1, 3]
    assert [(fork.cut, fork.node.place, fork.node.height) for fork in forks(splits)] == [
        *((1, 1.5, 16), (2, 0.5, 4), (3, 2.5, 2))
    ]
