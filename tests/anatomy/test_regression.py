import numpy as np
import pytest
from sklearn.linear_model import Ridge

from flyexpress.anatomy import regression
from flyexpress.anatomy.regression import REST_RIDGE, SharedRidge, Task


def task(random, images, direction, lineage=True):
    features = random.standard_normal((images, len(direction))) + 1
    targets = ((features - 1) @ direction > 0)[:, None]
    return Task(features, targets.astype(float), targets & lineage, random.uniform(0.2, 1, images))


def test_a_term_of_no_lineage_gets_scikit_learns_weighted_ridge():
    random = np.random.default_rng(0)
    tasks = [task(random, 40, random.standard_normal(8), lineage=False) for _ in range(3)]
    for own, weights in zip(tasks, SharedRidge(tasks).solve(2), strict=True):
        reference = Ridge(2 * REST_RIDGE).fit(own.features, own.targets[:, 0], own.weights)
        assert weights[:, 0] == pytest.approx(reference.coef_, abs=1e-5)


def test_a_lineage_gets_the_mean_of_its_gaussian_process(monkeypatch):
    monkeypatch.setattr(regression, "LINEAGE_RIDGE", 1e-6)
    random = np.random.default_rng(1)
    tasks = [task(random, 20, random.standard_normal(6)) for _ in range(3)]
    features, targets = (
        np.vstack([own - np.average(own, 0, each.weights) for each in tasks for own in [getattr(each, name)]])
        for name in ("features", "targets")
    )
    ranges = np.repeat(np.arange(3), 20)
    noise = np.diag(2 / np.concatenate([each.weights for each in tasks]))
    duals = np.linalg.solve(features @ features.T * 0.7 ** abs(ranges[:, None] - ranges) + noise, targets)
    for index, weights in enumerate(SharedRidge(tasks, kinship=0.7).solve(2)):
        assert weights == pytest.approx(features.T * 0.7 ** abs(ranges - index) @ duals, abs=1e-4)


def test_a_range_with_few_images_learns_from_its_neighbour():
    random = np.random.default_rng(2)
    direction = random.standard_normal(60)
    tasks = [task(random, images, direction) for images in (600, 20, 0)]
    alone, shared = (SharedRidge(tasks, kinship).solve(10)[1][:, 0] for kinship in (0, 0.9))
    assert np.corrcoef(shared, direction)[0, 1] > np.corrcoef(alone, direction)[0, 1] + 0.05
