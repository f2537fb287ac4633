from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

from search.mixtures import Recipe, fit_mixtures

RECIPE = Recipe(most=6, seeds=9, cells=512, added_variance=0.01, samples_per_weight=1, steps=(8, 4, 40))


def fit(points, weights=None, marks=None, **changes):
    weights = np.ones(len(points)) if weights is None else weights
    marks = np.zeros(len(points)) if marks is None else marks
    arrays = (np.asarray(array, np.float32) for array in (points, [weights], [marks]))
    return fit_mixtures(*arrays, replace(RECIPE, **changes))[0]


def clouds(seed, count, dimensions=2):
    """Skewed Gaussian clouds in a row, close enough to share a few points."""
    rng = np.random.default_rng(seed)
    shapes = np.eye(dimensions) + rng.uniform(-0.3, 0.3, (count, dimensions, dimensions))
    centres = np.outer(np.arange(count) * 6 - 10, [1, 0.3][:dimensions])
    return np.concatenate(
        [
            rng.normal(size=(rng.integers(80, 125), dimensions)) @ shape + centre
            for shape, centre in zip(shapes, centres, strict=True)
        ]
    )


@settings(max_examples=15)
@given(st.integers(0, 2**32 - 1), st.integers(1, 4), st.sampled_from([1, 2]))
def test_planted_clouds_are_counted_and_fitted_as_scikit_learn_fits_them(seed, count, dimensions):
    points = clouds(seed, count, dimensions)
    mixture = fit(points)
    reference = GaussianMixture(count, reg_covar=0.01, tol=1e-7, random_state=0).fit(points)

    assert len(mixture.masses) == count
    ours, theirs = np.argsort(mixture.means[:, 0]), np.argsort(reference.means_[:, 0])
    covariances = reference.covariances_[theirs][:, *np.triu_indices(dimensions)]
    np.testing.assert_allclose(mixture.masses[ours] / len(points), reference.weights_[theirs], atol=2e-3)
    np.testing.assert_allclose(mixture.means[ours, :dimensions], reference.means_[theirs], atol=0.01)
    np.testing.assert_allclose(mixture.covariances[ours, : covariances.shape[1]], covariances, atol=0.02)


def test_a_weight_counts_as_that_many_copies():
    points = clouds(1, 2)
    copies = np.random.default_rng(1).integers(0, 4, len(points))
    mixture = fit(points, copies, most=2)
    reference = GaussianMixture(2, reg_covar=0.01, tol=1e-7, random_state=0).fit(points.repeat(copies, 0))
    np.testing.assert_allclose(np.sort(mixture.means, 0), np.sort(reference.means_, 0), atol=0.01)
    assert mixture.masses.sum() == pytest.approx(copies.sum())


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_pooling_keeps_the_exact_moments(seed, cells):
    points = clouds(seed, 3)
    weights, marks = np.random.default_rng(seed).random((2, len(points)))
    weights[weights < 0.3] = 0
    mixture = fit(points, weights, marks, most=1, seeds=1, cells=cells, steps=(1, 1, 1))

    covariance = np.cov(points.T, aweights=weights, bias=True) + 0.01 * np.eye(2)
    np.testing.assert_allclose(mixture.means[0], np.average(points, 0, weights), atol=1e-4)
    np.testing.assert_allclose(mixture.covariances[0], covariance[np.triu_indices(2)], atol=1e-3)
    assert mixture.marks[0] == pytest.approx(np.average(marks, weights=weights), abs=1e-5)


def test_marks_are_averaged_over_each_component():
    points = clouds(2, 2)
    mixture = fit(points, marks=np.where(points[:, 0] < -7, 1, 5))
    assert mixture.marks[np.argsort(mixture.means[:, 0])] == pytest.approx([1, 5], abs=0.1)


def test_one_point_is_one_component_of_the_added_variance():
    mixture = fit([[3, -2]])
    expected = [1, 3, -2, 0.01, 0, 0.01, 0]
    assert np.concatenate(astuple(mixture), axis=None) == pytest.approx(expected, abs=1e-5)


def test_no_rows_give_no_mixtures():
    nothing = np.zeros((0, 5), np.float32)
    assert fit_mixtures(np.zeros((5, 2), np.float32), nothing, nothing, RECIPE) == []
