import numpy as np
import pytest

from staging.outline import Outlines

ACROSS, DOWN = np.meshgrid(np.linspace(-0.99, 0.99, 80), np.linspace(-0.97, 0.97, 32))


def embryo(thickness, middle):
    """Its ventral half is stained."""
    depth = (DOWN - middle) / thickness
    return np.where(np.hypot(ACROSS, depth) < 1, np.where(depth > 0, 90, 220), 255).astype(np.uint8)


GREYS = np.stack([embryo(1, 0), embryo(0.65, 0.3)])


def test_a_thin_embryo_that_lies_low_comes_to_match_a_fat_one():
    fat, thin = Outlines.of(GREYS).densities(GREYS)
    assert np.abs(fat - thin).mean() < 0.05 * np.ptp(fat)


def test_the_white_surround_leaves_no_edge():
    even = np.where(GREYS < 255, 120, 255).astype(np.uint8)
    assert np.ptp(Outlines.of(even).densities(even)[..., 4:-4]) < 1e-3


def test_maps_come_back_to_where_they_were():
    outlines, ramps = Outlines.of(GREYS), np.stack([DOWN, DOWN]).astype(np.float32)
    inside = outlines.inside > 0
    assert outlines.to_own(outlines.to_common(ramps))[inside] == pytest.approx(ramps[inside], abs=0.02)
