import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from flyexpress.catalog.stages import StageRange
from staging.calibration import RangePrior, calibration_error, fit_balance, fit_choice, softmax


def test_a_choice_between_two_is_logistic_regression():
    random = np.random.default_rng(0)
    evidence = random.normal(size=(300, 2, 3))
    chosen = (evidence @ [2, -1, 0] + random.gumbel(size=(300, 2))).argmax(axis=1)
    reference = LogisticRegression(C=1 / 0.5, fit_intercept=False, tol=1e-10).fit(
        evidence[:, 1] - evidence[:, 0], chosen
    )
    np.testing.assert_allclose(fit_choice(evidence, chosen, 0.5), reference.coef_[0], atol=1e-4)


def test_balancing_recovers_the_probabilities_behind_scaled_and_biased_decisions():
    random = np.random.default_rng(0)
    logits = 3 * random.normal(size=(3000, 15))
    stages = 3 + (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    decisions = logits / 2 + np.eye(15)[0] - 1
    matrix, offsets = fit_balance(decisions, stages)
    assert np.abs(softmax(decisions @ matrix + offsets) - softmax(logits)).sum(axis=1).mean() < 0.15
    assert np.abs(softmax(decisions) - softmax(logits)).sum(axis=1).mean() > 0.5


def test_a_range_settles_a_doubt_but_yields_to_a_sure_image():
    prior = RangePrior.fit(np.repeat([10, 11], 100), [StageRange.R9_10] * 100 + [StageRange.R11_12] * 100)
    doubtful, sure = np.zeros(15), np.zeros(15)
    doubtful[[7, 8]], sure[[7, 8]] = (0.3, 0.7), (0.001, 0.999)
    assert prior.update(doubtful, StageRange.R9_10).argmax() + 3 == 10
    assert prior.update(sure, StageRange.R9_10).argmax() + 3 == 11
    assert prior.likelihoods.min() > 0


def test_calibration_error_weighs_each_bins_gap_by_its_images():
    confidences = np.array([1, 1, 1, 1, 0.25, 0.25])
    assert calibration_error(confidences, np.array([1, 1, 1, 0, 1, 0], bool)) == pytest.approx(
        (4 * 0.25 + 2 * 0.25) / 6
    )
