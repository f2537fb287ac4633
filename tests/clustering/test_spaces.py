import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from clustering import spaces
from clustering.means import Grouping
from search.wavelet_profiles import unit_length


@given(st.integers(0, 10**6), st.integers(1, 400))
def test_neighbours_are_those_of_a_full_sort(seed, count):
    points = unit_length(np.random.default_rng(seed).normal(size=(count, 8)))
    wanted, products = min(15, count), points @ points.T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spaces, "BLOCK_CELLS", 20_000)
        neighbours, values = spaces.nearest_neighbours(points, wanted)
    assert np.allclose(values, -np.sort(-products)[:, :wanted], atol=1e-5)
    assert np.allclose(values, np.take_along_axis(products, neighbours, axis=1), atol=1e-5)


def test_blobs_are_sampled_as_their_widened_gaussians():
    blobs = np.array([[60, 40, 400, 150, 200, 900, 0.5], [250, 90, 100, 0, 300, 400, 1]], np.float32)
    grid = np.dstack(np.meshgrid(np.arange(8, 320, 16), np.arange(8, 128, 16)))
    expected = sum(
        area * intensity * multivariate_normal([x, y], [[xx + 64, xy], [xy, yy + 64]]).pdf(grid)
        for x, y, xx, xy, yy, area, intensity in blobs
    )
    vector, empty = spaces.blob_vectors([blobs, blobs[:0]])
    assert vector == pytest.approx(unit_length(expected.ravel()), abs=1e-5)
    assert not empty.any()


def test_the_embryo_under_a_stain_makes_no_difference():
    young, old, stain, other = np.eye(4, dtype=np.float32)
    images = unit_length([young + 0.2 * stain, old + 0.2 * stain, young + 0.2 * other])
    points = spaces.image_points(images, unit_length([young + old, old]))
    assert points[0] @ points[1] == pytest.approx(1)
    assert points[0] @ points[2] < 0


def test_genes_are_set_aside_by_their_stained_images_and_averaged_over_the_patterned():
    shown = {
        7: ["none", "patterned", "none"],
        3: ["none"],
        5: ["ubiquitous", "patterned", "ubiquitous"],
        2: ["patterned", "ubiquitous", "patterned", "patterned"],
    }
    genes, expressions = zip(*((gene, kind) for gene, kinds in shown.items() for kind in kinds), strict=True)
    grouping = Grouping.of(np.array(genes), np.array(expressions))
    assert [found.tolist() for found in (grouping.genes, grouping.unstained, grouping.ubiquitous)] == [
        [2, 7],
        [3],
        [5],
    ]
    vectors = np.full((len(genes), 2), -9, np.float32)
    vectors[[1, 7, 9, 10]] = [[0, 1], [1, 0], [0.6, 0.8], [0, 1]]
    assert np.allclose(grouping.means(vectors), unit_length([[1.6, 1.8], [0, 1]]))
    assert grouping.typical_rows(vectors).tolist() == [9, 1]
