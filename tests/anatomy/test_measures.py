import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from flyexpress.anatomy.measures import auc, aucs_within_ranges, commonest, f1, mean, shown


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4)), max_size=30))
def test_auc_and_f1_agree_with_scikit_learn_despite_ties(cases):
    truth, scores = map(np.array, zip((True, 1), (False, 2), *cases, strict=True))
    assert auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))
    assert f1(truth, scores > 2) == pytest.approx(f1_score(truth, scores > 2))


def test_a_figure_with_nothing_behind_it_says_so():
    assert shown(mean([auc(np.ones(3, bool), np.arange(3))])) == "too few images"
    assert shown(mean([0.5, np.nan, 1])) == "0.750"


def test_a_term_that_no_image_has_is_not_among_the_commonest():
    assert commonest(np.array([[0, 0, 1], [1, 0, 1]], bool)).tolist() == [2, 0]


def test_knowing_only_the_range_earns_nothing_within_ranges():
    ranges = np.repeat(np.arange(6), 40)
    tagged = np.random.default_rng(0).random((240, 3)) < (ranges[:, None] + 2) / 10
    scores = np.tile(ranges[:, None], 3)
    assert aucs_within_ranges(tagged, scores, ranges) == dict.fromkeys(range(1, 6), 0.5)
