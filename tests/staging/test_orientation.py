import numpy as np
from sklearn.linear_model import Ridge

from flyexpress.imaging.frames import Flip
from staging.features import mirror
from staging.orientation import RIDGE, FlipOdds, fit_templates, split_by_symmetry


def test_the_four_small_problems_are_one_ridge_regression_on_every_mirroring():
    random = np.random.default_rng(0)
    features, unseen = np.split(random.normal(size=(33, 24, 16, 40)).astype(np.float32), [30])
    stages = np.arange(30) % 15 + 3
    templates = fit_templates(split_by_symmetry(features), stages, np.arange(30) % 5)[-1]

    def mirrorings(features):
        return np.concatenate([mirror(features, flip).reshape(len(features), -1) for flip in Flip])

    targets = np.vstack([np.eye(15)[stages - 3], np.zeros((90, 15))])
    reference = Ridge(alpha=RIDGE * features[0].size).fit(mirrorings(features), targets)
    expected = reference.predict(mirrorings(unseen)).reshape(4, 3, 15).swapaxes(0, 1)
    assert expected.std() > 2e-3
    np.testing.assert_allclose(templates.match(split_by_symmetry(unseen)), expected, atol=3e-4)


def test_the_odds_are_calibrated_and_follow_a_flip():
    random = np.random.default_rng(0)
    stages = np.arange(600) % 15 + 3
    matches = random.normal(0, 0.1, (600, 4, 15)).astype(np.float32)
    matches[np.arange(600), 0, stages - 3] += 0.25
    odds = FlipOdds.fit(matches[:300], stages[:300])
    flips = odds.joint(matches[300:]).sum(axis=2)
    assert abs(flips.max(axis=1).mean() - np.mean(flips.argmax(axis=1) == 0)) < 0.06
    np.testing.assert_allclose(odds.joint(matches[300:, ::-1]).sum(axis=2), flips[:, ::-1], atol=1e-5)
