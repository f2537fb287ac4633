import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.imaging.wavelets import approximation, haar


def step_matrix(size):
    """One level in one dimension: sums of neighbours, then their differences."""
    return np.vstack([np.kron(np.eye(size // 2), pair) for pair in ([1, 1], [1, -1])]) / np.sqrt(2)


@given(st.integers(1, 8), st.integers(1, 20), st.integers(0, 2**32))
def test_the_transform_equals_the_explicit_matrices(rows, columns, seed):
    images = np.random.default_rng(seed).normal(size=(2, 3, 4 * rows, 4 * columns))
    expected = step_matrix(4 * rows) @ images @ step_matrix(4 * columns).T
    corner = np.s_[..., : 2 * rows, : 2 * columns]
    expected[corner] = step_matrix(2 * rows) @ expected[corner] @ step_matrix(2 * columns).T

    np.testing.assert_allclose(haar(images), expected, atol=1e-12)
    np.testing.assert_allclose(approximation(images), expected[..., :rows, :columns], atol=1e-12)


def test_the_transform_is_orthonormal():
    matrix = haar(np.eye(96).reshape(96, 8, 12)).reshape(96, 96)
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(96), atol=1e-12)


def test_bytes_do_not_overflow():
    image = np.tile(np.array([0, 255], np.uint8), (4, 2))
    assert haar(image).tolist() == [[510, 0, -255, -255], [0, 0, -255, -255], [0] * 4, [0] * 4]
    assert approximation(image).tolist() == [[510]]
    assert haar(image).dtype == approximation(image).dtype == np.float32


def test_the_input_is_left_alone():
    image = np.ones((4, 4), np.float32)
    haar(image)
    assert (image == 1).all()


@pytest.mark.parametrize("transform", [haar, approximation])
@pytest.mark.parametrize("shape", [(8,), (6, 8), (8, 10)])
def test_sides_must_halve_twice(transform, shape):
    with pytest.raises(ValueError, match="multiples of 4"):
        transform(np.zeros(shape))
