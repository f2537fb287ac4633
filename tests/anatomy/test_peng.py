import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from flyexpress.anatomy import peng
from flyexpress.anatomy.measures import auc


@pytest.fixture
def clouds():
    random = np.random.default_rng(0)
    classes = random.random(600) < 0.15
    return random.standard_normal((600, 40)) + 2.0 * np.outer(classes, np.arange(40) < 3), classes


def test_lda_is_scikit_learns_with_equal_priors(clouds, monkeypatch):
    monkeypatch.setattr(peng, "SHRINKAGE", 0)
    features, classes = clouds
    reference = LinearDiscriminantAnalysis(solver="lsqr").fit(features, classes)
    expected = reference.decision_function(features) - np.log(classes.sum() / (~classes).sum())
    assert peng.discriminate(features, classes, features) @ [-1, 1] == pytest.approx(expected, abs=1e-6)


def test_qda_compares_two_gaussian_densities(clouds, monkeypatch):
    monkeypatch.setattr(peng, "SHRINKAGE", 0)
    features, classes = clouds
    without, having = (
        multivariate_normal(own.mean(axis=0), np.cov(own.T, bias=True)).logpdf(features)
        for own in (features[~classes], features[classes])
    )
    assert peng.discriminate(features, classes, features, True) @ [-1, 1] == pytest.approx(having - without)


def test_every_classifier_finds_a_real_signal_and_none_in_noise(clouds):
    features, classes = clouds
    tagged = np.column_stack([classes, np.random.default_rng(1).random(600) < 0.5])
    found = peng.predict_terms(features[:300], tagged[:300], features[300:])
    assert list(found) == ["LDA", "SVM", "QDA"]
    for scores in found.values():
        assert auc(tagged[300:, 0], scores[:, 0]) > 0.9
        assert auc(tagged[300:, 1], scores[:, 1]) < 0.6


def test_ranges_keep_their_numbers_when_some_are_missing(clouds):
    features, classes = clouds
    ranges = np.where(classes, 5, 2)
    assert np.mean(peng.predict_ranges(features[:300], ranges[:300], features[300:]) == ranges[300:]) > 0.9
