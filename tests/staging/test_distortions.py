import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE, to_grey
from staging.distortions import impostor, outlines, rephotograph, symmetrize


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def test_the_outline_takes_in_tissue_as_white_as_the_background():
    grey = np.full((32, 80), 255, np.uint8)
    grey[4:28, 10:70] = 200
    expected = grey < 255
    grey[8:20, 20:60] = 255
    np.testing.assert_array_equal(outlines(grey), expected)


@given(seed=st.integers(0, 999), size=st.sampled_from([SMALL_SIZE, FRAME_SIZE]))
def test_a_new_photograph_is_a_frame_of_the_same_embryo(embryos, seed, size):
    grey = to_grey(embryos[12].frame, size)
    again = rephotograph(grey, np.random.default_rng(seed))
    assert 0.85 < likeness(grey, again) < 1
    assert all(side.min() < 255 for side in (again[0], again[-1], again[:, 0], again[:, -1]))
    assert again[0, 0] == again[-1, -1] == 255


def test_a_made_up_view_is_symmetric_where_the_embryo_was_not(embryos):
    grey = to_grey(next(each.frame for each in embryos if "cord" in each.gene))
    view = symmetrize(grey, grey, np.random.default_rng(0))
    assert likeness(view, view[::-1]) > 0.8 > 0.5 > likeness(grey, grey[::-1])


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_training_frame_does_no_harm(level):
    grey, random = np.full((32, 80), level, np.uint8), np.random.default_rng(0)
    made = [
        rephotograph(grey, random),
        symmetrize(grey, grey, random),
        *(impostor(grey, random) for _ in range(20)),
    ]
    assert {(each.shape, each.dtype.name) for each in made} == {((32, 80), "uint8")}
