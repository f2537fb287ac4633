import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.imaging.loggabor import GRID, MIRRORED, ORIENTATIONS, block_energies, filter_bank

WAVELENGTHS = (4.0, 8.0, 16.0, 32.0)


def plain_energies(image, wavelengths):
    """Every filter inverted at full size, in double precision."""
    amplitudes = np.abs(np.fft.ifft2(np.fft.fft2(image) * filter_bank(image.shape, wavelengths)))
    return amplitudes.reshape(24, GRID[0], len(image) // GRID[0], GRID[1], -1).mean(axis=(2, 4))


@pytest.mark.parametrize("shape", [(32, 80), (128, 320), (48, 80)])
def test_inverting_only_each_band_agrees_with_the_plain_transform(shape):
    image = np.random.default_rng(0).normal(size=shape)
    fast, plain = block_energies(image[None], WAVELENGTHS)[0], plain_energies(image, WAVELENGTHS)
    for own, expected in zip(fast, plain, strict=True):
        assert np.corrcoef(own.ravel(), expected.ravel())[0, 1] > 0.97
        assert own.mean() == pytest.approx(expected.mean(), rel=0.02)


@given(scale=st.integers(0, 3), orientation=st.integers(0, 5), phase=st.floats(0, 6.28))
def test_a_grating_excites_its_own_filter_by_half_its_amplitude(scale, orientation, phase):
    down, across = np.indices((128, 320))
    angle = orientation * np.pi / ORIENTATIONS
    grating = np.cos(2 * np.pi * (across * np.cos(angle) + down * np.sin(angle)) / WAVELENGTHS[scale] + phase)
    middle = block_energies(grating[None], WAVELENGTHS)[0, :, 8, 20]
    assert middle.argmax() == scale * ORIENTATIONS + orientation
    assert middle.max() == pytest.approx(0.5, abs=0.03)


def test_brightness_alone_has_no_energy():
    assert block_energies(np.full((1, 32, 80), 200.0), WAVELENGTHS).max() < 1e-3


@pytest.mark.parametrize("axis", [-1, -2])
def test_a_mirror_only_reorders_the_energies(axis):
    images = np.random.default_rng(1).normal(size=(2, 128, 320))
    expected = np.flip(block_energies(images, WAVELENGTHS)[:, MIRRORED], axis)
    np.testing.assert_allclose(block_energies(np.flip(images, axis), WAVELENGTHS), expected, atol=1e-5)


def test_a_size_that_does_not_divide_into_blocks_is_refused():
    with pytest.raises(ValueError, match="81×32"):
        block_energies(np.zeros((1, 32, 81)), WAVELENGTHS)
