"""One solver for every linear model of the pool, all the classes and algorithms of a partition at once.

Each model minimizes, over the weights w and a free intercept b, with labels y of -1 and 1,

    sum of loss(y (x·w + b))  +  ridge |w|²/2  +  lasso |w|₁  +  group · sum over groups of |w_g|₂

by ADMM in graph form: the loss acts on the decision values and the penalty on the weights, each
through its proximal map, and a projection makes the two agree. The projection depends on the
features alone, so one inverse serves every model, and a step is three matrix products.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import get_lapack_funcs

Array = NDArray[np.floating]


class Loss(Enum):
    """A loss of the margin m."""

    SQUARED = "(1 - m)² / 2"
    HINGE = "max(0, 1 - m)"
    LOGISTIC = "log(1 + exp(-m))"


# These set the speed of convergence, not its end. Tuned on the objective reached in 15 steps on
# folds 2 to 4 of Yuan's images, with rows of unit mean square length.
DAMPING = 0.3  # the weights' share in the projection's distance, against the decision values'
RELAXATION = 1.8
STRIDES = {Loss.SQUARED: 1.5, Loss.HINGE: 1.6, Loss.LOGISTIC: 64.0}  # of the proximal maps
NEWTON_STEPS = 8


@dataclass(frozen=True)
class Objective:
    loss: Loss
    ridge: float = 0.0
    lasso: float = 0.0
    group: float = 0.0


def solve(features: Array, labels: Array, objectives: Sequence[Objective], steps: int) -> tuple[Array, Array]:
    """Fit each objective to each row of labels, in the precision of the features.

    `features` is (images, members, groups) and `labels` (classes, images). Returns the weights,
    (objectives, classes, members, groups), and the intercepts, (objectives, classes).
    """
    images = len(features)
    centre = features.mean(axis=0).ravel()
    design = features.reshape(images, -1) - centre  # centring parts the intercept from the weights
    inverse = _damped_inverse(design @ design.T)
    labels = labels.astype(design.dtype)

    # The Douglas-Rachford form keeps one point for each side; the estimates are its proximal images.
    weight_point = np.zeros((len(objectives), len(labels), *features.shape[1:]), design.dtype)
    value_point = np.zeros((len(objectives), *labels.shape), design.dtype)
    weights, values = np.zeros_like(weight_point), np.zeros_like(value_point)
    models = len(objectives) * len(labels)
    for _ in range(steps):
        for index, objective in enumerate(objectives):
            values[index] = labels * _ease_loss(labels * value_point[index], objective.loss)
        weight_move, value_move = weights - weight_point, values - value_point
        gap = (values + value_move).reshape(models, images)
        intercepts = gap.mean(axis=1, keepdims=True)
        pull = (gap - intercepts - (weights + weight_move).reshape(models, -1) @ design.T) @ inverse
        value_point += RELAXATION * (value_move - DAMPING * pull.reshape(values.shape))
        weight_move += (pull @ design).reshape(weights.shape)
        weight_move *= RELAXATION
        weight_point += weight_move
        for index, objective in enumerate(objectives):
            weights[index] = _shrink(weight_point[index], objective)
    intercepts = intercepts.ravel() - weights.reshape(models, -1) @ centre
    return weights, intercepts.reshape(len(objectives), -1)


def _damped_inverse(gram: Array) -> Array:
    gram[np.diag_indices_from(gram)] += DAMPING
    factorize, invert = get_lapack_funcs(("potrf", "potri"), (gram,))
    lower = invert(factorize(gram.T, lower=True, overwrite_a=True)[0], lower=True, overwrite_c=True)[0]
    return lower + np.tril(lower, -1).T


def _ease_loss(margins: Array, loss: Loss) -> Array:
    """The m that minimizes stride · loss(m) + (m - margins)² / 2."""
    stride = STRIDES[loss]
    if loss is Loss.SQUARED:
        return (margins + stride) / (1 + stride)
    if loss is Loss.HINGE:
        return np.clip(1, margins, margins + stride)
    # The equation is convex below zero and concave above, so Newton's method cannot overshoot
    # when it starts between zero and the root.
    eased = np.clip(0, margins, margins + stride)
    for _ in range(NEWTON_STEPS):
        wrong = 0.5 - 0.5 * np.tanh(eased / 2)
        eased -= (eased - margins - stride * wrong) / (1 + stride * wrong * (1 - wrong))
    return eased


def _shrink(weights: Array, objective: Objective) -> Array:
    """The penalty's proximal map, on (classes, members, groups)."""
    stride = STRIDES[objective.loss] / DAMPING
    if objective.lasso:
        weights = weights - np.clip(weights, -stride * objective.lasso, stride * objective.lasso)
    if objective.group:
        lengths = np.sqrt(np.einsum("cmg,cmg->cg", weights, weights))[:, None]
        weights = weights * (1 - stride * objective.group / np.maximum(lengths, stride * objective.group))
    return weights / (1 + stride * objective.ridge) if objective.ridge else weights
