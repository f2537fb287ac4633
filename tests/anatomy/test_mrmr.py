import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from flyexpress.anatomy.mrmr import select, three_levels


def test_levels_are_cut_half_a_deviation_from_the_mean():
    column = np.array([[-3.0], [-0.9], [0], [0.9], [3]])  # its deviation is 1.98
    assert three_levels(column).ravel().tolist() == [-1, 0, 0, 0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_each_choice_is_the_best_by_scikit_learns_mutual_information(seed):
    random = np.random.default_rng(seed)
    features = random.standard_normal((80, 4)) @ random.standard_normal((4, 9))
    tagged = features[:, :2] + random.standard_normal((80, 2)) > 0.5
    levels = three_levels(features).T
    between = np.array([[mutual_info_score(one, other) for other in levels] for one in levels])
    for truth, chosen in zip(tagged.T, select(features, tagged, 5), strict=True):
        relevance = np.array([mutual_info_score(truth, each) for each in levels])
        for step, pick in enumerate(chosen):
            merits = relevance - between[chosen[:step]].sum(axis=0) / max(step, 1)
            merits[chosen[:step]] = -np.inf
            assert merits[pick] == pytest.approx(merits.max(), abs=1e-4)


def test_copies_and_constants_come_last():
    first, second = np.random.default_rng(0).standard_normal((2, 400))
    features = np.column_stack([np.ones(400), first, first, second])
    assert select(features, (2 * first + second > 0)[:, None], 20).tolist() == [[1, 3, 2, 0]]
