import numpy as np
import pytest

from flyexpress.imaging.frames import to_grey
from staging.features import describe
from staging.neighbours import SHARE_FLOOR, Neighbours


def greys_and_stages(embryos):
    return np.stack([to_grey(each.frame) for each in embryos]), np.array([each.stage for each in embryos])


def fit(greys, stages, groups):
    """Beside a pool that knows nothing."""
    return Neighbours.fit(greys, describe(greys), stages, groups, np.zeros((len(greys), 15), np.float32))


def test_the_neighbours_alone_stage_new_embryos(examples, embryos):
    neighbours, _ = fit(*greys_and_stages(examples), np.array([each.group for each in examples]))
    greys, stages = greys_and_stages(embryos)
    probabilities = neighbours.combine(
        np.zeros((len(greys), 15)), neighbours.opinions(greys, describe(greys))
    )
    assert np.mean(probabilities.argmax(axis=1) + 3 == stages) > 0.8
    assert probabilities.sum(axis=1) == pytest.approx(1)


def test_a_training_image_does_not_hear_its_own_group(examples):
    greys, stages = greys_and_stages(examples)
    groups = np.array([each.group for each in examples])
    groups[stages == 9] = "nine"
    _, opinions = fit(greys, stages, groups)
    assert opinions[stages == 9, 9 - 3] == pytest.approx(np.log(SHARE_FLOOR))
