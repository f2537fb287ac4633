import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import regionprops

from flyexpress.imaging.shapes import against_sides, ellipse_of, fill, ovalness, rectangle, resample, rescale


def oval(long, short, angle):
    turn = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    points = (long * np.cos(turn) + 1j * short * np.sin(turn)) * np.exp(1j * angle)
    return (np.column_stack([points.real, points.imag]) + 200).astype(np.float32)


@given(st.floats(100, 180), st.floats(40, 80), st.floats(-1.5, 1.5))
def test_an_ellipse_is_measured_as_scikit_image_measures_it(long, short, angle):
    polygon = oval(long, short, angle)
    (region,) = regionprops(fill(polygon, (400, 400)))
    centre, axes, radii = ellipse_of(polygon)
    np.testing.assert_allclose(centre, region.centroid[::-1], atol=0.5)
    np.testing.assert_allclose(2 * radii, [region.axis_major_length, region.axis_minor_length], atol=2)
    np.testing.assert_allclose(axes[0], [np.cos(angle), np.sin(angle)], atol=0.01)
    assert ovalness(polygon) > 0.97


def test_a_rectangle_is_as_oval_as_geometry_says():
    radius = 2 / np.sqrt(3)  # of the circle with the moments of a square of side 2
    caps = 4 * (radius**2 * np.arccos(1 / radius) - np.sqrt(radius**2 - 1))
    expected = (np.pi * radius**2 - caps) / (4 + caps)
    assert ovalness(rectangle((300, 100))) == pytest.approx(expected, abs=0.015)


def test_rescaling_keeps_the_edges_of_the_picture():
    np.testing.assert_allclose(rescale(rectangle((80, 32)), (80, 32), (320, 96)), rectangle((320, 96)))


def test_resampled_points_are_evenly_spaced():
    np.testing.assert_allclose(np.abs(np.diff(resample(rectangle((30, 10)), 8), axis=0)).sum(axis=1), 10)


@pytest.mark.parametrize("direction", [1, -1])
def test_depth_is_the_distance_to_each_side(direction):
    depth, _ = against_sides(np.array([[1.5, -1.5]], np.float32), rectangle((30, 10))[::direction].copy())
    assert sorted(depth[0]) == [-1, 2, 11, 28]
