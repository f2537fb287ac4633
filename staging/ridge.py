"""Ridge regression, with an honest prediction for every training image."""

import numpy as np
from numpy.typing import NDArray

from staging.features import Floats
from staging.partitions import FOLDS


def cross_fit(rows: Floats, targets: Floats, folds: NDArray[np.intp], ridge: float) -> Floats:
    """Weights, (folds + 1, features, targets): without each fold in turn, and lastly from all the rows.

    There is no intercept. `ridge` is in units of the rows' mean square length.
    """
    from scipy.linalg import cho_factor, cho_solve  # staging a frame should not pay for this import

    gram = rows @ rows.T
    gram[np.diag_indices_from(gram)] += ridge * gram.diagonal().mean() + 1e-6
    weights = []
    for fold in range(FOLDS + 1):
        kept = folds != fold
        factor = cho_factor(gram[kept][:, kept].T, overwrite_a=True, check_finite=False)
        weights.append(rows[kept].T @ cho_solve(factor, targets[kept]))
    return np.stack(weights)


def predict_held_out(weights: Floats, rows: Floats, folds: NDArray[np.intp]) -> Floats:
    """Each row through the weights of `cross_fit` that never saw its fold."""
    return (rows @ weights)[folds, np.arange(len(rows))]
