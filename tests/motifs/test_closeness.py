from itertools import combinations

import numpy as np
import pytest

from clustering.motifs.closeness import closeness, permutation_test, term_vectors


@pytest.mark.parametrize("seed", range(3))
def test_the_p_value_is_that_of_every_possible_group_ties_included(seed):
    values = dict(enumerate(np.random.default_rng(seed).integers(0, 4, 10) / 10))
    sums = np.array([round(sum(group), 6) for group in combinations(values.values(), 4)])
    exact = np.mean(sums >= round(sum(values[gene] for gene in range(4)), 6))
    assert permutation_test(values, range(4)).p_value == pytest.approx(exact, abs=0.015)


def test_the_p_value_is_never_zero_and_too_few_genes_give_none():
    values = dict(enumerate(range(100)))
    assert permutation_test(values, range(90, 100)).p_value == 1e-4
    assert permutation_test(values, [98, 99]) is None


def test_closeness_is_the_mean_cosine_to_the_own_genes_less_the_ranges_mean():
    first = term_vectors([(1, 7), (2, 7), (2, 8), (3, 7), (3, 7), (4, 9), (5, 7)])
    alike = term_vectors([(1, 7), (4, 7), (6, 7)])  # a range in which every gene is close
    without_own = term_vectors([(3, 7), (6, 8)])
    half = (1 + 0.5**0.5) / 4
    found = closeness([first, alike, without_own, term_vectors([])], own=[1, 2], others=[1, 3, 4, 6])
    assert found == pytest.approx({3: half, 4: -half / 2, 6: 0})
