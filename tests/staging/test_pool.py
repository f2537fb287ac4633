import numpy as np
import pytest

from staging import solver
from staging.partitions import draw_partitions
from staging.pool import ALGORITHMS, fit_pool

STAGES = np.arange(45) % 15 + 3
LEFT_OUT = draw_partitions(np.arange(45), 1)[3:]


@pytest.fixture(scope="module")
def features():
    """Noise, but for one block of the top row that marks each stage."""
    features = np.random.default_rng(0).normal(0, 0.01, (45, 24, 16, 40)).astype(np.float32)
    features[np.arange(45), :, 0, STAGES] += 1
    return features


@pytest.fixture
def solved(monkeypatch):
    """The sizes of the problems that reach the solver, which takes one step."""
    sizes, solve = [], solver.solve

    def counting(rows, labels, objectives, steps):
        sizes.append(len(rows))
        return solve(rows, labels, objectives, 1)

    monkeypatch.setattr(solver, "solve", counting)
    return sizes


def test_every_algorithm_learns_and_the_group_lasso_finds_the_telling_blocks(features):
    pool = fit_pool(features, features, STAGES, LEFT_OUT)
    chosen = pool.decide(features).argmax(axis=2) + 3
    assert chosen.shape == (45, 2 * len(ALGORITHMS))
    assert (chosen == STAGES[:, None]).mean(axis=0).min() > 0.9
    assert pool.region_weights().reshape(15, -1).argmax(axis=1).tolist() == list(range(3, 18))


def test_the_labels_of_left_out_images_do_not_reach_a_model(features, solved):
    wrong = np.where(LEFT_OUT[0], 3, STAGES)
    pools = [fit_pool(features, features, stages, LEFT_OUT[:1]) for stages in (STAGES, wrong)]
    assert pools[0].weights.any()
    np.testing.assert_array_equal(pools[0].weights, pools[1].weights)


def test_a_run_resumes_from_sound_checkpoints_only(features, tmp_path, solved):
    first = fit_pool(features, features, STAGES, LEFT_OUT, tmp_path)
    damaged = min(tmp_path.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:1000])
    resumed = fit_pool(features, features, STAGES, LEFT_OUT, tmp_path)
    assert len(solved) == 3
    np.testing.assert_array_equal(resumed.weights, first.weights)


def test_checkpoints_of_other_labels_images_or_settings_are_not_used(features, tmp_path, solved, monkeypatch):
    fit_pool(features, features, STAGES, LEFT_OUT[:1], tmp_path)
    fit_pool(features, features, STAGES[::-1], LEFT_OUT[:1], tmp_path)
    fit_pool(features, features + 1, STAGES, LEFT_OUT[:1], tmp_path)
    fit_pool(features, features, STAGES, LEFT_OUT[1:], tmp_path)
    monkeypatch.setattr("staging.pool.STEPS", 3)
    fit_pool(features, features, STAGES, LEFT_OUT[:1], tmp_path)
    assert len(solved) == 5


def test_balancing_maps_each_algorithms_decisions(features, solved):
    pool = fit_pool(features, features, STAGES, LEFT_OUT[:1])
    random = np.random.default_rng(0)
    matrices, offsets = random.normal(size=(7, 15, 15)), random.normal(size=(7, 15))
    expected = np.einsum("ias,ast->iat", pool.decide(features), matrices) + offsets
    pool.balance(matrices, offsets)
    np.testing.assert_allclose(pool.decide(features), expected, atol=0.02)
