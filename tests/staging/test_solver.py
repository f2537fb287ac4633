import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.svm import SVC

from staging.solver import Loss, Objective, solve

IMAGES, MEMBERS, GROUPS = 50, 4, 20
OBJECTIVES = {
    "svm": Objective(Loss.HINGE, ridge=0.5),
    "lasso squared": Objective(Loss.SQUARED, lasso=0.4),
    "group squared": Objective(Loss.SQUARED, group=0.7),
    "sparse group squared": Objective(Loss.SQUARED, lasso=0.2, group=0.4),
    "lasso logistic": Objective(Loss.LOGISTIC, lasso=0.1),
    "group logistic": Objective(Loss.LOGISTIC, group=0.2),
    "sparse group logistic": Objective(Loss.LOGISTIC, lasso=0.05, group=0.1),
}
LOSSES = {
    Loss.SQUARED: lambda margins: (1 - margins) ** 2 / 2,
    Loss.HINGE: lambda margins: np.maximum(0, 1 - margins),
    Loss.LOGISTIC: lambda margins: np.logaddexp(0, -margins),
}


@pytest.fixture(scope="module", params=[0, 1])
def problem(request):
    """Off-centre features and unbalanced classes, so that the intercept matters."""
    random = np.random.default_rng(request.param)
    features = (random.normal(size=(IMAGES, MEMBERS, GROUPS)) + 0.5) / np.sqrt(MEMBERS * GROUPS)
    signal = features[:, :, :2].sum(axis=1).T + 0.1 * random.normal(size=(2, IMAGES))
    labels = np.where(signal > np.quantile(signal, 0.7), 1.0, -1.0)
    weights, intercepts = solve(features, labels, list(OBJECTIVES.values()), 2500)
    return features, labels, dict(zip(OBJECTIVES, zip(weights, intercepts, strict=True), strict=True))


def cost(objective, features, labels, weights, intercept):
    weights = weights.reshape(MEMBERS, GROUPS)
    return (
        LOSSES[objective.loss](labels * (np.tensordot(features, weights) + intercept)).sum()
        + objective.ridge * np.square(weights).sum() / 2
        + objective.lasso * np.abs(weights).sum()
        + objective.group * np.linalg.norm(weights, axis=0).sum()
    )


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("svm", SVC(kernel="linear", C=1 / 0.5, tol=1e-9)),
        ("lasso squared", Lasso(alpha=0.4 / IMAGES, tol=1e-10, max_iter=100_000)),
        (
            "lasso logistic",
            LogisticRegression(
                C=1 / 0.1, l1_ratio=1, solver="saga", tol=1e-7, max_iter=100_000, random_state=0
            ),
        ),
    ],
)
def test_the_objective_reaches_scikit_learns(problem, name, reference):
    features, labels, fitted = problem
    for own, weights, intercept in zip(labels, *fitted[name], strict=True):
        reference.fit(features.reshape(IMAGES, -1), own)
        expected = cost(OBJECTIVES[name], features, own, reference.coef_, reference.intercept_)
        assert cost(OBJECTIVES[name], features, own, weights, intercept) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", [name for name in OBJECTIVES if name != "svm"])
def test_each_sparse_penalty_meets_its_optimality_conditions(problem, name):
    features, labels, fitted = problem
    objective = OBJECTIVES[name]
    for own, weights, intercept in zip(labels, *fitted[name], strict=True):
        values = np.tensordot(features, weights) + intercept
        residuals = own - values if objective.loss is Loss.SQUARED else own * expit(-own * values)
        pull = np.tensordot(residuals, features, 1)  # minus the gradient of the loss
        beyond_lasso = np.sign(pull) * np.maximum(np.abs(pull) - objective.lasso, 0)
        lengths = np.linalg.norm(weights, axis=0)
        used = lengths > 0
        assert 0 < used.sum() < GROUPS
        assert residuals.sum() == pytest.approx(0, abs=1e-4)
        assert (np.linalg.norm(beyond_lasso[:, ~used], axis=0) <= objective.group + 1e-4).all()
        np.testing.assert_allclose(
            beyond_lasso[:, used], objective.group * weights[:, used] / lengths[used], atol=1e-4
        )
        np.testing.assert_array_less(objective.lasso - 1e-4, (pull * np.sign(weights))[weights != 0])


def test_a_model_is_the_same_alone_as_in_a_batch_and_in_single_precision(problem):
    features, labels, _ = problem
    together, _ = solve(features, labels, list(OBJECTIVES.values()), 15)
    alone, _ = solve(features.astype(np.float32), labels[1:], [OBJECTIVES["group logistic"]], 15)
    assert alone.dtype == np.float32
    np.testing.assert_allclose(alone[0, 0], together[5, 1], atol=1e-2)
