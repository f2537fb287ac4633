"""Whether more of a set's genes have something than their controls lead one to expect."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln, logit, xlog1py, xlogy

GROUPS = 8  # of genes with like chances. Pooling them only widens the distribution (Hoeffding 1956)
LEAST_P = 1e-300
RIDGE = 0.25  # a slope's prior standard deviation is 2


def chances(has: NDArray[np.bool_], covariates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each gene's chance, by a logistic regression on (genes, covariates) that is blind to the set."""
    design = np.column_stack([np.ones(len(has)), covariates - covariates.mean(axis=0)])
    penalty = np.diag([1e-9] + [RIDGE] * covariates.shape[1])
    slopes = np.zeros(design.shape[1])
    slopes[0] = logit((has.sum() + 0.5) / (len(has) + 1))
    for _ in range(25):
        fitted = expit(design @ slopes)
        curvature = (design.T * (fitted * (1 - fitted))) @ design + penalty
        step = np.linalg.solve(curvature, design.T @ (has - fitted) - penalty @ slopes)
        slopes += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-2:
            break
    return expit(design @ slopes)


def upper_tail(has: NDArray[np.bool_], chances: NDArray[np.float64], members: int, odds: float = 1) -> float:
    """The chance that so many of the first `members` genes have it, given how many do in all.

    The members' odds are first multiplied by `odds`. With equal chances, this is Fisher's exact test.
    """
    total = int(has.sum())
    raised = expit(logit(chances[:members]) + np.log(odds))
    inside, outside = _distribution(raised, total), _distribution(chances[members:], total)
    joint = inside * outside[::-1]
    if not joint.any():  # a total so unlikely under the raised odds says nothing for the set
        return 1
    return float(np.clip(joint[has[:members].sum() :].sum() / joint.sum(), LEAST_P, 1))


def surprise(
    inside: NDArray[np.number], outside: NDArray[np.number], members: float, controls: float
) -> NDArray[np.float64]:
    """About -ln p, quickly and for many tests at once: the deviance of two shares, or 0 if not raised."""

    def likelihood(count: NDArray[np.number], size: float) -> NDArray[np.float64]:
        return xlogy(count, count / size) + xlog1py(size - count, -count / size)

    apart = likelihood(inside, members) + likelihood(outside, controls)
    together = likelihood(inside + outside, members + controls)
    return np.where(inside * controls > outside * members, apart - together, 0)


def _distribution(chances: NDArray[np.float64], most: int) -> NDArray[np.float64]:
    """The chances of 0 to `most` successes."""
    distribution = np.ones(1)
    for group in np.array_split(np.sort(chances), min(GROUPS, len(chances))):
        n, k, p = len(group), np.arange(min(len(group), most) + 1), group.mean()
        logs = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) + xlogy(k, p) + xlog1py(n - k, -p)
        distribution = np.convolve(distribution, np.exp(logs))[: most + 1]
    return np.pad(distribution, (0, most + 1 - len(distribution)))
