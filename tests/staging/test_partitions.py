import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from staging.partitions import RATIOS, draw_folds, draw_partitions

genes = st.lists(st.integers(0, 40), min_size=1, max_size=200).map(np.array)


@given(genes, st.integers(0, 99))
def test_a_genes_images_stay_together(groups, seed):
    for sides in [*draw_partitions(groups, 2, seed), draw_folds(groups, seed)]:
        assert len(set(zip(groups, sides, strict=True))) == len(set(groups))


@given(genes, st.integers(0, 99))
def test_one_round_leaves_every_image_out(groups, seed):
    assert draw_partitions(groups, 1, seed).any(axis=0).all()


def test_the_shares_are_the_papers_and_no_two_partitions_are_alike():
    groups = np.random.default_rng(0).integers(0, 500, 1500)
    left_out = draw_partitions(groups, 30)
    np.testing.assert_allclose(1 - left_out.mean(axis=1), np.tile(RATIOS, 30), atol=0.01)
    assert len(np.unique(left_out, axis=0)) == 150
    np.testing.assert_allclose(np.bincount(draw_folds(groups)), [300] * 5, atol=10)
