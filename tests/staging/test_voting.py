import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from staging.calibration import softmax
from staging.voting import fit_thirds, histogram, refine, stage_scores, tally


def votes_for(**shares):
    votes = np.zeros((1, 15))
    for name, share in shares.items():
        votes[0, int(name[1:]) - 3] = share
    return votes


def score(histograms, stage):
    return stage_scores(histograms, np.array([stage]))[0]


@given(st.integers(0, 999))
def test_the_tally_is_the_sum_of_each_models_accuracy(seed):
    random = np.random.default_rng(seed)
    decisions, accuracies = random.normal(size=(3, 9, 15)), random.uniform(0.5, 0.9, (3, 9))
    accuracies[:, random.integers(9)] = 0
    votes, means = tally(decisions, accuracies)
    for image in range(3):
        expected = np.zeros(15)
        for own, accuracy in zip(decisions[image], accuracies[image], strict=True):
            expected[own.argmax()] += accuracy
        np.testing.assert_allclose(votes[image], expected / expected.sum(), atol=1e-6)
        np.testing.assert_allclose(means[image], np.average(decisions[image], 0, accuracies[image]))


def test_the_score_follows_the_formula():
    assert score(votes_for(s9=0.2, s10=0.7, s11=0.1), 10) == pytest.approx(10 - 0.2 / 0.9)
    assert score(votes_for(s9=0.1, s10=0.6, s11=0.3), 10) == pytest.approx(10 + 0.3 / 0.9)
    assert score(votes_for(s3=0.75, s4=0.25), 3) == pytest.approx(3.25)
    assert score(votes_for(s16=0.25, s17=0.75), 17) == pytest.approx(16.75)


def test_decision_values_order_images_that_won_every_vote():
    leanings = [votes_for(s9=early, s10=5, s11=late) for early, late in [(4, 0), (2, 0), (0, 2), (0, 4)]]
    scores = [score(histogram(votes_for(s10=1), softmax(each)), 10) for each in leanings]
    assert scores[0] < scores[1] < 10 < scores[2] < scores[3]


@given(st.integers(3, 17), st.integers(3, 17))
def test_a_curated_stage_leans_towards_the_votes_and_stays_within_half_a_stage(curated, winner):
    votes = votes_for(**{f"s{winner}": 1})
    found = score(histogram(votes, softmax(60 * votes)), curated)
    assert abs(found - curated) < 0.5
    assert winner == curated or np.sign(found - curated) == np.sign(winner - curated)


def test_images_outvoted_in_their_curated_stage_keep_their_order():
    assert score(votes_for(s10=0.3, s11=0.7), 10) < score(votes_for(s10=0.1, s11=0.9), 10) < 10.5


def test_fine_stages_are_equal_thirds_of_each_sub_stage():
    scores = 10 + np.concatenate([-np.geomspace(1e-3, 0.4, 30), np.geomspace(1e-3, 0.2, 60)])
    cuts = fit_thirds(np.full(90, 10), scores)
    expected = [(False, third) for third in range(3) for _ in range(10)]
    expected += [(True, third) for third in range(3) for _ in range(20)]
    assert [refine(10, each, cuts) for each in np.sort(scores)] == expected
    assert [refine(5, each, cuts) for each in (4.6, 5.25)] == [(False, 0), (True, 1)]  # no images: even cuts
    assert refine(3, 3.2, cuts) == refine(17, 16.8, cuts) == (None, None)
