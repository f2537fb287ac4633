from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from flyexpress.imaging.frames import SMALL_SIZE, Flip, to_grey, turn
from flyexpress.imaging.stain import Expression, Threshold, extract_stain
from tests.imaging.scenes import drawn_frame, drawn_stain, overlap

SEEDS = st.integers(0, 10_000)
X = np.linspace(0, 1, 320)


def band(start, stop):
    return (start < X) & (stop > X)


def small(pattern):
    return cv2.resize(
        np.broadcast_to(pattern, (128, 320)).astype(float), SMALL_SIZE, interpolation=cv2.INTER_AREA
    )


def darkened(frame, where, colour):
    """A frame whose tissue transmits only `colour` of the light, in the columns `where`."""
    tissue = (frame.min(axis=2) < 255) & where
    return np.where(tissue[..., None], frame * np.array(colour), frame).astype(np.uint8)


@settings(max_examples=20)
@given(SEEDS)
def test_the_middle_mask_is_where_the_stain_was_painted(seed):
    frame = drawn_frame(seed)
    painted = (small(drawn_stain(seed)) > 0.35) & (small(frame.min(axis=2) < 255) > 0.5)
    stain = extract_stain(frame)
    assert stain.expression == Expression.PATTERNED
    assert overlap(stain.masks[1], painted) > 0.75


@settings(max_examples=20)
@given(SEEDS)
def test_grey_and_colour_give_the_same_pattern(seed):
    frame = drawn_frame(seed)
    assert overlap(extract_stain(frame).masks, extract_stain(to_grey(frame)).masks) > 0.9


@given(SEEDS, st.floats(0, 1), st.floats(0, 1), st.sampled_from(Threshold), st.booleans())
def test_masks_are_nested_and_empty_only_without_stain(seed, strength, even, threshold, grey):
    frame = drawn_frame(seed, strength**2 * drawn_stain(seed) + even**2)
    stain = extract_stain(to_grey(frame) if grey else frame, threshold)
    assert (stain.graded.shape, stain.graded.dtype, stain.masks.shape) == ((32, 80), np.uint8, (3, 32, 80))
    assert all((faint >= strong).all() for faint, strong in pairwise(stain.masks))
    assert stain.masks[0].any() == stain.masks[1].any() == (stain.expression != Expression.NONE)


@settings(max_examples=20)
@given(SEEDS, st.sampled_from(Flip))
def test_flipping_the_frame_flips_the_pattern(seed, flip):
    frame = drawn_frame(seed)
    flipped = extract_stain(turn(frame, flip)).masks
    np.testing.assert_array_equal(flipped, [turn(mask, flip) for mask in extract_stain(frame).masks])


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(("stain", "expression"), [(0.0, Expression.NONE), (0.7, Expression.UBIQUITOUS)])
def test_even_embryos_have_no_pattern_or_are_ubiquitous(stain, expression, grey):
    frame = drawn_frame(1, stain)
    assert extract_stain(to_grey(frame) if grey else frame).expression == expression


def test_colour_tells_faint_even_stain_from_dim_light():
    assert extract_stain(drawn_frame(1, 0.2)).expression == Expression.UBIQUITOUS
    assert extract_stain(darkened(drawn_frame(1, 0.0), True, 0.6)).expression == Expression.NONE


def test_an_empty_frame_has_no_pattern():
    stain = extract_stain(np.full((32, 80), 255, np.uint8))
    assert stain.expression == Expression.NONE
    assert not stain.graded.any()


@pytest.mark.parametrize("colour", [(0.65, 0.65, 0.65), (0.8, 0.7, 0.5)], ids=["shadow", "yolk"])
def test_darkness_that_is_not_blue_is_not_stain(colour):
    assert extract_stain(darkened(drawn_frame(1, 0.0), band(0.55, 0.8), colour)).expression == Expression.NONE
    masks = extract_stain(darkened(drawn_frame(1, 0.4 * band(0.2, 0.3)), band(0.55, 0.8), colour)).masks
    assert masks[2][16, 20]
    assert not masks[0][:, 40:].any()


def test_stain_so_strong_that_it_is_black_still_counts():
    assert extract_stain(darkened(drawn_frame(1, 0.0), band(0.4, 0.6), 0.1)).masks[2][16, 40]


def test_exposure_and_a_cast_leave_the_pattern_alone():
    frame = drawn_frame(2)
    assert (
        overlap(extract_stain(darkened(frame, True, (0.9, 0.85, 0.8))).masks, extract_stain(frame).masks)
        > 0.9
    )


def test_the_graded_map_and_the_thresholds_follow_the_strength():
    frame = drawn_frame(1, 0.13 * band(0.2, 0.3) + 0.35 * band(0.45, 0.55) + band(0.7, 0.8))
    low, normal, high = (extract_stain(frame, threshold) for threshold in Threshold)
    assert normal.graded[16, 30] < normal.graded[16, 20] < normal.graded[16, 40] < normal.graded[16, 60]
    assert (low.masks >= normal.masks).all()
    assert (normal.masks >= high.masks).all()
    assert low.masks.sum() > normal.masks.sum() > high.masks.sum()


def test_a_low_threshold_rescues_a_faint_pattern():
    frame = drawn_frame(1, 0.075 * band(0.4, 0.5))
    assert extract_stain(frame).expression == Expression.NONE
    assert extract_stain(frame, Threshold.LOW).masks[1][10:22, 33:39].mean() > 0.8


@pytest.mark.parametrize(
    ("numbers", "expression"),  # model-labelled
    [
        ([30436, 30437, 30438, 30439, 64381, 64383, 67014, 67015, 67016, 67044, 67046], Expression.NONE),
        ([18837, 18847, 53107, 64376, 77525, 77526], Expression.UBIQUITOUS),
        ([18838, 18841, 18855, 18872, 30444, 67022, 67047, 67055, 67061, 77545], Expression.PATTERNED),
    ],
)
def test_real_frames_are_classed(real_data, numbers, expression):
    frames = (np.asarray(Image.open(real_data / f"embryos/colour/insitu{number}.bmp")) for number in numbers)
    assert [extract_stain(frame).expression for frame in frames] == [expression] * len(numbers)
