import numpy as np
import pytest
from scipy.special import expit

from flyexpress.anatomy.calibration import fit_logits


def test_the_true_odds_are_recovered():
    random = np.random.default_rng(0)
    scores = random.normal(0, 0.2, (20_000, 3))
    slopes, intercepts = np.array([3, 6, 9]), np.array([0.5, -1, -3])
    tagged = random.random(scores.shape) < expit(scores * slopes + intercepts)
    found = fit_logits(scores, tagged, np.ones(len(scores)))
    assert found[0] == pytest.approx(slopes, rel=0.06)
    assert found[1] == pytest.approx(intercepts, abs=0.1)


def test_degenerate_terms_get_finite_odds_that_rise_with_the_score():
    scores = np.tile(np.linspace(-1, 1, 40)[:, None], 5) * [1, 1, 1, 1, 0]
    first = scores[:, 0]
    tagged = np.column_stack([first > 0, first < 0, first < 9, first > 9, first > 0.5])
    slopes, intercepts = fit_logits(scores, tagged, np.ones(40))
    assert (slopes > 0).all()
    assert expit(intercepts) == pytest.approx([0.5, 0.5, 1, 0, 0.25], abs=0.02)
    assert np.isfinite(intercepts).all()
