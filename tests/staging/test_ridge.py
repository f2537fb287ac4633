import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from staging.ridge import cross_fit, predict_held_out


def test_held_out_predictions_and_the_whole_fit_match_scikit_learn():
    random = np.random.default_rng(0)
    rows, targets, folds = random.normal(size=(40, 60)), random.normal(size=(40, 2)), np.arange(40) % 5
    reference = Ridge(alpha=0.5 * np.square(rows).sum(axis=1).mean(), fit_intercept=False)
    weights = cross_fit(rows, targets, folds, 0.5)
    expected = cross_val_predict(reference, rows, targets, cv=PredefinedSplit(folds))
    np.testing.assert_allclose(predict_held_out(weights, rows, folds), expected, atol=1e-6)
    np.testing.assert_allclose(weights[-1], reference.fit(rows, targets).coef_.T, atol=1e-6)
