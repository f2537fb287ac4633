import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.imaging.stain import Expression, Stain
from search.wavelet_profiles import WAVELET_SIZE, wavelet_profile

ROWS, COLUMNS = np.mgrid[:32, :80] + 0.5


def stain_of(intensity, cuts=(0.25, 0.45, 0.7)):
    """The stain with this (32, 80) intensity, from 0 to 1."""
    intensity = np.broadcast_to(intensity, (32, 80)).clip(0, 1)
    masks = np.stack([intensity > cut for cut in cuts])
    expression = Expression.PATTERNED if masks.any() else Expression.NONE
    return Stain(np.rint(255 * intensity).astype(np.uint8), masks, expression)


def spot(x, y, wide=3.0, high=3.0):
    return np.exp(-(((COLUMNS - x) / wide) ** 2 + ((ROWS - y) / high) ** 2) / 2)


def random_stain(seed, spots=4):
    places = np.random.default_rng(seed).uniform([8, 4, 1.5, 1.5, 0.4], [72, 28, 7, 5, 1], (spots, 5))
    return stain_of(sum(strength * spot(*place) for *place, strength in places))


@given(st.integers(0, 2**32))
def test_a_profile_is_the_block_means_at_unit_length(seed):
    stain = random_stain(seed)
    means = stain.graded.reshape(8, 4, 20, 4).mean(axis=(1, 3)).ravel()
    profile = wavelet_profile(stain)
    assert (profile.shape, profile.dtype) == ((WAVELET_SIZE,), np.float32)
    np.testing.assert_allclose(profile, means / np.linalg.norm(means), atol=1e-6)


def test_no_pattern_gives_zeros():
    assert wavelet_profile(stain_of(0)).tolist() == [0] * 160


def test_the_inner_product_falls_with_distance_and_ignores_strength():
    query = wavelet_profile(stain_of(spot(20, 16)))
    same, near, far = (wavelet_profile(stain_of(spot(x, 16) / 2)) @ query for x in (20, 24, 60))
    assert same > 0.999 > near > 0.5 > far == 0
